//! The test's own synchronous access.

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use kube::ResourceExt;
use kubefake::{call::anything, prelude::*};
use serde_json::json;

use crate::samples::{assert_mentions, config_map, panic_of, pod, set, value_of, world};

#[test]
fn it_needs_no_runtime_and_bypasses_reactors_and_the_log() {
    let fake = Fake::new();
    let reactor = fake.on(anything()).fail(Fault::unavailable());
    let mut map = fake.create(&config_map("one", "1"));
    set("2")(&mut map);
    assert_eq!(fake.update(&map), fake.get("default/one"));
    assert_eq!(fake.apply("helm", &config_map("one", "3")).managed_fields()[0].manager.as_deref(), Some("helm"));
    fake.add(config_map("elsewhere/two", "4"));
    assert_eq!(value_of(&fake.get("elsewhere/two")), "4");
    fake.delete::<ConfigMap>("one");
    assert_eq!(fake.try_get::<ConfigMap>("one"), None);
    reactor.assert_fired(0);
    fake.actions().assert_exactly([]);
}

#[test]
fn an_edit_reaches_metadata_and_status_alike_and_can_remove_fields() {
    let fake = Fake::builder().object(pod("web", "n1", json!({"old": "yes"}))).build();
    let edited = fake.edit::<Pod>("web", |pod| {
        *pod.labels_mut() = [("new".into(), "yes".into())].into();
        pod.status.get_or_insert_default().phase = Some("Running".into());
    });
    assert_eq!(json!([edited.labels(), edited.status.as_ref().unwrap().phase]), json!([{"new": "yes"}, "Running"]));
    assert_eq!(edited, fake.get("web"));
}

#[test]
fn a_delete_has_no_grace_period_but_respects_finalizers() {
    let fake = Fake::builder().objects(["free", "kept"].map(|name| pod(name, "n1", json!({})))).build();
    fake.edit::<Pod>("kept", |pod| pod.finalizers_mut().push("example.com/keep".into()));
    fake.delete::<Pod>("free");
    fake.delete::<Pod>("kept");
    assert_eq!(fake.list::<Pod>().iter().map(Pod::name_any).collect::<Vec<_>>(), ["kept"]);
    fake.edit::<Pod>("kept", |pod| pod.finalizers_mut().clear());
    fake.assert_absent::<Pod>("kept");
}

#[tokio::test]
async fn its_failures_say_what_is_wrong() {
    let (fake, _) = world();
    let cases: [(&dyn Fn(), &str); 5] = [
        (&|| drop(fake.get::<ConfigMap>("other/one")), "there is no ConfigMap other/one, only default/one"),
        (&|| drop(fake.get::<Namespace>("default/default")), "Namespace is cluster-scoped"),
        (&|| drop(fake.patch::<ConfigMap>("one", json!({"date": {}}))), r#"unknown field "date""#),
        (
            &|| drop(fake.create(&config_map("one", ""))),
            "cannot create ConfigMap default/one: configmaps \"one\" already",
        ),
        (
            &|| fake.assert_absent::<ConfigMap>("one"),
            "ConfigMap default/one should be absent, but it is:\napiVersion: v1",
        ),
    ];
    for (failing, expected) in cases {
        assert_mentions(&panic_of(async { failing() }).await, &[expected]);
    }
}
