//! The rules that every custom kind has. What differs among them is in the kind's [`Custom`].

use std::collections::BTreeSet;

use super::{Custom, schema::Report};
use crate::{
    ApiError, Result, Value,
    go::{self, quote},
    kinds::{Generation, Part, Rules},
    validation::{Field, metadata, names},
    verbs::Call,
};

pub(super) const RULES: Rules = Rules {
    qualified_finalizers: false,
    update_needs_version: true,
    generation: Generation::Content,
    prepare,
    validate: |object| validate(object, false),
    status: Part { only: &["status"], validate: |object| validate(object, true), ..Part::STATUS },
    ..Rules::PLAIN
};

/// Faults after which no CEL rule is run, because its cost and its types can no longer be trusted.
const BLOCKING: [&str; 5] =
    ["FieldValueNotSupported", "FieldValueRequired", "FieldValueTooLong", "FieldValueTooMany", "FieldValueTypeInvalid"];

fn prepare(object: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if old.is_null() && call.kind.custom.as_ref().is_some_and(Custom::is_terminating) {
        let why = "create not allowed while custom resource definition is terminating";
        return Err(ApiError::forbidden(call.kind.group_resource(), object.name(), why));
    }
    Ok(())
}

fn validate(object: Field<'_>, only_status: bool) {
    let kind = &object.call().kind;
    let Some(Custom { compiled, .. }) = &kind.custom else { return };
    let (new, old) = (object.value(), object.old());
    let mut report = Report::on_object(&compiled.root, new, old, only_status);
    if new.get("kind").str() == kind.kind {
        report.take_causes().into_iter().for_each(|cause| object.report(cause));
    } else {
        object.at("kind").invalid(format_args!("must be {}", kind.kind));
    }
    if let Some(paths) = &kind.scale {
        (!only_status).then(|| replicas(object, &paths.wanted));
        replicas(object, &paths.observed);
        if !paths.selector.is_empty() {
            scale_field(object, &paths.selector, "string");
        }
    }
    if !only_status {
        report.embedded.iter().for_each(|(path, resource)| embedded(object.child(path).holding(resource)));
        warn_of_finalizers(object.at("metadata.finalizers"));
    }
    if compiled.root.has_rules() && object.has_fault(|cause| BLOCKING.contains(&cause.reason.as_str())) {
        let why = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation";
        return object.invalid_as("null", why);
    }
    let (faults, forgiven) = compiled.root.run_rules(new, old);
    faults.into_iter().for_each(|cause| object.report(cause));
    forgiven.iter().for_each(|cause| object.call().warn(cause.to_string()));
}

/// The value at one of the scale subresource's paths, if it has the Go type that it must.
fn scale_field<'a>(object: Field<'a>, path: &str, wanted: &str) -> Option<Field<'a>> {
    let field = object.child(&format!(".{path}")).holding(object.value().at(path)).present()?;
    let found = match field.value() {
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
        other => go::json_type(other),
    };
    if found != wanted {
        let why = format!(".{path} accessor error: {} is of the type {found}, expected {wanted}", go::print(&field));
        field.invalid_as(if wanted == "string" { "\"\"" } else { "0" }, why);
    }
    (found == wanted).then_some(field)
}

fn replicas(object: Field<'_>, path: &str) {
    if let Some(count) = scale_field(object, path, "int64") {
        count.invalid_if(count.int() < 0, "should be a non-negative integer");
        count.invalid_if(count.int() > i32::MAX.into(), format_args!("should be less than or equal to {}", i32::MAX));
    }
}

fn embedded(resource: Field<'_>) {
    let [api_version, kind] = ["apiVersion", "kind"].map(|name| {
        let field = resource.at(name).missing_if(resource.get(name).is_null(), "").present()?;
        field.invalid_if(field.as_str().is_none(), "must be a string");
        field.invalid_if(field.as_str() == Some(""), "must not be empty");
        Some(field).filter(|field| !field.str().is_empty())
    });
    if let Some(odd) = api_version.filter(|version| version.str().matches('/').count() > 1) {
        odd.invalid(format_args!("unexpected GroupVersion string: {}", odd.str()));
    }
    if let Some(kind) = kind {
        let faults = names::dns_1035_label(&kind.str().to_lowercase()).join(",");
        kind.invalid_if(!faults.is_empty(), format_args!("may have mixed case, but should otherwise match: {faults}"));
    }
    // An embedded resource needs no name.
    let mut named = resource.get("metadata").clone();
    named.or_set("name", "unnamed");
    metadata::validate(resource.at("metadata").holding(&named), names::path_segment, named.get("namespace").is_set());
}

fn warn_of_finalizers(finalizers: Field<'_>) {
    let is_standard = |name: &str| [metadata::ORPHAN, metadata::FOREGROUND_DELETION, "kubernetes"].contains(&name);
    let names = finalizers.each().map(Field::str).filter(|name| !name.contains('/') && !is_standard(name));
    for name in names.filter(|name| !finalizers.old().contains(name)).collect::<BTreeSet<_>>() {
        let with_path = if name.contains('.') { " including a path (/)" } else { "" };
        finalizers.warn(format_args!(
            "{}: prefer a domain-qualified finalizer name{with_path} to avoid accidental conflicts with other finalizer writers",
            quote(name)
        ));
    }
}
