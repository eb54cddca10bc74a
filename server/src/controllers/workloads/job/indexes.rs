//! The completion indexes of an Indexed Job.

use std::collections::BTreeSet;

use crate::{Value, controllers::workloads::family, kinds::job, store::Stored, value};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";

pub(super) fn is_indexed(job: &Value) -> bool {
    job.at("spec.completionMode") == "Indexed"
}

pub(super) fn of(pod: &Stored) -> Option<i64> {
    pod.labels.get(INDEX)?.str().parse().ok()
}

/// How often the Pod's index had failed before it.
pub(super) fn earlier_failures(pod: &Stored) -> i64 {
    pod.to_value().at("metadata.annotations").get(FAILURES).str().parse().unwrap_or(0)
}

pub(super) fn parse(text: &str, completions: i64) -> BTreeSet<i64> {
    job::indexes::parse(text, completions).unwrap_or_default().into_iter().flatten().collect()
}

pub(super) fn format(indexes: &BTreeSet<i64>) -> String {
    let indexes: Vec<i64> = indexes.iter().copied().collect();
    let runs = indexes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(i64::to_string).collect::<Vec<_>>().join(","),
    });
    runs.collect::<Vec<_>>().join(",")
}

pub(super) fn pod_for(job: &Value, template: &Value, index: i64, failures: i64) -> Value {
    let mut pod = template.clone();
    let suffix = format!("-{index}-");
    let stem = &job.name()[..job.name().len().min(58 - suffix.len())];
    pod.set("metadata.generateName", format!("{stem}{suffix}")).set("spec.hostname", format!("{}-{index}", job.name()));
    family::label(&mut pod, INDEX, index.to_string());
    family::annotate(&mut pod, INDEX, index.to_string());
    if job.at("spec.backoffLimitPerIndex").is_set() {
        family::annotate(&mut pod, FAILURES, failures.to_string());
    }
    let variable = value!({"name": "JOB_COMPLETION_INDEX", "valueFrom": {"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}}});
    for list in ["spec.initContainers", "spec.containers"] {
        let lacking = pod
            .items_mut(list)
            .iter_mut()
            .filter(|container| container.get("env").find("name", "JOB_COMPLETION_INDEX").is_null());
        lacking.for_each(|container| _ = container.push("env", &variable));
    }
    pod
}
