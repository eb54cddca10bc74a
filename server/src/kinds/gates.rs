//! Fields behind feature gates that are off in the reference version.

use crate::{KubernetesVersion, Value, verbs::Call};

/// A newer version may have opened the gates, so it keeps such fields, and does not validate them.
pub(super) fn are_closed(call: &Call<'_>) -> bool {
    call.version() <= KubernetesVersion::REFERENCE
}

/// Drops these paths, in which `*` is every item or entry, if the gates are closed.
pub(super) fn drop_disabled(object: &mut Value, call: &Call<'_>, paths: &[&str]) {
    if are_closed(call) {
        paths.iter().for_each(|path| remove_all(object, path));
    }
}

fn remove_all(value: &mut Value, path: &str) {
    match path.split_once(".*.") {
        None if value.at(path).is_set() => _ = value.remove(path),
        None => {}
        Some((collection, rest)) => match value.existing(collection) {
            Some(Value::List(items)) => items.make_mut().iter_mut().for_each(|item| remove_all(item, rest)),
            Some(Value::Map(entries)) => entries.iter_mut().for_each(|(_, entry)| remove_all(entry, rest)),
            _ => {}
        },
    }
}
