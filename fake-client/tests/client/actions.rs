//! The action log and its assertions.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{
    Api,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
};
use kubefake::{
    Actions, Media,
    call::{anything, apply, create, delete, get, list, patch, watch},
    prelude::*,
};
use serde_json::{Value, json};

use crate::samples::{assert_mentions, config_map, panic_of, world, write};

async fn some_actions() -> Actions {
    let (fake, maps) = world();
    maps.get("missing").await.unwrap_err();
    maps.create(&PostParams::default(), &config_map("two", "2")).await.unwrap();
    tokio::time::sleep(Duration::from_millis(400)).await;
    write(&maps, "one", "1").await.unwrap();
    maps.patch("two", &PatchParams::apply("helm").force(), &Patch::Apply(config_map("two", "3"))).await.unwrap();
    maps.list(&ListParams::default().labels("app=web")).await.unwrap();
    maps.delete("two", &DeleteParams::orphan()).await.unwrap();
    fake.actions()
}

#[tokio::test(start_paused = true)]
async fn the_log_prints_a_line_for_each_request() {
    let expected = "\
#1 +0.0s op get configmaps default/missing -> 404 NotFound
#2 +0.0s op create configmaps default/two -> 201
#3 +0.4s op patch configmaps default/one -> 200 (no change)
#4 +0.4s op apply configmaps default/two -> 200
#5 +0.4s op list configmaps in default -> 200
#6 +0.4s op delete configmaps default/two -> 200
";
    assert_eq!(some_actions().await.to_string(), expected);
}

#[tokio::test(start_paused = true)]
async fn an_action_has_its_typed_body_and_its_options() {
    let actions = some_actions().await;
    assert_eq!(actions.one(create::<ConfigMap>()).body::<ConfigMap>(), config_map("two", "2"));
    assert_eq!(actions.one(list::<ConfigMap>()).option("labelSelector"), Some("app=web"));
    assert_eq!(actions.one(delete::<ConfigMap>()).body::<Value>(), json!({"propagationPolicy": "Orphan"}));
    let applied = actions.one(apply::<ConfigMap>());
    assert_eq!((applied.media(), applied.option("fieldManager")), (Media::Apply, Some("helm")));
    assert_eq!(json!(applied.to_value())["body"]["data"], json!({"key": "3"}));
}

#[tokio::test(start_paused = true)]
async fn failed_assertions_explain_themselves() {
    let actions = some_actions().await;
    actions
        .assert_in_order([get::<ConfigMap>().failed(), patch::<ConfigMap>().changed()])
        .assert_any(anything().code(201));
    type Assertion = fn(&Actions) -> &Actions;
    let cases: [(Assertion, &[&str]); 6] = [
        (
            |it| it.assert_any(get::<ConfigMap>().named("one")),
            &["no action matches `get configmaps named one`", "(another name)"],
        ),
        (|it| it.assert_none(apply::<ConfigMap>()), &["`apply configmaps` should match 0, but matches 1\n  #4"]),
        (|it| it.assert_count(patch::<ConfigMap>(), 3), &["should match 3, but matches 2", "(matches)"]),
        (
            |it| it.assert_no_changes(),
            &["these made changes:\n  #2 +0.0s op create configmaps default/two -> 201\n  #4"],
        ),
        (
            |it| it.assert_in_order([apply::<ConfigMap>(), create::<ConfigMap>().ok()]),
            &["step 2 not found: `create configmaps, 2xx`, after #4", "(matched step 1)", "(too early)"],
        ),
        (
            |it| it.assert_exactly([get::<ConfigMap>(), create::<ConfigMap>().by("me")]),
            &["step 2 is `create configmaps by me`, but #2 has another client"],
        ),
    ];
    for (assertion, expected) in cases {
        assert_mentions(&panic_of(async { assertion(&actions) }).await, expected);
    }
}

#[tokio::test]
async fn marks_and_names_pick_a_part_of_the_log() {
    let (fake, maps) = world();
    write(&maps, "one", "2").await.unwrap();
    let mark = fake.actions().mark();
    write(&Api::default_namespaced(fake.client_as("other")), "one", "3").await.unwrap();
    maps.get("one").await.unwrap();
    fake.actions().since(mark).by("op").assert_exactly([get::<ConfigMap>()]).assert_no_changes();
    fake.clear_actions();
    assert!(fake.actions().is_empty());
}

#[tokio::test(start_paused = true)]
async fn reconnects_are_hidden_unless_asked_for() {
    let (fake, _) = world();
    let informers = Informers::new(fake.client());
    informers.of::<ConfigMap>().synced().await;
    fake.advance(Duration::from_secs(600)).await;
    fake.actions().assert_exactly([list::<ConfigMap>(), watch::<ConfigMap>()]);
    fake.actions().with_reconnects().assert_count(watch::<ConfigMap>(), 3);
}

#[test]
fn the_controllers_writes_are_logged_on_request() {
    for (builder, is_logged) in [(Fake::builder(), false), (Fake::builder().log_controllers(), true)] {
        let fake = builder.object(config_map("doomed/one", "1")).build();
        fake.delete::<Namespace>("doomed");
        assert_eq!(fake.actions().iter().any(|action| action.resource() == "configmaps"), is_logged);
    }
}

#[tokio::test]
async fn a_full_log_refuses_to_vouch_for_what_it_dropped() {
    let (fake, _) = world();
    fake.on(anything()).fail(Fault::unavailable());
    let body = vec![b' '; 2 << 20];
    for _ in 0..33 {
        let request = http::Request::put("/api/v1/namespaces/default/configmaps/one").body(body.clone()).unwrap();
        fake.client().request_text(request).await.unwrap_err();
    }
    let actions = fake.actions();
    assert_mentions(&panic_of(async { actions.assert_no_changes() }).await, &["the log was full"]);
    actions.since(actions.mark()).assert_no_changes();
}
