//! Changing a value in place. Paths are keys joined by dots.

use super::{List, Map, Value, split_first};

impl Value {
    /// The map, which takes the place of anything else that was here.
    pub fn map_mut(&mut self) -> &mut Map {
        if !matches!(self, Value::Map(_)) {
            *self = Value::Map(Map::new());
        }
        let Value::Map(map) = self else { unreachable!("just made a map") };
        map
    }

    /// The list, which takes the place of anything else that was here.
    pub fn list_mut(&mut self) -> &mut List {
        if !matches!(self, Value::List(_)) {
            *self = Value::List(List::new());
        }
        let Value::List(items) = self else { unreachable!("just made a list") };
        items
    }

    /// The value at a path, which is added as null, with its parents, if absent.
    pub fn at_mut(&mut self, path: &str) -> &mut Value {
        match split_first(path) {
            Some((key, rest)) => self.map_mut().entry(key).at_mut(rest),
            None => self.map_mut().entry(path),
        }
    }

    /// The value at a path, unless it is null or absent.
    pub fn existing(&mut self, path: &str) -> Option<&mut Value> {
        self.at(path).is_set().then(|| self.at_mut(path))
    }

    /// The items of the list at a path, or none.
    pub fn items_mut(&mut self, path: &str) -> &mut [Value] {
        match self.existing(path) {
            Some(Value::List(items)) => items.make_mut(),
            _ => &mut [],
        }
    }

    /// Sets the value at a path, adding its parents. Null removes it.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Value {
        match value.into() {
            Value::Null => drop(self.remove(path)),
            value => *self.at_mut(path) = value,
        }
        self
    }

    /// Sets the value at a path if that is null or absent.
    pub fn or_set(&mut self, path: &str, value: impl Into<Value>) -> &mut Value {
        if self.at(path).is_null() { self.set(path, value) } else { self }
    }

    /// Makes the value at a path what it is in `source`, absent included.
    pub fn copy_from(&mut self, source: &Value, path: &str) -> &mut Value {
        self.set(path, source.at(path))
    }

    /// Replaces each member that equals `other`'s by a share of that, so that later comparisons need not look inside.
    pub(crate) fn share_members_with(&mut self, other: &Value) {
        for (key, theirs) in other.map().iter().filter(|(_, theirs)| theirs.as_map().is_some()) {
            if self.get(key) == theirs {
                self.map_mut().insert(key, theirs);
            }
        }
    }

    /// Takes out the value at a path, and returns it or null.
    pub fn remove(&mut self, path: &str) -> Value {
        let (parent, key) = split_last(path);
        // Looking first leaves the tree shared if there is nothing to take.
        match parent {
            Some(parent) if self.at(parent).map().contains_key(key) => self.at_mut(parent).map_mut().remove(key),
            None if let Value::Map(map) = self => map.remove(key),
            _ => None,
        }
        .unwrap_or_default()
    }

    /// Appends to the list at a path, which is added if absent.
    pub fn push(&mut self, path: &str, item: impl Into<Value>) -> &mut Value {
        self.at_mut(path).list_mut().push(item.into());
        self
    }

    /// Keeps the items of the list at a path that `keep` accepts, and removes the list if none is left.
    pub fn retain_items(&mut self, path: &str, mut keep: impl FnMut(&Value) -> bool) -> &mut Value {
        let kept: List = self.at(path).items().iter().filter(|item| keep(item)).cloned().collect();
        self.set(path, (!kept.is_empty()).then_some(kept))
    }

    /// Adds or replaces one of `status.conditions`. Its `lastTransitionTime` becomes `now` if its status is new.
    pub fn set_condition(&mut self, mut condition: Value, now: &str) -> &mut Value {
        let conditions = self.at_mut("status.conditions").list_mut();
        let index = conditions.iter().position(|known| known.get("type") == condition.get("type"));
        let unchanged =
            index.map(|index| &conditions[index]).filter(|known| known.get("status") == condition.get("status"));
        condition.set(
            "lastTransitionTime",
            unchanged.map_or(now, |known| known.get("lastTransitionTime").as_str().unwrap_or(now)),
        );
        match index {
            Some(index) => conditions.make_mut()[index] = condition,
            None => conditions.push(condition),
        }
        self
    }
}

fn split_last(path: &str) -> (Option<&str>, &str) {
    let mut key = path;
    while let Some((_, rest)) = split_first(key) {
        key = rest;
    }
    ((key.len() < path.len()).then(|| &path[..path.len() - key.len() - 1]), key)
}
