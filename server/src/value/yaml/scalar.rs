//! What a scalar means, by its spelling and its tag.

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::Tag;

use crate::value::{Str, Value};

/// The value of a scalar that has neither quotes nor a tag, or `None` if it is a string. Dates are strings.
pub(super) fn resolve(text: &str) -> Option<Value> {
    let Some(first) = text.as_bytes().first() else { return Some(Value::Null) };
    match first {
        b'0'..=b'9' | b'+' | b'-' | b'.' => number(text),
        _ if text.len() > 5 => None,
        b'y' | b'Y' | b't' | b'T' | b'o' | b'O' | b'n' | b'N' | b'f' | b'F' | b'~' => match text {
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
            "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            _ => None,
        },
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(f64::INFINITY.into()),
        "-.inf" | "-.Inf" | "-.INF" => return Some(f64::NEG_INFINITY.into()),
        ".nan" | ".NaN" | ".NAN" => return Some(f64::NAN.into()),
        _ if text.starts_with("._") => return None,
        _ => {}
    }
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(_) if digits.starts_with('+') => None,
        Ok(size) if !text.starts_with('-') => Some(size.into()),
        Ok(size) => Some(0i64.checked_sub_unsigned(size).map_or(Value::Float(-(size as f64)), Value::Int)),
        Err(_) => text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::Float),
    }
}

/// The value of a scalar that has a tag. A tag that YAML does not define makes a string.
pub(super) fn resolve_tagged(text: &str, tag: &Tag) -> Result<Value, String> {
    let wanted = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    if wanted == "binary" {
        let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
        let bytes = bytes.map_err(|_| "!!binary value contains invalid base64 data")?;
        return Ok(String::from_utf8_lossy(&bytes).as_ref().into());
    }
    if !matches!(&*wanted, "null" | "bool" | "int" | "float") {
        return Ok(text.into());
    }
    let value = resolve(text).unwrap_or_else(|| text.into());
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) if wanted == "int" => "int",
        Value::Int(_) | Value::Float(_) => "float",
        _ => "str",
    };
    if found == wanted { Ok(value) } else { Err(format!("cannot decode !!{found} `{text}` as a !!{wanted}")) }
}

/// What is left of a scalar once it has been written as JSON and read again.
pub(super) fn through_json(mut value: Value) -> Result<Value, String> {
    match value {
        Value::Float(number) if !number.is_finite() => return Err(format!("unsupported value: {}", float_key(number))),
        Value::Float(_) => drop_zero_fractions(&mut value),
        _ => {}
    }
    Ok(value)
}

/// kubectl writes out again what it has read, and Go writes `2.0` as `2`.
pub(super) fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            *value = Value::Int(*number as i64)
        }
        Value::List(items) => items.make_mut().iter_mut().for_each(drop_zero_fractions),
        Value::Map(map) => map.iter_mut().for_each(|(_, member)| drop_zero_fractions(member)),
        _ => {}
    }
}

/// The string that stands for a key in JSON.
pub(super) fn key(value: Value) -> Result<Str, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Int(_) => Ok(value.to_string().into()),
        Value::Float(number) => Ok(float_key(number).into()),
        Value::Null => Err("unsupported map key: null".into()),
        Value::List(_) => Err("invalid map key: a list".into()),
        Value::Map(_) => Err("invalid map key: a map (is this a template that was not rendered?)".into()),
    }
}

/// Go's `%g` at single precision.
fn float_key(number: f64) -> String {
    let number = number as f32;
    let scientific = format!("{number:e}");
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse().unwrap_or(0))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
