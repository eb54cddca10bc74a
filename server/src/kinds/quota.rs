//! ResourceQuota.

use std::collections::BTreeSet;

use super::{Cell, Column, Deletion, Part, Rules};
use crate::{
    Value,
    validation::{Field, names, resources},
};

/// The scopes that take no values.
const PLAIN_SCOPES: &[&str] =
    &["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];
const OF_PODS: &[&str] = &["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

pub(super) const RULES: Rules = Rules {
    validate,
    status: Part {
        validate: |quota| quota.those_given(&["status.hard", "status.used"]).for_each(amounts),
        ..Part::STATUS
    },
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[
        Column::NAME,
        Column::string("Request", Cell::Computed(|quota, _| usage(quota, false))),
        Column::string("Limit", Cell::Computed(|quota, _| usage(quota, true))),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn usage(quota: &Value, of_limits: bool) -> Value {
    let shown = quota.at("status.hard").map().iter().filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name: &str| quota.at("status.used").get(name).as_str().unwrap_or("0");
    shown.map(|(name, hard)| format!("{name}: {}/{}", used(name), hard.str())).collect::<Vec<_>>().join(", ").into()
}

fn amounts(list: Field<'_>) {
    resources::keys(list, |name| {
        let is_known = name.contains('/') || resources::is_standard_for_quota(name);
        [resources::name(name), names::unless(is_known, "must be a standard resource for quota")].concat()
    });
    resources::amounts(list);
}

/// The standard resources that a scope can limit, if there is such a scope.
fn limited_by(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        _ => (scope == "PriorityClass" || PLAIN_SCOPES.contains(&scope)).then_some(OF_PODS),
    }
}

fn validate(quota: Field<'_>) {
    let spec = quota.at("spec").with("hard", amounts);
    let (list, selector) = (spec.at("scopes"), spec.at("scopeSelector"));
    let listed = scope_set(&list);
    for scope in &listed {
        list.invalid_if(limited_by(scope).is_none(), "unsupported scope");
    }
    combination(list, &listed, spec.get("hard"), &list.shown(), &list.shown());
    list.invalid_if(quota.is_update() && listed != scope_set(list.old()), "field is immutable");

    // The real server leaves the index out of these paths.
    let requirements = selector.at("matchExpressions");
    requirements.value().items().iter().for_each(|one| requirement(requirements.holding(one)));
    let selected = requirements.value().items().iter().map(|one| one.get("scopeName").str()).collect();
    combination(requirements, &selected, spec.get("hard"), &selector.shown(), &list.shown());
}

fn scope_set(scopes: &Value) -> BTreeSet<&str> {
    scopes.items().iter().map(Value::str).collect()
}

/// Checks scopes against the resources that they are to limit, and against each other.
fn combination(blamed: Field<'_>, scopes: &BTreeSet<&str>, hard: &Value, shown: &str, shown_for_conflict: &str) {
    for allowed in scopes.iter().filter_map(|scope| limited_by(scope)) {
        for name in hard.map().keys().filter(|name| resources::is_standard_for_quota(name)) {
            blamed.invalid_as_if(!allowed.contains(&name.as_str()), shown, "unsupported scope applied to resource");
        }
    }
    for pair in [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]] {
        blamed.invalid_as_if(pair.iter().all(|scope| scopes.contains(scope)), shown_for_conflict, "conflicting scopes");
    }
}

fn requirement(requirement: Field<'_>) {
    let [scope, operator, values] = ["scopeName", "operator", "values"].map(|name| requirement.at(name));
    scope.invalid_if(limited_by(scope.str()).is_none(), "unsupported scope");
    operator.invalid_if(
        PLAIN_SCOPES.contains(&scope.str()) && operator.str() != "Exists",
        "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, \
         ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity",
    );
    match operator.str() {
        "In" | "NotIn" => {
            _ = values.needed("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector")
        }
        "Exists" | "DoesNotExist" if values.is_empty() => {}
        "Exists" | "DoesNotExist" => {
            values.invalid("must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector")
        }
        _ => operator.invalid("not a valid selector operator"),
    }
}
