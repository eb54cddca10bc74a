//! What has changed since a [`Snapshot`](crate::Snapshot).

use std::fmt;

use kubefake_server::{Difference, Value};

use super::{
    Object,
    object::{Address, to_yaml},
};

/// The objects that were added, changed or removed. It prints each added one as YAML, and each changed field.
#[must_use]
pub struct Diff(Vec<Difference>);

/// One object that a [`Diff`] should have.
#[derive(Clone)]
pub struct Expected(Fate, Address);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Added,
    Changed,
    Removed,
}

/// The object with this key was added.
#[track_caller]
pub fn added<K: Object>(key: &str) -> Expected {
    Expected(Fate::Added, Address::of::<K>(key))
}

/// The object with this key was changed.
#[track_caller]
pub fn changed<K: Object>(key: &str) -> Expected {
    Expected(Fate::Changed, Address::of::<K>(key))
}

/// The object with this key was removed.
#[track_caller]
pub fn removed<K: Object>(key: &str) -> Expected {
    Expected(Fate::Removed, Address::of::<K>(key))
}

impl Diff {
    pub(super) fn new(differences: Vec<Difference>) -> Diff {
        Diff(differences)
    }

    /// Leaves out a kind, such as Events.
    pub fn ignoring<K: Object>(mut self) -> Diff {
        self.0.retain(|difference| !difference.is_of(&K::group(&()), &K::plural(&())));
        self
    }

    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has this one.
    pub fn contains(&self, expected: &Expected) -> bool {
        self.0.iter().any(|difference| expected.describes(difference))
    }

    /// Fails, showing the differences, if there are any.
    #[track_caller]
    pub fn assert_empty(&self) {
        self.assert_only([]);
    }

    /// Fails, showing what is missing and what is unexpected, unless it has exactly these, in any order.
    #[track_caller]
    pub fn assert_only(&self, expected: impl IntoIterator<Item = Expected>) {
        let expected = Vec::from_iter(expected);
        let missing = expected.iter().filter(|one| !self.contains(one)).map(|one| format!("missing: {one:?}\n"));
        let is_unexpected = |difference: &&Difference| !expected.iter().any(|one| one.describes(difference));
        let unexpected =
            self.0.iter().filter(is_unexpected).map(|difference| format!("unexpected: {}", describe(difference)));
        let problems: String = missing.chain(unexpected).collect();
        assert!(problems.is_empty(), "the differences are not as expected\n{problems}");
    }
}

impl Expected {
    fn describes(&self, difference: &Difference) -> bool {
        let Expected(fate, Address { group, plural, namespace, name, .. }) = self;
        let is_named =
            difference.new.iter().chain(&difference.old).any(|it| (it.namespace(), it.name()) == (namespace, name));
        is_named && *fate == Fate::of(difference) && difference.is_of(group, plural)
    }
}

impl Fate {
    fn of(difference: &Difference) -> Fate {
        match (&difference.old, &difference.new) {
            (None, _) => Fate::Added,
            (_, None) => Fate::Removed,
            _ => Fate::Changed,
        }
    }

    fn as_str(self) -> &'static str {
        ["added", "changed", "removed"][self as usize]
    }
}

fn describe(difference: &Difference) -> String {
    let fate = Fate::of(difference);
    let [old, new] =
        [&difference.old, &difference.new].map(|side| side.as_ref().map(|it| it.to_value()).unwrap_or_default());
    let object = if fate == Fate::Removed { &old } else { &new };
    let slash = if object.namespace().is_empty() { "" } else { "/" };
    let details: String = match fate {
        Fate::Added => to_yaml(&new).lines().map(|line| format!("  + {line}\n")).collect(),
        Fate::Changed => changed_fields(&old, &new).iter().map(Field::to_string).collect(),
        Fate::Removed => String::new(),
    };
    format!("{} {} {}{slash}{}\n{details}", fate.as_str(), object.get("kind").str(), object.namespace(), object.name())
}

/// A field that differs between two states of an object.
pub(super) struct Field<'a> {
    pub path: String,
    old: &'a Value,
    new: &'a Value,
}

/// Leaves out the two fields that only follow from other changes.
pub(super) fn changed_fields<'a>(old: &'a Value, new: &'a Value) -> Vec<Field<'a>> {
    let mut found = Vec::new();
    let mut pending = vec![Field { path: String::new(), old, new }];
    while let Some(Field { path, old, new }) = pending.pop() {
        match (old, new) {
            _ if old == new || ["metadata.resourceVersion", "metadata.managedFields"].contains(&path.as_str()) => {}
            (Value::Map(before), Value::Map(after)) => {
                let dot = if path.is_empty() { "" } else { "." };
                let keys = before.keys().chain(after.keys().filter(|key| !before.contains_key(key)));
                pending.extend(keys.map(|key| Field {
                    path: format!("{path}{dot}{key}"),
                    old: old.get(key),
                    new: new.get(key),
                }));
            }
            (Value::List(before), Value::List(after)) if before.len() == after.len() => {
                let items = before.iter().zip(after).enumerate();
                pending.extend(items.map(|(index, (old, new))| Field { path: format!("{path}[{index}]"), old, new }));
            }
            _ => found.push(Field { path, old, new }),
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sides = [('-', self.old), ('+', self.new)].into_iter().filter(|(_, value)| value.is_set());
        sides.try_for_each(|(sign, value)| writeln!(formatter, "  {sign} {}: {value}", self.path))
    }
}

impl fmt::Debug for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.0.as_str(), self.1)
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|difference| formatter.write_str(&describe(difference)))
    }
}

impl fmt::Debug for Diff {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
