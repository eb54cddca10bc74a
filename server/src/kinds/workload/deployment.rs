//! Deployment.

use super::{BASE, CONTAINERS, IMAGES, READY, SELECTOR, magnitude, replica_set};
use crate::{
    Value,
    kinds::{Cell, Column, Generation, Part, Rules, ScalePaths, pod::template},
    validation::Field,
};

pub(in crate::kinds) const RULES: Rules = Rules {
    generation: Generation::Tracks(&["spec", "metadata.annotations"]),
    spec_defaults: Some(defaults),
    validate,
    status: Part {
        frozen: &["spec", "metadata.labels"],
        prepare: super::drop_terminating_count,
        validate: validate_status,
        ..Part::STATUS
    },
    scale: Some(&ScalePaths::WORKLOAD),
    columns: &[
        Column::NAME,
        READY,
        Column::string("Up-to-date", Cell::Count("status.updatedReplicas")),
        Column::string("Available", Cell::Count("status.availableReplicas")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..BASE
};

fn defaults(spec: &mut Value) {
    spec.or_set("replicas", 1).or_set("revisionHistoryLimit", 10).or_set("progressDeadlineSeconds", 600);
    if spec.or_set("strategy.type", "RollingUpdate").at("strategy.type") == "RollingUpdate" {
        spec.or_set("strategy.rollingUpdate.maxUnavailable", "25%").or_set("strategy.rollingUpdate.maxSurge", "25%");
    }
    template::defaults(spec.at_mut("template"));
}

fn validate(deployment: Field<'_>) {
    deployment.at("spec").unless_stored(validate_spec);
    super::warn(deployment, "spec.template");
}

fn validate_spec(spec: Field<'_>) {
    replica_set::validate_spec(spec);
    strategy(spec.at("strategy"));
    spec.counts(&["revisionHistoryLimit", "progressDeadlineSeconds"]);
    let deadline = spec.at("progressDeadlineSeconds");
    deadline.invalid_if(deadline.int() <= spec.get("minReadySeconds").int(), "must be greater than minReadySeconds");
    spec.at("selector").immutable();
}

fn strategy(strategy: Field<'_>) {
    match strategy.get("type").str() {
        "Recreate" => {
            _ = strategy.forbids(&["rollingUpdate"], "may not be specified when strategy `type` is 'Recreate'")
        }
        "RollingUpdate" => {
            let (unavailable, surge) =
                (strategy.at("rollingUpdate.maxUnavailable"), strategy.at("rollingUpdate.maxSurge"));
            super::share(unavailable);
            super::amount(surge);
            unavailable.invalid_if(
                magnitude(&unavailable) == 0 && magnitude(&surge) == 0,
                "may not be 0 when `maxSurge` is 0",
            );
        }
        _ => strategy.unsupported(&["Recreate", "RollingUpdate"]),
    }
}

fn validate_status(deployment: Field<'_>) {
    let status = deployment.at("status").counts(&["unavailableReplicas"]);
    super::replica_counts(status, &["updatedReplicas", "readyReplicas", "availableReplicas"], "readyReplicas");
    super::collision_count(status);
}
