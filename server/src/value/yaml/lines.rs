//! Where the fields of a document were written.

use granit_parser::Event;

use super::read;
use crate::value::Str;

/// The line of every field of one document. See [`Document::lines`](super::Document::lines).
#[derive(Debug)]
pub struct Lines {
    /// The root comes first.
    nodes: Vec<Node>,
}

#[derive(Debug, Default)]
struct Node {
    line: usize,
    is_list: bool,
    /// A list's children have empty keys.
    children: Vec<(Str, usize)>,
}

impl Lines {
    /// Reads the document of `text` that begins on `first_line`.
    pub(super) fn read(text: &str, lines_before: usize, first_line: usize) -> Lines {
        let (mut nodes, mut open, mut key) = (Vec::<Node>::new(), Vec::<usize>::new(), None::<(Str, usize)>);
        for (event, span) in read::parser(text).map_while(Result::ok) {
            let line = lines_before + span.start.line();
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) && open.pop().is_some() && open.is_empty() {
                break;
            }
            if line < first_line || !event.is_node() {
                continue;
            }
            let index = nodes.len();
            if key.is_none() && open.last().is_some_and(|parent| !nodes[*parent].is_list) {
                key = Some((event.scalar().map_or("", |(text, _)| text).into(), line));
                continue;
            }
            let (name, line) = key.take().unwrap_or((Str::default(), line));
            if let Some(parent) = open.last() {
                nodes[*parent].children.push((name, index));
            }
            nodes.push(Node { line, is_list: matches!(event, Event::SequenceStart(..)), children: Vec::new() });
            if matches!(event, Event::SequenceStart(..) | Event::MappingStart(..)) {
                open.push(index);
            }
        }
        if nodes.is_empty() {
            nodes.push(Node { line: first_line, ..Node::default() });
        }
        Lines { nodes }
    }

    /// The line of a field such as `spec.containers[0].image` or `data[tls.crt]`, or of the nearest one above it.
    pub fn of(&self, mut path: &str) -> usize {
        let mut node = &self.nodes[0];
        while let Some((child, rest)) = node.step(path.strip_prefix(['.', '[']).unwrap_or(path)) {
            (node, path) = (&self.nodes[child], rest.strip_prefix(']').unwrap_or(rest));
        }
        node.line
    }
}

impl Node {
    /// The child that `path` begins with, and the rest. Keys may hold dots, so the longest that fits is taken.
    fn step<'a>(&self, path: &'a str) -> Option<(usize, &'a str)> {
        if self.is_list {
            let (index, rest) = path.split_once(']')?;
            return Some((self.children.get(index.parse::<usize>().ok()?)?.1, rest));
        }
        let steps = self.children.iter().filter_map(|(key, child)| Some((*child, path.strip_prefix(key.as_str())?)));
        steps
            .filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[', ']']))
            .rev()
            .min_by_key(|step| step.1.len())
    }
}
