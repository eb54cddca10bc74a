//! Values as YAML text, read as kubectl and the real server read it: by the rules of YAML 1.1, and then as JSON.

mod lines;
mod read;
mod scalar;
mod write;

use std::borrow::Cow;

pub use lines::Lines;
use serde_json::value::RawValue;
pub use write::to_string;

use super::{
    Value,
    json::{self, Parsed, Repeats},
};

/// Why a text is not YAML, or is YAML that JSON cannot express.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("yaml: line {line}: {problem}")]
pub struct Error {
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: String,
}

/// A key that one map sets twice. The later value wins.
#[derive(Debug, Clone)]
pub struct Duplicate {
    /// The line of the later value.
    pub line: usize,
    /// The key, in quotes if it is a string.
    pub key: String,
    /// Whether a merge key brought one of the two, which makes the repeat a deliberate override.
    pub merged: bool,
}

/// One document of a stream.
#[derive(Debug, Clone)]
pub struct Document {
    /// The content, which is null for an empty document.
    pub value: Value,
    /// The line on which the content begins.
    pub line: usize,
    /// The first keys that were set twice.
    pub duplicates: Vec<Duplicate>,
    part: Part,
}

/// A stretch of a stream that can be parsed by itself.
#[derive(Debug, Clone, Copy)]
struct Part {
    start: usize,
    end: usize,
    lines_before: usize,
}

impl Document {
    /// Finds the line of every field, by reading the document again from the `stream` that it came from.
    pub fn lines(&self, stream: &str) -> Lines {
        Lines::read(&stream[self.part.start..self.part.end], self.part.lines_before, self.line)
    }
}

/// The text of a file, which is UTF-8 unless a byte-order mark says that it is UTF-16.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, encoding, true) => {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            Err(Error { line: count_lines(before) + 1, problem: format!("invalid {} octet sequence", encoding.name()) })
        }
    }
}

/// Reads the first document of a request. Each duplicate is worded as the real server words it.
///
/// ```
/// use kubefake_server::value::yaml;
///
/// let parsed = yaml::parse_request(b"mode: 0644\nopen: yes\nopen: no\n")?;
/// assert_eq!(parsed.value.to_string(), r#"{"mode":420,"open":false}"#);
/// assert_eq!(parsed.duplicates, [r#"line 3: key "open" already set in map"#]);
/// # Ok::<(), yaml::Error>(())
/// ```
pub fn parse_request(bytes: &[u8]) -> Result<Parsed, Error> {
    let text = decode(bytes)?;
    let whole = Part { start: 0, end: text.len(), lines_before: 0 };
    let Some(document) = read::Reader::new(&text, whole).next().transpose()? else { return Ok(Parsed::default()) };
    let word = |repeat: &Duplicate| format!("line {}: key {} already set in map", repeat.line, repeat.key);
    Ok(Parsed { duplicates: document.duplicates.iter().map(word).collect(), value: document.value })
}

/// Reads a stream of YAML documents, or of JSON objects. A fault in one document does not hide the others.
pub fn documents(stream: &str) -> Vec<Result<Document, Error>> {
    json_documents(stream)
        .unwrap_or_else(|| split(stream).into_iter().flat_map(|part| read::Reader::new(stream, part)).collect())
}

/// JSON objects may follow each other with nothing between them, which YAML does not allow.
fn json_documents(stream: &str) -> Option<Vec<Result<Document, Error>>> {
    if !stream.trim_start().starts_with('{') {
        return None;
    }
    let mut texts = serde_json::Deserializer::from_str(stream).into_iter::<&RawValue>();
    let (mut documents, mut part) = (Vec::new(), Part { start: 0, end: 0, lines_before: 0 });
    while let Some(text) = texts.next() {
        let text = text.ok()?.get();
        let (start, end) = (texts.byte_offset() - text.len(), texts.byte_offset());
        part = Part { start, end, lines_before: part.lines_before + count_lines(&stream[part.start..start]) };
        match json::parse_request(text.as_bytes(), Repeats::Replace) {
            Ok(Parsed { mut value, duplicates }) if duplicates.is_empty() => {
                scalar::drop_zero_fractions(&mut value);
                documents.push(Ok(Document { value, line: part.lines_before + 1, duplicates: Vec::new(), part }));
            }
            // Only the YAML reader knows the lines of what is wrong.
            _ => documents.extend(read::Reader::new(stream, part)),
        }
    }
    Some(documents)
}

/// Cuts a stream at its `---` lines, as kubectl does before it parses anything.
fn split(stream: &str) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::new(), Part { start: 0, end: 0, lines_before: 0 });
    let mut after_directive = false;
    for (index, line) in stream.split_inclusive('\n').enumerate() {
        let end = part.end + line.len();
        let separates = |rest: &str| matches!(rest.trim_start().chars().next(), None | Some('#'));
        if line.strip_prefix("---").is_some_and(separates) && !after_directive {
            parts.push(part);
            part = Part { start: end, end, lines_before: index + 1 };
        }
        (part.end, after_directive) = (end, line.starts_with('%'));
    }
    parts.push(part);
    parts
}

fn count_lines(text: &str) -> usize {
    text.matches('\n').count()
}

#[cfg(test)]
mod tests;
