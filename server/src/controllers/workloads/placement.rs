//! Whether a Pod may run on a node, resources apart.

use crate::{LabelSelector, Value, value};

const REQUIRED: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution";

/// Whether a node meets a pod spec's `nodeSelector` and required node affinity.
pub(super) fn is_selected(spec: &Value, node: &Value) -> bool {
    let labels = node.at("metadata.labels").map();
    let meets = |term: &Value| {
        let fields = value!({"metadata.name": node.name()});
        let holds = |list: &str, on| {
            LabelSelector::from_expressions(term.get(list)).is_some_and(|selector| selector.matches(on))
        };
        !term.is_empty() && holds("matchExpressions", labels) && holds("matchFields", fields.map())
    };
    let required = spec.at(REQUIRED);
    spec.get("nodeSelector").map().iter().all(|(key, value)| labels.get(key) == Some(value))
        && (required.is_null() || required.get("nodeSelectorTerms").items().iter().any(meets))
}

/// The node that a pod spec's affinity names, as a DaemonSet's does, if it allows no other.
pub(super) fn only_node(spec: &Value) -> Option<&str> {
    let [term] = spec.at(REQUIRED).get("nodeSelectorTerms").items() else { return None };
    let [name] = term.get("matchFields").find("operator", "In").get("values").items() else { return None };
    name.as_str()
}

/// The first of a node's taints with one of these effects that a pod spec does not tolerate.
pub(super) fn untolerated<'a>(spec: &Value, node: &'a Value, effects: &[&str]) -> Option<&'a Value> {
    node.at("spec.taints")
        .items()
        .iter()
        .find(|taint| effects.contains(&taint.get("effect").str()) && !tolerates(spec, taint))
}

pub(super) fn tolerates(spec: &Value, taint: &Value) -> bool {
    toleration(spec, taint).is_some()
}

pub(super) fn toleration<'a>(spec: &'a Value, taint: &Value) -> Option<&'a Value> {
    spec.get("tolerations").items().iter().find(|toleration| {
        let agrees = |field: &str| toleration.get(field).is_empty() || toleration.get(field) == taint.get(field);
        agrees("key")
            && agrees("effect")
            && (toleration.get("operator") == "Exists" || toleration.get("value").str() == taint.get("value").str())
    })
}
