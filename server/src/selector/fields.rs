//! Field selectors, and the fields that a kind offers to them.

use crate::{ApiError, Result, Str, Value, go::quote, kinds::Kind, store::Stored};

/// A field that lists and watches can select by, besides the name and the namespace.
#[derive(Clone)]
pub(crate) struct Selectable {
    pub label: Str,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// A dotted path, and what an absent value reads as.
    Path(Str, &'static str),
    Computed(fn(&Value) -> Str),
}

impl Selectable {
    /// A field whose label is its path.
    pub const fn text(path: &'static str) -> Selectable {
        Selectable::renamed(path, path)
    }

    /// A boolean or a number that reads as `absent` where it is left out.
    pub const fn or(path: &'static str, absent: &'static str) -> Selectable {
        Selectable { label: Str::new_static(path), source: Source::Path(Str::new_static(path), absent) }
    }

    pub const fn renamed(label: &'static str, path: &'static str) -> Selectable {
        Selectable { label: Str::new_static(label), source: Source::Path(Str::new_static(path), "") }
    }

    pub const fn computed(label: &'static str, read: fn(&Value) -> Str) -> Selectable {
        Selectable { label: Str::new_static(label), source: Source::Computed(read) }
    }

    /// One of a CRD's `selectableFields`.
    pub fn declared(path: &str) -> Selectable {
        Selectable { label: path.into(), source: Source::Path(path.into(), "") }
    }

    pub fn read(&self, object: &Value) -> Str {
        match &self.source {
            Source::Computed(read) => read(object),
            Source::Path(path, absent) => match object.at(path) {
                Value::Null => Str::new_static(absent),
                Value::String(text) => text.clone(),
                other => other.to_string().into(),
            },
        }
    }
}

/// Requirements on the fields of one kind, all of which must hold.
#[derive(Clone, Default)]
pub(crate) struct FieldSelector(Vec<Term>);

#[derive(Clone)]
struct Term {
    field: Target,
    is_negated: bool,
    value: Str,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Name,
    Namespace,
    /// An index into the kind's selectable fields.
    Other(usize),
}

impl FieldSelector {
    pub fn parse(text: &str, kind: &Kind) -> Result<FieldSelector> {
        let term =
            |(label, is_negated, value): (&str, bool, Str)| Ok(Term { field: target(label, kind)?, is_negated, value });
        terms(text)?.into_iter().map(term).collect::<Result<_>>().map(FieldSelector)
    }

    /// The one name that the text of a selector allows, which authorization counts as the request's name.
    pub fn name_in(text: &str) -> Option<Str> {
        let mut terms = terms(text).ok()?.into_iter();
        terms.find(|(label, is_negated, _)| *label == "metadata.name" && !is_negated).map(|(_, _, name)| name)
    }

    pub fn require_name(&mut self, name: &Str) {
        self.0.push(Term { field: Target::Name, is_negated: false, value: name.clone() });
    }

    pub fn required_name(&self) -> Option<&Str> {
        self.0.iter().find(|term| term.field == Target::Name && !term.is_negated).map(|term| &term.value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Judges an object in the form of the kind that this was parsed for.
    pub fn matches(&self, object: &Stored) -> bool {
        self.0.iter().all(|term| {
            let found = match term.field {
                Target::Name => object.name(),
                Target::Namespace => object.namespace(),
                Target::Other(index) => object.fields.get(index).map_or("", Str::as_str),
            };
            (found == term.value) != term.is_negated
        })
    }
}

fn target(label: &str, kind: &Kind) -> Result<Target> {
    let has_own_list = kind.is_custom() || !kind.selectable.is_empty();
    match (label, kind.selectable.iter().position(|field| field.label == label)) {
        (_, Some(index)) => Ok(Target::Other(index)),
        ("metadata.name", _) => Ok(Target::Name),
        ("metadata.namespace", _) if kind.namespaced || !has_own_list => Ok(Target::Namespace),
        _ if has_own_list => Err(ApiError::bad_request(format_args!("field label not supported: {label}"))),
        _ => Err(ApiError::bad_request(format_args!(
            "{} is not a known field selector: only \"metadata.name\", \"metadata.namespace\"",
            quote(label)
        ))),
    }
}

/// Each term's label, whether it is negated, and its value.
fn terms(text: &str) -> Result<Vec<(&str, bool, Str)>> {
    let mut is_escaped = false;
    let parts = text.split(|character| {
        let splits = character == ',' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        splits
    });
    let mut terms = Vec::new();
    for part in parts.filter(|part| !part.is_empty()) {
        let Some((before, after)) = part.split_once('=') else {
            return Err(ApiError::bad_request(format_args!("invalid selector: '{text}'; can't understand '{part}'")));
        };
        let (label, is_negated, value) = match before.strip_suffix('!') {
            Some(label) => (label, true, after),
            None => (before, false, after.strip_prefix('=').unwrap_or(after)),
        };
        let value =
            unescape(value).map_err(|why| ApiError::bad_request(format_args!("invalid field selector: {why}")))?;
        if !(label.is_empty() && value.is_empty()) {
            terms.push((label, is_negated, value));
        }
    }
    Ok(terms)
}

fn unescape(value: &str) -> Result<Str, String> {
    let (mut plain, mut characters) = (String::new(), value.chars());
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => return Err(format!("invalid escape sequence: \\{}", String::from_iter(other))),
            },
            ',' | '=' => return Err(format!("unescaped character in value: {}", character as u32)),
            _ => character,
        });
    }
    Ok(plain.into())
}
