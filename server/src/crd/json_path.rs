//! The JSONPath dialect of kubectl and of printer columns.

use std::cmp::Ordering;

use crate::{Value, value::json};

/// Each `..` can multiply the values in hand, and only the first result is wanted.
const MAX_CANDIDATES: usize = 10_000;

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    /// `.name`, `['name']` or `['a','b']`.
    Fields(Vec<String>),
    /// `.*`
    Children,
    /// `..`
    Descendants,
    /// `[1]` or `[1,-1]`.
    Indexes(Vec<i64>),
    /// `[*]` or `[start:end:stride]`.
    Slice(Option<i64>, Option<i64>, usize),
    /// `[?(@.a)]`, or with a comparison.
    Filter(Operand, Option<(Comparison, Operand)>),
}

type Comparison = fn(Ordering) -> bool;

enum Operand {
    Path(JsonPath),
    Literal(Value),
}

impl JsonPath {
    pub fn parse(text: &str) -> Option<JsonPath> {
        let (mut rest, mut steps) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix("[?(") {
                let (filter, after) = split_unquoted(after, |character| character == ')')?;
                steps.push(Step::filter(filter)?);
                rest = after.strip_prefix(")]")?;
            } else if let Some(after) = rest.strip_prefix('[') {
                let (inside, after) = after.split_once(']')?;
                steps.extend(Step::bracketed(inside)?);
                rest = after;
            } else {
                rest = rest.strip_prefix('.')?;
                let descends = rest.starts_with('.');
                if descends {
                    steps.push(Step::Descendants);
                    rest = &rest[1..];
                }
                let name;
                (name, rest) = field_name(rest);
                steps.extend(
                    (!descends || !name.is_empty())
                        .then(|| if name == "*" { Step::Children } else { Step::Fields(vec![name]) }),
                );
            }
            rest = rest.trim_start();
        }
        Some(JsonPath(steps))
    }

    pub fn first<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        let mut found = vec![root];
        for step in &self.0 {
            let mut next = Vec::new();
            for value in found {
                step.take(value, &mut next);
                if next.len() > MAX_CANDIDATES {
                    break;
                }
            }
            found = next;
        }
        found.first().copied()
    }
}

/// Reads up to a dot, a bracket or a space that has no backslash before it.
fn field_name(text: &str) -> (String, &str) {
    let (mut name, mut characters) = (String::new(), text.char_indices());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => name.extend(characters.next().map(|(_, escaped)| escaped)),
            '.' | ',' | '[' | ']' | '$' | '@' | '{' | '}' | ' ' => return (name, &text[at..]),
            _ => name.push(character),
        }
    }
    (name, "")
}

/// Splits before the first wanted character that is outside quotes.
fn split_unquoted(text: &str, is_wanted: impl Fn(char) -> bool) -> Option<(&str, &str)> {
    let mut quote = None;
    let at = text.find(|character| {
        match quote {
            Some(open) if open == character => quote = None,
            None if matches!(character, '"' | '\'') => quote = Some(character),
            _ => {}
        }
        quote.is_none() && is_wanted(character)
    });
    Some(text.split_at(at?))
}

impl Step {
    fn bracketed(inside: &str) -> Option<Vec<Step>> {
        let parts = || inside.split(',').map(str::trim);
        let names = parts().map(|part| part.strip_prefix('\'')?.strip_suffix('\'')).collect::<Option<Vec<_>>>();
        let step = match (names.as_deref(), inside) {
            // A dot divides the name even between quotes.
            (Some([only]), _) => return Some(JsonPath::parse(&format!(".{only}"))?.0),
            (Some(names), _) => Step::Fields(names.iter().map(|name| field_name(name).0).collect()),
            (None, "*" | "") => Step::Slice(None, None, 1),
            (None, _) if inside.contains(':') => {
                let mut bounds = inside.splitn(3, ':').map(|bound| (!bound.is_empty()).then(|| bound.parse::<i64>()));
                let mut next = || bounds.next().flatten().transpose().ok();
                Step::Slice(next()?, next()?, next()?.unwrap_or(1).try_into().ok().filter(|stride| *stride > 0)?)
            }
            (None, _) => Step::Indexes(parts().map(|index| index.parse().ok()).collect::<Option<_>>()?),
        };
        Some(vec![step])
    }

    fn filter(text: &str) -> Option<Step> {
        let is_operator = |character| matches!(character, '!' | '<' | '>' | '=');
        let Some((left, rest)) = split_unquoted(text, is_operator) else {
            return Some(Step::Filter(Operand::parse(text)?, None));
        };
        let right = rest.trim_start_matches(is_operator);
        let comparison: Comparison = match &rest[..rest.len() - right.len()] {
            "==" => Ordering::is_eq,
            "!=" => Ordering::is_ne,
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            ">=" => Ordering::is_ge,
            _ => |_| false,
        };
        Some(Step::Filter(Operand::parse(left)?, Some((comparison, Operand::parse(right)?))))
    }

    fn take<'v>(&self, value: &'v Value, found: &mut Vec<&'v Value>) {
        let items = value.items();
        let place = |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
        match self {
            Step::Fields(names) => found.extend(names.iter().filter_map(|name| value.map().get(name))),
            Step::Children => found.extend(value.map().values().chain(items)),
            Step::Descendants => {
                found.push(value);
                value.map().values().chain(items).for_each(|child| self.take(child, found));
            }
            Step::Indexes(indexes) => found.extend(indexes.iter().filter_map(|index| items.get(place(*index)?))),
            Step::Slice(start, end, stride) => {
                let range = place(start.unwrap_or(0)).zip(end.map_or(Some(items.len()), place));
                found.extend(
                    range.and_then(|(start, end)| items.get(start..end)).into_iter().flatten().step_by(*stride),
                );
            }
            Step::Filter(left, test) => found.extend(items.iter().filter(|item| match (left.of(item), test) {
                (Some(left), Some((holds, right))) => {
                    right.of(item).and_then(|right| order(left, right)).is_some_and(holds)
                }
                (left, _) => left.is_some(),
            })),
        }
    }
}

impl Operand {
    fn parse(text: &str) -> Option<Operand> {
        let text = text.trim();
        if let Some(quoted) = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
            return Some(Operand::Literal(quoted.into()));
        }
        match text.strip_prefix(['@', '$']).or(text.starts_with('.').then_some(text)) {
            Some(path) => JsonPath::parse(path).map(Operand::Path),
            None => json::parse(text.as_bytes()).ok().map(Operand::Literal),
        }
    }

    fn of<'v>(&'v self, item: &'v Value) -> Option<&'v Value> {
        match self {
            Operand::Path(path) => path.first(item),
            Operand::Literal(literal) => Some(literal),
        }
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        _ => None,
    }
}
