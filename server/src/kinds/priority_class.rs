//! PriorityClass.

use super::{Cell, Column, Generation, Rules};
use crate::{Cluster, Value, validation::Field, value};

const MAX_USER_PRIORITY: i64 = 1_000_000_000;
const SYSTEM_CLASSES: [(&str, i64, &str); 2] = [
    (
        "system-cluster-critical",
        2_000_000_000,
        "must run in the cluster, but can be moved to another node if necessary",
    ),
    ("system-node-critical", 2_000_001_000, "must not be moved from their current node"),
];

pub(super) static RULES: Rules = Rules {
    generation: Generation::Tracks(&[]),
    defaults: |class| _ = class.or_set("preemptionPolicy", "PreemptLowerPriority"),
    validate,
    columns: &[
        Column::NAME,
        Column::integer("Value", Cell::Count("value")),
        Column::boolean("Global-Default", "globalDefault"),
        Column::AGE,
        Column::string("PreemptionPolicy", Cell::Text("preemptionPolicy", "")),
    ],
    bootstrap,
    index: |class| class.get("globalDefault").is_true().then(|| super::DEFAULT_PRIORITY.into()).into_iter().collect(),
    ..Rules::PLAIN
};

fn validate(class: Field<'_>) {
    let (value, policy) = (class.at("value"), class.at("preemptionPolicy"));
    if class.is_update() {
        value.unchanged("may not be changed in an update.");
        policy.immutable();
        return;
    }
    if !class.name().starts_with("system-") {
        let limit = format_args!("maximum allowed value of a user defined priority is {MAX_USER_PRIORITY}");
        value.forbidden_if(value.int() > MAX_USER_PRIORITY, limit);
    } else if let Some(fault) = departure_from_system_class(&class) {
        let rule = "priority class names with 'system-' prefix are reserved for system use only";
        class.at("metadata.name").forbidden(format_args!("{rule}. error: {fault}"));
    }
    policy.required_one_of(&["PreemptLowerPriority", "Never"]);
}

fn departure_from_system_class(class: &Value) -> Option<String> {
    let name = class.name();
    match SYSTEM_CLASSES.iter().find(|known| known.0 == name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some((_, value, _)) if class.get("value").int() != *value => {
            Some(format!("value of {name} PriorityClass must be {value}"))
        }
        _ => {
            class.get("globalDefault").is_true().then(|| format!("globalDefault of {name} PriorityClass must be false"))
        }
    }
}

fn bootstrap(_: &Cluster) -> Vec<Value> {
    let class = |(name, value, need): (&str, i64, &str)| {
        let description = format!("Used for system critical pods that {need}.");
        value!({"metadata": {"name": name}, "value": value, "description": description})
    };
    SYSTEM_CLASSES.map(class).into()
}
