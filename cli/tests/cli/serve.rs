//! `kubefake serve`.

use std::{
    fs,
    io::{self, Write},
    net::TcpStream,
    os::unix::fs::{PermissionsExt, symlink},
    process::Stdio,
};

use futures::StreamExt;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use kubefake_tests::Protocol;
use rustix::process::Signal;
use tokio_tungstenite::{WebSocketStream, tungstenite::protocol::Role};

use crate::process::{CONFIG_MAPS, Served, ask, failure, kubefake, open, open_with};

#[tokio::test]
async fn watches_stream_over_both_protocols_and_do_not_delay_the_exit() {
    for (protocol, signal) in [(Protocol::Http1, Signal::INT), (Protocol::Http2, Signal::TERM)] {
        let mut served = Served::start(&mut kubefake(&["serve"]));
        let remote = served.remote();
        let mut watch = open(&remote, protocol, &format!("GET {CONFIG_MAPS}?watch=true"), "").await;
        assert_eq!(ask(&remote, &format!("POST {CONFIG_MAPS}"), r#"{"metadata":{"name":"a"}}"#).await.0, 201);
        let event = watch.frame().await.unwrap().unwrap().into_data().unwrap();
        assert!(event.starts_with(br#"{"type":"ADDED""#), "{event:?}");
        assert_eq!(served.process.stop(signal).code(), Some(0));
        assert!(!served.kubeconfig.exists());
    }
}

#[tokio::test]
async fn a_watch_over_a_websocket_sends_each_event_as_a_message() {
    let served = Served::start(&mut kubefake(&["serve"]));
    let remote = served.remote();
    for name in ["a", "b"] {
        ask(&remote, &format!("POST {CONFIG_MAPS}"), &format!(r#"{{"metadata":{{"name":"{name}"}}}}"#)).await;
    }
    let cases: [(_, &[u8]); 2] =
        [("application/json", br#"{"type":"ADDED""#), ("application/vnd.kubernetes.protobuf", b"\x0a\x05ADDED")];
    for (media, start) in cases {
        // The key and its proof are the example of RFC 6455.
        let offer = http::Request::builder()
            .header("Accept", media)
            .header("Connection", "Upgrade")
            .header("Upgrade", "websocket")
            .header("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==");
        let response = open_with(&remote, Protocol::Http1, &format!("GET {CONFIG_MAPS}?watch=1"), offer, "").await;
        assert_eq!(response.headers()["Sec-WebSocket-Accept"], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
        let connection = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
        let mut socket = WebSocketStream::from_raw_socket(connection, Role::Client, None).await;
        for _ in 0..2 {
            let message = socket.next().await.unwrap().unwrap();
            assert_eq!(message.is_text(), media == "application/json");
            assert!(message.into_data().starts_with(start), "{media}");
        }
    }
}

#[test]
fn health_succeeds_only_while_the_server_is_up() {
    let mut served = Served::start(&mut kubefake(&["serve"]));
    let mut health = kubefake(&["health", "--listen", &served.remote().address.to_string()]);
    assert!(health.output().unwrap().status.success());
    served.process.stop(Signal::TERM);
    assert!(failure(&mut health).contains("cannot reach"));
}

#[tokio::test]
async fn a_long_selector_fits_in_a_request_of_either_protocol() {
    let served = Served::start(&mut kubefake(&["serve"]));
    let values: Vec<_> = (0..3000).map(|number| format!("value-{number}")).collect();
    let line = format!("GET {CONFIG_MAPS}?labelSelector=a+in+({})", values.join(","));
    for protocol in [Protocol::Http1, Protocol::Http2] {
        assert_eq!(open(&served.remote(), protocol, &line, "").await.status(), 200, "{protocol:?}");
    }
}

#[tokio::test]
async fn only_the_token_opens_the_cluster() {
    let served = Served::start(kubefake(&["serve"]).env("KUBEFAKE_TOKEN", "chosen"));
    let mut remote = served.remote();
    assert!(remote.address.ip().is_loopback());
    for (token, code) in [(Some("chosen"), 200), (Some("chose"), 401), (Some("chosen2"), 401), (None, 403)] {
        remote.token = token.map(String::from);
        assert_eq!(ask(&remote, "GET /api/v1/secrets", "").await.0, code, "with {token:?}");
    }
    assert_eq!(ask(&remote, "GET /readyz", "").await, (200, "ok".into()));
}

#[tokio::test]
async fn a_seed_repeats_uids_and_never_tokens() {
    let mut seen = Vec::new();
    for _ in 0..2 {
        let served = Served::start(&mut kubefake(&["serve", "--seed", "7"]));
        let (_, made) = ask(&served.remote(), &format!("POST {CONFIG_MAPS}"), r#"{"metadata":{"name":"a"}}"#).await;
        seen.push((made["metadata"]["uid"].as_str().unwrap().to_owned(), served.remote().token));
    }
    assert_eq!(seen[0].0, seen[1].0);
    assert_ne!(seen[0].1, seen[1].1);
}

#[test]
fn plain_http_is_served_only_when_asked_for() {
    for (arguments, answered) in [(&["serve"][..], false), (&["serve", "--insecure-http"], true)] {
        let served = Served::start(&mut kubefake(arguments));
        let config = kube::config::Kubeconfig::read_from(&served.kubeconfig).unwrap();
        let server: http::Uri = config.clusters[0].cluster.clone().unwrap().server.unwrap().parse().unwrap();
        let mut stream = TcpStream::connect(server.authority().unwrap().as_str()).unwrap();
        stream.write_all(b"GET /api/v1/secrets HTTP/1.0\r\n\r\n").unwrap();
        let reply = io::read_to_string(stream).unwrap_or_default();
        assert_eq!(reply.starts_with("HTTP/1.0 200"), answered, "{arguments:?}");
    }
}

#[tokio::test]
async fn requests_are_logged_only_when_asked_for() {
    for (arguments, logged) in [(&["serve"][..], false), (&["serve", "-v"], true)] {
        let mut served = Served::start(kubefake(arguments).stderr(Stdio::piped()));
        let remote = served.remote();
        ask(&remote, &format!("GET {CONFIG_MAPS}/absent"), "").await;
        ask(&remote, "GET /version", "").await;
        served.process.stop(Signal::TERM);
        let log = io::read_to_string(served.process.0.stderr.take().unwrap()).unwrap();
        assert_eq!(log.lines().any(|line| line.contains("configmaps/absent") && line.contains("404")), logged, "{log}");
        assert_eq!(log.contains("GET /version 200"), logged, "{log}");
        assert!(!log.contains(&remote.token.unwrap()));
    }
}

#[test]
fn the_kubeconfig_is_private_and_replaces_an_empty_file_or_a_stale_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it's a kubeconfig");
    fs::write(&path, "").unwrap();
    let mut crashed = Served::start(kubefake(&["serve", "--kubeconfig"]).arg(&path));
    crashed.process.stop(Signal::KILL);
    let stale = crashed.remote().token;

    let served = Served::start(kubefake(&["serve", "--kubeconfig"]).arg(&path));
    assert_eq!(served.kubeconfig, path);
    assert_ne!(served.remote().token, stale);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_kubeconfig_of_someone_else_is_left_alone() {
    let home = tempfile::tempdir().unwrap();
    let theirs = "apiVersion: v1\nkind: Config\nclusters: [{name: work, cluster: {server: 'https://work.example'}}]\n";
    fs::create_dir(home.path().join(".kube")).unwrap();
    fs::write(home.path().join("theirs"), theirs).unwrap();
    symlink("theirs", home.path().join("link")).unwrap();
    let cases = [("theirs", "did not write"), ("link", "not a regular file"), (".kube/config", "default kubeconfig")];
    for (path, reason) in cases {
        let error = failure(kubefake(&["serve", "--kubeconfig", path]).current_dir(&home).env("HOME", home.path()));
        assert!(error.contains(reason), "{error}");
    }
    assert_eq!(fs::read_to_string(home.path().join("link")).unwrap(), theirs);
    assert!(!home.path().join(".kube/config").exists());
}

#[test]
fn a_port_in_use_is_an_error() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert!(failure(&mut kubefake(&["serve", "--listen", &address])).contains(&address));
}
