//! ValidatingAdmissionPolicy and its binding, as objects. Admission evaluates them.

use super::{
    Cell, Column, Generation, Part, Rules,
    webhook_configuration::{match_defaults, validate_match},
};
use crate::{
    Value,
    cel::{Environment, RESERVED, Type},
    go::quote,
    validation::{Field, conditions, labels, names},
};

const RULE_LISTS: &[&str] = &["resourceRules", "excludeResourceRules"];
const ANY: Rules = Rules {
    qualified_finalizers: false,
    update_needs_version: true,
    generation: Generation::Tracks(&["spec"]),
    ..Rules::PLAIN
};

pub(super) static POLICY: Rules = Rules {
    defaults: |policy| {
        _ = policy
            .or_set("spec.failurePolicy", "Fail")
            .existing("spec.matchConstraints")
            .map(|matcher| match_defaults(matcher, RULE_LISTS))
    },
    validate: validate_policy,
    status: Part { validate: validate_status, ..Part::STATUS_ALONE },
    columns: &[
        Column::NAME,
        Column::integer("Validations", Cell::Length("spec.validations")),
        Column::string("ParamKind", Cell::Computed(|policy, _| parameter_kind(policy.at("spec.paramKind")))),
        Column::AGE,
    ],
    ..ANY
};

pub(super) static BINDING: Rules = Rules {
    defaults: |binding| _ = binding.existing("spec.matchResources").map(|matcher| match_defaults(matcher, RULE_LISTS)),
    validate: validate_binding,
    columns: &[
        Column::NAME,
        Column::string("PolicyName", Cell::Text("spec.policyName", "")),
        Column::string("ParamRef", Cell::Computed(|binding, _| parameters(binding.at("spec.paramRef")))),
        Column::AGE,
    ],
    ..ANY
};

fn validate_policy(policy: Field<'_>) {
    let spec = policy.at("spec");
    spec.at("failurePolicy").enumerated();
    spec.with("paramKind", validate_parameter_kind);
    if let Some(matcher) = spec.at("matchConstraints").required() {
        validate_match(matcher, RULE_LISTS);
        matcher.at("resourceRules").required();
    }
    match_conditions(spec.at("matchConditions"), spec.get("paramKind").is_set());
    expressions(spec);
    for name in spec.at("variables").each().map(|variable| variable.at("name")) {
        given(name, "name is not specified")
            .map(|name| name.invalid_if(!is_identifier(name.str()), "must be a valid CEL identifier"));
    }
    let (validations, annotations) = (spec.at("validations"), spec.at("auditAnnotations"));
    for list in [validations, annotations] {
        list.missing_if(
            validations.is_empty() && annotations.is_empty(),
            "validations or auditAnnotations must contain at least one item",
        );
    }
    validations.each().for_each(validation);
    annotations.invalid_if(annotations.items().len() > 20, "must not have more than 20 auditAnnotations");
    for annotation in annotations.unique_by("key").each() {
        let key = annotation.at("key");
        key.holding(&format!("{}/{}", policy.name(), key.str()).into()).must_be(names::qualified_name);
        let value = annotation.at("valueExpression");

        value.missing_if(value.str().trim().len() > 5 * 1024, "must not exceed 5120 bytes in length");
    }
}

/// Each variable is known to those after it, and to all the other expressions.
fn expressions(spec: Field<'_>) {
    let names: Vec<_> =
        spec.at("variables").each().map(|variable| format!("variables.{}", variable.get("name").str())).collect();
    let base = || Environment::of_admission(spec.get("paramKind").is_set());
    let (mut full, mut for_messages) = (base().with_authorizer(), base());
    for (variable, name) in spec.at("variables").each().zip(&names) {
        let source = given(variable.at("expression"), "expression is not specified");
        let Some(source) = source else { continue };
        let ty = compiled(source, &full, &[]).unwrap_or(Type::Dyn);
        (full, for_messages) = (full.with_composed(name, ty.clone()), for_messages.with_composed(name, ty));
    }
    for validation in spec.at("validations").each() {
        given(validation.at("expression"), "expression is not specified")
            .map(|source| compiled(source, &full, &["bool"]));
        let message = validation.at("messageExpression");
        (!message.str().trim().is_empty()).then(|| compiled(message, &for_messages, &["string"]));
    }
    for annotation in spec.at("auditAnnotations").each() {
        let source = given(annotation.at("valueExpression"), "valueExpression is not specified");
        source.map(|source| compiled(source, &full, &["string", "null_type"]));
    }
}

