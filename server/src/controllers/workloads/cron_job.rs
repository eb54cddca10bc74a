//! CronJobs: a Job each time that the schedule comes round.

use jiff::{Timestamp, tz::TimeZone};

use super::{
    facts,
    family::{self, Family},
    job,
};
use crate::{
    Controllers, Result, Value, clock,
    controllers::{Api, Controller, MANAGER},
    kinds::cron_job::{Schedule, time_zone},
    store::Place,
    value,
};

const JOBS: &str = job::FAMILY.collection;
const FAMILY: Family = Family { collection: "cronjobs.batch", kind: "CronJob", children: JOBS };
const COMPONENT: &str = "cronjob-controller";

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe: |cluster, change, due| FAMILY.observe(cluster, change, due),
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(mut cron) = api.read(&place) else { return Ok(()) };
    let mut jobs = family::controlled(&api, &cron, JOBS);
    jobs.sort_by_key(|job| facts::of(job).created);
    let (mut active, finished): (Vec<_>, Vec<_>) =
        jobs.iter().map(|job| job.to_value()).partition(|job| job::ending(job).is_null());
    for ended in finished.iter().filter(|job| cron.at("status.active").find("uid", job.uid()).is_set()) {
        let message =
            format!("Saw completed job: {}, condition: {}", ended.name(), job::ending(ended).get("type").str());
        api.record(COMPONENT, &cron, "SawCompletedJob", message).await;
    }
    for (ending, limit) in [("Complete", "spec.successfulJobsHistoryLimit"), ("Failed", "spec.failedJobsHistoryLimit")]
    {
        let alike: Vec<_> =
            finished.iter().filter(|job| job::ending(job).get("type") == ending && !job.is_terminating()).collect();
        for old in &alike[..alike.len().saturating_sub(cron.at(limit).int() as usize)] {
            delete(&api, &cron, old).await?;
        }
    }

    let policy = cron.at("spec.concurrencyPolicy").to_str();
    if let Some(time) = due_run(&api, &cron).filter(|_| policy != "Forbid" || active.is_empty()) {
        for running in active.extract_if(.., |_| policy == "Replace").collect::<Vec<_>>() {
            delete(&api, &cron, &running).await?;
        }
        match api.create(JOBS, job_for(&cron, time)).await {
            Ok(job) => {
                api.record(COMPONENT, &cron, "SuccessfulCreate", format!("Created job {}", job.name())).await;
                active.push(job);
            }
            Err(error) if error.reason == "AlreadyExists" => {}
            Err(error) => return Err(error),
        }
        cron.set("status.lastScheduleTime", clock::format(time));
    }
    let successes =
        finished.iter().map(|job| job.at("status.completionTime")).chain([cron.at("status.lastSuccessfulTime")]);
    let last_success = successes.filter_map(clock::of).max().map(clock::format);
    let references = active.iter().map(|job| value!({"apiVersion": "batch/v1", "kind": "Job", "namespace": job.namespace(), "name": job.name(), "uid": job.uid()}));
    cron.set("status.active", references.collect::<Value>()).set("status.lastSuccessfulTime", last_success);
    api.update(&place, "status", cron).await.map(drop)
}

/// The latest time in the schedule that has passed without a Job and is not too long ago. It also sets the next look.
fn due_run(api: &Api, cron: &Value) -> Option<Timestamp> {
    let spec = cron.get("spec");
    let schedule = spec
        .get("schedule")
        .str()
        .parse::<Schedule>()
        .ok()
        .filter(|_| !spec.get("suspend").is_true() && !cron.is_terminating())?;
    let zone = spec.get("timeZone").as_str().map_or(Ok(TimeZone::UTC), time_zone).ok()?;
    let (now, next_after) = (api.now(), |time| schedule.next_after(time, &zone));
    next_after(now).inspect(|next| api.look_again(*next));
    let last = clock::of(cron.at("status.lastScheduleTime")).or(clock::of(cron.at("metadata.creationTimestamp")))?;
    let earliest = spec
        .get("startingDeadlineSeconds")
        .as_int()
        .map_or(last, |seconds| clock::add_seconds(now, -seconds.saturating_add(1)).max(last));
    // Ever longer looks back, so that a CronJob from years ago does not step through every minute since.
    let starts = (0..36).map(|doublings| clock::add_seconds(now, -(60 << doublings)).max(earliest));
    let first = starts.filter_map(next_after).find(|time| *time <= now)?;
    std::iter::successors(Some(first), |time| next_after(*time).filter(|next| *next <= now)).last()
}

fn job_for(cron: &Value, time: Timestamp) -> Value {
    let mut job = family::child_from(cron, cron.at("spec.jobTemplate"));
    job.set("metadata.generateName", Value::Null)
        .set("metadata.name", format!("{}-{}", cron.name(), time.as_second() / 60));
    family::annotate(&mut job, "batch.kubernetes.io/cronjob-scheduled-timestamp", clock::format(time));
    job
}

async fn delete(api: &Api, cron: &Value, job: &Value) -> Result<()> {
    api.delete(&Place::new(JOBS, job.namespace(), job.name()), job.uid(), "Background").await?;
    api.record(COMPONENT, cron, "SuccessfulDelete", format!("Deleted job {}", job.name())).await;
    Ok(())
}
