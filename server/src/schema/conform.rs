//! Bringing a value to the form that it would have after a trip through the server's Go types: unknown fields
//! dropped, empty ones left out or filled in, quantities and times respelled.

use std::fmt::Write;

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};

use super::{ObjectShape, Presence, Property, Schema, Shape};
use crate::{
    KubernetesVersion, Map, Str, Value, clock,
    go::{json_type, time_fault},
    quantity::Quantity,
    value::{NULL, compare_keys, json::MAX_REMARKS},
};

/// Base64 as Go reads it: padded, but with any trailing bits.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// Decodes a client's value. Returns the paths of the unknown fields that it dropped, or Go's complaint.
pub(crate) fn conform(value: &mut Value, schema: &Schema, version: KubernetesVersion) -> Result<Vec<String>, String> {
    walk(value, &NULL, schema, version, Purpose::Decode)
}

/// Like `conform`, for any purpose. What `value` shares with `stored` has its form already, and is passed over.
pub(super) fn walk(
    value: &mut Value,
    stored: &Value,
    schema: &Schema,
    version: KubernetesVersion,
    purpose: Purpose,
) -> Result<Vec<String>, String> {
    let mut walk = Walk { version, purpose, stored, path: Vec::with_capacity(16), unknown: Vec::new() };
    let (changed, unknown) = (walk.visit(value, schema)?, walk.unknown);
    if let Some(changed) = changed {
        *value = changed;
    }
    Ok(unknown)
}

/// Go's zero value for a type.
pub(crate) fn zero(schema: &Schema, version: KubernetesVersion) -> Value {
    match &schema.shape {
        Shape::Bool => false.into(),
        Shape::Int32 | Shape::Int64 | Shape::Float | Shape::IntOrString => 0.into(),
        Shape::String => "".into(),
        Shape::Quantity => "0".into(),
        Shape::Duration => "0s".into(),
        Shape::Object(object) if object.additional.is_none() || schema.custom => {
            let properties = object.properties.iter().filter(|property| property.versions.contains(version));
            let filled = properties.filter_map(|property| Some((property.name.clone(), absent(property, version)?)));
            Value::Map(Map::from_sorted(filled.collect()))
        }
        _ => Value::Null,
    }
}

/// What is written for a field that has no value.
fn absent(property: &Property, version: KubernetesVersion) -> Option<Value> {
    match property.presence {
        Presence::Optional | Presence::OmitEmpty => None,
        Presence::Always => Some(zero(&property.schema, version)),
        Presence::Nullable => Some(Value::Null),
    }
}

#[derive(Clone, Copy)]
enum Step<'a> {
    /// A field, with the name of the type that has it.
    Field(&'a str, &'a Str),
    Key(&'a str),
    Index(usize),
}

#[derive(PartialEq)]
pub(super) enum Purpose {
    Decode,
    /// The result of an apply, where a custom resource keeps its nulls for validation to blame.
    DecodeApplied,
    /// A value that rules have edited, so that they need not care whether they write an empty value or none. As in the
    /// real server's storage, an empty list or map that cannot be left out becomes null.
    Tidy,
}

struct Walk<'a> {
    version: KubernetesVersion,
    purpose: Purpose,
    /// What the stored object has at the present path.
    stored: &'a Value,
    path: Vec<Step<'a>>,
    unknown: Vec<String>,
}

/// The new form of a value, or `None` if it has that form already and can stay shared.
type Outcome = Result<Option<Value>, String>;

impl<'a> Walk<'a> {
    fn descend(&mut self, step: Step<'a>, value: &'a Value, schema: &'a Schema) -> Outcome {
        // Only the typed parts of a custom resource are edited by rules.
        if self.purpose == Purpose::Tidy && schema.custom {
            return Ok(None);
        }
        let stored = match (step, value) {
            (_, Value::String(_)) if matches!(schema.shape, Shape::String) => return Ok(None),
            (Step::Field(key, _) | Step::Key(key), Value::Map(_) | Value::List(_)) => self.stored.get(key),
            (Step::Index(index), _) => self.stored.items().get(index).unwrap_or(&NULL),
            _ => &NULL,
        };
        if value.is_shared_with(stored) {
            return Ok(None);
        }
        self.path.push(step);
        let outer = std::mem::replace(&mut self.stored, stored);
        let outcome = self.visit(value, schema);
        self.stored = outer;
        self.path.pop();
        outcome
    }

    fn visit(&mut self, value: &'a Value, schema: &'a Schema) -> Outcome {
        match (&schema.shape, value) {
            (Shape::Any, Value::Map(_) | Value::List(_)) if schema.facets.is_hollow => self.hollow(value, schema),
            (Shape::Any | Shape::Raw, _) | (Shape::String, Value::String(_)) => Ok(None),
            (Shape::Object(object), Value::Map(map)) => self.visit_object(map, schema, object),
            (Shape::List(list), Value::List(items)) => {
                let mut changed: Option<Value> = None;
                for (index, item) in items.iter().enumerate() {
                    if let Some(item) = self.descend(Step::Index(index), item, &list.items)? {
                        changed.get_or_insert_with(|| value.clone()).list_mut().make_mut()[index] = item;
                    }
                }
                Ok(changed)
            }
            _ if schema.custom => Ok(None),
            (Shape::Either(choices), _) => match choices.iter().find(|choice| is_of_shape(value, &choice.schema)) {
                Some(choice) => self.visit(value, &choice.schema),
                None => Ok(value.is_set().then_some(Value::Null)),
            },
            (_, Value::Null) => Ok(Some(zero(schema, self.version)).filter(Value::is_set)),
            _ => self.visit_scalar(value, schema),
        }
    }

