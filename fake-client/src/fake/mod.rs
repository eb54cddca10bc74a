//! The fake clientset: types and assertions over a [`Cluster`]. What Kubernetes does is all in the server.

mod actions;
mod builder;
pub mod diff;
mod events;
mod object;
mod reactor;
mod replay;
#[cfg(feature = "tls")]
mod serve;
mod task;
mod tracker;
mod wait;
mod watchdog;
mod watches;
mod webhooks;
mod workloads;

use std::{
    fmt,
    sync::{Arc, LazyLock},
    time::Duration,
};

pub use actions::{Actions, Mark};
pub use builder::Builder;
pub use events::Events;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kubefake_server::{Caller, Cluster, User, control::Logging, serve_upgrade};
pub use object::Object;
pub use reactor::{Gate, On, Reactor};
#[cfg(feature = "tls")]
pub use serve::Served;
pub use task::Task;
use tower::ServiceExt;
pub use watches::Watches;

const HOW_TO_REGISTER: &str = "on Fake::builder(), call .crd::<K>() for a derived CustomResource, .yaml(..) with its CRD, \
    or .register::<K>() to serve it without a schema";

/// A Kubernetes cluster in memory, which hands out real [`kube::Client`]s. A clone is a handle to the same one.
///
/// It needs no socket, and no runtime until a client is asked for. Its methods are for tests: they panic, at the
/// caller's line, where a test would have to unwrap. The [crate's page](crate) is the guide.
#[derive(Clone)]
pub struct Fake {
    cluster: Cluster,
    settings: Settings,
    panics: Arc<task::Panics>,
}

/// What a builder sets besides the cluster's options. A fork inherits it.
#[derive(Clone, Copy)]
struct Settings {
    logging: Logging,
    timeout: Option<Duration>,
    hot_loop_limit: usize,
}

impl Fake {
    /// A cluster with what a fresh server holds, such as the `default` namespace.
    pub fn new() -> Fake {
        Fake::builder().build()
    }

    /// Starts a cluster with objects, custom kinds or settings of your own.
    pub fn builder() -> Builder {
        Builder::default()
    }

    fn over(cluster: Cluster, settings: Settings) -> Fake {
        cluster.control().log().start(settings.logging, cluster.now());
        cluster.control().explain_unknown_kinds(HOW_TO_REGISTER);
        Fake { cluster, settings, panics: Arc::default() }
    }

    /// An administrator's client, whose default namespace is `default`. It never retries, so each fault reaches it.
    ///
    /// # Panics
    /// Outside a tokio runtime, as any kube client does.
    pub fn client(&self) -> Client {
        self.client_as("")
    }

    /// A client with a name, which the log shows and [`Call::by`](crate::call::Call::by) matches.
    pub fn client_as(&self, name: &str) -> Client {
        self.connect(name, User::admin())
    }

    /// A client that has only the rights of a user or a service account. The log knows it by that user's or that
    /// account's name.
    pub fn client_for(&self, user: User) -> Client {
        self.connect(user.name.clone().rsplit(':').next().unwrap_or_default(), user)
    }

    fn connect(&self, name: &str, user: User) -> Client {
        static ROUTER: LazyLock<axum::Router> = LazyLock::new(kubefake_server::router);
        let caller = Caller { cluster: self.cluster.clone(), user, client: name.into() };
        let service = tower::service_fn(move |mut request: http::Request<kube::client::Body>| {
            let caller = caller.clone();
            async move {
                if request.headers().contains_key(http::header::UPGRADE) {
                    return Box::pin(serve_upgrade(ROUTER.clone(), caller, request.map(axum::body::Body::new))).await;
                }
                request.extensions_mut().insert(caller);
                ROUTER.clone().oneshot(request).await.map_err(|never| match never {})
            }
        });
        Client::new(service, "default")
    }

    /// The cluster's present time, which follows tokio's clock and [`advance`](Fake::advance).
    pub fn now(&self) -> Timestamp {
        self.cluster.now()
    }

    /// The untyped engine, for what this type does not wrap.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The objects and kinds as they are now, in constant time.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { state: self.cluster.snapshot(), settings: self.settings }
    }

    /// A separate fake that starts as a copy of this one. Short for `snapshot().fork()`.
    #[must_use]
    pub fn fork(&self) -> Fake {
        self.snapshot().fork()
    }

    /// Goes back to a snapshot. Watches end with a 410; reactors and the log stay.
    pub fn restore(&self, snapshot: &Snapshot) {
        self.cluster.restore(&snapshot.state);
    }
}

impl Default for Fake {
    fn default() -> Fake {
        Fake::new()
    }
}

impl fmt::Debug for Fake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Fake(resourceVersion {})", self.cluster.revision())
    }
}

/// A fake's objects and kinds at one moment. It holds nothing of a runtime, so tests can share one in a static.
#[derive(Clone)]
pub struct Snapshot {
    state: kubefake_server::Snapshot,
    settings: Settings,
}

impl Snapshot {
    /// A new fake with these objects and resourceVersions, and no reactors, watches or log. It takes constant time.
    pub fn fork(&self) -> Fake {
        Fake::over(self.state.fork(), self.settings)
    }

    /// What has been added, changed and removed in `fake` since.
    pub fn diff(&self, fake: &Fake) -> diff::Diff {
        diff::Diff::new(self.state.differences(&fake.cluster.snapshot()))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
