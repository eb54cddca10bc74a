//! A pod template, wherever it appears, and the PodTemplate kind.

use super::{annotations, defaults, spec, warnings};
use crate::{
    Value,
    kinds::{Cell, Column, Deletion, Generation, Rules},
    selector::LabelSelector,
    validation::{Field, labels},
    verbs::Call,
};

pub(in crate::kinds) const RULES: Rules = Rules {
    generation: Generation::Tracks(&["template"]),
    defaults: |object| defaults(object.at_mut("template")),
    prepare: |object, _, call| {
        drop_gated(object.at_mut("template"), call);
        Ok(())
    },
    validate: |object| {
        validate(object.at("template"));
        warn(object, "template");
    },
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[
        Column::NAME,
        Column::string("Containers", Cell::Computed(|object, _| of_containers(object.get("template"), "name"))),
        Column::string("Images", Cell::Computed(|object, _| of_containers(object.get("template"), "image"))),
        Column::string("Pod Labels", Cell::Computed(|object, _| label_list(object.at("template.metadata.labels")))),
    ],
    ..Rules::PLAIN
};

pub(in crate::kinds) fn defaults(template: &mut Value) {
    defaults::spec(template.at_mut("spec"));
}

pub(in crate::kinds) fn drop_gated(template: &mut Value, call: &Call<'_>) {
    spec::drop_gated(template.at_mut("spec"), call);
}

pub(in crate::kinds) fn validate(template: Field<'_>) {
    // The real server leaves `metadata` out of these paths.
    let (metadata, spec) = (template.holding(template.value().get("metadata")), template.at("spec"));
    metadata.with("labels", labels::labels).with("annotations", |given| {
        labels::annotations(given);
        annotations::validate(given, &spec);
    });
    spec.unless_stored(|spec| spec::validate(spec, None));
    spec.forbids(&["ephemeralContainers"], "ephemeral containers not allowed in pod template");
    annotations::agree_with_fields(template);
}

/// Warns of the template at a path, when the object is made and whenever its generation rises.
pub(in crate::kinds) fn warn(object: Field<'_>, path: &'static str) {
    if !object.is_update() || object.at("metadata.generation").is_changed() {
        object.with(path, warnings::warn);
    }
}

/// One field of every container, as a Table's cell.
pub(in crate::kinds) fn of_containers(template: &Value, field: &str) -> Value {
    let containers = template.at("spec.containers").items();
    containers.iter().map(|container| container.get(field).str()).collect::<Vec<_>>().join(",").into()
}

/// A map of labels, as a Table's cell.
pub(in crate::kinds) fn label_list(labels: &Value) -> Value {
    if labels.is_empty() { "<none>".into() } else { LabelSelector::from_labels(labels.map()).to_string().into() }
}
