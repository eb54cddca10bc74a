//! DaemonSets: one Pod on each node that suits it.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    NODES, PODS, facts,
    family::{self, Family},
    placement,
    revisions::{History, POD_LABEL},
};
use crate::{
    Cluster, Controllers, Result, Str, Value,
    controllers::{Api, Controller, MANAGER},
    store::{Change, Place, Stored},
    value,
};

const FAMILY: Family = Family { collection: "daemonsets.apps", kind: "DaemonSet", children: PODS };
const COMPONENT: &str = "daemonset-controller";
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];
const TERMS: &str = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    FAMILY.observe(cluster, change, due);
    if change.place.collection == NODES {
        due.extend(cluster.objects(FAMILY.collection).within("").map(|set| family::place_of(FAMILY.collection, set)));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(set) = api.read(&place).filter(|set| !set.is_terminating()) else { return Ok(()) };
    let history = History::update(&api, &set, POD_LABEL).await?;
    let hash = history.latest().at("metadata.labels").get(POD_LABEL);
    let template = pod_for(&set, hash);
    let pods = family::children(&api, &set, PODS).await?;
    let mut by_node: BTreeMap<Str, Vec<&Arc<Stored>>> = BTreeMap::new();
    pods.iter().for_each(|pod| by_node.entry(node_of(pod)).or_default().push(pod));

    let (mut empty, mut unwanted, mut daemons, mut misplaced) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for node in api.objects(NODES).within("").map(|node| facts::of(node).whole_node.clone()) {
        let here = by_node.remove(node.name()).unwrap_or_default();
        let is_selected = placement::is_selected(template.get("spec"), &node);
        let bears =
            |effects: &[&str]| is_selected && placement::untolerated(template.get("spec"), &node, effects).is_none();
        let (should_run, may_stay) = (bears(&["NoSchedule", "NoExecute"]), bears(&["NoExecute"]));
        let kept = here.iter().copied().find(|pod| may_stay && facts::of(pod).is_active());
        unwanted.extend(
            here.iter().copied().filter(|pod| !pod.is_terminating && kept.is_none_or(|kept| kept.key != pod.key)),
        );
        match should_run {
            true => daemons.push(kept),
            false => misplaced += usize::from(kept.is_some()),
        }
        empty.extend((should_run && here.is_empty()).then(|| node.at("metadata.name").clone()));
    }
    unwanted.extend(by_node.into_values().flatten().filter(|pod| !pod.is_terminating));

    let is_updated = |pod: &&&Arc<Stored>| pod.labels.get(POD_LABEL) == Some(hash);
    let (available, unavailable): (Vec<_>, Vec<_>) =
        daemons.iter().flatten().partition(|pod| family::is_available(&api, &set, pod));
    if set.at("spec.updateStrategy.type") != "OnDelete" {
        let allowed =
            family::portion(set.at("spec.updateStrategy.rollingUpdate.maxUnavailable"), daemons.len() as i64, true)
                .max(1);
        let spare = (allowed as usize).saturating_sub(daemons.len() - available.len());
        let outdated = |pod: &&&Arc<Stored>| !is_updated(pod);
        unwanted.extend(unavailable.iter().filter(outdated).chain(available.iter().filter(outdated).take(spare)));
    }
    let status = value!({
        "desiredNumberScheduled": daemons.len(),
        "currentNumberScheduled": daemons.iter().flatten().count(),
        "updatedNumberScheduled": daemons.iter().flatten().filter(is_updated).count(),
        "numberReady": daemons.iter().flatten().filter(|pod| facts::of(pod).is_ready()).count(),
        "numberAvailable": available.len(),
        "numberUnavailable": daemons.len() - available.len(),
        "numberMisscheduled": misplaced,
    });
    family::report(&api, &place, set.clone(), status).await?;
    family::delete_pods(&api, COMPONENT, &set, &unwanted).await?;
    family::create_pods(&api, COMPONENT, &set, empty.into_iter().map(|node| pinned(&template, node))).await?;
    history.trim(&api, &set, &pods).await
}

fn pod_for(set: &Value, hash: &Value) -> Value {
    let mut pod = family::child_from(set, set.at("spec.template"));
    family::label(&mut pod, POD_LABEL, hash);
    if let generation @ Value::String(_) =
        set.at("metadata.annotations").get("deprecated.daemonset.template.generation")
    {
        family::label(&mut pod, "pod-template-generation", generation);
    }
    let on_host = pod.at("spec.hostNetwork").is_true().then_some(("network-unavailable", "NoSchedule"));
    for (taint, effect) in TOLERATED.into_iter().chain(on_host) {
        let toleration = value!({"effect": effect, "key": format!("node.kubernetes.io/{taint}"), "operator": "Exists"});
        pod.retain_items("spec.tolerations", |known| *known != toleration).push("spec.tolerations", toleration);
    }
    pod
}

/// The scheduler places it, but has only this node to choose from.
fn pinned(template: &Value, node: Value) -> Value {
    let mut pod = template.clone();
    pod.set(TERMS, value!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]));
    pod
}

fn node_of(pod: &Stored) -> Str {
    match &facts::of(pod).node {
        node if node.is_empty() => placement::only_node(pod.to_value().get("spec")).unwrap_or_default().into(),
        node => node.clone(),
    }
}
