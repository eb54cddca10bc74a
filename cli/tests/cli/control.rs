//! The control API, and `kubefake control`.

use std::{fs, process::Command};

use axum::body::Body;
use http_body_util::BodyExt;
use kubefake_tests::{Protocol, Remote};
use serde_json::{Value, json};

use crate::process::{CONFIG_MAPS, Served, ask, failure, kubefake, open};

fn start() -> Served {
    Served::start(&mut kubefake(&["serve"]))
}

fn command(served: &Served, words: &[&str]) -> Command {
    let mut command = kubefake(&["control"]);
    command.args(words).env("KUBECONFIG", &served.kubeconfig);
    command
}

/// What `kubefake control` prints.
fn control(served: &Served, words: &[&str]) -> String {
    let output = command(served, words).output().unwrap();
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

fn new_cluster(served: &Served, words: &[&str]) -> Remote {
    Remote::parse(&control(served, &[&["cluster", "create"], words].concat())).unwrap()
}

async fn create(remote: &Remote, name: &str) -> u16 {
    ask(remote, &format!("POST {CONFIG_MAPS}"), &json!({"metadata": {"name": name}}).to_string()).await.0
}

async fn names(remote: &Remote) -> Value {
    let (_, list) = ask(remote, &format!("GET {CONFIG_MAPS}"), "").await;
    list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].clone()).collect()
}

#[tokio::test]
async fn clusters_start_empty_or_as_forks_and_share_nothing() {
    let served = start();
    let first = served.remote();
    create(&first, "early").await;
    control(&served, &["snapshot", "base"]);
    create(&first, "late").await;
    let empty = new_cluster(&served, &[]);
    let fork = new_cluster(&served, &["fork", "--from", "default"]);
    let older = new_cluster(&served, &["--snapshot", "base"]);
    create(&fork, "own").await;

    assert_eq!(names(&first).await, json!(["early", "late"]));
    assert_eq!(names(&empty).await, json!([]));
    assert_eq!(names(&fork).await, json!(["early", "late", "own"]));
    assert_eq!(names(&older).await, json!(["early"]));
    assert_eq!(control(&served, &["cluster", "list"]).lines().count(), 4);
    assert_eq!(Remote::parse(&control(&served, &["cluster", "kubeconfig", "fork"])).unwrap().token, fork.token);
}

