//! RuntimeClass: a Pod takes its overhead, node selector and tolerations from its class.

use super::{Attempt, Operation, Plugin};
use crate::{Result, Value, go::quote, quantity::Quantity};

pub(super) const PLUGIN: Plugin = Plugin { mutate, validate, ..Plugin::named("RuntimeClass") };

/// The class that a Pod names, or null.
fn class_of(attempt: &Attempt<'_>, pod: &Value) -> Result<Value> {
    let Some(name) = pod.at("spec.runtimeClassName").as_str() else { return Ok(Value::Null) };
    let class = attempt.call.cluster.get("runtimeclasses.node.k8s.io", "", name);
    let missing = || attempt.forbid(pod, format_args!("pod rejected: RuntimeClass {} not found", quote(name)));
    class.map(|class| class.to_value()).ok_or_else(missing)
}

fn mutate(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    if !attempt.is(Operation::Create, "pods") {
        return Ok(());
    }
    let class = class_of(attempt, pod)?;
    if class.get("overhead").is_set() {
        check_overhead(attempt, pod.or_set("spec.overhead", class.at("overhead.podFixed")), &class)?;
    }
    let scheduling = class.get("scheduling");
    for (key, wanted) in scheduling.get("nodeSelector").map() {
        let given = pod.at("spec.nodeSelector").get(key);
        if given.is_set() && given != wanted {
            let (wanted, given) = (wanted.str(), given.str());
            let why = format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {given}"
            );
            return Err(attempt.forbid(pod, why));
        }
        pod.at_mut("spec.nodeSelector").map_mut().insert(key, wanted);
    }
    if scheduling.is_set() {
        let all = [pod.at("spec.tolerations").items(), scheduling.get("tolerations").items()].concat();
        pod.set("spec.tolerations", (!all.is_empty()).then(|| without_redundant(&all)));
    }
    Ok(())
}

fn validate(attempt: &Attempt<'_>, pod: &Value) -> Result<()> {
    if attempt.is(Operation::Create, "pods") { check_overhead(attempt, pod, &class_of(attempt, pod)?) } else { Ok(()) }
}

fn check_overhead(attempt: &Attempt<'_>, pod: &Value, class: &Value) -> Result<()> {
    let mut amounts = pod.at("spec.overhead").map().join(class.at("overhead.podFixed").map());
    if amounts.all(|(_, given, fixed)| given.map(Quantity::of) == fixed.map(Quantity::of)) {
        return Ok(());
    }
    let why = match class.get("overhead") {
        Value::Null => "Pod Overhead set without corresponding RuntimeClass defined Overhead",
        _ => "Pod's Overhead doesn't match RuntimeClass's defined Overhead",
    };
    Err(attempt.forbid(pod, format_args!("pod rejected: {why}")))
}

/// Leaves out each toleration that another covers. Of equal ones, the first stays.
fn without_redundant(all: &[Value]) -> Value {
    let mut kept: Vec<&Value> = Vec::new();
    for (index, toleration) in all.iter().enumerate() {
        let later = all[index..].iter().filter(|other| *other != toleration);
        if !kept.iter().copied().chain(later).any(|other| other == toleration || covers(other, toleration)) {
            kept.push(toleration);
        }
    }
    kept.into_iter().collect()
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let (agrees, any_value) = (|field| wide.get(field) == narrow.get(field), wide.get("operator") == "Exists");
    let seconds = |toleration: &Value| toleration.get("tolerationSeconds").as_int().unwrap_or(i64::MAX);
    (agrees("key") || (wide.get("key").is_null() && any_value))
        && (agrees("effect") || wide.get("effect").is_null())
        && (any_value || (narrow.get("operator") == "Equal" && agrees("value")))
        && seconds(narrow) <= seconds(wide)
}
