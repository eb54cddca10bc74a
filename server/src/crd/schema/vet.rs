//! The keywords that a CRD may not use, and what the Kubernetes extensions demand of their surroundings.

use super::{
    compile::{EMBEDDED, LIST_KEYS, LIST_TYPE, Level, MAP_TYPE, PRESERVES, RULES, Scope},
    faults::{Faults, Path},
    field_path,
};
use crate::Value;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

/// Checks one keyword of a node. If no structural schema can have it, it says why.
#[inline(never)]
pub(super) fn keyword(
    source: &Value,
    keyword: &str,
    node: &Path<'_>,
    scope: &Scope<'_>,
    faults: &mut Faults,
) -> Option<&'static str> {
    let (value, path) = (source.get(keyword), &node.at(keyword));
    match keyword {
        "type" => {
            faults.one_of(path, value, &TYPES);
            if value == "null" {
                faults.forbidden(path, "type cannot be set to null, use nullable as an alternative");
            }
        }
        "id" | "$ref" | "additionalItems" | "patternProperties" | "definitions" | "dependencies" => {
            faults.forbidden(path, &format!("{keyword} is not supported"));
            return Some("OpenAPIV3Schema has a keyword that is not supported");
        }
        "$schema" => return Some("OpenAPIV3Schema 'schema' is not supported"),
        "items" if !value.is_empty() => {
            faults.forbidden(path, "items must be a schema object and not an array");
            return Some("OpenAPIV3Schema 'items' must be a schema, but is an array");
        }
        PRESERVES if !value.is_true() => {
            faults.invalid(path, value, "must be true or undefined");
            return Some("'x-kubernetes-preserve-unknown-fields' must be true or undefined");
        }
        "uniqueItems" => {
            faults.forbidden(path, "uniqueItems cannot be set to true since the runtime complexity becomes quadratic")
        }
        "nullable" if scope.level == Level::Root => faults.forbidden(path, "nullable cannot be true at the root"),
        "default" => {
            scope.no_defaults.into_iter().for_each(|place| faults.forbidden(path, &format!("must not be set {place}")))
        }
        EMBEDDED if scope.in_header => faults.forbidden(path, "must not be used inside of resource meta"),
        MAP_TYPE => {
            needs_type(source, "object", keyword, node, faults);
            faults.one_of(path, value, &["atomic", "granular"]);
        }
        LIST_TYPE => {
            needs_type(source, "array", keyword, node, faults);
            faults.one_of(path, value, &["atomic", "set", "map"]);
            list_type(source, node, faults);
        }
        LIST_KEYS if source.get(LIST_TYPE) != "map" => {
            faults.wrong(
                &node.at(LIST_TYPE),
                source.get(LIST_TYPE),
                "must be map if x-kubernetes-list-map-keys is non-empty",
            );
        }
        RULES => {
            value.items().iter().enumerate().for_each(|(index, one)| rule(one, source, &path.index(index), faults))
        }
        _ => {}
    }
    None
}

/// A struct cannot be a map too.
pub(super) fn properties(source: &Value, node: &Path<'_>, faults: &mut Faults) {
    if source.get("additionalProperties").is_set() && !source.get("additionalProperties").is_true() {
        faults.forbidden(&node.at("additionalProperties"), "additionalProperties and properties are mutual exclusive");
    }
}

fn needs_type(source: &Value, wanted: &str, keyword: &str, node: &Path<'_>, faults: &mut Faults) {
    if source.get("type") != wanted {
        faults.wrong(&node.at("type"), source.get("type"), &format!("must be {wanted} if {keyword} is specified"));
    }
}

