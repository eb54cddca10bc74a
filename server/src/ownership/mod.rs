//! Who owns each field of an object: `metadata.managedFields` for every write, and server-side apply.

mod apply;
mod check;
mod diff;
mod entries;
mod last_applied;
mod layout;
mod merge;
mod scale;
mod set;
mod step;

use std::{collections::BTreeMap, sync::LazyLock};

pub(crate) use apply::apply;
use check::{Duplicates, check};
use diff::Changes;
use entries::{Entries, Entry, Operation};
use layout::Layout;
pub(crate) use scale::{from_scale, to_scale};
use set::FieldSet;

use crate::{
    schema::{Schema, SchemaRef},
    value::{Str, Value},
};

const MANAGED_FIELDS: &str = "metadata.managedFields";

/// Gives an object, in whichever version its `apiVersion` names, as another version, with that version's schema.
/// `None` if there is no such version.
pub(crate) type Convert<'a> = &'a dyn Fn(&Value, &str) -> Option<(Value, SchemaRef)>;

/// Who writes, and through which endpoint.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub manager: &'a str,
    pub api_version: &'a str,
    pub subresource: &'a str,
    /// RFC 3339, in seconds.
    pub now: &'a Str,
    pub schema: &'a Schema,
    /// Dotted paths that this write resets, so that nobody gains or loses them by it.
    pub ignored: &'a [&'static str],
    /// For entries that were recorded in another version. Without it they are taken to have the same paths.
    pub convert: Option<Convert<'a>>,
}

/// Sets the managedFields of `new`, for any write but an apply. For a create, `live` is the kind's empty object.
pub(crate) fn record_update(writer: &Writer<'_>, live: &Value, new: &mut Value) {
    let mut entries = starting_entries(writer, live, new.at(MANAGED_FIELDS));
    // An object that has lost its entries is not tracked again until someone applies it.
    if !entries.0.is_empty() || live.uid().is_empty() {
        writer.update(&mut entries, live, new);
        // A CRD can declare what has no paths, such as a set of maps.
        if writer.schema.custom && check(new, writer.schema, Duplicates::Allowed).is_err() {
            entries.0.clear();
        }
    }
    new.set(MANAGED_FIELDS, entries.write());
}

/// A client may rewrite the entries of a main resource, or clear them with `[]` or `[{}]`.
fn starting_entries(writer: &Writer<'_>, live: &Value, sent: &Value) -> Entries {
    if !writer.subresource.is_empty() || sent.is_null() || sent == live.at(MANAGED_FIELDS) {
        return writer.stored_entries(live);
    }
    if sent.items().len() <= 1 && sent.items().iter().all(|entry| entry.map().values().all(Value::is_empty)) {
        return Entries::default();
    }
    Entries::parse(sent).map_or_else(|| writer.stored_entries(live), |entries| writer.fit_to_schema(entries))
}

/// Makes `new` equal to `live` if they differ only in the times of their entries, so that the write is a no-op.
pub(crate) fn keep_times_if_unchanged(live: &Value, new: &mut Value) {
    let (before, after) = (live.at(MANAGED_FIELDS), new.at(MANAGED_FIELDS));
    let same_but_for_time = |(a, b): (&Value, &Value)| a.map().join(b.map()).all(|(key, a, b)| key == "time" || a == b);
    if before == after
        || before.items().len() != after.items().len()
        || !before.items().iter().zip(after.items()).all(same_but_for_time)
    {
        return;
    }
    let mut with_old_times = new.clone();
    if with_old_times.set(MANAGED_FIELDS, before) == live {
        *new = with_old_times;
    }
}

impl Writer<'_> {
    fn entry(&self, operation: Operation, fields: FieldSet) -> Entry {
        let (manager, api_version, subresource) =
            (self.manager.into(), self.api_version.into(), self.subresource.into());
        Entry { manager, operation, api_version, subresource, time: Str::default(), fields }
    }

    fn stored_entries(&self, live: &Value) -> Entries {
        let entries = Entries::stored(live.at(MANAGED_FIELDS));
        // Only a CRD's schema can have changed since the entries were written.
        if self.schema.custom { self.fit_to_schema(entries) } else { entries }
    }

    fn fit_to_schema(&self, mut entries: Entries) -> Entries {
        for entry in entries.0.iter_mut().filter(|entry| entry.api_version == self.api_version) {
            entry.fields = entry.fields.fitted_to(Layout::of(self.schema));
        }
        entries
    }

    /// Gives this writer all that it changed.
    fn update(&self, entries: &mut Entries, live: &Value, new: &Value) {
        let changes = Changes::between(live, new, Layout::of(self.schema)).ignoring(self.ignored);
        self.take_from_others(entries, live, new, &changes, &mut |_, _| {});
        let mut own = self.entry(Operation::Update, without_identity(&changes.written));
        if !own.fields.is_empty() {
            if let Some(before) = entries.take(&own) {
                own.fields = own.fields.union(&before.fields);
            }
            own.time = self.now.clone();
            entries.0.push(own);
        }
        entries.cap_updaters();
    }

    /// Takes what a write changed away from `entries`. `contest` first sees each, with the paths that were written.
    fn take_from_others(
        &self,
        entries: &mut Entries,
        live: &Value,
        new: &Value,
        changes: &Changes,
        contest: &mut dyn FnMut(&Entry, &FieldSet),
    ) {
        let mut by_version = BTreeMap::new();
        entries.0.retain_mut(|entry| {
            let changes = match self.convert.filter(|_| entry.api_version != self.api_version) {
                None => Some(changes),
                Some(convert) => Option::as_ref(by_version.entry(entry.api_version.clone()).or_insert_with(|| {
                    let ((live, schema), (new, _)) =
                        (convert(live, &entry.api_version)?, convert(new, &entry.api_version)?);
                    // The real server knows what a custom resource's write resets in the writer's version alone.
                    let ignored = if schema.custom { &[] } else { self.ignored };
                    Some(Changes::between(&live, &new, Layout::of(&schema)).ignoring(ignored))
                })),
            };
            // An entry of a version that no longer exists means nothing.
            let Some(changes) = changes else { return false };
            contest(entry, &changes.written);
            entry.fields = entry.fields.difference(&changes.written).difference(&changes.removed);
            !entry.fields.is_empty()
        });
    }
}

/// Nobody owns what names an object, or what the server keeps in its metadata.
fn without_identity(fields: &FieldSet) -> FieldSet {
    static IDENTITY: LazyLock<FieldSet> = LazyLock::new(|| {
        let metadata = [
            "creationTimestamp",
            "generation",
            "managedFields",
            "name",
            "namespace",
            "resourceVersion",
            "selfLink",
            "uid",
        ];
        let top = ["apiVersion", "kind", "metadata"].map(|name| FieldSet::single(&[name]));
        let paths = top.into_iter().chain(metadata.map(|name| FieldSet::single(&["metadata", name])));
        paths.fold(FieldSet::default(), |all, path| all.union(&path))
    });
    fields.difference(&IDENTITY)
}
