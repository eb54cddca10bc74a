//! The paths that name no resource. They share one handler, which keeps a router cheap to build.

use axum::{extract::Request, response::Response};
use http::{Method, request::Parts};

use super::{Caller, discovery, health, logged, openapi, page_not_found, respond};
use crate::{
    ApiError, KubernetesVersion, Media, Query, Result,
    access::{self, Access},
    kinds::Registry,
    openapi::group_version_path,
    value,
    value::json,
};

pub(super) async fn serve(request: Request) -> Response {
    let (mut parts, _) = request.into_parts();
    let outcome = answer(&mut parts);
    logged(&parts.method, &parts.uri, outcome)
}

fn answer(request: &mut Parts) -> Result<Response> {
    let Caller { cluster, user, .. } = &Caller::take(request)?;
    let (uri, headers, registry) = (&request.uri, &request.headers, &cluster.registry());
    let verb = &request.method.as_str().to_lowercase();
    access::require(cluster, user, Access { verb, path: Some(uri.path()), ..Access::default() })?;
    let release = cluster.options().version;
    let path = uri.path().strip_prefix('/').unwrap_or_default();
    let segments: Vec<&str> = path.strip_suffix('/').unwrap_or(path).split('/').collect();
    match segments[..] {
        [""] => Ok(index(registry)),
        [endpoint @ ("healthz" | "livez" | "readyz"), ..] => Ok(match path.split_once('/') {
            Some((_, check)) => health::check(endpoint, check),
            None => health::summary(endpoint, &Query::parse(uri.query().unwrap_or_default())),
        }),
        ["openapi", "v2"] => Ok(openapi::v2(registry, release, headers)),
        ["openapi", "v3"] => Ok(openapi::v3_index(registry, release, headers)),
        ["openapi", "v3", ..] => openapi::v3(registry, release, &path["openapi/v3/".len()..], headers),
        ["version"] | ["api", ..] | ["apis", ..] if request.method != Method::GET => {
            Err(ApiError::method_not_allowed())
        }
        ["version"] => Ok(version(release)),
        ["api"] => discovery::core_group(registry, uri, headers),
        ["api", version] => discovery::group_version(registry, "", version, headers),
        ["apis"] => discovery::named_groups(registry, headers),
        ["apis", group] if !group.is_empty() => discovery::group(registry, group, headers),
        ["apis", group, version] if !group.is_empty() => discovery::group_version(registry, group, version, headers),
        ["metrics", ..] => Err(ApiError::unimplemented("/metrics")),
        [".well-known", "openid-configuration"] | ["openid", "v1", "jwks"] => {
            Err(ApiError::unimplemented("OIDC discovery: its tokens are not signed"))
        }
        _ => Ok(page_not_found()),
    }
}

fn index(registry: &Registry) -> Response {
    let fixed = ["/api", "/apis", "/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"];
    let mut paths = Vec::from(fixed.map(String::from));
    for group in discovery::groups(registry) {
        paths.extend((!group.name.is_empty()).then(|| format!("/apis/{}", group.name)));
        paths.extend(group.versions.iter().map(|(_, kinds)| format!("/{}", group_version_path(kinds[0]))));
    }
    paths.sort();
    respond(200, Media::Json.as_str(), json::to_vec(&value!({"paths": paths})))
}

fn version(version: KubernetesVersion) -> Response {
    let minor = version.minor().to_string();
    let patch = if version == KubernetesVersion::REFERENCE { 3 } else { 0 };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    // Generated clients require every field, so those of a Go build are there but empty.
    let info = value!({
        "major": "1",
        "minor": &minor,
        "emulationMajor": "1",
        "emulationMinor": &minor,
        "minCompatibilityMajor": "1",
        "minCompatibilityMinor": (version.minor() - 1).to_string(),
        "gitVersion": format!("v{version}.{patch}"),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": "",
        "compiler": concat!("kubefake ", env!("CARGO_PKG_VERSION")),
        "platform": format!("{}/{architecture}", std::env::consts::OS.replace("macos", "darwin")),
    });
    respond(200, Media::Json.as_str(), json::to_vec(&info))
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use http::header::{ETAG, IF_NONE_MATCH};

    use super::*;
    use crate::{Cluster, User, Verb};

    /// The status code and the ETag.
    async fn revalidate(cluster: &Cluster, path: &str, tag: &str) -> (u16, String) {
        let caller = Caller { cluster: cluster.clone(), user: User::admin(), client: "".into() };
        let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
        let request = Request::get(path).header("accept", accept).header(IF_NONE_MATCH, tag).extension(caller);
        let response = serve(request.body(Body::empty()).unwrap()).await;
        (response.status().as_u16(), response.headers()[ETAG].to_str().unwrap().into())
    }

    #[tokio::test]
    async fn a_document_is_not_modified_until_its_own_cluster_gets_a_crd() {
        let schema = value!({"openAPIV3Schema": {"type": "object"}});
        let crd = value!({
            "metadata": {"name": "widgets.example.com"},
            "spec": {
                "group": "example.com",
                "scope": "Cluster",
                "names": {"kind": "Widget", "plural": "widgets"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        });
        let create = crate::Request::new(Verb::Create, "apiextensions.k8s.io/v1", "customresourcedefinitions");
        for path in ["/apis", "/openapi/v2", "/openapi/v3"] {
            let (changed, untouched) = (Cluster::default(), Cluster::default());
            let (_, tag) = revalidate(&changed, path, "").await;
            assert_eq!(revalidate(&changed, path, &tag).await.0, 304, "{path}");
            changed.handle_now(create.clone().sending(crd.clone())).unwrap();
            assert_eq!(revalidate(&changed, path, &tag).await.0, 200, "{path}");
            assert_eq!(revalidate(&untouched, path, &tag).await.0, 304, "{path}");
        }
    }
}
