//! JSON Merge Patch (RFC 7386).

use crate::value::{Map, Value};

/// Merges maps, removes the keys that `patch` sets to null, and replaces everything else.
///
/// Unlike the RFC, the real server also drops the null members of maps inside a list, unless the list replaces a map.
pub(crate) fn apply(target: &mut Value, patch: &Value) {
    *target = match patch {
        Value::Map(changes) => merge_members(target.map(), changes).into(),
        Value::List(items) if target.as_map().is_none() => {
            let mut merged = vec![Value::Null; items.len()];
            for (target, item) in merged.iter_mut().zip(items) {
                apply(target, item);
            }
            merged.into()
        }
        _ => patch.clone(),
    };
}

fn merge_members(members: &Map, changes: &Map) -> Map {
    let mut entries = Vec::with_capacity(members.len() + changes.len());
    for (key, value, change) in members.join(changes) {
        let mut value = value.cloned().unwrap_or_default();
        match change {
            Some(Value::Null) => continue,
            Some(change) => apply(&mut value, change),
            None => {}
        }
        entries.push((key.clone(), value));
    }
    Map::from_sorted(entries)
}
