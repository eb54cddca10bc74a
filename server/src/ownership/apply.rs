//! Server-side apply.

use super::{
    MANAGED_FIELDS, Writer,
    check::{Duplicates, check},
    diff::{Changes, claimed_by},
    entries::{Entries, Entry, Operation},
    last_applied::{self, KUBECTL},
    layout::Layout,
    merge::{merge, prune},
    set::FieldSet,
    without_identity,
};
use crate::{ApiError, Cause, Result, go, value::Value};

/// Merges the configuration `applied` into `live`, and records who owns what. The result still needs decoding.
///
/// `empty` is the kind's object with nothing set. For a create, so is `live`.
pub(crate) fn apply(writer: &Writer<'_>, live: &Value, empty: &Value, applied: &Value, force: bool) -> Result<Value> {
    check_configuration(writer, applied)?;
    let layout = Layout::of(writer.schema);
    let mut entries = writer.stored_entries(live);
    if entries.0.is_empty() && !live.uid().is_empty() {
        Writer { manager: "before-first-apply", ..*writer }.update(&mut entries, empty, live);
    }
    let mut own = writer.entry(Operation::Apply, claimed_by(applied, layout).without_subtrees(writer.ignored));
    let recorded = without_identity(&own.fields).sealed();
    let mut object = merge(live, applied, layout);
    if let Some(before) = entries.take(&own) {
        let claims_it_all = || before.fields == recorded || before.fields.difference(&own.fields).is_empty();
        if before.api_version != own.api_version || !claims_it_all() {
            object = prune_abandoned(writer, &object, &before, &own, &entries);
        }
        own.time = before.time;
    }
    let changes = Changes::between(live, &object, layout).ignoring(writer.ignored);
    let mut conflicts = Vec::new();
    writer.take_from_others(&mut entries, live, &object, &changes, &mut |entry, written| {
        conflicts.push(Entry { fields: entry.fields.intersection(written), ..entry.clone() });
    });
    if !force {
        refuse_conflicts(writer, live, conflicts)?;
    }
    if object != *live {
        own.time = writer.now.clone();
    }
    own.fields = recorded;
    entries.0.push(own);
    object.set(MANAGED_FIELDS, entries.write());
    if writer.manager == KUBECTL {
        last_applied::refresh(&mut object, applied);
    }
    Ok(object)
}

fn check_configuration(writer: &Writer<'_>, applied: &Value) -> Result<()> {
    if let Value::List(_) = applied.at(MANAGED_FIELDS) {
        return Err(ApiError::bad_request("metadata.managedFields must be nil"));
    }
    check(applied, writer.schema, Duplicates::Refused).map_err(|faults| {
        let subject = format!("{}/{}; {}", applied.namespace(), applied.name(), go::type_of(applied));
        ApiError::plain(format_args!("failed to create typed patch object ({subject}): {faults}"))
    })
}

/// Removes what the applier had `before`, unless it is its `own` still or belongs to one of the `others`.
fn prune_abandoned(writer: &Writer<'_>, object: &Value, before: &Entry, own: &Entry, others: &Entries) -> Value {
    let layout = Layout::of(writer.schema);
    let restated = |entry: &Entry| writer.restate(entry, object);
    let owned = others.0.iter().fold(own.fields.clone(), |owned, entry| owned.union(&restated(entry)));
    prune(object, layout, &restated(before), &owned)
}

impl Writer<'_> {
    /// An entry's fields as paths of the writer's version: those that go when the fields go from `object`.
    fn restate(&self, entry: &Entry, object: &Value) -> FieldSet {
        let Some(convert) = self.convert.filter(|_| entry.api_version != self.api_version) else {
            return entry.fields.clone();
        };
        let restated = convert(object, &entry.api_version).and_then(|(theirs, schema)| {
            if theirs.map().join(object.map()).all(|(key, theirs, ours)| key == "apiVersion" || theirs == ours) {
                return Some(entry.fields.clone());
            }
            let layout = Layout::of(&schema);
            let rest = claimed_by(&theirs, layout).difference(&entry.fields);
            let (without, _) = convert(&prune(&theirs, layout, &entry.fields, &rest), self.api_version)?;
            let (with, _) = convert(&theirs, self.api_version)?;
            let changes = Changes::between(&with, &without, Layout::of(self.schema));
            Some(changes.removed.union(&changes.written))
        });
        restated.unwrap_or_default()
    }
}

/// Fails unless `conflicts`, each the contested fields of one manager, are all excused.
fn refuse_conflicts(writer: &Writer<'_>, live: &Value, mut conflicts: Vec<Entry>) -> Result<()> {
    if writer.manager == KUBECTL && !conflicts.is_empty() {
        let excused = last_applied::unchanged_fields(writer, live);
        conflicts.iter_mut().for_each(|entry| entry.fields = entry.fields.difference(&excused));
    }
    let (mut causes, mut lines) = (Vec::new(), Vec::new());
    for entry in conflicts.iter().filter(|entry| !entry.fields.is_empty()) {
        let manager = entry.describe();
        lines.push(format!("conflicts with {manager}:"));
        for field in entry.fields.paths() {
            lines.push(format!("- {field}"));
            let message = format!("conflict with {manager}");
            causes.push(Cause { reason: "FieldManagerConflict".into(), field, message });
        }
    }
    let message = match causes.as_slice() {
        [] => return Ok(()),
        [only] => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        _ => format!("Apply failed with {} conflicts: {}", causes.len(), lines.join("\n")),
    };
    Err(causes.into_iter().fold(ApiError::new(409, "Conflict", message), ApiError::with_cause))
}
