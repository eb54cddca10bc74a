//! Building values from the parser's events, without recursion.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput};

use super::{Document, Duplicate, Error, Part, scalar};
use crate::{
    go,
    value::{MAX_DEPTH, Map, Str, Value, compare_keys, json::MAX_REMARKS},
};

/// What a node weighs beside its text, when the growth from aliases is counted.
const NODE_WEIGHT: usize = 16;

/// Aliases may repeat a text this many times over, up to [`MAX_GROWTH`].
const GROWTH_FACTOR: usize = 1000;

/// The weight that aliases may add to a document, beyond four times its own length.
const MAX_GROWTH: usize = 16 << 20;

const BAD_MERGE: &str = "map merge requires map or sequence of maps as the value";

/// A parser that is lenient where the real server's is.
pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        emit_comments: false,
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    Parser::new_from_str_with_options(text, options)
}

/// A finished node, with the weight and the height that it has when its aliases are spelled out.
#[derive(Clone)]
struct Node {
    value: Value,
    weight: usize,
    height: usize,
}

/// A list or a map whose end has not come yet.
struct Open {
    awaits: Awaits,
    /// Where its members begin on their stack.
    start: usize,
    anchor: usize,
    line: usize,
    weight: usize,
    height: usize,
}

enum Awaits {
    Item,
    Key,
    Value(Str, Source),
    Merge,
}

/// How an entry came into its map.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    StringKey,
    OtherKey,
    Merge,
}

struct Entry {
    key: Str,
    value: Value,
    line: usize,
    source: Source,
}

/// The documents of one part of a stream, up to the first fault.
pub(super) struct Reader<'a> {
    parser: Option<Parser<'a, StrInput<'a>>>,
    part: Part,
    growth_left: usize,
    open: Vec<Open>,
    items: Vec<Value>,
    entries: Vec<Entry>,
    anchors: HashMap<usize, Node>,
    duplicates: Vec<Duplicate>,
    document: Option<Document>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(stream: &'a str, part: Part) -> Reader<'a> {
        let text = &stream[part.start..part.end];
        Reader {
            parser: Some(parser(text)),
            part,
            growth_left: text.len().saturating_mul(GROWTH_FACTOR).min(text.len().saturating_mul(4) + MAX_GROWTH),
            open: Vec::new(),
            items: Vec::new(),
            entries: Vec::new(),
            anchors: HashMap::new(),
            duplicates: Vec::new(),
            document: None,
        }
    }

    fn read(&mut self) -> Result<Option<Document>, Error> {
        let lines_before = self.part.lines_before;
        while let Some(Some(event)) = self.parser.as_mut().map(Parser::next_event) {
            let (event, span) = event.map_err(|error| reword(&error, lines_before))?;
            if let Event::DocumentEnd = event {
                break;
            }
            let line = lines_before + span.start.line();
            self.take(event, line).map_err(|problem| Error { line, problem })?;
        }
        Ok(self.document.take())
    }

    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value = match (tag, style) {
                    (Some(tag), _) => scalar::resolve_tagged(&text, &tag)?,
                    (None, ScalarStyle::Plain) => match self.open.last_mut() {
                        Some(Open { awaits: awaits @ Awaits::Key, .. }) if text == "<<" => {
                            *awaits = Awaits::Merge;
                            return Ok(());
                        }
                        _ => scalar::resolve(&text).unwrap_or_else(|| Value::String(Str::new(&text))),
                    },
                    (None, _) => Value::String(Str::new(&text)),
                };
                self.add(Node { value, weight: NODE_WEIGHT + text.len(), height: 0 }, anchor, line)
            }
            Event::SequenceStart(_, anchor, _) => self.begin(Awaits::Item, self.items.len(), anchor, line),
            Event::MappingStart(_, anchor, _) => self.begin(Awaits::Key, self.entries.len(), anchor, line),
            Event::SequenceEnd | Event::MappingEnd => self.end(),
            Event::Alias(anchor) => self.repeat(anchor, line),
            _ => Ok(()),
        }
    }

    fn begin(&mut self, awaits: Awaits, start: usize, anchor: usize, line: usize) -> Result<(), String> {
        self.check_depth(1)?;
        self.open.push(Open { awaits, start, anchor, line, weight: NODE_WEIGHT, height: 1 });
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let value = match open.awaits {
            Awaits::Item => Value::List(self.items.drain(open.start..).collect()),
            _ => Value::Map(self.finish_map(open.start)),
        };
        self.add(Node { value, weight: open.weight, height: open.height }, open.anchor, open.line)
    }

    fn repeat(&mut self, anchor: usize, line: usize) -> Result<(), String> {
        let node = self.anchors.get(&anchor).ok_or("anchor value contains itself")?.clone();
        self.check_depth(node.height)?;
        self.growth_left = self.growth_left.checked_sub(node.weight).ok_or("document contains excessive aliasing")?;
        if let (Some(Open { awaits: Awaits::Merge, .. }), Value::List(_)) = (self.open.last(), &node.value) {
            return Err(BAD_MERGE.into());
        }
        self.add(node, 0, line)
    }

    fn check_depth(&self, height: usize) -> Result<(), String> {
        if self.open.len() + height > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn add(&mut self, node: Node, anchor: usize, line: usize) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            let mut duplicates = std::mem::take(&mut self.duplicates);
            duplicates.sort_by_key(|duplicate| duplicate.line);
            self.document =
                Some(Document { value: scalar::through_json(node.value)?, line, duplicates, part: self.part });
            return Ok(());
        };
        parent.weight += node.weight;
        if node.height >= parent.height {
            parent.height = node.height + 1;
        }
        parent.awaits = match std::mem::replace(&mut parent.awaits, Awaits::Key) {
            Awaits::Item => {
                self.items.push(scalar::through_json(node.value)?);
                Awaits::Item
            }
            Awaits::Key => match node.value {
                Value::String(key) => Awaits::Value(key, Source::StringKey),
                other => Awaits::Value(scalar::key(other)?, Source::OtherKey),
            },
            Awaits::Value(key, source) => {
                self.entries.push(Entry { key, value: scalar::through_json(node.value)?, line, source });
                Awaits::Key
            }
            Awaits::Merge => {
                merge(&mut self.entries, &node.value, line)?;
                Awaits::Key
            }
        };
        Ok(())
    }

    fn finish_map(&mut self, start: usize) -> Map {
        let rises = |a: &Entry, b: &Entry| compare_keys(&a.key, &b.key).is_lt();
        let entries = &mut self.entries[start..];
        if !entries.is_sorted_by(rises) {
            entries.sort_by(|a, b| compare_keys(&a.key, &b.key));
            if !entries.is_sorted_by(rises) {
                let repeats = entries.windows(2).filter(|pair| pair[0].key == pair[1].key).map(|pair| Duplicate {
                    line: pair[1].line,
                    key: if pair[1].source == Source::OtherKey {
                        pair[1].key.to_string()
                    } else {
                        go::quote(&pair[1].key)
                    },
                    merged: pair.iter().any(|entry| entry.source == Source::Merge),
                });
                self.duplicates.extend(repeats.take(MAX_REMARKS - self.duplicates.len()));
                return self.entries.drain(start..).map(|entry| (entry.key, entry.value)).collect();
            }
        }
        Map::from_sorted(self.entries.drain(start..).map(|entry| (entry.key, entry.value)).collect())
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Document, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| (self.parser, self.document) = (None, None)).transpose()
    }
}

