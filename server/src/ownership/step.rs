//! The keys of a fieldsV1 tree: `f:name` for a member, `k:{"name":"app"}` for a keyed item, `v:"a"` for one of a set.

use std::cmp::Ordering;

use smol_str::SmolStrBuilder;

use crate::{
    go,
    schema::{ANY, ListShape, ListType},
    value::{Map, Str, Value, json},
};

pub(super) fn member(name: &str) -> Str {
    let mut step = SmolStrBuilder::new();
    step.push_str("f:");
    step.push_str(name);
    step.finish()
}

/// Whether two items have the same keys. It costs less than spelling their steps.
pub(super) fn is_same(list: &ListShape, one: &Value, other: &Value) -> bool {
    let ListType::Map(keys) = &list.list_type else { return one == other };
    keys.iter().all(|name| key(list, one.map(), name) == key(list, other.map(), name))
}

/// A key that is left out takes its default.
fn key<'a>(list: &'a ListShape, item: &'a Map, name: &str) -> Option<&'a Value> {
    item.get(name).or_else(|| list.items.property(name)?.default.as_ref())
}

/// The step to a list's item, or why it has none.
pub(super) fn item(list: &ListShape, item: &Value) -> Result<Str, String> {
    let mut step = SmolStrBuilder::new();
    let ListType::Map(keys) = &list.list_type else {
        let fault = match item {
            Value::Map(_) => "a map type",
            Value::List(_) => "a list type",
            Value::Null => "an explicit null",
            scalar => {
                step.push_str("v:");
                push_json(&mut step, scalar);
                return Ok(step.finish());
            }
        };
        return Err(format!("associative list without keys has an element that's {fault}"));
    };
    let members = match item {
        Value::Map(members) => members,
        Value::Null => return Err("associative list with keys may not have a null element".into()),
        _ => return Err("associative list with keys may not have non-map elements".into()),
    };
    let mut sorted;
    let mut names = keys.as_slice();
    if !keys.is_sorted() {
        sorted = keys.clone();
        sorted.sort();
        names = &sorted;
    }
    let mut found = false;
    for name in names {
        let Some(value) = key(list, members, name) else { continue };
        step.push_str(if found { ",\"" } else { "k:{\"" });
        step.push_str(name);
        step.push_str("\":");
        push_json(&mut step, value);
        found = true;
    }
    if !found {
        return Err(format!(
            "associative list with keys has an element that omits all key fields [{}] (and doesn't have default \
             values for any key fields)",
            go::quote_all(keys).replace(", ", " ")
        ));
    }
    step.push('}');
    Ok(step.finish())
}

fn push_json(step: &mut SmolStrBuilder, value: &Value) {
    match value {
        Value::String(text) if is_plain(text) => {
            step.push('"');
            step.push_str(text);
            step.push('"');
        }
        Value::Int(number) => step.push_str(&number.to_string()),
        _ => step.push_str(&go::marshal(value, &ANY)),
    }
}

/// Whether this is printable ASCII without `"`, `\`, `<`, `>` and `&`, which Go escapes.
fn is_plain(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [b' '..=b'!' | b'#'..=b'%' | b'\''..=b';' | b'=' | b'?'..=b'[' | b']'..=b'~', others @ ..] = rest {
        rest = others;
    }
    rest.is_empty()
}

/// Whether a step that a client wrote needs no respelling.
pub(super) fn is_canonical(step: &Str) -> bool {
    let name = || step.strip_prefix(r#"k:{"name":""#)?.strip_suffix(r#""}"#);
    step.starts_with("f:")
        || name().is_some_and(is_plain)
        || matches!(respell(step), Spelling::Canonical(spelled) if spelled == *step)
}

/// A step that a client wrote.
pub(super) enum Spelling {
    /// As we would write it.
    Canonical(Str),
    /// Of a sort that a later version may define, which is skipped.
    Unknown,
    Malformed,
}

pub(super) fn respell(step: &Str) -> Spelling {
    let Some((sort, rest)) = step.split_at_checked(2).filter(|(sort, _)| sort.ends_with(':')) else {
        return Spelling::Malformed;
    };
    if sort == "f:" {
        return Spelling::Canonical(step.clone());
    }
    match (sort, json::parse(rest.as_bytes())) {
        ("k:", Ok(value @ Value::Map(_))) | ("v:", Ok(value)) | ("i:", Ok(value @ Value::Int(_))) => {
            Spelling::Canonical(format!("{sort}{}", go::marshal(&value, &ANY)).into())
        }
        ("k:" | "v:" | "i:", _) => Spelling::Malformed,
        _ => Spelling::Unknown,
    }
}

/// A step as messages show it: `.name`, `[name="app"]` or `[="a"]`.
pub(super) fn print(step: &str) -> String {
    let show = |value: &Value| match value {
        Value::String(text) => go::quote(text),
        other => other.to_string(),
    };
    match step.split_at_checked(2).unwrap_or_default() {
        ("k:", _) => {
            let keys = payload(step);
            let keys: Vec<_> = keys.map().iter().map(|(name, value)| format!("{name}={}", show(value))).collect();
            format!("[{}]", keys.join(","))
        }
        ("v:", _) => format!("[={}]", show(&payload(step))),
        ("i:", index) => format!("[{index}]"),
        (_, name) => format!(".{name}"),
    }
}

fn payload(step: &str) -> Value {
    json::parse(step.as_bytes().get(2..).unwrap_or_default()).unwrap_or_default()
}

/// The order in which messages list steps, where port 80 comes before port 443.
pub(super) struct Rank(Vec<(Option<f64>, Str)>);

impl Rank {
    pub fn of(step: &Str) -> Rank {
        let part = |value: &Value| (value.as_float(), value.to_str());
        Rank(match payload(step) {
            _ if step.starts_with("f:") => vec![(None, step.clone())],
            Value::Map(keys) => keys.values().map(part).collect(),
            value => vec![part(&value)],
        })
    }

    pub fn compare(&self, other: &Rank) -> Ordering {
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}
