//! The scale subresource: a `Scale` that shows an object's replicas, and writes them back.

use super::Call;
use crate::{
    ApiError, LabelSelector, Qualified, Result, Value,
    kinds::ScalePaths,
    ownership,
    validation::{Validation, metadata, names},
    value,
};

/// What a write finds in the `Scale` of a custom resource that has no replicas yet. It must set them.
const NO_REPLICAS: i64 = i32::MIN as i64;

pub(super) fn show(paths: &ScalePaths, object: &Value) -> Result<Value> {
    match object.at(&paths.wanted).as_int() {
        Some(wanted) => Ok(scale_of(paths, object, wanted)),
        None => Err(ApiError::internal(format_args!("the spec replicas field \".{}\" does not exist", paths.wanted))),
    }
}

fn scale_of(paths: &ScalePaths, object: &Value, wanted: i64) -> Value {
    let selector = match object.at(&paths.selector) {
        Value::Map(labels) if labels.values().all(|value| value.as_str().is_some()) => {
            LabelSelector::from_labels(labels).to_string()
        }
        selector @ Value::Map(_) => LabelSelector::from_object(selector).unwrap_or_default().to_string(),
        text => text.str().into(),
    };
    let mut scale = value!({"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {}});
    scale.set("spec.replicas", (wanted != 0).then_some(wanted));
    scale.set("status.replicas", object.at(&paths.observed).int());
    scale.set("status.selector", (!selector.is_empty()).then_some(selector));
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale.at_mut("metadata").copy_from(object.get("metadata"), field);
    }
    scale
}

/// The `Scale` that a write starts from, which also says who owns the replicas.
pub(super) fn with_owners(paths: &ScalePaths, object: &Value) -> Value {
    let owners = ownership::to_scale(object.at("metadata.managedFields"), &replicas_path(paths));
    let mut scale = scale_of(paths, object, object.at(&paths.wanted).as_int().unwrap_or(NO_REPLICAS));
    scale.set("metadata.managedFields", owners);
    scale
}

/// The object with the replicas of this `Scale`.
pub(super) fn absorb(call: &Call<'_>, paths: &ScalePaths, old: &Value, scale: &Value) -> Result<Value> {
    if call.kind.is_custom() && scale.at("spec.replicas").int() == NO_REPLICAS {
        return Err(ApiError::bad_request(format_args!(
            "the spec replicas field \".{}\" cannot be empty",
            paths.wanted
        )));
    }
    let findings = Validation::run(call, &call.form().schema, scale, &Value::Null, |scale| {
        metadata::validate(scale.at("metadata"), names::dns_subdomain, call.kind.namespaced);
        scale.at("spec.replicas").non_negative();
    });
    // A custom kind checks the replicas in the object itself.
    if !findings.causes.is_empty() && !call.kind.is_custom() {
        return Err(ApiError::invalid(Qualified { group: "autoscaling", name: "Scale" }, old.name(), findings.causes));
    }
    if !scale.uid().is_empty() && scale.uid() != old.uid() {
        let resource = Qualified { group: &call.kind.group, name: &format!("{}/scale", call.kind.plural) };
        let why =
            format!("Precondition failed: UID in precondition: {}, UID in object meta: {}", scale.uid(), old.uid());
        return Err(ApiError::conflict(resource, old.name(), why));
    }
    let [before, after] = [old, scale].map(|object| object.at("metadata.managedFields"));
    let owners = ownership::from_scale(before, after, &replicas_path(paths), &call.kind.form.api_version);
    let mut new = old.clone();
    new.set(&paths.wanted, scale.at("spec.replicas").int());
    new.set("metadata.managedFields", owners).copy_from(scale, "metadata.resourceVersion");
    Ok(new)
}

fn replicas_path(paths: &ScalePaths) -> Vec<&str> {
    paths.wanted.split('.').collect()
}
