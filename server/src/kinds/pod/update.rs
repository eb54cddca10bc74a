//! The little that an update may change in a Pod's spec, and the ephemeralcontainers subresource.

use std::collections::{BTreeMap, BTreeSet};

use super::{annotations, placement::REQUIRED, spec, validate_content};
use crate::{
    Value,
    go::quote,
    kinds::Part,
    validation::{Field, changes, scheduling::toleration_identity},
};

const FROZEN: &str = "pod updates may not change fields other than `spec.containers[*].image`,\
    `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing \
    tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) const EPHEMERAL_CONTAINERS: Part = Part {
    name: "ephemeralcontainers",
    frozen: &["status"],
    only: &["spec.ephemeralContainers"],
    raises_generation: true,
    prepare: |pod, _, call| {
        spec::drop_gated(pod.at_mut("spec"), call);
        Ok(())
    },
    validate: ephemeral_containers,
};

pub(super) fn validate(pod: Field<'_>) {
    annotations::validate_update(pod);
    let (spec, old) = (pod.at("spec"), pod.old().get("spec"));
    if *spec == *old {
        return;
    }
    for list in ["containers", "initContainers"] {
        if spec.get(list).items().len() != old.get(list).items().len() {
            return spec.at(list).forbidden("pod updates may not add or remove containers");
        }
        // The real server checks the images once more here.
        spec.with_each(list, |container| super::tidy_image(container.requires(&["image"])));
    }
    let deadline = spec.at("activeDeadlineSeconds");
    match (deadline.old().as_int(), deadline.as_int()) {
        (_, Some(seconds)) if !(0..=i32::MAX.into()).contains(&seconds) => {
            deadline.between(0, i32::MAX.into());
            return;
        }
        (Some(old), Some(new)) if new > old => return deadline.invalid("must be less than or equal to previous value"),
        (Some(_), None) => deadline.invalid("must not update from a positive integer to nil value"),
        _ => {}
    }
    only_more_tolerations(spec.at("tolerations"));
    only_fewer_gates(spec.at("schedulingGates"));
    let is_gated = old.get("schedulingGates").is_set();
    if is_gated {
        only_narrower_placement(spec);
    }
    spec.forbid_changes(old, &forbidden_part(&spec, old, is_gated), FROZEN);
}

/// The new spec with every allowed change undone.
fn forbidden_part(new: &Value, old: &Value, is_gated: bool) -> Value {
    let mut rest = changes::reverted(new, old, &["activeDeadlineSeconds", "schedulingGates", "tolerations"]);
    for list in ["containers", "initContainers"] {
        for (container, old) in rest.items_mut(list).iter_mut().zip(old.get(list).items()) {
            container.copy_from(old, "image");
        }
    }
    if is_gated { placed_as_before(&rest, old) } else { rest }
}

/// A pod spec with the node selector and the node affinity that it had before.
pub(in crate::kinds) fn placed_as_before(new: &Value, old: &Value) -> Value {
    let rest = changes::reverted(new, old, &["nodeSelector", "affinity.nodeAffinity"]);
    // An `affinity` may come or go with the node affinity that it holds.
    let has_none = rest.get("affinity").is_empty() && old.get("affinity").is_empty();
    if has_none { changes::reverted(&rest, old, &["affinity"]) } else { rest }
}

fn only_more_tolerations(tolerations: Field<'_>) {
    let kept: BTreeSet<_> = tolerations.value().items().iter().map(toleration_identity).collect();
    tolerations.forbidden_if(
        !tolerations.old().items().iter().all(|old| kept.contains(&toleration_identity(old))),
        "existing toleration can not be modified except its tolerationSeconds",
    );
}

fn only_fewer_gates(gates: Field<'_>) {
    let known: BTreeSet<&str> = gates.old().items().iter().map(|gate| gate.get("name").str()).collect();
    for name in gates.each().map(|gate| gate.at("name")).filter(|name| !known.contains(name.str())) {
        name.forbidden(format_args!("only deletion is allowed, but found new scheduling gate '{}'", name.str()));
    }
}

fn only_narrower_placement(spec: Field<'_>) {
    let selector = spec.at("nodeSelector");
    selector.invalid_if(
        selector.old().map().iter().any(|(key, value)| selector.get(key) != value),
        "only additions to spec.nodeSelector are allowed (no mutations or deletions)",
    );
    let terms = spec.at("affinity.nodeAffinity").at(REQUIRED).at("nodeSelectorTerms");
    let old_terms = terms.old().items();
    if !old_terms.is_empty() && terms.items().len() != old_terms.len() {
        return terms.invalid("no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, old) in terms.each().zip(old_terms) {
        let lists = ["matchExpressions", "matchFields"];
        let was_empty = lists.iter().all(|list| old.get(list).is_null());
        let extends = lists.iter().all(|list| term.get(list).items().starts_with(old.get(list).items()));
        term.invalid_if(
            !extends || (was_empty && !term.is_empty()),
            "only additions are allowed (no mutations or deletions)",
        );
    }
}

/// Refuses a write to a mirror of a static Pod, and says whether it did.
pub(super) fn refuse_static(pod: Field<'_>, detail: &str) -> bool {
    let is_static = pod.old().at("metadata.annotations").get(annotations::MIRROR).is_set();
    pod.key("").forbidden_if(is_static, detail);
    is_static
}

fn ephemeral_containers(pod: Field<'_>) {
    if refuse_static(pod, "static pods do not support ephemeral containers") {
        return;
    }
    validate_content(pod);
    let containers = pod.at("spec.ephemeralContainers");
    let by_name: BTreeMap<&str, &Value> = containers.items().iter().map(|new| (new.get("name").str(), new)).collect();
    for old in containers.old().items() {
        let name = old.get("name").str();
        let may_not = format!("existing ephemeral containers {} may not be", quote(name));
        match by_name.get(name) {
            Some(new) => containers.forbid_changes(old, new, &format!("{may_not} changed")),
            None => containers.forbidden(format_args!("{may_not} removed\n")),
        }
    }
}
