//! Acting as a user, the smallest roles, and webhooks without a socket.

use axum::{Router, routing::post};
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Pod, ResourceQuota, Secret},
    rbac::v1::{ClusterRole, Role},
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams},
    core::conversion::{ConversionRequest, ConversionResponse, ConversionReview},
};
use kubefake::{Controllers, User, prelude::*};
use serde_json::{Value, json};

use crate::samples::{assert_mentions, code, config_map, pod, value_of};

/// The status codes of an operator's requests.
async fn operate(client: Client) -> [u16; 4] {
    let (maps, everything) = (Api::<ConfigMap>::default_namespaced(client.clone()), ListParams::default());
    [
        code(Api::<ConfigMap>::all(client.clone()).list(&everything).await),
        code(Api::<Secret>::all(client).list(&everything).await),
        code(maps.list(&everything).await),
        code(maps.patch("one", &PatchParams::apply("op"), &Patch::Apply(config_map("default/one", "1"))).await),
    ]
}

#[tokio::test]
async fn the_smallest_roles_are_just_enough_for_a_service_account() {
    let trial = Fake::new();
    operate(trial.client()).await;
    let roles = trial.actions().smallest_roles("op");
    let fake = Fake::builder().yaml(&roles).build();
    assert_eq!(
        json!([fake.get::<ClusterRole>("op").rules, fake.get::<Role>("op").rules]),
        json!([
            [{"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["list"]}],
            [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]}],
        ])
    );

    let operator = fake.client_for(User::service_account("system", "op"));
    assert_eq!(operate(operator.clone()).await, [403; 4]);
    for (kind, answers) in [("ClusterRole", [200, 200, 200, 403]), ("Role", [200; 4])] {
        fake.add(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": format!("{kind}Binding"),
            "metadata": {"name": "op"},
            "roleRef": {"kind": kind, "name": "op"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "system", "name": "op"}],
        }));
        assert_eq!(operate(operator.clone()).await, answers);
    }
    assert_eq!(fake.actions().by("op").len(), 12);
}

fn with_webhooks(kind: &str, paths: &[&str]) -> (Fake, Api<ConfigMap>) {
    let webhook = |path: &&str| {
        json!({
            "name": format!("{path}.example.com"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "system", "name": "hooks", "path": format!("/{path}")}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        })
    };
    let fake = Fake::new();
    fake.add(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{kind}WebhookConfiguration"),
        "metadata": {"name": "hooks"},
        "webhooks": paths.iter().map(webhook).collect::<Value>(),
    }));
    (fake.clone(), Api::default_namespaced(fake.client()))
}

fn answered(mut review: Value, mut response: Value) -> Value {
    response["uid"] = review["request"]["uid"].take();
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
}

/// Appends to a ConfigMap's value. Like kube's `AdmissionResponse`, it sends the patch as a list of bytes.
fn append(review: Value, text: &str) -> Value {
    let value = format!("{}{text}", review["request"]["object"]["data"]["key"].as_str().unwrap());
    let patch = json!([{"op": "replace", "path": "/data/key", "value": value}]).to_string().into_bytes();
    answered(review, json!({"allowed": true, "patchType": "JSONPatch", "patch": patch}))
}

#[tokio::test]
async fn a_function_for_one_path_outranks_that_for_the_whole_service() {
    let (fake, maps) = with_webhooks("Mutating", &["first", "second"]);
    let create = async || maps.create(&PostParams::default(), &config_map("one", "sent")).await;
    assert_mentions(&create().await.unwrap_err().to_string(), &["failed calling webhook", "not found"]);

    fake.webhook("system/hooks/second", async |review| append(review, ", own"));
    fake.webhook("system/hooks", async |review| append(review, ", any"));
    assert_eq!(value_of(&create().await.unwrap()), "sent, any, own");
}

#[tokio::test]
async fn a_router_answers_with_a_review_or_with_its_status() {
    let deny = async |body: String| {
        let denial = json!({"allowed": false, "status": {"code": 418, "message": "no"}});
        answered(serde_json::from_str(&body).unwrap(), denial).to_string()
    };
    for (path, expected) in [("deny", 418), ("missing", 500)] {
        let (fake, maps) = with_webhooks("Validating", &[path]);
        fake.webhook_service("system/hooks", Router::new().route("/deny", post(deny)));
        assert_eq!(code(maps.create(&PostParams::default(), &config_map("one", "1")).await), expected);
    }
}

#[tokio::test]
async fn a_function_converts_with_kube_s_types() {
    let crd = "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.com}
        spec:
          group: example.com
          scope: Cluster
          names: {kind: Widget, plural: widgets}
          conversion:
            strategy: Webhook
            webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: system, name: hooks}}}
          versions:
            - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
            - {name: v2, served: true, storage: false, schema: *any}
        ---
        {apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, color: red}";
    let fake = Fake::builder().yaml(crd).build();
    fake.webhook("system/hooks", async |review: ConversionReview| {
        let request = ConversionRequest::from_review(review).unwrap();
        let mut widgets = request.objects.clone();
        for widget in &mut widgets {
            (widget["apiVersion"], widget["colour"]) = (json!(request.desired_api_version), widget["color"].take());
        }
        ConversionResponse::for_request(request).success(widgets).into_review()
    });
    let second = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v2", "Widget"));
    assert_eq!(Api::<DynamicObject>::all_with(fake.client(), &second).get("one").await.unwrap().data["colour"], "red");
}

#[tokio::test]
async fn a_quota_holds_a_deployment_back_until_there_is_room() {
    let objects = "
        {apiVersion: v1, kind: ResourceQuota, metadata: {name: room}, spec: {hard: {pods: '2'}}}
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 0
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}";
    let fake = Fake::builder().controllers(Controllers::Workloads).yaml(objects).build();
    let (pods, lone) = (Api::<Pod>::default_namespaced(fake.client()), pod("lone", "", json!({})));
    let used = || fake.get::<ResourceQuota>("room").status.unwrap().used.unwrap()["pods"].0.clone();
    let ready = || fake.get::<Deployment>("web").status.unwrap().ready_replicas;
    assert_eq!(code(pods.create(&PostParams::default(), &lone).await), 200);
    assert_eq!(code(pods.create(&PostParams::default(), &lone).await), 409);
    assert_eq!(used(), "1");

    fake.patch::<Deployment>("web", json!({"spec": {"replicas": 3}}));
    assert_eq!((ready(), used().as_str()), (Some(1), "2"));
    fake.delete::<Pod>("lone");
    assert_eq!((ready(), used().as_str()), (Some(2), "2"));
    fake.patch::<ResourceQuota>("room", json!({"spec": {"hard": {"pods": "9"}}}));
    assert_eq!((ready(), used().as_str()), (Some(3), "3"));
}
