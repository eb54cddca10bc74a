//! Input past each limit, sent to a server that has little memory. An allocation past the cap would abort it.
#![cfg(target_os = "linux")]

use kubefake_tests::{Protocol, Remote};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::process::{CONFIG_MAPS, Served, ask, kubefake, open_with, read};

const CAP: u64 = 256 << 20;
const MIB: usize = 1 << 20;
const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
const JSON_PATCH: &str = "application/json-patch+json";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn capped(arguments: &[&str]) -> Served {
    let served = Served::start(&mut kubefake(arguments));
    let cap = Rlimit { current: Some(CAP), maximum: Some(CAP) };
    prlimit(Some(Pid::from_child(&served.process.0)), Resource::Data, cap).unwrap();
    served
}

async fn assert_refused(remote: &Remote, line: &str, media: &str, body: &str, code: u16, words: &str) {
    let request = http::Request::builder().header("Content-Type", media);
    let (answered, status) = read(open_with(remote, Protocol::Http2, line, request, body).await).await;
    let message = status["message"].as_str().unwrap_or_default();
    let shown: String = message.chars().skip(message.len().saturating_sub(500)).collect();
    assert!(answered == code && message.contains(words), "{line}: want {code} {words:?}, got {answered} {shown:?}");
}

async fn revision(remote: &Remote) -> Value {
    ask(remote, &format!("GET {CONFIG_MAPS}"), "").await.1["metadata"]["resourceVersion"].clone()
}

/// Each line holds the one before nine times.
fn aliases() -> String {
    let line = |level: usize| format!("k{}: &a{0} [{}]\n", level + 1, vec![format!("*a{level}"); 9].join(", "));
    format!("k0: &a0 [laugh]\n{}", (0..20).map(line).collect::<String>())
}

fn crd(spec: Value) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let names = json!({"plural": "things", "kind": "Thing"});
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]});
    json!({"metadata": {"name": "things.example.com"}, "spec": spec}).to_string()
}

fn with_rule(rule: &str) -> String {
    crd(json!({"type": "array", "items": {"type": "string"}, "x-kubernetes-validations": [{"rule": rule}]}))
}

