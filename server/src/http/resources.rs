//! Requests for resources: from method and path to a verb, and back.

use axum::{extract::Request as HttpRequest, response::Response};
use http::{HeaderValue, Method, header, request::Parts};
use percent_encoding::percent_decode_str;

use super::{
    Caller, MAX_BODY_BYTES, accept::Accepted, logged, page_not_found, read_body, render::Renderer, websocket::Upgrade,
};
use crate::{
    ApiError, Body, Media, Origin, Payload, Query, Reply, Request, Result, Str, Verb, go::quote,
    validation::formats::go_duration, verbs,
};

pub(super) async fn serve(request: HttpRequest) -> Response {
    let (mut parts, body) = request.into_parts();
    let outcome = answer(&mut parts, body).await;
    logged(&parts.method, &parts.uri, outcome)
}

async fn answer(parts: &mut Parts, body: axum::body::Body) -> Result<Response> {
    let caller = Caller::take(parts)?;
    let mut request = read_head(parts, &caller)?;
    if request.verb.is_write() {
        request.body = Body::Bytes(read_body(body, MAX_BODY_BYTES).await?);
    }
    let kind = verbs::resolve(&caller.cluster, &request).ok();
    let is_foreign = kind.is_none() && !caller.cluster.registry().is_built_in_group(&request.group);
    let accepted = Accepted::negotiate(text(parts, header::ACCEPT), &request, kind.as_deref())
        .or_else(|fault| crate::access::authorize(&caller.cluster, &request, request.verb).and(Err(fault)))?;
    let renderer = Renderer::new(accepted, &request, kind, &caller.cluster);

    let upgrade = if request.verb == Verb::Watch { Upgrade::offered(parts) } else { None };
    let answer = caller.cluster.handle(request).await;
    let mut response = match answer.result {
        Err(error) if is_foreign && error == ApiError::no_such_path() => page_not_found(),
        Ok(Reply { payload: Payload::Watch(watch), .. }) if let Some(upgrade) = upgrade => {
            renderer.send(watch, upgrade)
        }
        result => super::streams::upgrade(parts, renderer.render(result))?,
    };
    response.headers_mut().extend(answer.warnings.iter().filter_map(|text| Some((header::WARNING, warning(text)?))));
    Ok(response)
}

fn text(parts: &Parts, name: header::HeaderName) -> &str {
    parts.headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
}

/// Reads `/apis/GROUP/VERSION/[watch/][namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]]`.
fn read_head(parts: &Parts, caller: &Caller) -> Result<Request> {
    let path = percent_decode_str(parts.uri.path()).decode_utf8_lossy();
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let (group, version, rest) = match segments.as_slice() {
        ["api", version, rest @ ..] => ("", *version, rest),
        ["apis", group, version, rest @ ..] => (*group, *version, rest),
        _ => return Err(ApiError::no_such_path()),
    };
    let (has_watch_prefix, rest) = if let ["watch", rest @ ..] = rest { (true, rest) } else { (false, rest) };
    let (namespace, rest) = match rest {
        ["namespaces", _, "status" | "finalize"] if group.is_empty() => ("", rest),
        ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
        _ => ("", rest),
    };
    let (resource, name, subresource) = match *rest {
        [resource] => (resource, "", ""),
        [resource, name] => (resource, name, ""),
        [resource, name, subresource] | [resource, name, subresource @ "proxy", ..] => (resource, name, subresource),
        _ => return Err(ApiError::no_such_path()),
    };
    let query = Query::parse(parts.uri.query().unwrap_or_default());
    if let Some(timeout) = query.get("timeout").filter(|text| !text.is_empty() && go_duration(text).is_none()) {
        let why = format!("invalid timeout specified in the request URL - time: invalid duration {}", quote(timeout));
        return Err(ApiError::bad_request(why));
    }
    let verb = match (&parts.method, name.is_empty()) {
        (&Method::GET, _) if has_watch_prefix => Verb::Watch,
        _ if has_watch_prefix => return Err(ApiError::method_not_allowed()),
        (&Method::GET, true) if query.flag("watch") == Some(true) => Verb::Watch,
        (&Method::GET, true) => Verb::List,
        (&Method::GET, false) => Verb::Get,
        (&Method::POST, _) => Verb::Create,
        (&Method::PUT, _) => Verb::Update,
        (&Method::PATCH, _) => Verb::Patch,
        (&Method::DELETE, true) => Verb::DeleteCollection,
        (&Method::DELETE, false) => Verb::Delete,
        _ => return Err(ApiError::method_not_allowed()),
    };
    let [group, version, resource, subresource, namespace, name] =
        [group, version, resource, subresource, namespace, name].map(Str::new);
    Ok(Request {
        verb,
        group,
        version,
        resource,
        subresource,
        proxy_path: rest.get(3..).map_or_else(Str::default, |below| below.join("/").into()),
        namespace,
        name,
        query,
        media: Some(text(parts, header::CONTENT_TYPE))
            .filter(|named| !named.is_empty())
            .map_or(Media::Json, Media::named),
        body: Body::Bytes(bytes::Bytes::new()),
        user: caller.user.clone(),
        client: caller.client.clone(),
        user_agent: text(parts, header::USER_AGENT).into(),
        origin: Origin::Client,
    })
}

/// A `Warning` header. Like the real server, it drops a text with control characters rather than send them.
fn warning(text: &str) -> Option<HeaderValue> {
    let quoted = text.replace('\\', "\\\\").replace('"', "\\\"");
    HeaderValue::try_from(format!("299 - \"{quoted}\"")).ok().filter(|_| !text.contains(char::is_control))
}
