//! JSON Patch (RFC 6902) in the real server's dialect.
//!
//! The json-patch crate runs the operations, on an excerpt of the object that holds only what they name. Each is
//! first restated in standard terms, since the real server accepts more than the RFC does.

use std::collections::BTreeMap;

use json_patch::{
    AddOperation, PatchOperation, RemoveOperation, ReplaceOperation, TestOperation,
    jsonptr::{PointerBuf, Token},
};
use serde::Deserialize;
use serde_json::Value as Json;

use super::rejected;
use crate::{
    ApiError, Result, go,
    value::{MAX_DEPTH, Map, Value, json::MAX_REMARKS},
};

const MAX_OPERATIONS: usize = 10_000;
const MAX_COPIED_BYTES: usize = 3 << 20;
/// How many values, nested ones included, one patch may move or copy. It bounds the time that moves take.
const MAX_CARRIED_VALUES: usize = 3_000_000;

/// Applies all of `operations` or none.
pub(crate) fn apply(original: &Value, operations: &Value) -> Result<Value> {
    check_shape(operations)?;
    let mut reach = Reach::default();
    for operation in operations.items() {
        for pointer in [operation.get("path"), operation.get("from")].into_iter().filter_map(Value::as_str) {
            reach.extend(original, pointer);
        }
    }
    let mut run = Run { document: reach.excerpt(original), copied_bytes: 0, carried_values: 0 };
    for operation in operations.items() {
        run.perform(operation).ok_or_else(rejected)?;
    }
    reach.graft(original, run.document)
}

/// The paths of the members that no operation has, such as `[0].val`.
pub(crate) fn unknown_fields(operations: &Value) -> impl Iterator<Item = String> {
    let unknown = operations.items().iter().enumerate().flat_map(|(index, operation)| {
        let keys = operation.map().keys().filter(|key| !matches!(key.as_str(), "op" | "path" | "from" | "value"));
        keys.map(move |key| format!("[{index}].{key}"))
    });
    unknown.take(MAX_REMARKS)
}

fn check_shape(operations: &Value) -> Result<()> {
    let refuse = |found: &Value, place: &str| {
        let found = go::json_type(found);
        Err(ApiError::bad_request(format_args!("error decoding patch: json: cannot unmarshal {found} into Go {place}")))
    };
    if !matches!(operations, Value::List(_) | Value::Null) {
        return refuse(operations, "value of type []handlers.jsonPatchOp");
    }
    for operation in operations.items() {
        if !matches!(operation, Value::Map(_) | Value::Null) {
            return refuse(operation, "value of type handlers.jsonPatchOp");
        }
        for name in ["op", "path", "from"] {
            if !matches!(operation.get(name), Value::String(_) | Value::Null) {
                return refuse(operation.get(name), &format!("struct field jsonPatchOp.{name} of type string"));
            }
        }
    }
    match operations.items().len() {
        0..=MAX_OPERATIONS => Ok(()),
        count => Err(ApiError::too_large(format_args!(
            "The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {count}"
        ))),
    }
}

/// The keys of a pointer. The real server ignores what precedes the first slash, and keeps a stray tilde.
fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| Token::from_encoded(key).map_or(key.into(), |key| key.decoded().into()))
}

/// The parts of an object that a patch names. Lists are taken whole, since their indexes shift.
#[derive(Default)]
struct Reach {
    whole: bool,
    members: BTreeMap<String, Reach>,
}

impl Reach {
    fn extend(&mut self, mut value: &Value, pointer: &str) {
        let mut reach = self;
        for key in keys(pointer) {
            let Value::Map(_) = value else { break };
            value = value.get(&key);
            reach = reach.members.entry(key).or_default();
        }
        reach.whole = true;
    }

    fn excerpt(&self, value: &Value) -> Json {
        if self.whole {
            return to_json(value);
        }
        let mut members = serde_json::Map::new();
        for (key, reach) in &self.members {
            if let Some(member) = value.map().get(key) {
                members.insert(key.clone(), reach.excerpt(member));
            }
        }
        Json::Object(members)
    }

