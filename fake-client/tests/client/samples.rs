//! Small objects, and what several topics need to check them.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, Resource,
    api::{Patch, PatchParams},
};
use kubefake::{
    Fake,
    informer::{key_of, split_key},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// An object with that key, and with `rest` merged in.
pub fn object<K: DeserializeOwned>(key: &str, rest: Value) -> K {
    let mut object = rest;
    let (namespace, name) = split_key(key);
    object["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    serde_json::from_value(object).unwrap()
}

pub fn pod(key: &str, node: &str, labels: Value) -> Pod {
    let spec = json!({"nodeName": node, "containers": [{"name": "main", "image": "nginx"}]});
    object(key, json!({"metadata": {"labels": labels}, "spec": spec}))
}

pub fn config_map(key: &str, value: &str) -> ConfigMap {
    object(key, json!({"data": {"key": value}}))
}

pub fn keys<K: Resource>(objects: Vec<Arc<K>>) -> Vec<String> {
    objects.iter().map(|object| key_of(&**object)).collect()
}

pub fn value_of(map: &ConfigMap) -> &str {
    &map.data.as_ref().unwrap()["key"]
}

/// An edit that sets a ConfigMap's value.
pub fn set(value: &str) -> impl Fn(&mut ConfigMap) {
    move |map| map.data = Some([("key".into(), value.into())].into())
}

/// A fake that holds the ConfigMap `default/one`, and a client named `op` for its like.
pub fn world() -> (Fake, Api<ConfigMap>) {
    let fake = Fake::builder().object(config_map("default/one", "1")).build();
    let maps = Api::default_namespaced(fake.client_as("op"));
    (fake, maps)
}

/// Sets a ConfigMap's value with a merge patch.
pub async fn write(maps: &Api<ConfigMap>, name: &str, value: &str) -> kube::Result<ConfigMap> {
    maps.patch(name, &PatchParams::default(), &Patch::Merge(json!({"data": {"key": value}}))).await
}

/// The status code of a failure, or 200.
pub fn code<T>(result: kube::Result<T>) -> u16 {
    match result {
        Ok(_) => 200,
        Err(kube::Error::Api(status)) => status.code,
        Err(other) => panic!("not an API error: {other}"),
    }
}

/// The message of the panic that `failing` must end in.
pub async fn panic_of<T>(failing: impl Future<Output = T>) -> String {
    let panic = AssertUnwindSafe(failing).catch_unwind().await.err().expect("it should have panicked");
    panic
        .downcast_ref::<String>()
        .cloned()
        .or_else(|| panic.downcast_ref::<&str>().map(|text| text.to_string()))
        .unwrap()
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
}
