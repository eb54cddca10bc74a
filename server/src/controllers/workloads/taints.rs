//! Evicting the Pods that do not tolerate a `NoExecute` taint of their node, or no longer do.

use jiff::Timestamp;

use super::{NODES, PODS, facts, placement};
use crate::{
    Cluster, Controllers, Result, Value, clock,
    controllers::{Api, Controller, MANAGER},
    kinds::pod::node_token,
    store::{Change, Place, Stored},
    value,
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

/// A node's evicting taints, each with the time since when it has been there.
pub(crate) type Evicting = Vec<(Value, Timestamp)>;

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    match (change.place.collection.as_str(), &change.new) {
        (NODES, node) => {
            let node = node.as_ref().map(|node| node.to_value()).unwrap_or_default();
            let taints = node.at("spec.taints").items().iter().filter(|taint| taint.get("effect") == "NoExecute");
            let now = cluster.now();
            cluster.edit_surroundings(|all| {
                let known = all.evicting.remove(&change.place.key).unwrap_or_default();
                let since = |taint| known.iter().find(|(other, _)| other == taint).map_or(now, |(_, since)| *since);
                let evicting: Evicting = taints.map(|taint| (taint.clone(), since(taint))).collect();
                if !evicting.is_empty() {
                    all.evicting.insert(change.place.key.clone(), evicting);
                    due.push(change.place.clone());
                }
            });
        }
        (PODS, Some(pod)) if cluster.surroundings(|all| all.evicting.contains_key(&facts::of(pod).node)) => {
            due.push(change.place.clone());
        }
        _ => {}
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    // A Pod that comes to a tainted node gets a second, or it and its replacements would come and go without end.
    let (pods, respite) =
        if place.collection == NODES { (api.indexed(&node_token(&place.key)), 0) } else { (vec![place], 1) };
    for place in pods {
        let Some(stored) = api.get_by_key(PODS, &place.key).filter(|pod| !pod.is_terminating) else { continue };
        if deadline(&api, &stored, respite).is_some_and(|time| api.has_reached(time)) {
            evict(&api, &place, stored.to_value()).await?;
        }
    }
    Ok(())
}

fn deadline(api: &Api, stored: &Stored, respite: i64) -> Option<Timestamp> {
    let (facts, pod) = (facts::of(stored), stored.to_value());
    let taints = api.surroundings(|all| all.evicting.get(&facts.node).cloned())?;
    let deadlines = taints.iter().filter_map(|(taint, since)| {
        let seconds = match placement::toleration(pod.get("spec"), taint) {
            Some(toleration) => toleration.get("tolerationSeconds").as_int()?,
            None => 0,
        };
        Some(clock::add_seconds(facts.created.unwrap_or_default().max(*since), seconds.max(respite)))
    });
    deadlines.min()
}

async fn evict(api: &Api, place: &Place, mut pod: Value) -> Result<()> {
    let message = "Taint manager: deleting due to NoExecute taint";
    let condition =
        value!({"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager", "message": message});
    pod.set_condition(condition, &clock::format(api.now()));
    api.update(place, "status", pod.clone()).await?;
    api.record(
        "taint-eviction-controller",
        &pod,
        "TaintManagerEviction",
        format!("Marking for deletion Pod {}", place.key),
    )
    .await;
    api.delete(place, pod.uid(), "Background").await
}
