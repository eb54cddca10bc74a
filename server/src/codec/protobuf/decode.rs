//! From a message to the value that its JSON would have given.
//!
//! A field may occur many times: a list grows, a message merges, and the last scalar wins. So each step takes all of a
//! field's occurrences at once, which also builds every map in one go.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use prost::encoding::decode_varint;

use super::wire::{Fault, Field, Fields, all_fields, last_fields};
use crate::{
    Map, Value,
    schema::{ObjectShape, Presence, Property, Schema, Shape},
    value::{MAX_DEPTH, json},
};

/// The Unix time of Go's zero time, which JSON writes as null.
const YEAR_ONE: i64 = -62_135_596_800;

pub(super) fn message(bytes: &[u8], schema: &Schema) -> Result<Value, Fault> {
    value(&[Field::Bytes(bytes)], schema, 0)
}

fn value(occurrences: &[Field<'_>], schema: &Schema, depth: usize) -> Result<Value, Fault> {
    match &schema.shape {
        Shape::Object(_) | Shape::List(_) if depth >= MAX_DEPTH => Err(Fault::Depth),
        Shape::Object(ObjectShape { additional: Some(values), .. }) => map(occurrences, values, depth + 1),
        Shape::Object(object) => structure(occurrences, object, depth + 1),
        Shape::List(shape) => list(occurrences, &shape.items, depth + 1),
        Shape::Either(choices) => either(occurrences, choices, depth),
        Shape::Raw if schema.name.ends_with(".FieldsV1") => match last_fields::<1>(occurrences)?[0].text()?.as_str() {
            "" => Ok(Value::Null),
            text => json::parse_field_set(text, MAX_DEPTH).map_err(|_| Fault::NotJson),
        },
        shape => leaf(occurrences, shape),
    }
}

fn structure(parts: &[Field<'_>], object: &ObjectShape, depth: usize) -> Result<Value, Fault> {
    let fields = fields_by_property(parts, object)?;
    let mut entries = Vec::with_capacity(fields.len());
    for run in fields.chunk_by(|a, b| a.0 == b.0) {
        let property = &object.properties[run[0].0];
        let value = match run {
            [(_, only)] => value(std::slice::from_ref(only), &property.schema, depth),
            _ => value(&Vec::from_iter(run.iter().map(|(_, field)| *field)), &property.schema, depth),
        }?;
        // Go writes every field that is no pointer, and JSON leaves the empty ones out.
        if !(value.is_null() || property.presence == Presence::OmitEmpty && value.is_empty()) {
            entries.push((property.name.clone(), value));
        }
    }
    Ok(Value::Map(Map::from_sorted(entries)))
}

/// A struct's known fields, and beside each the index of its property, in rising order.
fn fields_by_property<'a>(parts: &[Field<'a>], object: &ObjectShape) -> Result<Vec<(usize, Field<'a>)>, Fault> {
    let mut found = Vec::with_capacity(24);
    for part in parts {
        gather(part.bytes()?, &object.properties, &object.protobuf_order, 0, &mut found)?;
    }
    found.sort_by_key(|(index, _)| *index);
    Ok(found)
}

/// Finds the fields of a struct, or of one inlined `level` deep in it whose properties are `order`.
fn gather<'a>(
    bytes: &'a [u8],
    properties: &[Property],
    order: &[usize],
    level: usize,
    found: &mut Vec<(usize, Field<'a>)>,
) -> Result<(), Fault> {
    let number_of = |index: &usize| u32::from(properties[*index].protobuf[level]);
    let mut fields = Fields(bytes);
    while let Some((number, field)) = fields.next()? {
        let rest = &order[order.partition_point(|index| number_of(index) < number)..];
        let Some(&first) = rest.first().filter(|index| number_of(index) == number) else { continue };
        if properties[first].is_inlined_below(level) {
            let inlined = &rest[..rest.partition_point(|index| number_of(index) == number)];
            gather(field.bytes()?, properties, inlined, level + 1, found)?;
        } else {
            found.push((first, field));
        }
    }
    Ok(())
}

