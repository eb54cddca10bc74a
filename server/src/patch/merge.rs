//! JSON Merge Patch (RFC 7386).

use crate::value::{Map, Value};

/// Merges maps, removes the keys that `patch` sets to null, and replaces everything else.
pub(crate) fn apply(target: &mut Value, patch: &Value) {
    let Value::Map(changes) = patch else {
        *target = patch.clone();
        return;
    };
    let mut entries = Vec::with_capacity(target.map().len() + changes.len());
    for (key, value, change) in target.map().join(changes) {
        let mut value = value.cloned().unwrap_or_default();
        match change {
            Some(Value::Null) => continue,
            Some(change) => apply(&mut value, change),
            None => {}
        }
        entries.push((key.clone(), value));
    }
    *target = Map::from_sorted(entries).into();
}
