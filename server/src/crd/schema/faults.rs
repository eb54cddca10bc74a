//! Paths into a schema or an object, and the faults found there. A path lives on the stack, and is spelled only
//! for a fault.

use std::fmt::{self, Display};

use crate::{Cause, Value, go, schema::ANY};

#[derive(Clone, Copy)]
pub(super) enum Path<'p> {
    /// Where the walk began. It may be empty.
    Root(&'p str),
    Field(&'p Path<'p>, &'p str),
    Key(&'p Path<'p>, &'p str),
    Index(&'p Path<'p>, usize),
}

impl<'p> Path<'p> {
    pub fn at(&'p self, name: &'p str) -> Path<'p> {
        Path::Field(self, name)
    }

    pub fn key(&'p self, key: &'p str) -> Path<'p> {
        Path::Key(self, key)
    }

    pub fn index(&'p self, index: usize) -> Path<'p> {
        Path::Index(self, index)
    }

    pub fn root(&self) -> &'p str {
        match self {
            Path::Root(root) => root,
            Path::Field(parent, _) | Path::Key(parent, _) | Path::Index(parent, _) => parent.root(),
        }
    }

    /// As the OpenAPI validator names it: from the root on, and with a map's keys after dots.
    pub fn in_body(&self) -> String {
        match self {
            Path::Root(_) => String::new(),
            Path::Field(parent, name) | Path::Key(parent, name) => joined(parent.in_body(), name),
            Path::Index(parent, index) => format!("{}[{index}]", parent.in_body()),
        }
    }

    pub fn spelled(&self) -> String {
        match self {
            Path::Root(root) => (*root).into(),
            Path::Field(parent, name) => joined(parent.spelled(), name),
            Path::Key(parent, key) => format!("{}[{key}]", parent.spelled()),
            Path::Index(parent, index) => format!("{}[{index}]", parent.spelled()),
        }
    }
}

impl Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spelled())
    }
}

pub(super) fn joined(parent: String, name: &str) -> String {
    if parent.is_empty() || name.is_empty() { parent + name } else { parent + "." + name }
}

/// A value as a fault shows it.
pub(super) fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => go::quote(text),
        Value::Float(number) => go::float(*number),
        other => go::marshal(other, &ANY),
    }
}

#[derive(Default)]
pub(super) struct Faults {
    pub causes: Vec<Cause>,
    bytes: usize,
}

impl Faults {
    /// Adds `summary: detail`, or the summary alone.
    #[cold]
    pub fn add(&mut self, path: &dyn Display, reason: &str, summary: &str, detail: &str) {
        if self.are_enough() {
            return;
        }
        let field = Some(path.to_string()).filter(|field| !field.is_empty()).unwrap_or("<nil>".into());
        let message = if detail.is_empty() { summary.into() } else { format!("{summary}: {detail}") };
        let cause = Cause { reason: reason.into(), field, message };
        self.bytes += cause.size();
        self.causes.push(cause);
    }

    /// Whether there are as many as are ever listed.
    pub fn are_enough(&self) -> bool {
        self.bytes > Cause::MAX_LISTED_BYTES && !self.is_empty()
    }

    pub fn invalid(&mut self, path: &dyn Display, value: &Value, detail: &str) {
        self.invalid_as(path, &shown(value), detail);
    }

    pub fn invalid_as(&mut self, path: &dyn Display, shown: &str, detail: &str) {
        self.add(path, "FieldValueInvalid", &format!("Invalid value: {shown}"), detail);
    }

    pub fn missing(&mut self, path: &dyn Display, detail: &str) {
        self.add(path, "FieldValueRequired", "Required value", detail);
    }

    /// Blames a value as missing or, if it is there, as invalid.
    pub fn wrong(&mut self, path: &dyn Display, value: &Value, detail: &str) {
        if value.is_null() { self.missing(path, detail) } else { self.invalid(path, value, detail) }
    }

    pub fn forbidden(&mut self, path: &dyn Display, detail: &str) {
        self.add(path, "FieldValueForbidden", "Forbidden", detail);
    }

    pub fn duplicate(&mut self, path: &dyn Display, value: &Value) {
        self.add(path, "FieldValueDuplicate", &format!("Duplicate value: {}", shown(value)), "");
    }

    /// Blames a value that is none of these.
    pub fn one_of(&mut self, path: &dyn Display, value: &Value, supported: &[&str]) {
        if !supported.contains(&value.str()) {
            self.unsupported(path, value, go::quote_all(supported));
        }
    }

    pub fn unsupported(&mut self, path: &dyn Display, value: &Value, supported: String) {
        let summary = format!("Unsupported value: {}", shown(value));
        self.add(path, "FieldValueNotSupported", &summary, &format!("supported values: {supported}"));
    }

    pub fn len(&self) -> usize {
        self.causes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }
}
