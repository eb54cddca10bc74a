//! A CRD's schema as the real server publishes it.

use super::{Dialect, definitions::Definitions};
use crate::{Value, value};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

/// The schema of one entry of a CRD's `spec.versions`.
pub(super) fn root(version: &Value, definitions: &mut Definitions) -> Value {
    let mut schema = version.at("schema.openAPIV3Schema").clone();
    // A version 2 client would refuse the unknown fields if it were told of any known one.
    if schema.is_null() || definitions.dialect == Dialect::V2 && schema.get(PRESERVES).is_true() {
        return value!({"type": "object"});
    }
    publish(&mut schema, definitions);
    add_object_header(&mut schema, definitions);
    schema
}

/// The fields that a version lets selectors use, or null.
pub(super) fn selectable_fields(version: &Value) -> Value {
    let field = |field: &Value| value!({"fieldPath": field.get("jsonPath").str().trim_start_matches('.')});
    let fields = version.get("selectableFields").items();
    if fields.is_empty() { Value::Null } else { fields.iter().map(field).collect() }
}

fn publish(schema: &mut Value, definitions: &mut Definitions) {
    let Value::Map(keywords) = schema else { return };
    keywords.retain(|keyword, _| !matches!(keyword.as_str(), "example" | "externalDocs"));
    match definitions.dialect {
        Dialect::V2 => narrow_to_v2(schema),
        Dialect::V3 => spell_out_int_or_string(schema),
    }
    for (keyword, child) in schema.map_mut().iter_mut() {
        match keyword.as_str() {
            "items" | "additionalProperties" => publish(child, definitions),
            "properties" => child.map_mut().iter_mut().for_each(|(_, property)| publish(property, definitions)),
            _ => {}
        }
    }
    if schema.get("x-kubernetes-embedded-resource").is_true() && schema.get("type").is_set() {
        add_object_header(schema, definitions);
        for name in ["kind", "apiVersion"] {
            if !schema.get("required").contains(name) {
                schema.push("required", name);
            }
        }
    }
}

fn add_object_header(schema: &mut Value, definitions: &mut Definitions) {
    let metadata = definitions.meta("ObjectMeta");
    schema.set("properties.metadata", definitions.annotatable(metadata));
    schema.set("properties.apiVersion", value!({"type": "string"}));
    schema.set("properties.kind", value!({"type": "string"}));
}

fn spell_out_int_or_string(schema: &mut Value) {
    let choices = value!([{"type": "integer"}, {"type": "string"}]);
    let is_spelled = *schema.get("anyOf") == choices
        || schema.get("allOf").items().first().is_some_and(|first| *first.get("anyOf") == choices);
    if !schema.get("x-kubernetes-int-or-string").is_true() || is_spelled {
        return;
    }
    if schema.get("anyOf").is_null() {
        schema.set("anyOf", choices);
    } else {
        schema.at_mut("allOf").list_mut().insert(0, value!({"anyOf": choices}));
    }
}

/// Drops what version 2 cannot say, and whatever would then make a client refuse a valid object.
fn narrow_to_v2(schema: &mut Value) {
    let is_nullable = |schema: &Value| schema.get("nullable").is_true();
    let is_open = is_nullable(schema) || schema.get(PRESERVES).is_true();
    let (properties, others) = (schema.get("properties").clone(), is_nullable(schema.get("additionalProperties")));
    schema.retain_items("required", |name| !others && !is_nullable(properties.get(name.str())));
    schema.map_mut().retain(|keyword, value| match keyword.as_str() {
        "allOf" | "anyOf" | "oneOf" | "not" | "nullable" | "default" => false,
        "type" | "items" | "properties" => !is_open,
        "required" => !value.is_empty(),
        _ => true,
    });
}
