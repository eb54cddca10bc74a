//! Snapshots, forks and diffs.

use std::sync::LazyLock;

use k8s_openapi::api::{
    core::v1::{ConfigMap, Pod},
    rbac::v1::ClusterRole,
};
use kubefake::{
    Snapshot,
    call::anything,
    diff::{added, changed, removed},
    prelude::*,
};
use serde_json::json;

use crate::samples::{assert_mentions, code, config_map, panic_of, pod, set, value_of};

static BASE: LazyLock<Snapshot> =
    LazyLock::new(|| Fake::builder().objects([config_map("one", "1"), config_map("two", "2")]).build().snapshot());

#[tokio::test]
async fn a_fork_has_the_same_objects_and_nothing_else_in_common() {
    let fake = BASE.fork();
    fake.on(anything()).fail(Fault::unavailable());
    assert_eq!(code(fake.client().core_v1().config_maps("default").get("one").await), 503);

    let fork = fake.fork();
    assert!(fork.actions().is_empty());
    assert_eq!(fork.client().core_v1().config_maps("default").get("one").await.unwrap(), fake.get("one"));
    fork.edit("one", set("forked"));
    assert_eq!(value_of(&fake.get("one")), "1");
}

#[tokio::test(start_paused = true)]
async fn informers_follow_a_restore() {
    let fake = BASE.fork();
    fake.delete::<ConfigMap>("one");
    let maps = Informers::new(fake.client()).namespace("default").of::<ConfigMap>();
    maps.synced().await;
    fake.restore(&BASE);
    fake.settle().await;
    assert_eq!(maps.lister().keys(), ["default/one", "default/two"]);
    BASE.diff(&fake).assert_empty();
}

#[tokio::test]
async fn a_diff_names_what_was_added_changed_and_removed() {
    let fake = BASE.fork();
    fake.list::<ClusterRole>();
    fake.edit("one", set("11"));
    fake.delete::<ConfigMap>("two");
    fake.create(&pod("web", "n1", json!({})));

    let diff = BASE.diff(&fake);
    diff.assert_only([added::<Pod>("web"), changed::<ConfigMap>("one"), removed::<ConfigMap>("default/two")]);
    let failure = panic_of(async { diff.assert_only([changed::<Pod>("web")]) }).await;
    assert_mentions(
        &failure,
        &["missing: changed Pod default/web", "unexpected: added Pod default/web\n  + apiVersion: v1"],
    );
    let expected =
        "changed ConfigMap default/one\n  - data.key: \"1\"\n  + data.key: \"11\"\nremoved ConfigMap default/two\n";
    assert_eq!(diff.ignoring::<Pod>().to_string(), expected);
}
