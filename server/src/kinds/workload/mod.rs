//! The kinds that keep Pods running, and what they have in common.

pub(super) mod daemon_set;
pub(super) mod deployment;
pub(super) mod replica_set;
pub(super) mod revision;
pub(super) mod stateful_set;

use super::{Cell, Column, Generation, Rules, pod, pod::template};
use crate::{
    LabelSelector, Result, Value,
    validation::{Field, labels, names},
    verbs::Call,
};

/// Where the rules of every kind with a `spec.template` start.
pub(super) const BASE: Rules = Rules { generation: Generation::Tracks(&["spec"]), prepare, ..Rules::PLAIN };

pub(super) const CONTAINERS: Column =
    Column::wide("Containers", Cell::Computed(|object, _| template::of_containers(object.at("spec.template"), "name")));
pub(super) const IMAGES: Column =
    Column::wide("Images", Cell::Computed(|object, _| template::of_containers(object.at("spec.template"), "image")));
pub(super) const SELECTOR: Column = Column::wide("Selector", Cell::Selector("spec.selector"));
const READY: Column = Column::string(
    "Ready",
    Cell::Computed(|object, _| {
        format!("{}/{}", object.at("status.readyReplicas").int(), object.at("spec.replicas").int()).into()
    }),
);

pub(super) fn prepare(object: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if object.at("spec.template") != old.at("spec.template")
        && let Some(given) = object.existing("spec.template")
    {
        template::drop_gated(given, call);
    }
    Ok(())
}

/// Warns of the name of a new object, and of the template at a path.
pub(super) fn warn(object: Field<'_>, path: &'static str) {
    if !object.is_update() {
        pod::warn_of_name(object, "Pod names and hostnames");
    }
    template::warn(object, path);
}

/// Checks the `LabelSelector` of a kind that must select something.
fn selector(selector: Field<'_>, noun: &str) {
    labels::selector(selector);
    selector.invalid_if(selector.is_set() && selector.is_empty(), format_args!("empty selector is invalid for {noun}"));
}

/// Wants the `selector` of a spec to select its template. Says whether the selector, given or not, can be read.
pub(super) fn selects_template(spec: Field<'_>) -> bool {
    let (selector, labels) = (spec.at("selector"), spec.at("template.metadata.labels"));
    // A selector can be at fault only if something is.
    let is_readable = spec.fault_count() == 0 || spec.passes(|_| labels::selector(selector));
    if is_readable {
        let selects = LabelSelector::from_object(&selector).is_some_and(|selector| selector.matches(labels.map()));
        labels.invalid_if(!selects, "`selector` does not match template `labels`");
    }
    is_readable
}

/// Checks a template whose Pods must not end.
fn lasting_template(template: Field<'_>, kind: &str) {
    template::validate(template);
    template.at("spec.restartPolicy").one_of(&["Always"]);
    template.forbids(&["spec.activeDeadlineSeconds"], format_args!("activeDeadlineSeconds in {kind} is not Supported"));
}

/// The number of an `IntOrString`, with or without a percent sign.
fn magnitude(amount: &Value) -> i64 {
    percentage(amount.str()).unwrap_or_else(|| amount.str().parse().unwrap_or(amount.int()))
}

fn percentage(text: &str) -> Option<i64> {
    let digits = text
        .strip_suffix('%')
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(digits.parse().unwrap_or(i64::MAX))
}

/// A number of Pods, or a percentage.
fn amount(amount: Field<'_>) {
    if amount.non_negative().as_str().is_some_and(|text| percentage(text).is_none()) {
        let rule = "a valid percent string must be a numeric string followed by an ending '%'";
        amount.invalid(names::pattern_message(rule, "[0-9]+%", &["1%", "93%"]));
    }
}

/// An [`amount`] of no more than all Pods.
pub(super) fn share(share: Field<'_>) {
    amount(share);
    share.invalid_if(percentage(share.str()) > Some(100), "must not be greater than 100%");
}

/// Checks the counts of a status, of which the `parts` cannot exceed `replicas`.
fn replica_counts(status: Field<'_>, parts: &'static [&'static str], ready: &str) {
    status.counts(&["replicas", "observedGeneration"]).counts(parts);
    for count in parts.iter().map(|part| status.at(part)) {
        count.invalid_if(count.int() > status.get("replicas").int(), "cannot be greater than status.replicas");
    }
    let available = status.at("availableReplicas");
    available.invalid_if(
        available.int() > status.get("readyReplicas").int(),
        format_args!("cannot be greater than {ready}"),
    );
}

fn collision_count(status: Field<'_>) {
    let count = status.at("collisionCount").non_negative();
    count.invalid_as_if(
        count.old().is_set() && (count.is_null() || count.int() < count.old().int()),
        count.int(),
        "cannot be decremented",
    );
}

/// For the status of Deployments and ReplicaSets.
fn drop_terminating_count(object: &mut Value, _: &Value, call: &Call<'_>) -> Result<()> {
    super::gates::drop_disabled(object, call, &["status.terminatingReplicas"]);
    Ok(())
}
