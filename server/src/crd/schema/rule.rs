//! `x-kubernetes-validations`: compiling rules within their cost limits, and running them over an object.

use super::{
    Node,
    compile::{RULES, Scope},
    faults::{Faults, Path, joined},
    field_path,
};
use crate::{
    Cause, Str, Value,
    cel::{self, Failure, Outcome, Program, Type, Val, Variable},
    go::{self, quote},
    schema::{ANY, Schema},
};

/// The most that one rule may be estimated to cost, over all the values that it applies to.
const RULE_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// The index of the variable `oldSelf`.
const OLD_SELF: usize = 1;

pub(super) struct Rule {
    program: Program,
    message_program: Option<Program>,
    /// The entry of the CRD.
    source: Value,
    /// The field to blame, from the rule's own.
    blames: String,
    is_transition: bool,
    has_optional_old: bool,
}

/// The estimated cost of each expression of a schema, by path.
#[derive(Default)]
pub(super) struct Costs(Vec<(u64, String)>);

impl Costs {
    fn add(&mut self, cost: u64, what: &str, path: &Path<'_>, faults: &mut Faults) {
        if cost > RULE_LIMIT {
            faults.forbidden(path, &too_costly(&format!("estimated {what} cost"), cost, RULE_LIMIT));
        }
        self.0.push((cost, path.spelled()));
    }

    pub fn check_total(&mut self, root: &Path<'_>, faults: &mut Faults) {
        let total = self.0.iter().fold(0, |sum, (cost, _)| cost.saturating_add(sum));
        if total <= SCHEMA_LIMIT {
            return;
        }
        self.0.sort_by_key(|(cost, _)| std::cmp::Reverse(*cost));
        for (_, path) in self.0.iter().take(4).filter(|(cost, _)| *cost >= SCHEMA_LIMIT / 100) {
            faults.forbidden(
                path,
                "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema",
            );
        }
        let what = format!("{RULES} estimated rule cost total for entire OpenAPIv3 schema");
        faults.forbidden(root, &too_costly(&what, total, SCHEMA_LIMIT));
    }
}

fn too_costly(what: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    format!(
        "{what} exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, maxProperties, \
         and maxLength where arrays, maps, and strings are declared)"
    )
}

/// Compiles the rules of one node, leaving out those with faults.
pub(super) fn compile_all(
    node: &Value,
    schema: &Schema,
    path: &Path<'_>,
    scope: &Scope<'_>,
    costs: &mut Costs,
    faults: &mut Faults,
) -> Vec<Rule> {
    let Some(ty) = Type::of(schema) else {
        let why = "internal error: failed to construct type information for x-kubernetes-validations rules: \
                   unable to convert structural schema to CEL declarations";
        faults.add(path, "InternalError", "Internal error", why);
        return Vec::new();
    };
    let occurrences = scope.occurrences.unwrap_or_else(|| cel::MAX_REQUEST_BYTES / (cel::min_json_size(schema) + 1));
    let mut rules = Vec::new();
    for (index, source) in node.get(RULES).items().iter().enumerate() {
        let (path, optional_old) = (path.index(index), source.get("optionalOldSelf"));
        let old = if optional_old.is_true() { Type::Optional(ty.clone().into()) } else { ty.clone() };
        let variables =
            [("self", ty.clone()), ("oldSelf", old)].map(|(name, ty)| Variable { name, ty, schema: Some(schema) });
        let program = expression(source, "rule", &variables, &path, faults);
        let is_transition = program.as_ref().is_some_and(|program| program.reads(OLD_SELF));
        if let Some(list) = scope.unpaired.filter(|_| is_transition) {
            let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            faults.invalid(&path.at("rule"), source.get("rule"), &why);
        } else if !is_transition && optional_old.is_set() {
            faults.invalid(&path.at("optionalOldSelf"), optional_old, "may not be set if oldSelf is not used in rule");
        }
        let Some(program) = program else { continue };
        costs.add(program.max_cost.saturating_mul(occurrences), "rule", &path.at("rule"), faults);
        let message_program = expression(source, "messageExpression", &variables, &path, faults);
        if let Some(message) = &message_program {
            costs.add(message.max_cost, "messageExpression", &path.at("messageExpression"), faults);
        }
        let blames =
            field_path::resolve(source.get("fieldPath").str(), node, true).map(|(path, _)| path).unwrap_or_default();
        let has_optional_old = optional_old.is_true();
        rules.push(Rule { program, message_program, source: source.clone(), blames, is_transition, has_optional_old });
    }
    rules
}