#[tokio::test]
async fn a_service_account_token_leads_to_the_cluster_that_issued_it() {
    let served = start();
    let mut own = new_cluster(&served, &[]);
    let accounts = "POST /api/v1/namespaces/default/serviceaccounts";
    ask(&own, accounts, r#"{"metadata": {"name": "robot"}}"#).await;
    let binding = json!({
        "metadata": {"name": "robot"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "robot"}],
    });
    ask(&own, "POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding.to_string()).await;
    create(&own, "a").await;
    let (_, issued) = ask(&own, &format!("{accounts}/robot/token"), "{}").await;
    own.token = issued["status"]["token"].as_str().map(String::from);
    assert_eq!(names(&own).await, json!(["a"]));
    assert_eq!(ask(&own, "POST /kubefake/v1/reset", "").await.0, 403);
}

#[tokio::test]
async fn deleting_a_cluster_ends_its_watches_and_its_token() {
    let served = start();
    let doomed = new_cluster(&served, &["doomed"]);
    let watch = open(&doomed, Protocol::Http2, &format!("GET {CONFIG_MAPS}?watch=true"), "").await;
    control(&served, &["cluster", "delete", "doomed"]);
    let last: Value = serde_json::from_slice(&watch.collect().await.unwrap().to_bytes()).unwrap();
    assert_eq!(last["object"]["code"], 410);
    new_cluster(&served, &["doomed"]);
    assert_eq!(create(&doomed, "a").await, 401);
}

#[tokio::test]
async fn it_is_for_administrators_and_each_has_only_their_own_cluster() {
    let served = start();
    let own = new_cluster(&served, &["own"]);
    let mut stranger = served.remote();
    stranger.token = None;
    let cases = [
        (&stranger, "GET /kubefake/v1/kubeconfig", 403),
        (&stranger, "POST /kubefake/v1/reset", 403),
        (&own, "GET /kubefake/v1/clusters", 403),
        (&own, "POST /kubefake/v1/clusters", 403),
        (&own, "GET /kubefake/v1/clusters/default/kubeconfig", 403),
        (&own, "POST /kubefake/v1/reset", 200),
        (&own, "DELETE /kubefake/v1/clusters/own", 200),
    ];
    for (remote, line, code) in cases {
        assert_eq!(ask(remote, line, "").await.0, code, "{line}");
    }
}

#[tokio::test]
async fn bad_orders_are_refused_with_the_reason() {
    let served = start();
    let cases = [
        ("POST clusters", r#"{"form": "default"}"#, 400, "unknown field `form`"),
        ("POST clusters", r#"{"from": "absent"}"#, 404, "absent"),
        ("POST clusters", r#"{"name": "default"}"#, 409, "already exists"),
        ("POST clusters", r#"{"name": "a.b"}"#, 400, "cannot be named"),
        ("DELETE clusters/default", "", 403, "as long as the server"),
        ("POST snapshots/absent/restore", "", 404, "absent"),
        ("POST clock", r#"{"advance": "-1s"}"#, 400, "not a duration"),
        ("POST load", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: A_}", 422, "<request>:3"),
        ("GET kubeconfig?host=a%0Ab", "", 400, "not a host"),
        ("POST reactors", r#"{"match": {"verb": "get"}, "do": "hold"}"#, 400, "unknown field `verb`"),
        ("POST reactors", r#"{"match": {"code": 200}, "do": "hold"}"#, 400, "describe an answer"),
        ("POST reactors", r#"{"match": {}, "do": {"fail": {"code": 200}}}"#, 400, "400 to 599"),
        ("DELETE reactors/1", "", 404, "not found"),
        ("POST watch-faults", r#"{"match": {}, "do": "melt"}"#, 400, "unknown variant `melt`"),
        ("GET nothing", "", 404, "no GET nothing"),
    ];
    for (line, body, code, reason) in cases {
        let (got, status) = ask(&served.remote(), &line.replace(' ', " /kubefake/v1/"), body).await;
        assert!(got == code && status["message"].as_str().unwrap().contains(reason), "{line} {body}: {status}");
    }
    assert_eq!(control(&served, &["cluster", "list"]), r#"{"name":"default"}"#);
}

#[test]
fn plain_http_refuses_more_clusters_since_no_token_could_choose_them() {
    let served = Served::start(&mut kubefake(&["serve", "--insecure-http"]));
    assert!(failure(&mut command(&served, &["cluster", "create"])).contains("need TLS"));
}

#[tokio::test]
async fn a_kubeconfig_for_another_host_name_passes_verification() {
    let served = start();
    let reach = async |kubeconfig: &str| {
        let kubeconfig = kube::config::Kubeconfig::from_yaml(kubeconfig).unwrap();
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap();
        (config.tls_server_name, config.proxy_url) = (Some("api.test".into()), None);
        kube::Client::try_from(config).unwrap().apiserver_version().await.is_ok()
    };
    let own = control(&served, &["kubeconfig"]);
    assert!(!reach(&own).await);
    assert!(control(&served, &["kubeconfig", "--host", "api.test:6443"]).contains("https://api.test:6443"));
    assert!(reach(&own).await);
}

#[tokio::test]
async fn restore_goes_back_to_a_snapshot_and_reset_to_the_fixtures() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = |name: &str| {
        let path = folder.path().join(format!("{name}.yaml"));
        fs::write(&path, format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n")).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let served = Served::start(&mut kubefake(&["serve", "--load", &fixture("first")]));
    let remote = served.remote();
    control(&served, &["load", &fixture("loaded")]);
    control(&served, &["snapshot", "base"]);
    create(&remote, "later").await;
    control(&served, &["restore", "base"]);
    assert_eq!(names(&remote).await, json!(["first", "loaded"]));
    control(&served, &["reset"]);
    assert_eq!(names(&remote).await, json!(["first"]));
}

#[tokio::test]
async fn advancing_the_clock_moves_timestamps() {
    let served = start();
    let year = |time: &str| time[..4].parse::<u32>().unwrap();
    let before = year(&control(&served, &["advance", "0s"]));
    control(&served, &["advance", "87700h"]);
    let (_, made) = ask(&served.remote(), &format!("POST {CONFIG_MAPS}"), r#"{"metadata":{"name":"a"}}"#).await;
    assert!(year(made["metadata"]["creationTimestamp"].as_str().unwrap()) >= before + 10);
}

#[tokio::test]
async fn requests_are_served_during_a_long_advance() {
    let served = Served::start(&mut kubefake(&["serve", "--controllers", "workloads"]));
    let (remote, path) = (served.remote(), "/apis/batch/v1/namespaces/default/cronjobs");
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "tick", "image": "tick"}]});
    let spec = json!({"schedule": "* * * * *", "jobTemplate": {"spec": {"template": {"spec": pod}}}});
    ask(&remote, &format!("POST {path}"), &json!({"metadata": {"name": "tick"}, "spec": spec}).to_string()).await;

    let mut advancing = command(&served, &["advance", "2000000h"]).spawn().unwrap();
    let has_run = async {
        while ask(&remote, &format!("GET {path}/tick"), "").await.1["status"]["lastSuccessfulTime"].is_null() {}
    };
    let outcome = tokio::time::timeout(std::time::Duration::from_secs(30), has_run).await;
    let is_still_advancing = advancing.try_wait().unwrap().is_none();
    advancing.kill().unwrap();
    advancing.wait().unwrap();
    assert!(outcome.is_ok() && is_still_advancing);
}

/// Adds a reactor for creates, and gives its id.
fn on_create(served: &Served, mut rule: Value) -> String {
    rule["match"] = json!({"verbs": ["create"], "resource": "configmaps"});
    control(served, &["reactor", "add", &rule.to_string()])
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn a_reactor_fails_the_nth_request_of_its_own_cluster_and_the_log_shows_it() {
    let served = start();
    let (remote, other) = (served.remote(), new_cluster(&served, &[]));
    on_create(&served, json!({"skip": 1, "times": 1, "label": "boom", "do": {"fail": {"code": 503}}}));
    for (name, code) in [("a", 201), ("b", 503), ("c", 201)] {
        assert_eq!((create(&other, name).await, create(&remote, name).await), (201, code), "{name}");
    }
    assert_eq!(lines(&control(&served, &["reactor", "list"]))[0]["fired"], 1);
    let actions = lines(&control(&served, &["actions", "--after", "1"]));
    let seen: Value =
        actions.iter().map(|action| json!([action["name"], action["code"], action["answeredBy"]])).collect();
    assert_eq!(seen, json!([["b", 503, "boom"], ["c", 201, null]]));

    control(&served, &["reset"]);
    assert_eq!(control(&served, &["reactor", "list"]) + &control(&served, &["actions"]), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_held_request_waits_until_it_is_released_or_failed() {
    let served = start();
    let id = on_create(&served, json!({"do": "hold"}));
    assert!(failure(&mut command(&served, &["reactor", "wait", &id, "--timeout", "0s"])).contains("no request"));
    let cases: [(_, &[&str], _); 3] =
        [("a", &["release", &id, "--fail", "409"], 409), ("b", &["release", &id], 201), ("c", &["remove", &id], 201)];
    for (name, ending, code) in cases {
        let remote = served.remote();
        let held = tokio::spawn(async move { create(&remote, name).await });
        assert_eq!(lines(&control(&served, &["reactor", "wait", &id]))[0]["name"], name);
        assert!(!names(&served.remote()).await.as_array().unwrap().contains(&name.into()));
        control(&served, &[&["reactor"], ending].concat());
        assert_eq!(held.await.unwrap(), code);
    }
}

#[tokio::test]
async fn a_dropped_connection_gives_no_answer_and_stores_nothing() {
    let served = Served::start(&mut kubefake(&["serve", "--token", "chosen"]));
    on_create(&served, json!({"do": "dropConnection"}));
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let request = http::Request::post(CONFIG_MAPS).header("Authorization", "Bearer chosen");
        let request = request.body(r#"{"metadata": {"name": "a"}}"#.into()).unwrap();
        assert!(served.remote().connect(protocol).await.unwrap().send(request).await.is_err(), "{protocol:?}");
    }
    assert_eq!(names(&served.remote()).await, json!([]));
}

#[tokio::test]
async fn watch_faults_lose_events_add_them_and_expire_history() {
    let served = start();
    let remote = served.remote();
    let watch =
        async |rest: &str| open(&remote, Protocol::Http1, &format!("GET {CONFIG_MAPS}?watch=1{rest}"), "").await;
    let events =
        async |watch: http::Response<Body>| lines(str::from_utf8(&watch.collect().await.unwrap().to_bytes()).unwrap());
    let first = watch("").await;
    let id = control(&served, &["watch-fault", "add", r#"{"match": {"resource": "configmaps"}, "do": "lose"}"#]);
    let (_, lost) = ask(&remote, &format!("POST {CONFIG_MAPS}"), r#"{"metadata": {"name": "lost"}}"#).await;
    control(&served, &["watch-fault", "remove", &id]);
    create(&remote, "seen").await;
    let ending = r#"{"match": {}, "event": {"type": "ERROR", "object": {"code": 500}}}"#;
    assert_eq!(control(&served, &["watch-fault", "inject", ending]), "1");
    let [seen, error] = &events(first).await[..] else { panic!("expected two events") };
    assert_eq!((&seen["object"]["metadata"]["name"], &error["object"]["code"]), (&json!("seen"), &json!(500)));

    control(&served, &["expire"]);
    let resumed = watch(&format!("&resourceVersion={}", lost["metadata"]["resourceVersion"].as_str().unwrap())).await;
    assert_eq!(events(resumed).await[0]["object"]["code"], 410);
}

#[test]
fn the_example_of_the_manual_runs() {
    let manual = include_str!("../../../docs/control-api.md");
    let script = manual.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let script = format!("kubefake() {{ \"$BINARY\" \"$@\"; }}\n{script}");
    let folder = tempfile::tempdir().unwrap();
    let mut run = kubefake(&["run", "--", "sh", "-ec", &script]);
    let output = run.env("BINARY", env!("CARGO_BIN_EXE_kubefake")).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
