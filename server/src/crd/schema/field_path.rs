//! The simple paths of a rule's `fieldPath` and of `selectableFields`, such as `.spec['a.b']`.

use super::faults::joined;
use crate::Value;

/// Follows a path through a raw schema. Returns it as faults spell it, and the schema that it leads to.
pub(in crate::crd) fn resolve<'s>(
    path: &str,
    mut schema: &'s Value,
    brackets: bool,
) -> Result<(String, &'s Value), String> {
    let (mut rest, mut spelled) = (path, String::new());
    while !rest.is_empty() {
        let name;
        (name, rest) = match rest.split_at(rest.ceil_char_boundary(1)) {
            ("." | "[", "") => return Err("unexpected end of JSON path".into()),
            (".", after) => {
                let (name, after) = after.split_at(after.find(['.', '[', ']']).unwrap_or(after.len()));
                (name.to_owned(), after)
            }
            ("[", after) if brackets => quoted(after).ok_or("expected single quoted string")?,
            ("[", _) => return Err("array notation is not allowed".into()),
            _ => return Err(format!("expected [ or . but got: {}", rest.split(['.', '[']).next().unwrap_or(rest))),
        };
        (spelled, schema) = match (schema.get("properties"), schema.get("additionalProperties")) {
            (Value::Null, values @ (Value::Map(_) | Value::Bool(_))) => (format!("{spelled}[{name}]"), values),
            (properties, _) => {
                (joined(spelled, &name), properties.map().get(&name).ok_or("does not refer to a valid field")?)
            }
        };
    }
    Ok((spelled, schema))
}

/// Reads `'name']`, and returns the name and what follows.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut name, mut rest) = (String::new(), text.strip_prefix('\'')?.chars());
    loop {
        name.push(match rest.next()? {
            '\'' => return Some((name, rest.as_str().strip_prefix(']')?)),
            '\\' => match rest.next()? {
                same @ ('\'' | '\\') => same,
                letter => char::from(7 + "abtnvfr".find(letter)? as u8),
            },
            plain => plain,
        });
    }
}
