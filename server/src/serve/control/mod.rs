//! The control API under `/kubefake/v1`: what a Rust test can do to its fake, for tests in any language.

mod clusters;
mod faults;
mod state;

use std::{collections::BTreeMap, sync::Arc};

use axum::{extract::Request, response::Response};
use bytes::Bytes;
use http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use super::{ClientCertificate, clusters::Hosted, endpoint::Site};
use crate::{
    ApiError, Media, Result, Snapshot, Str, Value,
    http::{MAX_BODY_BYTES, logged, read_body, respond},
    value::json,
};

pub(super) const PREFIX: &str = "/kubefake/v1/";

/// The most snapshots, reactors and watch faults of one cluster, each.
const MAX_ENTRIES: usize = 1000;

const MAX_FIXTURE_BYTES: usize = 64 << 20;

/// What the control API has set up in one cluster.
#[derive(Default)]
pub(super) struct Controls {
    snapshots: BTreeMap<Str, Snapshot>,
    faults: faults::Faults,
}

/// One request of an administrator.
struct Order<'a> {
    site: &'a Site,
    /// The cluster that the token chose.
    hosted: Arc<Hosted>,
    head: &'a Parts,
    body: Bytes,
}

pub(super) async fn serve(site: &Site, request: Request) -> Response {
    let (head, body) = request.into_parts();
    logged(&head.method, &head.uri, answer(site, &head, body).await)
}

async fn answer(site: &Site, head: &Parts, body: axum::body::Body) -> Result<Response> {
    let hosted = match head.extensions.get() {
        Some(ClientCertificate::Of(user)) => user.is_master().then(|| site.clusters.first.clone()),
        _ => site.clusters.administered(&head.headers),
    };
    let hosted =
        hosted.ok_or_else(|| ApiError::new(403, "Forbidden", "the control API needs the administrator's token"))?;
    let path = head.uri.path().strip_prefix(PREFIX).unwrap_or_default();
    let segments: Vec<_> = path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    let body = read_body(body, if path == "load" { MAX_FIXTURE_BYTES } else { MAX_BODY_BYTES }).await?;
    let order = &Order { site, hosted, head, body };
    match (head.method.as_str(), &segments[..]) {
        ("GET", ["kubeconfig"]) => clusters::kubeconfig(order, None),
        ("GET", ["clusters", name, "kubeconfig"]) => clusters::kubeconfig(order, Some(name)),
        ("POST", ["clusters"]) => Ok(reply(201, &clusters::create(order)?)),
        ("POST", ["reactors"]) => Ok(reply(201, &faults::add_reactor(order)?)),
        ("POST", ["watch-faults"]) => Ok(reply(201, &faults::disrupt_watches(order)?)),
        ("POST", ["reactors", id, "wait"]) => Ok(reply(200, &faults::wait(order, id).await?)),
        ("POST", ["clock"]) => Ok(reply(200, &state::advance(order).await?)),
        (method, path) => Ok(reply(200, &carry_out(order, method, path)?)),
    }
}

/// The orders that are done at once, and answered with 200 and JSON.
fn carry_out(order: &Order<'_>, method: &str, path: &[&str]) -> Result<Value> {
    let hosted = &order.hosted;
    match (method, path) {
        ("GET", ["clusters"]) => clusters::list(order),
        ("DELETE", ["clusters", name]) => clusters::delete(order, name),
        ("POST", ["load"]) => state::load(order),
        ("POST", ["reset"]) => Ok(state::reset(hosted)),
        ("GET", ["snapshots"]) => Ok(state::snapshots(hosted)),
        ("PUT", ["snapshots", name]) => state::take_snapshot(hosted, name),
        ("DELETE", ["snapshots", name]) => state::forget_snapshot(hosted, name),
        ("POST", ["snapshots", name, "restore"]) => state::restore(hosted, name),
        ("GET", ["clock"]) => Ok(state::clock(hosted)),
        ("POST", ["pod-rules"]) => state::add_pod_rules(order),
        ("DELETE", ["pod-rules"]) => Ok(state::clear_pod_rules(hosted)),
        ("GET", ["reactors"]) => Ok(faults::reactors(hosted)),
        ("GET", ["reactors", id]) => faults::reactor(hosted, id),
        ("DELETE", ["reactors", id]) => faults::remove_reactor(hosted, id),
        ("POST", ["reactors", id, "release"]) => faults::release(order, id),
        ("GET", ["watch-faults"]) => Ok(faults::watch_faults(hosted)),
        ("DELETE", ["watch-faults", id]) => faults::end_watch_fault(hosted, id),
        ("POST", ["watch-events"]) => faults::inject_event(order),
        ("POST", ["expire"]) => Ok(faults::expire_history(hosted)),
        ("GET", ["actions"]) => faults::actions(order),
        ("PUT", ["actions"]) => faults::set_logging(order),
        ("DELETE", ["actions"]) => Ok(faults::clear_actions(hosted)),
        _ => Err(ApiError::new(404, "NotFound", format_args!("the control API has no {method} {}", path.join("/")))),
    }
}

fn reply(code: u16, body: &Value) -> Response {
    respond(code, Media::Json.as_str(), [json::to_vec(body), b"\n".into()].concat())
}

impl Order<'_> {
    /// The body as JSON, whatever its `Content-Type`. An empty one is `{}`.
    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(if self.body.is_empty() { b"{}" } else { &self.body }).map_err(ApiError::bad_request)
    }
}

fn list_of(items: impl IntoIterator<Item = Value>) -> Value {
    crate::value!({"items": items.into_iter().collect::<Value>()})
}

fn check_room(held: usize, what: &str) -> Result<()> {
    let full = || ApiError::new(403, "Forbidden", format_args!("a cluster holds at most {MAX_ENTRIES} {what}"));
    if held < MAX_ENTRIES { Ok(()) } else { Err(full()) }
}
