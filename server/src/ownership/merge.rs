//! Laying an applied configuration over an object, and pruning what its applier no longer wants.

use std::collections::HashMap;

use super::{
    layout::Layout,
    set::{FieldSet, children, is_included},
    step,
};
use crate::{
    schema::{ListShape, ObjectShape},
    value::{List, Map, Str, Value},
};

/// A null or empty container in `applied` removes nothing: only pruning does.
pub(super) fn merge(live: &Value, applied: &Value, layout: Layout<'_>) -> Value {
    changed(live, applied, layout).unwrap_or_else(|| live.clone())
}

/// `None` if `live` has it all already, and can stay shared.
fn changed(live: &Value, applied: &Value, layout: Layout<'_>) -> Option<Value> {
    match layout {
        _ if !layout.divides(live) || !layout.holds(applied) => (live != applied).then(|| applied.clone()),
        Layout::Members(object) => merge_members(live.map(), applied.map(), object).map(Value::Map),
        Layout::Items(list) if is_in_place(live.items(), applied.items(), list) => {
            let mut merged = None::<Value>;
            for (index, (item, applied)) in live.items().iter().zip(applied.items()).enumerate() {
                if let Some(item) = changed(item, applied, Layout::item(list)) {
                    merged.get_or_insert_with(|| live.clone()).list_mut().make_mut()[index] = item;
                }
            }
            merged
        }
        Layout::Items(list) => Some(merge_items(live.items(), applied.items(), list).into()),
        Layout::Whole => Some(applied.clone()),
    }
}

fn merge_members(live: &Map, applied: &Map, object: &ObjectShape) -> Option<Map> {
    let mut changes = Vec::new();
    for (key, applied) in applied.entries() {
        let change = match live.get(key) {
            Some(live @ (Value::Map(_) | Value::List(_))) => changed(live, applied, Layout::member(object, key)),
            Some(live) if live == applied => None,
            _ => Some(applied.clone()),
        };
        if let Some(change) = change {
            changes.push((key.clone(), change));
        }
    }
    (!changes.is_empty()).then(|| live.iter().cloned().chain(changes).collect())
}

/// Whether both lists have the same items in the same order, as they do whenever one applier keeps a list.
fn is_in_place(live: &[Value], applied: &[Value], list: &ListShape) -> bool {
    live.len() == applied.len() && live.iter().zip(applied).all(|(live, applied)| step::is_same(list, live, applied))
}

/// Applied items come out in their own order, and the others keep their places among them.
fn merge_items(live: &[Value], applied: &[Value], list: &ListShape) -> List {
    let step_of = |item| step::item(list, item).unwrap_or_default();
    let places: HashMap<Str, usize> = applied.iter().map(step_of).zip(0..).collect();
    let places: Vec<Option<usize>> = live.iter().map(|item| places.get(&step_of(item)).copied()).collect();
    let mut merged = applied.to_vec();
    let mut matches = vec![0_usize; applied.len()];
    for (item, place) in live.iter().zip(&places) {
        let Some(place) = *place else { continue };
        matches[place] += 1;
        // Stored duplicates give way to the one applied item.
        merged[place] =
            merge(if matches[place] == 1 { item } else { &Value::Null }, &applied[place], Layout::item(list));
    }
    let mut shared = (0..applied.len()).filter(|place| matches[*place] > 0).peekable();
    let (mut items, mut taken) = (List::with_capacity(live.len().max(applied.len())), 0);
    for (item, place) in live.iter().zip(places) {
        let end = match place {
            None => {
                items.push(item.clone());
                continue;
            }
            Some(place) if shared.next_if_eq(&place).is_some() => place + 1,
            Some(_) if shared.peek().is_none() => merged.len().min(taken + 1),
            Some(_) => continue,
        };
        items.extend_from_slice(&merged[taken..end]);
        taken = end;
    }
    items.extend_from_slice(&merged[taken..]);
    items
}

/// Removes from `object` what an applier had `before` and is not `owned` now, by it or by anyone.
///
/// A struct's field counts as owned if anything below it is. A list item or a map key must be owned itself.
pub(super) fn prune(object: &Value, layout: Layout<'_>, before: &FieldSet, owned: &FieldSet) -> Value {
    let pruned = before.0.as_ref().and_then(|before| prune_below(object, layout, before, owned.0.as_ref()));
    pruned.unwrap_or_else(|| object.clone())
}

enum Fate {
    Stays,
    Becomes(Value),
    Goes,
}

/// `None` if nothing goes. A container that loses all that it held becomes null.
fn prune_below(value: &Value, layout: Layout<'_>, before: &Map, owned: Option<&Map>) -> Option<Value> {
    if children(before).is_empty() || owned.is_some_and(|owned| owned.is_shared_with(before)) {
        return None;
    }
    let mut changed = false;
    let mut judge = |step: &str, part: &Value, layout: Layout<'_>, declared: bool| {
        let owned = owned.and_then(|owned| owned.get(step)).map(Value::map);
        let fate = before.get(step).map_or(Fate::Stays, |before| fate(part, layout, declared, before.map(), owned));
        changed |= !matches!(fate, Fate::Stays);
        match fate {
            Fate::Stays => Some(part.clone()),
            Fate::Becomes(part) => Some(part),
            Fate::Goes => None,
        }
    };
    let rest: Value = match layout {
        Layout::Whole => return None,
        Layout::Members(object) => {
            let mut members = Vec::new();
            for (key, member) in value.map() {
                let declared = object.property(key).is_some();
                let member = judge(&step::member(key), member, Layout::member(object, key), declared);
                members.extend(member.map(|member| (key.clone(), member)));
            }
            Map::from_sorted(members).into()
        }
        Layout::Items(list) => {
            let kept = |item| judge(&step::item(list, item).unwrap_or_default(), item, Layout::item(list), false);
            value.items().iter().filter_map(kept).collect()
        }
    };
    changed.then(|| if rest.is_empty() { Value::Null } else { rest })
}

fn fate(part: &Value, layout: Layout<'_>, declared: bool, before: &Map, owned: Option<&Map>) -> Fate {
    let owned = owned.filter(|owned| declared || is_included(owned));
    let is_empty_list = matches!((layout, part), (Layout::Items(_), Value::List(items)) if items.is_empty());
    if owned.is_none() && (declared || is_included(before)) && !(declared && is_empty_list) {
        return Fate::Goes;
    }
    prune_below(part, layout, before, owned).map_or(Fate::Stays, Fate::Becomes)
}
