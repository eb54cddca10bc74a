//! Jobs: run Pods until enough have succeeded, or too many have failed.

mod indexes;
mod tally;
mod verdict;

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use tally::Tally;

use super::{
    PODS, facts,
    family::{self, Family},
};
use crate::{
    Cluster, Controllers, Result, Value, clock,
    controllers::{Api, Controller, MANAGER},
    store::{Change, Place, Stored},
    value,
};

pub(super) const FAMILY: Family = Family { collection: "jobs.batch", kind: "Job", children: PODS };
const COMPONENT: &str = "job-controller";
/// Keeps a Pod until its Job has counted it.
const TRACKING: &str = "batch.kubernetes.io/job-tracking";
const FIRST_BACK_OFF_SECONDS: i64 = 10;
const MAX_BACK_OFF_SECONDS: i64 = 600;

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| {
        if place.collection == PODS { Box::pin(release_stray(api, place)) } else { Box::pin(reconcile(api, place)) }
    },
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    FAMILY.observe(cluster, change, due);
    match (change.place.collection.as_str(), &change.new) {
        (PODS, Some(pod)) if is_tracked(pod) && job_of(cluster, pod).is_none() => due.push(change.place.clone()),
        (collection, None) if collection == FAMILY.collection => {
            due.extend(
                family::controlled(cluster, &change.latest().to_value(), PODS)
                    .iter()
                    .map(|pod| family::place_of(PODS, pod)),
            );
        }
        _ => {}
    }
}

fn is_tracked(pod: &Stored) -> bool {
    facts::of(pod).finalizers.contains(TRACKING)
}

fn job_of(cluster: &Cluster, pod: &Stored) -> Option<Arc<Stored>> {
    let owner = &facts::of(pod).controller;
    cluster
        .get(FAMILY.collection, pod.namespace(), owner.get("name").str())
        .filter(|job| owner.get("uid").str() == job.uid)
}

/// Lets go of a Pod that no Job will count.
async fn release_stray(api: Api, place: Place) -> Result<()> {
    match api.get_by_key(PODS, &place.key) {
        Some(pod) if job_of(&api, &pod).is_none() => release(&api, &pod).await,
        _ => Ok(()),
    }
}

async fn release(api: &Api, pod: &Stored) -> Result<()> {
    if is_tracked(pod) {
        api.remove_finalizer(&family::place_of(PODS, pod), &pod.to_value(), TRACKING).await
    } else {
        Ok(())
    }
}

/// The condition that ended a Job, or null.
pub(super) fn ending(job: &Value) -> &Value {
    Some(holding(job, "Complete")).filter(|found| found.is_set()).unwrap_or(holding(job, "Failed"))
}

