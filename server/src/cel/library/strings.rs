//! Strings and regular expressions. Indexes count characters.

use std::{borrow::Cow, string::String as Text};

use super::{Function, collections::place, format::format, function};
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
