//! CertificateSigningRequest, with its approval.

use std::collections::HashMap;

use super::{
    Cell, Column, Part, Rules,
    column::{joined, short_duration},
};
use crate::{
    Result, Value,
    go::quote,
    selector::Selectable,
    validation::{Field, conditions, names, pem},
    verbs::Call,
};

/// The conditions that only the approval subresource may write.
const DECISIONS: [&str; 2] = ["Approved", "Denied"];
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];

pub(super) static RULES: Rules = Rules {
    name: names::path_segment,
    unowned: Some(&["spec", "status"]),
    prepare,
    validate,
    status: Part { prepare: prepare_status, validate: validate_status, ..Part::STATUS },
    parts: &[Part {
        name: "approval",
        frozen: &["spec", "status.certificate"],
        prepare: stamp_conditions,
        validate: validate_conditions,
        ..Part::STATUS
    }],
    selectable: &[Selectable::text("spec.signerName")],
    columns: &[
        Column::NAME,
        Column::AGE,
        Column::string("SignerName", Cell::Text("spec.signerName", "<none>")),
        Column::string("Requestor", Cell::Text("spec.username", "")),
        Column::string(
            "RequestedDuration",
            Cell::Computed(|request, _| {
                joined(request.at("spec.expirationSeconds").as_int().map(short_duration), "<none>")
            }),
        ),
        Column::string("Condition", Cell::Computed(|request, _| state(request))),
    ],
    ..Rules::PLAIN
};

/// The server says who asked, and nobody can change what was asked.
fn prepare(request: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if old.is_set() {
        request.copy_from(old, "spec");
    } else {
        let user = call.request.user.to_value();
        ["username", "uid", "groups", "extra"]
            .iter()
            .for_each(|fact| _ = request.at_mut("spec").copy_from(&user, fact));
    }
    Ok(())
}

fn stored_conditions(request: &Value) -> HashMap<&str, &Value> {
    request.at("status.conditions").items().iter().map(|condition| (condition.get("type").str(), condition)).collect()
}

/// An edit of a decision is dropped. Adding or removing one is for validation to refuse.
fn prepare_status(request: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    let stored = stored_conditions(old);
    for condition in request.items_mut("status.conditions") {
        let name = condition.get("type").str();
        if let Some(decision) = stored.get(name).filter(|_| DECISIONS.contains(&name)) {
            *condition = (*decision).clone();
        }
    }
    stamp_conditions(request, old, call)
}

fn stamp_conditions(request: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    let (stored, now) = (stored_conditions(old), call.now());
    for condition in request.items_mut("status.conditions") {
        let same =
            stored.get(condition.get("type").str()).filter(|stored| stored.get("status") == condition.get("status"));
        condition.or_set("lastTransitionTime", same.map(|stored| stored.get("lastTransitionTime")));
        condition.or_set("lastTransitionTime", &now).or_set("lastUpdateTime", &now);
    }
    Ok(())
}

fn validate(request: Field<'_>) {
    let spec = request.at("spec");
    match pem::blocks(spec.get("request")).first().filter(|block| block.label == "CERTIFICATE REQUEST") {
        None => spec.at("request").invalid("PEM block type must be CERTIFICATE REQUEST"),
        Some(block) => _ = spec.at("request").invalid_if(!block.is_signed_structure(), "asn1: structure error"),
    }
    if let Some(usages) = spec.at("usages").unique().required() {
        usages.each().for_each(|usage| _ = usage.enumerated());
    }
    spec.at("signerName").required().map(signer);
    let lifetime = spec.at("expirationSeconds");
    lifetime.invalid_if(
        lifetime.is_set() && lifetime.int() < 600,
        "may not specify a duration less than 600 seconds (10 minutes)",
    );
}

fn signer(name: Field<'_>) {
    name.invalid_if(
        name.str() == "kubernetes.io/legacy-unknown",
        "the legacy signerName is not allowed via this API version",
    );
    let Some((domain, path)) = name.str().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return name.invalid("must be a fully qualified domain and path of the form 'example.com/signer-name'");
    };
    name.holding(&domain.into()).max_bytes(253);
    for (part, form) in [(domain, names::dns_label as names::Check), (path, names::dns_subdomain)] {
        if let Some((label, faults)) =
            part.split('.').map(|label| (label, form(label))).find(|(_, faults)| !faults.is_empty())
        {
            faults.iter().for_each(|fault| {
                name.invalid_as(quote(part), format_args!("validating label {}: {fault}", quote(label)))
            });
        }
    }
    name.invalid_as_if(
        !domain.contains('.'),
        quote(domain),
        "should be a domain with at least two segments separated by dots",
    );
    name.max_bytes(571);
}

fn validate_conditions(request: Field<'_>) {
    let list = request.at("status.conditions").unique_by("type");
    let mut decision = None;
    for condition in list.each() {
        let name = condition.at("type").missing_if(condition.get("type").is_empty(), "").str();
        condition.at("status").required_one_of(if FINAL.contains(&name) { &["True"] } else { conditions::STATUSES });
        let contradicts = DECISIONS.contains(&name) && *decision.get_or_insert(name) != name;
        list.invalid_as_if(contradicts, quote(name), "Approved and Denied conditions are mutually exclusive");
    }
    for name in FINAL {
        let is_removed = list.old().find("type", name).is_set() && list.find("type", name).is_null();
        list.forbidden_if(is_removed, format_args!("updates may not remove a condition of type \"{name}\""));
    }
}

fn validate_status(request: Field<'_>) {
    validate_conditions(request);
    let (list, certificate) = (request.at("status.conditions"), request.at("status.certificate"));
    for name in DECISIONS {
        let is_added = list.old().find("type", name).is_null() && list.find("type", name).is_set();
        list.forbidden_if(is_added, format_args!("updates may not add a condition of type \"{name}\""));
    }
    if certificate.old().is_set() {
        certificate.unchanged("updates may not modify existing certificate content");
    }
    if let Some(fault) = certificate.non_empty().and_then(|given| certificate_fault(&given)) {
        certificate.invalid_as("\"<certificate data>\"", fault);
    }
}

fn certificate_fault(certificate: &Value) -> Option<String> {
    let blocks = pem::blocks(certificate);
    let fault = |block: &pem::Block| match block.label.as_str() {
        "CERTIFICATE" if block.has_headers => Some("no PEM block headers are permitted".into()),
        "CERTIFICATE" => (!block.is_signed_structure()).then(|| "x509: malformed certificate".into()),
        other => Some(format!("only CERTIFICATE PEM blocks are allowed, found {}", quote(other))),
    };
    blocks
        .iter()
        .find_map(fault)
        .or(blocks.is_empty().then(|| "must contain at least one CERTIFICATE PEM block".into()))
}

fn state(request: &Value) -> Value {
    let has = |name: &&str| request.at("status.conditions").find("type", name).is_set();
    let decision = DECISIONS.into_iter().rfind(has).or(Some("Pending"));
    joined(
        [decision, Some("Failed").filter(has), request.at("status.certificate").is_set().then_some("Issued")]
            .into_iter()
            .flatten(),
        "",
    )
}
