//! The objects of one resource, in the order that lists have.

use std::{ops::Bound, sync::Arc};

use imbl::OrdMap;

use super::{Stored, labels::LabelIndex};
use crate::{LabelSelector, Str};

/// A collection this small is scanned faster than an index is kept.
const SMALL: usize = 64;

pub(crate) type Found<'a> = Box<dyn Iterator<Item = &'a Arc<Stored>> + Send + 'a>;

/// A clone costs nothing.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    by_key: OrdMap<Str, Arc<Stored>>,
    by_label: Arc<LabelIndex>,
}

impl Objects {
    pub fn get(&self, key: &str) -> Option<&Arc<Stored>> {
        self.by_key.get(key)
    }

    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    /// The objects of one namespace or, if it is empty, of all.
    pub fn within(&self, namespace: &str) -> impl Iterator<Item = &Arc<Stored>> + use<'_> {
        self.after(namespace, "")
    }

    /// Like `within`, for the objects whose keys follow `key`.
    pub fn after(&self, namespace: &str, key: &str) -> impl Iterator<Item = &Arc<Stored>> + use<'_> {
        self.by_key.range::<_, Str>(keys_after(namespace, key)).map(|(_, object)| object)
    }

    /// Like `after`, for the objects that a selector matches.
    pub fn matching<'a>(&'a self, namespace: &str, key: &str, selector: &'a LabelSelector) -> Found<'a> {
        let matches = |object: &&Arc<Stored>| selector.matches(&object.labels);
        match self.by_label.narrow(selector) {
            Some(keys) => {
                let keys = keys.map(|keys| keys.range::<_, Str>(keys_after(namespace, key)));
                Box::new(keys.into_iter().flatten().filter_map(|key| self.get(key)).filter(matches))
            }
            None => Box::new(self.after(namespace, key).filter(matches)),
        }
    }

    pub(super) fn index_labels(&mut self, selector: &LabelSelector) {
        if self.len() > SMALL {
            Arc::make_mut(&mut self.by_label).cover(selector, || self.by_key.values().map(|object| &**object));
        }
    }

    pub(super) fn put(&mut self, key: &Str, object: Option<&Arc<Stored>>) {
        let old = match object {
            Some(object) => self.by_key.insert(key.clone(), object.clone()),
            None => self.by_key.remove(key),
        };
        let [old, new] = [old.as_ref(), object].map(|side| side.map(|object| &**object));
        if !self.by_label.is_empty() && old.map(|old| &old.labels) != new.map(|new| &new.labels) {
            Arc::make_mut(&mut self.by_label).update(key, old, new);
        }
    }
}

fn keys_after(namespace: &str, key: &str) -> (Bound<Str>, Bound<Str>) {
    let (start, end) = match namespace {
        "" => (key.into(), Bound::Unbounded),
        // `0` is the character after `/`.
        _ => (Str::from(format!("{namespace}/")).max(key.into()), Bound::Excluded(format!("{namespace}0").into())),
    };
    (Bound::Excluded(start), end)
}
