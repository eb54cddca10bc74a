//! Making and deleting clusters, and their kubeconfigs.

use std::sync::Arc;

use axum::response::Response;
use http::{header::HOST, uri::Authority};
use serde::Deserialize;

use super::{Order, list_of, state};
use crate::{
    ApiError, Cluster, Media, Query, Result, Str, Value,
    http::respond,
    serve::{Kubeconfig, Token, clusters::Clusters},
    value,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wish {
    name: Option<Str>,
    /// The cluster to fork.
    from: Option<Str>,
    /// One of its snapshots, to fork in place of its present state.
    snapshot: Option<Str>,
}

pub(super) fn create(order: &Order<'_>) -> Result<Value> {
    let (clusters, wish) = (all_clusters(order)?, order.read::<Wish>()?);
    let cluster = match (&wish.from, &wish.snapshot) {
        (None, None) => Cluster::new(clusters.first.cluster.options().clone()),
        (Some(from), None) => clusters.get(from)?.cluster.fork(),
        (from, Some(snapshot)) => {
            let source = clusters.get(from.as_ref().unwrap_or(&clusters.first.name))?;
            state::snapshot(&source, snapshot)?.fork()
        }
    };
    let anonymous = as_reached(order)?;
    anonymous.authority.iter().for_each(|pem| cluster.publish_root_certificate(pem));
    let hosted = clusters.add(wish.name, cluster)?;
    let kubeconfig = Kubeconfig { token: hosted.token.clone(), ..anonymous };
    let token = hosted.token.as_ref().map(Token::as_str);
    Ok(value!({"name": &hosted.name, "token": token, "kubeconfig": kubeconfig.to_string()}))
}

pub(super) fn list(order: &Order<'_>) -> Result<Value> {
    Ok(list_of(all_clusters(order)?.names().into_iter().map(|name| value!({"name": name}))))
}

pub(super) fn delete(order: &Order<'_>, name: &str) -> Result<Value> {
    let clusters = if order.hosted.name == name { &order.site.clusters } else { all_clusters(order)? };
    // Resetting ends its watches and held requests, which would otherwise keep it alive.
    state::reset(&*clusters.remove(name)?);
    Ok(value!({}))
}

/// That of the named cluster, or else the caller's own.
pub(super) fn kubeconfig(order: &Order<'_>, name: Option<&str>) -> Result<Response> {
    let token = match name {
        Some(name) => all_clusters(order)?.get(name)?.token.clone(),
        None => order.hosted.token.clone(),
    };
    Ok(respond(200, Media::Yaml.as_str(), Kubeconfig { token, ..as_reached(order)? }.to_string()))
}

/// A test with the token of its own cluster cannot reach those of other tests.
fn all_clusters<'a>(order: &Order<'a>) -> Result<&'a Clusters> {
    let clusters = &order.site.clusters;
    let refusal = || ApiError::new(403, "Forbidden", "managing clusters needs the token of the server's first cluster");
    Arc::ptr_eq(&order.hosted, &clusters.first).then_some(clusters).ok_or_else(refusal)
}

/// A kubeconfig without a token, which names the server as this request did, or as its parameter `host` says. Only
/// the client knows that name, behind a container's published port or service alias.
fn as_reached(order: &Order<'_>) -> Result<Kubeconfig> {
    let query = Query::parse(order.head.uri.query().unwrap_or_default());
    let named = query.get("host").or(order.head.uri.authority().map(Authority::as_str));
    let named = named.or_else(|| order.head.headers.get(HOST)?.to_str().ok()).unwrap_or_default();
    let reached = named.parse::<Authority>().ok().filter(|_| !named.contains('@'));
    let reached = reached.ok_or_else(|| ApiError::bad_request(format_args!("{named:?} is not a host and a port")))?;
    order.site.kubeconfig(&reached).map_err(ApiError::bad_request)
}