/// The type of an expression, unless it is blamed.
fn compiled<'s>(source: Field<'_>, environment: &Environment<'s>, results: &[&str]) -> Option<Type<'s>> {
    environment.compile(source.str().trim(), results).map(|(_, ty)| ty).map_err(|fault| source.invalid(fault)).ok()
}

/// Like `needed`, where white space counts for nothing.
fn given<'a>(field: Field<'a>, detail: &str) -> Option<Field<'a>> {
    let is_blank = field.str().trim().is_empty();
    (!is_blank).then_some(field.missing_if(is_blank, detail))
}

fn is_identifier(name: &str) -> bool {
    names::is_c_identifier(name) && !RESERVED.contains(&name)
}

fn validate_parameter_kind(kind: Field<'_>) {
    if let Some(api_version) = kind.at("apiVersion").required() {
        let (group, version) = crate::resource::split_api_version(api_version.str());
        let part = |text: &str, form: names::Check| {
            api_version.invalid_as_if(!form(text).is_empty(), quote(text), form(text).join(","))
        };
        if !group.is_empty() {
            part(group, names::dns_subdomain);
        }
        part(version, names::dns_1035_label);
    }
    if let Some(name) = kind.at("kind").required() {
        let faults = names::dns_1035_label(&name.str().to_lowercase());
        name.invalid_if(
            !faults.is_empty(),
            format_args!("may have mixed case, but should otherwise match: {}", faults.join(",")),
        );
    }
}

/// The conditions of a policy or a webhook.
pub(super) fn match_conditions(conditions: Field<'_>, has_parameters: bool) {
    conditions
        .max_items(64)
        .repeats("name")
        .filter_map(|condition| condition.at("name").non_empty())
        .for_each(Field::duplicate);
    for condition in conditions.each() {
        condition.at("name").required_as(names::qualified_name);
        let environment = Environment::of_admission(has_parameters).with_authorizer();
        given(condition.at("expression"), "").map(|source| compiled(source, &environment, &["bool"]));
    }
}

fn validation(validation: Field<'_>) {
    let (message, computed) = (validation.at("message"), validation.at("messageExpression"));
    for text in [message, computed] {
        text.invalid_if(text.is_set() && text.str().trim().is_empty(), "must be non-empty if specified");
    }
    message.invalid_if(message.str().trim().contains(['\n', '\r']), "must not contain line breaks");
    validation.at("reason").may_be_one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn validate_status(policy: Field<'_>) {
    conditions::validate(policy.at("status.conditions"));
    for warning in policy.at("status.typeChecking.expressionWarnings").each() {
        warning.at("warning").required();
        given(warning.at("fieldRef"), "");
    }
}

fn validate_binding(binding: Field<'_>) {
    let spec = binding.at("spec");
    spec.at("policyName").required_as(names::dns_subdomain);
    if let Some(matcher) = spec.at("matchResources").present() {
        validate_match(matcher, RULE_LISTS);
    }
    let actions = spec.at("validationActions").unique();
    actions.needed("at least one validation action is required");
    actions.each().for_each(|action| _ = action.enumerated());
    let repetition =
        "repeating the same validation failure information in the API response and headers serves no purpose";
    actions.invalid_if(
        actions.contains("Deny") && actions.contains("Warn"),
        format_args!("must not contain both Deny and Warn ({repetition})"),
    );

    let Some(reference) = spec.at("paramRef").present() else { return };
    let (name, selector) = (reference.at("name").may_be(names::path_segment), reference.at("selector"));
    labels::selector(selector);
    for either in [name, selector] {
        either.forbidden_if(name.is_set() && selector.is_set(), "name and selector are mutually exclusive");
    }
    reference.missing_if(name.is_null() && selector.is_null(), "one of name or selector must be specified");
    reference.at("parameterNotFoundAction").required_one_of(&["Deny", "Allow"]);
}

fn parameter_kind(kind: &Value) -> Value {
    if kind.is_null() {
        "<unset>".into()
    } else {
        format!("{}/{}", kind.get("apiVersion").str(), kind.get("kind").str()).into()
    }
}

fn parameters(reference: &Value) -> Value {
    match (reference.get("name").as_str(), crate::LabelSelector::from_object(reference.get("selector"))) {
        (Some(name), _) => format!("{}/{name}", reference.get("namespace").as_str().unwrap_or("*")).into(),
        (None, Some(selector)) => selector.to_string().into(),
        (None, None) => "<unset>".into(),
    }
}
