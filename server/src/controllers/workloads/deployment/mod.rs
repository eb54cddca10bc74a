//! Deployments: one ReplicaSet for each template, and the move from one to the next.

mod progress;
mod sizing;

use super::{
    PODS, facts,
    family::{self, Family},
    replica_set::REPLICA_SETS,
};
use crate::{
    Cluster, Controllers, Result, Value,
    controllers::{Api, Controller, MANAGER},
    store::{Change, Place},
    value,
};

const FAMILY: Family = Family { collection: "deployments.apps", kind: "Deployment", children: SETS };
const SETS: &str = REPLICA_SETS.collection;
const COMPONENT: &str = "deployment-controller";
const HASH: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
const MAX: &str = "deployment.kubernetes.io/max-replicas";
/// A webhook that changes the template of each new set would otherwise make them collide without end.
const MAX_COLLISIONS: i64 = 20;

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    FAMILY.observe(cluster, change, due);
    // A Recreate waits for the last old Pod to go, which no ReplicaSet's status shows.
    if change.place.collection == PODS && change.new.is_none() {
        let pod = change.latest();
        let set = cluster.get(SETS, pod.namespace(), facts::of(pod).controller.get("name").str());
        due.extend(
            set.map(|set| Place::new(FAMILY.collection, pod.namespace(), facts::of(&set).controller.get("name").str())),
        );
    }
}

/// A Deployment with its ReplicaSets, oldest revision first.
struct Rollout {
    deployment: Value,
    old: Vec<Value>,
    /// The one for the present template.
    new: Option<Value>,
}

impl Rollout {
    fn sets(&self) -> impl Iterator<Item = &Value> {
        self.old.iter().chain(&self.new)
    }

    fn total(&self, path: &str) -> i64 {
        self.sets().map(|set| set.at(path).int()).sum()
    }

    fn wanted(&self) -> i64 {
        self.deployment.at("spec.replicas").int()
    }

    fn is_paused(&self) -> bool {
        self.deployment.at("spec.paused").is_true()
    }

    fn next_revision(&self) -> i64 {
        self.old.iter().map(|set| number(set, REVISION)).max().unwrap_or(0).saturating_add(1)
    }
}

fn number(object: &Value, annotation: &str) -> i64 {
    object.at("metadata.annotations").get(annotation).str().parse().unwrap_or(0)
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(deployment) = api.read(&place) else { return Ok(()) };
    let mut old: Vec<Value> =
        family::children(&api, &deployment, SETS).await?.iter().map(|set| set.to_value()).collect();
    old.sort_by_key(|set| number(set, REVISION));
    let new =
        old.iter().position(|set| has_template(set, deployment.at("spec.template"))).map(|index| old.remove(index));
    let mut rollout = Rollout { deployment, old, new };
    if !rollout.deployment.is_terminating() {
        // A set that has not caught up with its last change cannot be judged. Its next status brings us back.
        if rollout.sets().all(|set| set.at("status.observedGeneration") == set.at("metadata.generation")) {
            step(&api, &mut rollout).await?;
        }
    }
    let status = progress::status(&api, &mut rollout);
    if progress::is_complete(&rollout, &status) || rollout.is_paused() {
        trim_history(&api, &rollout).await?;
    }
    family::report(&api, &place, rollout.deployment, status).await
}

fn has_template(set: &Value, template: &Value) -> bool {
    let [set, template] = [set.at("spec.template"), template].map(|template| {
        let mut plain = template.clone();
        plain.at_mut("metadata.labels").map_mut().remove(HASH);
        plain
    });
    set == template
}

