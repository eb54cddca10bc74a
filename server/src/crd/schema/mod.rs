//! An `openAPIV3Schema`, compiled: the engine's [`Schema`], and beside it the keywords, defaults and rules.

mod cache;
mod compile;
mod faults;
mod field_path;
mod keywords;
mod rule;
mod structural;
mod validate;
mod vet;

use std::{collections::HashMap, sync::Arc};

pub(super) use cache::compiled;
pub(super) use field_path::resolve as resolve_field_path;
pub(super) use validate::Report;

use crate::{
    Str, Value,
    schema::{ListType, Schema, Shape},
    value::compare_keys,
};

/// One version's schema. Clusters share it.
pub(super) struct Compiled {
    /// No other compilation in this process has the same.
    pub id: u64,
    pub root: Node,
    /// The formats of strings that the server does not know, and warns of.
    pub unknown_formats: Vec<Str>,
}

/// One place in a schema.
pub(super) struct Node {
    pub schema: Arc<Schema>,
    /// The `type`, which may be empty.
    type_name: Str,
    keywords: Option<Box<keywords::Keywords>>,
    required: Vec<Str>,
    /// With the defaults of its own fields filled in.
    default: Option<Value>,
    rules: Vec<rule::Rule>,
    is_embedded: bool,
    /// Sorted by name.
    properties: Vec<(Str, Node)>,
    /// The items of a list, or the values of a map.
    element: Option<Box<Node>>,
    /// Whether there is a default, or a rule, here or below. The walks go nowhere else.
    has_defaults: bool,
    has_rules: bool,
}

impl Node {
    fn property(&self, name: &str) -> Option<&Node> {
        let index = self.properties.binary_search_by(|(known, _)| compare_keys(known, name)).ok()?;
        Some(&self.properties[index].1)
    }

    fn list_type(&self) -> &ListType {
        if let Shape::List(list) = &self.schema.shape { &list.list_type } else { &ListType::Atomic }
    }

    /// Fills in what is absent, and what is null where it may not be. Members shared with `stored` lack nothing.
    pub fn apply_defaults(&self, value: &mut Value, stored: &Value) {
        if let Some(defaulted) = self.defaulted(Some(value), stored) {
            *value = defaulted;
        }
    }

    /// The value with its defaults, or `None` if it lacks none and can stay shared.
    fn defaulted(&self, value: Option<&Value>, stored: &Value) -> Option<Value> {
        let mut changed = None::<Value>;
        match value {
            _ if !self.has_defaults => {}
            Some(Value::Null) if self.schema.nullable => {}
            None | Some(Value::Null) => return self.default.clone(),
            Some(whole @ Value::Map(map)) => {
                let declared = self.properties.iter().filter(|(_, node)| node.has_defaults);
                let others = self.element.iter().flat_map(|node| map.keys().map(move |key| (key, &**node)));
                for (key, node) in declared.map(|(key, node)| (key, node)).chain(others) {
                    let (member, stored) = (map.get(key), stored.get(key));
                    if !member.is_some_and(|member| member.is_shared_with(stored))
                        && let Some(member) = node.defaulted(member, stored)
                    {
                        changed.get_or_insert_with(|| whole.clone()).map_mut().insert(key, member);
                    }
                }
            }
            Some(whole @ Value::List(items)) => {
                for (index, item) in items.iter().enumerate() {
                    if let Some(item) = self.element.as_ref()?.defaulted(Some(item), &Value::Null) {
                        changed.get_or_insert_with(|| whole.clone()).list_mut().make_mut()[index] = item;
                    }
                }
            }
            Some(_) => {}
        }
        changed
    }

    /// For each item of a list, the old item with the same keys. Only a map list has any.
    fn old_items<'v>(&self, items: &[Value], old: Option<&'v Value>) -> Vec<Option<&'v Value>> {
        let (ListType::Map(keys), Some(Value::List(old))) = (self.list_type(), old) else { return Vec::new() };
        let is_in_place = |(item, old): (&Value, &Value)| keys.iter().all(|key| item.get(key) == old.get(key));
        if items.iter().zip(old).all(is_in_place) {
            return old.iter().map(Some).collect();
        }
        let by_keys: HashMap<_, _> = old.iter().rev().map(|item| (identity(item, keys).to_string(), item)).collect();
        items.iter().map(|item| by_keys.get(&identity(item, keys).to_string()).copied()).collect()
    }
}

/// The keys of an item of a map list.
fn identity(item: &Value, keys: &[Str]) -> Value {
    Value::Map(keys.iter().filter_map(|key| Some((key.clone(), item.map().get(key)?))).collect())
}