/// The first map of a list wins. Unlike in the YAML specification, a merge also replaces the keys written before it.
fn merge(entries: &mut Vec<Entry>, merged: &Value, line: usize) -> Result<(), String> {
    let maps = if let Value::List(maps) = merged { maps } else { std::slice::from_ref(merged) };
    for map in maps.iter().rev() {
        let members = map.as_map().ok_or(BAD_MERGE)?.iter().cloned();
        entries.extend(members.map(|(key, value)| Entry { key, value, line, source: Source::Merge }));
    }
    Ok(())
}

fn too_deep() -> String {
    format!("exceeded max depth of {MAX_DEPTH}")
}

/// The real server's words, for the faults that people make most.
fn reword(error: &ScanError, lines_before: usize) -> Error {
    use ErrorKind::*;
    let problem = match error.kind() {
        RecursionLimitExceeded => &too_deep(),
        UnexpectedEofFlowSequence | ExpectedFlowSequenceSeparator | UnclosedFlowCollection { open: '[' } => {
            "did not find expected ',' or ']'"
        }
        UnexpectedEofFlowMapping | UnclosedFlowCollection { .. } => "did not find expected ',' or '}'",
        UnclosedQuotedScalar => "found unexpected end of stream",
        SimpleKeyExpected => "could not find expected ':'",
        UnexpectedCharacter { .. } => "found character that cannot start any token",
        _ => &error.info(),
    };
    let problem =
        problem.strip_prefix("while ").and_then(|rest| rest.split_once(", ")).map_or(problem, |(_, what)| what);
    Error { line: lines_before + error.marker().line(), problem: problem.into() }
}