/// Compiles the `rule` or the `messageExpression` of an entry, if it has one.
fn expression(
    entry: &Value,
    field: &str,
    variables: &[Variable<'_>],
    path: &Path<'_>,
    faults: &mut Faults,
) -> Option<Program> {
    let why = match (cel::compile(entry.get(field).as_str()?, variables), field) {
        (Ok((program, ty)), _) if ty.is(if field == "rule" { "bool" } else { "string" }) => return Some(program),
        (Ok(_), "rule") => "cel expression must evaluate to a bool".into(),
        (Ok(_), _) => "messageExpression must evaluate to a string".into(),
        (Err(listing), "rule") => format!("compilation failed: {listing}"),
        (Err(listing), _) => format!("messageExpression compilation failed: {listing}"),
    };
    let text = |field: &str| go::marshal(&entry.get(field).to_str().into(), &ANY);
    let shown = format!(
        r#"{{"Rule":{},"Message":{},"MessageExpression":{},"Reason":{},"FieldPath":{},"OptionalOldSelf":{}}}"#,
        text("rule"),
        text("message"),
        text("messageExpression"),
        entry.get("reason"),
        text("fieldPath"),
        entry.get("optionalOldSelf"),
    );
    faults.invalid_as(&path.at(field), &shown, &why);
    None
}

impl Rule {
    /// What faults call it.
    fn title(&self) -> &str {
        self.source.get("message").as_str().unwrap_or(self.source.get("rule").str()).trim()
    }
}

/// One run of a schema's rules.
pub(super) struct Judge {
    /// `None` once it is spent.
    budget: Option<u64>,
    ratchets: bool,
    faults: Faults,
    forgiven: Faults,
}

/// A value, with what an update had in its place.
#[derive(Clone, Copy)]
struct Subject<'v> {
    value: &'v Value,
    old: Option<&'v Value>,
    /// The nearest value at or above this one that has an old self, and that self.
    paired: Option<(&'v Value, &'v Value)>,
}

impl<'v> Subject<'v> {
    fn part(self, value: &'v Value, old: Option<&'v Value>) -> Subject<'v> {
        Subject { value, old: old.filter(|old| old.is_set()), paired: old.map(|old| (value, old)).or(self.paired) }
    }
}

impl Judge {
    /// Returns the faults, and apart from them those of values that an update has not changed.
    pub fn run(
        node: &Node,
        value: &Value,
        old: Option<&Value>,
        path: &str,
        ratchets: bool,
    ) -> (Vec<Cause>, Vec<Cause>) {
        let budget = Some(cel::OBJECT_BUDGET);
        let mut judge = Judge { budget, ratchets, faults: Faults::default(), forgiven: Faults::default() };
        judge.visit(node, Subject { value, old, paired: None }, &Path::Root(path));
        (judge.faults.causes, judge.forgiven.causes)
    }

