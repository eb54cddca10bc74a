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

type Pod<'a> = &'a Arc<Stored>;

/// A node that should have a daemon.
struct Post<'a> {
    node: Str,
    /// Its active Pods of an earlier template, and of the present one.
    old: Option<Pod<'a>>,
    new: Option<Pod<'a>>,
    is_empty: bool,
}

#[derive(Default)]
struct Plan<'a> {
    posts: Vec<Post<'a>>,
    misplaced: usize,
    unwanted: Vec<Pod<'a>>,
    /// The nodes that get a new Pod.
    vacancies: Vec<Str>,
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(set) = api.read(&place).filter(|set| !set.is_terminating()) else { return Ok(()) };
    let history = History::update(&api, &set, POD_LABEL).await?;
    let template = pod_for(&set, history.latest().at("metadata.labels").get(POD_LABEL));
    let pods = family::children(&api, &set, PODS).await?;
    let availability = family::availability(&api, &set);
    let is_available = |pod: &Pod<'_>| availability(pod);
    let mut plan = Plan::survey(&api, &template, &pods);
    if set.at("spec.updateStrategy.type") != "OnDelete" {
        plan.roll(set.at("spec.updateStrategy.rollingUpdate"), &is_available);
    }
    let daemons = || plan.posts.iter().filter_map(|post| post.old.or(post.new));
    let available = daemons().filter(is_available).count();
    let status = value!({
        "desiredNumberScheduled": plan.posts.len(),
        "currentNumberScheduled": daemons().count(),
        "updatedNumberScheduled": plan.posts.iter().filter(|post| post.old.is_none() && post.new.is_some()).count(),
        "numberReady": daemons().filter(|pod| facts::of(pod).is_ready()).count(),
        "numberAvailable": available,
        "numberUnavailable": plan.posts.len() - available,
        "numberMisscheduled": plan.misplaced,
    });
    family::report(&api, &place, set.clone(), status).await?;
    family::delete_pods(&api, COMPONENT, &set, &plan.unwanted).await?;
    family::create_pods(&api, COMPONENT, &set, plan.vacancies.into_iter().map(|node| pinned(&template, node))).await?;
    history.trim(&api, &set, &pods).await
}

impl<'a> Plan<'a> {
    /// Fills the empty nodes, and removes the Pods that have ended, are one too many, or may not be where they are.
    fn survey(api: &Api, template: &Value, pods: &'a [Arc<Stored>]) -> Plan<'a> {
        let (spec, hash) = (template.get("spec"), template.at("metadata.labels").get(POD_LABEL));
        let mut by_node: BTreeMap<Str, Vec<Pod<'a>>> = BTreeMap::new();
        pods.iter().for_each(|pod| by_node.entry(node_of(pod)).or_default().push(pod));
        let mut plan = Plan::default();
        for stored in api.objects(NODES).within("") {
            let (node, here) = (&facts::of(stored).whole_node, by_node.remove(&stored.key).unwrap_or_default());
            let bears = |effect| placement::untolerated(spec, node, &[effect]).is_none();
            let may_stay = placement::is_selected(spec, node) && bears("NoExecute");
            let [old, new] = [false, true].map(|is_new| {
                let is_meant =
                    |pod: &Pod<'_>| facts::of(pod).is_active() && (pod.labels.get(POD_LABEL) == Some(hash)) == is_new;
                here.iter().copied().find(is_meant).filter(|_| may_stay)
            });
            let is_kept = |pod: &Pod<'_>| old.iter().chain(&new).any(|kept| kept.key == pod.key);
            plan.unwanted.extend(here.iter().copied().filter(|pod| !is_kept(pod)));
            if may_stay && bears("NoSchedule") {
                plan.posts.push(Post { node: stored.key.clone(), old, new, is_empty: here.is_empty() });
            } else {
                plan.misplaced += usize::from(old.or(new).is_some());
            }
        }
        plan.unwanted.extend(by_node.into_values().flatten());
        plan.unwanted.retain(|pod| !pod.is_terminating);
        plan.vacancies = plan.posts.iter().filter(|post| post.is_empty).map(|post| post.node.clone()).collect();
        plan
    }

    /// Replaces outdated Pods: those that are unavailable at once, and the others as far as the limit allows.
    fn roll(&mut self, limits: &Value, is_available: &dyn Fn(&Pod<'_>) -> bool) {
        let limit = |name| family::portion(limits.get(name), self.posts.len() as i64, true) as usize;
        let surge = limit("maxSurge");
        let is_busy = |post: &&Post<'_>| match surge {
            0 => !post.old.or(post.new).as_ref().is_some_and(is_available),
            _ => post.old.is_some() && post.new.is_some(),
        };
        let allowed = if surge > 0 { surge } else { limit("maxUnavailable").max(1) };
        let mut spare = 0..allowed.saturating_sub(self.posts.iter().filter(is_busy).count());
        for post in &self.posts {
            let Some(old) = post.old else { continue };
            match post.new {
                Some(new) if surge == 0 || is_available(&new) || !is_available(&old) => self.unwanted.push(old),
                None if !is_available(&old) => self.unwanted.push(old),
                None if spare.next().is_none() => {}
                None if surge > 0 => self.vacancies.push(post.node.clone()),
                None => self.unwanted.push(old),
                Some(_) => {}
            }
        }
    }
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
fn pinned(template: &Value, node: Str) -> Value {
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
