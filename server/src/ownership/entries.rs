//! The entries of `metadata.managedFields`: reading, capping and writing them.

use std::collections::HashMap;

use super::set::FieldSet;
use crate::{
    go::quote,
    value::{Map, Str, Value},
};

const MAX_UPDATERS: usize = 10;
const FOLDED_UPDATERS: &str = "ancient-changes";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Apply,
    Update,
}

/// What one manager owns.
#[derive(Clone)]
pub(super) struct Entry {
    pub manager: Str,
    pub operation: Operation,
    pub api_version: Str,
    pub subresource: Str,
    /// Empty if the manager never changed the object.
    pub time: Str,
    pub fields: FieldSet,
}

impl Entry {
    /// What makes a manager. An applier stays the same one when it moves to another version.
    pub fn identity(&self) -> (&str, Operation, &str, &str) {
        let version = if self.operation == Operation::Update { &*self.api_version } else { "" };
        (&self.manager, self.operation, version, &self.subresource)
    }

    /// The manager as conflicts name it.
    pub fn describe(&self) -> String {
        let mut text = quote(&self.manager);
        if !self.subresource.is_empty() {
            text += &format!(" with subresource {}", quote(&self.subresource));
        }
        if self.operation == Operation::Update {
            text += &format!(" using {}", self.api_version);
        }
        text
    }

    fn read(entry: &Value, fields: FieldSet) -> Option<Entry> {
        let operation = match entry.get("operation").str() {
            "Apply" => Operation::Apply,
            "Update" => Operation::Update,
            _ => return None,
        };
        let text = |key| entry.get(key).to_str();
        let api_version = text("apiVersion");
        (!api_version.is_empty() && entry.get("fieldsType") == "FieldsV1").then(|| Entry {
            manager: text("manager"),
            operation,
            api_version,
            subresource: text("subresource"),
            time: text("time"),
            fields,
        })
    }

    fn write(&self) -> Value {
        let operation = if self.operation == Operation::Apply { "Apply" } else { "Update" };
        let mut members = Vec::with_capacity(7);
        members.push((Str::new_static("apiVersion"), Value::from(&self.api_version)));
        members.push((Str::new_static("fieldsType"), Str::new_static("FieldsV1").into()));
        members.push((Str::new_static("fieldsV1"), self.fields.to_tree()));
        let operation = &Str::new_static(operation);
        for (key, text) in [
            ("manager", &self.manager),
            ("operation", operation),
            ("subresource", &self.subresource),
            ("time", &self.time),
        ] {
            if !text.is_empty() {
                members.push((Str::new_static(key), text.into()));
            }
        }
        Map::from_sorted(members).into()
    }
}

/// An object's managers, each once.
#[derive(Default)]
pub(super) struct Entries(pub Vec<Entry>);

impl Entries {
    /// Reads a stored list, whose trees need no checking. If an entry is unreadable there are none.
    pub fn stored(list: &Value) -> Entries {
        Entries::read(list, |tree| Some(FieldSet::stored(tree))).unwrap_or_default()
    }

    /// Reads a list that a client sent.
    pub fn parse(list: &Value) -> Option<Entries> {
        Entries::read(list, FieldSet::parse)
    }

    fn read(list: &Value, fields: fn(&Value) -> Option<FieldSet>) -> Option<Entries> {
        let mut entries = Vec::with_capacity(list.items().len() + 1);
        // Backwards, so that of two entries for one manager the later is kept.
        for entry in list.items().iter().rev() {
            entries.push(Entry::read(entry, fields(entry.get("fieldsV1"))?)?);
        }
        entries.sort_by(|a, b| a.identity().cmp(&b.identity()));
        entries.dedup_by(|a, b| a.identity() == b.identity());
        Some(Entries(entries))
    }

    /// Takes out the entry of the same manager as `like`.
    pub fn take(&mut self, like: &Entry) -> Option<Entry> {
        let index = self.0.iter().position(|entry| entry.identity() == like.identity())?;
        Some(self.0.remove(index))
    }

    /// Folds the oldest updaters into one entry for each version, until few enough are left.
    pub fn cap_updaters(&mut self) {
        let updaters = self.0.iter().filter(|entry| entry.operation == Operation::Update).count();
        let mut excess = updaters.saturating_sub(MAX_UPDATERS);
        if excess == 0 {
            return;
        }
        let is_fold = |entry: &Entry| entry.manager == FOLDED_UPDATERS && entry.subresource.is_empty();
        self.0.sort_by(|a, b| (&a.time, a.identity()).cmp(&(&b.time, b.identity())));
        let mut folds: HashMap<Str, usize> = HashMap::new();
        let mut kept: Vec<Entry> = Vec::new();
        for entry in std::mem::take(&mut self.0) {
            let foldable = entry.operation == Operation::Update && (excess > 0 || is_fold(&entry));
            let index =
                if foldable { *folds.entry(entry.api_version.clone()).or_insert(kept.len()) } else { kept.len() };
            match kept.get_mut(index) {
                Some(fold) if excess > 0 || is_fold(fold) => {
                    (fold.manager, fold.subresource) = (Str::new_static(FOLDED_UPDATERS), Str::default());
                    (fold.fields, fold.time) = (fold.fields.union(&entry.fields), entry.time);
                    excess = excess.saturating_sub(1);
                }
                _ => kept.push(entry),
            }
        }
        self.0 = kept;
    }

    /// The list to store, or null. Appliers come first, and then the order is by time and name.
    pub fn write(mut self) -> Value {
        self.0.retain(|entry| !entry.fields.is_empty());
        self.0.sort_by(|a, b| {
            let rank = |entry: &Entry| (entry.operation, entry.time.clone(), entry.manager.clone());
            rank(a).cmp(&rank(b)).then_with(|| (&a.api_version, &a.subresource).cmp(&(&b.api_version, &b.subresource)))
        });
        if self.0.is_empty() { Value::Null } else { self.0.iter().map(Entry::write).collect() }
    }
}