fn map(entries: &[Field<'_>], values: &Schema, depth: usize) -> Result<Value, Fault> {
    let mut decoded = Vec::with_capacity(entries.len());
    for entry in entries {
        let [key, field] = last_fields(&[*entry])?;
        let value = match values.shape {
            // A map cannot hold a repeated field, so a message wraps it.
            Shape::List(_) => value(&all_fields(&[field], 1)?, values, depth),
            _ => value(&[field], values, depth),
        };
        decoded.push((key.text()?, value?));
    }
    Ok(Value::Map(decoded.into_iter().collect()))
}

fn list(occurrences: &[Field<'_>], items: &Schema, depth: usize) -> Result<Value, Fault> {
    let mut decoded = Vec::with_capacity(occurrences.len());
    for occurrence in occurrences {
        match (*occurrence, &items.shape) {
            (Field::Bytes(mut packed), Shape::Bool | Shape::Int32 | Shape::Int64) => {
                while !packed.is_empty() {
                    decoded.push(leaf(&[Field::Varint(decode_varint(&mut packed)?)], &items.shape)?);
                }
            }
            (field, _) => decoded.push(value(&[field], items, depth)?),
        }
    }
    Ok(Value::List(decoded.into()))
}

/// The last choice that is there. A boolean always is, and comes first.
fn either(parts: &[Field<'_>], choices: &[Property], depth: usize) -> Result<Value, Fault> {
    for choice in choices.iter().rev() {
        let occurrences = all_fields(parts, choice.protobuf[0].into())?;
        if !occurrences.is_empty() || matches!(choice.schema.shape, Shape::Bool) {
            return value(&occurrences, &choice.schema, depth);
        }
    }
    Ok(Value::Null)
}

fn leaf(occurrences: &[Field<'_>], shape: &Shape) -> Result<Value, Fault> {
    let last = occurrences.last().copied().unwrap_or(Field::Absent);
    Ok(match shape {
        Shape::String => Value::String(last.text()?),
        Shape::Bool => Value::Bool(last.int()? != 0),
        Shape::Int32 => (last.int()? as i32).into(),
        Shape::Int64 => Value::Int(last.int()?),
        Shape::Float => float(last)?,
        Shape::Bytes => BASE64_STANDARD.encode(last.bytes()?).into(),
        Shape::Time | Shape::MicroTime => time(last, matches!(shape, Shape::MicroTime))?,
        Shape::Quantity => match last_fields(occurrences)? {
            [Field::Absent] => "0".into(),
            [text] => Value::String(text.text()?),
        },
        Shape::IntOrString => match last_fields(occurrences)? {
            [is_text, number, _] if is_text.int()? == 0 => (number.int()? as i32).into(),
            [_, _, text] => Value::String(text.text()?),
        },
        Shape::Raw => match last_fields::<1>(occurrences)?[0].bytes()? {
            [] => Value::Null,
            text => json::parse(text).map_err(|_| Fault::NotJson)?,
        },
        _ => return Err(Fault::WireType),
    })
}

fn float(field: Field<'_>) -> Result<Value, Fault> {
    let Field::Fixed64(bits) = field else { return Err(Fault::WireType) };
    match f64::from_bits(bits) {
        number if !number.is_finite() => Err(Fault::Range),
        number if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Ok(Value::Int(number as i64)),
        number => Ok(Value::Float(number)),
    }
}

fn time(field: Field<'_>, with_micros: bool) -> Result<Value, Fault> {
    let [seconds, nanos] = last_fields(&[field])?;
    let micros = if with_micros { nanos.int()? as i32 / 1000 } else { 0 };
    if field.bytes()?.is_empty() || (seconds.int()?, micros) == (YEAR_ONE, 0) {
        return Ok(Value::Null);
    }
    let time = Timestamp::new(seconds.int()?, micros * 1000).map_err(|_| Fault::Range)?;
    Ok(if with_micros { format!("{time:.6}") } else { time.to_string() }.into())
}
