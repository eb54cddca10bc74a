//! Values as JSON text, read and written as Go does.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{MAX_DEPTH, Map, Str, Value, compare_keys, field_sets};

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

/// Reads a `fieldsV1` that may nest `levels` deep, unless it was read lately.
#[inline(never)]
pub(crate) fn parse_field_set(text: &str, levels: usize) -> serde_json::Result<Value> {
    if let Some(known) = field_sets::recall(text).filter(|_| levels > field_sets::MAX_DEPTH) {
        return Ok(known);
    }
    let mut source = serde_json::Deserializer::from_str(text);
    source.disable_recursion_limit();
    let tree = (&mut Reader::new(levels, Repeats::Replace)).deserialize(&mut source)?;
    source.end()?;
    field_sets::remember(text, &tree);
    Ok(tree)
}

/// Appends compact JSON.
pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("keys are strings, and a Vec takes every byte");
}

/// Compact JSON.
pub fn to_vec(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    write(&mut out, value);
    out
}

/// Collects members on two stacks, so that each list and map is allocated once and at its final size.
struct Reader {
    levels_left: usize,
    repeats: Repeats,
    /// Whether the source is JSON text, from which a member can be taken as it is written.
    is_text: bool,
    items: Vec<Value>,
    entries: Vec<(Str, Value)>,
    duplicates: Vec<String>,
}

impl Reader {
    fn new(levels_left: usize, repeats: Repeats) -> Reader {
        Reader {
            levels_left,
            repeats,
            is_text: false,
            items: Vec::new(),
            entries: Vec::with_capacity(64),
            duplicates: Vec::new(),
        }
    }

    fn read(mut self, bytes: &[u8]) -> serde_json::Result<Parsed> {
        // Go reads bytes that are not UTF-8 as U+FFFD. The strict check is much faster, so it goes first.
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let mut source = serde_json::Deserializer::from_str(&text);
        source.disable_recursion_limit();
        self.is_text = true;
        let value = (&mut self).deserialize(&mut source)?;
        source.end()?;
        let duplicates = self.duplicates.iter().map(|path| path.strip_prefix('.').unwrap_or(path).into()).collect();
        Ok(Parsed { value, duplicates })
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
        let rises = |a: &(Str, Value), b: &(Str, Value)| compare_keys(&a.0, &b.0).is_lt();
        let entries = &mut self.entries[start..];
        if let [(key, Value::String(digits))] = entries
            && key == NUMBER_TOKEN
            && let Ok(number) = digits.parse::<f64>()
            && number.is_finite()
        {
            self.entries.pop();
            return Value::Float(number);
        }
        if !entries.is_sorted_by(rises) {
            entries.sort_by(|a, b| compare_keys(&a.0, &b.0));
            if !entries.is_sorted_by(rises) {
                return self.finish_map_with_repeats(start);
            }
        }
        Value::Map(Map::from_sorted(self.entries.drain(start..)))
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
        Value::Map(Map::from_sorted(runs))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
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
        let (start, mut known) = (self.items.len(), self.duplicates.len());
        while let Some(item) = source.next_element_seed(&mut *self)? {
            if self.duplicates.len() > known {
                let index = self.items.len() - start;
                self.prefix_duplicates(known, format_args!("[{index}]"));
                known = self.duplicates.len();
            }
            self.items.push(item);
        }
        self.levels_left += 1;
        Ok(Value::List(self.items.drain(start..).collect()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        self.descend()?;
        let (start, mut known) = (self.entries.len(), self.duplicates.len());
        while let Some(key) = source.next_key::<Str>()? {
            let value = match key == "fieldsV1" && self.is_text {
                true => parse_field_set(source.next_value::<&RawValue>()?.get(), self.levels_left)
                    .map_err(de::Error::custom)?,
                false => source.next_value_seed(&mut *self)?,
            };
            if self.duplicates.len() > known {
                self.prefix_duplicates(known, format_args!(".{key}"));
                known = self.duplicates.len();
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
