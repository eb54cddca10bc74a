//! PodSecurity: the Pod Security Standards that a namespace's labels enforce, or warn of.

mod standards;

use std::{collections::BTreeMap, fmt};

use standards::{Level, Violation};

use super::{Attempt, Operation, Plugin};
use crate::{ApiError, Cause, Map, Result, Value, go::quote, kinds::pod::containers};

pub(super) const PLUGIN: Plugin = Plugin { validate, ..Plugin::named("PodSecurity") };

const PREFIX: &str = "pod-security.kubernetes.io/";
const LATEST: u32 = u32::MAX;

/// A level, by the rules of one minor version.
#[derive(Clone, Copy, PartialEq)]
struct Standard {
    level: Level,
    minor: u32,
}

impl Standard {
    /// What the labels set for a mode, over `base`. A level that is misspelt counts as `unreadable`.
    fn of(labels: &Map, mode: &str, base: Standard, unreadable: Level) -> Standard {
        let (level, version) = (labels.get(&format!("{PREFIX}{mode}")), labels.get(&format!("{PREFIX}{mode}-version")));
        let base_minor = if level.is_some() { LATEST } else { base.minor };
        Standard {
            level: level.map_or(base.level, |name| Level::named(name.str()).unwrap_or(unreadable)),
            minor: version.map_or(base_minor, |text| minor_of(text.str()).unwrap_or(LATEST)),
        }
    }

    fn enforced(labels: &Map) -> Standard {
        Standard::of(labels, "enforce", Standard { level: Level::Privileged, minor: LATEST }, Level::Restricted)
    }

    /// Unless a label says otherwise, what is enforced is warned of, which matters for templates.
    fn warned_of(labels: &Map) -> Standard {
        Standard::of(labels, "warn", Standard::enforced(labels), Level::Privileged)
    }

    fn violations(self, pod: &Value) -> Vec<Violation> {
        standards::check(pod, self.level, self.minor)
    }

    fn verdict(self, pod: &Value) -> Option<String> {
        let faults: Vec<_> = self.violations(pod).iter().map(|(name, detail)| format!("{name} ({detail})")).collect();
        (!faults.is_empty()).then(|| format!("PodSecurity {self}: {}", faults.join(", ")))
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.minor {
            LATEST => write!(formatter, "\"{}:latest\"", self.level.name()),
            minor => write!(formatter, "\"{}:v1.{minor}\"", self.level.name()),
        }
    }
}

fn minor_of(version: &str) -> Option<u32> {
    let minor = version.strip_prefix("v1.").and_then(|digits| digits.parse().ok());
    minor.filter(|minor| format!("v1.{minor}") == version).or((version == "latest").then_some(LATEST))
}

fn validate(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    let call = attempt.call;
    let pod = match (call.kind.collection.as_str(), call.request.subresource.as_str()) {
        _ if object.is_null() => return Ok(()),
        ("namespaces", "") => return check_namespace(attempt, object),
        ("pods", "" | "ephemeralcontainers") if starts_something(object, attempt.old) => object,
        ("podtemplates", "") => object.get("template"),
        ("cronjobs.batch", "") => object.at("spec.jobTemplate.spec.template"),
        ("replicationcontrollers" | "jobs.batch", "") => object.at("spec.template"),
        (_, "") if call.kind.group == "apps" && object.get("spec").is_set() => object.at("spec.template"),
        _ => return Ok(()),
    };
    let namespace = call.cluster.get("namespaces", "", &call.request.namespace);
    let Some(namespace) = namespace.filter(|found| found.labels.keys().any(|key| key.starts_with(PREFIX))) else {
        return Ok(());
    };
    if call.kind.collection == "pods"
        && let Some(verdict) = Standard::enforced(&namespace.labels).verdict(pod)
    {
        return Err(attempt.forbid(object, format_args!("violates {verdict}")));
    }
    if let Some(verdict) = Standard::warned_of(&namespace.labels).verdict(pod) {
        call.warn(format!("would violate {verdict}"));
    }
    Ok(())
}

/// An update that starts nothing new is let through, so that a Pod from before the label can still be tended.
fn starts_something(pod: &Value, old: &Value) -> bool {
    fn images(pod: &Value) -> impl Iterator<Item = &Value> {
        containers(pod).map(|container| container.get("image"))
    }
    old.is_null() || (pod.get("spec") != old.get("spec") && !images(pod).eq(images(old)))
}

fn check_namespace(attempt: &Attempt<'_>, namespace: &Value) -> Result<()> {
    let [labels, old_labels] = [namespace, attempt.old].map(|side| side.at("metadata.labels").map());
    let faults = label_faults(labels);
    if !faults.is_empty() && faults != label_faults(old_labels) {
        return Err(ApiError::invalid(attempt.call.kind.group_kind(), namespace.name(), faults));
    }
    if attempt.operation == Operation::Update {
        let (new, old) = (Standard::enforced(labels), Standard::enforced(old_labels));
        if new.level > old.level || new.minor != old.minor {
            warn_of_existing_pods(attempt, namespace.name(), new);
        }
    }
    Ok(())
}

fn label_faults(labels: &Map) -> Vec<Cause> {
    let fault = |name: &str| {
        let (key, text) = labels.iter().find(|(key, _)| key.strip_prefix(PREFIX) == Some(name))?;
        let detail = match name.ends_with("-version") {
            true => minor_of(text.str()).is_none().then_some("must be \"latest\" or \"v1.x\""),
            false => Level::named(text.str()).is_none().then_some("must be one of privileged, baseline, restricted"),
        };
        let message = format!("Invalid value: {}: {}", quote(text.str()), detail?);
        Some(Cause { reason: "FieldValueInvalid".into(), field: format!("metadata.labels[{key}]"), message })
    };
    ["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"]
        .into_iter()
        .filter_map(fault)
        .collect()
}

fn warn_of_existing_pods(attempt: &Attempt<'_>, namespace: &str, standard: Standard) {
    let (call, mut by_faults) = (attempt.call, BTreeMap::<String, (String, usize)>::new());
    for pod in call.cluster.values("pods", namespace) {
        let names: Vec<_> = standard.violations(&pod).into_iter().map(|(name, _)| name).collect();
        if !names.is_empty() {
            by_faults.entry(names.join(", ")).and_modify(|(_, others)| *others += 1).or_insert((pod.name().into(), 0));
        }
    }
    let describe = |(faults, (first, others)): (String, (String, usize))| match others {
        0 => format!("{first}: {faults}"),
        1 => format!("{first} (and 1 other pod): {faults}"),
        _ => format!("{first} (and {others} other pods): {faults}"),
    };
    let mut warnings: Vec<String> = by_faults.into_iter().map(describe).collect();
    warnings.sort();
    if !warnings.is_empty() {
        let namespace = quote(namespace);
        call.warn(format!(
            "existing pods in namespace {namespace} violate the new PodSecurity enforce level {standard}"
        ));
    }
    warnings.into_iter().for_each(|warning| call.warn(warning));
}
