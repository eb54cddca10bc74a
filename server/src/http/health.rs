//! `/healthz`, `/livez` and `/readyz`. A cluster that can answer at all is ready, so every check passes.

use std::fmt::Write;

use axum::response::Response;

use super::{page_not_found, respond};
use crate::{Query, go};

const TEXT: &str = "text/plain; charset=utf-8";

/// The real server's checks that clients ask for by name.
const CHECKS: [&str; 5] = ["ping", "log", "etcd", "poststarthook/rbac/bootstrap-roles", "autoregister-completion"];
const READINESS_CHECKS: [&str; 3] = ["etcd-readiness", "informer-sync", "shutdown"];

fn checks(endpoint: &str) -> impl Iterator<Item = &'static str> {
    CHECKS.into_iter().chain(READINESS_CHECKS.into_iter().filter(move |_| endpoint == "readyz"))
}

pub(super) fn check(endpoint: &str, name: &str) -> Response {
    if checks(endpoint).any(|check| check == name) { respond(200, TEXT, "ok") } else { page_not_found() }
}

pub(super) fn summary(endpoint: &str, query: &Query) -> Response {
    if query.get("verbose").is_none() {
        return respond(200, TEXT, "ok");
    }
    let mut report = String::new();
    for check in checks(endpoint) {
        let excluded = if query.all("exclude").any(|name| name == check) { " excluded:" } else { "" };
        let _ = writeln!(report, "[+]{check}{excluded} ok");
    }
    let unknown = query.all("exclude").filter(|name| !checks(endpoint).any(|check| check == *name));
    let unknown: Vec<String> = unknown.map(go::quote).collect();
    if !unknown.is_empty() {
        let _ = writeln!(report, "warn: some health checks cannot be excluded: no matches for {}", unknown.join(","));
    }
    let _ = writeln!(report, "{endpoint} check passed");
    respond(200, TEXT, report)
}
