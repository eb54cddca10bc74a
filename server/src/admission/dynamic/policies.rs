//! ValidatingAdmissionPolicies, through their bindings and parameters.

use std::sync::Arc;

use super::{
    expressions::{Expression, Inputs, Scope},
    subject::{Subject, is_selected},
};
use crate::{
    ApiError, Cause, LabelSelector, Result, Str, Value,
    admission::Attempt,
    cel::{Environment, Val},
    kinds::Kind,
    store::Objects,
};

pub(in crate::admission) const BINDINGS: &str = "validatingadmissionpolicybindings.admissionregistration.k8s.io";
const POLICIES: &str = "validatingadmissionpolicies.admissionregistration.k8s.io";
const MAX_MESSAGE_BYTES: usize = 5 * 1024;

struct Policy {
    spec: Value,
    conditions: Vec<Expression>,
    variables: Vec<(Str, Expression)>,
    /// In the order of `spec.validations`, each with its `messageExpression`.
    validations: Vec<(Expression, Option<Expression>)>,
    /// Their values go to no audit log, but one that fails counts as any failure does.
    audit_annotations: Vec<Expression>,
}

/// A failed validation, or a failure to run one.
struct Objection {
    message: String,
    /// Empty stands for `Invalid`.
    reason: Str,
}

pub(in crate::admission) async fn validate(attempt: &Attempt<'_>, object: &Value, bindings: &Objects) -> Result<()> {
    let call = attempt.call;
    if matches!(call.kind.group.as_str(), "authentication.k8s.io" | "authorization.k8s.io") {
        return Ok(());
    }
    let mut bindings: Vec<Arc<Value>> = bindings.within("").map(|binding| binding.memo(Value::clone)).collect();
    bindings.sort_by(|a, b| a.at("spec.policyName").str().cmp(b.at("spec.policyName").str()));
    let mut denial = None;
    for binding in bindings {
        let (spec, policy_name) = (binding.get("spec"), binding.at("spec.policyName").str());
        let Some(policy) = call.cluster.get(POLICIES, "", policy_name).map(|policy| policy.memo(Policy::compile))
        else {
            continue;
        };
        let Some(subject) = matching(policy.spec.get("matchConstraints"), attempt, object) else { continue };
        if matching(spec.get("matchResources"), attempt, object).is_none() {
            continue;
        }
        let mut title = format!("ValidatingAdmissionPolicy '{policy_name}'");
        let found = parameter_kind(attempt, policy.spec.get("paramKind")).and_then(|kind| {
            title += &format!(" with binding '{}'", binding.name());
            parameters(attempt, kind.as_deref(), spec.get("paramRef"))
        });
        let (actions, objections) = match found {
            Ok(all) => {
                let inputs = Inputs::of(&subject, object).await?;
                (
                    spec.get("validationActions").clone(),
                    all.iter().flat_map(|parameters| policy.judge(&inputs, parameters)).collect(),
                )
            }
            Err(why) => (crate::value!(["Deny"]), Vec::from_iter(policy.failed(why))),
        };
        for objection in objections {
            if actions.contains("Warn") {
                call.warn(format!("Validation failed for {title}: {}", objection.message));
            }
            if actions.contains("Deny") {
                denial.get_or_insert_with(|| deny(attempt, object, &title, objection));
            }
        }
    }
    denial.map_or(Ok(()), Err)
}

/// The write as a `MatchResources` sees it, if that covers it. Without rules, it covers every resource.
fn matching<'a>(resources: &Value, attempt: &'a Attempt<'a>, object: &Value) -> Option<Subject<'a>> {
    let under = |rules: &str| Subject::under(attempt, object, resources.get(rules), resources.get("matchPolicy"));
    let subject =
        if resources.get("resourceRules").is_empty() { Subject::as_sent(attempt) } else { under("resourceRules")? };
    (under("excludeResourceRules").is_none() && is_selected(resources, attempt, object)).then_some(subject)
}

fn parameter_kind(attempt: &Attempt<'_>, kind: &Value) -> Result<Option<Arc<Kind>>, String> {
    let (api_version, name) = (kind.get("apiVersion").str(), kind.get("kind").str());
    match attempt.call.cluster.registry().find_kind(api_version, name) {
        None if kind.is_set() => Err(format!(
            "failed to configure policy: failed to find resource referenced by paramKind: '{api_version}, Kind={name}'"
        )),
        found => Ok(found.cloned()),
    }
}

