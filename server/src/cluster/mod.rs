//! One cluster: its store, its kinds, its clock and its controllers.

mod difference;
mod lookup;
mod options;
mod snapshot;

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

pub use difference::Difference;
use futures::FutureExt;
use jiff::Timestamp;
pub use options::{Controllers, Options};
use parking_lot::{Mutex, RwLock};
pub use snapshot::Snapshot;

use crate::{
    Answer, ApiError, Origin, PodRule, Reply, Request, Result, Str,
    access::Tokens,
    clock::{self, Clock},
    control::{self, Control},
    controllers::{
        self, Agenda, Journal, Timers,
        workloads::{Evicting, Ledger},
    },
    ids::Ids,
    kinds::Registry,
    store::{Revision, Store, Watcher},
};

/// A cluster. It needs no runtime and costs next to nothing to make. A clone is a handle to the same one.
///
/// ```
/// use kubefake_server::{Cluster, Request, Verb};
///
/// let cluster = Cluster::default();
/// let namespaces = cluster.handle_now(Request::new(Verb::List, "v1", "namespaces")).unwrap();
/// assert_eq!(namespaces.to_value().get("items").items()[0].name(), "default");
/// ```
#[derive(Clone)]
pub struct Cluster(Arc<Parts>);

/// A handle that does not keep the cluster alive.
pub(crate) struct WeakCluster(Weak<Parts>);

impl WeakCluster {
    pub fn upgrade(&self) -> Option<Cluster> {
        self.0.upgrade().map(Cluster)
    }
}

struct Parts {
    options: Options,
    store: Store,
    clock: Clock,
    surroundings: RwLock<Surroundings>,
    ids: Mutex<Ids>,
    agenda: Agenda,
    control: Control,
    requests: AtomicU64,
    tokens: Tokens,
}

/// What a snapshot holds besides the objects.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub registry: Registry,
    pub timers: Timers,
    pub ledger: Ledger,
    pub journal: Journal,
    pub evicting: imbl::HashMap<Str, Evicting>,
    pub pod_rules: Arc<[Arc<PodRule>]>,
    /// What each namespace's `kube-root-ca.crt` holds.
    pub root_certificate: Str,
    /// The creation time of the objects that a fresh server holds.
    pub born: Timestamp,
    /// The UIDs of owners that a fixture names but does not contain. The garbage collector takes them to exist.
    pub presumed_owners: imbl::HashSet<Str>,
    /// The addresses of the webhooks that came from another cluster, by the UID of their configuration or CRD.
    pub inert_webhooks: imbl::HashMap<Str, Vec<Str>>,
    pub webhook_routes: crate::webhook::Routes,
}

impl Default for Cluster {
    fn default() -> Cluster {
        Cluster::new(Options::default())
    }
}

impl Cluster {
    /// A cluster with what a fresh server holds.
    pub fn new(options: Options) -> Cluster {
        Cluster::start(Snapshot::fresh(options), 0)
    }

    /// Answers a request. When it returns, the controllers have done all that needs no time to pass.
    pub async fn handle(&self, request: Request) -> Answer {
        self.0.requests.fetch_add(u64::from(request.origin == Origin::Client), Ordering::Relaxed);
        // A guard, so that a request that is cancelled after its commit leaves nothing half done.
        let _follow_up = controllers::FollowUp::after(self, &request);
        if request.verb == crate::Verb::Watch {
            self.agenda().keep_time(self);
        }
        control::handle(self, request).await
    }

    /// Answers a request at once and without a runtime, as [`Origin::Direct`].
    pub fn handle_now(&self, request: Request) -> Result<Reply> {
        let answer = self.handle(Request { origin: Origin::Direct, ..request }).now_or_never();
        answer.map_or_else(
            || Err(ApiError::internal("kubefake cannot answer this request without waiting")),
            |answer| answer.result,
        )
    }

    /// How it was set up.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Its reactors, watch faults and action log.
    pub fn control(&self) -> &Control {
        &self.0.control
    }

    /// The cluster's present time.
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    /// Moves the cluster's clock forward, stopping at each moment that a controller waits for. tokio's clock stays
    /// where it is.
    pub fn advance(&self, mut time: Duration) {
        while self.advance_one_stop(&mut time) {}
    }

    /// Does the work that is due, and spends `time` up to the next. False once there is none left to spend.
    pub(crate) fn advance_one_stop(&self, time: &mut Duration) -> bool {
        let next = self.agenda().between_rounds(self, || self.surroundings(|all| all.timers.next()));
        if time.is_zero() {
            self.control().beat();
            return false;
        }
        let step = clock::until(next, self.now()).min(*time);
        self.0.clock.skip(step);
        *time -= step;
        true
    }

    /// The latest resourceVersion.
    pub fn revision(&self) -> Revision {
        self.store().read(|contents| contents.revision)
    }

    /// How many requests for resources clients have made.
    pub fn request_count(&self) -> u64 {
        self.0.requests.load(Ordering::Relaxed)
    }

    /// The watches that are open.
    pub fn watchers(&self) -> Vec<Watcher> {
        self.store().watchers()
    }

    /// Makes every resourceVersion and continue token so far too old to resume from. Open watches go on.
    pub fn expire_history(&self) {
        self.store().expire_history();
    }

    /// Waits for the controllers' work that awaits a webhook. All their other work is done when its cause returns.
    pub async fn controllers_idle(&self) {
        self.0.agenda.idle().await;
    }

    pub(crate) fn downgrade(&self) -> WeakCluster {
        WeakCluster(Arc::downgrade(&self.0))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn tokens(&self) -> &Tokens {
        &self.0.tokens
    }

    pub(crate) fn agenda(&self) -> &Agenda {
        &self.0.agenda
    }

    /// Looks at the kinds and the like. They are locked meanwhile, so `look` should do no more than clone.
    pub(crate) fn surroundings<T>(&self, look: impl FnOnce(&Surroundings) -> T) -> T {
        look(&self.0.surroundings.read())
    }

    pub(crate) fn edit_surroundings<T>(&self, edit: impl FnOnce(&mut Surroundings) -> T) -> T {
        edit(&mut self.0.surroundings.write())
    }

    /// Draws from the cluster's randomness.
    pub(crate) fn draw<T>(&self, draw: impl FnOnce(&mut Ids) -> T) -> T {
        draw(&mut self.0.ids.lock())
    }
}
