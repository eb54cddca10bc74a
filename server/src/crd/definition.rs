//! The rules of the CustomResourceDefinition kind.

use std::collections::HashSet;

use super::{names, versions};
use crate::{
    Result, Value,
    kinds::{Deletion, Generation, Part, Rules, webhook_configuration},
    validation::{self, Field, pem},
    value,
    verbs::Call,
};

/// It holds a CRD until its objects are gone.
pub(super) const FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(crate) const RULES: Rules = Rules {
    qualified_finalizers: false,
    update_needs_version: true,
    generation: Generation::Tracks(&["spec"]),
    defaults,
    prepare,
    validate,
    status: Part { validate: |crd| names::validate(crd.at("status.acceptedNames")), ..Part::STATUS },
    deletion: Deletion { terminate: Some(terminate), ..Deletion::PLAIN },
    index: names::tokens,
    ..Rules::PLAIN
};

fn defaults(crd: &mut Value) {
    let kind = crd.at("spec.names.kind").to_str();
    if !kind.is_empty() {
        crd.or_set("spec.names.singular", kind.to_lowercase()).or_set("spec.names.listKind", format!("{kind}List"));
    }
    crd.or_set("spec.conversion", value!({"strategy": "None"}));
    if let Some(service) = crd.existing("spec.conversion.webhook.clientConfig.service") {
        service.or_set("port", 443);
    }
    if crd.at("status.storedVersions").is_empty() {
        note_storage_version(crd);
    }
}

fn note_storage_version(crd: &mut Value) {
    let storage = crd.at("spec.versions").items().iter().find(|version| version.get("storage").is_true());
    let name = storage.map(|version| version.get("name").to_str());
    if let Some(name) = name.filter(|name| !crd.at("status.storedVersions").contains(name)) {
        crd.push("status.storedVersions", name);
    }
}

fn prepare(crd: &mut Value, _: &Value, _: &Call<'_>) -> Result<()> {
    note_storage_version(crd);
    Ok(())
}

fn terminate(crd: &mut Value, call: &Call<'_>) {
    if !crd.at("metadata.finalizers").contains(FINALIZER) {
        crd.push("metadata.finalizers", FINALIZER);
    }
    let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    crd.set_condition(condition("Terminating", true, "InstanceDeletionPending", message), &call.now());
}

pub(super) fn condition(name: &str, holds: bool, reason: &str, message: &str) -> Value {
    value!({"type": name, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message})
}

pub(super) fn holds(crd: &Value, condition: &str) -> bool {
    crd.at("status.conditions").find("type", condition).get("status") == "True"
}

fn validate(crd: Field<'_>) {
    let (spec, was_established) = (crd.at("spec"), holds(crd.old(), "Established"));
    if let Some(name) = crd.at("metadata.name").non_empty().filter(|_| !crd.is_update()) {
        let wanted = format!("{}.{}", spec.at("names.plural").str(), spec.at("group").str());
        name.invalid_if(name.str() != wanted, r#"must be spec.names.plural+"."+spec.group"#);
    }
    if let Some(group) = spec.at("group").immutable().required() {
        match validation::names::dns_subdomain(group.str()).as_slice() {
            [] => drop(group.invalid_if(!group.str().contains('.'), "should be a domain with at least one dot")),
            faults => group.invalid(faults.join(",")),
        }
    }
    spec.at("scope").required().map(|scope| scope.one_of(&["Cluster", "Namespaced"]));
    for name in ["plural", "singular", "kind", "listKind"] {
        spec.at("names").at(name).required();
    }
    names::validate(spec.at("names"));
    spec.at("names.plural").immutable();
    if was_established {
        spec.at("scope").immutable();
        spec.at("names.kind").immutable();
    }
    versions::validate(spec);
    stored_versions(crd.at("status.storedVersions"), spec.value().get("versions"));
    conversion(spec.at("conversion"), was_established);
    names::validate_approval(crd);
    if let Some(legacy) = spec.at("preserveUnknownFields").non_empty().filter(|legacy| !legacy.old().is_true()) {
        legacy.invalid(
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
        );
        let strategy = spec.at("conversion.strategy");
        strategy.invalid_if(strategy.str() != "None", "must be None if spec.preserveUnknownFields is true");
    }
}

fn stored_versions(stored: Field<'_>, versions: &Value) {
    if stored.is_empty() {
        return stored.invalid("must have at least one stored version");
    }
    for storage in versions.items().iter().filter(|version| version.get("storage").is_true()) {
        let name = storage.get("name").str();
        stored.invalid_if(!stored.contains(name), format_args!("must have the storage version {name}"));
    }
    for dropped in stored.each().filter(|name| versions.find("name", name.str()).is_null()) {
        dropped.invalid(format_args!(
            "missing from spec.versions; {0} was previously a storage version, and must remain in spec.versions until \
             a storage migration ensures no data remains persisted in {0} and removes {0} from status.storedVersions",
            dropped.str()
        ));
    }
}

/// Faults name the fields of the server's internal type.
fn conversion(conversion: Field<'_>, was_established: bool) {
    let webhook = conversion.value().get("webhook");
    let config = conversion.at("webhookClientConfig").holding(webhook.get("clientConfig"));
    let reviews = conversion.at("conversionReviewVersions").holding(webhook.get("conversionReviewVersions"));
    conversion.at("strategy").required().map(|strategy| strategy.one_of(&["None", "Webhook"]));
    if conversion.get("strategy") != "Webhook" {
        let why = "should not be set when strategy is not set to Webhook";
        config.forbidden_if(config.is_set(), why);
        reviews.forbidden_if(!reviews.is_empty(), why);
        return;
    }
    match config.present() {
        Some(config) => {
            // The real server takes a Service's name for its namespace here.
            let mut swapped = config.value().clone();
            if let Some(service) = swapped.existing("service") {
                service
                    .set("name", config.at("service.namespace").value())
                    .set("namespace", config.at("service.name").value());
            }
            webhook_configuration::client_config(config.holding(&swapped));
        }
        None => config.missing("required when strategy is set to Webhook"),
    }
    if was_established && has_usable_bundle(conversion.old()) && !has_usable_bundle(&conversion) {
        config.at("caBundle").invalid("unable to load root certificates: unable to parse bytes as PEM block");
    }
    let Some(reviews) = reviews.required() else { return };
    let mut seen = HashSet::new();
    for version in reviews.each() {
        match seen.insert(version.str()) {
            true => drop(version.must_be(validation::names::dns_1035_label)),
            false => version.invalid("duplicate version"),
        }
    }
    reviews.invalid_if(!seen.contains("v1") && !seen.contains("v1beta1"), "must include at least one of v1, v1beta1");
}

/// Whether a `spec.conversion` has no `caBundle`, or one with a certificate in it.
pub(super) fn has_usable_bundle(conversion: &Value) -> bool {
    let bundle = conversion.at("webhook.clientConfig.caBundle");
    bundle.is_empty()
        || pem::blocks(bundle).iter().any(|block| block.label == "CERTIFICATE" && block.is_signed_structure())
}
