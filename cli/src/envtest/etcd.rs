//! The stand-in for etcd. envtest asks it only whether it is healthy.

use std::net::TcpListener;

use anyhow::{Context, Result};
use axum::{Router, routing::get};
use http::Uri;
use kubefake_server::serve::Listener;

use super::Flags;

pub fn start(mut flags: Flags) -> Result<Listener> {
    let url: Uri = flags.list("listen-client-urls").first().context("--listen-client-urls is missing")?.parse()?;
    let address = url.authority().context("--listen-client-urls names no host")?.as_str();
    let socket = TcpListener::bind(address).with_context(|| format!("cannot serve on {address}"))?;
    Ok(Listener::start(socket, None, Router::new().route("/health", get(async || r#"{"health":"true"}"#)))?)
}
