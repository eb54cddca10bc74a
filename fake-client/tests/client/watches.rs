//! Watch faults, as a client sees them on the wire.

use futures::{FutureExt, StreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{WatchEvent, WatchParams},
};
use kubefake::prelude::*;

use crate::samples::{config_map, set, value_of, world};

type Lines = BoxStream<'static, String>;

async fn watch_from(maps: Api<ConfigMap>, version: String) -> Lines {
    let describe = |event: kube::Result<WatchEvent<ConfigMap>>| match event.unwrap() {
        WatchEvent::Added(map) => format!("added {}", value_of(&map)),
        WatchEvent::Modified(map) => format!("modified {}", value_of(&map)),
        WatchEvent::Deleted(map) => format!("deleted {}", value_of(&map)),
        WatchEvent::Bookmark(_) => "bookmark".into(),
        WatchEvent::Error(status) => format!("error {}", status.code),
    };
    let events = maps.watch(&WatchParams::default(), &version).await.unwrap();
    events.map(describe).chain(futures::stream::iter(["end".into()])).fuse().boxed()
}

async fn watching() -> (Fake, Lines) {
    let (fake, maps) = world();
    let lines = watch_from(maps, version(&fake)).await;
    (fake, lines)
}

fn version(fake: &Fake) -> String {
    fake.get::<ConfigMap>("one").resource_version().unwrap()
}

fn ready(lines: &mut Lines) -> Vec<String> {
    std::iter::from_fn(|| lines.next().now_or_never().flatten()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_disconnect_closes_watches_and_parks_reconnects_until_it_ends() {
    let (fake, mut lines) = watching().await;
    let seen = version(&fake);
    let outage = fake.watches::<ConfigMap>().disconnect();
    fake.edit("one", set("2"));
    assert_eq!(ready(&mut lines), ["end"]);

    let reconnect = fake.spawn(watch_from(Api::default_namespaced(fake.client()), seen));
    fake.settle().await;
    assert!(!reconnect.is_finished());
    outage.end();
    assert_eq!(ready(&mut reconnect.await), ["modified 2"]);
}

#[tokio::test(start_paused = true)]
async fn lag_delays_events_and_loses_none() {
    let (fake, mut lines) = watching().await;
    assert!(ready(&mut lines).is_empty());
    let outage = fake.all_watches().lag();
    fake.edit("one", set("2"));
    assert!(ready(&mut lines).is_empty());
    outage.end();
    assert_eq!(ready(&mut lines), ["modified 2"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_events_of_the_outage_are_lost() {
    let (fake, mut lines) = watching().await;
    fake.edit("one", set("before"));
    let outage = fake.watches::<ConfigMap>().lose_events();
    fake.edit("one", set("during"));
    outage.end();
    fake.edit("one", set("after"));
    assert_eq!(ready(&mut lines), ["modified before", "modified after"]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_spares_other_clients_and_namespaces() {
    let (fake, mut lines) = watching().await;
    let _outages = [fake.all_watches().by("other").disconnect(), fake.all_watches().namespace("other").lag()];
    fake.edit("one", set("2"));
    assert_eq!(ready(&mut lines), ["modified 2"]);
}

#[tokio::test(start_paused = true)]
async fn expiry_fails_a_resume_and_not_an_open_watch() {
    let (fake, mut lines) = watching().await;
    let seen = version(&fake);
    fake.expire_resource_versions();
    fake.edit("one", set("2"));
    assert_eq!(ready(&mut lines), ["modified 2"]);
    assert_eq!(ready(&mut watch_from(Api::default_namespaced(fake.client()), seen).await), ["error 410", "end"]);
}

#[tokio::test(start_paused = true)]
async fn injected_events_take_their_place_among_real_ones_and_store_nothing() {
    let (fake, mut lines) = watching().await;
    let watches = fake.watches::<ConfigMap>();
    fake.edit("one", set("2"));
    watches.inject_added(&config_map("ghost", "a"));
    watches.inject_modified(&config_map("elsewhere/ghost", "unseen"));
    fake.edit("one", set("3"));
    watches.inject_deleted(&config_map("ghost", "b"));
    watches.fail(Fault::expired());
    assert_eq!(ready(&mut lines), ["modified 2", "added a", "modified 3", "deleted b", "error 410", "end"]);
    fake.assert_absent::<ConfigMap>("ghost");
}

#[test]
#[should_panic(expected = "no open watch matches `watch configmaps`")]
fn injecting_into_no_watch_is_a_mistake() {
    Fake::new().watches::<ConfigMap>().fail(Fault::expired());
}
