//! How a strategic merge patch identifies the items of a list, and the order in which it leaves them.

use std::collections::HashMap;

use crate::{
    ApiError, Result, go,
    value::{Str, Value},
};

/// What tells items apart: the value under a merge key, or without one the item itself.
#[derive(Clone, Copy)]
pub(super) struct MergeKey<'a>(pub Option<&'a str>);

/// An item's identity, in a form that hashes.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Text(Str),
    Json(String),
}

impl MergeKey<'_> {
    pub fn of(self, item: &Value) -> Identity {
        match self.0.map_or(item, |key| item.get(key)) {
            Value::String(text) => Identity::Text(text.clone()),
            other => Identity::Json(other.to_string()),
        }
    }

    /// The identity of an item that must state one.
    pub fn required(self, item: &Value) -> Result<Identity> {
        match (self.0, item) {
            (Some(key), Value::Map(map)) if !map.contains_key(key) => Err(ApiError::plain(format_args!(
                "map: {} does not contain declared merge key: {key}",
                go::print(item)
            ))),
            (None, _) | (_, Value::Map(_)) => Ok(self.of(item)),
            _ => Err(wrong_type("map[string]interface {}", item)),
        }
    }

    /// Where each identity first occurs.
    pub fn positions(self, items: &[Value]) -> HashMap<Identity, usize> {
        items.iter().enumerate().rev().map(|(index, item)| (self.of(item), index)).collect()
    }

    /// Puts the items that `wanted` names in its order. Each of the others goes before the first named item that it
    /// preceded in `stored`, or else at the end.
    pub fn arrange(self, items: Vec<Value>, wanted: &[Value], stored: &[Value]) -> Result<Value> {
        for item in wanted {
            self.required(item)?;
        }
        let (wanted, stored) = (self.positions(wanted), self.positions(stored));
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let identity = self.required(&item)?;
            let was_at = stored.get(&identity).copied();
            match wanted.get(&identity) {
                Some(rank) => named.push((*rank, was_at, item)),
                None => others.push((was_at, item)),
            }
        }
        named.sort_by_key(|(rank, ..)| *rank);
        others.sort_by_key(|(was_at, _)| *was_at);
        let mut others = others.into_iter().peekable();
        let mut arranged = Vec::new();
        for (_, was_at, item) in named {
            while let Some((_, other)) = others.next_if(|(other_at, _)| other_at.is_some() && *other_at < was_at) {
                arranged.push(other);
            }
            arranged.push(item);
        }
        Ok(arranged.into_iter().chain(others.map(|(_, other)| other)).collect())
    }
}

pub(super) fn wrong_type(expected: &str, found: &Value) -> ApiError {
    ApiError::plain(format_args!("expected a {expected}, but received a {}", go::type_name(found)))
}
