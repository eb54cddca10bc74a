//! Strings, regular expressions and formatting. Indexes count characters.

use std::{borrow::Cow, fmt::Write, string::String as Text};

use super::{Function, collections::place, function};
use crate::{
    cel::{
        Failure, Outcome, Val,
        Val::*,
        cost::Price,
        val::{self, MAX_WEIGHT},
    },
    go, pattern,
};

const READS: Price = Price::Rewrite(1, 1);
const TEST: &str = ".string string bool";
const SEARCH: &str = ".string string int | .string string int int";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("size", "string int | .string int | bytes int | .bytes int", Price::UNIT,
        [String(text)] => Ok(Int(text.chars().count() as i64)),
        [Bytes(bytes)] => Ok(Int(bytes.len() as i64)),
    ),
    function!("contains", TEST, Price::Search, [String(text), String(part)] => Ok(Bool(text.contains(&**part)))),
    function!("startsWith", TEST, Price::Scan(1, 1), [String(text), String(part)] => Ok(Bool(text.starts_with(&**part)))),
    function!("endsWith", TEST, Price::Scan(1, 1), [String(text), String(part)] => Ok(Bool(text.ends_with(&**part)))),
    function!("matches", TEST, Price::Match, [String(text), wanted] => Ok(Bool(regex(wanted)?.is_match(text)))),
    function!("matches", "string string bool", Price::UNIT,
        [String(text), wanted] => Ok(Bool(regex(wanted)?.is_match(text))),
    ),
    function!("find", ".string string string", Price::Find,
        [String(text), wanted] => Val::text(regex(wanted)?.find_all(text).next().unwrap_or_default()),
    ),
    function!("findAll", ".string string list<string> | .string string int list<string>", Price::Find,
        [String(text), wanted, most @ ..] => texts(regex(wanted)?.find_all(text).take(limit(most)?)),
    ),
    function!("charAt", ".string int string", Price::UNIT,
        [String(text), Int(index)] => Val::text(text[offset(text, *index)?..].chars().take(1).collect::<Text>()),
    ),
    function!("indexOf", SEARCH, Price::Traverse,
        [String(text), String(part)] => Ok(index_of(text, text.find(&**part))),
        [String(text), String(part), Int(from)] => {
            let from = start(text, *from)?;
            Ok(index_of(text, from.and_then(|from| Some(from + text[from..].find(&**part)?))))
        },
    ),
    function!("lastIndexOf", SEARCH, Price::Traverse,
        [String(text), String(part)] => Ok(index_of(text, text.rfind(&**part))),
        [String(text), String(part), Int(until)] => {
            let end = start(text, *until)?.map(|until| text.floor_char_boundary(until + part.len()));
            Ok(index_of(text, end.and_then(|end| text[..end].rfind(&**part))))
        },
    ),
    function!("lowerAscii", ".string string", READS, [String(text)] => Val::text(text.to_ascii_lowercase())),
    function!("upperAscii", ".string string", READS, [String(text)] => Val::text(text.to_ascii_uppercase())),
    function!("trim", ".string string", READS, [String(text)] => Val::text(text.trim())),
    function!("substring", ".string int string | .string int int string", READS,
        [String(text), Int(from)] => Val::text(&text[offset(text, *from)?..]),
        [String(_), Int(from), Int(to)] if from > to => {
            Err(format!("invalid substring range. start: {from}, end: {to}").into())
        },
        [String(text), Int(from), Int(to)] => Val::text(&text[offset(text, *from)?..offset(text, *to)?]),
    ),
    function!("replace", ".string string string string | .string string string int string", Price::Replace,
        [String(text), String(old), String(new), most @ ..] => {
            let count = text.matches(&**old).take(limit(most)?).count();
            if count.saturating_mul(new.len()) > MAX_WEIGHT {
                return Err(Failure::TooCostly);
            }
            Val::text(text.replacen(&**old, new, count))
        },
    ),
    function!("split", ".string string list<string> | .string string int list<string>", Price::Rewrite(2, 1),
        [String(text), String(separator), most @ ..] => split(text, separator, limit(most)?),
    ),
    function!("join", ".list<string> string | .list<string> string string", Price::Join,
        [List(items)] => join(items, ""),
        [List(items), String(separator)] => join(items, separator),
    ),
    function!("strings.quote", "string string", Price::Rewrite(1, 2), [String(text)] => Val::text(quote(text))),
    function!("format", ".string list<dyn> string", Price::Scan(0, 1), [String(text), List(values)] => format(text, values)),
];

