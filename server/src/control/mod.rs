//! What a test controls and a real server lacks: reactors, watch faults and the action log.
//!
//! Nothing here knows a Rust type, and all but [`Reaction::Custom`] can be read from JSON.
//!
//! ```
//! use kubefake_server::{Cluster, Request, Verb};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let cluster = Cluster::default();
//! let rule = r#"{"match": {"verbs": ["list"], "resource": "pods"}, "times": 1, "do": {"fail": {"code": 503}}}"#;
//! cluster.control().add_reactor(serde_json::from_str(rule).unwrap());
//!
//! let list = Request::new(Verb::List, "v1", "pods");
//! assert_eq!(cluster.handle(list.clone()).await.result.err().unwrap().reason, "ServiceUnavailable");
//! assert!(cluster.handle(list).await.result.is_ok());
//! # }
//! ```

mod action;
mod fault;
mod log;
mod matcher;
mod reactor;
mod roles;
mod watches;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
};

pub use action::Action;
pub use fault::Fault;
pub use log::{Log, Logging};
pub use matcher::Matcher;
use parking_lot::Mutex;
pub use reactor::{Decision, Held, Reaction, Reactor, Rule};
pub use roles::smallest_roles;
use tokio::sync::{Notify, futures::Notified};
pub use watches::{Disruption, Injection, Outage, Watches};
pub(crate) use watches::{Flow, Tap};

use crate::{Answer, ApiError, Cluster, Origin, Request, Verb, resource::api_version, verbs};

/// A cluster's reactors, watch faults and log. A fork starts with none of them.
#[derive(Default)]
pub struct Control {
    reactors: Mutex<Arc<[Arc<Reactor>]>>,
    has_reactors: AtomicBool,
    log: Log,
    watches: Watches,
    advice: OnceLock<&'static str>,
    pulse: AtomicU64,
    busy: AtomicUsize,
    activity: Notify,
}

impl Control {
    /// Adds a reactor, which requests meet from now on.
    pub fn add_reactor(&self, rule: Rule) -> Arc<Reactor> {
        let reactor = Arc::new(Reactor::new(rule));
        self.edit_reactors(|all| all.insert(if reactor.rule().first { 0 } else { all.len() }, reactor.clone()));
        reactor
    }

    /// Removes a reactor, and releases the requests that it holds and that nobody has taken from it.
    pub fn remove_reactor(&self, reactor: &Arc<Reactor>) {
        self.edit_reactors(|all| all.retain(|other| !Arc::ptr_eq(other, reactor)));
        reactor.retire();
    }

    /// The reactors, in the order in which a request meets them.
    pub fn reactors(&self) -> Arc<[Arc<Reactor>]> {
        self.reactors.lock().clone()
    }

    /// The action log.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The open watches.
    pub fn watches(&self) -> &Watches {
        &self.watches
    }

    /// Makes the 404 for a kind that is not served say so, followed by `advice`, where the real server says nothing.
    pub fn explain_unknown_kinds(&self, advice: &'static str) {
        self.advice.get_or_init(|| advice);
    }

    /// A number that rises with each change, each batch of watch events, and each logged request's start and end.
    pub fn pulse(&self) -> u64 {
        self.pulse.load(SeqCst)
    }

    /// Completes when the pulse next rises, counted from this call.
    pub fn activity(&self) -> Notified<'_> {
        self.activity.notified()
    }

    /// Whether a logged request is being worked on. One that a reactor or an outage keeps waiting is not.
    pub fn is_busy(&self) -> bool {
        self.busy.load(SeqCst) > 0
    }

    pub(crate) fn beat(&self) {
        self.pulse.fetch_add(1, SeqCst);
        self.activity.notify_waiters();
    }

    fn edit_reactors(&self, edit: impl FnOnce(&mut Vec<Arc<Reactor>>)) {
        let mut reactors = self.reactors.lock();
        let mut edited = reactors.to_vec();
        edit(&mut edited);
        self.has_reactors.store(!edited.is_empty(), SeqCst);
        *reactors = edited.into();
    }

    fn explain(&self, cluster: &Cluster, request: &Request, error: &mut ApiError) {
        if let Some(advice) = self.advice.get()
            && *error == ApiError::no_such_path()
            && cluster.registry().find(&request.group, &request.version, &request.resource).is_none()
        {
            let version = api_version(&request.group, &request.version);
            error.message = format!("{} of {version} is not registered with kubefake: {advice}", request.resource);
        }
    }
}

/// Logs a request, shows it to the reactors, and has the verbs answer it unless a reactor does.
pub(crate) async fn handle(cluster: &Cluster, request: Request) -> Answer {
    let control = cluster.control();
    let is_client = request.origin == Origin::Client;
    if is_client && request.verb == Verb::Watch {
        control.watches.admit(&request).await;
    }
    let may_react = is_client && control.has_reactors.load(SeqCst);
    if !may_react && !control.log.wants(&request) {
        return execute(cluster, &request).await;
    }
    let mut visit = Visit { control, action: control.log.begin(cluster, request), is_busy: false };
    control.beat();
    let verdict = match may_react {
        true => Box::pin(reactor::consult(&control.reactors(), &visit.action)).await,
        false => reactor::Verdict::default(),
    };
    let mut answered_by = None;
    let mut answer = match verdict.answer {
        Some((reactor, result)) => {
            answered_by = Some(reactor);
            Answer { result, warnings: Vec::new(), changed: false }
        }
        None => {
            visit.start_work();
            execute(cluster, verdict.edited.as_deref().unwrap_or(visit.action.request())).await
        }
    };
    if let Some((reactor, error)) = verdict.after_commit.filter(|_| answer.result.is_ok()) {
        (answered_by, answer.result) = (Some(reactor), Err(error));
    }
    control.log.finish(&visit.action, &answer, answered_by);
    answer
}

async fn execute(cluster: &Cluster, request: &Request) -> Answer {
    let mut answer = verbs::handle(cluster, request).await;
    if let Err(error @ ApiError { code: 404, .. }) = &mut answer.result {
        cluster.control().explain(cluster, request, error);
    }
    if answer.changed {
        cluster.control().beat();
    }
    answer
}

/// Keeps the books of a request however it ends, since its caller may give up on it at any await.
struct Visit<'a> {
    control: &'a Control,
    action: Action,
    is_busy: bool,
}

impl Visit<'_> {
    fn start_work(&mut self) {
        self.is_busy = true;
        self.control.busy.fetch_add(1, SeqCst);
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.action.abandon();
        self.control.busy.fetch_sub(self.is_busy.into(), SeqCst);
        self.control.beat();
    }
}
