//! Reactors.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kube::{
    Api, ResourceExt,
    api::{ListParams, LogParams, PostParams},
};
use kubefake::{
    On,
    call::{any, anything, apply, create, get, list, patch},
    prelude::*,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::samples::{assert_mentions, code, config_map, panic_of, set, value_of, world, write};

#[tokio::test]
async fn a_reactor_fires_once_the_nth_time_or_always() {
    type When = fn(On) -> On;
    let cases: [(When, [u16; 4]); 5] = [
        (|on| on, [503, 503, 503, 503]),
        (On::once, [503, 200, 200, 200]),
        (|on| on.nth(3), [200, 200, 503, 200]),
        (|on| on.skip(1).times(2), [200, 503, 503, 200]),
        (|on| on.skip(3), [200, 200, 200, 503]),
    ];
    for (when, expected) in cases {
        let (fake, maps) = world();
        let reactor = when(fake.on(get::<ConfigMap>())).fail(Fault::unavailable());
        for wanted in expected {
            assert_eq!(code(maps.get("one").await), wanted, "{expected:?}");
        }
        reactor.assert_fired(expected.iter().filter(|code| **code == 503).count() as u64);
        reactor.remove();
        assert_eq!(code(maps.get("one").await), 200);
    }
}

#[tokio::test]
async fn a_matcher_narrows_by_verb_kind_subresource_namespace_name_and_client() {
    let cases = [
        (anything(), true),
        (anything().writes(), true),
        (any::<Secret>(), false),
        (patch::<ConfigMap>(), false),
        (apply::<ConfigMap>(), false),
        (create::<ConfigMap>().status(), false),
        (create::<ConfigMap>().namespace("other"), false),
        (create::<ConfigMap>().named("one"), false),
        (create::<ConfigMap>().by("someone"), false),
        (create::<ConfigMap>().named("default/two").by("op"), true),
    ];
    for (call, matches) in cases {
        let (fake, maps) = world();
        fake.on(call.clone()).fail(Fault::forbidden());
        assert_eq!(maps.create(&PostParams::default(), &config_map("two", "2")).await.is_err(), matches, "{call}");
        assert_eq!(fake.try_get::<ConfigMap>("two").is_none(), matches, "{call}");
    }
}

#[tokio::test]
async fn faults_read_like_the_real_ones() {
    let cases = [
        (Fault::not_found(), 404, "NotFound", r#"configmaps "one" not found"#),
        (Fault::conflict(), 409, "Conflict", "the object has been modified"),
        (Fault::already_exists(), 409, "AlreadyExists", r#"configmaps "one" already exists"#),
        (Fault::too_many_requests(3), 429, "TooManyRequests", "injected"),
        (Fault::internal("boom"), 500, "InternalError", "Internal error occurred: boom"),
        (Fault::code(418).reason("Teapot").message("short and stout"), 418, "Teapot", "short and stout"),
    ];
    let (fake, maps) = world();
    for (fault, code, reason, message) in cases {
        fake.on(get::<ConfigMap>()).once().fail(fault);
        let Err(kube::Error::Api(status)) = maps.get("one").await else { panic!("{reason} did not fail") };
        assert_eq!((status.code, status.reason.as_str()), (code, reason));
        assert_mentions(&status.message, &[message]);
    }
}

#[tokio::test]
async fn reactors_are_met_in_the_order_added_unless_one_goes_first() {
    let (fake, maps) = world();
    fake.on(get::<ConfigMap>()).once().fail(Fault::code(501));
    fake.on(get::<ConfigMap>()).once().fail(Fault::code(502));
    fake.on(get::<ConfigMap>()).once().first().fail(Fault::code(500));
    for expected in [500, 501, 502, 200] {
        assert_eq!(code(maps.get("one").await), expected);
    }
}

#[tokio::test]
async fn a_failure_after_the_commit_leaves_the_write_stored() {
    let (fake, maps) = world();
    fake.on(patch::<ConfigMap>()).fail_after_commit(Fault::timeout());
    assert_eq!(code(write(&maps, "one", "2").await), 504);
    assert_eq!(value_of(&fake.get("one")), "2");
    assert_eq!(code(write(&maps, "missing", "2").await), 404);
    fake.actions().assert_exactly([anything().code(504).changed().injected(), anything().code(404)]);
}

#[tokio::test(start_paused = true)]
async fn a_delay_keeps_one_request_waiting_and_no_other() {
    let (fake, maps) = world();
    fake.on(patch::<ConfigMap>()).delay(Duration::from_secs(30));
    let start = Instant::now();
    let read = async { (maps.get("one").await.unwrap(), start.elapsed()) };
    let (written, (read, read_after)) = tokio::join!(write(&maps, "one", "2"), read);
    assert_eq!((value_of(&read), read_after), ("1", Duration::ZERO));
    assert_eq!((value_of(&written.unwrap()), start.elapsed()), ("2", Duration::from_secs(30)));
}

#[tokio::test(start_paused = true)]
async fn a_held_request_is_released_failed_or_freed_by_removing_the_gate() {
    let (fake, maps) = world();
    let gate = fake.on(patch::<ConfigMap>()).hold();
    let writer = fake.spawn(async move {
        [
            code(write(&maps, "one", "a").await),
            code(write(&maps, "one", "b").await),
            code(write(&maps, "one", "c").await),
        ]
    });

    let held = gate.arrived().await;
    assert_eq!(held.body::<Value>(), json!({"data": {"key": "a"}}));
    assert_eq!(value_of(&fake.get("one")), "1");
    held.release();
    gate.arrived().await.fail(Fault::conflict());
    let waiting = fake.settle().await;
    assert_eq!(format!("{waiting:?}"), "[#3 +0.0s op patch configmaps default/one -> pending]");
    gate.remove();
    assert_eq!(writer.await, [200, 409, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_cancelled_while_held_never_takes_effect() {
    let (fake, maps) = world();
    let gate = fake.on(patch::<ConfigMap>()).hold();
    tokio::time::timeout(Duration::from_secs(1), write(&maps, "one", "2")).await.unwrap_err();
    assert_mentions(
        &panic_of(gate.arrived()).await,
        &["arrived() at", "no request reached the reactor", "-> cancelled"],
    );
    assert_eq!(value_of(&fake.get("one")), "1");
}

#[tokio::test]
async fn a_reactor_answers_instead_with_an_object_a_list_or_text() {
    let (fake, maps) = world();
    fake.on(get::<ConfigMap>()).respond(|action| Ok(config_map(action.name(), "made up")));
    fake.on(list::<ConfigMap>()).respond(|_| Ok(json!({"metadata": {}, "items": [config_map("listed", "")]})));
    fake.on(get::<Pod>().subresource("log")).respond_text("started\n");

    assert_eq!(maps.get("any").await.unwrap(), config_map("any", "made up"));
    assert_eq!(maps.list(&ListParams::default()).await.unwrap().items[0].name_any(), "listed");
    let log = Api::<Pod>::default_namespaced(fake.client()).logs("web", &LogParams::default()).await;
    assert_eq!(log.unwrap(), "started\n");
}

#[tokio::test]
async fn a_reactor_stands_in_for_what_a_proxy_leads_to() {
    let fake = Fake::new();
    fake.on(get::<Pod>().subresource("proxy"))
        .respond(|action| Ok(json!([action.name(), action.request().proxy_path, action.option("full")])));
    let request = http::Request::get("/api/v1/namespaces/default/pods/https:web:8443/proxy/debug/vars?full=1");
    let answer: Value = fake.client().request(request.body(Vec::new()).unwrap()).await.unwrap();
    assert_eq!(answer, json!(["https:web:8443", "debug/vars", "1"]));
}

#[tokio::test]
async fn an_async_reactor_may_call_the_client() {
    let (fake, maps) = world();
    let inner = maps.clone();
    fake.on(get::<ConfigMap>().named("alias")).respond_async(move |_| {
        let maps = inner.clone();
        async move { maps.get("one").await.map_err(|_| Fault::not_found()) }
    });
    assert_eq!(value_of(&maps.get("alias").await.unwrap()), "1");
}

#[tokio::test]
async fn later_reactors_and_the_server_see_an_edit_and_the_log_does_not() {
    let (fake, maps) = world();
    fake.on(create::<ConfigMap>()).edit(set("edited"));
    fake.on(create::<ConfigMap>())
        .check(|action| (value_of(&action.body()) == "edited").then_some(()).ok_or(Fault::code(400)));
    let created = maps.create(&PostParams::default(), &config_map("two", "sent")).await.unwrap();
    assert_eq!(value_of(&created), "edited");
    assert_eq!(value_of(&fake.actions().one(create::<ConfigMap>()).body()), "sent");
}

#[tokio::test]
async fn a_rule_can_be_given_as_json_and_a_bad_one_is_refused() {
    let (fake, maps) = world();
    let rule = |reaction| {
        serde_json::from_value(json!({"match": {"verbs": ["get"], "name": "one"}, "skip": 1, "do": reaction}))
    };
    fake.cluster().control().add_reactor(rule(json!({"fail": {"code": 429, "retryAfterSeconds": 2}})).unwrap());
    assert_eq!([code(maps.get("one").await), code(maps.get("one").await)], [200, 429]);
    for bad in
        [json!({"fail": {"code": 200}}), json!({"fail": {"code": 500, "mesage": ""}}), json!({"delayMillis": -1})]
    {
        assert!(rule(bad.clone()).is_err(), "{bad}");
    }
}

#[test]
#[should_panic(expected = "a reactor runs before the answer")]
fn a_reactor_cannot_match_on_the_answer() {
    Fake::new().on(get::<ConfigMap>().ok()).fail(Fault::timeout());
}
