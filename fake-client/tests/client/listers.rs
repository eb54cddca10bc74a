//! Listers over indexers that are filled by hand.

use std::sync::Arc;

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
use kube::{
    ResourceExt,
    core::{Expression, Selector},
};
use kubefake::informer::{Indexer, NAMESPACE_INDEX};
use serde_json::json;

use crate::samples::{keys, pod};

fn pods() -> Indexer<Pod> {
    let pods = [
        pod("b/web", "n1", json!({"app": "web", "tier": "front"})),
        pod("a/web", "n1", json!({"app": "web"})),
        pod("a/db", "n2", json!({"app": "db", "tier": "back"})),
        pod("a-1/web", "n2", json!({"app": "web"})),
        pod("a/bare", "n3", json!(null)),
    ];
    Indexer::from_iter(pods).index("node", |pod| pod.spec.as_ref()?.node_name.clone())
}

#[test]
fn selectors_match_in_key_order_in_one_namespace_or_all() {
    let is = |key: &str, value: &str| Expression::Equal(key.into(), value.into());
    let cases: [(&str, Vec<Expression>, &[&str]); 10] = [
        ("", vec![], &["a-1/web", "a/bare", "a/db", "a/web", "b/web"]),
        ("a", vec![], &["a/bare", "a/db", "a/web"]),
        ("nowhere", vec![], &[]),
        ("", vec![is("app", "web")], &["a-1/web", "a/web", "b/web"]),
        ("a", vec![is("app", "web")], &["a/web"]),
        ("", vec![is("app", "web"), is("tier", "front")], &["b/web"]),
        ("", vec![is("app", "web"), is("tier", "back")], &[]),
        ("", vec![is("app", "cache")], &[]),
        ("a", vec![Expression::DoesNotExist("tier".into())], &["a/bare", "a/web"]),
        ("a", vec![Expression::NotEqual("app".into(), "web".into())], &["a/bare", "a/db"]),
    ];
    let lister = pods().lister();
    for (namespace, tests, expected) in cases {
        let selector = Selector::from_iter(tests);
        assert_eq!(keys(lister.namespace(namespace).select(&selector)), expected, "{selector} in {namespace:?}");
    }
}

#[test]
fn indexes_follow_updates_removals_and_replacement() {
    let pods = pods();
    let lister = pods.lister();
    pods.insert(pod("a/web", "n2", json!({"app": "moved"})));
    pods.remove("a/bare").unwrap();
    pods.insert(pod("c/new", "n4", json!({})));
    assert_eq!(lister.keys_by_index("node", "n2"), ["a-1/web", "a/db", "a/web"]);
    assert_eq!(keys(lister.by_index("node", "n1")), ["b/web"]);
    assert_eq!(lister.index_values("node"), ["n1", "n2", "n4"]);
    assert_eq!(keys(lister.select(&Selector::from_iter([("app", "web")]))), ["a-1/web", "b/web"]);

    pods.replace([pod("a/db", "n9", json!({}))]);
    assert_eq!(lister.keys(), ["a/db"]);
    assert_eq!(lister.index_values("node"), ["n9"]);
    assert_eq!(lister.index_values(NAMESPACE_INDEX), ["a"]);
}

#[test]
fn an_index_may_file_an_object_under_many_values() {
    let lister = pods().index("label", |pod| pod.labels().values().cloned().collect::<Vec<_>>()).lister();
    let probe = pod("x/probe", "", json!({"one": "front", "other": "db", "third": "back"}));
    assert_eq!(keys(lister.related("label", &probe)), ["a/db", "b/web"]);
    assert_eq!(lister.index_names(), ["namespace", "node", "label"]);
}

#[test]
fn a_lister_returns_the_stored_object_itself() {
    let stored = Arc::new(pod("a/web", "n1", json!({})));
    let pods = Indexer::<Pod>::new();
    pods.insert(stored.clone());
    assert!(Arc::ptr_eq(&stored, &pods.lister().namespace("a").get("web").unwrap()));
    assert!(Arc::ptr_eq(&stored, &pods.lister().list()[0]));
}

#[test]
fn a_missing_object_is_the_error_that_a_server_gives() {
    let missing = Indexer::<Deployment>::new().lister().namespace("a").get("web").unwrap_err();
    let kube::Error::Api(status) = missing.into() else { panic!("not an API error") };
    assert!(status.is_not_found());
    assert_eq!(status.message, r#"deployments.apps "web" not found"#);
}

#[test]
#[should_panic(expected = r#"there is no index named "nodes", only ["namespace", "node"]"#)]
fn an_unknown_index_names_the_known_ones() {
    pods().lister().by_index("nodes", "n1");
}
