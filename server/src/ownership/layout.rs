//! A schema as ownership sees it: what is owned whole, and what in parts.

use crate::{
    schema::{ListShape, ListType, ObjectShape, Schema, Shape},
    value::Value,
};

#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    /// A scalar, or an atomic list or map.
    Whole,
    /// A map whose members have their own owners. Where there is no schema, other values may stand here too.
    Members(&'a ObjectShape),
    /// A set or a keyed list.
    Items(&'a ListShape),
}

static SCHEMALESS: ObjectShape =
    ObjectShape { properties: Vec::new(), additional: None, atomic: false, protobuf_order: Vec::new() };

impl<'a> Layout<'a> {
    pub fn of(schema: &'a Schema) -> Layout<'a> {
        Layout::overridden(schema, None)
    }

    fn overridden(schema: &'a Schema, atomic: Option<bool>) -> Layout<'a> {
        match &schema.shape {
            Shape::Object(object) if !atomic.unwrap_or(object.atomic) => Layout::Members(object),
            Shape::List(list) if !matches!(list.list_type, ListType::Atomic) => Layout::Items(list),
            Shape::Any | Shape::Either(_) if atomic != Some(true) => Layout::Members(&SCHEMALESS),
            _ => Layout::Whole,
        }
    }

    pub fn member(object: &'a ObjectShape, key: &str) -> Layout<'a> {
        match (object.property(key), &object.additional) {
            (Some(property), _) => Layout::overridden(&property.schema, property.atomic),
            (None, Some(additional)) => Layout::of(additional),
            (None, None) => Layout::Members(&SCHEMALESS),
        }
    }

    /// A set's members are their own names, so they have no parts.
    pub fn item(list: &'a ListShape) -> Layout<'a> {
        if let ListType::Set = list.list_type { Layout::Whole } else { Layout::of(&list.items) }
    }

    /// Whether `value` has parts with their own owners.
    pub fn divides(self, value: &Value) -> bool {
        match (self, value) {
            (Layout::Members(_), Value::Map(map)) => !map.is_empty(),
            (Layout::Items(_), Value::List(items)) => !items.is_empty(),
            _ => false,
        }
    }

    /// Whether `value` is a container of this layout, or a null that stands for an empty one.
    pub fn holds(self, value: &Value) -> bool {
        matches!(
            (self, value),
            (Layout::Members(_), Value::Map(_) | Value::Null) | (Layout::Items(_), Value::List(_) | Value::Null)
        )
    }
}
