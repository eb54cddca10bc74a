//! Settling, waiting and advancing time.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::DeleteParams,
    runtime::{Controller, controller::Action, watcher::Config},
};
use kubefake::{call::delete, prelude::*};
use tokio::time::sleep;

use crate::samples::{assert_mentions, config_map, panic_of, value_of, world, write};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test(start_paused = true)]
async fn settle_finishes_what_is_due_and_advance_runs_each_timer_in_turn() {
    let (fake, maps) = world();
    let _ticker = fake.spawn(async move {
        for minute in 0.. {
            write(&maps, "one", &format!("minute {minute}")).await.unwrap();
            sleep(MINUTE).await;
        }
    });
    fake.settle().await;
    assert_eq!(value_of(&fake.get("one")), "minute 0");
    fake.advance(200 * MINUTE).await;
    assert_eq!(value_of(&fake.get("one")), "minute 200");
}

#[tokio::test]
async fn advance_moves_timestamps_whether_or_not_time_is_paused() {
    let fake = Fake::builder().epoch("2030-01-01T00:00:00Z".parse().unwrap()).build();
    let created_at =
        |name| format!("{:.13}", fake.create(&config_map(name, "")).creation_timestamp().unwrap().0.to_string());
    fake.advance(60 * MINUTE).await;
    assert_eq!(created_at("running"), "2030-01-01T01");
    tokio::time::pause();
    fake.advance(60 * MINUTE).await;
    assert_eq!(created_at("paused"), "2030-01-01T02");
}

#[tokio::test(start_paused = true)]
async fn waits_let_paused_time_pass_until_their_condition_holds() {
    let (fake, maps) = world();
    let _later = fake.spawn(async move {
        sleep(MINUTE).await;
        write(&maps, "one", "2").await.unwrap();
        sleep(MINUTE).await;
        maps.delete("one", &DeleteParams::default()).await.unwrap();
    });
    let start = tokio::time::Instant::now();
    assert_eq!(value_of(&fake.wait_for::<ConfigMap>("one", |map| value_of(map) != "1").await), "2");
    assert_eq!(start.elapsed(), MINUTE);
    fake.wait_for_absence::<ConfigMap>("one").await;
    assert_eq!(fake.wait_for_call(delete::<ConfigMap>().ok()).await.at(), 2 * MINUTE);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_times_out_shows_its_line_the_object_and_the_recent_actions() {
    let (fake, maps) = world();
    write(&maps, "one", "stuck").await.unwrap();
    let (wait, line) = (fake.wait_for::<ConfigMap>("one", |_| false), line!());
    let place = format!("waits.rs:{line}:");
    assert_mentions(
        &panic_of(wait).await,
        &[&place, "gave up after 900s", "key: stuck", "op patch configmaps default/one"],
    );
    assert_mentions(
        &panic_of(fake.wait_for::<ConfigMap>("won", |_| true)).await,
        &["there is no ConfigMap default/won, only"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_hot_loop_fails_any_wait_and_names_the_field_that_keeps_changing() {
    let (fake, maps) = world();
    let _spinner = fake.spawn(async move {
        for round in 0.. {
            write(&maps, "one", &format!("round {round}")).await.unwrap();
        }
    });
    let expected = "hot loop: configmaps default/one written 100 times; only data.key differs";
    assert_mentions(&panic_of(fake.settle()).await, &["settle() at", expected]);
    assert_mentions(&panic_of(fake.advance(MINUTE)).await, &["advance() at", "hot loop"]);
}

#[tokio::test(start_paused = true)]
async fn a_controller_that_triggers_itself_never_passes_for_settled() {
    async fn touch(map: Arc<ConfigMap>, maps: Arc<Api<ConfigMap>>) -> kube::Result<Action> {
        write(&maps, "one", &map.resource_version().unwrap()).await.map(|_| Action::await_change())
    }

    let fake = Fake::builder().object(config_map("one", "1")).hot_loop_limit(20).build();
    let maps = fake.client().core_v1().config_maps("default");
    let controller =
        Controller::new(maps.clone(), Config::default()).run(touch, |_, _, _| Action::await_change(), Arc::new(maps));
    let _running = fake.spawn(controller.for_each(|_| async {}));
    assert_mentions(&panic_of(fake.settle()).await, &["written 20 times; only data.key differs"]);
    assert_mentions(&panic_of(fake.wait_for_absence::<ConfigMap>("one")).await, &["hot loop"]);
}

#[tokio::test(start_paused = true)]
async fn a_loop_of_reads_is_hot_too() {
    let fake = Fake::builder().hot_loop_limit(5).build();
    let maps = fake.client().core_v1().config_maps("default");
    let _spinner = fake.spawn(async move { while maps.get("never").await.is_err() {} });
    assert_mentions(&panic_of(fake.settle()).await, &["configmaps default/never read 25 times"]);
}

#[tokio::test(start_paused = true)]
async fn the_panic_of_a_task_reaches_the_test() {
    let fake = Fake::new();
    let _failing = fake.spawn(async { panic!("in a wait") });
    assert_eq!(panic_of(fake.wait_for::<ConfigMap>("never", |_| true)).await, "in a wait");

    let failing = fake.spawn(async { panic!("on drop") });
    sleep(MINUTE).await;
    assert_eq!(panic_of(async { drop(failing) }).await, "on drop");
}