    #[cold]
    fn hollow(&mut self, value: &'a Value, schema: &'a Schema) -> Outcome {
        if let Value::Map(map) = value {
            map.keys().for_each(|key| drop(self.drop_unknown(key)));
            return Ok(Some(Value::Map(Map::new())));
        }
        let items =
            value.items().iter().enumerate().map(|(index, item)| {
                Ok(self.descend(Step::Index(index), item, schema)?.unwrap_or_else(|| item.clone()))
            });
        items.collect::<Result<_, _>>().map(Some)
    }

    /// Walks the entries and the properties side by side, both being sorted.
    fn visit_object(&mut self, map: &'a Map, schema: &'a Schema, object: &'a ObjectShape) -> Outcome {
        let mut edits: Vec<(&Str, Option<Value>)> = Vec::new();
        let mut properties = object.properties.as_slice();
        for (key, value) in map {
            let mut declared = None;
            while let [property, rest @ ..] = properties {
                let order = compare_keys(&property.name, key);
                if order.is_gt() {
                    break;
                }
                properties = rest;
                if order.is_eq() {
                    declared = Some(property).filter(|property| property.versions.contains(self.version));
                    break;
                }
                self.fill(property, &mut edits);
            }
            let edit = match (declared, &object.additional) {
                (Some(property), _) => self.visit_field(value, schema, property)?,
                (None, Some(additional)) if value.is_null() && additional.custom => {
                    (!self.keeps_null(additional) && !additional.facets.has_default).then_some(None)
                }
                (None, Some(additional)) => self.visit_entry(key, value, additional)?.map(Some),
                (None, None) => Some(self.drop_unknown(key)),
            };
            if let Some(edit) = edit {
                edits.push((key, edit));
            }
        }
        for property in properties {
            self.fill(property, &mut edits);
        }
        Ok(if edits.is_empty() { None } else { Some(edited(map, edits)) })
    }

    fn keeps_null(&self, schema: &Schema) -> bool {
        let is_blamed = schema.custom && self.purpose == Purpose::DecodeApplied && !matches!(schema.shape, Shape::Any);
        schema.nullable || is_blamed
    }