fn regex<'v>(value: &'v Val<'_>) -> Result<Cow<'v, pattern::Pattern>, Failure> {
    match value {
        Pattern(pattern) => Ok(Cow::Borrowed(pattern)),
        String(text) => Ok(Cow::Owned(pattern::Pattern::new(text)?)),
        _ => Err(Failure::NoOverload),
    }
}

/// The optional count at the end of an argument list. A negative one is no limit.
fn limit(rest: &[Val<'_>]) -> Result<usize, Failure> {
    match rest {
        [] => Ok(usize::MAX),
        [Int(most)] => Ok(usize::try_from(*most).unwrap_or(usize::MAX)),
        _ => Err(Failure::NoOverload),
    }
}

pub(super) fn texts<'a>(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Outcome<'a> {
    Val::list(texts.into_iter().map(|text| String(text.as_ref().into())).collect())
}

/// The byte at which a character starts, or the end for the index just past the last.
fn offset(text: &str, index: i64) -> Result<usize, Failure> {
    start(text, index)?.ok_or_else(|| out_of_range(index))
}

/// Like `offset`, where an index past the end is no error.
fn start(text: &str, index: i64) -> Result<Option<usize>, Failure> {
    let index = usize::try_from(index).map_err(|_| out_of_range(index))?;
    Ok(text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(index))
}

fn out_of_range(index: i64) -> Failure {
    format!("index out of range: {index}").into()
}

fn index_of<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    place(offset.map(|offset| text[..offset].chars().count()))
}

fn split<'a>(text: &str, separator: &str, most: usize) -> Outcome<'a> {
    if !separator.is_empty() || most == 0 {
        return texts(text.splitn(most, separator));
    }
    let characters = text.char_indices().take(most).zip(1..);
    texts(characters.map(|((at, one), count)| if count == most { &text[at..] } else { &text[at..at + one.len_utf8()] }))
}

fn join<'a>(items: &val::List<'a>, separator: &str) -> Outcome<'a> {
    let mut joined = Text::new();
    for (index, item) in items.iter().enumerate() {
        let String(item) = item? else { return Err(Failure::NoOverload) };
        joined.extend([if index > 0 { separator } else { "" }, &item]);
        if joined.len() > MAX_WEIGHT {
            return Err(Failure::TooCostly);
        }
    }
    Val::text(joined)
}

fn quote(text: &str) -> Text {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' | '\x07'..='\r' => go::quote(character.encode_utf8(&mut [0; 4]))[1..3].to_string(),
        _ => character.into(),
    });
    format!("\"{}\"", escaped.collect::<Text>())
}

