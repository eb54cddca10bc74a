//! A cursor into the object under validation. It carries its own path and the place where faults pile up, so no
//! rule spells a path twice or returns early.

use std::{
    cell::{Cell, RefCell},
    fmt::{Display, Write},
};

use super::{internal, names::Check};
use crate::{
    Cause, Str, Value,
    go::{quote, quote_all},
    schema::{self, ANY, Presence, Property, Schema},
    value::NULL,
    verbs::Call,
};

/// One pass over one object.
pub(crate) struct Validation<'a> {
    call: &'a Call<'a>,
    schema: &'a Schema,
    old: &'a Value,
    /// Every step that a cursor took, with the index of the step before. Paths are spelled only for faults.
    steps: RefCell<Vec<(usize, Step)>>,
    findings: RefCell<Findings>,
    shown_bytes: Cell<usize>,
    listed_bytes: Cell<usize>,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub causes: Vec<Cause>,
    /// They reach the client only if there are no causes.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
enum Step {
    /// One or more field names, joined by dots.
    Path(&'static str),
    Child(Str),
    Key(Str),
    Index(usize),
}

/// Faults stop showing values after this many bytes of them: each item of a list may be shown with the whole list.
const MAX_SHOWN_BYTES: usize = 1 << 20;

const ROOT: usize = usize::MAX;

impl<'a> Validation<'a> {
    /// Runs `rules` over `object`. On a create, `old` is null.
    pub fn run(
        call: &Call<'_>,
        schema: &Schema,
        object: &Value,
        old: &Value,
        rules: impl FnOnce(Field<'_>),
    ) -> Findings {
        let steps = RefCell::new(Vec::with_capacity(512));
        let validation = Validation {
            call,
            schema,
            old,
            steps,
            findings: RefCell::default(),
            shown_bytes: Cell::new(0),
            listed_bytes: Cell::new(0),
        };
        rules(Field { value: object, step: ROOT, validation: &validation });
        validation.findings.into_inner()
    }

    fn steps_to(&self, mut index: usize) -> Vec<Step> {
        let (all, mut steps) = (self.steps.borrow(), Vec::new());
        while let Some((parent, step)) = all.get(index) {
            steps.push(step.clone());
            index = *parent;
        }
        steps.reverse();
        steps
    }
}

/// A value at a path. It derefs to the [`Value`], which is null where the object has nothing.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    value: &'a Value,
    step: usize,
    validation: &'a Validation<'a>,
}

impl std::ops::Deref for Field<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

/// Moving about.
impl<'a> Field<'a> {
    fn enter(self, step: Step, value: &'a Value) -> Field<'a> {
        let mut steps = self.validation.steps.borrow_mut();
        steps.push((self.step, step));
        Field { value, step: steps.len() - 1, ..self }
    }

    /// The field at a dotted path.
    pub fn at(self, path: &'static str) -> Field<'a> {
        self.enter(Step::Path(path), self.value.at(path))
    }

    /// A field whose name is not a literal, blamed as `.name`.
    pub fn child(self, name: &str) -> Field<'a> {
        self.enter(Step::Child(name.into()), self.value.get(name))
    }

    /// A map's entry, blamed as `[key]`.
    pub fn key(self, key: &str) -> Field<'a> {
        self.enter(Step::Key(key.into()), self.value.get(key))
    }

    /// A list's item, blamed as `[index]`.
    pub fn index(self, index: usize) -> Field<'a> {
        self.enter(Step::Index(index), self.value.items().get(index).unwrap_or(&NULL))
    }

