//! The CEL of webhooks and policies: compiled once for each revision, and evaluated against a write.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use super::subject::Subject;
use crate::{
    Result, Str, Value, access,
    cel::{Environment, Failure, OBJECT_BUDGET, Outcome, Program, Type, Val},
    error::aggregate,
    schema::ANY,
    value,
};

pub(super) struct Expression {
    pub source: Str,
    program: Result<Program, String>,
    /// Of the variables that the program asks for by index.
    names: Arc<[Str]>,
}

impl Expression {
    pub fn compile<'s>(environment: &Environment<'s>, source: &Value, results: &[&str]) -> (Expression, Type<'s>) {
        let (program, ty) = match environment.compile(source.str().trim(), results) {
            Ok((program, ty)) => (Ok(program), ty),
            Err(fault) => (Err(fault), Type::Dyn),
        };
        let names = environment.variables.iter().map(|variable| variable.name.into()).collect();
        (Expression { source: source.str().trim().into(), program, names }, ty)
    }

    /// The `matchConditions` of a webhook or a policy.
    pub fn conditions(holder: &Value, has_parameters: bool) -> Vec<Expression> {
        let environment = Environment::of_admission(has_parameters).with_authorizer();
        let conditions = holder.get("matchConditions").items().iter();
        conditions
            .map(|condition| Expression::compile(&environment, condition.get("expression"), &["bool"]).0)
            .collect()
    }
}

/// What the expressions read of one write.
pub(super) struct Inputs {
    pub object: Value,
    pub old: Value,
    pub request: Value,
    namespace: Value,
    /// The start of a check on the request's own resource.
    own_resource: Value,
    authorize: Box<dyn Fn(&Value) -> Value + Send + Sync>,
}

impl Inputs {
    pub async fn of(subject: &Subject<'_>, object: &Value) -> Result<Inputs> {
        let call = subject.attempt.call;
        let (cluster, request, user) = (call.cluster.clone(), call.request, call.request.user.clone());
        let attributes = value!({
            "group": &request.group,
            "resource": &request.resource,
            "subresource": &request.subresource,
            "namespace": &request.namespace,
            "name": &request.name,
        });
        Ok(Inputs {
            object: subject.show(object).await?,
            old: subject.show(subject.attempt.old).await?,
            request: subject.request(object),
            namespace: cluster.value("namespaces", "", &request.namespace),
            own_resource: value!({"resourceAttributes": attributes}),
            authorize: Box::new(move |spec| access::review(&cluster, &user, spec)),
        })
    }
}

/// One evaluation of a webhook's or a policy's expressions, which share their variables and their budget.
pub(super) struct Scope<'a> {
    inputs: &'a Inputs,
    parameters: &'a Value,
    /// A policy's variables, by their whole names.
    composed: &'a [(Str, Expression)],
    /// Each is worked out when it is first read.
    known: RefCell<Vec<Option<Outcome<'a>>>>,
    cost: Cell<u64>,
}

impl<'a> Scope<'a> {
    pub fn new(inputs: &'a Inputs, parameters: &'a Value, composed: &'a [(Str, Expression)]) -> Scope<'a> {
        Scope { inputs, parameters, composed, known: RefCell::new(vec![None; composed.len()]), cost: Cell::new(0) }
    }

    /// The error is worded for a client.
    pub fn evaluate(&self, expression: &'a Expression) -> Result<Val<'a>, String> {
        let outcome = self.run(expression);
        if self.cost.get() > OBJECT_BUDGET {
            return Err(
                "validation failed due to running out of cost budget, no further validation rules will be run".into()
            );
        }
        outcome.map_err(|failure| format!("expression '{}' resulted in error: {failure}", expression.source))
    }

    /// Whether all the conditions hold. One that is false outweighs those that fail.
    pub fn meets(&self, conditions: &'a [Expression]) -> Result<bool, String> {
        let mut faults = Vec::new();
        for condition in conditions {
            match self.evaluate(condition) {
                Ok(Val::Bool(false)) => return Ok(false),
                Ok(_) => {}
                Err(fault) => faults.push(fault),
            }
        }
        if faults.is_empty() { Ok(true) } else { Err(aggregate(&faults)) }
    }

    fn run(&self, expression: &'a Expression) -> Outcome<'a> {
        if self.cost.get() > OBJECT_BUDGET {
            return Err(Failure::TooCostly);
        }
        let program = expression.program.as_ref().map_err(|fault| Failure::Other(fault.clone()))?;
        let (outcome, cost) = program.evaluate(&|index| self.read(&expression.names[index]));
        self.cost.set(self.cost.get().saturating_add(cost));
        outcome
    }

    fn read(&self, name: &str) -> Outcome<'a> {
        let inputs = self.inputs;
        match name {
            "object" => Val::of(&inputs.object, &ANY),
            "oldObject" => Val::of(&inputs.old, &ANY),
            "request" => Val::of(&inputs.request, &ANY),
            "namespaceObject" => Val::of(&inputs.namespace, &ANY),
            "params" => Val::of(self.parameters, &ANY),
            "authorizer" => Ok(Val::Check(&*inputs.authorize, value!({}))),
            "authorizer.requestResource" => Ok(Val::Check(&*inputs.authorize, inputs.own_resource.clone())),
            _ => self.composed_variable(name),
        }
    }

    fn composed_variable(&self, name: &str) -> Outcome<'a> {
        let index = self.composed.iter().position(|(known, _)| known == name).ok_or(Failure::NoOverload)?;
        if self.known.borrow()[index].is_none() {
            // In order, so that a long chain of variables does not become a deep recursion.
            let reads = |earlier: &usize| self.known.borrow()[*earlier].is_none() && index - earlier > MAX_CHAIN;
            for earlier in (0..index).filter(reads).chain([index]).collect::<Vec<_>>() {
                let (name, expression) = &self.composed[earlier];
                let short = name.trim_start_matches("variables.");
                let failed =
                    |failure| Failure::Other(format!("composited variable \"{short}\" fails to evaluate: {failure}"));
                let outcome = self.run(expression).map_err(failed);
                self.known.borrow_mut()[earlier] = Some(outcome);
            }
        }
        self.known.borrow()[index].clone().unwrap_or(Err(Failure::NoOverload))
    }
}

/// A variable that is further back than this from the one being read is worked out whether it is needed or not.
const MAX_CHAIN: usize = 4;
