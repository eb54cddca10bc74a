//! ReplicaSet, and its forerunner ReplicationController.

use super::{BASE, CONTAINERS, IMAGES, SELECTOR};
use crate::{
    LabelSelector, Value,
    kinds::{Cell, Column, Deletion, Dependents, Part, Rules, ScalePaths, pod::template},
    selector::Selectable,
    validation::Field,
};

const DESIRED: Column = Column::integer("Desired", Cell::Count("spec.replicas"));
const CURRENT: Column = Column::integer("Current", Cell::Count("status.replicas"));
const READY: Column = Column::integer("Ready", Cell::Count("status.readyReplicas"));

pub(in crate::kinds) const RULES: Rules = Rules {
    spec_defaults: Some(|spec| template::defaults(spec.or_set("replicas", 1).at_mut("template"))),
    validate: |set| {
        validate_spec(set.at("spec"));
        set.at("spec.selector").immutable();
        super::warn(set, "spec.template");
    },
    status: Part { prepare: super::drop_terminating_count, validate: validate_status, ..Part::STATUS },
    scale: Some(&ScalePaths::WORKLOAD),
    columns: &[Column::NAME, DESIRED, CURRENT, READY, Column::AGE, CONTAINERS, IMAGES, SELECTOR],
    ..BASE
};

pub(in crate::kinds) const CONTROLLER: Rules = Rules {
    defaults: controller_defaults,
    validate: |controller| {
        controller.at("spec").twice_on_update(validate_controller_spec);
        super::warn(controller, "spec.template");
    },
    status: Part { validate: validate_status, ..Part::STATUS },
    scale: Some(&ScalePaths::WORKLOAD),
    deletion: Deletion { dependents: Dependents::Orphaned, ..Deletion::PLAIN },
    selectable: &[Selectable::or("status.replicas", "0")],
    columns: &[
        Column::NAME,
        DESIRED,
        CURRENT,
        READY,
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", Cell::Computed(|controller, _| template::label_list(controller.at("spec.selector")))),
    ],
    ..BASE
};

/// What a ReplicaSet's spec and a Deployment's have in common.
pub(super) fn validate_spec(spec: Field<'_>) {
    spec.counts(&["replicas", "minReadySeconds"]);
    if let Some(selector) = spec.at("selector").stated() {
        super::selector(selector, "deployment");
    }
    match super::selects_template(spec) {
        true => super::lasting_template(spec.at("template"), "ReplicaSet"),
        false => spec.at("selector").invalid("invalid label selector"),
    }
}

fn validate_status(set: Field<'_>) {
    super::replica_counts(
        set.at("status"),
        &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"],
        "readyReplicas",
    );
}

fn controller_defaults(controller: &mut Value) {
    let labels = controller.at("spec.template.metadata.labels").clone();
    controller.or_set("spec.selector", &labels).or_set("metadata.labels", labels).or_set("spec.replicas", 1);
    if let Some(given) = controller.existing("spec.template") {
        template::defaults(given);
    }
}

fn validate_controller_spec(spec: Field<'_>) {
    spec.counts(&["replicas", "minReadySeconds"]).requires(&["selector"]);
    let Some(template) = spec.at("template").stated() else { return };
    let labels = template.at("metadata.labels");
    let selects = LabelSelector::from_labels(spec.get("selector").map()).matches(labels.map());
    labels.invalid_if(!selects, "`selector` does not match template `labels`");
    super::lasting_template(template, "ReplicationController");
}
