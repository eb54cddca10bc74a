//! Whether ownership can make sense of an object. Unlike decoding, this tolerates no unknown field.

use std::collections::HashSet;

use super::step;
use crate::{
    go,
    schema::{ListShape, ListType, ObjectShape, Schema, Shape, TextFormat},
    value::{Map, Value, json::MAX_REMARKS},
};

/// Whether two items of a list may have one key. An object may hold such items, but nobody can apply them.
#[derive(PartialEq)]
pub(super) enum Duplicates {
    Allowed,
    Refused,
}

/// Says what is wrong with `object`, if anything.
pub(super) fn check(object: &Value, schema: &Schema, duplicates: Duplicates) -> Result<(), String> {
    let mut walk = Walk { faults: Vec::new(), duplicates, is_open: false };
    walk.visit(object, schema);
    match walk.faults.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        several => Err(format!("errors:\n  {}", several.join("\n  "))),
    }
}

struct Walk {
    /// Each gains its path on the way back up, so a sound object builds none.
    faults: Vec<String>,
    duplicates: Duplicates,
    /// Whether an enclosing object preserves unknown fields. They then pass at any depth, to be pruned later.
    is_open: bool,
}

impl Walk {
    fn add(&mut self, fault: String) {
        if self.faults.len() < MAX_REMARKS {
            self.faults.push(fault);
        }
    }

    fn visit_at(&mut self, value: &Value, schema: &Schema, step: impl Fn() -> String) {
        let known = self.faults.len();
        self.visit(value, schema);
        for fault in &mut self.faults[known..] {
            fault.insert_str(0, &step());
        }
    }

    fn visit(&mut self, value: &Value, schema: &Schema) {
        match (&schema.shape, value) {
            (Shape::Object(object), Value::Map(members)) => {
                let was_open = self.is_open;
                let preserves = object.additional.as_ref().is_some_and(|others| matches!(others.shape, Shape::Any));
                self.is_open = schema.custom && (was_open || preserves);
                self.visit_members(members, object);
                self.is_open = was_open;
            }
            (Shape::IntOrString, _) if schema.custom => {}
            (Shape::String, Value::Bool(_) | Value::Int(_) | Value::Float(_))
                if !matches!(schema.facets.text, TextFormat::Plain | TextFormat::Bytes) && schema.custom => {}
            (Shape::List(list), Value::List(items)) => self.visit_items(items, list),
            (shape, _) => {
                if let Some(fault) = mismatch(shape, value) {
                    self.add(format!(": expected {fault}"));
                }
            }
        }
    }

    fn visit_members(&mut self, members: &Map, object: &ObjectShape) {
        for (key, member) in members {
            match object.property(key).map(|property| &property.schema).or(object.additional.as_ref()) {
                Some(schema) => self.visit_at(member, schema, || format!(".{key}")),
                None if self.is_open || object.properties.is_empty() => {}
                None => return self.add(format!(".{key}: field not declared in schema")),
            }
        }
    }

    fn visit_items(&mut self, items: &[Value], list: &ListShape) {
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            if let ListType::Atomic = list.list_type {
                self.visit_at(item, &list.items, || format!("[{index}]"));
                continue;
            }
            let step = match step::item(list, item) {
                Ok(step) => step,
                Err(why) => return self.add(format!(": element {index}: {why}")),
            };
            if self.duplicates == Duplicates::Refused && items.len() > 1 && !seen.insert(step.clone()) {
                self.add(format!(": duplicate entries for key {}", step::print(&step)));
            }
            self.visit_at(item, &list.items, || step::print(&step));
        }
    }
}

fn mismatch(shape: &Shape, value: &Value) -> Option<String> {
    let expected = match (shape, value) {
        (Shape::Any | Shape::Raw | Shape::Either(_), _)
        | (_, Value::Null)
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Int32 | Shape::Int64 | Shape::Float, Value::Int(_) | Value::Float(_))
        | (Shape::String | Shape::Bytes | Shape::Duration, Value::String(_)) => return None,
        (Shape::Int32 | Shape::Int64 | Shape::Float, _) => {
            return Some(format!("numeric (int or float), got {}", go::type_name(value)));
        }
        (Shape::String | Shape::Bytes | Shape::Duration, _) => {
            return Some(format!("string, got &value.valueUnstructured{{Value:{}}}", go_syntax(value)));
        }
        (Shape::Bool, _) => "boolean",
        (Shape::List(_), _) => "list",
        (Shape::Object(_), _) => "map",
        (_, Value::List(_) | Value::Map(_)) => "any scalar",
        _ => return None,
    };
    Some(format!("{expected}, got &{{{}}}", go::print(value)))
}

/// `%#v`.
fn go_syntax(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Null => return "interface {}(nil)".into(),
        Value::String(text) => return go::quote(text),
        Value::List(items) => items.iter().map(go_syntax).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| format!("{}:{}", go::quote(key), go_syntax(value))).collect(),
        scalar => return scalar.to_string(),
    };
    format!("{}{{{}}}", go::type_name(value), parts.join(", "))
}
