//! PodDisruptionBudget.

use super::{Cell, Column, Generation, Part, Rules, workload};
use crate::{
    Value, go,
    validation::{Field, conditions, labels, names},
};

pub(super) const RULES: Rules = Rules {
    name: names::path_segment,
    qualified_finalizers: false,
    update_needs_version: true,
    generation: Generation::Tracks(&["spec"]),
    validate,
    status: Part { validate: validate_status, ..Part::STATUS },
    columns: &[
        Column::NAME,
        Column::string("Min Available", Cell::Computed(|budget, _| bound(budget.at("spec.minAvailable")))),
        Column::string("Max Unavailable", Cell::Computed(|budget, _| bound(budget.at("spec.maxUnavailable")))),
        Column::integer("Allowed Disruptions", Cell::Count("status.disruptionsAllowed")),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn bound(amount: &Value) -> Value {
    if amount.is_set() { go::print(amount).into() } else { "N/A".into() }
}

fn validate(budget: Field<'_>) {
    let spec = budget.at("spec");
    let bounds = spec.those_given(&["minAvailable", "maxUnavailable"]).inspect(|bound| workload::share(*bound)).count();
    spec.invalid_if(bounds > 1, "minAvailable and maxUnavailable cannot be both set");
    spec.with("selector", labels::selector).with("unhealthyPodEvictionPolicy", Field::enumerated);
}

fn validate_status(budget: Field<'_>) {
    let status = budget.at("status").with("conditions", conditions::validate);
    status.counts(&["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"]);
}