/// The objects that the policy is run with, once each. A policy without parameters runs once, with null.
fn parameters(attempt: &Attempt<'_>, kind: Option<&Kind>, reference: &Value) -> Result<Vec<Value>, String> {
    let Some(kind) = kind.filter(|_| reference.is_set()) else { return Ok(vec![Value::Null]) };
    let cluster = attempt.call.cluster;
    let refuse = |why: &str| Err(format!("failed to configure binding: {why}"));
    let namespace =
        match (kind.namespaced, reference.get("namespace").as_str(), attempt.call.request.namespace.as_str()) {
            (true, None, "") => {
                return refuse(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
                );
            }
            (false, Some(_), _) => {
                return refuse("paramRef.namespace must not be provided for a cluster-scoped `paramKind`");
            }
            (true, named, own) => named.unwrap_or(own),
            (false, None, _) => "",
        };
    let found = match LabelSelector::from_object(reference.get("selector")) {
        Some(selector) => cluster.select(&kind.collection, namespace, &selector),
        None => Vec::from_iter(cluster.get(&kind.collection, namespace, reference.get("name").str())),
    };
    if found.is_empty() && reference.get("parameterNotFoundAction") == "Deny" {
        return refuse("no params found for policy binding with `Deny` parameterNotFoundAction");
    }
    Ok(found.iter().map(|object| object.to_value()).collect())
}

fn deny(attempt: &Attempt<'_>, object: &Value, title: &str, Objection { message, reason }: Objection) -> ApiError {
    let message = format!("{title} denied request: {message}");
    let (code, reason) = match reason.as_str() {
        "Unauthorized" => (401, reason),
        "Forbidden" => (403, reason),
        "RequestEntityTooLarge" => (413, reason),
        _ => (422, "Invalid".into()),
    };
    ApiError { code, reason, ..attempt.forbid(object, &message) }.with_cause(Cause {
        reason: Str::default(),
        field: String::new(),
        message,
    })
}

impl Policy {
    fn compile(policy: &Value) -> Policy {
        let spec = policy.get("spec");
        let has_parameters = spec.get("paramKind").is_set();
        let declared = spec.get("variables").items();
        let names: Vec<Str> =
            declared.iter().map(|variable| format!("variables.{}", variable.get("name").str()).into()).collect();
        let (mut environment, mut variables) =
            (Environment::of_admission(has_parameters).with_authorizer(), Vec::new());
        for (variable, name) in declared.iter().zip(&names) {
            let (expression, ty) = Expression::compile(&environment, variable.get("expression"), &[]);
            environment = environment.with_composed(name, ty);
            variables.push((name.clone(), expression));
        }
        let validations = spec.get("validations").items().iter().map(|validation| {
            let compile = |source: &Value, result: &str| Expression::compile(&environment, source, &[result]).0;
            let message = Some(validation.get("messageExpression")).filter(|source| source.is_set());
            (compile(validation.get("expression"), "bool"), message.map(|source| compile(source, "string")))
        });
        let annotations =
            spec.get("auditAnnotations").items().iter().map(|annotation| annotation.get("valueExpression"));
        Policy {
            audit_annotations: annotations.map(|source| Expression::compile(&environment, source, &[]).0).collect(),
            spec: spec.clone(),
            conditions: Expression::conditions(spec, has_parameters),
            validations: validations.collect(),
            variables,
        }
    }

    /// What an error comes to under the failure policy.
    fn failed(&self, message: String) -> Option<Objection> {
        (self.spec.get("failurePolicy") != "Ignore").then(|| Objection { message, reason: Str::default() })
    }

    fn judge(&self, inputs: &Inputs, parameters: &Value) -> Vec<Objection> {
        let scope = Scope::new(inputs, parameters, &self.variables);
        match scope.meets(&self.conditions) {
            Ok(true) => {}
            verdict => return Vec::from_iter(verdict.err().and_then(|fault| self.failed(fault))),
        }
        let validations = self.validations.iter().zip(self.spec.get("validations").items());
        let objections =
            validations.filter_map(|((expression, computed), declared)| match scope.evaluate(expression) {
                Ok(Val::Bool(true)) => None,
                Err(fault) => self.failed(fault),
                Ok(_) => {
                    let computed = match computed.as_ref().map(|computed| scope.evaluate(computed)) {
                        Some(Ok(Val::String(text)))
                            if text.len() <= MAX_MESSAGE_BYTES && !text.trim().contains('\n') =>
                        {
                            text
                        }
                        _ => Str::default(),
                    };
                    let given = [computed.trim(), declared.get("message").str().trim()]
                        .into_iter()
                        .find(|text| !text.is_empty());
                    let message =
                        given.map_or_else(|| format!("failed expression: {}", expression.source), String::from);
                    Some(Objection { message, reason: declared.get("reason").to_str() })
                }
            });
        let failures = self.audit_annotations.iter().filter_map(|value| self.failed(scope.evaluate(value).err()?));
        objections.chain(failures).collect()
    }
}