    /// Puts a patched excerpt back among the parts that were left out of it.
    fn graft(&self, original: &Value, mut excerpt: Json) -> Result<Value> {
        if self.whole {
            return Value::deserialize(excerpt).map_err(|_| rejected());
        }
        let untouched = original.map().iter().filter(|(key, _)| !self.members.contains_key(key.as_str()));
        let mut entries: Vec<_> = untouched.cloned().collect();
        for (key, reach) in &self.members {
            if let Some(member) = excerpt.get_mut(key) {
                entries.push((key.into(), reach.graft(original.get(key), member.take())?));
            }
        }
        Ok(Map::from_iter(entries).into())
    }
}

fn to_json(value: &Value) -> Json {
    serde_json::to_value(value).unwrap_or_default()
}

/// A patch under way.
struct Run {
    document: Json,
    copied_bytes: usize,
    carried_values: usize,
}

impl Run {
    /// Performs one operation. `None` where the real server fails.
    fn perform(&mut self, operation: &Value) -> Option<()> {
        let (name, pointer) = (operation.get("op").str(), operation.get("path").as_str()?);
        if !(pointer.contains('/') || pointer.is_empty() && matches!(name, "replace" | "test")) {
            return None;
        }
        let value = match name {
            "move" | "copy" => self.fetch(operation.get("from").as_str()?, pointer, name == "move")?,
            _ if operation.get("value").is_deeper_than(levels_below(pointer)) => return None,
            _ => to_json(operation.get("value")),
        };
        let (path, target) = locate(&self.document, pointer, matches!(name, "add" | "move" | "copy"))?;
        self.execute(match (name, target) {
            ("add" | "move" | "copy", _) | ("replace", None) => PatchOperation::Add(AddOperation { path, value }),
            ("replace", _) => PatchOperation::Replace(ReplaceOperation { path, value }),
            ("remove", _) => PatchOperation::Remove(RemoveOperation { path }),
            ("test", None) => return value.is_null().then_some(()),
            ("test", _) => PatchOperation::Test(TestOperation { path, value }),
            _ => return None,
        })
    }

    /// The value that a move or a copy will add at `destination`. A copy of an absent key is null.
    fn fetch(&mut self, from: &str, destination: &str, moving: bool) -> Option<Json> {
        let (path, source) = locate(&self.document, from, false).filter(|(path, _)| !path.is_root())?;
        let source = source.unwrap_or(&Json::Null);
        if !fits(source, levels_below(destination), &mut self.carried_values) {
            return None;
        }
        if moving {
            let value = self.document.pointer_mut(path.as_str())?.take();
            return self.execute(PatchOperation::Remove(RemoveOperation { path })).map(|()| value);
        }
        self.copied_bytes += source.to_string().len();
        (self.copied_bytes <= MAX_COPIED_BYTES).then(|| source.clone())
    }

    fn execute(&mut self, operation: PatchOperation) -> Option<()> {
        json_patch::patch_unsafe(&mut self.document, &[operation]).ok()
    }
}

fn levels_below(pointer: &str) -> usize {
    MAX_DEPTH.saturating_sub(pointer.matches('/').count())
}

fn fits(value: &Json, levels: usize, visited: &mut usize) -> bool {
    *visited += 1;
    match value {
        _ if *visited > MAX_CARRIED_VALUES => false,
        Json::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1, visited)),
        Json::Object(members) => levels > 0 && members.values().all(|member| fits(member, levels - 1, visited)),
        _ => true,
    }
}

/// Spells a pointer with plain indexes, and finds what is there. Only a map's key may be absent, and only the last.
/// With `inserting`, the last index names a gap between items.
fn locate<'a>(document: &'a Json, pointer: &str, inserting: bool) -> Option<(PointerBuf, Option<&'a Json>)> {
    let (mut path, mut target) = (PointerBuf::root(), Some(document));
    let mut keys = keys(pointer).peekable();
    while let Some(key) = keys.next() {
        match target? {
            Json::Object(members) => {
                target = members.get(&key);
                path.push_back(key);
            }
            Json::Array(items) => {
                let gap = inserting && keys.peek().is_none();
                let places = items.len() + usize::from(gap);
                let index: isize = if gap && key == "-" { -1 } else { key.parse().ok()? };
                let index = if index < 0 { places.checked_add_signed(index)? } else { index.unsigned_abs() };
                if index >= places {
                    return None;
                }
                target = items.get(index);
                path.push_back(index);
            }
            _ => return None,
        }
    }
    Some((path, target))
}