    /// Each item of a list.
    pub fn each(self) -> impl Iterator<Item = Field<'a>> {
        (0..self.value.items().len()).take_while(move |_| !self.has_enough_faults()).map(move |index| self.index(index))
    }

    /// Each entry of a map.
    pub fn entries(self) -> impl Iterator<Item = (&'a Str, Field<'a>)> {
        self.value.map().iter().map(move |(key, value)| (key, self.enter(Step::Key(key.clone()), value)))
    }

    /// This path with another value, for the many rules that blame one field for the content of another.
    pub fn holding<'b>(self, value: &'b Value) -> Field<'b>
    where
        'a: 'b,
    {
        Field { value, ..self }
    }

    /// The top of the paths, holding nothing: `field.root().at("spec.x").holding(..)` blames any path at all.
    pub fn root(self) -> Field<'a> {
        Field { value: &NULL, step: ROOT, ..self }
    }

    /// This field, unless it is null or absent.
    pub fn present(self) -> Option<Field<'a>> {
        self.value.is_set().then_some(self)
    }

    /// This field, unless it is absent, zero or empty.
    pub fn non_empty(self) -> Option<Field<'a>> {
        (!self.value.is_empty()).then_some(self)
    }

    pub fn value(self) -> &'a Value {
        self.value
    }

    pub fn str(self) -> &'a str {
        self.value.str()
    }

    pub fn call(self) -> &'a Call<'a> {
        self.validation.call
    }

    pub fn is_update(self) -> bool {
        self.validation.old.is_set()
    }

    /// What the stored object has at this path. List items pair up by index.
    pub fn old(self) -> &'a Value {
        self.validation.steps_to(self.step).iter().fold(self.validation.old, |value, step| match step {
            Step::Path(path) => value.at(path),
            Step::Child(key) | Step::Key(key) => value.get(key),
            Step::Index(index) => value.items().get(*index).unwrap_or(&NULL),
        })
    }

    /// Whether this is an update that changes the field.
    pub fn is_changed(self) -> bool {
        self.is_update() && self.value != self.old()
    }

    /// What the catalog knows of this path: the schema, and the nearest field at or above it.
    pub fn declaration(self) -> Option<(&'a Schema, Option<&'a Property>)> {
        let child = |(schema, property): (&'a Schema, Option<&'a Property>), key: &str| {
            Some((schema.child(key)?, schema.property(key).or(property)))
        };
        self.validation.steps_to(self.step).iter().try_fold((self.validation.schema, None), |found, step| match step {
            Step::Path(path) => path.split('.').try_fold(found, child),
            Step::Child(key) | Step::Key(key) => child(found, key),
            Step::Index(_) => Some((found.0.items()?, found.1)),
        })
    }

    pub fn path(self) -> String {
        let mut path = String::new();
        for step in self.validation.steps_to(self.step) {
            let dot = if path.is_empty() { "" } else { "." };
            let _ = match step {
                Step::Path(name) => write!(path, "{dot}{name}"),
                Step::Child(name) => write!(path, "{dot}{name}"),
                Step::Key(key) => write!(path, "[{key}]"),
                Step::Index(index) => write!(path, "[{index}]"),
            };
        }
        if path.is_empty() { "<nil>".into() } else { path }
    }
}

