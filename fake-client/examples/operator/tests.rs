//! The operator from end to end. Time is paused, so ten minutes cost nothing.

use k8s_openapi::api::{apps::v1::Deployment, events::v1::Event};
use kube::{Api, ResourceExt, api::PostParams};
use kubefake::{
    call::{apply, create, list, patch},
    prelude::*,
};
use serde_json::json;

use crate::{
    operator::{self, FINALIZER, RECHECK, RETRY},
    site::{Site, SiteSpec},
    world,
};

const BLOG: &str = "default/blog";

async fn start(fake: &Fake) -> Task<()> {
    let operator = fake.spawn(operator::run(fake.client_as("operator")));
    fake.settle().await;
    operator
}

fn replicas(fake: &Fake) -> Option<i32> {
    fake.get::<Deployment>(BLOG).spec?.replicas
}

#[tokio::test(start_paused = true)]
async fn a_site_is_ready_once_its_deployment_is() {
    let fake = world();
    let _operator = start(&fake).await;
    assert_eq!(replicas(&fake), Some(2));
    assert!(!fake.get::<Site>(BLOG).is_ready());

    fake.patch_status::<Deployment>(BLOG, json!({"replicas": 2, "readyReplicas": 2}));
    fake.wait_for::<Site>(BLOG, Site::is_ready).await;
    fake.events_for::<Site>(BLOG).assert_reasons(["Applied"]);
}

#[tokio::test]
async fn the_crd_refuses_an_unpinned_image() {
    let sites = Api::<Site>::default_namespaced(world().client());
    let site = Site::new("shop", SiteSpec { image: "nginx:latest".into(), replicas: 1 });
    let error = sites.create(&PostParams::default(), &site).await.unwrap_err();
    assert!(error.to_string().contains("pin the image's version"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn an_edit_during_a_reconcile_is_a_conflict_and_then_wins() {
    let fake = world();
    let gate = fake.on(patch::<Site>().status()).once().hold();
    let _operator = fake.spawn(operator::run(fake.client_as("operator")));

    let held = gate.arrived().await;
    fake.edit::<Site>(BLOG, |site| site.spec.replicas = 3);
    held.release();
    fake.settle().await;

    fake.actions().assert_in_order([patch::<Site>().status().code(409), patch::<Site>().status().ok()]);
    assert_eq!(replicas(&fake), Some(3));
}

#[tokio::test(start_paused = true)]
async fn a_server_error_is_retried_after_a_pause() {
    let fake = world();
    let outage = fake.on(apply::<Deployment>()).once().fail(Fault::internal("etcd is down"));
    let _operator = start(&fake).await;
    outage.assert_fired(1);
    fake.assert_absent::<Deployment>(BLOG);

    fake.advance(RETRY).await;
    assert_eq!(replicas(&fake), Some(2));
}

#[tokio::test(start_paused = true)]
async fn the_finalizer_keeps_a_site_until_cleanup_succeeds() {
    let fake = world();
    let _operator = start(&fake).await;
    let outage = fake.on(create::<Event>()).fail(Fault::unavailable());

    fake.delete::<Site>(BLOG);
    fake.advance(RETRY).await;
    assert_eq!(fake.get::<Site>(BLOG).finalizers(), [FINALIZER]);

    outage.remove();
    fake.advance(RETRY).await;
    fake.assert_absent::<Site>(BLOG);
    fake.events_for::<Site>(BLOG).assert_reasons(["Applied", "Deleted"]);
}

#[tokio::test(start_paused = true)]
async fn deleting_a_site_cascades_to_its_deployment() {
    let fake = world();
    let _operator = start(&fake).await;
    assert_eq!(fake.get::<Deployment>(BLOG).owner_references()[0].kind, "Site");

    fake.delete::<Site>(BLOG);
    fake.settle().await;
    fake.assert_absent::<Deployment>(BLOG);
}

#[tokio::test(start_paused = true)]
async fn the_periodic_recheck_applies_again_and_changes_nothing() {
    let fake = world();
    let _operator = start(&fake).await;
    let mark = fake.actions().mark();

    fake.advance(RECHECK / 2).await;
    fake.actions().since(mark).assert_none(apply::<Deployment>());
    fake.advance(RECHECK / 2).await;
    fake.actions().since(mark).assert_count(apply::<Deployment>(), 1).assert_no_changes();
}

#[tokio::test(start_paused = true)]
async fn a_change_missed_while_the_watch_expired_is_found_by_listing_again() {
    let fake = world();
    let _operator = start(&fake).await;

    let outage = fake.watches::<Site>().disconnect();
    fake.edit::<Site>(BLOG, |site| site.spec.replicas = 5);
    fake.expire_resource_versions();
    fake.settle().await;
    assert_eq!(replicas(&fake), Some(2));

    outage.end();
    fake.wait_for::<Deployment>(BLOG, |deployment| deployment.spec.as_ref().unwrap().replicas == Some(5)).await;
    fake.actions().assert_count(list::<Site>(), 2);
}
