//! Deployments, StatefulSets and DaemonSets, and what follows their Pods.

use k8s_openapi::api::{
    apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet},
    core::v1::{
        Endpoints, Event, PersistentVolume, PersistentVolumeClaim, ReplicationController, ResourceQuota, Service,
    },
    discovery::v1::EndpointSlice,
    policy::v1::PodDisruptionBudget,
};
use kube::Api;
use kubefake::PodRule;

use super::*;

async fn crash_a_rollout() {
    let fake = cluster(1).pod_rule(PodRule::all().image("app:2").exits(1)).build();
    deploy::<Deployment>(&fake, json!({"replicas": 3}));
    assert_eq!(part::<Deployment>(&fake, APP, "/status/availableReplicas"), 3);
    set_image::<Deployment>(&fake, "app:2");

    fake.advance(seconds(500)).await;
    assert_eq!(reason::<Deployment>(&fake, "Progressing"), "ReplicaSetUpdated");
    // Restarts at 10, 30, 70, 150 and 310 seconds.
    assert_eq!(parts::<Pod>(&fake, "/status/containerStatuses/0/restartCount"), json!([0, 0, 0, 5]));
    fake.advance(seconds(101)).await;
    assert_eq!(reason::<Deployment>(&fake, "Progressing"), "ProgressDeadlineExceeded");
    assert_eq!(images(&fake), json!(["app:1", "app:1", "app:1", "app:2"]));

    set_image::<Deployment>(&fake, "app:1");
    assert_eq!(reason::<Deployment>(&fake, "Progressing"), "NewReplicaSetAvailable");
    assert_eq!(
        parts::<ReplicaSet>(&fake, "/metadata/annotations/deployment.kubernetes.io~1revision"),
        json!(["2", "3"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_crashing_rollout_exceeds_its_deadline_on_a_paused_clock() {
    crash_a_rollout().await;
}

#[tokio::test]
async fn a_crashing_rollout_exceeds_its_deadline_on_a_running_clock() {
    crash_a_rollout().await;
}

#[tokio::test(start_paused = true)]
async fn a_wait_lets_slow_pods_start_and_stop() {
    let fake = cluster(1).pod_rule(PodRule::all().starts_after(seconds(20)).stops_after(seconds(5))).build();
    let start = fake.now();
    deploy::<Deployment>(&fake, json!({"strategy": {"type": "Recreate"}, "minReadySeconds": 3}));
    fake.wait_for(APP, |app: &Deployment| app.status.as_ref().unwrap().available_replicas == Some(1)).await;
    assert_eq!(fake.now().duration_since(start).as_secs(), 23);

    set_image::<Deployment>(&fake, "app:2");
    assert_eq!(images(&fake), json!(["app:1"]));
    fake.advance(seconds(5)).await;
    assert_eq!(images(&fake), json!(["app:2"]));
}

#[test]
fn scaling_a_stalled_rollout_keeps_its_proportions() {
    let fake = cluster(1).pod_rule(PodRule::all().image("app:2").fails_to_pull()).build();
    deploy::<Deployment>(
        &fake,
        json!({"replicas": 10, "strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}}),
    );
    set_image::<Deployment>(&fake, "app:2");
    for (replicas, sizes) in [(10, [5, 8]), (15, [11, 7])] {
        change::<Deployment>(&fake, json!({"replicas": replicas}));
        assert_eq!(parts::<ReplicaSet>(&fake, "/spec/replicas"), json!(sizes), "at {replicas}");
    }
    fake.clear_pod_rules();
    assert_eq!(parts::<ReplicaSet>(&fake, "/status/replicas"), json!([0, 15]));
}

#[test]
fn a_paused_deployment_scales_but_does_not_roll() {
    let fake = cluster(1).build();
    deploy::<Deployment>(&fake, json!({}));
    change::<Deployment>(&fake, json!({"paused": true, "replicas": 2, "template": template("app:2", json!({}))}));
    assert_eq!(images(&fake), json!(["app:1", "app:1"]));
    change::<Deployment>(&fake, json!({"paused": false}));
    assert_eq!(images(&fake), json!(["app:2", "app:2"]));
}

#[tokio::test(start_paused = true)]
async fn a_later_rule_takes_effect_from_then() {
    let fake = cluster(1).build();
    deploy::<Deployment>(&fake, json!({}));
    fake.advance(seconds(3600)).await;
    let container = |pointer| parts::<Pod>(&fake, &format!("/status/containerStatuses/0/{pointer}"));
    fake.add_pod_rule(PodRule::all().exits(2));
    assert_eq!(
        [container("state/waiting/reason"), container("restartCount")],
        [json!(["CrashLoopBackOff"]), json!([0])]
    );
    fake.add_pod_rule(PodRule::all().behaves_as_usual());
    fake.advance(seconds(10)).await;
    assert_eq!([container("ready"), container("restartCount")], [json!([true]), json!([1])]);
}

#[test]
fn a_new_image_restarts_a_container_in_place() {
    let fake = cluster(1).build();
    create::<Pod>(&fake, template("app:1", json!({}))["spec"].take());
    fake.edit(APP, |pod: &mut Pod| pod.spec.as_mut().unwrap().containers[0].image = Some("app:2".into()));
    let status = part::<Pod>(&fake, APP, "/status/containerStatuses/0");
    assert_eq!(json!([status["image"], status["restartCount"], status["ready"]]), json!(["app:2", 1, true]));
}

#[test]
fn a_refused_pod_is_not_tried_again_and_again() {
    let fake = cluster(1).build();
    create::<ResourceQuota>(&fake, json!({"hard": {"pods": "1"}}));
    deploy::<ReplicaSet>(&fake, json!({"replicas": 2}));
    assert_eq!(reason::<ReplicaSet>(&fake, "ReplicaFailure"), "FailedCreate");
    assert!(fake.list::<Event>().len() < 8);
}

#[test]
fn a_flood_of_events_is_folded() {
    let fake = cluster(1).build();
    create::<ReplicationController>(&fake, json!({"replicas": 30, "template": template("app:1", json!({}))}));
    let created = fake.list::<Event>().into_iter().filter(|event| event.reason.as_deref() == Some("SuccessfulCreate"));
    assert_eq!(created.filter_map(|event| event.count).collect::<Vec<_>>(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 16]);
}

#[tokio::test(start_paused = true)]
async fn a_stateful_set_goes_in_order_and_its_claims_follow_its_policy() {
    let fake = cluster(1).pod_rule(PodRule::all().starts_after(seconds(10))).build();
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "standard", "resources": {"requests": {"storage": "1Gi"}}});
    deploy::<StatefulSet>(
        &fake,
        json!({"replicas": 3, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}),
    );
    fake.advance(seconds(15)).await;
    assert_eq!(pod_names(&fake), ["app-0", "app-1"]);

    fake.clear_pod_rules();
    change::<StatefulSet>(&fake, json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}}));
    set_image::<StatefulSet>(&fake, "app:2");
    assert_eq!(images(&fake), json!(["app:1", "app:1", "app:2"]));

    let policy = json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    change::<StatefulSet>(&fake, json!({"replicas": 2, "persistentVolumeClaimRetentionPolicy": policy}));
    assert_eq!(parts::<PersistentVolumeClaim>(&fake, "/metadata/name"), json!(["data-app-0", "data-app-1"]));
    fake.delete::<StatefulSet>(APP);
    assert_eq!(fake.list::<PersistentVolume>(), []);
}

#[test]
fn a_daemon_set_rolls_within_its_limits() {
    let cases = [
        (json!({"maxUnavailable": 2}), json!(["app:1", "app:2", "app:2"])),
        (json!({"maxUnavailable": 0, "maxSurge": 1}), json!(["app:1", "app:1", "app:1", "app:2"])),
    ];
    for (limits, stalled) in cases {
        let fake = cluster(3).pod_rule(PodRule::all().image("app:2").stays_unready()).build();
        deploy::<DaemonSet>(&fake, json!({"updateStrategy": {"rollingUpdate": limits}}));
        set_image::<DaemonSet>(&fake, "app:2");
        assert_eq!(images(&fake), stalled, "with {limits}");
        fake.clear_pod_rules();
        assert_eq!(images(&fake), json!(["app:2", "app:2", "app:2"]));
        assert_eq!(parts::<Pod>(&fake, "/spec/nodeName"), json!(["node-1", "node-2", "node-3"]));
    }
}

#[test]
fn a_service_leads_to_its_ready_pods_or_to_what_a_user_writes() {
    let fake = cluster(1).build();
    create::<Service>(&fake, json!({"type": "LoadBalancer", "selector": {"app": "app"}, "ports": [{"port": 80}]}));
    deploy::<Deployment>(&fake, json!({}));
    let address = parts::<Pod>(&fake, "/status/podIP");
    assert_eq!(parts::<EndpointSlice>(&fake, "/endpoints/0/addresses/0"), address);
    assert!(part::<Service>(&fake, APP, "/status/loadBalancer/ingress/0/ip").is_string());
    fake.add_pod_rule(PodRule::all().stays_unready());
    assert_eq!(part::<Endpoints>(&fake, APP, "/subsets/0/notReadyAddresses/0/ip"), address[0]);

    fake.delete::<Service>(APP);
    create::<Service>(&fake, json!({"ports": [{"port": 80}]}));
    fake.create::<Endpoints>(&object(
        APP,
        json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]}),
    ));
    assert_eq!(parts::<EndpointSlice>(&fake, "/endpoints/0/addresses/0"), json!(["192.0.2.1"]));
}

#[tokio::test(start_paused = true)]
async fn a_budget_allows_the_next_eviction_once_the_replacement_is_ready() {
    let fake = cluster(1).build();
    deploy::<Deployment>(&fake, json!({"replicas": 2}));
    create::<PodDisruptionBudget>(&fake, json!({"selector": {"matchLabels": {"app": "app"}}, "maxUnavailable": 1}));
    fake.add_pod_rule(PodRule::all().starts_after(seconds(10)));
    let (pods, names) = (Api::<Pod>::default_namespaced(fake.client()), pod_names(&fake));
    let evict = async |name| crate::samples::code(pods.evict(name, &Default::default()).await);
    assert_eq!([evict(&names[0]).await, evict(&names[1]).await], [200, 429]);
    fake.advance(seconds(10)).await;
    assert_eq!(evict(&names[1]).await, 200);
}
