//! Jobs and CronJobs.

use k8s_openapi::api::{
    batch::v1::{CronJob, Job},
    core::v1::Event,
};
use kubefake::PodRule;

use super::*;

fn job(mut spec: Value) -> Value {
    spec["template"] = template("task", json!({"restartPolicy": "Never"}));
    spec
}

fn phases(fake: &Fake) -> Value {
    parts::<Pod>(fake, "/status/phase")
}

#[test]
fn a_job_is_complete_when_its_create_returns() {
    let fake = cluster(1).build();
    create::<Job>(&fake, job(json!({"completions": 5, "parallelism": 2, "completionMode": "Indexed"})));
    assert_eq!(reason::<Job>(&fake, "Complete"), "CompletionsReached");
    assert_eq!(part::<Job>(&fake, APP, "/status/completedIndexes"), "0-4");
}

#[tokio::test(start_paused = true)]
async fn a_job_waits_for_its_resumption_and_goes_after_its_time_to_live() {
    let fake = cluster(1).pod_rule(PodRule::all().runs_for(seconds(60))).build();
    create::<Job>(
        &fake,
        job(json!({"completions": 3, "parallelism": 2, "suspend": true, "ttlSecondsAfterFinished": 100})),
    );
    assert_eq!(phases(&fake), json!([]));
    change::<Job>(&fake, json!({"suspend": false}));
    fake.advance(seconds(90)).await;
    assert_eq!(phases(&fake), json!(["Running", "Succeeded", "Succeeded"]));
    fake.advance(seconds(120)).await;
    assert_eq!(part::<Job>(&fake, APP, "/status/succeeded"), 3);
    fake.advance(seconds(20)).await;
    fake.assert_absent::<Job>(APP);
}

#[tokio::test(start_paused = true)]
async fn a_failing_job_backs_off_until_its_limit() {
    let on_three = json!({"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}]});
    // The Pods that there are after 0, 15 and 35 seconds.
    let cases = [
        (json!({"backoffLimit": 2}), [1, 2, 3], "BackoffLimitExceeded"),
        (json!({"activeDeadlineSeconds": 20}), [1, 2, 2], "DeadlineExceeded"),
        (json!({"podFailurePolicy": on_three}), [1, 1, 1], "PodFailurePolicy"),
        (json!({"completions": 2, "completionMode": "Indexed", "backoffLimitPerIndex": 2}), [2, 4, 6], "FailedIndexes"),
    ];
    for (spec, expected, why) in cases {
        let fake = cluster(1).pod_rule(PodRule::all().exits(3)).build();
        create::<Job>(&fake, job(spec));
        for (wait, pods) in [0, 15, 20].into_iter().zip(expected) {
            fake.advance(seconds(wait)).await;
            assert_eq!(pod_names(&fake).len(), pods, "{why} after another {wait} s");
        }
        assert_eq!(reason::<Job>(&fake, "Failed"), why);
    }
}

#[tokio::test(start_paused = true)]
async fn init_containers_go_first_and_a_deadline_ends_the_pod() {
    let rules =
        [PodRule::all().container("setup").runs_for(seconds(10)), PodRule::all().container("main").keeps_running()];
    let fake = rules.into_iter().fold(cluster(1), Builder::pod_rule).build();
    let spec = json!({"initContainers": [{"name": "setup", "image": "setup"}], "activeDeadlineSeconds": 30});
    create::<Pod>(&fake, template("app", spec)["spec"].take());
    for (wait, phase) in [(5, "Pending"), (10, "Running"), (20, "Failed")] {
        fake.advance(seconds(wait)).await;
        assert_eq!(phases(&fake), json!([phase]));
    }
    assert_eq!(part::<Pod>(&fake, APP, "/status/reason"), "DeadlineExceeded");
}

async fn a_day_of_hourly_runs() -> Fake {
    let fake = cluster(2).pod_rule(PodRule::all().runs_for(seconds(60))).build();
    create::<CronJob>(
        &fake,
        json!({"schedule": "0 * * * *", "successfulJobsHistoryLimit": 30, "jobTemplate": {"spec": job(json!({}))}}),
    );
    fake.advance(seconds(24 * 3600 + 300)).await;
    assert_eq!(parts::<Job>(&fake, "/status/succeeded"), json!(vec![1; 24]));
    assert_eq!(part::<CronJob>(&fake, APP, "/status/lastSuccessfulTime"), "2030-01-02T00:01:00Z");
    fake
}

#[tokio::test(start_paused = true)]
async fn a_day_of_cron_job_runs_is_the_same_every_time() {
    let everything = |fake: Fake| json!([fake.list::<Job>(), fake.list::<Pod>(), fake.list::<Event>()]);
    assert_eq!(everything(a_day_of_hourly_runs().await), everything(a_day_of_hourly_runs().await));
}

#[tokio::test]
async fn a_running_clock_steps_through_the_day_too_and_old_events_go() {
    let events = a_day_of_hourly_runs().await.list::<Event>().len();
    assert!((5..=10).contains(&events), "each run has five events, and there are {events}");
}

#[tokio::test(start_paused = true)]
async fn a_cron_job_follows_its_concurrency_policy() {
    for (policy, minutes) in [("Allow", vec![1, 2, 3]), ("Forbid", vec![1]), ("Replace", vec![3])] {
        let fake = cluster(1).pod_rule(PodRule::all().keeps_running()).build();
        create::<CronJob>(
            &fake,
            json!({"schedule": "* * * * *", "concurrencyPolicy": policy, "jobTemplate": {"spec": job(json!({}))}}),
        );
        fake.advance(seconds(180)).await;
        let times: Value = minutes.iter().map(|minute| format!("2030-01-01T00:0{minute}:00Z")).collect();
        assert_eq!(parts::<Job>(&fake, "/metadata/creationTimestamp"), times, "{policy}");
    }
}
