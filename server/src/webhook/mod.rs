//! Calling webhooks, for conversion and admission. Only an address that the user gave is ever dialled: a `url`, or
//! the one that a `service` was routed to.

#[cfg(feature = "tls")]
mod https;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{BoxError, body::Body};
use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use http::{
    Request, Response,
    header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT},
};
use http_body_util::{BodyExt, Limited};
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

use crate::{Cluster, Str, Value, go::quote, url::Url, value::json};

/// A conversion answers with a whole list.
const MAX_ANSWER_BYTES: usize = 256 << 20;

/// What answers in place of a Service that a webhook's `clientConfig` names.
///
/// ```
/// use kubefake_server::{Cluster, WebhookBackend, value};
///
/// let allow_all = WebhookBackend::function(|_path, mut review| async move {
///     let uid = review.remove("request").get("uid").clone();
///     review.set("response", value!({"uid": uid, "allowed": true}));
///     review
/// });
/// Cluster::default().route_webhooks("system", "webhook-service", allow_all);
/// ```
#[derive(Clone)]
pub struct WebhookBackend(Backend);

#[derive(Clone)]
enum Backend {
    Address(SocketAddr),
    Function(Arc<dyn Fn(String, Value) -> BoxFuture<'static, Value> + Send + Sync>),
    Service(BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>),
}

impl WebhookBackend {
    /// An HTTPS server. Its certificate must be for `NAME.NAMESPACE.svc`, as in a cluster. Needs the `tls` feature.
    pub fn address(address: SocketAddr) -> WebhookBackend {
        WebhookBackend(Backend::Address(address))
    }

    /// A function in this process. It gets the path and the review, and returns the review with its `response`.
    pub fn function<F>(answer: impl Fn(String, Value) -> F + Send + Sync + 'static) -> WebhookBackend
    where
        F: Future<Output = Value> + Send + 'static,
    {
        WebhookBackend(Backend::Function(Arc::new(move |path, review| answer(path, review).boxed())))
    }

    /// A tower service in this process, such as an axum `Router`. It gets the request that a server would.
    pub fn service<S, B>(service: S) -> WebhookBackend
    where
        S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send>
            + Clone
            + Send
            + Sync
            + 'static,
        B: axum::body::HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let uniform = tower::service_fn(move |request| {
            let answering = service.clone().oneshot(request);
            async { answering.await.map(|response| response.map(Body::new)).map_err(Into::into) }
        });
        WebhookBackend(Backend::Service(BoxCloneSyncService::new(uniform)))
    }
}

/// The backends, by `NAME.NAMESPACE.svc/PATH`. Without a path, one takes all those that have none of their own.
pub(crate) type Routes = imbl::HashMap<Str, WebhookBackend>;

impl Cluster {
    /// Sends the webhook calls for a Service, on any of its ports, to a backend. `service` is its name, or `NAME/PATH`
    /// for the calls to one path. Forks inherit the route, and it outlasts a reset.
    pub fn route_webhooks(&self, namespace: &str, service: &str, backend: WebhookBackend) {
        let (name, path) = service.split_once('/').unwrap_or((service, ""));
        let key = host_of(namespace, name) + &clean(path);
        self.edit_surroundings(|all| all.webhook_routes.insert(key.into(), backend));
    }
}

fn host_of(namespace: &str, service: &str) -> String {
    format!("{service}.{namespace}.svc")
}

/// Why a call has no answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WebhookError {
    /// As Go's HTTP client words it.
    #[error("Post {url:?}: {why}")]
    Transport { url: String, why: String },
    /// A status outside 2xx, with the body.
    #[error("{}", describe_status(*.0, .1))]
    Status(u16, String),
    #[error("couldn't get version/kind; json parse error: {0}")]
    Malformed(String),
}

