//! The scheduler. It takes the nodes in turn, and binds a Pod to the first that it fits.

mod fit;
mod ledger;
mod neighbours;

use std::collections::BTreeMap;

use fit::{Candidate, Objection};
pub(crate) use ledger::Ledger;

use super::{NODES, PODS, claims::CLAIMS, facts, placement};
use crate::{
    Cluster, Controllers, Result, Str, Value, Verb, clock,
    controllers::{Api, Controller, protection::claims_of},
    store::{Change, Place, Stored},
    value,
};

const NAME: &str = "default-scheduler";

pub(super) static CONTROLLER: Controller = Controller {
    manager: "kube-scheduler",
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    match change.place.collection.as_str() {
        NODES | CLAIMS => due.extend(cluster.edit_surroundings(|all| all.ledger.take_unplaced())),
        PODS => {
            if change.new.as_deref().map(facts::of).is_some_and(|pod| pod.node.is_empty() && pod.is_active()) {
                due.push(change.place.clone());
            }
            let [old, new] =
                [&change.old, &change.new].map(|side| side.as_deref().filter(|pod| facts::of(pod).is_placed()));
            let load = |pod: &Stored| (facts::of(pod).requests.clone(), pod.labels.clone(), pod.is_terminating);
            if old.map(load) != new.map(load) {
                due.extend(cluster.edit_surroundings(|all| all.ledger.rebook(old, new)));
            }
        }
        _ => {}
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(stored) = api.get_by_key(PODS, &place.key) else { return Ok(()) };
    let (mut pod, facts) = (stored.to_value(), facts::of(&stored));
    let is_ours = pod.at("spec.schedulerName") == NAME && pod.at("spec.schedulingGates").is_null();
    if !is_ours || !facts.node.is_empty() || !facts.is_active() {
        return Ok(());
    }
    match choose(&api, &pod, &facts) {
        Ok(node) => {
            let binding =
                value!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"kind": "Node", "name": &node}});
            api.send(api.request(Verb::Create, &place)?.named(pod.name()).through("binding").sending(binding)).await?;
            let message = format!("Successfully assigned {} to {node}", place.key);
            api.record_action(NAME, &pod, ["Binding", "Scheduled"], message).await;
            api.edit_surroundings(|all| all.ledger.last_node = node);
        }
        Err(message) => {
            api.edit_surroundings(|all| all.ledger.set_aside(place.clone(), neighbours::may_help(&pod)));
            if pod.at("status.conditions").find("type", "PodScheduled").get("message") != message.as_str() {
                let condition = value!({
                    "type": "PodScheduled",
                    "status": "False",
                    "reason": "Unschedulable",
                    "message": &message,
                    "observedGeneration": facts.generation,
                });
                pod.set_condition(condition, &clock::format(api.now()))
                    .set("status.observedGeneration", facts.generation);
                api.update(&place, "status", pod.clone()).await?;
                api.record_action(NAME, &pod, ["Scheduling", "FailedScheduling"], message).await;
            }
        }
    }
    Ok(())
}

/// A node, or why there is none.
fn choose(api: &Api, pod: &Value, facts: &facts::Facts) -> Result<Str, String> {
    let nodes = api.objects(NODES);
    if nodes.is_empty() {
        return Err("no nodes available to schedule pods".into());
    }
    if let Some(obstacle) = claims_of(pod).into_iter().find_map(|name| missing_volume(api, pod, &name)) {
        // The last words are the real scheduler's too.
        return Err(format!("0/{} nodes are available: {obstacle}. not found", nodes.len()));
    }
    let ledger = api.surroundings(|all| all.ledger.clone());
    let candidate = Candidate::new(api, pod, facts, &ledger);
    let (last, only) = (&ledger.last_node, placement::only_node(pod.get("spec")));
    let in_turn =
        only.is_none().then(|| nodes.after("", last).chain(nodes.within("").take_while(|node| node.key <= *last)));
    let mut verdicts = Vec::new();
    for node in only.and_then(|name| nodes.get(name)).into_iter().chain(in_turn.into_iter().flatten()) {
        match candidate.objection(&facts::of(node).whole_node) {
            Some(objection) => verdicts.push(objection),
            None => return Ok(node.key.clone()),
        }
    }
    verdicts.resize(nodes.len(), Objection::lasting("node(s) didn't satisfy plugin(s) [NodeAffinity]"));
    Err(explain(&verdicts))
}

fn missing_volume(api: &Api, pod: &Value, claim: &str) -> Option<String> {
    match api.get(CLAIMS, pod.namespace(), claim) {
        None => Some(format!("persistentvolumeclaim \"{claim}\" not found")),
        Some(found) if found.is_terminating => Some(format!("persistentvolumeclaim \"{claim}\" is being deleted")),
        Some(found) => {
            (facts::of(&found).phase != "Bound").then(|| "pod has unbound immediate PersistentVolumeClaims".into())
        }
    }
}

/// The real scheduler's message, given each node's objection.
fn explain(objections: &[Objection]) -> String {
    let summary = |reasons: &mut dyn Iterator<Item = &str>| {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
        let mut counted: Vec<_> = counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        counted.sort();
        format!("0/{} nodes are available: {}.", objections.len(), counted.join(", "))
    };
    let mut prospects = objections.iter().map(|objection| match objection.is_lasting {
        true => "Preemption is not helpful for scheduling",
        false => "No preemption victims found for incoming pod",
    });
    let mut reasons = objections.iter().flat_map(|objection| &objection.reasons).map(AsRef::as_ref);
    format!("{} no new claims to deallocate, preemption: {}", summary(&mut reasons), summary(&mut prospects))
}
