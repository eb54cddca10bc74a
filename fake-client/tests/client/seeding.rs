//! The builder.

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use kube::{Api, CustomResource, ResourceExt, api::PostParams};
use kubefake::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::samples::{assert_mentions, config_map, panic_of, pod, value_of};

#[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "tools.k8s.io", version = "v1", kind = "Widget", namespaced)]
struct WidgetSpec {
    size: u8,
}

#[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "tools.k8s.io", version = "v2", kind = "Widget", root = "NewWidget", namespaced)]
struct NewWidgetSpec {
    size: u8,
}

#[test]
fn seeds_keep_their_status_uid_and_timestamps_and_get_their_namespace() {
    let mut seed = json!(pod("shop/web", "n1", json!({})));
    seed["status"] = json!({"phase": "Running"});
    let kept = json!({
        "uid": "1234",
        "creationTimestamp": "2020-01-02T03:04:05Z",
        "deletionTimestamp": "2021-01-02T03:04:05Z",
        "finalizers": ["example.com/keep"],
    });
    seed["metadata"].as_object_mut().unwrap().extend(kept.as_object().unwrap().clone());

    let fake = Fake::builder().object(seed).build();
    let stored = json!(fake.get::<Pod>("shop/web"));
    assert_eq!(stored["status"]["phase"], "Running");
    kept.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&stored["metadata"][field], value));
    assert!(fake.try_get::<Namespace>("shop").is_some());
}

#[test]
fn yaml_comes_from_indented_texts_and_from_folders() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("c.json"), json!(config_map("c", "3")).to_string()).unwrap();
    let text = "
        {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: '1'}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {key: '2'}}
    ";
    let fake = Fake::builder().yaml(text).yaml_dir(folder.path()).build();
    assert_eq!(fake.list_in::<ConfigMap>("default").iter().map(value_of).collect::<Vec<_>>(), ["1", "2", "3"]);
}

#[test]
fn a_bad_seed_is_blamed_on_its_line_and_field() {
    let (builder, line) = (Fake::builder().object(config_map("Bad_Name", "")), line!());
    let faults = builder.try_build().unwrap_err().to_string();
    assert_mentions(&faults, &[&format!("seeding.rs:{line}: ConfigMap Bad_Name: metadata.name")]);
}

#[test]
fn the_same_calls_give_the_same_uids_unless_the_seed_differs() {
    let uid = |builder: kubefake::Builder| builder.build().create(&config_map("a", "")).uid();
    assert_eq!(uid(Fake::builder()), uid(Fake::builder()));
    assert_ne!(uid(Fake::builder()), uid(Fake::builder().seed(7)));
}

#[test]
fn versions_of_one_kind_are_served_together() {
    let fake =
        Fake::builder().object(Widget::new("w", WidgetSpec { size: 3 })).crd::<Widget>().crd::<NewWidget>().build();
    assert_eq!(fake.get::<NewWidget>("w").spec.size, 3);
}

#[test]
fn a_kind_without_a_schema_keeps_any_field_even_through_a_typed_edit() {
    let fake = Fake::builder().register::<Widget>().object(Widget::new("w", WidgetSpec { size: 3 })).build();
    fake.patch::<Widget>("w", json!({"spec": {"extra": true}}));
    let before = fake.snapshot();
    fake.edit::<Widget>("w", |widget| widget.spec.size = 4);
    let expected = "changed Widget default/w\n  - metadata.generation: 2\n  + metadata.generation: 3\n  - spec.size: 3\n  + spec.size: 4\n";
    assert_eq!(before.diff(&fake).to_string(), expected);
}

#[tokio::test]
async fn a_kind_that_was_never_registered_says_how_to_register_it() {
    let fake = Fake::new();
    let widget = Widget::new("w", WidgetSpec { size: 3 });
    let refusal = Api::default_namespaced(fake.client()).create(&PostParams::default(), &widget).await.unwrap_err();
    for message in
        [refusal.to_string(), fake.actions().to_string(), panic_of(async { fake.try_get::<Widget>("w") }).await]
    {
        assert_mentions(&message, &["widgets of tools.k8s.io/v1 is not registered", ".crd::<K>()", ".register::<K>()"]);
    }
}
