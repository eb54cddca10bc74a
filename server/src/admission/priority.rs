//! Priority: a Pod takes its priority from its class, and one class at most is the default.

use super::{Attempt, Operation, Plugin};
use crate::{Cluster, Result, Value, Verb, kinds::DEFAULT_PRIORITY, value};

pub(super) const PLUGIN: Plugin = Plugin { mutate, validate, ..Plugin::named("Priority") };

const CLASSES: &str = "priorityclasses.scheduling.k8s.io";

fn mutate(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    if attempt.is(Operation::Update, "pods") {
        for path in ["spec.priority", "spec.preemptionPolicy"] {
            pod.or_set(path, attempt.old.at(path));
        }
    }
    if !attempt.is(Operation::Create, "pods") {
        return Ok(());
    }
    let cluster = attempt.call.cluster;
    let class = match pod.at("spec.priorityClassName").str() {
        "" => {
            default_class(cluster).unwrap_or_else(|| value!({"value": 0, "preemptionPolicy": "PreemptLowerPriority"}))
        }
        name => match cluster.get(CLASSES, "", name) {
            Some(class) => class.to_value(),
            None => return Err(attempt.forbid(pod, format_args!("no PriorityClass with name {name} was found"))),
        },
    };
    let fields = [
        ("spec.priority", "value", "integer value of priority"),
        ("spec.preemptionPolicy", "preemptionPolicy", "string value of PreemptionPolicy"),
    ];
    for (path, source, title) in fields {
        let (sent, computed) = (pod.at(path), class.get(source));
        if sent.is_set() && sent != computed {
            let [sent, computed] = [sent, computed].map(crate::go::print);
            let why = format!(
                "the {title} ({sent}) must not be provided in pod spec; priority admission controller computed \
                 {computed} from the given PriorityClass name"
            );
            return Err(attempt.forbid(pod, why));
        }
        pod.set(path, computed);
    }
    pod.set("spec.priorityClassName", class.at("metadata.name"));
    Ok(())
}

fn validate(attempt: &Attempt<'_>, class: &Value) -> Result<()> {
    let is_single_delete = attempt.is(Operation::Delete, CLASSES) && attempt.call.request.verb == Verb::Delete;
    if is_single_delete && attempt.old.name().starts_with("system-") {
        return Err(attempt.forbid(attempt.old, "this is a system priority class and cannot be deleted"));
    }
    if attempt.call.kind.collection != CLASSES || !class.get("globalDefault").is_true() {
        return Ok(());
    }
    match default_class(attempt.call.cluster) {
        Some(other) if attempt.operation == Operation::Create || other.name() != class.name() => {
            let why =
                format!("PriorityClass {} is already marked as default. Only one default can exist", other.name());
            Err(attempt.forbid(class, why))
        }
        _ => Ok(()),
    }
}

fn default_class(cluster: &Cluster) -> Option<Value> {
    let defaults = cluster.indexed(DEFAULT_PRIORITY).into_iter().map(|place| cluster.value(CLASSES, "", &place.key));
    defaults.min_by_key(|class| class.get("value").int())
}
