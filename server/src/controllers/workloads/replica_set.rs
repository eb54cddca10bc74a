//! ReplicaSets and ReplicationControllers: as many Pods as were asked for.

use super::{
    PODS, facts,
    family::{self, Family},
};
use crate::{
    Controllers, LabelSelector, Result, clock,
    controllers::{Api, Controller, MANAGER},
    store::Place,
    value,
};

pub(super) const REPLICA_SETS: Family = Family { collection: "replicasets.apps", kind: "ReplicaSet", children: PODS };
const REPLICATION_CONTROLLERS: Family =
    Family { collection: "replicationcontrollers", kind: "ReplicationController", children: PODS };

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe: |cluster, change, due| {
        [REPLICA_SETS, REPLICATION_CONTROLLERS].iter().for_each(|family| family.observe(cluster, change, due))
    },
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(mut set) = api.read(&place) else { return Ok(()) };
    let component =
        if place.collection == REPLICA_SETS.collection { "replicaset-controller" } else { "replication-controller" };
    let pods = family::children(&api, &set, PODS).await?;
    let mut active: Vec<_> = pods.iter().filter(|pod| facts::of(pod).is_active()).collect();
    let wanted = set.at("spec.replicas").int();
    let missing = if set.is_terminating() { 0 } else { wanted - active.len() as i64 };

    let (reason, outcome) = match family::check_size(&api, component, &set, wanted).await {
        Ok(()) if missing < 0 => {
            family::sort_for_deletion(&mut active);
            (
                "FailedDelete",
                family::delete_pods(&api, component, &set, &active[..missing.unsigned_abs() as usize]).await,
            )
        }
        Ok(()) => {
            let pod = family::child_from(&set, set.at("spec.template"));
            (
                "FailedCreate",
                family::create_pods(&api, component, &set, std::iter::repeat_n(pod, missing as usize)).await,
            )
        }
        too_large => ("FailedCreate", too_large),
    };
    match &outcome {
        // The Pods that came or went bring this set here again, to be counted as they then are.
        Ok(()) if missing != 0 => return Ok(()),
        Ok(()) => set.retain_items("status.conditions", |condition| condition.get("type") != "ReplicaFailure"),
        // The message stays, since it may name a generated Pod, and each change would bring on another try.
        Err(_) if set.at("status.conditions").find("type", "ReplicaFailure").get("reason") == reason => &mut set,
        Err(error) => {
            let failure =
                value!({"type": "ReplicaFailure", "status": "True", "reason": reason, "message": &error.message});
            set.set_condition(failure, &clock::format(api.now()))
        }
    };
    let template = LabelSelector::from_labels(set.at("spec.template.metadata.labels").map());
    let is_available = family::availability(&api, &set);
    let status = value!({
        "replicas": active.len(),
        "fullyLabeledReplicas": active.iter().filter(|pod| template.matches(&pod.labels)).count(),
        "readyReplicas": active.iter().filter(|pod| facts::of(pod).is_ready()).count(),
        "availableReplicas": active.iter().filter(|pod| is_available(pod)).count(),
    });
    family::report(&api, &place, set, status).await.and(outcome)
}