fn list_type(source: &Value, node: &Path<'_>, faults: &mut Faults) {
    let (list_type, items, at_items) = (source.get(LIST_TYPE).str(), source.get("items"), node.at("items"));
    if matches!(list_type, "set" | "map") && items.get("nullable").is_true() {
        faults.forbidden(&at_items.at("nullable"), &format!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
    let not_atomic = match items.get("type").str() {
        "array" if !matches!(items.get(LIST_TYPE).str(), "" | "atomic") => Some(LIST_TYPE),
        "object" if items.get(MAP_TYPE) != "atomic" => Some(MAP_TYPE),
        _ => None,
    };
    match (list_type, not_atomic) {
        ("set", Some(keyword)) if source.get("type") == "array" => {
            let why = "must be atomic as item of a list with x-kubernetes-list-type=set";
            faults.invalid(&at_items.at(keyword), items.get(LIST_TYPE), why);
        }
        ("map", _) => map_list(source, node, faults),
        _ => {}
    }
}

fn map_list(source: &Value, node: &Path<'_>, faults: &mut Faults) {
    const WHEN: &str = "if parent array's x-kubernetes-list-type is map";
    let (keys, items, at_items) = (source.get(LIST_KEYS), source.get("items"), node.at("items"));
    if keys.is_empty() {
        faults.missing(&node.at(LIST_KEYS), "must not be empty if x-kubernetes-list-type is map");
    }
    match items {
        Value::Map(_) if items.get("type") == "object" => {}
        Value::Map(_) => {
            return faults.invalid(
                &at_items.at("type"),
                &items.get("type").to_str().into(),
                &format!("must be object {WHEN}"),
            );
        }
        Value::Null => return faults.missing(&at_items, "must have a schema if x-kubernetes-list-type is map"),
        _ => {
            return faults.invalid(&at_items, items, "must only have a single schema if x-kubernetes-list-type is map");
        }
    }
    let (at_properties, mut seen) = (at_items.at("properties"), std::collections::HashSet::new());
    for key in keys.items().iter().map(Value::str) {
        let (property, path) = (items.get("properties").get(key), at_properties.key(key));
        if !seen.insert(key) {
            faults.invalid(&node.at(LIST_KEYS), keys, "must not contain duplicate entries");
        }
        if property.is_null() {
            faults.invalid(&node.at(LIST_KEYS), keys, "entries must all be names of item properties");
            continue;
        }
        if matches!(property.get("type").str(), "array" | "object") {
            faults.invalid(&path.at("type"), items.get("type"), &format!("must be a scalar type {WHEN}"));
        }
        let because = "this property is in x-kubernetes-list-map-keys, so it";
        if !items.get("required").contains(key) && property.get("default").is_null() {
            faults.missing(&path.at("default"), &format!("{because} must have a default or be a required property"));
        }
        if property.get("nullable").is_true() {
            faults.forbidden(&path.at("nullable"), &format!("{because} cannot be nullable"));
        }
    }
}

fn rule(rule: &Value, source: &Value, path: &Path<'_>, faults: &mut Faults) {
    let text = |field: &str| rule.get(field).str().trim();
    let is_blank = |field: &str| rule.get(field).is_set() && text(field).is_empty();
    let has_lines = |text: &str| text.contains(['\n', '\r']);
    let message = rule.get("message");
    if text("rule").is_empty() {
        faults.missing(&path.at("rule"), "rule is not specified");
    } else if is_blank("message") {
        faults.invalid(&path.at("message"), message, "must be non-empty if specified");
    } else if has_lines(text("message")) {
        faults.invalid(&path.at("message"), message, "must not contain line breaks");
    } else if has_lines(text("rule")) && message.is_null() {
        faults.missing(&path.at("message"), "message must be specified if rule contains line breaks");
    }
    if is_blank("messageExpression") {
        faults.missing(&path.at("messageExpression"), "messageExpression must be non-empty if specified");
    }
    if rule.get("reason").is_set() {
        faults.one_of(&path.at("reason"), rule.get("reason"), &REASONS);
    }
    let target = rule.get("fieldPath");
    let complaints = [
        (is_blank("fieldPath"), "must be non-empty if specified"),
        (has_lines(target.str()), "must not contain line breaks"),
        (field_path::resolve(target.str(), source, true).is_err(), "must be a valid path"),
    ];
    for (_, why) in complaints.into_iter().filter(|(holds, _)| *holds) {
        faults.invalid(&path.at("fieldPath"), target, why);
    }
}
