//! Strategic merge patch: a merge patch that merges lists by the schema's keys and obeys `$` directives.

use std::{
    collections::{BTreeMap, HashSet},
    mem::discriminant,
};

use super::{
    order::{MergeKey, wrong_type},
    rejected,
};
use crate::{
    ApiError, Result, go,
    schema::{ANY, Property, Schema, Shape},
    value::{Map, Str, Value},
};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM: &str = "$deleteFromPrimitiveList";

/// Applies `patch`, a map, to an object of a built-in kind.
pub(crate) fn apply(original: &Value, patch: &Value, schema: &Schema) -> Result<Value> {
    let changes = patch.map();
    if let Some(directive) = changes.get(PATCH) {
        return replace_or_empty(directive, patch);
    }
    let mut members = retained(original.map(), changes)?;
    let ordered = set_orders(&mut members, changes, schema)?;
    for (key, change) in changes {
        if key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM) || ordered.contains(&**key)
        {
            continue;
        }
        let merged = match members.get(key) {
            Some(value) => merge_member(value, change, schema, key)?,
            None => fresh(change),
        };
        match merged {
            Some(value) => members.insert(key.clone(), value),
            None => members.remove(key),
        };
    }
    delete_from_lists(&mut members, changes)?;
    Ok(Map::from_sorted(members.into_iter().collect()).into())
}

type Members = BTreeMap<Str, Value>;

fn replace_or_empty(directive: &Value, patch: &Value) -> Result<Value> {
    match directive.str() {
        "replace" => Ok(Map::from_sorted(patch.map().iter().filter(|(key, _)| key != PATCH).cloned().collect()).into()),
        "delete" => Ok(Map::new().into()),
        _ => Err(unknown_directive(directive, patch)),
    }
}

fn unknown_directive(directive: &Value, patch: &Value) -> ApiError {
    ApiError::plain(format_args!("unknown patch type: {} in map: {}", go::print(directive), go::print(patch)))
}

/// The members of `original` that `$retainKeys`, if there is one, spares.
fn retained(original: &Map, changes: &Map) -> Result<Members> {
    let Some(listed) = changes.get(RETAIN_KEYS) else { return Ok(original.iter().cloned().collect()) };
    let names: HashSet<&str> = listed.items().iter().map(Value::str).collect();
    let is_directive = |key: &str| key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM);
    let sets_others =
        changes.iter().any(|(key, value)| value.is_set() && !is_directive(key) && !names.contains(&**key));
    if sets_others || !matches!(listed, Value::List(_)) {
        return Err(ApiError::bad_request("invalid patch format of retainKeys"));
    }
    Ok(original.iter().filter(|(key, _)| names.contains(&**key)).cloned().collect())
}

/// The field that a key such as `$setElementOrder/env` is about.
fn subject<'a>(key: &'a str, directive: &str, format: &str) -> Result<&'a str> {
    let name = key.strip_prefix(directive).and_then(|rest| rest.strip_prefix('/'));
    name.ok_or_else(|| ApiError::bad_request(format_args!("invalid patch format of {format}")))
}

/// Merges and orders the lists that have a `$setElementOrder`, and returns their names.
fn set_orders<'a>(members: &mut Members, changes: &'a Map, schema: &Schema) -> Result<HashSet<&'a str>> {
    let mut ordered = HashSet::new();
    for (key, order) in changes.iter().filter(|(key, _)| key.starts_with(SET_ORDER)) {
        let order = list(order)?;
        let name = subject(key, SET_ORDER, "setElementOrder list")?;
        let (stored, change) = (members.get(name).map(list).transpose()?, changes.get(name).map(list).transpose()?);
        let property = property(schema, name)?;
        let merge_key = MergeKey(property.patch.merge_key.as_deref());
        check_order(change.unwrap_or_default(), order, merge_key)?;
        let (items, former) = match (stored, change) {
            (None, None) => continue,
            (Some(stored), None) => (stored.to_vec(), stored.to_vec()),
            (None, Some(change)) => (change.iter().filter_map(|item| cleaned(item, false)).collect(), Vec::new()),
            (Some(stored), Some(change)) if !property.patch.merge => (change.to_vec(), stored.to_vec()),
            (Some(stored), Some(change)) => {
                let merged = merge_lists(stored, change, property)?;
                (merged.items.items().to_vec(), merged.former)
            }
        };
        if check_item_types(stored.unwrap_or_default(), change.unwrap_or_default())?.is_none() {
            return Err(ApiError::plain("no elements in any of the given slices"));
        }
        members.insert(name.into(), merge_key.arrange(items, order, &former)?);
        ordered.insert(name);
    }
    Ok(ordered)
}

