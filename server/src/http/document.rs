//! Serving a document that clients cache.

use axum::{body::Body, response::Response};
use http::{HeaderMap, HeaderValue, header};

use super::respond;
use crate::kinds::Document;

/// The `Accept` header. Without one, anything will do.
pub(super) fn accept(headers: &HeaderMap) -> &str {
    headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).filter(|text| !text.is_empty()).unwrap_or("*/*")
}

/// The document, or a 304 if the client has it already.
pub(super) fn serve(document: Document, content_type: &'static str, headers: &HeaderMap) -> Response {
    let tag = HeaderValue::try_from(format!("\"{:016X}\"", document.hash)).expect("hex digits make a header");
    let mut response = if headers.get(header::IF_NONE_MATCH) == Some(&tag) {
        respond(304, content_type, Body::empty())
    } else {
        respond(200, content_type, document.body)
    };
    let headers = response.headers_mut();
    headers.insert(header::ETAG, tag);
    headers.insert(header::VARY, HeaderValue::from_static("Accept"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    response
}
