//! The API over HTTP: an axum router that turns requests into verbs, and their answers into responses.

mod accept;
mod discovery;
mod document;
mod endpoints;
mod health;
mod listing;
mod openapi;
mod pipe;
mod render;
mod resources;
mod streams;
mod table;
pub(crate) mod websocket;

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Response},
    routing::any,
};
use http::{HeaderValue, Method, StatusCode, Uri, header, request::Parts};
use http_body_util::{BodyExt, LengthLimitError, Limited};
pub use pipe::serve_upgrade;

use crate::{ApiError, Cluster, Result, Str, User, access, value::json};

pub(crate) const MAX_BODY_BYTES: usize = 3 << 20;

/// Whose request this is, and for which cluster. Whatever stands in front of the [`router`] puts one in each
/// request's extensions.
#[derive(Clone)]
pub struct Caller {
    /// The cluster that answers.
    pub cluster: Cluster,
    /// Who asks.
    pub user: User,
    /// The name by which reactors and the action log know the client.
    pub client: Str,
}

impl Caller {
    /// Takes a request's caller out of it, as the user that it impersonates if it does.
    fn take(parts: &mut Parts) -> Result<Caller> {
        let mut caller = parts.extensions.remove::<Caller>().ok_or_else(ApiError::unauthorized)?;
        if let Some(user) = access::impersonate(&caller.cluster, &caller.user, &parts.headers)? {
            caller.user = user;
        }
        Ok(caller)
    }
}

/// The Kubernetes API. It holds no state and needs no socket: each request brings its [`Caller`].
pub fn router() -> Router {
    Router::new()
        .route("/api/{version}/{*rest}", any(resources::serve))
        .route("/apis/{group}/{version}/{*rest}", any(resources::serve))
        .fallback(endpoints::serve)
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<bytes::Bytes> {
    match Limited::new(body, limit).collect().await {
        // A copy, since the action log keeps it, and a slice would keep the connection's whole read buffer.
        Ok(collected) => Ok(bytes::Bytes::copy_from_slice(&collected.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Err(ApiError::too_large(format_args!("limit is {limit}"))),
        Err(error) => Err(ApiError::bad_request(error)),
    }
}

/// The response to a request, which is one line of the request log.
pub(crate) fn logged(method: &Method, uri: &Uri, outcome: Result<Response>) -> Response {
    let response = outcome.unwrap_or_else(IntoResponse::into_response);
    tracing::debug!("{method} {uri} {}", response.status().as_u16());
    response
}

pub(crate) fn respond(code: u16, content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Marks a response that a socket must not send: its connection is to be closed instead.
#[derive(Clone)]
pub(crate) struct HangUp;

/// A response that never arrives whole.
pub(crate) fn hang_up() -> Response {
    let broken = futures::stream::iter([Err::<Vec<u8>, _>(std::io::Error::from(std::io::ErrorKind::ConnectionReset))]);
    let mut response = Response::new(Body::from_stream(broken));
    response.extensions_mut().insert(HangUp);
    response
}

/// What the real server says of a path outside its API groups.
pub(crate) fn page_not_found() -> Response {
    respond(404, "text/plain; charset=utf-8", "404 page not found\n")
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let response = respond(self.code, "application/json", json::to_vec(&self.to_status()));
        render::with_retry_after(response, &self)
    }
}
