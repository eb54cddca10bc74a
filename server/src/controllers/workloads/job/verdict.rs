//! A Job's conditions: whether it is suspended, and whether it has succeeded or failed.

use super::{holding, indexes, tally::Tally};
use crate::{
    Value, clock,
    controllers::{Api, workloads::facts},
    value,
};

/// A Job's fate is announced by the first of each pair, and sealed by the second once its Pods are gone.
const FATES: [(&str, &str); 2] = [("FailureTarget", "Failed"), ("SuccessCriteriaMet", "Complete")];

/// Sets the conditions and the times. Returns whether the Job's fate is decided.
pub(super) fn reach(api: &Api, job: &mut Value, tally: &Tally<'_>) -> bool {
    let now = &clock::format(api.now());
    let set = |job: &mut Value, name: &str, status: &str, reason: &str, message: &str| {
        job.set_condition(
            value!({"type": name, "status": status, "reason": reason, "message": message, "lastProbeTime": now}),
            now,
        );
    };
    match (job.at("spec.suspend").is_true(), holding(job, "Suspended").is_set()) {
        (true, false) => set(job, "Suspended", "True", "JobSuspended", "Job suspended"),
        (false, true) => set(job.set("status.startTime", now), "Suspended", "False", "JobResumed", "Job resumed"),
        (false, false) => _ = job.or_set("status.startTime", now),
        (true, true) => {}
    }
    let announced = |job: &Value| FATES.into_iter().find(|(interim, _)| holding(job, interim).is_set());
    if announced(job).is_none() {
        if let Some((reason, message)) = failure(api, job, tally) {
            set(job, FATES[0].0, "True", reason, &message);
        } else if let Some((reason, message)) = success(job, tally) {
            set(job, FATES[1].0, "True", reason, &message);
        }
    }
    let Some((interim, last)) = announced(job) else { return false };
    if tally.active.is_empty() && tally.counted.is_empty() && tally.terminating == 0 {
        let cause = holding(job, interim).clone();
        set(job, last, "True", cause.get("reason").str(), cause.get("message").str());
        job.or_set("status.startTime", now).set("status.completionTime", (last == "Complete").then_some(now));
    }
    true
}

fn failure(api: &Api, job: &Value, tally: &Tally<'_>) -> Option<(&'static str, String)> {
    let (spec, failed_indexes) = (job.get("spec"), tally.failed_indexes.len() as i64);
    let limit = spec.get("backoffLimit").int();
    let restarts: i64 = tally.active.iter().map(|pod| facts::of(pod).restarts).sum();
    let deadline = clock::of(job.at("status.startTime")).zip(spec.get("activeDeadlineSeconds").as_int());
    let (reason, message) = if let Some(message) = &tally.fatal {
        ("PodFailurePolicy", message.as_str())
    } else if tally.failed > limit
        || (spec.at("template.spec.restartPolicy") == "OnFailure" && restarts >= limit.max(1))
    {
        ("BackoffLimitExceeded", "Job has reached the specified backoff limit")
    } else if !spec.get("suspend").is_true()
        && deadline.is_some_and(|(start, seconds)| api.has_reached(clock::add_seconds(start, seconds)))
    {
        ("DeadlineExceeded", "Job was active longer than specified deadline")
    } else if spec.get("maxFailedIndexes").as_int().is_some_and(|most| failed_indexes > most) {
        ("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes")
    } else if failed_indexes > 0 && failed_indexes + tally.succeeded >= spec.get("completions").int() {
        ("FailedIndexes", "Job has failed indexes")
    } else {
        return None;
    };
    Some((reason, message.into()))
}

fn success(job: &Value, tally: &Tally<'_>) -> Option<(&'static str, String)> {
    let completions = job.at("spec.completions").as_int();
    let is_met = |rule: &Value| {
        let named = rule.get("succeededIndexes").as_str().map(|text| indexes::parse(text, completions.unwrap_or(0)));
        let done = named
            .as_ref()
            .map_or(tally.completed_indexes.len(), |named| named.intersection(&tally.completed_indexes).count());
        done as i64 >= rule.get("succeededCount").as_int().unwrap_or(named.map_or(0, |named| named.len() as i64))
    };
    if let Some(index) = job.at("spec.successPolicy.rules").items().iter().position(is_met) {
        return Some(("SuccessPolicy", format!("Matched rules at index {index}")));
    }
    (tally.active.is_empty() && tally.succeeded >= completions.unwrap_or(1))
        .then(|| ("CompletionsReached", "Reached expected number of succeeded pods".into()))
}

/// The reason and the message of an event for each turn that the Job took.
pub(super) fn news<'a>(before: &Value, job: &'a Value) -> Vec<(&'a str, &'a str)> {
    let turned = |name: &str, from: &Value, to: &Value| holding(from, name).is_null() && holding(to, name).is_set();
    let failed = holding(job, "Failed");
    let turns = [
        (turned("Suspended", before, job), ("Suspended", "Job suspended")),
        (turned("Suspended", job, before), ("Resumed", "Job resumed")),
        (turned("Complete", before, job), ("Completed", "Job completed")),
        (turned("Failed", before, job), (failed.get("reason").str(), failed.get("message").str())),
    ];
    turns.into_iter().filter_map(|(happened, event)| happened.then_some(event)).collect()
}
