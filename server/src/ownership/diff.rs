//! Which paths a write changed, and which an applied configuration claims.

use super::{
    layout::Layout,
    set::{FieldSet, LEAF, Node, node, self_marker},
    step,
};
use crate::{
    schema::{ListShape, ObjectShape},
    value::{Map, Str, Value},
};

/// The difference between two objects.
#[derive(Clone, Default)]
pub(super) struct Changes {
    /// What was added or given another value.
    pub written: FieldSet,
    pub removed: FieldSet,
}

impl Changes {
    pub fn between(old: &Value, new: &Value, layout: Layout<'_>) -> Changes {
        let (written, removed) = compare(old, new, layout);
        Changes { written: FieldSet(written), removed: FieldSet(removed) }
    }

    pub fn ignoring(self, paths: &[&str]) -> Changes {
        Changes { written: self.written.without_subtrees(paths), removed: self.removed.without_subtrees(paths) }
    }
}

/// The children of a written node and of a removed one, in the making.
#[derive(Default)]
struct Children {
    written: Vec<(Str, Value)>,
    removed: Vec<(Str, Value)>,
}

impl Children {
    fn add(&mut self, (written, removed): (Node, Node), step: impl Fn() -> Str) {
        if let Some(written) = written {
            self.written.push((step(), Value::Map(written)));
        }
        if let Some(removed) = removed {
            self.removed.push((step(), Value::Map(removed)));
        }
    }
}

fn compare(old: &Value, new: &Value, layout: Layout<'_>) -> (Node, Node) {
    let mut children = Children::default();
    match layout {
        _ if !layout.divides(old) && !layout.divides(new) => return (if old == new { None } else { LEAF }, None),
        Layout::Members(object) => compare_members(old.map(), new.map(), object, &mut children),
        Layout::Items(list) => compare_items(old.items(), new.items(), list, &mut children),
        Layout::Whole => {}
    }
    let changed_type = !layout.holds(old) || !layout.holds(new);
    (node(changed_type, children.written), node(false, children.removed))
}

fn compare_members(old: &Map, new: &Map, object: &ObjectShape, children: &mut Children) {
    for (key, old, new) in old.join(new) {
        let nodes = match (old, new) {
            (Some(Value::Map(old)), Some(Value::Map(new))) if old.is_shared_with(new) => continue,
            // Maps are left to the descent: testing them at each level would be quadratic in the depth.
            (Some(old), Some(new)) if !matches!(old, Value::Map(_)) && old == new => continue,
            (Some(old), Some(new)) => compare(old, new, Layout::member(object, key)),
            _ => (new.map(|new| all_of_member(object, key, new)), old.map(|old| all_of_member(object, key, old))),
        };
        children.add(nodes, || step::member(key));
    }
}

/// Items that share a key are owned together, as one value.
fn compare_items(old: &[Value], new: &[Value], list: &ListShape, children: &mut Children) {
    let layout = Layout::item(list);
    let both = by_step(list, old.iter().chain(new));
    for group in both.chunk_by(|a, b| a.step == b.step) {
        let nodes = match group.split_at(group.partition_point(|item| item.index < old.len())) {
            ([old], [new]) => compare(old.value, new.value, layout),
            (old, new) if old.iter().map(|item| item.value).eq(new.iter().map(|item| item.value)) => continue,
            ([_, _, ..], [_, _, ..]) => (LEAF, None),
            (old, new) => (all_of_group(new, layout), all_of_group(old, layout)),
        };
        children.add(nodes, || group[0].step.clone());
    }
}

struct Item<'a> {
    step: Str,
    index: usize,
    value: &'a Value,
}

/// Sorts items by step and then by place. One without a step has no owner.
fn by_step<'a>(list: &ListShape, items: impl Iterator<Item = &'a Value>) -> Vec<Item<'a>> {
    let name = |(index, value)| Some(Item { step: step::item(list, value).ok()?, index, value });
    let mut items: Vec<_> = items.enumerate().filter_map(name).collect();
    items.sort_by(|a, b| a.step.cmp(&b.step));
    items
}

fn all_of_group(group: &[Item<'_>], layout: Layout<'_>) -> Node {
    match group {
        [] => None,
        [only] => Some(all_of(only.value, layout)),
        _ => LEAF,
    }
}

fn all_of_member(object: &ObjectShape, key: &str, value: &Value) -> Map {
    match value {
        Value::Map(_) | Value::List(_) => all_of(value, Layout::member(object, key)),
        _ => Map::new(),
    }
}

/// A value's path and every path below it.
fn all_of(value: &Value, layout: Layout<'_>) -> Map {
    match layout {
        Layout::Members(object) if layout.divides(value) => {
            let mut children = Vec::with_capacity(value.map().len() + 1);
            children.push(self_marker());
            for (key, member) in value.map() {
                children.push((step::member(key), Value::Map(all_of_member(object, key, member))));
            }
            Map::from_sorted(children)
        }
        Layout::Items(list) => {
            let mut children = Children::default();
            compare_items(&[], value.items(), list, &mut children);
            node(true, children.written).unwrap_or_default()
        }
        _ => Map::new(),
    }
}

/// What applying `configuration` claims: values, list items and map keys, but not the structs and lists around them.
pub(super) fn claimed_by(configuration: &Value, layout: Layout<'_>) -> FieldSet {
    FieldSet(claims(configuration, layout, false))
}

fn claims(value: &Value, layout: Layout<'_>, included: bool) -> Node {
    let mut children = Vec::new();
    match (layout, value) {
        (Layout::Members(object), Value::Map(members)) if !members.is_empty() => {
            for (key, member) in members {
                let child = match member {
                    Value::Map(_) | Value::List(_) => {
                        claims(member, Layout::member(object, key), object.property(key).is_none())
                    }
                    _ => LEAF,
                };
                children.extend(child.map(|child| (step::member(key), Value::Map(child))));
            }
        }
        (Layout::Items(list), Value::List(items)) => {
            for group in by_step(list, items.iter()).chunk_by(|a, b| a.step == b.step) {
                let child = if let [only] = group { claims(only.value, Layout::item(list), true) } else { LEAF };
                children.push((group[0].step.clone(), child.into()));
            }
        }
        _ => return LEAF,
    }
    node(included, children)
}