/// A value as `string()` and `%s` give it.
pub(in crate::cel) fn describe(value: &Val<'_>) -> Text {
    let nested = |value: Val<'_>| match &value {
        String(text) => go::quote(text),
        Bytes(_) => format!("b{}", go::quote(&describe(&value))),
        Double(number) => format!("{number:.6}"),
        Duration(_) => format!("duration(\"{value}\")"),
        Timestamp(_) => format!("timestamp(\"{value}\")"),
        _ => describe(&value),
    };
    let entries = || value.entries().into_iter().flatten().flatten();
    match value {
        Null => "null".into(),
        Bool(flag) => flag.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => go::float(*number),
        String(text) => text.to_string(),
        Bytes(bytes) => Text::from_utf8_lossy(bytes).into(),
        Duration(nanos) => format!("{}s", *nanos as f64 / 1e9),
        Timestamp(time) => time.to_string(),
        List(_) => format!("[{}]", entries().map(|(_, item)| nested(item)).collect::<Vec<_>>().join(", ")),
        Map(_) => {
            let pairs = entries().map(|(key, item)| format!("{}:{}", nested(key), nested(item)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        Type(name) => (*name).into(),
        Ip(address) => address.to_string(),
        Cidr(range) => format!("{}/{}", range.address, range.length),
        other => other.type_name().into(),
    }
}

fn format<'a>(template: &str, values: &val::List<'a>) -> Outcome<'a> {
    let (mut out, mut rest, mut used) = (Text::new(), template, 0);
    while let Some((before, clause)) = rest.split_once('%') {
        out += before;
        let digits = clause.strip_prefix('.').map(|digits| digits.bytes().take_while(u8::is_ascii_digit).count());
        let (precision, clause) = clause.split_at(digits.map_or(0, |digits| digits + 1));
        let verb = clause.chars().next().ok_or("unexpected end of string")?;
        rest = &clause[verb.len_utf8()..];
        if verb == '%' {
            out.push('%');
            continue;
        }
        let value = (used < values.len()).then(|| values.item(used)).ok_or(format!("index {used} out of range"))??;
        used += 1;
        let precision = precision.trim_start_matches('.').parse::<u8>().unwrap_or(6);
        out += &format_one(verb, precision.into(), &value)?;
        if out.len() > MAX_WEIGHT {
            return Err(Failure::TooCostly);
        }
    }
    Val::text(out + rest)
}

fn format_one(verb: char, precision: usize, value: &Val<'_>) -> Result<Text, Failure> {
    let hex = |bytes: &[u8]| {
        bytes.iter().fold(Text::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
    };
    let sign = |number: i64| if number < 0 { "-" } else { "" };
    Ok(match (verb, value) {
        ('s', _) | ('d', Int(_) | Uint(_)) => describe(value),
        ('f', Double(number)) => grouped(&format!("{number:.precision$}")),
        ('e', Double(number)) => scientific(*number, precision),
        ('b', Bool(flag)) => u8::from(*flag).to_string(),
        ('b', Int(number)) => format!("{}{:b}", sign(*number), number.unsigned_abs()),
        ('b', Uint(number)) => format!("{number:b}"),
        ('o', Int(number)) => format!("{}{:o}", sign(*number), number.unsigned_abs()),
        ('o', Uint(number)) => format!("{number:o}"),
        ('x', Int(number)) => format!("{}{:x}", sign(*number), number.unsigned_abs()),
        ('x', Uint(number)) => format!("{number:x}"),
        ('x', String(text)) => hex(text.as_bytes()),
        ('x', Bytes(bytes)) => hex(bytes),
        ('X', _) => format_one('x', precision, value)?.to_uppercase(),
        _ => return Err(format!("error during formatting: %{verb} cannot be used on {}", value.type_name()).into()),
    })
}

/// Puts commas between the thousands of a decimal number.
fn grouped(number: &str) -> Text {
    let whole = number.find('.').unwrap_or(number.len());
    let mut out = Text::new();
    for (index, digit) in number.char_indices() {
        if index < whole && (whole - index) % 3 == 0 && out.ends_with(|last: char| last.is_ascii_digit()) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// Such as `1.050000×10⁰³`.
fn scientific(number: f64, precision: usize) -> Text {
    let plain = format!("{number:.precision$e}");
    let Some((mantissa, exponent)) = plain.split_once('e') else { return plain };
    let (sign, digits) = exponent.strip_prefix('-').map_or(("", exponent), |digits| ("⁻", digits));
    let raised = format!("{digits:0>2}");
    let raised = raised.bytes().filter_map(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(usize::from(digit - b'0')));
    format!("{mantissa}\u{202f}×\u{202f}10{sign}{}", raised.collect::<Text>())
}
