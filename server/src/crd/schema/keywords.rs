//! The OpenAPI keywords that constrain one value, and the real server's wording when a value breaks them.

use std::sync::Arc;

use super::{
    Node,
    compile::Compiler,
    faults::{Faults, Path, joined},
};
use crate::{
    Str, Value,
    go::{self, quote},
    pattern::Pattern,
    schema::Shape,
    validation::formats::{self, Format},
};

#[derive(Default)]
pub(super) struct Keywords {
    /// Each with whether it is exclusive.
    minimum: Option<(f64, bool)>,
    maximum: Option<(f64, bool)>,
    multiple_of: Option<f64>,
    length: Bounds,
    items: Bounds,
    properties: Bounds,
    pattern: Option<Arc<Pattern>>,
    format: Option<(Str, Format)>,
    choices: Vec<Value>,
    /// `additionalProperties: false`.
    is_closed: bool,
    pub all_of: Vec<Node>,
    pub any_of: Vec<Node>,
    pub one_of: Vec<Node>,
    /// One at most.
    pub not: Vec<Node>,
}

#[derive(Default)]
struct Bounds {
    least: Option<i64>,
    most: Option<i64>,
}

impl Keywords {
    /// Takes in one keyword of a node, if it is one of these.
    #[inline(never)]
    pub fn read(
        slot: &mut Option<Box<Keywords>>,
        keyword: &str,
        source: &Value,
        path: &Path<'_>,
        compiler: &mut Compiler,
    ) {
        let value = source.get(keyword);
        let limit = |exclusive: &str| value.as_float().map(|limit| (limit, source.get(exclusive).is_true()));
        match keyword {
            "minimum" => slot.get_or_insert_default().minimum = limit("exclusiveMinimum"),
            "maximum" => slot.get_or_insert_default().maximum = limit("exclusiveMaximum"),
            "multipleOf" => slot.get_or_insert_default().multiple_of = value.as_float(),
            "minLength" => slot.get_or_insert_default().length.least = value.as_int(),
            "maxLength" => slot.get_or_insert_default().length.most = value.as_int(),
            "minItems" => slot.get_or_insert_default().items.least = value.as_int(),
            "maxItems" => slot.get_or_insert_default().items.most = value.as_int(),
            "minProperties" => slot.get_or_insert_default().properties.least = value.as_int(),
            "maxProperties" => slot.get_or_insert_default().properties.most = value.as_int(),
            "enum" => slot.get_or_insert_default().choices = value.items().to_vec(),
            "additionalProperties" if !value.is_true() => slot.get_or_insert_default().is_closed = true,
            "format" => {
                if let Some(format) = formats::named(value.str()) {
                    slot.get_or_insert_default().format = Some((value.to_str(), format));
                }
            }
            "pattern" => match compiler.pattern(value.to_str()) {
                Ok(pattern) => slot.get_or_insert_default().pattern = Some(pattern),
                Err(why) => {
                    let why = format!("must be a valid regular expression, but isn't: {why}");
                    compiler.structure.invalid(&path.at(keyword), value, &why);
                }
            },
            _ => {}
        }
    }

    pub fn set_branches(&mut self, keyword: &str, branches: Vec<Node>) {
        *match keyword {
            "allOf" => &mut self.all_of,
            "anyOf" => &mut self.any_of,
            "oneOf" => &mut self.one_of,
            _ => &mut self.not,
        } = branches;
    }

