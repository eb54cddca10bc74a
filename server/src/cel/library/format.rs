//! Values as text: `string()` and `format`.

use std::{fmt::Write, string::String as Text};

use crate::{
    cel::{
        Failure, Outcome, Val,
        Val::*,
        val::{self, MAX_WEIGHT},
    },
    go,
};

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

pub(super) fn format<'a>(template: &str, values: &val::List<'a>) -> Outcome<'a> {
    let clause = |index: usize, verb, precision| format_one(verb, precision, &values.item(index)?);
    Val::text(fill(template, values.len(), &clause)?.0)
}

/// Checks a constant template against the types of a list that is written out.
pub(in crate::cel) fn check_format(template: &str, types: &[crate::cel::Type<'_>]) -> Result<(), Failure> {
    let clause = |index: usize, verb, _| {
        let samples = [Int(0), Uint(0), Double(0.0), Bool(false), String("".into()), Bytes([].into())];
        let sample = samples.into_iter().find(|sample| types[index].is(sample.type_name()));
        sample.map_or(Ok(Text::new()), |sample| format_one(verb, 0, &sample))
    };
    match fill(template, types.len(), &clause)?.1 {
        used if used < types.len() => {
            Err(format!("too many arguments supplied to string.format (expected {used}, got {})", types.len()).into())
        }
        _ => Ok(()),
    }
}

/// Formats the value at an index, given a verb and a precision.
type Clause<'c> = &'c dyn Fn(usize, char, usize) -> Result<Text, Failure>;

/// The text, and how many of the `count` values it took.
fn fill(template: &str, count: usize, format: Clause<'_>) -> Result<(Text, usize), Failure> {
    let (mut out, mut rest, mut used) = (Text::new(), template, 0);
    while let Some((before, clause)) = rest.split_once('%') {
        out += before;
        let digits = clause.strip_prefix('.').map(|digits| digits.bytes().take_while(u8::is_ascii_digit).count());
        let (precision, clause) = clause.split_at(digits.map_or(0, |digits| digits + 1));
        let verb = clause.chars().next().ok_or("unexpected end of string")?;
        rest = &clause[verb.len_utf8()..];
        match verb {
            '%' => out.push('%'),
            _ if used == count => return Err(format!("index {used} out of range").into()),
            's' | 'd' | 'f' | 'e' | 'b' | 'o' | 'x' | 'X' => {
                out += &format(used, verb, precision.trim_start_matches('.').parse::<u8>().unwrap_or(6).into())?;
                used += 1;
            }
            _ => {
                return Err(
                    format!("could not parse formatting clause: unrecognized formatting clause \"{verb}\"").into()
                );
            }
        }
        if out.len() > MAX_WEIGHT {
            return Err(Failure::TooCostly);
        }
    }
    Ok((out + rest, used))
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
        // Only for the names of the numbers that JSON lacks, such as `NaN`.
        ('f' | 'e', String(text)) if text.is_empty() || text.parse::<f64>().is_ok_and(|number| !number.is_finite()) => {
            text.to_string()
        }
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
        if index < whole && (whole - index).is_multiple_of(3) && out.ends_with(|last: char| last.is_ascii_digit()) {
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
