//! A map kept as a shared, sorted array.

use std::{cmp::Ordering, fmt};

use ecow::EcoVec;

use super::{Str, Value};

/// The members of a JSON object, sorted by key. A clone shares them until one side writes.
///
/// An insert or a removal moves the later entries, so build a large map with `collect` and thin it with `retain`.
#[derive(Clone, Default)]
pub struct Map(EcoVec<(Str, Value)>);

impl Map {
    /// An empty map. It does not allocate.
    pub const fn new() -> Map {
        Map(EcoVec::new())
    }

    /// Takes entries whose keys already rise strictly.
    pub(crate) fn from_sorted(entries: impl IntoIterator<Item = (Str, Value)>) -> Map {
        Map(entries.into_iter().collect())
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| compare_keys(candidate, key))
    }

    /// The value under a key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let entries = self.entries();
        if entries.len() > 16 {
            return self.position(key).ok().map(|index| &entries[index].1);
        }
        // Most keys differ in length, so in a small map a scan beats a search.
        let mut index = 0;
        while index < entries.len() {
            if entries[index].0.as_str() == key {
                return Some(&entries[index].1);
            }
            index += 1;
        }
        None
    }

    /// The value under a key, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let index = self.position(key).ok()?;
        Some(&mut self.0.make_mut()[index].1)
    }

    /// Whether the key is there, even with a null value.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The value under a key, which is added as null if absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, (Str::new(key), Value::Null));
            index
        });
        &mut self.0.make_mut()[index].1
    }

    /// Sets the value under a key.
    pub fn insert(&mut self, key: &str, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    /// Takes a key out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).ok().map(|index| self.0.remove(index).1)
    }

    /// Keeps the entries that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &mut Value) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// All entries, by key.
    pub fn entries(&self) -> &[(Str, Value)] {
        &self.0
    }

    /// Iterates over the entries, by key.
    pub fn iter(&self) -> std::slice::Iter<'_, (Str, Value)> {
        self.0.iter()
    }

    /// Iterates over the entries, to change their values.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    /// Iterates over the keys, in order.
    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.iter().map(|(key, _)| key)
    }

    /// Iterates over the values, by key.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.iter().map(|(_, value)| value)
    }

    /// Every key of either map, in order, with its value on each side.
    pub fn join<'a>(
        &'a self,
        other: &'a Map,
    ) -> impl Iterator<Item = (&'a Str, Option<&'a Value>, Option<&'a Value>)> + 'a {
        let (mut left, mut right) = (self.entries(), other.entries());
        std::iter::from_fn(move || {
            let order = match (left, right) {
                ([], []) => return None,
                ([a, ..], [b, ..]) => compare_keys(&a.0, &b.0),
                (_, []) => Ordering::Less,
                ([], _) => Ordering::Greater,
            };
            let a = if order.is_le() { left.split_off_first() } else { None };
            let b = if order.is_ge() { right.split_off_first() } else { None };
            Some((&a.or(b)?.0, a.map(|entry| &entry.1), b.map(|entry| &entry.1)))
        })
    }

    /// Whether both are one allocation, which makes them equal without a look inside.
    pub fn is_shared_with(&self, other: &Map) -> bool {
        std::ptr::eq(self.entries(), other.entries())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Orders keys as `str::cmp` does. Keys are short and differ early, where a call to `memcmp` costs more than a loop.
pub(crate) fn compare_keys(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut index = 0;
    while index < 4 && index < a.len() && index < b.len() {
        if a[index] != b[index] {
            return if a[index] < b[index] { Ordering::Less } else { Ordering::Greater };
        }
        index += 1;
    }
    a.cmp(b)
}

/// Of several entries with one key, the last wins.
impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<EcoVec<_>>().into()
    }
}

impl From<EcoVec<(Str, Value)>> for Map {
    fn from(mut entries: EcoVec<(Str, Value)>) -> Map {
        let rises = |a: &(Str, Value), b: &(Str, Value)| compare_keys(&a.0, &b.0).is_lt();
        if !entries.is_sorted_by(rises) {
            entries.make_mut().sort_by(|a, b| compare_keys(&a.0, &b.0));
        }
        if entries.is_sorted_by(rises) {
            return Map(entries);
        }
        Map::from_sorted(entries.chunk_by(|a, b| a.0 == b.0).filter_map(|run| run.last().cloned()))
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = &'a (Str, Value);
    type IntoIter = std::slice::Iter<'a, (Str, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.is_shared_with(other) || self.0 == other.0
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Map(self.clone()).fmt(formatter)
    }
}
