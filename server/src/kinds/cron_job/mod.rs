//! CronJob.

mod schedule;

pub(crate) use schedule::{Schedule, time_zone};

use super::{Cell, Column, Generation, Rules, column::age, job, pod::template, workload};
use crate::{Value, validation::Field};

const TEMPLATE: &str = "spec.jobTemplate.spec.template";
/// What leaves room for the suffix of a Job's name.
const MAX_NAME_BYTES: usize = 52;

pub(super) const RULES: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    spec_defaults: Some(defaults),
    prepare: |cron_job, _, call| {
        template::drop_gated(cron_job.at_mut(TEMPLATE), call);
        Ok(())
    },
    validate,
    columns: &[
        Column::NAME,
        Column::string("Schedule", Cell::Text("spec.schedule", "")),
        Column::string("Timezone", Cell::Text("spec.timeZone", "<none>")),
        Column::new(
            "Suspend",
            "boolean",
            "",
            0,
            Cell::Computed(|it, _| if it.at("spec.suspend").is_true() { "True" } else { "False" }.into()),
        ),
        Column::integer("Active", Cell::Length("status.active")),
        Column::string("Last Schedule", Cell::Computed(last_schedule)),
        Column::AGE,
        Column::wide("Containers", Cell::Computed(|it, _| template::of_containers(it.at(TEMPLATE), "name"))),
        Column::wide("Images", Cell::Computed(|it, _| template::of_containers(it.at(TEMPLATE), "image"))),
        Column::wide("Selector", Cell::Selector("spec.jobTemplate.spec.selector")),
    ],
    ..Rules::PLAIN
};

fn last_schedule(cron_job: &Value, now: jiff::Timestamp) -> Value {
    let time = cron_job.at("status.lastScheduleTime");
    if time.is_set() { age(time, now).into() } else { "<none>".into() }
}

fn defaults(spec: &mut Value) {
    spec.or_set("concurrencyPolicy", "Allow").or_set("suspend", false);
    spec.or_set("successfulJobsHistoryLimit", 3).or_set("failedJobsHistoryLimit", 1);
    job::template_defaults(spec.at_mut("jobTemplate.spec"));
}

fn validate(cron_job: Field<'_>) {
    let spec = cron_job.at("spec").counts(&[
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ]);
    if let Some(schedule) = spec.at("schedule").required() {
        if let Err(fault) = schedule.str().parse::<Schedule>() {
            schedule.invalid(fault);
        }
        let gains_zone = schedule.str().contains("TZ") && !schedule.old().str().contains("TZ");
        schedule.invalid_if(gains_zone, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    }
    spec.with("timeZone", |zone| match zone.str() {
        "" => zone.invalid("timeZone must be nil or non-empty string"),
        name if name.eq_ignore_ascii_case("local") => {
            zone.invalid("timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones");
        }
        name => _ = time_zone(name).map_err(|fault| zone.invalid(fault)),
    });
    spec.at("concurrencyPolicy").enumerated();

    let job = spec.at("jobTemplate.spec");
    job::validate_spec(job);
    job.with("selector", |selector| selector.invalid("`selector` will be auto-generated"));
    if let Some(manual) = job.at("manualSelector").non_empty() {
        manual.unsupported(&["nil", "false"]);
    }
    let is_too_long = !cron_job.is_update() && cron_job.name().len() > MAX_NAME_BYTES;
    cron_job
        .at("metadata.name")
        .invalid_if(is_too_long, format_args!("must be no more than {MAX_NAME_BYTES} characters"));
    workload::warn(cron_job, TEMPLATE);
    job::warn_of_size(job);
}
