//! The untyped tree that every object is while a write works on it.
//!
//! It differs from `serde_json::Value` in what the engine needs: a clone shares the tree, so a patch copies only
//! the path that it changes and comparisons skip what is shared; short strings do not allocate; numbers are Go's;
//! and no Cargo feature of a user's build can change its key order.

mod convert;
mod edit;
pub(crate) mod field_sets;
pub mod json;
mod map;
mod piece;
pub mod yaml;

use std::fmt;

pub use map::Map;
pub(crate) use map::compare_keys;
pub(crate) use piece::{Cutter, LEVELS, Piece};

/// An immutable string that is cheap to clone.
pub type Str = smol_str::SmolStr;

/// The items of a list. A clone shares them until one side writes.
pub type List = ecow::EcoVec<Value>;

/// The deepest nesting that a request may have. Every walk over a value recurses, and must fit a 2 MiB stack.
pub const MAX_DEPTH: usize = 512;

/// A JSON value.
///
/// Reading never fails: as in Go, what is absent or of another type reads as the zero value.
///
/// ```
/// use kubefake_server::value;
///
/// let mut pod = value!({"spec": {"containers": [{"name": "app"}]}});
/// pod.set("spec.nodeName", "node-1");
/// assert_eq!(pod.at("spec.nodeName").str(), "node-1");
/// assert!(pod.at("status.conditions").items().is_empty());
/// ```
#[derive(Clone, Default)]
pub enum Value {
    /// `null`, and whatever is absent.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number written without fraction or exponent that fits 64 bits.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string.
    String(Str),
    /// An array.
    List(List),
    /// An object.
    Map(Map),
}

pub(crate) static NULL: Value = Value::Null;
static EMPTY_MAP: Map = Map::new();

impl Value {
    /// The value under one key, which may hold dots.
    pub fn get(&self, key: &str) -> &Value {
        match self {
            Value::Map(map) => match map.get(key) {
                Some(value) => value,
                None => &NULL,
            },
            _ => &NULL,
        }
    }

    /// The value at a path of keys joined by dots.
    pub fn at(&self, mut path: &str) -> &Value {
        let mut value = self;
        while let Value::Map(_) = value {
            match split_first(path) {
                Some((key, rest)) => (value, path) = (value.get(key), rest),
                None => return value.get(path),
            }
        }
        &NULL
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    /// The number, if this is one of either sort.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The string, or `""`.
    pub fn str(&self) -> &str {
        if let Value::String(text) = self { text } else { "" }
    }

    /// The string, or `""`, to keep.
    pub fn to_str(&self) -> Str {
        if let Value::String(text) = self { text.clone() } else { Str::default() }
    }

    /// The integer, or 0.
    pub fn int(&self) -> i64 {
        if let Value::Int(number) = self { *number } else { 0 }
    }

    /// The items of a list, or none.
    pub fn items(&self) -> &[Value] {
        if let Value::List(items) = self { items } else { &[] }
    }

    /// The strings of a list, to keep.
    pub fn texts(&self) -> Vec<Str> {
        self.items().iter().map(Value::to_str).collect()
    }

    /// The map, or an empty one.
    pub fn map(&self) -> &Map {
        if let Value::Map(map) = self { map } else { &EMPTY_MAP }
    }

    /// The first item of a list whose `key` is `wanted`, such as a condition by its type; else null.
    pub fn find(&self, key: &str, wanted: &str) -> &Value {
        self.items().iter().find(|item| item.get(key) == wanted).unwrap_or(&NULL)
    }

    /// Whether a list holds this string.
    pub fn contains(&self, wanted: &str) -> bool {
        self.items().iter().any(|item| item == wanted)
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    /// Whether this is null or absent.
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Whether this is anything but null or absent.
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    /// Whether this is null, `false`, 0, or an empty string, list or map.
    pub fn is_empty(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Int(number) => *number == 0,
            Value::Float(number) => *number == 0.0,
            Value::String(text) => text.is_empty(),
            Value::List(items) => items.is_empty(),
            Value::Map(map) => map.is_empty(),
        }
    }

    /// An object's `metadata.name`.
    pub fn name(&self) -> &str {
        self.get("metadata").get("name").str()
    }

    /// An object's `metadata.namespace`.
    pub fn namespace(&self) -> &str {
        self.get("metadata").get("namespace").str()
    }

    /// An object's `metadata.uid`.
    pub fn uid(&self) -> &str {
        self.get("metadata").get("uid").str()
    }

    /// Whether an object has a `metadata.deletionTimestamp`.
    pub fn is_terminating(&self) -> bool {
        self.get("metadata").get("deletionTimestamp").is_set()
    }

    /// Whether both are one list or map in memory, which makes them equal without a look inside.
    pub(crate) fn is_shared_with(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::List(a), Value::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()),
            (Value::Map(a), Value::Map(b)) => a.is_shared_with(b),
            _ => false,
        }
    }

    /// Whether lists and maps nest more than `levels` deep. It recurses no further than that.
    pub fn is_deeper_than(&self, levels: usize) -> bool {
        match self {
            Value::List(items) => levels == 0 || items.iter().any(|item| item.is_deeper_than(levels - 1)),
            Value::Map(map) => levels == 0 || map.values().any(|value| value.is_deeper_than(levels - 1)),
            _ => false,
        }
    }
}

/// Splits a path at its first dot. A plain loop, because `str::split_once` is slow in unoptimised builds.
fn split_first(path: &str) -> Option<(&str, &str)> {
    let bytes = path.as_bytes();
    let mut index = 0;
    while index < bytes.len() {
        if bytes[index] == b'.' {
            return Some((&path[..index], &path[index + 1..]));
        }
        index += 1;
    }
    None
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a == b,
            (Value::Int(a), Value::Float(b)) | (Value::Float(b), Value::Int(a)) => {
                *a as f64 == *b && i128::from(*a) == *b as i128
            }
            (Value::String(a), Value::String(b)) => a == b,
            (Value::List(a), Value::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()) || a == b,
            (Value::Map(a), Value::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
