//! The scheduler, and what happens to nodes.

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Node};

use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn hosts(fake: &Fake) -> Value {
    parts::<Pod>(fake, "/spec/nodeName")
}

#[test]
fn pods_go_only_where_they_may() {
    let term = json!({"labelSelector": {"matchLabels": {"app": "app"}}, "topologyKey": "zone"});
    let mut spread = term.clone();
    (spread["maxSkew"], spread["whenUnsatisfiable"]) = (1.into(), "DoNotSchedule".into());
    let cases = [
        (json!({}), json!(["node-1", "node-1", "node-2", "node-3"]), ""),
        (json!({"nodeSelector": {"zone": "b"}}), json!(["node-3", "node-3", "node-3", "node-3"]), ""),
        (json!({"topologySpreadConstraints": [spread]}), json!(["node-1", "node-1", "node-3", "node-3"]), ""),
        (json!({"affinity": {"podAffinity": {REQUIRED: [term]}}}), json!(["node-1", "node-1", "node-2", "node-2"]), ""),
        (
            json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}),
            json!(["node-1", "node-3", null, null]),
            "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.",
        ),
        (
            json!({"resources": {"requests": {"cpu": "40"}}}),
            json!(["node-1", "node-2", "node-3", null]),
            "0/3 nodes are available: 3 Insufficient cpu.",
        ),
        (json!({"schedulingGates": [{"name": "gate"}]}), json!([null, null, null, null]), "Scheduling is blocked"),
    ];
    for (spec, expected, message) in cases {
        let fake = cluster(3).build();
        for (node, zone) in [("node-1", "a"), ("node-2", "a"), ("node-3", "b")] {
            fake.patch::<Node>(node, json!({"metadata": {"labels": {"zone": zone}}}));
        }
        deploy::<Deployment>(&fake, json!({"replicas": 4, "template": template("app", spec.clone())}));
        assert_eq!(hosts(&fake), expected, "with {spec}");
        let first = parts::<Pod>(&fake, "/status/conditions/0/message")[0].take();
        assert!(first.as_str().unwrap_or_default().starts_with(message), "{first} with {spec}");
    }
}

#[test]
fn a_pod_without_a_free_port_gets_the_next_node_that_comes() {
    let fake = cluster(1).build();
    let mut template = template("app", json!({}));
    template["spec"]["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]);
    deploy::<Deployment>(&fake, json!({"replicas": 2, "template": template}));
    assert_eq!(hosts(&fake), json!(["node-1", null]));
    fake.create::<Node>(&object("extra", json!({})));
    assert_eq!(hosts(&fake), json!(["extra", "node-1"]));
}

#[tokio::test(start_paused = true)]
async fn pods_leave_a_node_whose_taint_they_no_longer_tolerate() {
    let fake = cluster(3).build();
    deploy::<Deployment>(&fake, json!({}));
    fake.patch::<Node>("node-1", json!({"spec": {"taints": [{"key": "broken", "effect": "NoExecute"}]}}));
    assert_eq!(hosts(&fake), json!(["node-2"]));

    fake.patch_status::<Node>("node-2", json!({"conditions": [{"type": "Ready", "status": "False"}]}));
    fake.advance(seconds(299)).await;
    assert_eq!(hosts(&fake), json!(["node-2"]));
    fake.advance(seconds(2)).await;
    assert_eq!(hosts(&fake), json!(["node-3"]));
}

#[tokio::test(start_paused = true)]
async fn pods_that_are_pinned_to_a_tainted_node_are_replaced_once_a_second() {
    let fake = cluster(1).build();
    fake.patch::<Node>("node-1", json!({"spec": {"taints": [{"key": "broken", "effect": "NoExecute"}]}}));
    deploy::<Deployment>(&fake, json!({"template": template("app", json!({"nodeName": "node-1"}))}));
    fake.advance(seconds(3)).await;
    assert_eq!(parts::<Pod>(&fake, "/metadata/creationTimestamp"), json!(["2030-01-01T00:00:33Z"]));
}
