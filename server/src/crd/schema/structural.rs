//! What makes a schema structural: every field has a type, and the logical branches only constrain values.

use super::{
    compile::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, Level, MAP_TYPE, PRESERVES, RULES},
    faults::{Faults, Path},
};
use crate::{Value, value};

/// Whether an `anyOf` is the one that may name types.
pub(super) fn is_int_or_string(branches: &Value) -> bool {
    *branches == value!([{"type": "integer"}, {"type": "string"}])
}

/// Checks one node, without those below it.
pub(super) fn check(source: &Value, path: &Path<'_>, level: Level, faults: &mut Faults) {
    if level == Level::Branch {
        return check_branch(source, path, faults);
    }
    let type_name = source.get("type");
    let [preserves, is_embedded, is_either] =
        [PRESERVES, EMBEDDED, INT_OR_STRING].map(|flag| source.get(flag).is_true());
    if type_name == "array" && source.get("items").is_null() {
        faults.missing(&path.at("items"), "must be specified");
    }
    for flag in [PRESERVES, EMBEDDED].into_iter().filter(|flag| is_either && source.get(flag).is_true()) {
        faults.invalid_as(&path.at(flag), "true", "must be false if x-kubernetes-int-or-string is true");
    }
    if is_embedded && type_name != "object" {
        faults.wrong(&path.at("type"), type_name, "must be object if x-kubernetes-embedded-resource is true");
    } else if type_name.is_null() && !is_either && !preserves {
        let place = match level {
            Level::Root => "at the root",
            Level::Item => "for specified array items",
            _ => "for specified object fields",
        };
        faults.missing(&path.at("type"), &format!("must not be empty {place}"));
    }
    if is_embedded && source.get("additionalProperties").is_set() {
        faults.forbidden(&path.at("additionalProperties"), "must not be used if x-kubernetes-embedded-resource is set");
    }
    if is_embedded && !preserves && source.get("properties").is_empty() {
        let why = format!("must not be empty if {EMBEDDED} is true without {PRESERVES}");
        faults.missing(&path.at("properties"), &why);
    }
    if is_embedded || level == Level::Root {
        for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            let property = source.get("properties").get(name);
            if property.is_set() && property.get("type") != wanted {
                let found = property.get("type").to_str().into();
                faults.invalid(&path.at("properties").key(name).at("type"), &found, &format!("must be {wanted}"));
            }
        }
    }
}

fn check_branch(source: &Value, path: &Path<'_>, faults: &mut Faults) {
    for (keyword, value) in source.map() {
        let wanted = match keyword.as_str() {
            "type" | "title" | "description" | LIST_KEYS | RULES => "empty",
            "additionalProperties" | "default" | LIST_TYPE | MAP_TYPE => "undefined",
            "nullable" | PRESERVES | EMBEDDED | INT_OR_STRING if value.is_true() => "false",
            _ => continue,
        };
        faults.forbidden(&path.at(keyword), &format!("must be {wanted} to be structural"));
    }
    if source.at("properties.metadata").is_set() {
        faults.forbidden(&path.at("properties").key("metadata"), "must not be specified in a nested context");
    }
}

/// What holds for the root alone.
pub(super) fn check_root(root: &Value, path: &Path<'_>, faults: &mut Faults) {
    if root.get("additionalProperties").is_set() {
        faults.forbidden(&path.at("additionalProperties"), "must not be used at the root");
    }
    if root.get("type").is_set() && root.get("type") != "object" {
        faults.invalid(&path.at("type"), root.get("type"), "must be object at the root");
    }
    let says_too_much = root.at("properties.metadata").map().iter().any(|(keyword, value)| match keyword.as_str() {
        "type" | "default" | "example" | "externalDocs" => false,
        "properties" => value.map().keys().any(|name| name != "name" && name != "generateName"),
        _ => true,
    });
    if says_too_much {
        let why = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        faults.forbidden(&path.at("properties").key("metadata"), why);
    }
    check_branches_are_declared(root, root, path, path, faults);
}

/// Whatever the branches of `constraint` mention must be in `declared` too.
fn check_branches_are_declared(
    constraint: &Value,
    declared: &Value,
    at: &Path<'_>,
    from: &Path<'_>,
    faults: &mut Faults,
) {
    if constraint.get("not").is_set() {
        check_is_declared(constraint.get("not"), declared, at, &from.at("not"), faults);
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for (index, branch) in constraint.get(keyword).items().iter().enumerate() {
            check_is_declared(branch, declared, at, &from.at(keyword).index(index), faults);
        }
    }
}

fn check_is_declared(constraint: &Value, declared: &Value, at: &Path<'_>, from: &Path<'_>, faults: &mut Faults) {
    if declared.is_null() {
        return faults.missing(at, &format!("because it is defined in {from}"));
    }
    check_branches_are_declared(constraint, declared, at, from, faults);
    if constraint.get("items").is_set() {
        check_is_declared(constraint.get("items"), declared.get("items"), &at.at("items"), &from.at("items"), faults);
    }
    let (at, from) = (at.at("properties"), from.at("properties"));
    for (name, property) in constraint.get("properties").map() {
        check_is_declared(property, declared.get("properties").get(name), &at.key(name), &from.key(name), faults);
    }
}