    fn fill(&self, property: &'a Property, edits: &mut Vec<(&'a Str, Option<Value>)>) {
        if matches!(property.presence, Presence::Always | Presence::Nullable)
            && property.versions.contains(self.version)
        {
            edits.push((&property.name, absent(property, self.version)));
        }
    }

    /// Returns the edit that the field needs, if any: a new value, or its removal.
    fn visit_field(
        &mut self,
        value: &'a Value,
        owner: &'a Schema,
        property: &'a Property,
    ) -> Result<Option<Option<Value>>, String> {
        let schema = &*property.schema;
        if value.is_null() {
            let written = if self.keeps_null(schema) { Some(Value::Null) } else { absent(property, self.version) };
            return Ok((written.as_ref() != Some(&NULL)).then_some(written));
        }
        let changed = self.descend(Step::Field(&property.name, &owner.name), value, schema)?;
        let value = changed.as_ref().unwrap_or(value);
        let is_collection = || match &schema.shape {
            Shape::Object(object) => object.additional.is_some(),
            shape => matches!(shape, Shape::List(_)),
        };
        Ok(match property.presence {
            Presence::Optional if value.is_null() => Some(None),
            Presence::OmitEmpty if value.is_empty() => Some(None),
            Presence::Always if self.purpose == Purpose::Tidy && value.is_empty() && is_collection() => {
                Some(Some(Value::Null))
            }
            _ => changed.map(Some),
        })
    }

    fn visit_entry(&mut self, key: &'a str, value: &'a Value, schema: &'a Schema) -> Outcome {
        match (&schema.shape, value) {
            // A list of resources is rounded up to thousandths.
            (Shape::Quantity, Value::String(_) | Value::Int(_) | Value::Float(_)) => self.visit_quantity(value, -3),
            (Shape::Bytes, Value::Null) if !schema.custom => Ok(Some("".into())),
            _ => self.descend(Step::Key(key), value, schema),
        }
    }

    #[inline(never)]
    fn visit_scalar(&self, value: &Value, schema: &Schema) -> Outcome {
        let respelled = |text: Str| Ok((value.str() != text).then(|| text.into()));
        match (&schema.shape, value) {
            (Shape::Bool, Value::Bool(_)) | (Shape::Int64, Value::Int(_)) => Ok(None),
            (Shape::Float, Value::Int(_) | Value::Float(_)) => Ok(None),
            (Shape::IntOrString | Shape::Duration, Value::String(_)) => Ok(None),
            (Shape::Int32 | Shape::IntOrString, Value::Int(number)) if i32::try_from(*number).is_ok() => Ok(None),
            (Shape::Quantity, _) => self.visit_quantity(value, -9),
            (Shape::Bytes | Shape::Time | Shape::MicroTime, Value::String(_)) if self.purpose == Purpose::Tidy => {
                Ok(None)
            }
            (Shape::Bytes, Value::String(text)) => match BASE64.decode(text.replace(['\r', '\n'], "")) {
                Ok(bytes) => respelled(BASE64.encode(bytes).into()),
                Err(base64::DecodeError::InvalidByte(at, _)) => Err(format!("illegal base64 data at input byte {at}")),
                Err(_) => Err(format!("illegal base64 data at input byte {}", text.len() / 4 * 4)),
            },
            (Shape::Time | Shape::MicroTime, Value::String(text)) => {
                let is_micro = matches!(schema.shape, Shape::MicroTime);
                let fraction =
                    text.split_once('.').map(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
                match clock::parse(text).filter(|_| !is_micro || fraction == Some(6)) {
                    Some(time) if time.as_second() == GO_ZERO_TIME => Ok(Some(Value::Null)),
                    Some(time) => respelled(if is_micro { clock::format_micros(time) } else { clock::format(time) }),
                    None => Err(time_fault(text, is_micro)),
                }
            }
            _ => Err(self.mismatch(value, schema)),
        }
    }

    fn visit_quantity(&self, value: &Value, precision: i32) -> Outcome {
        let text = match value {
            Value::String(text) if Quantity::is_plainly_canonical(text) => return Ok(None),
            Value::String(text) => Quantity::canonical(text.trim(), precision),
            other => Quantity::canonical(&other.to_string(), precision),
        };
        let text = text.map_err(|error| error.to_string())?;
        Ok((value.as_str() != Some(&text)).then(|| text.into()))
    }

    #[cold]
    fn drop_unknown(&mut self, key: &str) -> Option<Value> {
        if self.unknown.len() < MAX_REMARKS {
            let mut path = String::new();
            for step in &self.path {
                let _ = match step {
                    Step::Field(name, _) | Step::Key(name) => write!(path, ".{name}"),
                    Step::Index(index) => write!(path, "[{index}]"),
                };
            }
            self.unknown.push(format!("{path}.{key}")[1..].into());
        }
        None
    }

    #[cold]
    fn mismatch(&self, value: &Value, schema: &Schema) -> String {
        let fields = self
            .path
            .iter()
            .filter_map(|step| if let Step::Field(name, owner) = step { Some((*name, *owner)) } else { None });
        let (names, owners): (Vec<&str>, Vec<&Str>) = fields.unzip();
        let owner = owners.last().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
        let is_integer = matches!(schema.shape, Shape::Int32 | Shape::Int64 | Shape::IntOrString);
        let found = match value.as_float() {
            Some(_) if is_integer => format!("number {value}"),
            _ => json_type(value).into(),
        };
        format!(
            "json: cannot unmarshal {found} into Go struct field {owner}.{} of type {}",
            names.join("."),
            go_type(schema)
        )
    }
}

/// The first second of year 1, which Go writes as null.
const GO_ZERO_TIME: i64 = -62_135_596_800;

/// Applies edits that are sorted by key.
fn edited(map: &Map, edits: Vec<(&Str, Option<Value>)>) -> Value {
    let mut entries = Vec::with_capacity(map.len() + edits.len());
    let mut rest = map.entries();
    for (key, edit) in edits {
        let before = rest.iter().take_while(|(name, _)| compare_keys(name, key).is_lt()).count();
        entries.extend_from_slice(&rest[..before]);
        rest = &rest[before + usize::from(rest.get(before).is_some_and(|(name, _)| name == key))..];
        entries.extend(edit.map(|value| (key.clone(), value)));
    }
    entries.extend_from_slice(rest);
    Value::Map(Map::from_sorted(entries))
}

fn is_of_shape(value: &Value, schema: &Schema) -> bool {
    matches!(
        (&schema.shape, value),
        (Shape::Bool, Value::Bool(_)) | (Shape::List(_), Value::List(_)) | (Shape::Object(_), Value::Map(_))
    )
}

fn go_type(schema: &Schema) -> String {
    match &schema.shape {
        Shape::Bool => "bool".into(),
        Shape::Int32 | Shape::IntOrString => "int32".into(),
        Shape::Int64 => "int64".into(),
        Shape::Float => "float64".into(),
        Shape::Bytes => "[]uint8".into(),
        Shape::List(list) => format!("[]{}", go_type(&list.items)),
        Shape::Object(ObjectShape { additional: Some(values), .. }) => format!("map[string]{}", go_type(values)),
        Shape::Object(_) => {
            schema.name.rmatch_indices('.').nth(1).map_or("", |(dot, _)| &schema.name[dot + 1..]).into()
        }
        _ => "string".into(),
    }
}