/// Makes the new set if it is time to, and gives each set the size that it should have next.
async fn step(api: &Api, rollout: &mut Rollout) -> Result<()> {
    let has_old_pods = || {
        rollout.old.iter().flat_map(|set| family::controlled(api, set, PODS)).any(|pod| !facts::of(&pod).is_finished())
    };
    let plan = sizing::plan(rollout, has_old_pods);
    for (index, size) in plan.old.into_iter().enumerate() {
        let set = rollout.old[index].clone();
        rollout.old[index] = save(api, rollout, &rollout.old[index], set, size).await?;
    }
    let Some(size) = plan.new else { return Ok(()) };
    let new = match &rollout.new {
        Some(found) => save(api, rollout, found, promoted(rollout, found), size).await?,
        None => {
            let made = save(api, rollout, &Value::Null, promoted(rollout, &blank_set(&rollout.deployment)), size).await;
            let collisions = rollout.deployment.at("status.collisionCount").int();
            if collisions < MAX_COLLISIONS && made.as_ref().is_err_and(|error| error.reason == "AlreadyExists") {
                rollout.deployment.set("status.collisionCount", collisions + 1);
                return Ok(());
            }
            let made = made?;
            progress::note_new_set(api, &mut rollout.deployment, &made);
            made
        }
    };
    family::annotate(&mut rollout.deployment, REVISION, number(&new, REVISION).to_string());
    rollout.new = Some(new);
    Ok(())
}

fn blank_set(deployment: &Value) -> Value {
    let mut template = deployment.at("spec.template").clone();
    let hash = family::template_hash(&template, deployment.at("status.collisionCount").int());
    family::label(&mut template, HASH, &hash);
    let mut selector = deployment.at("spec.selector").clone();
    selector.at_mut("matchLabels").map_mut().insert(HASH, &hash);
    let stem = &deployment.name()[..deployment.name().len().min(252 - hash.len())];
    value!({
        "metadata": {
            "name": format!("{stem}-{hash}"),
            "namespace": deployment.namespace(),
            "labels": template.at("metadata.labels"),
            "ownerReferences": [family::controller_reference(deployment)],
        },
        "spec": {"selector": selector, "template": template.clone()},
    })
}

/// A set as the newest revision, which an old one becomes again in a rollback.
fn promoted(rollout: &Rollout, set: &Value) -> Value {
    let mut set = set.clone();
    let is_ours = |key: &str| {
        [REVISION, REVISION_HISTORY, DESIRED, MAX, "kubectl.kubernetes.io/last-applied-configuration"].contains(&key)
    };
    for (key, value) in rollout.deployment.at("metadata.annotations").map().iter().filter(|(key, _)| !is_ours(key)) {
        family::annotate(&mut set, key, value);
    }
    let (last, next) = (number(&set, REVISION), rollout.next_revision());
    if last < next {
        family::annotate(&mut set, REVISION, next.to_string());
    }
    if (1..next).contains(&last) {
        let history = format!("{},{last}", set.at("metadata.annotations").get(REVISION_HISTORY).str());
        family::annotate(&mut set, REVISION_HISTORY, history.trim_start_matches(','));
    }
    set.copy_from(&rollout.deployment, "spec.minReadySeconds");
    set
}

/// Stores a set at a size, if that changes it. On a create, `before` is null.
async fn save(api: &Api, rollout: &Rollout, before: &Value, mut set: Value, size: i64) -> Result<Value> {
    let from = before.at("spec.replicas").int();
    if size > 0 || from > 0 || before.is_null() {
        family::annotate(&mut set, DESIRED, rollout.wanted().to_string());
        family::annotate(&mut set, MAX, (rollout.wanted() + sizing::surge(rollout)).to_string());
    }
    set.set("spec.replicas", size);
    let saved = match before {
        Value::Null => api.create(SETS, set).await?,
        _ if set == *before => set,
        _ => api.update(&Place::new(SETS, set.namespace(), set.name()), "", set).await?.to_value(),
    };
    if size != from {
        let message = format!(
            "Scaled {} replica set {} from {from} to {size}",
            if size > from { "up" } else { "down" },
            saved.name()
        );
        api.record(COMPONENT, &rollout.deployment, "ScalingReplicaSet", message).await;
    }
    Ok(saved)
}

async fn trim_history(api: &Api, rollout: &Rollout) -> Result<()> {
    let old: Vec<_> = rollout.old.iter().filter(|set| !set.is_terminating()).collect();
    let excess = old.len().saturating_sub(rollout.deployment.at("spec.revisionHistoryLimit").int() as usize);
    for set in old[..excess].iter().filter(|set| set.at("spec.replicas").int() + set.at("status.replicas").int() == 0) {
        api.delete(&Place::new(SETS, set.namespace(), set.name()), set.uid(), "Background").await?;
    }
    Ok(())
}
