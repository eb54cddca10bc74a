//! Pod and PodTemplate, and the rules of a pod spec, which every workload's template shares.

mod annotations;
mod container;
mod defaults;
mod environment;
mod placement;
mod resize;
pub(crate) mod resources;
mod security;
mod spec;
mod status;
mod table;
pub(super) mod template;
mod update;
mod warnings;
mod windows;

pub(crate) use annotations::{DELETION_COST, MIRROR};
pub(super) use environment::{downward_field, downward_resource};
use resources::qos_class;
pub(crate) use resources::{needs, total};
pub(crate) use status::{is_finished, is_ready};
pub(super) use update::placed_as_before;

use super::{Deletion, Generation, Part, Rules};
use crate::{
    Result, Str, Value,
    selector::Selectable,
    validation::{Field, names},
    value,
    verbs::Call,
};

/// The lists of containers in a pod spec.
pub(crate) const CONTAINER_LISTS: &[&str] = &["initContainers", "containers", "ephemeralContainers"];

pub(super) const RULES: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    spec_defaults: Some(defaults::pod_spec),
    defaults: status::align_addresses,
    prepare,
    validate,
    status: Part {
        frozen: &["spec", "metadata.ownerReferences"],
        prepare: status::prepare,
        validate: status::validate,
        ..Part::STATUS
    },
    parts: &[update::EPHEMERAL_CONTAINERS, resize::PART],
    deletion: Deletion { grace_period: Some(grace_period), ..Deletion::RETURNS_OBJECT },
    selectable: &[
        Selectable::text("spec.nodeName"),
        Selectable::renamed("spec.host", "spec.nodeName"),
        Selectable::text("spec.restartPolicy"),
        Selectable::text("spec.schedulerName"),
        Selectable::text("spec.serviceAccountName"),
        Selectable::or("spec.hostNetwork", "false"),
        Selectable::text("status.phase"),
        Selectable::text("status.podIP"),
        // The real server knows this label, but gives it no value.
        Selectable::computed("status.podIPs", |_| Str::default()),
        Selectable::text("status.nominatedNodeName"),
    ],
    columns: table::COLUMNS,
    row_conditions: table::row_conditions,
    index: |pod| pod.at("spec.nodeName").as_str().map(node_token).into_iter().collect(),
    ..Rules::PLAIN
};

/// A Pod's containers of every sort.
pub(crate) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    containers_in(pod.get("spec"))
}

fn containers_in(spec: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.iter().flat_map(|list| spec.get(list).items())
}

/// The token under which `Cluster::indexed` finds the Pods that are bound to a node.
pub(crate) fn node_token(node: &str) -> Str {
    smol_str::format_smolstr!("node/{node}")
}

/// Whether an init container keeps running beside the others.
pub(crate) fn is_sidecar(container: &Value) -> bool {
    container.get("restartPolicy") == "Always"
}

/// Applies a rule to the containers of every sort.
fn each_container<'a, R>(spec: Field<'a>, mut rule: impl FnMut(Field<'a>) -> R) {
    for list in CONTAINER_LISTS {
        spec.with_each(list, &mut rule);
    }
}

fn prepare(pod: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if old.is_set() && pod.get("spec") == old.get("spec") {
        return Ok(());
    }
    spec::drop_gated(pod.at_mut("spec"), call);
    if old.is_null() {
        pod.set("status", value!({"phase": "Pending", "qosClass": qos_class(pod.get("spec"))}));
        if pod.at("spec.schedulingGates").is_set() {
            let message = "Scheduling is blocked due to non-empty scheduling gates";
            let gated =
                value!({"type": "PodScheduled", "status": "False", "reason": "SchedulingGated", "message": message});
            pod.set_condition(gated, &call.now());
        }
        placement::expand_label_keys(pod);
        annotations::copy_app_armor_to_fields(pod, call);
    }
    Ok(())
}

fn validate(pod: Field<'_>) {
    validate_content(pod);
    if pod.is_update() {
        return update::validate(pod);
    }
    let spec = pod.at("spec");
    spec.forbids(&["ephemeralContainers"], "cannot be set on create");
    if spec.get("schedulingGates").is_set() {
        spec.forbids(&["nodeName"], "cannot be set until all schedulingGates have been cleared");
    }
    annotations::agree_with_fields(pod);
    warn_of_name(pod, "the Pod's hostname");
    warnings::warn(pod);
}

/// What holds after any write to the spec.
fn validate_content(pod: Field<'_>) {
    let spec = pod.at("spec");
    pod.with("metadata.annotations", |given| annotations::validate(given, &spec));
    spec.unless_stored(|spec| validate_spec(spec, pod.name()));
}

fn validate_spec(spec: Field<'_>, name: &str) {
    spec::validate(spec, Some(name));
    each_container(spec, tidy_image);
    if spec.get("serviceAccountName").is_null() {
        spec.with_each("volumes", |volume| {
            volume.with_each("projected.sources", |source| {
                source.forbids(&["serviceAccountToken"], "must not be specified when serviceAccountName is not set")
            })
        });
    }
}

/// A template's image may be padded, to be filled in by admission, but a Pod's may not.
fn tidy_image(container: Field<'_>) {
    let image = container.at("image");
    image.invalid_if(image.str().trim() != image.str(), "must not have leading or trailing whitespace");
}

/// Warns of a name that is no DNS label, though it ends up in `used_in`.
pub(super) fn warn_of_name(object: Field<'_>, used_in: &str) {
    let faults = names::dns_label(object.name());
    if !faults.is_empty() {
        object.at("metadata.name").warn(format_args!(
            "this is used in {used_in}, which can result in surprising behavior; a DNS label is recommended: [{}]",
            faults.join(" ")
        ));
    }
}

/// A Pod that no node runs has nothing to wait for.
fn grace_period(pod: &Value, asked: Option<i64>) -> i64 {
    match asked.unwrap_or(pod.at("spec.terminationGracePeriodSeconds").int()) {
        _ if pod.at("spec.nodeName").is_null() || is_finished(pod) => 0,
        ..0 => 1,
        seconds => seconds,
    }
}
