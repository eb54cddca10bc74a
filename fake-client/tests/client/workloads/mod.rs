//! Simulated workloads, and the streams of Pods.

mod batch;
mod placement;
mod rollouts;
mod streams;

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kubefake::{Builder, Fake, Object};
use serde_json::{Value, json};

use crate::samples::object;

/// The key of the workload under test.
const APP: &str = "default/app";

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn cluster(nodes: u32) -> Builder {
    Fake::builder().nodes(nodes).epoch("2030-01-01T00:00:30Z".parse().unwrap())
}

/// A template whose Pod spec has `rest` besides its container.
fn template(image: &str, mut rest: Value) -> Value {
    rest["containers"] = json!([{"name": "main", "image": image}]);
    json!({"metadata": {"labels": {"app": "app"}}, "spec": rest})
}

fn create<K: Object>(fake: &Fake, spec: Value) {
    fake.create::<K>(&object(APP, json!({"spec": spec})));
}

/// Creates a workload with a selector and, unless `spec` has one, a template.
fn deploy<K: Object>(fake: &Fake, mut spec: Value) {
    spec["selector"] = json!({"matchLabels": {"app": "app"}});
    if spec["template"].is_null() {
        spec["template"] = template("app:1", json!({}));
    }
    create::<K>(fake, spec);
}

fn change<K: Object>(fake: &Fake, spec: Value) {
    fake.patch::<K>(APP, json!({"spec": spec}));
}

fn set_image<K: Object>(fake: &Fake, image: &str) {
    change::<K>(fake, json!({"template": template(image, json!({}))}));
}

/// One part of an object, by its JSON pointer.
fn part<K: Object>(fake: &Fake, key: &str, pointer: &str) -> Value {
    json!(fake.get::<K>(key)).pointer(pointer).cloned().unwrap_or_default()
}

/// That part of each object of a kind in the default namespace, sorted.
fn parts<K: Object>(fake: &Fake, pointer: &str) -> Value {
    let of = |object: &K| json!(object).pointer(pointer).cloned().unwrap_or_default();
    let mut all: Vec<Value> = fake.list_in::<K>("default").iter().map(of).collect();
    all.sort_by_key(Value::to_string);
    all.into()
}

fn images(fake: &Fake) -> Value {
    parts::<Pod>(fake, "/spec/containers/0/image")
}

fn pod_names(fake: &Fake) -> Vec<String> {
    fake.list::<Pod>().iter().map(Pod::name_any).collect()
}

/// The reason of one of the workload's conditions.
fn reason<K: Object>(fake: &Fake, condition: &str) -> Value {
    let conditions = part::<K>(fake, APP, "/status/conditions");
    let found = conditions.as_array().into_iter().flatten().find(|known| known["type"] == condition);
    found.map(|found| found["reason"].clone()).unwrap_or_default()
}
