//! What an update changes. A quantity in another notation is no change, and nor is an empty list for none.

use std::fmt::Write;

use super::Field;
use crate::{Value, quantity::Quantity, value::NULL};

/// The fields at or under which every string is a quantity.
const QUANTITIES: &[&str] = &["divisor", "limits", "overhead", "requests", "sizeLimit"];

/// Each changed path with its old and new value, as the hunks of a diff. It is empty if nothing changed.
pub(crate) fn between(old: &Value, new: &Value) -> String {
    let mut hunks = String::new();
    compare(old, new, "", false, &mut hunks);
    hunks
}

fn compare(old: &Value, new: &Value, path: &str, are_quantities: bool, hunks: &mut String) {
    match (old, new) {
        _ if old == new => {}
        (Value::Map(old), Value::Map(new)) => {
            for (key, old, new) in old.join(new) {
                let are_quantities = are_quantities || QUANTITIES.contains(&key.as_str());
                compare(old.unwrap_or(&NULL), new.unwrap_or(&NULL), &format!("{path}.{key}"), are_quantities, hunks);
            }
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(old, new, &format!("{path}[{index}]"), are_quantities, hunks);
            }
        }
        (Value::List(items), Value::Null) | (Value::Null, Value::List(items)) if items.is_empty() => {}
        (Value::String(_), Value::String(_)) if are_quantities && Quantity::of(old) == Quantity::of(new) => {}
        _ => _ = write!(hunks, "\n@@ {path} @@\n-{old}\n+{new}"),
    }
}

/// A value without some paths.
pub(crate) fn without(value: &Value, paths: &[&str]) -> Value {
    let mut rest = value.clone();
    for path in paths.iter().filter(|path| value.at(path).is_set()) {
        rest.remove(path);
    }
    rest
}

impl Field<'_> {
    /// Forbids whatever tells two values apart, and shows what that is.
    pub fn forbid_changes(self, old: &Value, new: &Value, detail: &str) {
        let hunks = between(old, new);
        self.forbidden_if(!hunks.is_empty(), format_args!("{detail}{hunks}"));
    }
}
