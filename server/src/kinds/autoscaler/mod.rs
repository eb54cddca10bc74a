//! HorizontalPodAutoscaler. Version 2 is stored, and version 1 is a view of it.

mod metrics;
mod v1;

use super::{Cell, Column, Part, Rules, StoredAs, gates};
use crate::{
    Value,
    validation::{Field, names},
    value,
};

const MAX_WINDOW_SECONDS: i64 = 3600;
const MAX_PERIOD_SECONDS: i64 = 1800;

pub(super) const V2: Rules = Rules {
    defaults,
    prepare: |scaler, _, call| {
        gates::drop_disabled(scaler, call, &["spec.behavior.scaleUp.tolerance", "spec.behavior.scaleDown.tolerance"]);
        Ok(())
    },
    validate,
    status: Part { validate: validate_status, ..Part::STATUS },
    columns: &columns(|scaler, _| metrics::targets(scaler).into()),
    ..Rules::PLAIN
};

pub(super) const V1: Rules = Rules {
    // The way there and back adds the stored version's defaults, and the annotations that mirror the fields.
    defaults: |scaler| {
        to_storage(scaler);
        v1::from_v2(scaler);
    },
    prepare: |_, _, _| Ok(()),
    validate: |scaler| validate(scaler.holding(&as_v2(&scaler))),
    columns: &columns(|scaler, _| metrics::targets(&as_v2(scaler)).into()),
    stored_as: Some(&StoredAs { group: "autoscaling", to_storage, from_storage: v1::from_v2 }),
    ..V2
};

const fn columns(targets: fn(&Value, jiff::Timestamp) -> Value) -> [Column; 7] {
    [
        Column::NAME,
        Column::string("Reference", Cell::Computed(|scaler, _| reference_cell(scaler.at("spec.scaleTargetRef")))),
        Column::string("Targets", Cell::Computed(targets)),
        Column::string("MinPods", Cell::Computed(|scaler, _| scaler.at("spec.minReplicas").to_string().into())),
        Column::string("MaxPods", Cell::Count("spec.maxReplicas")),
        Column::string("Replicas", Cell::Count("status.currentReplicas")),
        Column::AGE,
    ]
}

fn reference_cell(target: &Value) -> Value {
    format!("{}/{}", target.get("kind").str(), target.get("name").str()).into()
}

fn to_storage(scaler: &mut Value) {
    v1::to_v2(scaler);
    defaults(scaler);
}

fn as_v2(scaler: &Value) -> Value {
    let mut converted = scaler.clone();
    to_storage(&mut converted);
    converted
}

fn defaults(scaler: &mut Value) {
    v1::drop_annotations(scaler);
    let spec = scaler.at_mut("spec").or_set("minReplicas", 1);
    if spec.get("metrics").is_empty() {
        spec.set("metrics", value!([v1::cpu_target(80)]));
    }
    let Some(behavior) = spec.existing("behavior") else { return };
    let all = value!({"type": "Percent", "value": 100, "periodSeconds": 15});
    behavior.or_set("scaleUp.policies", value!([{"type": "Pods", "value": 4, "periodSeconds": 15}, &all]));
    behavior.or_set("scaleUp.selectPolicy", "Max").or_set("scaleUp.stabilizationWindowSeconds", 0);
    behavior.or_set("scaleDown.policies", value!([all])).or_set("scaleDown.selectPolicy", "Max");
}

fn validate(scaler: Field<'_>) {
    let spec = scaler.at("spec");
    let (least, most) = (spec.at("minReplicas"), spec.at("maxReplicas"));
    least.invalid_if(least.int() < 1, "must be greater than or equal to 1");
    most.invalid_if(most.int() < 1, "must be greater than 0");
    most.invalid_if(most.int() < least.int(), "must be greater than or equal to `minReplicas`");
    let target = spec.at("scaleTargetRef");
    let version = reference(target).at("apiVersion");
    // ReplicationController is the one kind that scales in the group without a name.
    let is_grouped = version.str().find('/').is_some_and(|slash| slash > 0);
    version.invalid_as_if(
        !is_grouped && target.get("kind") != "ReplicationController",
        crate::go::quote(version.str()),
        "apiVersion must specify API group",
    );
    let can_wake =
        spec.get("metrics").items().iter().any(|metric| matches!(metric.get("type").str(), "Object" | "External"));
    spec.with_each("metrics", metrics::validate).at("metrics").forbidden_if(
        least.int() == 0 && !can_wake,
        "must specify at least one Object or External metric to support scaling to zero replicas",
    );
    spec.those_given(&["behavior.scaleUp", "behavior.scaleDown"]).for_each(scaling_rules);
}

fn reference(reference: Field<'_>) -> Field<'_> {
    reference.at("kind").required_as(names::path_segment);
    reference.at("name").required_as(names::path_segment);
    reference.with("apiVersion", |version| {
        let detail = format_args!("unexpected GroupVersion string: {}", version.str());
        version.invalid_if(version.str().matches('/').count() > 1, detail)
    })
}

fn scaling_rules(rules: Field<'_>) {
    let at_most = |seconds: Field<'_>, limit: i64| {
        seconds.invalid_if(seconds.int() > limit, format_args!("must be less than or equal to {limit}"));
    };
    let window = rules.at("stabilizationWindowSeconds");
    at_most(window.invalid_if(window.int() < 0, "must be greater than or equal to zero"), MAX_WINDOW_SECONDS);
    rules.at("selectPolicy").one_of(&["Disabled", "Max", "Min"]);
    rules.at("policies").needed("must specify at least one Policy");
    rules.with_each("policies", |policy| {
        policy.at("type").one_of(&["Percent", "Pods"]);
        for number in [policy.at("value"), policy.at("periodSeconds")] {
            number.invalid_if(number.int() <= 0, "must be greater than zero");
        }
        at_most(policy.at("periodSeconds"), MAX_PERIOD_SECONDS);
    });
}

fn validate_status(scaler: Field<'_>) {
    scaler.at("status").counts(&["currentReplicas", "desiredReplicas"]);
}
