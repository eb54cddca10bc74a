//! The informers' promises, shown against a fake.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, PartialObjectMeta},
    runtime::{reflector::ObjectRef, watcher::Config},
};
use kubefake::{
    call::{list, watch},
    informer::{Subscription, key_of},
    prelude::*,
};

use crate::samples::{config_map, set, value_of};

const MINUTE: Duration = Duration::from_secs(60);

fn world() -> (Fake, Informers) {
    let fake = Fake::builder().objects([config_map("a/one", "1"), config_map("b/two", "2")]).build();
    let informers = Informers::new(fake.client());
    (fake, informers)
}

fn describe(change: &Change<ConfigMap>) -> String {
    let what = match change {
        Change::Added(added) if added.initial => "listed".into(),
        Change::Added(_) => "added".into(),
        Change::Updated { .. } if change.is_resync() => "resync".into(),
        Change::Updated { old, .. } => format!("updated from {}", value_of(old)),
        Change::Deleted(deleted) if deleted.tombstone => "tombstone".into(),
        Change::Deleted(_) => "deleted".into(),
    };
    format!("{}={} {what}", key_of(&**change.object()), value_of(change.object()))
}

async fn drain(fake: &Fake, changes: &mut Subscription<ConfigMap>) -> Vec<String> {
    fake.settle().await;
    std::iter::from_fn(|| changes.next_ready()).map(|change| describe(&change)).collect()
}

/// A synced informer, and a subscription that has read the first list.
async fn following(fake: &Fake, informers: &Informers) -> Subscription<ConfigMap> {
    let mut changes = informers.of::<ConfigMap>().subscribe();
    informers.synced().await;
    drain(fake, &mut changes).await;
    changes
}

#[tokio::test(start_paused = true)]
async fn changes_come_in_order_with_old_and_new() {
    let (fake, informers) = world();
    let mut changes = informers.of::<ConfigMap>().subscribe();
    informers.synced().await;
    assert!(!changes.has_synced());
    fake.create(&config_map("a/three", "3"));
    fake.edit("a/three", set("4"));
    fake.delete::<ConfigMap>("a/three");
    let expected =
        ["a/one=1 listed", "b/two=2 listed", "a/three=3 added", "a/three=4 updated from 3", "a/three=4 deleted"];
    assert_eq!(drain(&fake, &mut changes).await, expected);
    assert!(changes.has_synced());
}

