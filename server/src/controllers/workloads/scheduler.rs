//! The scheduler. It takes the nodes in turn, and binds a Pod to the first that it fits.

use std::collections::BTreeMap;

use imbl::{HashMap, OrdSet};

use super::{
    NODES, PODS,
    claims::CLAIMS,
    facts::{self, Facts},
    placement,
};
use crate::{
    Cluster, Controllers, Result, Str, Value, Verb, clock,
    controllers::{Api, Controller, protection::claims_of},
    quantity::Quantity,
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

type Amounts = BTreeMap<Str, Quantity>;

/// The scheduler's running totals, in persistent maps, since a snapshot holds them.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    /// What the unfinished Pods of each node request, and under `pods` how many they are.
    requested: HashMap<Str, Amounts>,
    last_node: Str,
    /// The Pods that fit nowhere when they were last tried.
    unplaced: OrdSet<Place>,
}

impl Ledger {
    fn book(&mut self, pod: &Facts, change: fn(Quantity, Quantity) -> Quantity) {
        let requested = self.requested.entry(pod.node.clone()).or_default();
        for (name, amount) in needs(pod) {
            let total = requested.entry(name).or_default();
            *total = change(*total, amount);
        }
        if requested.get(PODS).is_some_and(|pods| pods.is_zero()) {
            self.requested.remove(&pod.node);
        }
    }
}

fn needs(pod: &Facts) -> impl Iterator<Item = (Str, Quantity)> {
    pod.requests.iter().map(|(name, amount)| (name.clone(), *amount)).chain([(PODS.into(), 1.into())])
}

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let may_make_room = match change.place.collection.as_str() {
        NODES | CLAIMS => true,
        PODS => {
            let [old, new] = [&change.old, &change.new].map(|side| side.as_deref().map(facts::of));
            if new.as_ref().is_some_and(|pod| pod.node.is_empty() && pod.is_active()) {
                due.push(change.place.clone());
            }
            let [old, new] = [old, new].map(|side| side.filter(|pod| !pod.node.is_empty() && !pod.is_finished()));
            if old.as_ref().map(|pod| &pod.requests) == new.as_ref().map(|pod| &pod.requests) {
                return;
            }
            cluster.edit_surroundings(|all| {
                old.iter().for_each(|pod| all.ledger.book(pod, |total, amount| total - amount));
                new.iter().for_each(|pod| all.ledger.book(pod, |total, amount| total + amount));
            });
            old.is_some()
        }
        _ => false,
    };
    if may_make_room {
        due.extend(cluster.edit_surroundings(|all| std::mem::take(&mut all.ledger.unplaced)));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(stored) = api.get_by_key(PODS, &place.key) else { return Ok(()) };
    let (mut pod, facts) = (stored.to_value(), facts::of(&stored));
    if !facts.node.is_empty()
        || !facts.is_active()
        || pod.at("spec.schedulerName") != NAME
        || pod.at("spec.schedulingGates").is_set()
    {
        return Ok(());
    }
    match choose(&api, &pod, &facts) {
        Ok(node) => {
            let binding =
                value!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"kind": "Node", "name": &node}});
            api.send(api.request(Verb::Create, &place)?.named(pod.name()).through("binding").sending(binding)).await?;
            api.record(NAME, &pod, "Scheduled", format!("Successfully assigned {} to {node}", place.key)).await;
            api.edit_surroundings(|all| all.ledger.last_node = node);
        }
        Err(message) => {
            api.edit_surroundings(|all| all.ledger.unplaced.insert(place.clone()));
            if pod.at("status.conditions").find("type", "PodScheduled").get("message") != message.as_str() {
                api.record(NAME, &pod, "FailedScheduling", message.clone()).await;
                let condition =
                    value!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
                pod.set_condition(condition, &clock::format(api.now()));
                api.update(&place, "status", pod).await?;
            }
        }
    }
    Ok(())
}

/// A node, or why there is none.
fn choose(api: &Api, pod: &Value, facts: &Facts) -> Result<Str, String> {
    let nodes = api.objects(NODES);
    if nodes.is_empty() {
        return Err("no nodes available to schedule pods".into());
    }
    let none_because = |why: String| format!("0/{} nodes are available: {why}.", nodes.len());
    for name in claims_of(pod) {
        match api.value(CLAIMS, pod.namespace(), &name) {
            Value::Null => return Err(none_because(format!("persistentvolumeclaim \"{name}\" not found"))),
            claim if claim.at("status.phase") != "Bound" => {
                return Err(none_because("pod has unbound immediate PersistentVolumeClaims".into()));
            }
            _ => {}
        }
    }
    let ledger = api.surroundings(|all| all.ledger.clone());
    let first = placement::only_node(pod.get("spec")).and_then(|name| nodes.get(name));
    if let Some(node) = first.filter(|node| objections(pod, facts, node, &ledger).is_empty()) {
        return Ok(node.key.clone());
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for node in
        nodes.after("", &ledger.last_node).chain(nodes.within("").take_while(|node| node.key <= ledger.last_node))
    {
        match objections(pod, facts, node, &ledger) {
            none if none.is_empty() => return Ok(node.key.clone()),
            some => some.into_iter().for_each(|objection| *counts.entry(objection).or_default() += 1),
        }
    }
    let mut reasons: Vec<_> = counts.iter().map(|(objection, count)| format!("{count} {objection}")).collect();
    reasons.sort();
    Err(none_because(reasons.join(", ")))
}

fn objections(pod: &Value, facts: &Facts, node: &Stored, ledger: &Ledger) -> Vec<String> {
    let (spec, requested) = (pod.get("spec"), ledger.requested.get(&node.key));
    let node = &facts::of(node).whole_node;
    if node.at("spec.unschedulable").is_true() && !placement::tolerates(spec, &super::nodes::cordon()) {
        return vec!["node(s) were unschedulable".into()];
    }
    if let Some(taint) = placement::untolerated(spec, node, &["NoSchedule", "NoExecute"]) {
        return vec![format!(
            "node(s) had untolerated taint {{{}: {}}}",
            taint.get("key").str(),
            taint.get("value").str()
        )];
    }
    if !placement::is_selected(spec, node) {
        return vec!["node(s) didn't match Pod's node affinity/selector".into()];
    }
    let lacks = |(name, amount): &(Str, Quantity)| {
        let taken = requested.and_then(|requested| requested.get(name)).copied().unwrap_or_default();
        !amount.is_zero() && taken + *amount > Quantity::of(node.at("status.allocatable").get(name))
    };
    needs(facts)
        .filter(lacks)
        .map(|(name, _)| if name == PODS { "Too many pods".into() } else { format!("Insufficient {name}") })
        .collect()
}
