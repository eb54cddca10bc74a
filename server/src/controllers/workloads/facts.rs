//! What the controllers ask of an object again and again, read once for each revision.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::{LabelSelector, Str, Value, clock, kinds::pod, quantity::Quantity, store::Stored};

/// Among a Pod's requests, the name of a host port begins with this.
pub(super) const HOST_PORT: &str = ":";

pub(super) struct Facts {
    /// The owner reference that says `controller`, or null.
    pub controller: Value,
    /// The UID in that reference.
    pub controller_uid: Str,
    /// What it selects, if it is of a kind that does.
    pub selector: Option<LabelSelector>,
    pub created: Option<Timestamp>,
    pub generation: i64,
    pub finalizers: Value,
    /// A Node's tree, which the scheduler reads for every Pod.
    pub whole_node: Value,
    // The rest are a Pod's.
    pub node: Str,
    pub phase: Str,
    pub ready_since: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub restarts: i64,
    pub deletion_cost: i32,
    pub has_readiness_gates: bool,
    pub has_anti_affinity: bool,
    /// All that it takes of a node: resources, one of its `pods`, and host ports.
    pub requests: BTreeMap<Str, Quantity>,
    is_terminating: bool,
}

pub(super) fn of(object: &Stored) -> Arc<Facts> {
    object.memo(|object| {
        let (metadata, spec) = (object.get("metadata"), object.get("spec"));
        let ready = object.at("status.conditions").find("type", "Ready");
        let owners = metadata.get("ownerReferences").items();
        let controller = owners.iter().find(|owner| owner.get("controller").is_true()).cloned().unwrap_or_default();
        let statuses = || {
            ["status.initContainerStatuses", "status.containerStatuses"]
                .into_iter()
                .flat_map(|list| object.at(list).items())
        };
        Facts {
            controller_uid: controller.get("uid").to_str(),
            controller,
            selector: selector(object),
            created: clock::of(metadata.get("creationTimestamp")),
            generation: metadata.get("generation").int(),
            finalizers: metadata.get("finalizers").clone(),
            whole_node: (object.get("kind") == "Node").then_some(object).into(),
            node: spec.get("nodeName").to_str(),
            phase: object.at("status.phase").to_str(),
            ready_since: pod::is_ready(object).then(|| clock::of(ready.get("lastTransitionTime")).unwrap_or_default()),
            finished: statuses().filter_map(|status| clock::of(status.at("state.terminated.finishedAt"))).max(),
            restarts: statuses().map(|status| status.get("restartCount").int()).sum(),
            deletion_cost: metadata.get("annotations").get(pod::DELETION_COST).str().parse().unwrap_or(0),
            has_readiness_gates: spec.get("readinessGates").is_set(),
            has_anti_affinity: spec.at("affinity.podAntiAffinity").is_set(),
            requests: if object.get("kind") == "Pod" { requests(object) } else { BTreeMap::new() },
            is_terminating: object.is_terminating(),
        }
    })
}

fn requests(pod: &Value) -> BTreeMap<Str, Quantity> {
    let spec = pod.get("spec");
    let amounts = |path: &str| spec.at(path).map().iter().map(|(name, amount)| (name.clone(), Quantity::of(amount)));
    let mut requests = pod::total(spec, "requests");
    requests.extend(amounts("resources.requests").chain([(super::PODS.into(), 1.into())]));
    for (name, overhead) in amounts("overhead") {
        requests.entry(name).and_modify(|amount| *amount = *amount + overhead).or_insert(overhead);
    }
    let ports = pod::containers(pod).flat_map(|container| container.get("ports").items());
    for port in ports.filter(|port| !port.get("hostPort").is_empty()) {
        requests.insert(format!("{HOST_PORT}{}/{}", port.get("hostPort"), port.get("protocol").str()).into(), 1.into());
    }
    requests
}

pub(super) fn selector(object: &Value) -> Option<LabelSelector> {
    let selector = object.at("spec.selector");
    match object.get("kind").str() {
        "Service" | "ReplicationController" => selector.as_map().map(LabelSelector::from_labels),
        _ => LabelSelector::from_object(selector),
    }
}

impl Facts {
    pub fn is_finished(&self) -> bool {
        self.phase == "Succeeded" || self.phase == "Failed"
    }

    /// Neither finished nor being deleted.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.is_terminating
    }

    /// Whether it takes up room on a node.
    pub fn is_placed(&self) -> bool {
        !self.node.is_empty() && !self.is_finished()
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some()
    }
}
