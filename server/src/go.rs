//! Values as Go prints them, for the messages that clients match on.

use std::fmt::Write;

use crate::{
    schema::{ANY, Schema},
    value::Value,
};

/// `%q`.
pub(crate) fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        let _ = match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '\x07'..='\r' => write!(out, "\\{}", b"abtnvfr"[character as usize - 7] as char),
            '\0'..='\x1f' | '\x7f' => write!(out, "\\x{:02x}", character as u32),
            _ if !is_printable(character) => write!(out, "\\u{:04x}", character as u32),
            _ => write!(out, "{character}"),
        };
    }
    out + "\""
}

/// Close to `unicode.IsPrint`: no control character, no space but U+0020, and none of the usual invisible marks.
pub(crate) fn is_printable(character: char) -> bool {
    let invisible = matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    character == ' ' || !(character.is_control() || character.is_whitespace() || invisible)
}

/// Each text as `%q`, joined by commas.
pub(crate) fn quote_all(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| quote(text.as_ref())).collect::<Vec<_>>().join(", ")
}

/// `%v` of a float: the shortest digits, with an exponent if it is very large or small.
pub(crate) fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}

/// `%v` of a value that was decoded without a type, such as `map[a:1 b:[x y]]`.
pub(crate) fn print(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(print).collect::<Vec<_>>().join(" ")),
        Value::Map(map) => {
            let entries: Vec<_> = map.iter().map(|(key, value)| format!("{key}:{}", print(value))).collect();
            format!("map[{}]", entries.join(" "))
        }
        scalar => scalar.to_string(),
    }
}

/// `json.Marshal`: a struct's fields come in their declared order, and HTML's special characters are escaped.
pub(crate) fn marshal(value: &Value, schema: &Schema) -> String {
    match value {
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(|item| marshal(item, schema.items().unwrap_or(&ANY))).collect();
            format!("[{}]", items.join(","))
        }
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| schema.property(key).map_or(0, |property| property.position));
            let members = entries.iter().map(|(key, value)| {
                format!("{}:{}", marshal(&key.into(), &ANY), marshal(value, schema.child(key).unwrap_or(&ANY)))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
    }
}

/// The word for a value's type in `encoding/json`'s errors.
pub(crate) fn json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::Float(_) => "number",
        Value::String(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    }
}

/// An object's `GroupVersionKind`, such as `apps/v1, Kind=Deployment` or `/v1, Kind=Pod`.
pub(crate) fn type_of(object: &Value) -> String {
    let (group, version) = crate::resource::split_api_version(object.get("apiVersion").str());
    format!("{group}/{version}, Kind={}", object.get("kind").str())
}

/// `%T` of a value that was decoded without a type.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "nil",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::String(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
    }
}

/// Why `encoding/json` would refuse `text`, for the faults that people make most.
pub(crate) fn json_fault(text: &[u8], error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "unexpected end of JSON input".into();
    }
    let line = text.split(|byte| *byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found = line.get(error.column().saturating_sub(1)).map_or(' ', |byte| *byte as char);
    let ours = error.to_string();
    let place = match ours.split(" at line").next().unwrap_or_default() {
        "expected value" => "looking for beginning of value",
        "key must be a string" | "trailing comma" => "looking for beginning of object key string",
        "expected `:`" => "after object key",
        "expected `,` or `}`" => "after object key:value pair",
        "expected `,` or `]`" => "after array element",
        "trailing characters" => "after top-level value",
        "expected ident" => &within_literal(&line[..error.column().saturating_sub(1).min(line.len())]),
        "exceeded max depth" => "exceeded max depth",
        _ => return ours,
    };
    format!("invalid character '{}' {place}", quote(&found.to_string()).trim_matches('"'))
}

/// What `strconv` says of a text that is no number.
pub(crate) fn number_fault(function: &str, text: &str, error: &std::num::ParseIntError) -> String {
    use std::num::IntErrorKind::{NegOverflow, PosOverflow};
    let why = if matches!(error.kind(), PosOverflow | NegOverflow) { "value out of range" } else { "invalid syntax" };
    format!("strconv.{function}: parsing {}: {why}", quote(text))
}

/// Where in `true`, `false` or `null` a text breaks off.
fn within_literal(before: &[u8]) -> String {
    let mut starts =
        ["false", "true", "null"].into_iter().flat_map(|word| (1..word.len()).map(move |read| (word, read)));
    let (word, read) = starts.find(|(word, read)| before.ends_with(&word.as_bytes()[..*read])).unwrap_or(("null", 1));
    format!("in literal {word} (expecting '{}')", &word[read..=read])
}

/// What `time.Parse` says of a text that is no RFC 3339 time, with microseconds or without.
pub(crate) fn time_fault(text: &str, is_micro: bool) -> String {
    let layout = if is_micro { "2006-01-02T15:04:05.000000Z07:00" } else { "2006-01-02T15:04:05Z07:00" };
    format!("parsing time {0} as \"{layout}\": cannot parse {0} as \"2006\"", quote(text))
}
