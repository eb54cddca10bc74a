//! The server stays right under random histories, races and bad input.

mod history;
mod parsers;
mod races;
mod scale;

use axum::{body::Body, response::Response};
use futures::FutureExt;
use kubefake_server::{Caller, Cluster, Event, Payload, Request, Result, User, Value, Verb, Watch, router, value};
use tower::ServiceExt;

fn config_maps(verb: Verb) -> Request {
    Request::new(verb, "v1", "configmaps").within("default")
}

fn send(cluster: &Cluster, request: Request) -> Result<Value> {
    cluster.handle_now(request).map(|reply| reply.to_value())
}

/// Sends an HTTP request as the administrator.
async fn over_http(cluster: &Cluster, request: http::request::Builder, body: Body) -> Response {
    let caller = Caller { cluster: cluster.clone(), user: User::admin(), client: "".into() };
    router().oneshot(request.extension(caller).body(body).unwrap()).await.unwrap()
}

fn create(cluster: &Cluster, name: &str) -> Result<Value> {
    send(cluster, config_maps(Verb::Create).sending(value!({"metadata": {"name": name}})))
}

fn revision(object: &Value) -> u64 {
    object.at("metadata.resourceVersion").str().parse().unwrap()
}

fn watch(cluster: &Cluster, request: Request) -> Box<Watch> {
    match cluster.handle_now(request).unwrap().payload {
        Payload::Watch(watch) => watch,
        _ => panic!("a watch was asked for"),
    }
}

/// The events that a watch has ready, each as its type and its object.
fn drain(watch: &mut Watch) -> Vec<(&'static str, Value)> {
    let batches = std::iter::from_fn(|| tokio::task::unconstrained(watch.next()).now_or_never().flatten());
    let describe = |event| match event {
        Event::Added(object) => ("ADDED", object.to_value()),
        Event::Modified(object) => ("MODIFIED", object.to_value()),
        Event::Deleted(object) => ("DELETED", object.to_value()),
        Event::Bookmark(bookmark) => ("BOOKMARK", bookmark),
        Event::Error(error) => ("ERROR", error.to_status()),
    };
    batches.flatten().map(describe).collect()
}
