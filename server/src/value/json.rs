//! Values as JSON text, read and written as Go does.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{MAX_DEPTH, Map, NULL, Str, Value, compare_keys, field_sets, map::rise_strictly, piece::Part};

/// The real server stops listing unknown and duplicate fields at this many.
pub(crate) const MAX_REMARKS: usize = 100;

/// A stored object's managedFields repeat its shape a few levels down, and reviews and events wrap it again.
const STORED_DEPTH: usize = MAX_DEPTH + 16;

/// How serde_json hands over a number when a user's build turns on its `arbitrary_precision`.
const NUMBER_TOKEN: &str = "$serde_json::private::Number";

/// A document, with what was odd about it.
#[derive(Debug, Default)]
pub struct Parsed {
    /// The document.
    pub value: Value,
    /// The paths of the keys that were given more than once.
    pub duplicates: Vec<String>,
}

/// What becomes of two maps under one key.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Repeats {
    /// The second wins, as when Go decodes without a type.
    Replace,
    /// They are merged, as when Go decodes into a struct.
    Merge,
}

/// Reads JSON that we wrote or asked for.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    Reader::new(STORED_DEPTH, Repeats::Replace).read(bytes).map(|parsed| parsed.value)
}

/// Reads JSON that a client sent. It refuses nesting past [`MAX_DEPTH`].
pub fn parse_request(bytes: &[u8], repeats: Repeats) -> serde_json::Result<Parsed> {
    Reader::new(MAX_DEPTH, repeats).read(bytes)
}

/// Like `parse_request`. A large map that is spelled just as in `stored` is shared with that, and not parsed.
pub(crate) fn parse_update(bytes: &[u8], repeats: Repeats, stored: &Value) -> serde_json::Result<Parsed> {
    let reader = stored.is_set().then(|| Reader { known: stored, ..Reader::new(MAX_DEPTH, repeats) });
    // A fault is left to the plain reader, which knows better where it is.
    reader.and_then(|reader| reader.read(bytes).ok()).map_or_else(|| parse_request(bytes, repeats), Ok)
}

/// Reads the text of a piece.
pub(super) fn parse_around(bytes: &[u8], parts: &[Part]) -> serde_json::Result<Value> {
    let text = str::from_utf8(bytes).map_err(de::Error::custom)?;
    Reader { parts, ..Reader::new(STORED_DEPTH, Repeats::Replace) }.read_text(text)
}

/// Reads a `fieldsV1` that may nest `levels` deep, unless it was read lately.
#[inline(never)]
pub(crate) fn parse_field_set(text: &str, levels: usize) -> serde_json::Result<Value> {
    if let Some(known) = field_sets::recall(text).filter(|_| levels > field_sets::MAX_DEPTH) {
        return Ok(known);
    }
    let mut tree = Reader::new(levels, Repeats::Replace).read_text(text)?;
    field_sets::remember(text, &mut tree);
    Ok(tree)
}

/// Appends compact JSON.
pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("keys are strings, and a Vec takes every byte");
}

/// Appends a string. Few need escaping, and a plain loop finds that out soonest in unoptimised builds.
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    let mut rest = text.as_bytes();
    while let [first, others @ ..] = rest {
        if *first < b' ' || *first == b'"' || *first == b'\\' {
            return write(out, text);
        }
        rest = others;
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Compact JSON.
pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    write(&mut out, value);
    out
}

/// Collects members on two stacks, so that each list and map is allocated once and at its final size.
struct Reader<'a> {
    levels_left: usize,
    repeats: Repeats,
    /// Whether the source is JSON text, from which a member can be taken as it is written.
    is_text: bool,
    /// What the stored object has at the present path.
    known: &'a Value,
    /// The pieces that are yet to take the places of their gaps.
    parts: &'a [Part],
    /// The empty maps and gaps so far.
    gaps: usize,
    items: Vec<Value>,
    entries: Vec<(Str, Value)>,
    duplicates: Vec<String>,
}

