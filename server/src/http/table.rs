//! Objects as the Table that `kubectl get` prints, or as their metadata alone.

use jiff::Timestamp;

use crate::{ApiError, Result, Value, go::quote, kinds::Column, value};

pub(super) fn metadata_of(object: &Value, api_version: &str) -> Value {
    value!({"apiVersion": api_version, "kind": "PartialObjectMetadata", "metadata": object.get("metadata")})
}

pub(super) struct Table<'a> {
    pub api_version: &'a str,
    pub columns: &'a [Column],
    pub row_conditions: fn(&Value) -> Value,
    /// The `includeObject` parameter.
    pub include: &'a str,
    pub now: Timestamp,
}

impl Table<'_> {
    pub fn of(&self, objects: impl Iterator<Item = Value>, list_metadata: Value) -> Result<Value> {
        if !["", "Metadata", "Object", "None"].contains(&self.include) {
            return Err(ApiError::bad_request(format_args!(
                "Unable to convert to Table as requested: includeObject: Invalid value: {}: must be 'Metadata', \
                 'Object', 'None', or empty",
                quote(self.include)
            )));
        }
        let definitions = self.columns.iter().filter(|column| !column.name.is_empty()).map(|column| {
            value!({
                "name": &column.name,
                "type": &column.type_name,
                "format": &column.format,
                "description": &column.description,
                "priority": column.priority,
            })
        });
        Ok(value!({
            "apiVersion": self.api_version,
            "kind": "Table",
            "metadata": list_metadata,
            "columnDefinitions": definitions.collect::<Value>(),
            "rows": objects.map(|object| self.row(object)).collect::<Value>(),
        }))
    }

    fn row(&self, object: Value) -> Value {
        let cells: Value = self.columns.iter().map(|column| column.fill(&object, self.now)).collect();
        let conditions = (self.row_conditions)(&object);
        let included = match self.include {
            "Object" => object,
            "None" => Value::Null,
            _ => metadata_of(&object, self.api_version),
        };
        let mut row = value!({"cells": cells, "object": included});
        row.set("conditions", conditions);
        row
    }
}
