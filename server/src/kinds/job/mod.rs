//! Job.

pub(crate) mod indexes;
mod policies;
mod status;

use super::{Cell, Column, Deletion, Dependents, Part, Rules, pod, pod::template, workload};
use crate::{
    LabelSelector, Map, Result, Value,
    selector::Selectable,
    validation::{Field, changes, labels, names},
    verbs::Call,
};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const TEMPLATE_LABELS: &str = "spec.template.metadata.labels";
/// Limits that keep the lists of indexes in a status short.
const MANY: i64 = 100_000;
const FEW: i64 = 10_000;

pub(super) const RULES: Rules = Rules {
    spec_defaults: Some(defaults),
    defaults: |job| _ = job.or_set("metadata.labels", job.at(TEMPLATE_LABELS).clone()),
    prepare,
    validate,
    status: Part { validate: status::validate, ..Part::STATUS },
    deletion: Deletion {
        dependents: Dependents::Orphaned,
        warning_without_policy: "child pods are preserved by default when jobs are deleted; set \
            propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning",
        ..Deletion::PLAIN
    },
    selectable: &[Selectable::computed("status.successful", |job| job.at("status.succeeded").int().to_string().into())],
    columns: &[
        Column::NAME,
        Column::string("Status", Cell::Computed(|job, _| status::headline(job).into())),
        Column::string("Completions", Cell::Computed(|job, _| status::completions(job).into())),
        Column::string("Duration", Cell::Computed(|job, now| status::duration(job, now).into())),
        Column::AGE,
        workload::CONTAINERS,
        workload::IMAGES,
        workload::SELECTOR,
    ],
    ..workload::BASE
};

fn defaults(spec: &mut Value) {
    if spec.get("parallelism").is_null() {
        spec.or_set("completions", 1).set("parallelism", 1);
    }
    spec.or_set("backoffLimit", if spec.get("backoffLimitPerIndex").is_set() { i32::MAX } else { 6 });
    spec.or_set(
        "podReplacementPolicy",
        if spec.get("podFailurePolicy").is_set() { "Failed" } else { "TerminatingOrFailed" },
    );
    spec.or_set("completionMode", "NonIndexed").or_set("suspend", false).or_set("manualSelector", false);
    template_defaults(spec);
}

/// The defaults of a Job's spec that it gets in a CronJob too.
pub(super) fn template_defaults(spec: &mut Value) {
    for rule in spec.items_mut("podFailurePolicy.rules") {
        for pattern in rule.items_mut("onPodConditions").iter_mut().filter(|pattern| pattern.get("status").is_empty()) {
            pattern.set("status", "True");
        }
    }
    template::defaults(spec.at_mut("template"));
}

/// The labels that tie a Job's Pods to it.
fn own_labels(job: &Value) -> Map {
    let (name, uid) = (job.name(), job.uid());
    [("batch.kubernetes.io/job-name", name), (UID_LABEL, uid), ("job-name", name), ("controller-uid", uid)]
        .into_iter()
        .collect()
}

fn prepare(job: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if old.is_null() && !job.at("spec.manualSelector").is_true() {
        // Labels that defaulted to the template's are that very map, as in the real server, and grow with it.
        // Where there are none, a name that is too long for a label is blamed in the template alone.
        let follow_template = match job.at("metadata.labels") {
            Value::Null => names::label_value(job.name()).is_empty(),
            labels => labels.map().is_shared_with(job.at(TEMPLATE_LABELS).map()),
        };
        let labels: Map = own_labels(job).iter().chain(job.at(TEMPLATE_LABELS).map()).cloned().collect();
        if follow_template {
            job.set("metadata.labels", labels.clone());
        }
        job.set(TEMPLATE_LABELS, labels);
        if job.at("spec.selector.matchLabels").get(UID_LABEL).is_null() {
            let uid = job.at("metadata.uid").clone();
            job.at_mut("spec.selector.matchLabels").map_mut().insert(UID_LABEL, uid);
        }
    }
    workload::prepare(job, old, call)
}

fn validate(job: Field<'_>) {
    let spec = job.at("spec");
    if spec.get("selector").is_set() && !spec.get("manualSelector").is_true() {
        generated_selector(job);
    }
    spec.twice_on_update(|spec| {
        validate_spec(spec);
        if let Some(selector) = spec.at("selector").stated() {
            labels::selector(selector);
        }
        workload::selects_template(spec);
    });
    if let Some(last) = spec.get("completions").as_int().filter(|count| *count > 0 && is_indexed(&spec)) {
        let hostname = format!("{}-{}", job.name(), last - 1);
        let detail = format_args!("will not able to create pod with invalid DNS label: {hostname}");
        job.at("metadata.name").invalid_if(!names::dns_label(&hostname).is_empty(), detail);
    }
    if job.is_update() {
        validate_update(spec);
    }
    workload::warn(job, "spec.template");
    warn_of_size(spec);
}

