//! Node selectors and tolerations.

use super::{Field, names};
use crate::{KubernetesVersion, Value};

/// A `NodeSelector`.
pub(crate) fn node_selector(selector: Field<'_>) {
    selector.at("nodeSelectorTerms").needed("must have at least one node selector term");
    selector.with_each("nodeSelectorTerms", |term| {
        node_selector_term(term);
        term.with_each("matchExpressions", |requirement| requirement.at("values").all_must_be(names::label_value));
    });
}

/// A `NodeSelectorTerm`, apart from the form of its label values.
pub(crate) fn node_selector_term(term: Field<'_>) {
    term.with_each("matchExpressions", label_requirement).with_each("matchFields", field_requirement);
}

fn label_requirement(requirement: Field<'_>) {
    let (operator, values) = (requirement.at("operator"), requirement.at("values"));
    let count = values.items().len();
    match operator.str() {
        "In" | "NotIn" => values.missing_if(count == 0, "must be specified when `operator` is 'In' or 'NotIn'"),
        "Exists" | "DoesNotExist" => {
            values.forbidden_if(count > 0, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
        }
        "Gt" | "Lt" => values.missing_if(count != 1, "must be specified single value when `operator` is 'Lt' or 'Gt'"),
        _ => operator.invalid_if(true, "not a valid selector operator"),
    };
    requirement.at("key").must_be(names::qualified_name);
}

fn field_requirement(requirement: Field<'_>) {
    let (key, operator, values) = (requirement.at("key"), requirement.at("operator"), requirement.at("values"));
    let is_known = matches!(operator.str(), "In" | "NotIn");
    operator.invalid_if(!is_known, "not a valid selector operator");
    values.missing_if(
        is_known && values.items().len() != 1,
        "must be only one value when `operator` is 'In' or 'NotIn' for node field selector",
    );
    match key.str() {
        "metadata.name" => _ = values.all_must_be(names::dns_subdomain),
        _ => key.invalid("not a valid field selector key"),
    }
}

/// A `Toleration`.
pub(crate) fn toleration(toleration: Field<'_>) {
    let (operator, effect) = (toleration.at("operator"), toleration.at("effect"));
    let value = operator.holding(toleration.value().get("value"));
    toleration.with("key", |key| key.must_be(names::qualified_name));
    operator.invalid_as_if(
        toleration.get("key").is_null() && operator.str() != "Exists",
        format_args!("{:?}", operator.str()),
        "operator must be Exists when `key` is empty, which means \"match all values and all keys\"",
    );
    effect.invalid_if(
        toleration.get("tolerationSeconds").is_set() && effect.str() != "NoExecute",
        "effect must be 'NoExecute' when `tolerationSeconds` is set",
    );
    match operator.str() {
        "" | "Equal" => value.must_be(names::label_value),
        "Exists" => value.invalid_if(value.is_set(), "value must be empty when `operator` is 'Exists'"),
        _ if toleration.call().version() > KubernetesVersion::REFERENCE => operator.enumerated(),
        _ => operator.one_of(&["Equal", "Exists"]),
    };
    effect.may_be_one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
}

/// What tells two tolerations apart: everything but `tolerationSeconds`.
pub(crate) fn toleration_identity(toleration: &Value) -> [&str; 4] {
    ["key", "operator", "value", "effect"].map(|field| toleration.get(field).str())
}

/// The label that took the place of a beta node label, and the minor version in which it did.
pub(crate) fn successor(key: &str) -> Option<(&'static str, u8)> {
    Some(match key {
        "beta.kubernetes.io/arch" => ("kubernetes.io/arch", 14),
        "beta.kubernetes.io/os" => ("kubernetes.io/os", 14),
        "beta.kubernetes.io/instance-type" => ("node.kubernetes.io/instance-type", 17),
        "failure-domain.beta.kubernetes.io/region" => ("topology.kubernetes.io/region", 17),
        "failure-domain.beta.kubernetes.io/zone" => ("topology.kubernetes.io/zone", 17),
        _ => return None,
    })
}

/// What to say of a node label that is no longer set.
pub(crate) fn label_deprecation(key: &str) -> Option<String> {
    match key {
        "node-role.kubernetes.io/master" => Some("use \"node-role.kubernetes.io/control-plane\" instead".into()),
        _ => successor(key).map(|(label, since)| format!("deprecated since v1.{since}; use \"{label}\" instead")),
    }
}

/// Warns if a field names a deprecated node label.
pub(crate) fn warn_of_label(key: Field<'_>) {
    if let Some(advice) = label_deprecation(key.str()) {
        key.warn(format_args!("{} is {advice}", key.str()));
    }
}

/// Warns of the deprecated labels in a `NodeSelectorTerm`.
pub(crate) fn warn_of_term(term: Field<'_>) {
    term.with_each("matchExpressions", |requirement| warn_of_label(requirement.at("key")));
}
