//! Discovery: which groups, versions and resources a cluster serves, in the legacy and the aggregated form.

use std::cmp::Reverse;

use axum::response::Response;
use http::{HeaderMap, Uri, header};

use super::{accept::Range, document, page_not_found, respond};
use crate::{
    ApiError, Map, Media, Result, Str, Value, Verb, catalog,
    kinds::{Kind, Registry},
    resource::{api_version, split_api_version},
    value,
    value::{json, yaml},
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// A group's versions, the preferred one first, each with its kinds.
pub(super) struct Group<'a> {
    pub name: &'a str,
    pub versions: Vec<(&'a str, Vec<&'a Kind>)>,
}

/// The built-in groups in the real server's order, and then the custom ones by name.
pub(super) fn groups(registry: &Registry) -> Vec<Group<'_>> {
    let mut kinds: Vec<&Kind> = registry.served().map(|kind| &**kind).collect();
    let built_in: Vec<&Str> = kinds.iter().filter(|kind| !kind.is_custom()).map(|kind| &kind.group).collect();
    kinds.sort_by_cached_key(|&kind| {
        let place = built_in.iter().position(|group| **group == kind.group).unwrap_or(usize::MAX);
        (place, &kind.group, Reverse(crate::resource::version_rank(&kind.version)), &kind.version, &kind.plural)
    });
    let mut groups = Vec::new();
    for kinds in kinds.chunk_by(|a, b| a.group == b.group) {
        let versions = kinds.chunk_by(|a, b| a.version == b.version);
        let versions = versions.map(|kinds| (kinds[0].version.as_str(), kinds.to_vec())).collect();
        groups.push(Group { name: &kinds[0].group, versions });
    }
    groups
}

pub(super) fn core_group(registry: &Registry, uri: &Uri, headers: &HeaderMap) -> Result<Response> {
    let Format::Legacy(media) = Format::negotiate(headers, true)? else {
        return Ok(aggregated(registry, true, headers));
    };
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let address = uri.authority().map(|authority| authority.as_str()).or(host).unwrap_or_default();
    let addresses = value!([{"clientCIDR": "0.0.0.0/0", "serverAddress": address}]);
    Ok(legacy(media, &value!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses})))
}

pub(super) fn named_groups(registry: &Registry, headers: &HeaderMap) -> Result<Response> {
    let Format::Legacy(media) = Format::negotiate(headers, true)? else {
        return Ok(aggregated(registry, false, headers));
    };
    let groups: Value = groups(registry).iter().filter(|group| !group.name.is_empty()).map(legacy_group).collect();
    Ok(legacy(media, &value!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})))
}

pub(super) fn group(registry: &Registry, name: &str, headers: &HeaderMap) -> Result<Response> {
    let Some(mut group) = groups(registry).iter().find(|group| group.name == name).map(legacy_group) else {
        return Ok(page_not_found());
    };
    group.set("kind", "APIGroup").set("apiVersion", "v1");
    Ok(legacy(Format::legacy(headers)?, &group))
}

pub(super) fn group_version(registry: &Registry, group: &str, version: &str, headers: &HeaderMap) -> Result<Response> {
    let kinds = registry.served().filter(|kind| kind.group == group && kind.version == version);
    let resources: Value = kinds.flat_map(|kind| legacy_resources(kind)).collect();
    if resources.is_empty() {
        return if registry.is_built_in_group(group) { Err(ApiError::no_such_path()) } else { Ok(page_not_found()) };
    }
    let mut list =
        value!({"kind": "APIResourceList", "groupVersion": api_version(group, version), "resources": resources});
    if !group.is_empty() {
        list.set("apiVersion", "v1");
    }
    Ok(legacy(Format::legacy(headers)?, &list))
}

enum Format {
    Legacy(Media),
    Aggregated,
}

impl Format {
    fn negotiate(headers: &HeaderMap, has_aggregated: bool) -> Result<Format> {
        let ranges = Range::all(document::accept(headers));
        let offered = |range: &Range<'_>| match (range.media()?, ["as", "g", "v"].map(|name| range.parameter(name))) {
            (media @ (Media::Json | Media::Yaml), [None, None, None]) => Some(Format::Legacy(media)),
            (Media::Json, [Some("APIGroupDiscoveryList"), Some("apidiscovery.k8s.io"), Some("v2")]) => {
                has_aggregated.then_some(Format::Aggregated)
            }
            _ => None,
        };
        ranges.iter().find_map(offered).ok_or_else(|| {
            if ranges.iter().any(|range| range.media() == Some(Media::Protobuf)) {
                return ApiError::unimplemented("discovery as protobuf");
            }
            let formats = [Media::Json, Media::Yaml, Media::Protobuf].map(Media::as_str).join(", ");
            ApiError::new(406, "NotAcceptable", format_args!("only the following media types are accepted: {formats}"))
        })
    }

    fn legacy(headers: &HeaderMap) -> Result<Media> {
        Ok(if let Format::Legacy(media) = Format::negotiate(headers, false)? { media } else { Media::Json })
    }
}