#[tokio::test(start_paused = true)]
async fn there_is_one_watch_for_each_kind_namespace_and_filter() {
    let (fake, informers) = world();
    let views = [
        informers.clone(),
        informers.labels(""),
        informers.namespace("a"),
        informers.namespace("a"),
        informers.fields("metadata.name=two"),
    ];
    let listers = views.map(|view| view.of::<ConfigMap>().lister());
    informers.synced().await;
    fake.settle().await;
    assert_eq!(
        listers.map(|lister| lister.keys().join(" ")),
        ["a/one b/two", "a/one b/two", "a/one", "a/one", "b/two"]
    );
    assert_eq!(fake.watches::<ConfigMap>().open(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_late_subscriber_gets_the_cache_and_an_idle_one_stalls_nobody() {
    let (fake, informers) = world();
    let mut idle = following(&fake, &informers).await;
    for round in 0..300 {
        fake.edit("a/one", set(&format!("r{round}")));
    }
    fake.settle().await;
    let mut late = informers.of::<ConfigMap>().subscribe();
    assert_eq!(drain(&fake, &mut late).await, ["a/one=r299 listed", "b/two=2 listed"]);
    assert_eq!(drain(&fake, &mut idle).await.len(), 300);
}

#[tokio::test(start_paused = true)]
async fn a_new_list_yields_tombstones_and_only_what_differs() {
    let (fake, informers) = world();
    fake.create(&config_map("a/same", "0"));
    fake.create(&config_map("a/reborn", "old"));
    let mut changes = following(&fake, &informers).await;

    let outage = fake.watches::<ConfigMap>().disconnect();
    fake.delete::<ConfigMap>("a/one");
    fake.edit("b/two", set("22"));
    fake.delete::<ConfigMap>("a/reborn");
    fake.create(&config_map("a/reborn", "new"));
    fake.expire_resource_versions();
    outage.end();

    let expected = ["a/one=1 tombstone", "a/reborn=old tombstone", "a/reborn=new added", "b/two=22 updated from 2"];
    assert_eq!(drain(&fake, &mut changes).await, expected);
}

#[tokio::test(start_paused = true)]
async fn entering_a_filter_is_an_add_and_leaving_it_a_delete() {
    let (fake, informers) = world();
    let mut changes = informers.of::<ConfigMap>().subscribe().matching(|map| value_of(map) == "1");
    informers.synced().await;
    fake.edit("b/two", set("1"));
    fake.edit("a/one", set("2"));
    fake.delete::<ConfigMap>("a/one");
    assert_eq!(drain(&fake, &mut changes).await, ["a/one=1 listed", "b/two=1 added", "a/one=1 deleted"]);
}

#[tokio::test(start_paused = true)]
async fn resync_has_a_default_a_period_by_kind_and_one_by_subscriber() {
    let (fake, informers) = world();
    let maps = informers.resync(MINUTE).namespace("a").of::<ConfigMap>();
    let by_default = maps.subscribe();
    let maps = maps.resync(2 * MINUTE);
    let subscriptions = [by_default, maps.subscribe(), maps.subscribe().resync(Duration::ZERO)];
    let counts = subscriptions.map(|changes| {
        let (sender, receiver) = mpsc::channel();
        changes.handle(move |change| sender.send(change.is_resync()).unwrap());
        receiver
    });
    maps.synced().await;
    fake.advance(4 * MINUTE).await;
    assert_eq!(counts.map(|seen| seen.try_iter().filter(|resync| *resync).count()), [4, 2, 0]);
    fake.actions().assert_count(list::<ConfigMap>(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_handler_finds_the_cache_up_to_date_and_stops_when_removed() {
    let (fake, informers) = world();
    let maps = informers.of::<ConfigMap>().index("value", |map| [value_of(map).to_owned()]);
    let (lister, (sender, seen)) = (maps.lister(), mpsc::channel());
    let handler =
        maps.on_change(move |change| sender.send(lister.keys_by_index("value", value_of(change.object()))).unwrap());
    informers.start();
    assert!(handler.synced().await);
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), [["a/one"], ["b/two"]]);

    handler.remove().await;
    fake.edit("a/one", set("later"));
    fake.settle().await;
    assert_eq!(seen.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[tokio::test(start_paused = true)]
async fn transforms_run_before_the_cache() {
    let (_fake, informers) = world();
    let informers = informers.transform(|metadata| metadata.creation_timestamp = None);
    let maps = informers.of::<ConfigMap>().transform(|map| map.data = None);
    informers.synced().await;
    let cached = maps.lister().get_by_key("a/one").unwrap();
    assert_eq!((cached.creation_timestamp(), &cached.data), (None, &None));
}

#[tokio::test(start_paused = true)]
async fn failures_are_reported_and_retried() {
    let (fake, informers) = world();
    let outage = fake.on(list::<ConfigMap>()).fail(Fault::internal("boom"));
    let (sender, errors) = mpsc::channel();
    informers.of::<ConfigMap>().on_error(move |error| sender.send(error.to_string()).unwrap());

    let late = informers.synced_within(MINUTE).await.unwrap_err().to_string();
    assert!(late.starts_with("not synced: configmaps (") && late.contains("boom"), "{late}");
    assert!((3..12).contains(&errors.try_iter().count()), "retries back off");
    outage.remove();
    informers.synced_within(2 * MINUTE).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_watch_refused_with_410_leads_to_a_new_list() {
    let (fake, informers) = world();
    fake.on(watch::<ConfigMap>()).once().fail(Fault::expired());
    following(&fake, &informers).await.next_ready();
    fake.actions().assert_count(list::<ConfigMap>(), 2);
}

#[tokio::test(start_paused = true)]
async fn shutting_down_ends_watches_and_streams_and_keeps_the_cache() {
    let (fake, informers) = world();
    let mut changes = following(&fake, &informers).await;
    informers.shut_down().await;
    assert!(changes.next().await.is_none());
    assert_eq!(fake.watches::<ConfigMap>().open(), 0);
    let maps = informers.of::<ConfigMap>();
    assert!(maps.is_stopped() && maps.lister().len() == 2);
    assert!(!informers.namespace("a").of::<ConfigMap>().synced().await);
}

#[tokio::test(start_paused = true)]
async fn a_single_informer_runs_while_something_can_read_it() {
    let (fake, _) = world();
    let maps = Informer::<ConfigMap>::new(Api::all(fake.client()), Config::default().streaming_lists());
    maps.synced().await;
    let edited = fake.edit("a/one", set("5"));
    fake.settle().await;
    assert_eq!(maps.last_resource_version(), edited.resource_version());

    let lister = maps.lister();
    drop(maps);
    fake.delete::<ConfigMap>("a/one");
    fake.settle().await;
    assert_eq!(lister.keys(), ["b/two"]);
    drop(lister);
    fake.settle().await;
    assert_eq!(fake.watches::<ConfigMap>().open(), 0);
}

#[tokio::test(start_paused = true)]
async fn dynamic_and_metadata_informers_and_kube_s_store_see_the_same_objects() {
    let (fake, informers) = world();
    let dynamic = informers.dynamic(&ApiResource::erase::<ConfigMap>(&())).lister();
    let metadata = informers.of::<PartialObjectMeta<ConfigMap>>().lister();
    let store = informers.of::<ConfigMap>().store();
    informers.synced().await;
    store.wait_until_ready().await.unwrap();
    fake.delete::<ConfigMap>("b/two");
    let edited = fake.edit("a/one", set("5"));
    fake.settle().await;

    assert_eq!(dynamic.namespace("a").get("one").unwrap().data["data"]["key"], "5");
    assert_eq!(metadata.list().iter().map(|it| &it.metadata).collect::<Vec<_>>(), [&edited.metadata]);
    assert_eq!((store.len(), store.get(&ObjectRef::from_obj(&edited))), (1, Some(Arc::new(edited))));
}
