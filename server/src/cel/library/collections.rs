//! Lists, maps, sets and optionals.

use std::cmp::Ordering;

use super::{Function, function, operators};
use crate::cel::{Failure, Outcome, Val, Val::*, cost::Price, val};

type Items<'a> = val::List<'a>;

const SETS: &str = "list<T> list<T> bool";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("size", "list<T> int | .list<T> int | map<K,T> int | .map<K,T> int", Price::UNIT,
        [collection @ (List(_) | Map(_))] => Ok(Int(collection.size().cast_signed())),
    ),
    function!("@in", "T list<T> bool", Price::Member, [item, List(items)] => Ok(Bool(items.contains(item)))),
    function!("@in", "K map<K,T> bool", Price::UNIT, [key, Map(map)] => Ok(Bool(map.get(key)?.is_some()))),
    function!("_[_]", "list<T> int T | map<K,T> K T", Price::Index,
        [items @ List(_), index] => lookup(items, index)?.ok_or_else(|| format!("index out of bounds: {index}").into()),
        [map @ Map(_), key] => lookup(map, key)?.ok_or_else(|| format!("no such key: {key}").into()),
    ),
    function!("_[_]", "optional<list<T>> int optional<T> | optional<map<K,T>> K optional<T>", Price::UNIT,
        [container @ Optional(_), key] => lookup(container, key).map(Val::optional),
    ),
    function!(
        "_[?_]",
        "list<T> int optional<T> | map<K,T> K optional<T> \
         | optional<list<T>> int optional<T> | optional<map<K,T>> K optional<T>",
        Price::UNIT,
        [container, key] => lookup(container, key).map(Val::optional),
    ),
    function!("isSorted", ".list<O> bool", Price::Traverse, [List(items)] => is_sorted(items)),
    function!("sum", ".list<int> int", Price::Traverse, [List(items)] => sum(items, Int(0))),
    function!("sum", ".list<uint> uint", Price::Traverse, [List(items)] => sum(items, Uint(0))),
    function!("sum", ".list<double> double", Price::Traverse, [List(items)] => sum(items, Double(0.0))),
    function!("sum", ".list<duration> duration", Price::Traverse, [List(items)] => sum(items, Duration(0))),
    function!("min", ".list<O> O", Price::Traverse, [List(items)] => extreme(items, "min", Ordering::Less)),
    function!("max", ".list<O> O", Price::Traverse, [List(items)] => extreme(items, "max", Ordering::Greater)),
    function!("indexOf", ".list<T> T int", Price::Traverse,
        [List(items), wanted] => Ok(place(items.iter().position(|item| item.is_ok_and(|item| item.equals(wanted))))),
    ),
    function!("lastIndexOf", ".list<T> T int", Price::Traverse,
        [List(items), wanted] => Ok(place(items.iter().rposition(|item| item.is_ok_and(|item| item.equals(wanted))))),
    ),
    function!("sets.contains", SETS, Price::Pairs(1), [List(all), List(some)] => Ok(Bool(includes(all, some)))),
    function!("sets.equivalent", SETS, Price::Pairs(2), [List(a), List(b)] => Ok(Bool(includes(a, b) && includes(b, a)))),
    function!("sets.intersects", SETS, Price::Pairs(1),
        [List(a), List(b)] => Ok(Bool(a.iter().flatten().any(|item| b.contains(&item)))),
    ),
    function!("optional.none", "optional<T>", Price::UNIT, [] => Ok(Optional(None))),
    function!("optional.of", "T optional<T>", Price::UNIT, [value] => Ok(Val::optional(Some(value.clone())))),
    function!("optional.ofNonZeroValue", "T optional<T>", Price::UNIT,
        [value] => Ok(Val::optional((!is_zero(value)).then(|| value.clone()))),
    ),
    function!("optional.unwrap", "list<optional<T>> list<T>", Price::UNIT, [List(items)] => unwrap_all(items)),
    function!("unwrapOpt", ".list<optional<T>> list<T>", Price::UNIT, [List(items)] => unwrap_all(items)),
    function!("hasValue", ".optional<T> bool", Price::UNIT, [Optional(inner)] => Ok(Bool(inner.is_some()))),
    function!("value", ".optional<T> T", Price::UNIT,
        [Optional(inner)] => inner.as_deref().cloned().ok_or_else(|| "optional.none() dereference".into()),
    ),
    function!("first", ".list<T> optional<T>", Price::UNIT,
        [List(items)] => items.iter().next().transpose().map(Val::optional),
    ),
    function!("last", ".list<T> optional<T>", Price::UNIT,
        [List(items)] => items.iter().next_back().transpose().map(Val::optional),
    ),
];

fn lookup<'a>(container: &Val<'a>, key: &Val<'a>) -> Result<Option<Val<'a>>, Failure> {
    let (items, index) = match (container, key) {
        (Optional(None), _) => return Ok(None),
        (Optional(Some(inner)), _) => return lookup(inner, key),
        (Map(map), _) => return map.get(key),
        (List(items), Int(index)) => (items, *index),
        (List(items), Uint(index)) => (items, index.cast_signed()),
        (List(items), Double(index)) if index.fract() == 0.0 => (items, *index as i64),
        _ => return Err(Failure::NoOverload),
    };
    usize::try_from(index).ok().filter(|index| *index < items.len()).map(|index| items.item(index)).transpose()
}

/// An index, or -1.
pub(super) fn place<'a>(index: Option<usize>) -> Val<'a> {
    Int(index.map_or(-1, |index| index as i64))
}

fn is_sorted<'a>(items: &Items<'a>) -> Outcome<'a> {
    for (before, after) in items.iter().zip(items.iter().skip(1)) {
        if before?.compare(&after?)?.is_gt() {
            return Ok(Bool(false));
        }
    }
    Ok(Bool(true))
}

fn sum<'a>(items: &Items<'a>, zero: Val<'a>) -> Outcome<'a> {
    items.iter().try_fold(zero, |sum, item| operators::add(&sum, &item?))
}

fn extreme<'a>(items: &Items<'a>, name: &str, wanted: Ordering) -> Outcome<'a> {
    let best = items.iter().reduce(|best, item| {
        let (best, item) = (best?, item?);
        Ok(if item.compare(&best)? == wanted { item } else { best })
    });
    best.unwrap_or_else(|| Err(format!("{name} called on empty list").into()))
}

fn includes<'a>(all: &Items<'a>, some: &Items<'a>) -> bool {
    some.iter().flatten().all(|item| all.contains(&item))
}

fn unwrap_all<'a>(items: &Items<'a>) -> Outcome<'a> {
    let mut present = Vec::new();
    for item in items.iter() {
        let Optional(inner) = item? else { return Err(Failure::NoOverload) };
        present.extend(inner.as_deref().cloned());
    }
    Val::list(present)
}

fn is_zero(value: &Val<'_>) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) => true,
        Double(number) => *number == 0.0,
        other => other.size() == 0,
    }
}
