//! managedFields as the /scale subresource sees them: only who owns the number of replicas.

use super::{
    entries::{Entries, Entry},
    set::FieldSet,
};
use crate::value::{Str, Value};

const SCALE_REPLICAS: &[&str] = &["spec", "replicas"];

/// The entries of a Scale, from those of its parent.
pub(crate) fn to_scale(entries: &Value, replicas_path: &[&str]) -> Value {
    let replicas = FieldSet::single(replicas_path);
    let owners = Entries::stored(entries).0.into_iter().filter(|entry| entry.fields.overlaps(&replicas));
    let api_version = Str::new_static("autoscaling/v1");
    let restate = |entry| Entry { api_version: api_version.clone(), fields: FieldSet::single(SCALE_REPLICAS), ..entry };
    Entries(owners.map(restate).collect()).write()
}

/// The entries of a parent, after a write left its Scale with `scale_entries`.
pub(crate) fn from_scale(
    parent_entries: &Value,
    scale_entries: &Value,
    replicas_path: &[&str],
    parent_api_version: &str,
) -> Value {
    let replicas = FieldSet::single(replicas_path);
    let (mut parent, mut scale) = (Entries::stored(parent_entries), Entries::stored(scale_entries));
    for entry in &mut parent.0 {
        if entry.fields.overlaps(&replicas) && scale.take(entry).is_none() {
            entry.fields = entry.fields.difference(&replicas);
        }
    }
    for entry in scale.0.into_iter().filter(|entry| entry.fields.overlaps(&FieldSet::single(SCALE_REPLICAS))) {
        // The real server loses the time of a write to /scale.
        let time = parent.take(&entry).map(|earlier| earlier.time).unwrap_or_default();
        parent.0.push(Entry { api_version: parent_api_version.into(), fields: replicas.clone(), time, ..entry });
    }
    parent.write()
}