/// The condition of this type if it is true, or null.
fn holding<'a>(job: &'a Value, name: &str) -> &'a Value {
    Some(job.at("status.conditions").find("type", name))
        .filter(|found| found.get("status") == "True")
        .unwrap_or(&value::NULL)
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let is_ours = |job: &Value| ["", "kubernetes.io/job-controller"].contains(&job.at("spec.managedBy").str());
    let Some(mut job) = api.read(&place).filter(is_ours) else { return Ok(()) };
    let pods = family::children(&api, &job, PODS).await?;
    if ending(&job).is_set() {
        for pod in &pods {
            release(&api, pod).await?;
        }
        return expire(&api, &place, &job).await;
    }
    let before = job.clone();
    let tally = Tally::take(&mut job, &pods);
    let is_decided = verdict::reach(&api, &mut job, &tally);
    let wanted = if is_decided || job.at("spec.suspend").is_true() { 0 } else { tally.wanted(&job) };
    api.update(&place, "status", job.clone()).await?;
    for (reason, message) in verdict::news(&before, &job) {
        api.record(COMPONENT, &job, reason, message.into()).await;
    }
    for pod in &tally.counted {
        release(&api, pod).await?;
    }

    let mut active = tally.active.clone();
    let surplus = active.len().saturating_sub(wanted as usize);
    if surplus > 0 {
        family::sort_for_deletion(&mut active);
        // A Pod that is merely not needed is no failure, so it is let go before it is deleted.
        for pod in active[..surplus].iter().filter(|_| holding(&job, "FailureTarget").is_null()) {
            release(&api, pod).await?;
        }
        return family::delete_pods(&api, COMPONENT, &job, &active[..surplus]).await;
    }
    let waits_for = if job.at("spec.podReplacementPolicy") == "Failed" { tally.terminating } else { 0 };
    let missing = (wanted as usize).saturating_sub(active.len() + waits_for);
    if missing == 0 || job.is_terminating() {
        return Ok(());
    }
    family::check_size(&api, COMPONENT, &job, wanted.max(job.at("spec.completions").int())).await?;
    let mut pod = family::child_from(&job, job.at("spec.template"));
    pod.push("metadata.finalizers", TRACKING);
    let has_own_limits = job.at("spec.backoffLimitPerIndex").is_set();
    let new: Vec<_> = if !has_own_limits && is_backing_off(&api, &pods) {
        Vec::new()
    } else if indexes::is_indexed(&job) {
        let setbacks = if has_own_limits { setbacks(&job, &pods) } else { HashMap::new() };
        let due = tally.open_indexes(&job).filter_map(|index| {
            let (failures, last) = setbacks.get(&index).copied().unwrap_or_default();
            last.is_none_or(|last| has_rested(&api, last, failures))
                .then(|| indexes::pod_for(&job, &pod, index, failures))
        });
        due.take(missing).collect()
    } else {
        vec![pod; missing]
    };
    family::create_pods(&api, COMPONENT, &job, new.into_iter()).await
}

/// After a failure the next Pod waits, twice as long for each failure in a row.
fn has_rested(api: &Api, last: Timestamp, failures: i64) -> bool {
    let seconds = MAX_BACK_OFF_SECONDS.min(FIRST_BACK_OFF_SECONDS << (failures.clamp(1, 9) - 1));
    api.has_reached(clock::add_seconds(last, seconds))
}

fn is_backing_off(api: &Api, pods: &[Arc<Stored>]) -> bool {
    let ends = |phase: &'static str| {
        pods.iter().map(|pod| facts::of(pod)).filter(move |pod| pod.phase == phase).filter_map(|pod| pod.finished)
    };
    let last_success = ends("Succeeded").max();
    let failures: Vec<_> = ends("Failed").filter(|end| Some(*end) >= last_success).collect();
    failures.iter().max().is_some_and(|last| !has_rested(api, *last, failures.len() as i64))
}

/// For each index that has failed, how often that counted and when it last happened.
fn setbacks(job: &Value, pods: &[Arc<Stored>]) -> HashMap<i64, (i64, Option<Timestamp>)> {
    let mut setbacks: HashMap<i64, (i64, Option<Timestamp>)> = HashMap::new();
    for pod in pods.iter().filter(|pod| facts::of(pod).phase == "Failed") {
        let Some(index) = indexes::of(pod) else { continue };
        let counts = !matches!(tally::policy_for(job, pod), Some((_, "Ignore", _)));
        let (failures, last) = setbacks.entry(index).or_default();
        *failures = indexes::earlier_failures(pod).saturating_add(counts.into()).max(*failures);
        *last = facts::of(pod).finished.max(*last);
    }
    setbacks
}

async fn expire(api: &Api, place: &Place, job: &Value) -> Result<()> {
    match (job.at("spec.ttlSecondsAfterFinished").as_int(), clock::of(ending(job).get("lastTransitionTime"))) {
        (Some(seconds), Some(ended))
            if !job.is_terminating() && api.has_reached(clock::add_seconds(ended, seconds)) =>
        {
            api.delete(place, job.uid(), "Foreground").await
        }
        _ => Ok(()),
    }
}
