//! ControllerRevision.

use crate::{
    Qualified, Value,
    kinds::{Cell, Column, Rules},
    resource::split_api_version,
    validation::Field,
};

pub(in crate::kinds) const RULES: Rules = Rules {
    validate,
    columns: &[
        Column::NAME,
        Column::string("Controller", Cell::Computed(|revision, _| controller(revision))),
        Column::string("Revision", Cell::Count("revision")),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn validate(revision: Field<'_>) {
    let data = revision.at("data").immutable();
    if !revision.is_update() {
        data.missing_if(
            data.as_map().is_none(),
            if data.is_null() { "data is mandatory" } else { "data must be a valid JSON object" },
        );
    }
    revision.counts(&["revision"]);
}

fn controller(revision: &Value) -> Value {
    let owners = revision.at("metadata.ownerReferences").items();
    let Some(owner) = owners.iter().find(|owner| owner.get("controller").is_true()) else { return "<none>".into() };
    let (group, _) = split_api_version(owner.get("apiVersion").str());
    format!("{}/{}", Qualified { group, name: &owner.get("kind").str().to_lowercase() }, owner.get("name").str()).into()
}