    fn visit(&mut self, node: &Node, subject: Subject<'_>, path: &Path<'_>) {
        if !node.has_rules || subject.value.is_null() {
            return;
        }
        for rule in &node.rules {
            if self.budget.is_some() && (subject.old.is_some() || !rule.is_transition || rule.has_optional_old) {
                self.apply(rule, node, subject, path);
            }
        }
        let old = |key: &Str| subject.old.and_then(|old| old.map().get(key));
        for (name, property) in node.properties.iter().filter(|(_, property)| property.has_rules) {
            self.visit(property, subject.part(subject.value.get(name), old(name)), &path.at(name));
        }
        let Some(element) = node.element.as_ref().filter(|element| element.has_rules) else { return };
        for (key, value) in subject.value.map() {
            self.visit(element, subject.part(value, old(key)), &path.key(key));
        }
        let old = node.old_items(subject.value.items(), subject.old);
        for (index, item) in subject.value.items().iter().enumerate() {
            self.visit(element, subject.part(item, old.get(index).copied().flatten()), &path.index(index));
        }
    }

    #[inline(never)]
    fn apply(&mut self, rule: &Rule, node: &Node, subject: Subject<'_>, path: &Path<'_>) {
        let outcome = self.evaluate(&rule.program, node, subject, rule.has_optional_old);
        let title = rule.title();
        let why = match outcome {
            _ if self.budget.is_none() => {
                "validation failed due to running out of cost budget, no further validation rules will be run".into()
            }
            Ok(Val::Bool(true)) => return,
            Ok(_) => return self.refuse(rule, node, subject, path),
            Err(failure @ Failure::TooCostly) => {
                self.budget = None;
                format!(
                    "'{failure}': no further validation rules will be run due to call cost exceeds limit for rule: {title}"
                )
            }
            Err(failure) if failure.to_string().starts_with("no such overload") => format!(
                "'{failure}': call arguments did not match a supported operator, function or macro signature for rule: {title}"
            ),
            Err(failure) => format!("{failure} evaluating rule: {title}"),
        };
        self.faults.invalid_as(path, &quote(&node.type_name), &why);
    }

    fn evaluate<'a>(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        subject: Subject<'a>,
        wraps_old: bool,
    ) -> Outcome<'a> {
        let wrap = |value: &'a Value| Val::of(value, &node.schema);
        let (outcome, cost) = program.evaluate(&|variable| match (variable, subject.old) {
            (OLD_SELF, old) if wraps_old => old.map(wrap).transpose().map(Val::optional),
            (OLD_SELF, old) => wrap(old.ok_or("no such attribute(s): oldSelf")?),
            _ => wrap(subject.value),
        });
        // A call that was cut short has spent about its limit, whatever the step that it could not pay for.
        let cost = if matches!(outcome, Err(Failure::TooCostly)) { cost.min(cel::CALL_LIMIT) } else { cost };
        self.budget = self.budget.and_then(|budget| budget.checked_sub(cost));
        outcome
    }

    /// Reports a rule that came out false.
    fn refuse(&mut self, rule: &Rule, node: &Node, subject: Subject<'_>, path: &Path<'_>) {
        let computed =
            rule.message_program.as_ref().and_then(|program| match self.evaluate(program, node, subject, false) {
                Ok(Val::String(text)) => Some(text.trim().to_owned()),
                _ => None,
            });
        let is_usable = |text: &String| (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n');
        let prefix = if rule.source.get("message").is_set() { "" } else { "failed rule: " };
        let message = computed.filter(is_usable).unwrap_or_else(|| format!("{prefix}{}", rule.title()));

        let is_forgiven = self.ratchets && !rule.is_transition && subject.paired.is_some_and(|(new, old)| new == old);
        let faults = if is_forgiven && self.budget.is_some() { &mut self.forgiven } else { &mut self.faults };
        let (field, type_name) = (joined(path.spelled(), &rule.blames), Value::from(&node.type_name));
        match rule.source.get("reason").str() {
            _ if self.budget.is_none() => faults.invalid(
                &field,
                &type_name,
                "messageExpression evaluation failed due to running out of cost budget, no further validation rules will be run",
            ),
            "FieldValueForbidden" => faults.forbidden(&field, &message),
            "FieldValueRequired" => faults.missing(&field, &message),
            "FieldValueDuplicate" => faults.duplicate(&field, &type_name),
            _ => faults.invalid(&field, &type_name, &message),
        }
    }
}
