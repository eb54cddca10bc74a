//! Roles and their bindings, as objects. What they allow is for the authorizer.

use super::{AGGREGATING, Cell, Column, Rules};
use crate::{
    Value,
    access::{self, GROUP},
    validation::{Field, labels, names},
};

const ANY: Rules = Rules { name: names::path_segment, creates_on_update: true, ..Rules::PLAIN };

pub(super) static ROLE: Rules = Rules {
    validate: |role| role.at("rules").each().for_each(|entry| entry.twice_on_update(|entry| rule(entry, true))),
    bootstrap: access::roles,
    ..ANY
};
pub(super) static CLUSTER_ROLE: Rules = Rules {
    validate: |role| role.twice_on_update(validate_cluster_role),
    index: |role| Vec::from_iter(role.get("aggregationRule").is_set().then(|| AGGREGATING.into())),
    bootstrap: access::cluster_roles,
    ..ANY
};
pub(super) static CLUSTER_BINDING: Rules =
    Rules { validate: |binding| validate_binding(binding, false), bootstrap: access::cluster_role_bindings, ..BINDING };
pub(super) const BINDING: Rules = Rules {
    defaults: binding_defaults,
    index: access::subject_tokens,
    bootstrap: access::role_bindings,
    validate: |binding| validate_binding(binding, true),
    columns: &[
        Column::NAME,
        Column::string(
            "Role",
            Cell::Computed(|binding, _| {
                format!("{}/{}", binding.at("roleRef.kind").str(), binding.at("roleRef.name").str()).into()
            }),
        ),
        Column::AGE,
        Column::wide("Users", Cell::Computed(|binding, _| subjects(binding, "User"))),
        Column::wide("Groups", Cell::Computed(|binding, _| subjects(binding, "Group"))),
        Column::wide("ServiceAccounts", Cell::Computed(|binding, _| subjects(binding, "ServiceAccount"))),
    ],
    ..ANY
};

fn rule(rule: Field<'_>, is_namespaced: bool) {
    rule.at("verbs").needed("verbs must contain at least one value");
    if let Some(urls) = rule.at("nonResourceURLs").non_empty() {
        let has_resources = ["apiGroups", "resources", "resourceNames"].iter().any(|list| rule.get(list).is_set());
        urls.invalid_if(is_namespaced, "namespaced rules cannot apply to non-resource URLs");
        urls.invalid_if(has_resources, "rules cannot apply to both regular resources and non-resource URLs");
    } else {
        rule.at("apiGroups").needed("resource rules must supply at least one api group");
        rule.at("resources").needed("resource rules must supply at least one resource");
    }
}

fn validate_cluster_role(role: Field<'_>) {
    role.at("rules").each().for_each(|entry| rule(entry, false));
    let Some(aggregation) = role.at("aggregationRule").present() else { return };
    let selectors = aggregation.at("clusterRoleSelectors");
    selectors.needed("at least one clusterRoleSelector required if aggregationRule is non-nil");
    for selector in selectors.each() {
        let faults = role.fault_count();
        labels::selector(selector);
        selector.invalid_as_if(role.fault_count() > faults, "null", "invalid label selector.");
    }
}

fn binding_defaults(binding: &mut Value) {
    if binding.at("roleRef.apiGroup").is_empty() {
        binding.set("roleRef.apiGroup", GROUP);
    }
    let is_person = |subject: &&mut Value| matches!(subject.get("kind").str(), "User" | "Group");
    binding
        .items_mut("subjects")
        .iter_mut()
        .filter(is_person)
        .for_each(|subject| _ = subject.or_set("apiGroup", GROUP));
}

fn validate_binding(binding: Field<'_>, is_namespaced: bool) {
    let role = binding.at("roleRef");
    role.invalid_if(role.is_changed(), "cannot change roleRef");
    role.twice_on_update(|role| role_reference(role, is_namespaced));
    binding.at("subjects").each().for_each(|entry| entry.twice_on_update(|entry| subject(entry, is_namespaced)));
}

fn role_reference(role: Field<'_>, is_namespaced: bool) {
    role.at("apiGroup").one_of(&[GROUP]);
    role.at("kind").one_of(if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    role.at("name").required_as(names::path_segment);
}

fn subject(subject: Field<'_>, is_namespaced: bool) {
    let name = subject.at("name").required();
    match subject.at("kind").one_of(&["ServiceAccount", "User", "Group"]).str() {
        "User" | "Group" => _ = subject.at("apiGroup").one_of(&[GROUP]),
        "ServiceAccount" => {
            name.map(|name| name.must_be(names::dns_subdomain));
            subject.at("apiGroup").one_of(&[""]);
            subject.at("namespace").missing_if(!is_namespaced && subject.get("namespace").is_null(), "");
        }
        _ => {}
    }
}

fn subjects(binding: &Value, kind: &str) -> Value {
    let chosen = binding.get("subjects").items().iter().filter(|subject| subject.get("kind") == kind);
    let names = chosen.map(|subject| match kind {
        "ServiceAccount" => format!("{}/{}", subject.get("namespace").str(), subject.get("name").str()),
        _ => subject.get("name").str().into(),
    });
    names.collect::<Vec<_>>().join(", ").into()
}
