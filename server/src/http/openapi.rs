//! The `/openapi` endpoints.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::{body::Body, response::Response};
use http::HeaderMap;

use super::{accept::Range, discovery::groups, document, respond};
use crate::{
    ApiError, KubernetesVersion, Map, Media, Result,
    kinds::{Kind, Registry},
    openapi::{self, Published, group_version_path},
    value,
    value::json,
};

const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";

pub(super) fn v2(registry: &Registry, version: KubernetesVersion, headers: &HeaderMap) -> Response {
    let media_type = match offered(headers, "v2").next() {
        Some(Media::Protobuf) => V2_PROTOBUF,
        Some(json) => json.as_str(),
        None => return empty(406),
    };
    let document = registry.document(media_type, || {
        let resources = published(registry.served().map(|kind| &**kind));
        match media_type {
            V2_PROTOBUF => openapi::v2_protobuf(&resources, version),
            _ => json::to_vec(&openapi::v2(&resources, version)),
        }
    });
    document::serve(document, media_type, headers)
}

pub(super) fn v3_index(registry: &Registry, version: KubernetesVersion, headers: &HeaderMap) -> Response {
    let document = registry.document("/openapi/v3", || {
        let versions = groups(registry).into_iter().flat_map(|group| group.versions);
        let paths = versions.map(|(_, kinds)| {
            let path = group_version_path(kinds[0]);
            let url = format!("/openapi/v3/{path}?hash={:016X}", hash_of_sources(&published(kinds), version));
            (path, value!({"serverRelativeURL": url}))
        });
        json::to_vec(&value!({"paths": paths.collect::<Map>()}))
    });
    document::serve(document, Media::Json.as_str(), headers)
}

pub(super) fn v3(registry: &Registry, version: KubernetesVersion, path: &str, headers: &HeaderMap) -> Result<Response> {
    let api_version = path.split_once('/').map_or("", |(_, api_version)| api_version);
    let kinds =
        registry.served().filter(|kind| kind.form.api_version == api_version && group_version_path(kind) == path);
    let resources = published(kinds.map(|kind| &**kind));
    if resources.is_empty() {
        return Ok(empty(404));
    }
    if !offered(headers, "v3").any(|media| media == Media::Json) {
        let wants_protobuf = offered(headers, "v3").next().is_some();
        return if wants_protobuf { Err(ApiError::unimplemented("OpenAPI v3 as protobuf")) } else { Ok(empty(406)) };
    }
    let document = registry.document(path, || json::to_vec(&openapi::v3(&resources, version)));
    Ok(document::serve(document, Media::Json.as_str(), headers))
}

/// The formats that the client accepts a document of this OpenAPI version in, the most wanted first.
fn offered(headers: &HeaderMap, version: &str) -> impl Iterator<Item = Media> {
    Range::all(document::accept(headers)).into_iter().filter_map(move |range| {
        let suffix = range.name.strip_prefix("application/com.github.proto-openapi.spec.");
        match suffix.and_then(|suffix| suffix.strip_prefix(version)) {
            Some("@v1.0+protobuf" | ".v1.0+protobuf") => Some(Media::Protobuf),
            _ => range.media().filter(|media| *media == Media::Json),
        }
    })
}

fn empty(code: u16) -> Response {
    respond(code, "text/plain; charset=utf-8", Body::empty())
}

fn published<'a>(kinds: impl IntoIterator<Item = &'a Kind>) -> Vec<Published<'a>> {
    let crd_version = |kind: &'a Kind| kind.custom.as_ref().map(|custom| custom.version(&kind.version));
    kinds.into_iter().map(|kind| Published { resource: kind, crd_version: crd_version(kind) }).collect()
}

/// A hash that changes with a document, found without writing it.
fn hash_of_sources(resources: &[Published<'_>], version: KubernetesVersion) -> u64 {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), version).hash(&mut hasher);
    for Published { resource, crd_version } in resources {
        (&resource.group, &resource.version, &resource.plural, &resource.kind, resource.namespaced).hash(&mut hasher);
        crd_version.map(json::to_vec).hash(&mut hasher);
    }
    hasher.finish()
}
