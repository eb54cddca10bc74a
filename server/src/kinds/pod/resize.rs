//! The resize subresource, which changes the CPU and memory of a Pod's containers.

use super::{is_sidecar, qos_class, update::refuse_static, validate_content};
use crate::{
    Result, Value,
    go::quote,
    kinds::Part,
    validation::{Field, changes},
    verbs::Call,
};

const LISTS: [&str; 2] = ["containers", "initContainers"];
const RESIZABLE: &[&str] = &[
    "resources.claims",
    "resources.limits.cpu",
    "resources.limits.memory",
    "resources.requests.cpu",
    "resources.requests.memory",
];

pub(super) const PART: Part = Part {
    name: "resize",
    frozen: &["status"],
    only: &["spec.containers", "spec.initContainers"],
    raises_generation: true,
    prepare,
    validate,
};

fn names(containers: &Value) -> impl Iterator<Item = &str> {
    containers.items().iter().map(|container| container.get("name").str())
}

/// Takes the resources alone from containers that match the stored ones. Others are left for validation to refuse.
fn prepare(pod: &mut Value, old: &Value, _: &Call<'_>) -> Result<()> {
    for list in LISTS {
        let stored = old.get("spec").get(list);
        if names(pod.get("spec").get(list)).eq(names(stored)) {
            for (container, stored) in pod.at_mut("spec").items_mut(list).iter_mut().zip(stored.items()) {
                let asked = std::mem::replace(container, stored.clone());
                container.copy_from(&asked, "resources").copy_from(&asked, "resizePolicy");
            }
        }
    }
    Ok(())
}

fn validate(pod: Field<'_>) {
    let (spec, old) = (pod.at("spec"), pod.old());
    if old.at("spec.resources").is_set() {
        return pod.key("").forbidden("pods with pod-level resources cannot be resized");
    }
    if refuse_static(pod, "static pods cannot be resized") {
        return;
    }
    if old.at("spec.os.name") == "windows" {
        return pod.key("").forbidden("windows pods cannot be resized");
    }
    validate_content(pod);
    let class = qos_class(&spec);
    if old.at("status.qosClass") != class {
        spec.invalid_as(quote(old.at("status.qosClass").str()), "Pod QOS Class may not change as a result of resizing");
    }
    // A node that can resize reports the resources of what it runs.
    let running = old.at("status.containerStatuses").items().iter().find(|status| status.at("state.running").is_set());
    let is_unsupported = running.is_some_and(|status| status.get("resources").is_null());
    spec.forbidden_if(is_unsupported, "Pod running on node without support for resize");
    for list in LISTS {
        containers(spec, list);
    }
}

fn containers(spec: Field<'_>, list: &'static str) {
    let (containers, stored) = (spec.at(list), spec.old().get(list).items());
    if containers.items().len() != stored.len() {
        return containers.forbidden(format_args!("{list} may not be added or removed on resize"));
    }
    for (container, old) in containers.each().zip(stored) {
        if container.get("name") != old.get("name") {
            container.at("name").forbidden(format_args!("{list} may not be renamed or reordered on resize"));
        } else if list == "initContainers" && !is_sidecar(old) {
            let is_changed = !changes::are_alike(old, &container);
            spec.forbidden_if(is_changed, "resources for non-sidecar init containers are immutable");
        } else {
            for side in ["requests", "limits"] {
                let amounts = container.at("resources").at(side);
                let is_lost = old.get("resources").get(side).map().keys().any(|name| amounts.get(name).is_null());
                amounts.forbidden_if(is_lost, format_args!("resource {side} cannot be removed"));
            }
            let is_changed = !changes::are_alike(&fixed_part(old), &fixed_part(&container));
            let whose = if list == "containers" { "" } else { " for sidecar containers" };
            spec.forbidden_if(is_changed, format_args!("only cpu and memory resources{whose} are mutable"));
        }
    }
}

fn fixed_part(container: &Value) -> Value {
    let mut rest = changes::without(container, RESIZABLE);
    rest.at_mut("resources").map_mut().retain(|_, side| !side.is_empty());
    rest
}
