//! Small objects for the tests.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::Resource;
use kubefake::informer::{key_of, split_key};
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