fn describe_status(code: u16, body: &str) -> String {
    let json = crate::value::json::parse(body.as_bytes()).unwrap_or_default();
    let body = if json.is_set() { "unknown" } else { body };
    match code {
        _ if json.get("kind") == "Status" && json.get("status") == "Failure" => json.get("message").str().into(),
        400 => "the server rejected our request for an unknown reason".into(),
        401 => "the server has asked for the client to provide credentials".into(),
        403 => body.trim().into(),
        404 => "the server could not find the requested resource".into(),
        405 => "the server does not allow this method on the requested resource".into(),
        409 => "the server reported a conflict".into(),
        422 => "the server rejected our request due to an error in our request".into(),
        429 => "the server has received too many requests and has asked us to try again later".into(),
        503 => "the server is currently unable to handle the request".into(),
        504 => {
            "the server was unable to return a response in the time allotted, but may still be processing the request"
                .into()
        }
        500.. => format!("an error on the server ({}) has prevented the request from succeeding", quote(body.trim())),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}

/// Posts a review to the webhook of a `clientConfig`, and returns what it answers. `Call::before_webhook` comes first.
pub(crate) async fn post(
    cluster: &Cluster,
    config: &Value,
    timeout: Duration,
    review: Value,
) -> Result<Value, WebhookError> {
    let service = config.get("service");
    let service_host = host_of(service.get("namespace").str(), service.get("name").str());
    let mut url = match config.get("url").as_str() {
        Some(text) => Url::parse(text).map_err(|why| WebhookError::Transport { url: text.into(), why })?,
        None => {
            let host = format!("{service_host}:{}", service.get("port").as_int().unwrap_or(443));
            Url { host, path: service.get("path").str().into(), ..Url::default() }
        }
    };
    (url.path, url.query) = (clean(&url.escaped_path()), format!("timeout={}s", timeout.as_secs()));
    let failed =
        |why: String| WebhookError::Transport { url: format!("https://{}{}?{}", url.host, url.path, url.query), why };
    let routes = cluster.surroundings(|all| all.webhook_routes.clone());
    let route = [&url.path, "/"].into_iter().find_map(|path| routes.get(format!("{service_host}{path}").as_str()));
    let exchange = async {
        let bundle = config.get("caBundle").str();
        let answer = match route.map(|backend| backend.0.clone()) {
            _ if service.is_null() => dial(&url, None, bundle, &review).await,
            Some(Backend::Address(address)) => dial(&url, Some(address), bundle, &review).await,
            Some(Backend::Service(service)) => {
                async { read(service.oneshot(request(&url, &review)?).await?).await }.await
            }
            Some(Backend::Function(answer)) => return Ok(answer(url.path.clone(), review).await),
            None => Err(unrouted(cluster, service).into()),
        };
        match answer.map_err(|why| failed(why.to_string()))? {
            (200..300, body) => {
                json::parse(&body).map_err(|error| WebhookError::Malformed(crate::go::json_fault(&body, &error)))
            }
            (code, body) => Err(WebhookError::Status(code, String::from_utf8_lossy(&body).into())),
        }
    };
    tokio::time::timeout(timeout, exchange).await.unwrap_or_else(|_| Err(failed("context deadline exceeded".into())))
}

fn request(url: &Url, review: &Value) -> http::Result<Request<Body>> {
    Request::post(format!("{}?{}", url.path, url.query))
        .header(HOST, &url.host)
        .header(USER_AGENT, "kube-apiserver-admission")
        .header(ACCEPT, "application/json, */*")
        .header(CONTENT_TYPE, "application/json")
        .body(json::to_vec(review).into())
}

/// The status and the body, which for a failure is shown only if it is text.
async fn read(response: Response<Body>) -> Result<(u16, Bytes), BoxError> {
    let status = response.status();
    let is_text = response.headers().get(CONTENT_TYPE).is_none_or(|media| media.as_bytes().starts_with(b"text/"));
    if !status.is_success() && !is_text {
        return Ok((status.as_u16(), "unknown".into()));
    }
    Ok((status.as_u16(), Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await?.to_bytes()))
}

#[cfg(feature = "tls")]
use https::post as dial;

#[cfg(not(feature = "tls"))]
async fn dial(_: &Url, _: Option<SocketAddr>, _: &str, _: &Value) -> Result<(u16, Bytes), BoxError> {
    Err("kubefake was built without its `tls` feature, so it can call no webhook outside this process".into())
}

fn unrouted(cluster: &Cluster, service: &Value) -> String {
    let name = service.get("name").str();
    match cluster.get("services", service.get("namespace").str(), name) {
        None => format!("service {} not found", quote(name)),
        Some(_) => format!("no endpoints available for service {}: kubefake has no route for it", quote(name)),
    }
}

/// Collapses repeated slashes, which envtest puts in its URLs.
fn clean(path: &str) -> String {
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let end = if path.ends_with('/') && !segments.is_empty() { "/" } else { "" };
    format!("/{}{end}", segments.join("/"))
}