#[tokio::test]
async fn bodies_and_patches_past_their_limits_are_refused_and_change_nothing() {
    let served = capped(&["serve"]);
    let remote = served.remote();
    let (post, patch) = (&format!("POST {CONFIG_MAPS}"), &format!("PATCH {CONFIG_MAPS}/a"));
    let (define, load) = (&format!("POST {CRDS}"), &"POST /kubefake/v1/load".to_owned());
    assert_eq!(ask(&remote, post, r#"{"metadata": {"name": "a"}, "data": {"k": "v"}}"#).await.0, 201);
    let before = revision(&remote).await;

    let finalizers: Vec<_> = (0..8000).map(|number| format!("{}.example.com/f{number}", "x".repeat(200))).collect();
    let large = json!({"metadata": {"name": "b", "finalizers": finalizers}});
    let operations = json!(vec![json!({"op": "test", "path": "/data/k", "value": "v"}); 10_001]);
    let copies: Value = (0..60).map(|n| json!({"op": "copy", "from": "/data", "path": format!("/data/{n}")})).collect();
    let nested_rule = format!("{}true{}", "(".repeat(10_000), ")".repeat(10_000));
    let cases = [
        (post, JSON, " ".repeat(16 * MIB), 413, "limit is 3145728"),
        (post, JSON, large.to_string(), 500, "request is too large"),
        (post, JSON, "[".repeat(MIB), 400, "exceeded max depth"),
        (post, YAML, "[".repeat(MIB), 400, "exceeded max depth"),
        (post, YAML, "- ".repeat(MIB), 400, "exceeded max depth"),
        (post, YAML, aliases(), 400, "excessive aliasing"),
        (patch, JSON_PATCH, operations.to_string(), 413, "maximum operations in a JSON patch is 10000"),
        (patch, JSON_PATCH, copies.to_string(), 422, ""),
        (define, JSON, with_rule(&nested_rule), 422, "compilation failed"),
        (define, JSON, with_rule(&"true && ".repeat(100_000)), 422, "size exceeds limit"),
        (define, JSON, with_rule("self.all(a, self.all(b, a == b))"), 422, "exceeds budget"),
        (load, YAML, " ".repeat(65 * MIB), 413, "limit is 67108864"),
        (load, YAML, aliases(), 422, "excessive aliasing"),
    ];
    for (line, media, body, code, words) in cases {
        assert_refused(&remote, line, media, &body, code, words).await;
    }
    assert_eq!(revision(&remote).await, before);
}

#[tokio::test]
async fn an_object_with_endless_faults_is_told_only_the_first() {
    let served = capped(&["serve"]);
    let remote = served.remote();
    let words: Vec<_> = (0..1000).map(|number| format!("word-{number}")).collect();
    let spec = json!({"type": "array", "items": {"type": "string", "enum": words}});
    assert_eq!(ask(&remote, &format!("POST {CRDS}"), &crd(spec)).await.0, 201);
    let thing =
        json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": vec![""; 500_000]});
    assert_refused(&remote, "POST /apis/example.com/v1/things", JSON, &thing.to_string(), 422, "spec[0]: Unsupported")
        .await;
    let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": vec![json!({}); 100_000]}}).to_string();
    assert_refused(&remote, "POST /api/v1/namespaces/default/pods", JSON, &pod, 422, "containers[0].name: Required")
        .await;
}

#[tokio::test]
async fn a_rule_that_would_take_too_long_is_stopped() {
    let served = capped(&["serve"]);
    let remote = served.remote();
    let rules = json!([{"rule": "self.all(a, self.all(b, a <= b || a > b))"}]);
    let spec =
        json!({"type": "array", "maxItems": 700, "items": {"type": "integer"}, "x-kubernetes-validations": rules});
    assert_eq!(ask(&remote, &format!("POST {CRDS}"), &crd(spec)).await.0, 201);
    let thing =
        json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": vec![1; 700]});
    assert_refused(&remote, "POST /apis/example.com/v1/things", JSON, &thing.to_string(), 422, "cost limit").await;
}

#[tokio::test]
async fn a_role_that_spells_out_a_billion_permissions_is_not_checked_one_by_one() {
    const RBAC: &str = "POST /apis/rbac.authorization.k8s.io/v1";
    let served = capped(&["serve"]);
    let remote = served.remote();
    let role = |name: &str, groups: Value, resources: Value, verbs: Value| {
        json!({"metadata": {"name": name}, "rules": [{"apiGroups": groups, "resources": resources, "verbs": verbs}]})
            .to_string()
    };
    let author = role("author", json!(["*"]), json!(["clusterroles"]), json!(["create"]));
    let binding = json!({
        "metadata": {"name": "author"},
        "roleRef": {"kind": "ClusterRole", "name": "author"},
        "subjects": [{"kind": "User", "name": "author"}],
    });
    assert_eq!(ask(&remote, &format!("{RBAC}/clusterroles"), &author).await.0, 201);
    assert_eq!(ask(&remote, &format!("{RBAC}/clusterrolebindings"), &binding.to_string()).await.0, 201);

    let words: Value = (0..1000).map(|number| format!("w{number}")).collect();
    let vast = role("vast", words.clone(), words.clone(), words);
    let request = http::Request::builder().header("Impersonate-User", "author");
    let (code, status) =
        read(open_with(&remote, Protocol::Http1, &format!("{RBAC}/clusterroles"), request, &vast).await).await;
    assert!(code == 413 && status["message"].to_string().contains("100000 permissions"), "{status}");
}

#[tokio::test]
async fn a_workload_of_two_billion_pods_makes_none_and_says_why() {
    let served = capped(&["serve", "--controllers=workloads"]);
    let remote = served.remote();
    let (labels, many) = (json!({"app": "a"}), i32::MAX);
    let template = |policy| json!({"metadata": {"labels": labels}, "spec": {"restartPolicy": policy, "containers": [{"name": "a", "image": "a"}]}});
    let set = json!({"replicas": many, "selector": {"matchLabels": labels}, "template": template("Always")});
    let job = json!({"parallelism": many, "template": template("Never")});
    for (group, plural, spec) in
        [("apps", "deployments", &set), ("apps", "statefulsets", &set), ("batch", "jobs", &job)]
    {
        let body = json!({"metadata": {"name": "a"}, "spec": spec}).to_string();
        assert_eq!(ask(&remote, &format!("POST /apis/{group}/v1/namespaces/default/{plural}"), &body).await.0, 201);
    }
    assert_eq!(ask(&remote, "GET /api/v1/pods", "").await.1["items"], json!([]));
    let events = ask(&remote, "GET /api/v1/events", "").await.1;
    for kind in ["ReplicaSet", "StatefulSet", "Job"] {
        let explains = |event: &Value| {
            event["involvedObject"]["kind"] == kind && event["message"].to_string().contains("more than 100000 Pods")
        };
        assert!(events["items"].as_array().unwrap().iter().any(explains), "no event explains the {kind}");
    }
}

#[tokio::test]
async fn a_server_holds_as_many_clusters_and_reactors_as_it_says_and_no_more() {
    let served = capped(&["serve"]);
    let remote = served.remote();
    let mut connection = remote.connect(Protocol::Http1).await.unwrap();
    let reactor = r#"{"match": {"name": "none"}, "do": "hold"}"#;
    for (path, body, limit) in [("/kubefake/v1/clusters", "{}", 10_000), ("/kubefake/v1/reactors", reactor, 1000)] {
        for _ in 0..limit {
            let request =
                http::Request::post(path).header("Authorization", format!("Bearer {}", remote.token.as_ref().unwrap()));
            let (code, _) = read(connection.send(request.body(body.into()).unwrap()).await.unwrap()).await;
            assert_eq!(code, 201);
        }
        assert_refused(&remote, &format!("POST {path}"), JSON, body, 403, &limit.to_string()).await;
    }
}
