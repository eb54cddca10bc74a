//! The status of PodDisruptionBudgets, which evictions draw on.

use std::{collections::BTreeMap, sync::Arc};

use super::{PODS, facts, family};
use crate::{
    Cluster, Controllers, Result, Value, clock,
    controllers::{Api, Controller, MANAGER},
    store::{Change, Place, Stored},
    value,
};

const BUDGETS: &str = "poddisruptionbudgets.policy";

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    match change.place.collection.as_str() {
        BUDGETS => due.push(change.place.clone()),
        PODS => {
            due.extend(change.old.iter().chain(&change.new).flat_map(|pod| family::selecting(cluster, BUDGETS, pod)))
        }
        _ => {}
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(mut budget) = api.read(&place) else { return Ok(()) };
    let pods =
        facts::selector(&budget).map_or_else(Vec::new, |selector| api.select(PODS, budget.namespace(), &selector));
    if pods.is_empty() {
        api.record("controllermanager", &budget, "NoPods", "No matching pods found".into()).await;
    }
    let (least, most) = (budget.at("spec.minAvailable"), budget.at("spec.maxUnavailable"));
    let expected = if least.as_int().is_some() { pods.len() as i64 } else { scale_of(&api, &pods) };
    let desired = match most {
        Value::Null => family::portion(least, expected, true),
        most => (expected - family::portion(most, expected, true)).max(0),
    };
    // An evicted Pod is charged to the budget until it is seen to be going.
    let mut disrupted = budget.at("status.disruptedPods").map().clone();
    disrupted.retain(|name, _| pods.iter().any(|pod| pod.name() == name && !pod.is_terminating));
    let is_healthy =
        |pod: &&Arc<Stored>| !pod.is_terminating && facts::of(pod).is_ready() && !disrupted.contains_key(pod.name());
    let healthy = pods.iter().filter(is_healthy).count() as i64;
    let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };

    let (status, reason) = if allowed > 0 { ("True", "SufficientPods") } else { ("False", "InsufficientPods") };
    let generation = budget.at("metadata.generation").clone();
    let condition = value!({"type": "DisruptionAllowed", "status": status, "reason": reason, "message": "", "observedGeneration": generation});
    budget.set_condition(condition, &clock::format(api.now()));
    let counts = value!({
        "currentHealthy": healthy,
        "desiredHealthy": desired,
        "disruptedPods": disrupted,
        "disruptionsAllowed": allowed,
        "expectedPods": expected,
    });
    family::report(&api, &place, budget, counts).await
}

/// How many replicas the workloads of these Pods want, a Deployment's counting rather than its ReplicaSets'.
fn scale_of(api: &Api, pods: &[Arc<Stored>]) -> i64 {
    let controller_of = |child: &Stored| {
        let reference = &facts::of(child).controller;
        let kind = api.registry().find_kind(reference.get("apiVersion").str(), reference.get("kind").str())?.clone();
        Some((api.get(&kind.collection, child.namespace(), reference.get("name").str())?, kind.scale.clone()?))
    };
    let one_of_each: BTreeMap<_, _> = pods.iter().map(|pod| (facts::of(pod).controller_uid.clone(), pod)).collect();
    let workloads = one_of_each
        .values()
        .filter_map(|pod| controller_of(pod))
        .map(|parent| controller_of(&parent.0).unwrap_or(parent));
    let sizes: BTreeMap<_, _> = workloads
        .map(|(workload, paths)| (workload.uid.clone(), workload.to_value().at(&paths.wanted).int()))
        .collect();
    sizes.values().sum()
}
