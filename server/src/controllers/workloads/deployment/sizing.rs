//! How large each of a Deployment's ReplicaSets should be next.

use super::{DESIRED, Rollout, number};
use crate::{Value, controllers::workloads::family::portion};

pub(super) struct Plan {
    pub old: Vec<i64>,
    /// `None` while the new set must not be made yet.
    pub new: Option<i64>,
}

pub(super) fn surge(rollout: &Rollout) -> i64 {
    portion(rollout.deployment.at("spec.strategy.rollingUpdate.maxSurge"), rollout.wanted(), true)
}

/// How many Pods must stay available. With no surge either, one may go, or nothing could ever move.
pub(super) fn least_available(rollout: &Rollout) -> i64 {
    let rolling = rollout.deployment.at("spec.strategy.rollingUpdate");
    let unavailable = portion(rolling.get("maxUnavailable"), rollout.wanted(), false);
    (rollout.wanted() - unavailable.max(i64::from(rolling.is_set() && surge(rollout) == 0))).max(0)
}

fn size(set: &Value) -> i64 {
    set.at("spec.replicas").int()
}

pub(super) fn plan(rollout: &Rollout, has_old_pods: impl FnOnce() -> bool) -> Plan {
    let present = Plan { old: rollout.old.iter().map(size).collect(), new: rollout.new.as_ref().map(size) };
    let was_scaled = rollout.sets().any(|set| size(set) > 0 && number(set, DESIRED) != rollout.wanted());
    if was_scaled || rollout.is_paused() {
        rescale(rollout, present, was_scaled)
    } else if rollout.deployment.at("spec.strategy.type") == "Recreate" {
        let must_wait = present.old.iter().any(|size| *size > 0) || has_old_pods();
        Plan { old: vec![0; present.old.len()], new: if must_wait { present.new } else { Some(rollout.wanted()) } }
    } else {
        roll(rollout, present)
    }
}

/// Follows a change of `replicas` without advancing the rollout: the sets in use keep their proportions.
fn rescale(rollout: &Rollout, mut plan: Plan, was_scaled: bool) -> Plan {
    let mut sizes: Vec<&mut i64> = plan.old.iter_mut().chain(&mut plan.new).collect();
    let total: i64 = sizes.iter().map(|size| **size).sum();
    let is_mixed = sizes.iter().filter(|size| ***size > 0).count() > 1;
    let target = rollout.wanted() + if is_mixed && rollout.wanted() > 0 { surge(rollout) } else { 0 };
    if was_scaled || !is_mixed {
        // Rounding the running sum, rather than each size, makes the sizes add up. A half goes to the newer set.
        let share =
            |part: i64| (2 * i128::from(part) * i128::from(target) + i128::from(total) - 1) / i128::from(2 * total);
        let (mut before, mut after) = (0, 0);
        for size in sizes.iter_mut().filter(|size| ***size > 0) {
            before += **size;
            **size = share(before) as i64 - after;
            after += **size;
        }
        // With none in use, all goes to the newest.
        sizes.last_mut().into_iter().for_each(|newest| **newest += target - after);
    }
    plan
}

/// Grows the new set as far as the surge allows or, failing that, shrinks the old as far as availability does.
fn roll(rollout: &Rollout, mut plan: Plan) -> Plan {
    let (total, new_size) = (rollout.total("spec.replicas"), plan.new.unwrap_or(0));
    let grown = (new_size + (rollout.wanted() + surge(rollout) - total).max(0)).min(rollout.wanted());
    if plan.new != Some(grown) {
        return Plan { new: Some(grown), ..plan };
    }
    let available = |set: &Value| set.at("status.availableReplicas").int().min(size(set));
    let least = least_available(rollout);
    // Old Pods that are not available cost nothing to lose, unless the new ones are failing too.
    let unavailable_new = new_size - rollout.new.as_ref().map_or(0, available);
    let mut removable = (total - least - unavailable_new).max(0);
    let mut spare = (rollout.sets().map(available).sum::<i64>() - least).clamp(0, removable);
    for (size, set) in plan.old.iter_mut().zip(&rollout.old) {
        let broken = (*size - available(set)).min(removable);
        let healthy = (*size - broken).min(spare);
        (*size, removable, spare) = (*size - broken - healthy, removable - broken, spare - healthy);
    }
    plan
}
