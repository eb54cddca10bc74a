//! Faults of watches: cutting them, stalling them, losing their events and adding others.

use std::{
    mem,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;

use super::{Fault, Matcher};
use crate::{Cluster, Request, Revision, Value, store::Subscription};

/// What an [`Outage`] does to the watches that it matches, those that open later included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Disruption {
    /// Closes them, and keeps new ones waiting. A client reconnects at once, so closing alone would not last.
    Disconnect,
    /// Holds their events back, to be sent when it ends.
    Lag,
    /// Drops the events of the changes that are made while it lasts.
    Lose,
}

/// An event for watches to send although nothing happened.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
pub enum Injection {
    /// `ADDED`.
    Added(Value),
    /// `MODIFIED`.
    Modified(Value),
    /// `DELETED`.
    Deleted(Value),
    /// `ERROR`, which ends the watch.
    Error(Fault),
}

/// A cluster's open watches, and the outages that they suffer.
#[derive(Default)]
pub struct Watches {
    state: Mutex<State>,
    recovery: Notify,
}

#[derive(Default)]
struct State {
    taps: Vec<Weak<Tap>>,
    outages: Vec<Arc<Span>>,
}

/// A disruption, and the revisions between which it lasts.
struct Span {
    matcher: Matcher,
    disruption: Disruption,
    from: Revision,
    /// `Revision::MAX` until it ends.
    until: AtomicU64,
}

impl Watches {
    /// How many open watches match.
    pub fn count(&self, matcher: &Matcher) -> usize {
        self.state.lock().matching(matcher).filter(|tap| tap.flow() != Flow::Cut).count()
    }

    /// Keeps a request for a watch waiting while an outage disconnects its like.
    pub(super) async fn admit(&self, request: &Request) {
        let bars = |span: &Arc<Span>| span.disruption == Disruption::Disconnect && span.matcher.matches_watch(request);
        loop {
            let recovery = self.recovery.notified();
            if !self.state.lock().outages.iter().any(bars) {
                return;
            }
            recovery.await;
        }
    }

    pub(crate) fn tap(&self, request: &Request, subscription: &Arc<Subscription>) -> Arc<Tap> {
        let mut state = self.state.lock();
        let spans = state.outages.iter().filter(|span| span.matcher.matches_watch(request)).cloned().collect();
        let tap = Arc::new(Tap {
            request: request.clone(),
            subscription: subscription.clone(),
            spans: Mutex::new(spans),
            injections: Mutex::default(),
        });
        if state.taps.len() == state.taps.capacity() {
            state.taps.retain(|tap| tap.strong_count() > 0);
        }
        state.taps.push(Arc::downgrade(&tap));
        tap
    }
}

impl State {
    fn matching(&self, matcher: &Matcher) -> impl Iterator<Item = Arc<Tap>> {
        self.taps.iter().filter_map(Weak::upgrade).filter(|tap| matcher.matches_watch(&tap.request))
    }
}

impl Cluster {
    /// Disrupts the watches that match, until the outage is ended or dropped.
    pub fn disrupt_watches(&self, matcher: Matcher, disruption: Disruption) -> Outage {
        let span = Arc::new(Span { matcher, disruption, from: self.revision(), until: Revision::MAX.into() });
        let mut state = self.control().watches.state.lock();
        for tap in state.matching(&span.matcher) {
            tap.spans.lock().push(span.clone());
            tap.subscription.nudge();
        }
        state.outages.push(span.clone());
        Outage { cluster: self.clone(), span }
    }

    /// Sends an event, after those of the changes so far, on each open watch that matches and whose selectors it
    /// passes. Returns how many watches match.
    pub fn inject_event(&self, matcher: &Matcher, injection: &Injection) -> usize {
        let revision = self.revision();
        let taps: Vec<_> = self.control().watches.state.lock().matching(matcher).collect();
        for tap in &taps {
            tap.injections.lock().push((revision, injection.clone()));
            tap.subscription.nudge();
        }
        taps.len()
    }
}

/// A disruption of watches. It lasts until it is ended or dropped.
#[must_use = "an outage ends when it is dropped"]
pub struct Outage {
    cluster: Cluster,
    span: Arc<Span>,
}

impl Outage {
    /// Ends it.
    pub fn end(self) {}
}

impl Drop for Outage {
    fn drop(&mut self) {
        self.span.until.store(self.cluster.revision(), SeqCst);
        let watches = &self.cluster.control().watches;
        let mut state = watches.state.lock();
        state.outages.retain(|span| !Arc::ptr_eq(span, &self.span));
        state.matching(&self.span.matcher).for_each(|tap| tap.subscription.nudge());
        watches.recovery.notify_waiters();
    }
}

/// One watch's end of the faults.
pub(crate) struct Tap {
    request: Request,
    subscription: Arc<Subscription>,
    /// Ended ones too, since the watch may not have run while they lasted.
    spans: Mutex<Vec<Arc<Span>>>,
    injections: Mutex<Vec<(Revision, Injection)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flow {
    Open,
    Stalled,
    Cut,
}

impl Tap {
    pub fn flow(&self) -> Flow {
        let effect = |span: &Arc<Span>| match span.disruption {
            Disruption::Disconnect => Flow::Cut,
            Disruption::Lag if span.until.load(SeqCst) == Revision::MAX => Flow::Stalled,
            _ => Flow::Open,
        };
        self.spans.lock().iter().map(effect).max().unwrap_or(Flow::Open)
    }

    pub fn loses(&self, revision: Revision) -> bool {
        let covers = |span: &Span| span.from < revision && revision <= span.until.load(SeqCst);
        self.spans.lock().iter().any(|span| span.disruption == Disruption::Lose && covers(span))
    }

    /// Each with the revision that it follows.
    pub fn take_injections(&self) -> Vec<(Revision, Injection)> {
        mem::take(&mut self.injections.lock())
    }
}
