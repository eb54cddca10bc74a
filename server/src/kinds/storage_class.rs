//! StorageClass and VolumeAttributesClass.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cell, Column, Deletion, Rules};
use crate::{
    Value,
    validation::{Field, names},
};

const MAX_PARAMETERS: usize = 512;
const MAX_PARAMETER_BYTES: usize = 256 * 1024;

pub(super) static STORAGE: Rules = Rules {
    defaults: |class| _ = class.or_set("reclaimPolicy", "Delete").or_set("volumeBindingMode", "Immediate"),
    validate,
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[
        Column::new("Name", "string", "name", 0, Cell::Computed(|class, _| title(class))),
        Column::string("Provisioner", Cell::Text("provisioner", "")),
        Column::string("ReclaimPolicy", Cell::Text("reclaimPolicy", "")),
        Column::string("VolumeBindingMode", Cell::Text("volumeBindingMode", "")),
        Column::string("AllowVolumeExpansion", Cell::Flag("allowVolumeExpansion")),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

pub(super) static ATTRIBUTES: Rules = Rules {
    validate: validate_attributes,
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[Column::NAME, Column::string("DriverName", Cell::Text("driverName", "")), Column::AGE],
    ..Rules::PLAIN
};

fn validate(class: Field<'_>) {
    provisioner(fixed(class, "provisioner"));
    fixed(class, "reclaimPolicy").non_empty().map(|policy| policy.one_of(&["Delete", "Retain"]));
    class.at("volumeBindingMode").immutable().enumerated();
    parameters(class);
    // An empty term counts as a repeat.
    let mut seen = BTreeSet::from([BTreeMap::new()]);
    for term in class.at("allowedTopologies").each() {
        let expressions = term.at("matchLabelExpressions").unique_by("key");
        if !seen.insert(expressions.each().map(topology).collect()) {
            expressions.holding(&"".into()).duplicate();
        }
    }
}

fn provisioner(name: Field<'_>) {
    name.holding(&name.str().to_lowercase().into()).required_as(names::qualified_name);
}

fn topology(expression: Field<'_>) -> (&str, BTreeSet<&str>) {
    let values = expression.at("values").unique();
    values.required();
    (expression.at("key").must_be(names::qualified_name).str(), values.each().map(Field::str).collect())
}

fn validate_attributes(class: Field<'_>) {
    fixed(class, "driverName").twice_on_update(provisioner);
    parameters(class).needed("must contain at least one key/value pair");
}

fn fixed<'a>(class: Field<'a>, name: &'static str) -> Field<'a> {
    class.at(name).unchanged(format_args!("updates to {name} are forbidden."))
}

fn parameters(class: Field<'_>) -> Field<'_> {
    let parameters = fixed(class, "parameters");
    parameters.invalid_as_if(parameters.map().contains_key(""), "\"\"", "field can not be empty.");
    if parameters.map().len() > MAX_PARAMETERS {
        parameters.too_long(MAX_PARAMETERS);
    }
    parameters.max_map_bytes(MAX_PARAMETER_BYTES)
}

fn title(class: &Value) -> Value {
    let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    let is_default = marks.iter().any(|mark| class.at("metadata.annotations").get(mark) == "true");
    format!("{}{}", class.name(), if is_default { " (default)" } else { "" }).into()
}
