//! A Job's status, which must tell a consistent story, and its cells in a Table.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{indexes, is_indexed};
use crate::{Value, clock, kinds::column::short_duration, validation::Field};

const COMPLETE: &str = "Complete";
const FAILED: &str = "Failed";
const FAILING: &str = "FailureTarget";
const SUCCEEDING: &str = "SuccessCriteriaMet";

/// Conditions that exclude each other.
const RIVALS: [(&str, &str); 4] =
    [(COMPLETE, FAILED), (COMPLETE, FAILING), (SUCCEEDING, FAILED), (SUCCEEDING, FAILING)];
/// Conditions, with the one that must have come first.
const SEQUELS: [(&str, &str); 2] = [(FAILED, FAILING), (COMPLETE, SUCCEEDING)];

fn holds(status: &Value, condition: &str) -> bool {
    status.get("conditions").items().iter().any(|one| one.get("type") == condition && one.get("status") == "True")
}

fn is_finished(status: &Value) -> bool {
    holds(status, COMPLETE) || holds(status, FAILED)
}

pub(super) fn validate(job: Field<'_>) {
    let (spec, status) = (job.value().get("spec"), job.at("status"));
    status
        .counts(&["active", "succeeded", "failed", "ready", "terminating"])
        .with("uncountedTerminatedPods", uncounted);
    conditions(status);
    consistency(status, spec);
    index_lists(status, spec);
    // An Indexed Job that shrinks loses the successes of its highest indexes.
    let is_elastic = is_indexed(spec) && spec.get("completions") == spec.get("parallelism");
    for name in if is_elastic { &["failed"][..] } else { &["failed", "succeeded"] } {
        let count = status.at(name);
        count.invalid_if(count.int() < count.old().int(), format_args!("cannot decrease the {name} counter"));
    }
    let (start, end) = (status.at("startTime"), status.at("completionTime"));
    end.invalid_if(end.is_set() && end.old().is_set() && end.is_changed(), "field is immutable");
    let has_moved = start.old().is_set() && start.is_changed();
    start.missing_if(has_moved && !spec.get("suspend").is_true(), "startTime cannot be removed for unsuspended job");
}

/// Whether this write brings a flaw in. One that the stored status has already does not block others.
fn gains(status: Field<'_>, flaw: impl Fn(&Value) -> bool) -> bool {
    flaw(&status) && !flaw(status.old())
}

fn conditions(status: Field<'_>) {
    let refuse = |text: String| status.at("conditions").invalid_unshown(text);
    for (one, other) in RIVALS.into_iter().filter(|(one, other)| gains(status, |it| holds(it, one) && holds(it, other)))
    {
        refuse(format!("cannot set {one}=True and {other}=true conditions"));
    }
    for (last, first) in
        SEQUELS.into_iter().filter(|(last, first)| gains(status, |it| holds(it, last) && !holds(it, first)))
    {
        refuse(format!("cannot set {last}=True condition without the {first}=true condition"));
    }
    for lost in [FAILED, COMPLETE, FAILING, SUCCEEDING].into_iter().filter(|name| gains(status, |it| !holds(it, name)))
    {
        refuse(format!(
            "cannot disable the {}{lost}=True condition",
            if lost == SUCCEEDING { "" } else { "terminal " }
        ));
    }
}

fn consistency(status: Field<'_>, spec: &Value) {
    let (start, end) = (status.at("startTime"), status.at("completionTime"));
    let ended = |it: &Value| it.get("completionTime").is_set();
    end.invalid_if(
        gains(status, |it| ended(it) && !holds(it, COMPLETE)),
        "cannot set completionTime when there is no Complete=True condition",
    );
    end.missing_if(
        gains(status, |it| !ended(it) && holds(it, COMPLETE)),
        "completionTime is required for Complete jobs",
    );
    let ends_early = |it: &Value| ended(it) && it.get("completionTime").str() < it.get("startTime").str();
    end.invalid_if(gains(status, ends_early), "must be equal to or after `startTime`");

    let needs_no_start = spec.get("suspend").is_true() && spec.get("completions").as_int() == Some(0);
    let lacks_start = gains(status, |it| is_finished(it) && it.get("startTime").is_null());
    start.missing_if(lacks_start && !needs_no_start, "startTime is required for finished job");
    for name in ["active", "terminating"] {
        let lingers = gains(status, |it| is_finished(it) && it.get(name).int() > 0);
        status.at(name).invalid_if(lingers, format_args!("{name}>0 is invalid for finished job"));
    }
    let leaves_pods = gains(status, |it| is_finished(it) && !it.get("uncountedTerminatedPods").is_empty());
    status.at("uncountedTerminatedPods").invalid_if(leaves_pods, "must be empty for finished job");
    let too_ready = gains(status, |it| it.get("ready").is_set() && it.get("ready").int() > it.get("active").int());
    status.at("ready").invalid_if(too_ready, "cannot set more ready pods than active");
}

fn uncounted(pods: Field<'_>) {
    let mut seen = BTreeSet::new();
    for uid in pods.those_given(&["succeeded", "failed"]).flat_map(Field::each) {
        if !uid.invalid_if(uid.is_empty(), "must not be empty").is_empty() && !seen.insert(uid.str()) {
            uid.duplicate();
        }
    }
}

fn index_lists(status: Field<'_>, spec: &Value) {
    let (completed, failed) = (status.at("completedIndexes"), status.at("failedIndexes"));
    let is_news = |list: Field<'_>| list.is_set() && list.is_changed();
    completed.invalid_if(
        is_news(completed) && !is_indexed(spec),
        "cannot set non-empty completedIndexes when non-indexed completion mode",
    );
    let is_unwanted = is_news(failed) && spec.get("backoffLimitPerIndex").is_null();
    failed.invalid_if(is_unwanted, "cannot set non-null failedIndexes when backoffLimitPerIndex is null");
    let Some(completions) = spec.get("completions").as_int() else { return };
    let read = |list: Field<'_>, name: &str| {
        let ranges = indexes::parse(list.str(), completions);
        ranges
            .map_err(|fault| list.invalid_if(is_news(list), format_args!("error parsing {name}: {fault}")))
            .unwrap_or_default()
    };
    let completed_ranges = read(completed, "completedIndexes");
    if !is_unwanted && let Some(index) = indexes::first_shared(&completed_ranges, &read(failed, "failedIndexes")) {
        let detail = format_args!("failedIndexes and completedIndexes overlap at index: {index}");
        failed.invalid_if(is_news(completed) || is_news(failed), detail);
    }
}

pub(super) fn headline(job: &Value) -> &'static str {
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| holds(job.get("status"), name));
    let ending = first_of(&[COMPLETE, FAILED]).or(job.is_terminating().then_some("Terminating"));
    ending.or(first_of(&["Suspended", FAILING, SUCCEEDING])).unwrap_or("Running")
}

pub(super) fn completions(job: &Value) -> String {
    let done = job.at("status.succeeded").int();
    match (job.at("spec.completions").as_int(), job.at("spec.parallelism").int()) {
        (Some(wanted), _) => format!("{done}/{wanted}"),
        (None, workers @ 2..) => format!("{done}/1 of {workers}"),
        (None, _) => format!("{done}/1"),
    }
}

pub(super) fn duration(job: &Value, now: Timestamp) -> String {
    let end = clock::of(job.at("status.completionTime")).unwrap_or(now);
    clock::of(job.at("status.startTime"))
        .map(|start| short_duration(end.duration_since(start).as_secs()))
        .unwrap_or_default()
}
