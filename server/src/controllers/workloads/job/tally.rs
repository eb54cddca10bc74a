//! Counting a Job's Pods, each once, even if it is deleted the moment that it ends.
//!
//! A finished Pod's UID first goes into `uncountedTerminatedPods`. Then its finalizer is removed. Only then does it
//! move into the counter.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{indexes, is_tracked};
use crate::{Value, controllers::workloads::facts, store::Stored, value};

#[derive(Default)]
pub(super) struct Tally<'a> {
    pub active: Vec<&'a Arc<Stored>>,
    pub terminating: usize,
    /// The Pods whose finalizer can go once the status is stored.
    pub counted: Vec<&'a Arc<Stored>>,
    pub succeeded: i64,
    pub failed: i64,
    pub completed_indexes: BTreeSet<i64>,
    pub failed_indexes: BTreeSet<i64>,
    /// Why the failure policy ends the Job, if it does.
    pub fatal: Option<String>,
}

impl<'a> Tally<'a> {
    /// Counts the Pods, and writes the counts into the Job's status.
    pub fn take(job: &mut Value, pods: &'a [Arc<Stored>]) -> Tally<'a> {
        let listed = |path: &str| indexes::parse(job.at(path).str(), job.at("spec.completions").int());
        let mut tally = Tally {
            completed_indexes: listed("status.completedIndexes"),
            failed_indexes: listed("status.failedIndexes"),
            ..Tally::default()
        };
        let (mut succeeded, mut failed) = (Vec::new(), Vec::new());
        let waits_for_end = job.at("spec.podReplacementPolicy") == "Failed";
        for pod in pods {
            let facts = facts::of(pod);
            tally.active.extend(facts.is_active().then_some(pod));
            tally.terminating += usize::from(pod.is_terminating && !facts.is_finished());
            if !is_tracked(pod) || !(facts.is_finished() || (pod.is_terminating && !waits_for_end)) {
                continue;
            }
            tally.counted.push(pod);
            match (facts.phase == "Succeeded", indexes::is_indexed(job)) {
                (true, true) => tally.completed_indexes.extend(indexes::of(pod)),
                (true, false) => succeeded.push(pod.uid.as_str()),
                (false, _) => failed.extend(tally.judge_failure(job, pod).then_some(pod.uid.as_str())),
            }
        }
        tally.succeeded = count(job, "succeeded", succeeded);
        tally.failed = count(job, "failed", failed);
        if indexes::is_indexed(job) {
            tally.succeeded = tally.completed_indexes.len() as i64;
            job.set("status.succeeded", tally.succeeded)
                .set("status.completedIndexes", indexes::format(&tally.completed_indexes));
        }
        if job.at("spec.backoffLimitPerIndex").is_set() {
            job.set("status.failedIndexes", indexes::format(&tally.failed_indexes));
        }
        job.set("status.active", tally.active.len()).set("status.terminating", tally.terminating);
        job.set("status.ready", tally.active.iter().filter(|pod| facts::of(pod).is_ready()).count());
        tally
    }

    /// Applies the failure policy and the limit for each index. Returns whether the failure counts.
    fn judge_failure(&mut self, job: &Value, pod: &Stored) -> bool {
        let is_used_up =
            job.at("spec.backoffLimitPerIndex").as_int().is_some_and(|limit| indexes::earlier_failures(pod) >= limit);
        match policy_for(job, pod) {
            Some((_, "Ignore", _)) => return false,
            Some((index, "FailJob", offence)) => {
                self.fatal = Some(format!("{offence} matching FailJob rule at index {index}"))
            }
            Some((_, "FailIndex", _)) => self.failed_indexes.extend(indexes::of(pod)),
            _ => self.failed_indexes.extend(indexes::of(pod).filter(|_| is_used_up)),
        }
        true
    }

    /// How many Pods should be active.
    pub fn wanted(&self, job: &Value) -> i64 {
        let parallelism = job.at("spec.parallelism").int();
        match job.at("spec.completions").as_int() {
            Some(completions) => {
                (completions - self.succeeded - self.failed_indexes.len() as i64).clamp(0, parallelism)
            }
            // A work queue starts no more Pods once one has found it empty.
            None if self.succeeded > 0 => self.active.len() as i64,
            None => parallelism,
        }
    }

    /// The indexes that are neither done nor being worked on.
    pub fn open_indexes(&self, job: &Value) -> impl Iterator<Item = i64> {
        let running: HashSet<i64> = self.active.iter().filter_map(|pod| indexes::of(pod)).collect();
        let is_open = move |index: &i64| {
            !(running.contains(index) || self.completed_indexes.contains(index) || self.failed_indexes.contains(index))
        };
        (0..job.at("spec.completions").int()).filter(is_open)
    }
}

/// Moves the Pods that have lost their finalizer into a counter, and lists those that have not. Returns all together.
fn count(job: &mut Value, counter: &str, tracked: Vec<&str>) -> i64 {
    let status = job.at_mut("status").or_set("uncountedTerminatedPods", value!({}));
    let still: HashSet<&str> = tracked.iter().copied().collect();
    let released = status
        .get("uncountedTerminatedPods")
        .get(counter)
        .items()
        .iter()
        .filter(|uid| !still.contains(uid.str()))
        .count();
    let total = status.get(counter).int() + released as i64;
    status.set(counter, total).at_mut("uncountedTerminatedPods").set(counter, tracked);
    total + still.len() as i64
}

/// The first rule of the failure policy that a failed Pod meets: its index, its action, and what the Pod did.
pub(super) fn policy_for<'a>(job: &'a Value, pod: &Stored) -> Option<(usize, &'a str, String)> {
    let mut rules = job.at("spec.podFailurePolicy.rules").items().iter().enumerate();
    rules.find_map(|(index, rule)| Some((index, rule.get("action").str(), offence(rule, &pod.to_value())?)))
}

/// What a failed Pod did that a rule of the failure policy is about.
fn offence(rule: &Value, pod: &Value) -> Option<String> {
    let key = format!("{}/{}", pod.namespace(), pod.name());
    let has = |wanted: &&Value| {
        pod.at("status.conditions").find("type", wanted.get("type").str()).get("status") == wanted.get("status")
    };
    if let Some(condition) = rule.get("onPodConditions").items().iter().find(has) {
        return Some(format!("Pod {key} has condition {}", condition.get("type").str()));
    }
    let codes = rule.get("onExitCodes");
    let mut statuses =
        ["status.containerStatuses", "status.initContainerStatuses"].into_iter().flat_map(|list| pod.at(list).items());
    statuses.find_map(|status| {
        let (name, code) = (status.get("name").str(), status.at("state.terminated.exitCode"));
        let is_meant = codes.is_set() && code.int() != 0 && ["", name].contains(&codes.get("containerName").str());
        (is_meant && codes.get("values").items().contains(code) == (codes.get("operator") == "In"))
            .then(|| format!("Container {name} for pod {key} failed with exit code {code}"))
    })
}
