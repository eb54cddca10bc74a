//! A Deployment's status: its counts, and the conditions that say whether it is available and getting anywhere.

use super::{Rollout, sizing};
use crate::{Value, clock, controllers::Api, go::quote, value};

const PROGRESSING: &str = "Progressing";
const DONE: &str = "NewReplicaSetAvailable";
const PAUSED: &str = "DeploymentPaused";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// Sets the conditions, and returns the counts.
pub(super) fn status(api: &Api, rollout: &mut Rollout) -> Value {
    let available = rollout.total("status.availableReplicas");
    let counts = value!({
        "replicas": rollout.total("status.replicas"),
        "updatedReplicas": rollout.new.as_ref().map_or(0, |new| new.at("status.replicas").int()),
        "readyReplicas": rollout.total("status.readyReplicas"),
        "availableReplicas": available,
        "unavailableReplicas": (rollout.total("spec.replicas") - available).max(0),
    });
    let availability = match available >= sizing::least_available(rollout) {
        true => ["True", "MinimumReplicasAvailable", "Deployment has minimum availability."],
        false => ["False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability."],
    };
    if rollout.is_paused() && progressing(&rollout.deployment).get("reason") != TIMED_OUT {
        set(api, &mut rollout.deployment, PROGRESSING, ["Unknown", PAUSED, "Deployment is paused"]);
    }
    set(api, &mut rollout.deployment, "Available", availability);
    if !rollout.is_paused() {
        judge_progress(api, rollout, &counts);
    }

    let failures = rollout.sets().map(|set| set.at("status.conditions").find("type", "ReplicaFailure"));
    match failures.filter(|failure| failure.is_set()).last().cloned() {
        Some(failure) => set(
            api,
            &mut rollout.deployment,
            "ReplicaFailure",
            ["status", "reason", "message"].map(|field| failure.get(field).str()),
        ),
        None => {
            _ = rollout
                .deployment
                .retain_items("status.conditions", |condition| condition.get("type") != "ReplicaFailure")
        }
    }
    counts
}

pub(super) fn is_complete(rollout: &Rollout, counts: &Value) -> bool {
    rollout.new.is_some()
        && ["replicas", "updatedReplicas", "availableReplicas"]
            .iter()
            .all(|count| counts.get(count).int() == rollout.wanted())
}

pub(super) fn note_new_set(api: &Api, deployment: &mut Value, new: &Value) {
    set(
        api,
        deployment,
        PROGRESSING,
        ["True", "NewReplicaSetCreated", &format!("Created new replica set {}", quote(new.name()))],
    );
}

fn judge_progress(api: &Api, rollout: &mut Rollout, counts: &Value) {
    let subject = match &rollout.new {
        Some(new) => format!("ReplicaSet {}", quote(new.name())),
        None => format!("Deployment {}", quote(rollout.deployment.name())),
    };
    let is_complete = is_complete(rollout, counts);
    let deployment = &mut rollout.deployment;
    let reason = progressing(deployment).get("reason").to_str();
    // Scaling a finished Deployment is no rollout, and has no deadline.
    let is_settled = reason == DONE && counts.get("replicas") == counts.get("updatedReplicas");
    if is_complete || is_settled {
        return set(api, deployment, PROGRESSING, ["True", DONE, &format!("{subject} has successfully progressed.")]);
    } else if reason == PAUSED {
        set(api, deployment, PROGRESSING, ["Unknown", "DeploymentResumed", "Deployment is resumed"]);
    } else if has_advanced(deployment.get("status"), counts) || reason.is_empty() || reason == DONE {
        set(api, deployment, PROGRESSING, ["True", "ReplicaSetUpdated", &format!("{subject} is progressing.")]);
        let touched = deployment
            .items_mut("status.conditions")
            .iter_mut()
            .filter(|condition| condition.get("type") == PROGRESSING);
        touched.for_each(|condition| _ = condition.set("lastUpdateTime", clock::format(api.now())));
    }
    let since = clock::of(progressing(deployment).get("lastUpdateTime")).unwrap_or_default();
    if api.has_reached(clock::add_seconds(since, deployment.at("spec.progressDeadlineSeconds").int())) {
        set(api, deployment, PROGRESSING, ["False", TIMED_OUT, &format!("{subject} has timed out progressing.")]);
    }
}

fn progressing(deployment: &Value) -> &Value {
    deployment.at("status.conditions").find("type", PROGRESSING)
}

fn has_advanced(before: &Value, after: &Value) -> bool {
    let outdated = |status: &Value| status.get("replicas").int() - status.get("updatedReplicas").int();
    let has_risen = |count: &&str| after.get(count).int() > before.get(count).int();
    outdated(after) < outdated(before)
        || ["updatedReplicas", "readyReplicas", "availableReplicas"].iter().any(has_risen)
}

/// A condition whose status or reason changes moves to the end, as the real controller's does.
fn set(api: &Api, deployment: &mut Value, name: &str, [status, reason, message]: [&str; 3]) {
    let known = deployment.at("status.conditions").find("type", name);
    if known.get("status") == status && known.get("reason") == reason {
        return;
    }
    let now = clock::format(api.now());
    let since = if known.get("status") == status { known.get("lastTransitionTime").to_str() } else { now.clone() };
    let condition = value!({"type": name, "status": status, "reason": reason, "message": message, "lastUpdateTime": now, "lastTransitionTime": since});
    deployment
        .retain_items("status.conditions", |condition| condition.get("type") != name)
        .push("status.conditions", condition);
}
