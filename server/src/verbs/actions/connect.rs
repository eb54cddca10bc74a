//! `pods/exec`, `pods/attach` and `pods/portforward`, up to the point where the connection changes protocol.

use std::{collections::BTreeMap, slice};

use axum::response::IntoResponse;

use super::container;
use crate::{
    ApiError, Output, Payload, Query, Reply, Result, Str, Value,
    go::{self, quote},
    kinds::pod,
    pod_rules::Port,
    verbs::Call,
};

/// Each port takes two of a WebSocket's 256 channels.
const MAX_PORTS: usize = 127;

/// What is to be said once the connection is upgraded. It rides on the response for a client that does not upgrade.
#[derive(Clone)]
pub(crate) enum Session {
    Process(Output, Streams),
    Forward { asked: Vec<u16>, listening: BTreeMap<u16, Port> },
}

/// The streams that a client asks for.
#[derive(Clone, Copy)]
pub(crate) struct Streams {
    pub stdin: bool,
    pub stdout: bool,
    pub stderr: bool,
    pub tty: bool,
}

pub(super) async fn process(call: &Call<'_>) -> Result<Reply> {
    let query = &call.request.query;
    let [stdin, stdout, stderr, tty] = ["stdin", "stdout", "stderr", "tty"].map(|name| query.flag(name) == Some(true));
    let is_exec = call.request.subresource == "exec";
    let words: Vec<Str> = query.all("command").map(Str::new).collect();
    let pod = container::pod(call)?;
    let container = container::named(call, &pod)?;
    let script = call.cluster.script(&pod, slice::from_ref(container));
    let output = if is_exec { script.command(&words) } else { script.attachment() };
    check_host(call, &pod, output.is_some())?;
    let (name, state) = (quote(container.get("name").str()), container::status(&pod, container).get("state"));
    if pod::is_finished(&pod) || (!state.is_empty() && state.get("running").is_null()) {
        return Err(ApiError::internal(format_args!("unable to upgrade connection: container not found ({name})")));
    }
    if !(stdin || stdout || stderr) {
        return Err(ApiError::bad_request("you must specify at least 1 of stdin, stdout, stderr"));
    }
    let output = output.ok_or_else(|| {
        let deed = if is_exec { format!("running [{}] in", go::quote_all(&words)) } else { "attaching to".into() };
        ApiError::unimplemented(format_args!("{deed} container {name} without a Pod rule that gives the output"))
    })?;
    Ok(offer(Session::Process(output, Streams { stdin, stdout, stderr, tty })))
}

pub(super) async fn forward(call: &Call<'_>) -> Result<Reply> {
    let asked = ports(&call.request.query)?;
    let pod = container::pod(call)?;
    let listening: BTreeMap<_, _> =
        call.cluster.script(&pod, &pod::containers(&pod).cloned().collect::<Vec<_>>()).ports().collect();
    check_host(call, &pod, !listening.is_empty())?;
    Ok(offer(Session::Forward { asked, listening }))
}

fn ports(query: &Query) -> Result<Vec<u16>> {
    let parse = |text: &str| {
        let fault = |error| format!("cannot convert to []int32: {}", go::number_fault("ParseUint", text, &error));
        text.parse().map_err(fault).map_err(ApiError::bad_request)
    };
    let ports: Vec<u16> = query.all("ports").flat_map(|list| list.split(',')).map(parse).collect::<Result<_>>()?;
    match ports.len() {
        ..=MAX_PORTS => Ok(ports),
        _ => Err(ApiError::bad_request(format_args!("at most {MAX_PORTS} ports can be forwarded at once"))),
    }
}

fn check_host(call: &Call<'_>, pod: &Value, is_scripted: bool) -> Result<()> {
    match container::is_hosted(call, pod, is_scripted)? {
        true => Ok(()),
        false => Err(ApiError::bad_request(format_args!("pod {} does not have a host assigned", pod.name()))),
    }
}

fn offer(session: Session) -> Reply {
    let mut response = ApiError::bad_request("Upgrade request required").into_response();
    response.extensions_mut().insert(session);
    Reply { code: 101, payload: Payload::Http(Box::new(response)) }
}
