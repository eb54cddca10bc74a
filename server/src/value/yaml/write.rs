//! Writing values in block style, laid out as kubectl lays them out.

use std::iter::repeat_n;

use super::scalar;
use crate::{go, value::Value};

/// A parser looks no further than 1,024 characters for the colon of a key that has no `?` before it.
const MAX_SIMPLE_KEY: usize = 1000;

/// One document with sorted keys, which kubectl reads back as the same value.
///
/// ```
/// use kubefake_server::{value, value::yaml};
///
/// let text = yaml::to_string(&value!({"ports": [{"port": 80}], "enabled": "yes"}));
/// assert_eq!(text, "enabled: \"yes\"\nports:\n- port: 80\n");
/// ```
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, 0);
    out
}

/// Writes a value and its line break. The first line is begun already, and the others get `indent`.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Map(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                let inner = begin_entry(out, key, value, indent);
                node(out, value, inner);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                node(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && suits_block(text) => block(out, text, indent),
        _ => {
            match value {
                Value::String(text) => string(out, text),
                _ => out.push_str(&value.to_string()),
            }
            out.push('\n');
        }
    }
}

/// Writes all that comes before an entry's value, and returns the value's indent.
fn begin_entry(out: &mut String, key: &str, value: &Value, indent: usize) -> usize {
    let start = out.len();
    string(out, key);
    if out.len() - start > MAX_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    let inner = if value.items().is_empty() { indent + 2 } else { indent };
    if value.items().is_empty() && value.map().is_empty() {
        out.push_str(": ");
    } else {
        out.push_str(":\n");
        pad(out, inner);
    }
    inner
}

fn pad(out: &mut String, width: usize) {
    out.extend(repeat_n(' ', width));
}

fn string(out: &mut String, text: &str) {
    if suits_plain(text) {
        out.push_str(text);
    } else {
        out.push_str(&go::quote(text).replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff"));
    }
}

fn block(out: &mut String, text: &str, indent: usize) {
    out.push_str(match text.len() - text.trim_end_matches('\n').len() {
        0 => "|-\n",
        1 => "|\n",
        _ => "|+\n",
    });
    for line in text.split_terminator('\n') {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}

fn is_visible(character: char) -> bool {
    matches!(character, ' '..='~') || (go::is_printable(character) && !matches!(character, '\u{fffe}' | '\u{ffff}'))
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.trim_end_matches('\n').ends_with([' ', '\t'])
        && text.chars().all(|character| matches!(character, '\n' | '\t') || is_visible(character))
}

fn suits_plain(text: &str) -> bool {
    let starts_well = match text.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [b'-', second, ..] => second.is_ascii_alphanumeric() || *second == b'-',
        // Readers other than kubectl take these for dates and for numbers in base 60.
        [b'0'..=b'9', _, _, _, b'-', ..] => false,
        [b'0'..=b'9', ..] => !text.contains(':'),
        [first, ..] => first.is_ascii_alphabetic() || matches!(first, b'/' | b'.' | b'_' | b'$' | b'(' | 0x80..),
        [] => false,
    };
    starts_well
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_visible)
        && scalar::resolve(text).is_none()
}