fn generated_selector(job: Field<'_>) {
    let (expected, labels) = (own_labels(&job), job.at(TEMPLATE_LABELS));
    // A Job that is older than the labels with a domain can go without them.
    for (key, wanted) in
        expected.iter().filter(|(key, _)| !job.is_update() || labels.old().get(key).is_set() || !key.contains('/'))
    {
        match labels.key(key) {
            label if label.is_null() => label.missing(format_args!("must be '{}'", wanted.str())),
            label if *label != *wanted => label.invalid_as(labels.shown(), format_args!("must be '{}'", wanted.str())),
            _ => {}
        }
    }
    let selector = job.at("spec.selector");
    let is_own = LabelSelector::from_object(&selector).is_none_or(|selector| selector.matches(&expected));
    selector.invalid_if(!is_own, "`selector` not auto-generated");
}

fn is_indexed(spec: &Value) -> bool {
    spec.get("completionMode") == "Indexed"
}

/// A Job's spec apart from its selector, which is also what a CronJob holds.
pub(super) fn validate_spec(spec: Field<'_>) {
    spec.counts(&["parallelism", "completions", "activeDeadlineSeconds", "ttlSecondsAfterFinished"]);
    spec.counts(&["backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes"]);
    if spec.get("maxFailedIndexes").is_set() {
        spec.at("backoffLimitPerIndex")
            .missing_if(spec.get("backoffLimitPerIndex").is_null(), "when maxFailedIndexes is specified");
    }
    spec.with("managedBy", |name| name.required_as(names::domain_prefixed_path).max_bytes(63));
    spec.at("completionMode").may_be_one_of(&["NonIndexed", "Indexed"]);
    if is_indexed(&spec) {
        indexed(spec);
    } else {
        let is_unknown = spec.get("completionMode").as_str().is_some_and(|mode| mode != "NonIndexed");
        let for_indexes: &[&str] = if is_unknown {
            &["successPolicy"]
        } else {
            &["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"]
        };
        spec.those_given(for_indexes).for_each(|field| field.invalid("requires indexed completion mode"));
    }
    policies::validate(spec);
    template::validate(spec.at("template"));
    let restart = spec.at("template.spec.restartPolicy");
    match restart.str() {
        "Always" => restart.missing("valid values: \"OnFailure\", \"Never\""),
        "OnFailure" if spec.get("podFailurePolicy").is_set() => {
            restart.invalid("only \"Never\" is supported when podFailurePolicy is specified");
        }
        _ => _ = restart.one_of(&["OnFailure", "Never"]),
    }
}

fn indexed(spec: Field<'_>) {
    let [completions, parallelism, failures] =
        ["completions", "parallelism", "maxFailedIndexes"].map(|name| spec.at(name));
    let at_most = |count: Field<'_>, limit: i64, when: &str| {
        count.invalid_if(count.int() > limit, format_args!("must be less than or equal to {limit}{when}"));
    };
    completions.missing_if(completions.is_null(), "when completion mode is Indexed");
    at_most(parallelism, MANY, " when completion mode is Indexed");
    at_most(failures, MANY, "");
    let is_beyond = failures.is_set() && completions.is_set() && failures.int() > completions.int();
    failures.invalid_if(is_beyond, "must be less than or equal to completions");
    if completions.int() > MANY && spec.get("backoffLimitPerIndex").is_set() {
        let when = format!(" when completions are above {MANY} and used with backoff limit per index");
        failures.missing_if(failures.is_null(), format_args!("must be specified when completions is above {MANY}"));
        at_most(parallelism, FEW, &when);
        at_most(failures, FEW, &when);
    }
}

pub(super) fn warn_of_size(spec: Field<'_>) {
    spec.warn_if(
        (!spec.is_update() || spec.is_changed())
            && is_indexed(&spec)
            && spec.get("completions").int() > MANY
            && spec.get("parallelism").int() > FEW,
        "In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, Kubernetes \
         might not be able to track completedIndexes when a big number of indexes fail",
    );
}

fn validate_update(spec: Field<'_>) {
    let completions = spec.at("completions");
    if !is_indexed(&spec) {
        completions.immutable();
    } else if completions.is_set() && completions.is_changed() {
        completions.invalid_if(
            *completions != *spec.get("parallelism"),
            "can only be modified in tandem with spec.parallelism",
        );
    }
    for name in ["selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"]
    {
        spec.at(name).immutable();
    }
    let (template, old) = (spec.at("template"), spec.root().old());
    let is_waiting = old.at("spec.suspend").is_true() && old.at("status.startTime").is_null();
    let mut rest = template.value().clone();
    // A queue may still say where a suspended Job's Pods go before it first runs.
    if is_waiting {
        let open = ["metadata.labels", "metadata.annotations", "spec.tolerations", "spec.schedulingGates"];
        rest = changes::reverted(&rest, template.old(), &open);
        rest.set("spec", pod::placed_as_before(rest.get("spec"), template.old().get("spec")));
    }
    template.invalid_if(!changes::are_alike(template.old(), &rest), "field is immutable");
}
