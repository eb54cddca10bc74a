//! core/v1: a client, a filtered informer, and a lister with a method of our own.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
};
use kubefake::prelude::*;
use serde_json::json;

/// Where Go has expansion interfaces, Rust has extension traits: one for a lister...
trait PodListerExt {
    fn on_node(&self, node: &str) -> Vec<Arc<Pod>>;
}

impl PodListerExt for Lister<Pod> {
    fn on_node(&self, node: &str) -> Vec<Arc<Pod>> {
        self.by_index("node", node)
    }
}

/// ...and one for a client.
trait PodApiExt {
    async fn set_app(&self, name: &str, app: &str) -> kube::Result<Pod>;
}

impl PodApiExt for Api<Pod> {
    async fn set_app(&self, name: &str, app: &str) -> kube::Result<Pod> {
        self.patch(name, &PatchParams::default(), &Patch::Merge(json!({"metadata": {"labels": {"app": app}}}))).await
    }
}

const PODS: &str = "
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: n1, containers: [{name: main, image: nginx}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {nodeName: n1, containers: [{name: main, image: redis}]}}
";

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let client = Fake::builder().yaml(PODS).build().client();
    client.core_v1().pods("default").set_app("a", "web").await?;

    let informers = Informers::new(client).labels("app=web");
    let pods = informers.core_v1().pods().index("node", |pod| pod.spec.as_ref()?.node_name.clone());
    informers.synced().await;

    for pod in pods.lister().on_node("n1") {
        println!("{} serves the web from n1", pod.name_any());
    }
    Ok(())
}
