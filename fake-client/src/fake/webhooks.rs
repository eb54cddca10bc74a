//! Functions and tower services in place of the Services that webhooks are behind.

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
};
use http::{Request, Response};
use kubefake_server::WebhookBackend;
use serde::{Serialize, de::DeserializeOwned};
use tower::Service;

use super::{
    Fake,
    object::{from_value, to_value},
};

impl Fake {
    /// Has a function answer the admission or conversion webhooks whose `clientConfig.service` is `target`.
    ///
    /// The target is `namespace/name`, or `namespace/name/path` for one path alone. The function takes the review and
    /// returns it with its response, as any types that serde can read and write: kube's `AdmissionReview<K>` and
    /// `ConversionReview`, or `serde_json::Value`. Forks inherit it.
    #[track_caller]
    pub fn webhook<Review: DeserializeOwned, F: Future<Output: Serialize> + Send + 'static>(
        &self,
        target: &str,
        answer: impl Fn(Review) -> F + Send + Sync + 'static,
    ) {
        let untyped = move |_, review| {
            let answering = answer(from_value(&review));
            async { to_value(&answering.await) }
        };
        self.route(target, WebhookBackend::function(untyped));
    }

    /// Like [`webhook`](Fake::webhook), for the service that your webhook server runs, such as an axum `Router`.
    #[track_caller]
    pub fn webhook_service<S, B>(&self, target: &str, service: S)
    where
        S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send>
            + Clone
            + Send
            + Sync
            + 'static,
        B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        self.route(target, WebhookBackend::service(service));
    }

    #[track_caller]
    fn route(&self, target: &str, backend: WebhookBackend) {
        let Some((namespace, service)) = target.split_once('/') else {
            panic!("a webhook's target is namespace/name or namespace/name/path, not {target:?}");
        };
        self.cluster.route_webhooks(namespace, service, backend);
    }
}
