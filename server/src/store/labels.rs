//! An index of a collection by label. A label is indexed once a selector asks for it, so writes pay for no other.

use imbl::{HashMap, OrdSet};

use super::Stored;
use crate::{LabelSelector, Str, Value};

/// Selectors on more labels than this fall back to a scan.
const MAX_LABELS: usize = 16;

/// For each label and each of its values, the keys of the objects that have it.
#[derive(Clone, Default)]
pub(super) struct LabelIndex(Vec<(Str, HashMap<Str, OrdSet<Str>>)>);

impl LabelIndex {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Indexes the labels that a selector requires.
    pub fn cover<'a, I: Iterator<Item = &'a Stored>>(&mut self, selector: &LabelSelector, objects: impl Fn() -> I) {
        for (label, _) in selector.required_labels() {
            if self.0.len() < MAX_LABELS && self.0.iter().all(|(known, _)| known != label) {
                let mut by_value = HashMap::<Str, OrdSet<Str>>::new();
                for (value, object) in objects().filter_map(|object| Some((object.labels.get(label)?, object))) {
                    by_value.entry(value.to_str()).or_default().insert(object.key.clone());
                }
                self.0.push((label.into(), by_value));
            }
        }
    }

    pub fn update(&mut self, key: &Str, old: Option<&Stored>, new: Option<&Stored>) {
        for (label, by_value) in &mut self.0 {
            let [before, after] = [old, new].map(|side| side?.labels.get(label).map(Value::to_str));
            if before == after {
                continue;
            }
            if let Some(value) = before
                && by_value.get_mut(&value).is_some_and(|keys| keys.remove(key).is_some() && keys.is_empty())
            {
                by_value.remove(&value);
            }
            if let Some(value) = after {
                by_value.entry(value).or_default().insert(key.clone());
            }
        }
    }

    /// The fewest keys among which are all that match, if the index can tell.
    pub fn narrow(&self, selector: &LabelSelector) -> Option<Option<&OrdSet<Str>>> {
        let known = selector.required_labels().filter_map(|(label, value)| {
            self.0.iter().find(|(known, _)| known == label).map(|(_, by_value)| by_value.get(value))
        });
        known.min_by_key(|keys| keys.map_or(0, OrdSet::len))
    }
}