impl Reader<'_> {
    fn new(levels_left: usize, repeats: Repeats) -> Self {
        Reader {
            levels_left,
            repeats,
            is_text: false,
            known: &NULL,
            parts: &[],
            gaps: 0,
            items: Vec::new(),
            entries: Vec::with_capacity(20),
            duplicates: Vec::new(),
        }
    }

    fn read(mut self, bytes: &[u8]) -> serde_json::Result<Parsed> {
        // Go reads bytes that are not UTF-8 as U+FFFD. The strict check is much faster, so it goes first.
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        self.is_text = true;
        let value = self.read_text(&text)?;
        let duplicates = self.duplicates.iter().map(|path| path.strip_prefix('.').unwrap_or(path).into()).collect();
        Ok(Parsed { value, duplicates })
    }

    fn read_text(&mut self, text: &str) -> serde_json::Result<Value> {
        let mut source = serde_json::Deserializer::from_str(text);
        source.disable_recursion_limit();
        let value = source.deserialize_any(self)?;
        source.end().map(|()| value)
    }

    /// An empty map, or the piece whose gap it is.
    fn fill_gap(&mut self) -> Map {
        self.gaps += 1;
        match self.parts {
            [part, later @ ..] if part.ordinal + 1 == self.gaps => {
                self.parts = later;
                Map::sealed(&part.piece)
            }
            _ => Map::new(),
        }
    }

    fn descend<E: de::Error>(&mut self) -> Result<(), E> {
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(|| E::custom("exceeded max depth"))?;
        Ok(())
    }

    /// Paths are built on the way out, and only where a duplicate was found.
    #[cold]
    fn prefix_duplicates(&mut self, from: usize, step: fmt::Arguments<'_>) {
        for path in &mut self.duplicates[from..] {
            *path = format!("{step}{path}");
        }
    }

    fn finish_map(&mut self, start: usize) -> Value {
        let entries = &mut self.entries[start..];
        if entries.is_empty() {
            return Value::Map(self.fill_gap());
        }
        if let [(key, Value::String(digits))] = entries
            && key == NUMBER_TOKEN
            && let Ok(number) = digits.parse::<f64>()
            && number.is_finite()
        {
            self.entries.pop();
            return Value::Float(number);
        }
        if !rise_strictly(entries) {
            entries.sort_by(|a, b| compare_keys(&a.0, &b.0));
            if !rise_strictly(entries) {
                return self.finish_map_with_repeats(start);
            }
        }
        Value::Map(Map::from_sorted(self.entries.split_off(start)))
    }

    #[cold]
    fn finish_map_with_repeats(&mut self, start: usize) -> Value {
        let entries = self.entries.split_off(start);
        let runs = entries.chunk_by(|a, b| a.0 == b.0).map(|run| {
            if run.len() > 1 && self.duplicates.len() < MAX_REMARKS {
                self.duplicates.push(format!(".{}", run[0].0));
            }
            let merges = self.repeats == Repeats::Merge && run.iter().all(|(_, value)| value.as_map().is_some());
            let value = match merges {
                true => Value::Map(run.iter().flat_map(|(_, value)| value.map().iter().cloned()).collect()),
                false => run[run.len() - 1].1.clone(),
            };
            (run[0].0.clone(), value)
        });
        Value::Map(Map::from_sorted(runs.collect()))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        let Value::Map(known) = self.known else { return source.deserialize_any(self) };
        let Some(piece) = known.piece() else { return source.deserialize_any(self) };
        let text = <&RawValue>::deserialize(source)?.get();
        if piece.spells(text.as_bytes()) {
            Ok(self.known.clone())
        } else {
            self.read_text(text).map_err(de::Error::custom)
        }
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        self.descend()?;
        let (start, mut repeated, known) = (self.items.len(), self.duplicates.len(), self.known.items());
        loop {
            let index = self.items.len() - start;
            self.known = if index < known.len() { &known[index] } else { &NULL };
            let Some(item) = source.next_element_seed(&mut *self)? else { break };
            if self.duplicates.len() > repeated {
                self.prefix_duplicates(repeated, format_args!("[{index}]"));
                repeated = self.duplicates.len();
            }
            self.items.push(item);
        }
        self.levels_left += 1;
        Ok(Value::List(self.items.split_off(start).into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        self.descend()?;
        let (start, mut repeated, known) = (self.entries.len(), self.duplicates.len(), self.known);
        while let Some(key) = source.next_key::<Str>()? {
            self.known = known.get(&key);
            let value = match key == "fieldsV1" && self.is_text {
                true => parse_field_set(source.next_value::<&RawValue>()?.get(), self.levels_left)
                    .map_err(de::Error::custom)?,
                false => source.next_value_seed(&mut *self)?,
            };
            if self.duplicates.len() > repeated {
                self.prefix_duplicates(repeated, format_args!(".{key}"));
                repeated = self.duplicates.len();
            }
            self.entries.push((key, value));
        }
        self.levels_left += 1;
        Ok(self.finish_map(start))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Value, D::Error> {
        (&mut Reader::new(STORED_DEPTH, Repeats::Replace)).deserialize(source)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, sink: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => sink.serialize_unit(),
            Value::Bool(flag) => sink.serialize_bool(*flag),
            Value::Int(number) => sink.serialize_i64(*number),
            // Go writes a whole number without a fraction.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e21 => {
                sink.serialize_i128(*number as i128)
            }
            Value::Float(number) => sink.serialize_f64(*number),
            Value::String(text) => sink.serialize_str(text),
            Value::List(items) => sink.collect_seq(items.iter()),
            Value::Map(map) => sink.collect_map(map.iter().map(|(key, value)| (key.as_str(), value))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_back_as_go_writes_them() {
        let cases = [("1.0", "1"), ("1e3", "1000"), ("0.1", "0.1"), ("9223372036854775807", "9223372036854775807")];
        for (sent, written) in cases {
            assert_eq!(parse(sent.as_bytes()).unwrap().to_string(), written);
        }
    }

    #[test]
    fn repeated_keys_are_named_by_path() {
        let text = br#"{"a": [0, {"k": 1, "k": 2}], "m": {"x": 1}, "m": {"y": 2}}"#;
        let merged = parse_request(text, Repeats::Merge).unwrap();
        assert_eq!(merged.duplicates, ["a[1].k", "m"]);
        assert_eq!(merged.value.to_string(), r#"{"a":[0,{"k":2}],"m":{"x":1,"y":2}}"#);
        assert_eq!(parse_request(text, Repeats::Replace).unwrap().value.get("m").to_string(), r#"{"y":2}"#);
    }

    #[test]
    fn nesting_is_refused_past_the_limit() {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        assert!(parse_request(nested(MAX_DEPTH).as_bytes(), Repeats::Replace).is_ok());
        assert!(parse_request(nested(MAX_DEPTH + 1).as_bytes(), Repeats::Replace).is_err());
        assert!(parse_request(nested(1_000_000).as_bytes(), Repeats::Replace).is_err());
    }
}
