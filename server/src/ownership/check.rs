//! Whether an applied configuration fits its schema. Unlike decoding, this tolerates no unknown field.

use std::collections::HashSet;

use super::step;
use crate::{
    go,
    schema::{ListShape, ListType, ObjectShape, Schema, Shape},
    value::{Map, Value, json::MAX_REMARKS},
};

/// Says what is wrong with `configuration`, if anything.
pub(super) fn check(configuration: &Value, schema: &Schema) -> Result<(), String> {
    let mut faults = Faults(Vec::new());
    faults.visit(configuration, schema);
    match faults.0.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        several => Err(format!("errors:\n  {}", several.join("\n  "))),
    }
}

/// Each fault gains its path on the way back up, so a sound configuration builds none.
struct Faults(Vec<String>);

impl Faults {
    fn add(&mut self, fault: String) {
        if self.0.len() < MAX_REMARKS {
            self.0.push(fault);
        }
    }

    fn visit_at(&mut self, value: &Value, schema: &Schema, step: impl Fn() -> String) {
        let known = self.0.len();
        self.visit(value, schema);
        for fault in &mut self.0[known..] {
            fault.insert_str(0, &step());
        }
    }

    fn visit(&mut self, value: &Value, schema: &Schema) {
        match (&schema.shape, value) {
            (Shape::Object(object), Value::Map(members)) => self.visit_members(members, object),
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
                None if object.properties.is_empty() => {}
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
            if items.len() > 1 && !seen.insert(step.clone()) {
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
