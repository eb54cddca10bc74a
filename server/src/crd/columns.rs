//! A CRD's printer columns.

use std::sync::Arc;

use jiff::Timestamp;

use super::json_path::JsonPath;
use crate::{
    Str, Value, clock, go,
    kinds::{Cell, Column, column::age},
    schema::ANY,
    value,
};

/// The name, and then the declared columns or the age. The real server stops at a path that it cannot parse.
pub(super) fn of(version: &Value) -> Vec<Column> {
    let default = value!([{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}]);
    let declared = Some(version.get("additionalPrinterColumns")).filter(|columns| !columns.is_empty());
    [Column::NAME].into_iter().chain(declared.unwrap_or(&default).items().iter().map_while(column)).collect()
}

fn column(declared: &Value) -> Option<Column> {
    let (text, type_name) = (declared.get("jsonPath").str(), declared.get("type").to_str());
    let path = JsonPath::parse(text)?;
    let described = || Str::from(format!("Custom resource definition column (in JSONPath format): {text}"));
    Some(Column {
        name: declared.get("name").to_str(),
        type_name: type_name.clone(),
        format: declared.get("format").to_str(),
        description: declared.get("description").as_str().map_or_else(described, Str::from),
        priority: declared.get("priority").int(),
        cell: Cell::Declared(Arc::new(move |object, now| {
            path.first(object).map(|found| cell(&type_name, found, now)).into()
        })),
    })
}

fn cell(type_name: &str, found: &Value, now: Timestamp) -> Value {
    match (type_name, found) {
        ("string", Value::Null) => "<no value>".into(),
        ("string", Value::Float(number)) => go::float(*number).into(),
        ("string", Value::String(_)) | ("integer" | "number", Value::Int(_)) => found.clone(),
        ("number", Value::Float(_)) | ("boolean", Value::Bool(_)) => found.clone(),
        ("string", _) => go::marshal(found, &ANY).into(),
        ("integer", Value::Float(number)) => (*number as i64).into(),
        ("date", Value::String(text)) if clock::parse(text).is_none() && !matches!(text.as_str(), "" | "null") => {
            "<invalid>".into()
        }
        ("date", Value::String(_)) => age(found, now).into(),
        _ => Value::Null,
    }
}
