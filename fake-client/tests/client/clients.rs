//! kube's own clients and runtime, unchanged, against a fake.

use std::{pin::pin, sync::Arc};

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, Discovery, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, ListParams, PartialObjectMeta, Patch, PatchParams, PostParams},
    runtime::{Controller, controller::Action, watcher},
};
use kubefake::{KubernetesVersion, prelude::*};
use serde_json::json;

use crate::samples::{code, config_map, object, set, value_of, world, write};

#[tokio::test]
async fn typed_dynamic_metadata_and_raw_clients_share_one_state() {
    let (fake, maps) = world();
    write(&maps, "one", "2").await.unwrap();

    let dynamic =
        Api::<DynamicObject>::namespaced_with(fake.client(), "default", &ApiResource::erase::<ConfigMap>(&()));
    assert_eq!(dynamic.get("one").await.unwrap().data["data"]["key"], "2");
    let metadata = Api::<PartialObjectMeta<ConfigMap>>::default_namespaced(fake.client());
    assert_eq!(metadata.get("one").await.unwrap().metadata, fake.get::<ConfigMap>("one").metadata);
    let raw = http::Request::get("/api/v1/namespaces/default/configmaps/one").body(Vec::new()).unwrap();
    assert_eq!(value_of(&fake.client().request::<ConfigMap>(raw).await.unwrap()), "2");
}

#[tokio::test]
async fn writes_get_a_real_server_s_answers() {
    let (fake, maps) = world();
    let stale = maps.get("one").await.unwrap();
    let applied = Patch::Apply(config_map("default/one", "2"));
    write(&maps, "one", "mine").await.unwrap();
    assert_eq!(code(maps.replace("one", &PostParams::default(), &stale).await), 409);
    assert_eq!(code(maps.patch("one", &PatchParams::apply("other"), &applied).await), 409);
    assert_eq!(code(maps.patch("one", &PatchParams::apply("other").force(), &applied).await), 200);
    assert_eq!(code(maps.create(&PostParams::default(), &config_map("Bad_Name", "")).await), 422);

    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    maps.create(&dry_run, &config_map("two", "2")).await.unwrap();
    fake.assert_absent::<ConfigMap>("two");
    maps.delete_collection(&DeleteParams::default(), &ListParams::default()).await.unwrap();
    assert_eq!(fake.list_in::<ConfigMap>("default"), []);
}

#[tokio::test]
async fn discovery_and_the_version_follow_the_builder() {
    let client = Fake::builder().kubernetes_version(KubernetesVersion::OLDEST).build().client();
    assert_eq!(client.apiserver_version().await.unwrap().minor, "33");
    let discovery = Discovery::new(client).filter(&["apps", "resource.k8s.io"]).run().await.unwrap();
    assert!(discovery.has_group("apps") && !discovery.has_group("resource.k8s.io"));
    assert_eq!(Fake::new().client().apiserver_version().await.unwrap().minor, "34");
}

#[tokio::test(start_paused = true)]
async fn kube_s_watcher_lists_and_then_follows() {
    let (fake, maps) = world();
    let mut events = pin!(watcher(maps, watcher::Config::default()).map_ok(|event| event.to_string()));
    let mut next = async || events.next().await.unwrap().unwrap();
    assert_eq!([next().await, next().await, next().await], ["Init", "InitApply(one)", "InitDone"]);
    fake.edit("one", set("2"));
    fake.delete::<ConfigMap>("one");
    assert_eq!([next().await, next().await], ["Apply(one)", "Delete(one)"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kube_s_controller_runs_on_many_threads_in_real_time() {
    async fn mirror(map: Arc<ConfigMap>, secrets: Arc<Api<Secret>>) -> kube::Result<Action> {
        let secret: Secret = object(&map.name_any(), json!({"stringData": map.data}));
        secrets.patch(&map.name_any(), &PatchParams::apply("mirror"), &Patch::Apply(secret)).await?;
        Ok(Action::await_change())
    }

    let (fake, maps) = world();
    let secrets = Arc::new(Api::default_namespaced(fake.client()));
    let controller =
        Controller::new(maps, watcher::Config::default()).run(mirror, |_, _, _| Action::await_change(), secrets);
    let _running = fake.spawn(controller.for_each(|_| async {}));
    for value in ["2", "3"] {
        fake.edit("one", set(value));
        fake.wait_for::<Secret>("one", |secret| secret.data.as_ref().unwrap()["key"].0 == value.as_bytes()).await;
    }
}