fn legacy(media: Media, value: &Value) -> Response {
    let body = if media == Media::Yaml { yaml::to_string(value).into_bytes() } else { json::to_vec(value) };
    respond(200, media.as_str(), body)
}

fn legacy_group(group: &Group<'_>) -> Value {
    let entry = |version: &str| value!({"groupVersion": api_version(group.name, version), "version": version});
    let versions: Vec<Value> = group.versions.iter().map(|(version, _)| entry(version)).collect();
    value!({"name": group.name, "preferredVersion": versions.first(), "versions": versions})
}

/// The entries of a resource and of its subresources.
fn legacy_resources(kind: &Kind) -> Vec<Value> {
    let entry = |name: &str, singular: &str, of_kind: &str, allowed: &[Verb]| value!({"name": name, "singularName": singular, "namespaced": kind.namespaced, "kind": of_kind, "verbs": verbs(allowed)});
    let mut main = entry(&kind.plural, &kind.singular, &kind.kind, &kind.verbs);
    add_aliases(main.map_mut(), kind);
    if let Some(hash) = catalog::storage_version_hash(&kind.form.api_version, &kind.plural) {
        main.set("storageVersionHash", hash);
    }
    let mut entries = vec![main];
    for subresource in &kind.subresources {
        let mut entry =
            entry(&format!("{}/{}", kind.plural, subresource.name), "", &subresource.kind, &subresource.verbs);
        if subresource.api_version != kind.form.api_version {
            let (group, version) = split_api_version(&subresource.api_version);
            entry.set("group", group).set("version", version);
        }
        entries.push(entry);
    }
    entries
}

fn aggregated(registry: &Registry, is_core: bool, headers: &HeaderMap) -> Response {
    let document = registry.document(if is_core { "/api" } else { "/apis" }, || {
        let groups = groups(registry);
        let items: Value =
            groups.iter().filter(|group| group.name.is_empty() == is_core).map(aggregated_group).collect();
        json::to_vec(&value!({
            "kind": "APIGroupDiscoveryList",
            "apiVersion": "apidiscovery.k8s.io/v2",
            "metadata": {},
            "items": items,
        }))
    });
    document::serve(document, AGGREGATED, headers)
}

fn aggregated_group(group: &Group<'_>) -> Value {
    let version = |(version, kinds): &(&str, Vec<&Kind>)| {
        let resources: Value = kinds.iter().map(|kind| aggregated_resource(kind)).collect();
        value!({"version": *version, "resources": resources, "freshness": "Current"})
    };
    let metadata = if group.name.is_empty() { value!({}) } else { value!({"name": group.name}) };
    value!({"metadata": metadata, "versions": group.versions.iter().map(version).collect::<Value>()})
}

fn aggregated_resource(kind: &Kind) -> Value {
    let response_kind = |api_version: &Str, name: &Str| {
        let is_implied = *api_version == kind.form.api_version && !kind.is_custom();
        let (group, version) = if is_implied { ("", "") } else { split_api_version(api_version) };
        value!({"group": group, "version": version, "kind": name})
    };
    let mut resource = value!({
        "resource": &kind.plural,
        "singularResource": &kind.singular,
        "responseKind": response_kind(&kind.form.api_version, &kind.kind),
        "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
        "verbs": verbs(&kind.verbs),
    });
    add_aliases(resource.map_mut(), kind);
    for subresource in &kind.subresources {
        let response_kind = response_kind(&subresource.api_version, &subresource.kind);
        let entry = value!({"subresource": &subresource.name, "responseKind": response_kind, "verbs": verbs(&subresource.verbs)});
        resource.push("subresources", entry);
    }
    resource
}

fn add_aliases(entry: &mut Map, kind: &Kind) {
    for (key, names) in [("shortNames", &kind.short_names), ("categories", &kind.categories)] {
        if !names.is_empty() {
            entry.insert(key, names.clone());
        }
    }
}

fn verbs(verbs: &[Verb]) -> Value {
    verbs.iter().map(|verb| verb.as_str()).collect()
}