/// Reporting. A `detail` may be empty.
impl Field<'_> {
    /// Reports a fault of any sort, as `summary: detail`.
    pub fn fault(self, reason: &str, summary: impl Display, detail: impl Display) {
        if !self.has_enough_faults() {
            self.report(self.cause(reason, &summary, &detail));
        }
    }

    #[cold]
    fn cause(self, reason: &str, summary: &dyn Display, detail: &dyn Display) -> Cause {
        let detail = detail.to_string();
        let message = if detail.is_empty() { summary.to_string() } else { format!("{summary}: {detail}") };
        Cause { reason: reason.into(), field: self.path(), message }
    }

    pub fn report(self, cause: Cause) {
        self.validation.listed_bytes.update(|bytes| bytes + cause.size());
        self.validation.findings.borrow_mut().causes.push(cause);
    }

    /// Whether the object is refused with as many faults as are ever listed.
    fn has_enough_faults(self) -> bool {
        self.validation.listed_bytes.get() > Cause::MAX_LISTED_BYTES
    }

    /// Whether the whole pass has found such a fault so far.
    pub fn has_fault(self, is_wanted: impl Fn(&Cause) -> bool) -> bool {
        self.validation.findings.borrow().causes.iter().any(is_wanted)
    }

    /// How many faults the whole pass has found so far.
    pub fn fault_count(self) -> usize {
        self.validation.findings.borrow().causes.len()
    }

    /// Whether rules find no fault. What they do find is forgotten.
    pub fn passes(self, rules: impl FnOnce(Self)) -> bool {
        let (before, listed_bytes) = (self.fault_count(), self.validation.listed_bytes.take());
        rules(self);
        self.validation.listed_bytes.set(listed_bytes);
        self.validation.findings.borrow_mut().causes.split_off(before).is_empty()
    }

    /// The value as messages show it. An absent field that is no pointer in Go shows as its zero.
    pub fn shown(self) -> String {
        let shown_bytes = &self.validation.shown_bytes;
        if shown_bytes.get() > MAX_SHOWN_BYTES {
            return "...".into();
        }
        let (schema, property) = self.declaration().unwrap_or((&ANY, None));
        let shown = match self.value {
            Value::String(text) => quote(text),
            Value::Null if property.is_some_and(|property| property.presence == Presence::OmitEmpty) => {
                schema::zero(schema, self.call().version()).to_string()
            }
            value => internal::marshal(value, schema),
        };
        shown_bytes.set(shown_bytes.get() + shown.len());
        shown
    }

    pub fn missing(self, detail: impl Display) {
        self.fault("FieldValueRequired", "Required value", detail);
    }

    pub fn invalid(self, detail: impl Display) {
        self.invalid_as(self.shown(), detail);
    }

    /// Like `invalid`, showing this text in place of the value.
    pub fn invalid_as(self, shown: impl Display, detail: impl Display) {
        self.fault("FieldValueInvalid", format_args!("Invalid value: {shown}"), detail);
    }

    /// Like `invalid`, showing no value.
    pub fn invalid_unshown(self, detail: impl Display) {
        self.fault("FieldValueInvalid", "Invalid value", detail);
    }

    pub fn forbidden(self, detail: impl Display) {
        self.fault("FieldValueForbidden", "Forbidden", detail);
    }

    pub fn unsupported(self, supported: &[&str]) {
        let detail =
            if supported.is_empty() { String::new() } else { format!("supported values: {}", quote_all(supported)) };
        self.fault("FieldValueNotSupported", format_args!("Unsupported value: {}", self.shown()), detail);
    }

    pub fn duplicate(self) {
        self.duplicate_as(self.shown());
    }

    pub fn duplicate_as(self, shown: impl Display) {
        self.fault("FieldValueDuplicate", format_args!("Duplicate value: {shown}"), "");
    }

    pub fn not_found(self) {
        self.fault("FieldValueNotFound", format_args!("Not found: {}", self.shown()), "");
    }

    pub fn too_long(self, limit: usize) {
        let unit = if limit == 1 { "byte" } else { "bytes" };
        self.fault("FieldValueTooLong", "Too long", format_args!("may not be more than {limit} {unit}"));
    }

    pub fn too_many(self, count: usize, limit: usize) {
        let unit = if limit == 1 { "item" } else { "items" };
        self.fault(
            "FieldValueTooMany",
            format_args!("Too many: {count}"),
            format_args!("must have at most {limit} {unit}"),
        );
    }

    /// Warns the client, as `path: text`.
    pub fn warn(self, text: impl Display) {
        self.warn_plainly(format_args!("{}: {text}", self.path()));
    }

    pub fn warn_plainly(self, text: impl Display) {
        self.validation.findings.borrow_mut().warnings.push(text.to_string());
    }
}

/// The commonest rules.
impl<'a> Field<'a> {
    /// Blames an absent, zero or empty field, and hands on any other for more checks.
    pub fn required(self) -> Option<Field<'a>> {
        self.non_empty().or_else(|| {
            self.missing("");
            None
        })
    }

    /// Checks the form of a string, even of an absent one.
    pub fn must_be(self, check: Check) -> Field<'a> {
        check(self.str()).iter().for_each(|fault| self.invalid_as(quote(self.str()), fault));
        self
    }

    /// Checks a string against a closed set, even an absent one.
    pub fn one_of(self, supported: &[&str]) -> Field<'a> {
        if !supported.contains(&self.str()) {
            self.unsupported(supported);
        }
        self
    }

    pub fn non_negative(self) -> Field<'a> {
        if self.int() < 0 {
            self.invalid("must be greater than or equal to 0");
        }
        self
    }

    /// Checks an integer, even an absent one, against bounds that are both allowed.
    pub fn between(self, least: i64, most: i64) -> Field<'a> {
        if !(least..=most).contains(&self.int()) {
            self.invalid_as(self.int(), format_args!("must be between {least} and {most}, inclusive"));
        }
        self
    }

    pub fn max_bytes(self, limit: usize) -> Field<'a> {
        if self.str().len() > limit {
            self.too_long(limit);
        }
        self
    }

    pub fn max_items(self, limit: usize) -> Field<'a> {
        let count = self.items().len() + self.map().len();
        if count > limit {
            self.too_many(count, limit);
        }
        self
    }

    pub fn immutable(self) -> Field<'a> {
        if self.is_changed() {
            self.invalid("field is immutable");
        }
        self
    }
}