fn list(value: &Value) -> Result<&[Value]> {
    if let Value::List(items) = value { Ok(items) } else { Err(wrong_type("[]interface {}", value)) }
}

/// The items that a patch sets must occur in its `$setElementOrder`, in the same order.
fn check_order(change: &[Value], order: &[Value], merge_key: MergeKey<'_>) -> Result<()> {
    if order.is_empty() {
        return Ok(());
    }
    let mut rest = order.iter();
    for item in change.iter().filter(|item| item.get(PATCH) != "delete") {
        let has_directive = item.map().contains_key(PATCH);
        if has_directive && rest.len() > 0 {
            continue;
        }
        let identity = if has_directive { None } else { Some(merge_key.required(item)?) };
        loop {
            let Some(candidate) = rest.next() else {
                let (change, order) = (go::print(&change.iter().collect()), go::print(&order.iter().collect()));
                let message =
                    format!("The order in patch list:\n{change}\n doesn't match {SET_ORDER} list:\n{order}\n");
                return Err(ApiError::plain(message));
            };
            if Some(merge_key.required(candidate)?) == identity {
                break;
            }
        }
    }
    Ok(())
}

fn delete_from_lists(members: &mut Members, changes: &Map) -> Result<()> {
    for (key, unwanted) in changes.iter().filter(|(key, _)| key.starts_with(DELETE_FROM)) {
        let name = subject(key, DELETE_FROM, "primitive list")?;
        match (members.get_mut(name), unwanted) {
            (_, Value::Null) => drop(members.remove(name)),
            (Some(Value::List(items)), Value::List(unwanted)) => {
                if let Some(Value::Map(_)) = check_item_types(items, unwanted)? {
                    continue;
                }
                let unwanted = MergeKey(None).positions(unwanted);
                items.retain(|item| !unwanted.contains_key(&MergeKey(None).of(item)));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What a member becomes, or `None` if it goes.
fn merge_member(value: &Value, change: &Value, parent: &Schema, key: &str) -> Result<Option<Value>> {
    Ok(Some(match (value, change) {
        (Value::Map(_), Value::Map(_)) => match property(parent, key)? {
            property if property.patch.replace => change.clone(),
            property => apply(value, change, &property.schema)?,
        },
        (Value::List(stored), Value::List(items)) => match property(parent, key)? {
            property if property.patch.merge => merge_lists(stored, items, property)?.items,
            _ => change.clone(),
        },
        _ => return Ok(fresh(change)),
    }))
}

/// Only a struct's fields have a strategy, so nothing else can hold a list or a map that merges.
fn property<'a>(parent: &'a Schema, key: &str) -> Result<&'a Property> {
    parent.property(key).ok_or_else(|| match &parent.shape {
        Shape::Object(object) if object.additional.is_some() => {
            ApiError::plain("merging an object in json but data type is not struct, instead is: map")
        }
        _ => {
            let (name, key) = (parent.name.rsplit('.').next().unwrap_or_default(), go::quote(key));
            ApiError::plain(format_args!("unable to find api field in struct {name} for the json field {key}"))
        }
    })
}

/// A part of the patch that has nothing to merge with.
fn fresh(change: &Value) -> Option<Value> {
    if change.is_null() { None } else { cleaned(change, true) }
}

/// Drops each map that has a `$patch`, whatever that says.
fn cleaned(change: &Value, drop_nulls: bool) -> Option<Value> {
    Some(match change {
        Value::Map(map) if map.contains_key(PATCH) => return None,
        Value::Map(map) => {
            let mut entries = Vec::with_capacity(map.len());
            for (key, value) in map.iter().filter(|(_, value)| value.is_set() || !drop_nulls) {
                entries.extend(cleaned(value, drop_nulls).map(|value| (key.clone(), value)));
            }
            Map::from_sorted(entries).into()
        }
        Value::List(items) => {
            let mut kept = Vec::with_capacity(items.len());
            for item in items {
                kept.extend(cleaned(item, drop_nulls));
            }
            kept.into()
        }
        scalar => scalar.clone(),
    })
}

/// Checks that all items have one type, and returns one of them.
fn check_item_types<'a>(stored: &'a [Value], change: &'a [Value]) -> Result<Option<&'a Value>> {
    let Some(first) = stored.first().or(change.first()) else { return Ok(None) };
    if let Value::List(_) = first {
        return Err(rejected());
    }
    if stored.iter().chain(change).any(|item| discriminant(item) != discriminant(first)) {
        let lists: Value = [stored, change].into_iter().map(|items| items.iter().collect::<Value>()).collect();
        return Err(ApiError::plain(format_args!("list element types are not identical: {}", go::print(&lists))));
    }
    Ok(Some(first))
}

struct MergedList {
    items: Value,
    /// What a `$setElementOrder` takes for the stored order. The real server edits the stored list in place, so new
    /// items fill the room at its end that deleted ones left.
    former: Vec<Value>,
}

fn merge_lists(stored: &[Value], change: &[Value], property: &Property) -> Result<MergedList> {
    let Some(Value::Map(_)) = check_item_types(stored, change)? else {
        let mut seen = HashSet::new();
        let united = stored.iter().chain(change).filter(|item| seen.insert(MergeKey(None).of(item))).cloned().collect();
        return Ok(MergedList { items: MergeKey(None).arrange(united, change, stored)?, former: stored.to_vec() });
    };
    let merge_key = MergeKey(property.patch.merge_key.as_deref());
    let Directives { plain, deleted, replace } = Directives::read(change, merge_key)?;
    let deleted = merge_key.positions(&deleted);
    let mut items: Vec<_> = stored.iter().filter(|item| !deleted.contains_key(&merge_key.of(item))).cloned().collect();
    if replace {
        return Ok(MergedList { items: merge_key.arrange(plain.clone(), &[], &plain)?, former: items });
    }
    let (survivors, mut positions) = (items.clone(), merge_key.positions(&items));
    for item in &plain {
        let index = *positions.entry(merge_key.required(item)?).or_insert(items.len());
        match items.get_mut(index) {
            Some(existing) => *existing = apply(existing, item, property.schema.items().unwrap_or(&ANY))?,
            None => items.push(item.clone()),
        }
    }
    let former = items.iter().take(stored.len()).cloned().collect();
    Ok(MergedList { items: merge_key.arrange(items, &plain, &survivors)?, former })
}

/// The items of a list in a patch, sorted by what their `$patch` says.
#[derive(Default)]
struct Directives {
    plain: Vec<Value>,
    deleted: Vec<Value>,
    replace: bool,
}

impl Directives {
    fn read(change: &[Value], merge_key: MergeKey<'_>) -> Result<Directives> {
        let mut read = Directives::default();
        for item in change {
            match item.map().get(PATCH).map(Value::str) {
                None => read.plain.push(item.clone()),
                Some("delete") => read.deleted.push(merge_key.required(item).map(|_| item.clone())?),
                Some("replace") => read.replace = true,
                Some("merge") => return Err(ApiError::plain("merging lists cannot yet be specified in the patch")),
                Some(_) => return Err(unknown_directive(item.get(PATCH), item)),
            }
        }
        Ok(read)
    }
}
