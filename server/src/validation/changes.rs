//! What an update changes.

use similar::TextDiff;

use super::{Field, internal};
use crate::{Value, quantity::Quantity, schema::ANY, value::NULL};

/// The fields at or under which every string is a quantity.
const QUANTITIES: &[&str] = &["divisor", "limits", "overhead", "requests", "sizeLimit"];
/// Finding a diff can take quadratic time, so a fault about a longer text goes without.
const MAX_DIFF_LINES: usize = 4000;
const MAX_DIFF_BYTES: usize = 64 * 1024;

/// Whether two parts of built-in objects mean the same. A quantity's notation does not count, nor does an empty list.
pub(crate) fn are_alike(old: &Value, new: &Value) -> bool {
    are_alike_as(old, new, false)
}

fn are_alike_as(old: &Value, new: &Value, are_quantities: bool) -> bool {
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => {
            old.is_shared_with(new)
                || old.join(new).all(|(key, old, new)| {
                    let are_quantities = are_quantities || QUANTITIES.contains(&key.as_str());
                    are_alike_as(old.unwrap_or(&NULL), new.unwrap_or(&NULL), are_quantities)
                })
        }
        (Value::List(_), Value::List(_) | Value::Null) | (Value::Null, Value::List(_)) => {
            let (old, new) = (old.items(), new.items());
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| are_alike_as(old, new, are_quantities))
        }
        _ => {
            old == new
                || (are_quantities && old.str().parse::<Quantity>().is_ok_and(|old| new.str().parse() == Ok(old)))
        }
    }
}

/// A value without some paths.
pub(crate) fn without(value: &Value, paths: &[&str]) -> Value {
    reverted(value, &NULL, paths)
}

/// A value with some paths as they were before, so that only the other changes remain.
pub(crate) fn reverted(new: &Value, old: &Value, paths: &[&str]) -> Value {
    let mut rest = new.clone();
    for path in paths.iter().filter(|path| new.at(path) != old.at(path)) {
        rest.copy_from(old, path);
    }
    rest
}

impl Field<'_> {
    /// Forbids whatever tells two values of this field's type, or of its items' type, apart. It shows their diff.
    pub fn forbid_changes(self, old: &Value, new: &Value, detail: &str) {
        if are_alike(old, new) {
            return;
        }
        let schema = self.declaration().map_or(&ANY, |(schema, _)| schema.items().unwrap_or(schema));
        let lines_of = |value: &Value| {
            let text = (value.to_string().len() <= MAX_DIFF_BYTES).then(|| indented(&internal::marshal(value, schema)));
            text.filter(|text| text.lines().count() <= MAX_DIFF_LINES)
        };
        match lines_of(old).zip(lines_of(new)) {
            Some((old, new)) => {
                self.forbidden(format_args!("{detail}\n{}", TextDiff::from_lines(&old, &new).unified_diff()))
            }
            None => self.forbidden(detail),
        }
    }
}

/// Compact JSON with a line for each member, a space deeper at each level.
fn indented(json: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    let (mut is_quoted, mut is_escaped, mut previous) = (false, false, ' ');
    for sign in json.chars() {
        let (has_opened, closes) = (matches!(previous, '{' | '['), matches!(sign, '}' | ']'));
        if !is_quoted {
            depth = depth + usize::from(has_opened) - usize::from(closes);
            match previous {
                ':' => text.push(' '),
                _ if previous == ',' || has_opened != closes => text.extend(["\n", &" ".repeat(depth)]),
                _ => {}
            }
        }
        text.push(sign);
        is_quoted ^= sign == '"' && !is_escaped;
        (is_escaped, previous) = (sign == '\\' && !is_escaped, sign);
    }
    text + "\n"
}