    /// Checks everything but the type and the branches.
    #[inline(never)]
    pub fn check(&self, value: &Value, mut blame: Blame<'_>) {
        match value {
            Value::String(text) => self.check_text(text, value, &mut blame),
            Value::Int(_) | Value::Float(_) => self.check_number(value, &mut blame),
            Value::List(items) => self.items.check_count(items.len(), "items", &mut blame),
            Value::Map(map) => {
                self.properties.check_count(map.len(), "properties", &mut blame);
                for key in map.keys().filter(|_| self.is_closed) {
                    let why = format!("{}.{key} in body is a forbidden property", blame.path.in_body());
                    blame.faults.invalid(&blame.field(), &key.into(), &why);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
        if !self.choices.is_empty() && (value.is_null() || !self.choices.contains(value)) {
            let names =
                self.choices.iter().map(|choice| choice.as_str().map_or_else(|| choice.to_string(), Into::into));
            blame.faults.unsupported(&blame.field(), value, go::quote_all(names));
        }
    }

    fn check_text(&self, text: &str, value: &Value, blame: &mut Blame<'_>) {
        let length = || text.chars().count() as i64;
        if let Some(most) = self.length.most.filter(|most| text.len() as i64 > *most && length() > *most) {
            let why = format!("may not be more than {most} {}", if most == 1 { "byte" } else { "bytes" });
            blame.faults.add(&blame.field(), "FieldValueTooLong", "Too long", &why);
        } else if let Some(least) = self.length.least.filter(|least| length() < *least) {
            blame.should(value, format!("be at least {least} chars long"));
        } else if let Some(pattern) = self.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
            blame.should(value, format!("match '{}'", pattern.source()));
        }
        if let Some((name, _)) = self.format.as_ref().filter(|(_, has_format)| !has_format(text)) {
            blame.mistyped(name, text);
        }
    }

    /// An integer is compared with the whole part of each bound.
    fn check_number(&self, value: &Value, blame: &mut Blame<'_>) {
        let (integer, number) = (value.as_int(), value.as_float().unwrap_or_default());
        let order =
            |bound: f64| integer.map_or_else(|| number.total_cmp(&bound), |integer| integer.cmp(&(bound as i64)));
        let show = |bound: f64| if integer.is_some() { (bound as i64).to_string() } else { go::float(bound) };
        match (self.multiple_of, integer) {
            (Some(factor), _) if factor <= 0.0 || integer.is_some() && factor < 1.0 => {
                let why = format!(
                    "factor MultipleOf declared for {} must be positive: {}",
                    blame.path.in_body(),
                    show(factor)
                );
                blame.faults.invalid_as(&blame.field(), &show(factor), &why);
            }
            (Some(factor), Some(integer)) if integer % factor as i64 == 0 => {}
            (Some(factor), None) if is_nearly_whole(number / factor) => {}
            (Some(factor), _) => blame.should(value, format!("be a multiple of {}", show(factor))),
            (None, _) => {}
        }
        for (bound, beyond, word) in [(self.minimum, -1, "greater"), (self.maximum, 1, "less")] {
            if let Some((bound, is_exclusive)) = bound
                && (order(bound) as i8 == beyond || is_exclusive && order(bound).is_eq())
            {
                let or_equal = if is_exclusive { "" } else { "or equal to " };
                blame.should(value, format!("be {word} than {or_equal}{}", show(bound)));
            }
        }
    }
}

impl Compiler {
    fn pattern(&mut self, source: Str) -> Result<Arc<Pattern>, String> {
        if let Some(known) = self.patterns.get(&source) {
            return Ok(known.clone());
        }
        let pattern = Arc::new(Pattern::new(&source)?);
        Ok(self.patterns.entry(source).or_insert(pattern).clone())
    }
}

impl Bounds {
    fn check_count(&self, count: usize, unit: &str, blame: &mut Blame<'_>) {
        if let Some(least) = self.least.filter(|least| (count as i64) < *least) {
            blame.should(&count.into(), format!("have at least {least} {unit}"));
        }
        if let Some(most) = self.most.filter(|most| count as i64 > *most) {
            let why = format!("must have at most {most} {}", if most == 1 { "item" } else { "items" });
            blame.faults.add(&blame.field(), "FieldValueTooMany", &format!("Too many: {count}"), &why);
        }
    }
}

/// Whether a float counts as an integer: it is exact in JSON, and within rounding of one.
fn is_nearly_whole(number: f64) -> bool {
    number.abs() < 2_f64.powi(53) && (number - number.round()).abs() <= 1e-9 * number.abs()
}

impl Node {
    pub(super) fn check_type(&self, value: &Value, mut blame: Blame<'_>) {
        let is_either = matches!(self.schema.shape, Shape::IntOrString);
        let wanted = if is_either { "integer,string" } else { &self.type_name };
        let (found, fits) = match value {
            Value::String(_) => ("string", is_either),
            Value::Map(_) => ("object", false),
            Value::List(_) => ("array", false),
            Value::Bool(_) => ("boolean", false),
            Value::Int(_) => ("integer", is_either || wanted == "number"),
            Value::Float(number) => ("number", wanted.starts_with("integer") && is_nearly_whole(*number)),
            Value::Null => ("null", self.schema.nullable),
        };
        if fits || found == wanted || wanted.is_empty() {
            return;
        }
        // With a format, the real server names that in place of the type.
        match (self.keywords.as_ref().and_then(|keywords| keywords.format.as_ref()), value) {
            (Some((format, _)), Value::Int(_)) => blame.mistyped(format, "int64"),
            (Some((format, _)), Value::Float(_)) => blame.mistyped(format, "float64"),
            (Some((format, _)), Value::Bool(_) | Value::Map(_)) => blame.mistyped(format, ""),
            (Some(_), Value::List(_)) if wanted == "string" => {}
            _ => blame.mistyped(wanted, found),
        }
    }
}

/// Where the faults of one value go.
pub(super) struct Blame<'b> {
    pub path: &'b Path<'b>,
    pub faults: &'b mut Faults,
}

impl Blame<'_> {
    pub fn field(&self) -> String {
        joined(self.path.root().into(), &self.path.in_body())
    }

    fn should(&mut self, value: &Value, what: String) {
        self.faults.invalid(&self.field(), value, &format!("{} in body should {what}", self.path.in_body()));
    }

    fn mistyped(&mut self, wanted: &str, found: &str) {
        let why = format!("{} in body must be of type {wanted}: {}", self.path.in_body(), quote(found));
        self.faults.add(&self.field(), "FieldValueTypeInvalid", &format!("Invalid value: {}", quote(found)), &why);
    }
}
