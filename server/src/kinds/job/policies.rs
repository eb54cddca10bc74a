//! A Job's policies for failed Pods, for their replacement, and for success.

use std::collections::BTreeSet;

use super::{indexes, is_indexed};
use crate::{
    Value,
    go::quote,
    validation::{Field, conditions::STATUSES, names},
};

const MAX_RULES: usize = 20;

pub(super) fn validate(spec: Field<'_>) {
    spec.with("podFailurePolicy.rules", |rules| {
        rules.max_items(MAX_RULES).each().for_each(|rule| failure_rule(rule, &spec))
    });
    if let Some(policy) = spec.given("successPolicy").filter(|_| is_indexed(&spec)) {
        let rules = policy.at("rules").max_items(MAX_RULES);
        rules.needed("at least one rules must be specified when the successPolicy is specified");
        rules.each().for_each(|rule| success_rule(rule, spec.get("completions").int()));
    }
    let replacements: &[&str] =
        if spec.get("podFailurePolicy").is_set() { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.at("podReplacementPolicy").may_be_one_of(replacements);
}

/// Wants one of a closed set, which it lists even if the field is absent.
fn choice(field: Field<'_>, choices: &[&str]) {
    let listed: Vec<String> = choices.iter().map(|choice| quote(choice)).collect();
    field.needed(format_args!("valid values: [{}]", listed.join(" "))).map(|given| given.one_of(choices));
}

fn failure_rule(rule: Field<'_>, spec: &Value) {
    let action = rule.at("action");
    choice(action, &["Count", "FailIndex", "FailJob", "Ignore"]);
    let lacks_limit = action.str() == "FailIndex" && spec.get("backoffLimitPerIndex").is_null();
    action.invalid_if(lacks_limit, "requires the backoffLimitPerIndex to be set");
    rule.with("onExitCodes", |requirement| exit_codes(requirement, spec.at("template.spec")));
    for pattern in rule.at("onPodConditions").max_items(MAX_RULES).each() {
        pattern.at("type").must_be(names::qualified_name);
        choice(pattern.at("status"), STATUSES);
    }
    match rule.those_given(&["onExitCodes", "onPodConditions"]).count() {
        0 => rule.invalid_unshown("specifying one of OnExitCodes and OnPodConditions is required"),
        1 => {}
        _ => rule.invalid_unshown("specifying both OnExitCodes and OnPodConditions is not supported"),
    }
}

fn exit_codes(requirement: Field<'_>, pod_spec: &Value) {
    choice(requirement.at("operator"), &["In", "NotIn"]);
    requirement.with("containerName", |name| {
        let is_unknown =
            ["containers", "initContainers"].iter().all(|list| pod_spec.get(list).find("name", name.str()).is_null());
        name.invalid_if(is_unknown, "must be one of the container or initContainer names in the pod template")
    });
    let codes = requirement.at("values").max_items(255);
    codes.invalid_if(codes.is_empty(), "at least one value is required");
    let mut seen = BTreeSet::new();
    for code in codes.each() {
        code.invalid_if(code.int() == 0 && requirement.get("operator") == "In", "must not be 0 for the In operator");
        if !seen.insert(code.int()) {
            code.duplicate();
        }
    }
    codes.invalid_if(!codes.items().is_sorted_by_key(Value::int), "must be ordered");
}

fn success_rule(rule: Field<'_>, completions: i64) {
    rule.missing_if(rule.is_empty(), "at least one of succeededCount or succeededIndexes must be specified");
    let listed = rule.given("succeededIndexes").map(|text| {
        let ranges = indexes::parse(text.max_bytes(64 * 1024).str(), completions);
        let ranges = ranges.map_err(|fault| text.invalid(format_args!("error parsing succeededIndexes: {fault}")));
        ranges.unwrap_or_default().iter().map(|range| range.end() - range.start() + 1).sum::<i64>()
    });
    let Some(count) = rule.given("succeededCount").map(Field::non_negative) else { return };
    let limits =
        [(Some(completions), "specified completions"), (listed, "indexes in the specified succeededIndexes field")];
    for (limit, what) in limits.into_iter().filter_map(|(limit, what)| Some((limit?, what))) {
        count.invalid_if(
            count.int() > limit,
            format_args!("must be less than or equal to {limit} (the number of {what})"),
        );
    }
}
