//! A map kept as a shared, sorted array.

use std::{
    cmp::Ordering,
    fmt,
    sync::{Arc, OnceLock},
};

use ecow::EcoVec;

use super::{Piece, Str, Value};

type Entries = EcoVec<(Str, Value)>;

/// The members of a JSON object, sorted by key. A clone shares them until one side writes.
///
/// An insert or a removal moves the later entries, so build a large map with `collect` and thin it with `retain`.
#[derive(Clone)]
pub struct Map(Members);

#[derive(Clone)]
enum Members {
    Plain(Entries),
    Sealed(Arc<Sealed>),
}

/// A map whose JSON is known. It is parsed when it is first looked into, and a change makes it plain.
struct Sealed {
    piece: Piece,
    entries: OnceLock<Entries>,
}

impl Sealed {
    fn open(&self) -> &Entries {
        self.entries.get_or_init(|| std::mem::take(self.piece.open_after(b"").map_mut().plain()))
    }
}

impl Map {
    /// An empty map. It does not allocate.
    pub const fn new() -> Map {
        Map(Members::Plain(EcoVec::new()))
    }

    /// Takes entries whose keys already rise strictly.
    pub(crate) fn from_sorted(entries: Vec<(Str, Value)>) -> Map {
        // This is one `memcpy`, where collecting into an `EcoVec` checks its header for each entry.
        Map(Members::Plain(entries.into()))
    }

    /// The map whose JSON is this piece.
    pub(super) fn sealed(piece: &Piece) -> Map {
        Map(Members::Sealed(Arc::new(Sealed { piece: piece.clone(), entries: OnceLock::new() })))
    }

    /// Takes note that this piece is its JSON.
    pub(super) fn seal(&mut self, piece: &Piece) {
        if let Members::Plain(entries) = &mut self.0 {
            let entries = std::mem::take(entries).into();
            self.0 = Members::Sealed(Arc::new(Sealed { piece: piece.clone(), entries }));
        }
    }

    /// Its JSON, if that is known.
    pub(super) fn piece(&self) -> Option<&Piece> {
        if let Members::Sealed(sealed) = &self.0 { Some(&sealed.piece) } else { None }
    }

    /// The entries, to change.
    fn plain(&mut self) -> &mut Entries {
        if let Members::Sealed(sealed) = &self.0 {
            self.0 = Members::Plain(sealed.open().clone());
        }
        let Members::Plain(entries) = &mut self.0 else { unreachable!("just made plain") };
        entries
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.entries().binary_search_by(|(candidate, _)| compare_keys(candidate, key))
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

    /// Whether the key is there, even with a null value.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The value under a key, which is added as null if absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let index = self.position(key).unwrap_or_else(|index| {
            self.plain().insert(index, (Str::new(key), Value::Null));
            index
        });
        &mut self.plain().make_mut()[index].1
    }

    /// Sets the value under a key.
    pub fn insert(&mut self, key: &str, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    /// Takes a key out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).ok().map(|index| self.plain().remove(index).1)
    }

    /// Keeps the entries that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &mut Value) -> bool) {
        self.plain().retain(|(key, value)| keep(key, value));
    }

    /// All entries, by key.
    pub fn entries(&self) -> &[(Str, Value)] {
        match &self.0 {
            Members::Plain(entries) => entries.as_slice(),
            Members::Sealed(sealed) => sealed.open(),
        }
    }

    /// Iterates over the entries, by key.
    pub fn iter(&self) -> std::slice::Iter<'_, (Str, Value)> {
        self.entries().iter()
    }

    /// Iterates over the entries, to change their values.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.plain().make_mut().iter_mut().map(|(key, value)| (&*key, value))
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
        match (&self.0, &other.0) {
            (Members::Plain(ours), Members::Plain(theirs)) => std::ptr::eq(ours.as_slice(), theirs.as_slice()),
            (Members::Sealed(ours), Members::Sealed(theirs)) => ours.piece.is_shared_with(&theirs.piece),
            _ => false,
        }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        matches!(&self.0, Members::Plain(entries) if entries.is_empty())
    }
}

/// A plain loop, because `is_sorted_by` goes through several layers of iterators in unoptimised builds.
pub(super) fn rise_strictly(mut entries: &[(Str, Value)]) -> bool {
    while let [(key, _), rest @ ..] = entries {
        match rest {
            [(next, _), ..] if compare_keys(key, next).is_ge() => return false,
            _ => entries = rest,
        }
    }
    true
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

impl Default for Map {
    fn default() -> Map {
        Map::new()
    }
}

/// Of several entries with one key, the last wins.
impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        let mut entries: Vec<_> = entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        if !rise_strictly(&entries) {
            entries.reverse();
            entries.sort_by(|a, b| compare_keys(&a.0, &b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Map::from_sorted(entries)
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
        match (self.piece(), other.piece()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.is_shared_with(other) || self.entries() == other.entries(),
        }
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Map(self.clone()).fmt(formatter)
    }
}
