//! DaemonSet.

use super::{BASE, CONTAINERS, IMAGES, SELECTOR, magnitude};
use crate::{
    Result, Value,
    kinds::{Cell, Column, Part, Rules, pod::template},
    validation::Field,
    verbs::Call,
};

/// The annotation that counts the changes of the template. The server keeps it, whatever a client sends.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(in crate::kinds) const RULES: Rules = Rules {
    spec_defaults: Some(spec_defaults),
    defaults,
    prepare,
    validate,
    status: Part { prepare: count_template_changes, validate: validate_status, ..Part::STATUS },
    columns: &[
        Column::NAME,
        Column::integer("Desired", Cell::Count("status.desiredNumberScheduled")),
        Column::integer("Current", Cell::Count("status.currentNumberScheduled")),
        Column::integer("Ready", Cell::Count("status.numberReady")),
        Column::integer("Up-to-date", Cell::Count("status.updatedNumberScheduled")),
        Column::integer("Available", Cell::Count("status.numberAvailable")),
        Column::string(
            "Node Selector",
            Cell::Computed(|set, _| template::label_list(set.at("spec.template.spec.nodeSelector"))),
        ),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..BASE
};

fn defaults(set: &mut Value) {
    if set.at("metadata.annotations").get(TEMPLATE_GENERATION).is_null() {
        set.at_mut("metadata.annotations").map_mut().insert(TEMPLATE_GENERATION, "0");
    }
}

fn spec_defaults(spec: &mut Value) {
    let strategy = spec.or_set("revisionHistoryLimit", 10).at_mut("updateStrategy");
    if strategy.or_set("type", "RollingUpdate").get("type") == "RollingUpdate" {
        strategy.or_set("rollingUpdate.maxUnavailable", 1);
    }
    strategy.existing("rollingUpdate").map(|rolling| rolling.or_set("maxUnavailable", 0).or_set("maxSurge", 0));
    template::defaults(spec.at_mut("template"));
}

fn prepare(set: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    super::prepare(set, old, call)?;
    count_template_changes(set, old, call)
}

fn count_template_changes(set: &mut Value, old: &Value, _: &Call<'_>) -> Result<()> {
    let count_of = |set: &Value| set.at("metadata.annotations").get(TEMPLATE_GENERATION).str().parse().unwrap_or(0_i64);
    let count = match old {
        Value::Null => count_of(set).max(1),
        _ => count_of(old).saturating_add((set.at("spec.template") != old.at("spec.template")).into()),
    };
    set.at_mut("metadata.annotations").map_mut().insert(TEMPLATE_GENERATION, count.to_string());
    Ok(())
}

fn validate(set: Field<'_>) {
    let spec = set.at("spec");
    super::selector(spec.at("selector"), "daemonset");
    super::selects_template(spec);
    super::lasting_template(spec.at("template"), "DaemonSet");
    spec.counts(&["minReadySeconds", "revisionHistoryLimit"]).with("updateStrategy", strategy);
    set.at("spec.selector").immutable();
    template::warn(set, "spec.template");
}

fn strategy(strategy: Field<'_>) {
    match strategy.get("type").str() {
        "OnDelete" => return,
        "RollingUpdate" => {}
        _ => return strategy.unsupported(&["RollingUpdate", "OnDelete"]),
    }
    let (unavailable, surge) = (strategy.at("rollingUpdate.maxUnavailable"), strategy.at("rollingUpdate.maxSurge"));
    super::share(unavailable);
    super::share(surge);
    match (magnitude(&unavailable), magnitude(&surge)) {
        (0, 0) => unavailable.missing("cannot be 0 when maxSurge is 0"),
        (0, _) | (_, 0) => {}
        _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
    }
}

fn validate_status(set: Field<'_>) {
    let status = set.at("status");
    status.counts(&[
        "currentNumberScheduled",
        "desiredNumberScheduled",
        "updatedNumberScheduled",
        "observedGeneration",
    ]);
    status.counts(&["numberMisscheduled", "numberReady", "numberAvailable", "numberUnavailable"]);
    super::collision_count(status);
}
