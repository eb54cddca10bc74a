//! From a value to the bytes that Go's generated code writes for it.
//!
//! Go writes fields in the order of their numbers, and writes every one that is no pointer, list or map even when it is
//! zero. The value has been through its schema, so what has the wrong type is simply written as zero.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use super::wire::Writer;
use crate::{
    KubernetesVersion, Value,
    schema::{ObjectShape, Presence, Property, Schema, Shape},
    value::json,
};

/// Writes the fields of a type that is a message.
pub(super) fn message(writer: &mut Writer, value: &Value, schema: &Schema) {
    match &schema.shape {
        Shape::Object(object) => fields(writer, value, &object.properties, &object.protobuf_order, 0),
        Shape::List(_) => field(writer, 1, value, schema),
        Shape::Either(choices) => either(writer, value, choices),
        shape => leaf_message(writer, value, shape),
    }
}

/// Writes the properties in `order`: those of a struct, or of one inlined `level` deep in it.
fn fields(writer: &mut Writer, object: &Value, properties: &[Property], mut order: &[usize], level: usize) {
    while let [first, rest @ ..] = order {
        let property = &properties[*first];
        let number = property.protobuf[level];
        if property.is_inlined_below(level) {
            let inlined;
            (inlined, order) = order.split_at(order.partition_point(|&i| properties[i].protobuf[level] == number));
            let opened = writer.open(number.into());
            fields(writer, object, properties, inlined, level + 1);
            writer.close(opened);
        } else {
            let value = object.get(&property.name);
            if value.is_set() || is_written_as_zero(property) {
                field(writer, number.into(), value, &property.schema);
            }
            order = rest;
        }
    }
}

/// Readers take a missing field as zero, so leaving out those of other versions costs nothing.
fn is_written_as_zero(property: &Property) -> bool {
    matches!(property.presence, Presence::Always | Presence::OmitEmpty)
        && property.versions.contains(KubernetesVersion::REFERENCE)
}

fn field(writer: &mut Writer, number: u32, value: &Value, schema: &Schema) {
    match &schema.shape {
        Shape::String => writer.bytes(number, value.str().as_bytes()),
        Shape::Bool => writer.int(number, value.is_true().into()),
        Shape::Int32 | Shape::Int64 => writer.int(number, value.int()),
        Shape::Float => writer.double(number, value.as_float().unwrap_or(0.0)),
        Shape::Bytes => bytes(writer, number, value),
        Shape::List(list) => {
            for item in value.items() {
                field(writer, number, item, &list.items);
            }
        }
        Shape::Object(ObjectShape { additional: Some(values), .. }) => map(writer, number, value, values),
        _ => nested(writer, number, value, schema),
    }
}

fn nested(writer: &mut Writer, number: u32, value: &Value, schema: &Schema) {
    let opened = writer.open(number);
    message(writer, value, schema);
    writer.close(opened);
}

fn map(writer: &mut Writer, number: u32, map: &Value, values: &Schema) {
    for (key, value) in map.map() {
        let entry = writer.open(number);
        writer.bytes(1, key.as_bytes());
        match values.shape {
            // A map cannot hold a repeated field, so a message wraps it.
            Shape::List(_) => nested(writer, 2, value, values),
            _ => field(writer, 2, value, values),
        }
        writer.close(entry);
    }
}

fn bytes(writer: &mut Writer, number: u32, value: &Value) {
    if let Value::String(text) = value {
        writer.bytes(number, &BASE64_STANDARD.decode(text.as_bytes()).unwrap_or_default());
    }
}

fn either(writer: &mut Writer, value: &Value, choices: &[Property]) {
    for choice in choices {
        let number = choice.protobuf[0].into();
        match (&choice.schema.shape, value) {
            // The boolean says that something is allowed, which a schema implies.
            (Shape::Bool, _) => writer.int(number, (value.is_true() || value.as_map().is_some()).into()),
            (Shape::Object(_), Value::Map(_)) | (Shape::List(_), Value::List(_)) => {
                field(writer, number, value, &choice.schema);
            }
            _ => {}
        }
    }
}

/// The types that are one JSON value but a message of their own.
fn leaf_message(writer: &mut Writer, value: &Value, shape: &Shape) {
    match shape {
        Shape::Time | Shape::MicroTime => {
            if let Some(time) = value.as_str().and_then(|text| text.parse::<Timestamp>().ok()) {
                // Before 1970 the fraction still counts upwards.
                let micros = time.as_microsecond();
                writer.int(1, micros.div_euclid(1_000_000));
                writer.int(2, if matches!(shape, Shape::Time) { 0 } else { micros.rem_euclid(1_000_000) * 1000 });
            }
        }
        Shape::Quantity => match value {
            Value::String(text) => writer.bytes(1, text.as_bytes()),
            Value::Null => writer.bytes(1, b"0"),
            number => writer.bytes(1, &json::to_vec(number)),
        },
        Shape::IntOrString => {
            writer.int(1, value.as_str().is_some().into());
            writer.int(2, value.int());
            writer.bytes(3, value.str().as_bytes());
        }
        _ if value.is_null() => {}
        _ => writer.bytes(1, &json::to_vec(value)),
    }
}
