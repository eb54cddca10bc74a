//! A collection's recent changes, and the watchers that wait for more.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Place, Revision, Stored};

/// History ends at this many changes to one collection, or at this many bytes of them.
const HISTORY_CHANGES: usize = 10_000;
const HISTORY_BYTES: usize = 32 << 20;

/// A watcher that lets this much pile up is cut off. It is far more than history holds, because the controllers can
/// make a great many changes before any watcher gets to run. All watchers share the bytes.
const BACKLOG_BYTES: usize = 256 << 20;

/// One commit.
pub(crate) struct Change {
    pub place: Place,
    pub revision: Revision,
    pub old: Option<Arc<Stored>>,
    pub new: Option<Arc<Stored>>,
    departed: OnceLock<Arc<Stored>>,
}

impl Change {
    pub fn new(place: Place, revision: Revision, old: Option<Arc<Stored>>, new: Option<Arc<Stored>>) -> Change {
        Change { place, revision, old, new, departed: OnceLock::new() }
    }

    pub(super) fn departing_as(self, last: Option<Arc<Stored>>) -> Change {
        Change { departed: last.map(OnceLock::from).unwrap_or_default(), ..self }
    }

    /// The new object or, after a removal, the last one.
    pub fn latest(&self) -> &Arc<Stored> {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has at least one side")
    }

    /// The old content under the change's own revision, as a DELETED event shows it.
    pub fn departed(&self) -> Option<&Arc<Stored>> {
        let old = self.old.as_ref()?;
        Some(self.departed.get_or_init(|| Arc::new(old.at_revision(self.revision))))
    }

    fn size(&self) -> usize {
        self.latest().size()
    }
}

#[derive(Default)]
pub(super) struct Feed {
    history: VecDeque<Arc<Change>>,
    bytes: usize,
    /// The newest revision that has left the history.
    pub horizon: Revision,
    subscriptions: Vec<Weak<Subscription>>,
}

impl Feed {
    pub fn publish(&mut self, change: &Arc<Change>) {
        self.subscriptions.retain(|subscription| subscription.upgrade().is_some_and(|live| live.offer(change)));
        self.bytes += change.size();
        self.history.push_back(change.clone());
        while (self.history.len() > HISTORY_CHANGES || self.bytes > HISTORY_BYTES)
            && let Some(oldest) = self.history.pop_front()
        {
            self.bytes -= oldest.size();
            self.horizon = oldest.revision;
        }
    }

    pub fn since(&self, revision: Revision) -> impl DoubleEndedIterator<Item = &Arc<Change>> {
        self.history.range(self.history.partition_point(|change| change.revision <= revision)..)
    }

    pub fn subscribe(&mut self, subscription: &Arc<Subscription>) {
        // A collection that is never written would otherwise keep a link to every watch that it ever had.
        if self.subscriptions.len() == self.subscriptions.capacity() {
            self.subscriptions.retain(|subscription| subscription.strong_count() > 0);
        }
        self.subscriptions.push(Arc::downgrade(subscription));
    }

    pub fn backlogs(&self) -> impl Iterator<Item = usize> {
        self.subscriptions.iter().filter_map(|subscription| Some(subscription.upgrade()?.backlog.lock().bytes))
    }

    pub fn forget_history(&mut self) {
        (self.history, self.bytes) = Default::default();
    }

    pub fn end_subscriptions(&mut self, ending: Ending) {
        for subscription in self.subscriptions.drain(..).filter_map(|subscription| subscription.upgrade()) {
            subscription.end(ending);
        }
    }
}

/// Why no more changes will come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    /// Changes were lost. Watching can resume no earlier than this revision.
    Expired(Revision),
    /// The resource is no longer served as it was.
    Closed,
}

type Filter = dyn Fn(&Stored) -> bool + Send + Sync;

/// One watcher's queue. A writer adds to it and never waits for it.
pub(crate) struct Subscription {
    /// Spares the watcher the changes where neither side passes.
    filter: Box<Filter>,
    backlog: Mutex<Backlog>,
    arrival: Notify,
}

#[derive(Default)]
pub(crate) struct Backlog {
    pub changes: Vec<Arc<Change>>,
    pub ending: Option<Ending>,
    bytes: usize,
}

impl Subscription {
    pub fn new(filter: impl Fn(&Stored) -> bool + Send + Sync + 'static) -> Arc<Subscription> {
        Arc::new(Subscription { filter: Box::new(filter), backlog: Mutex::default(), arrival: Notify::new() })
    }

    /// Returns whether the subscription goes on.
    pub(super) fn offer(&self, change: &Arc<Change>) -> bool {
        if !change.new.iter().chain(&change.old).any(|side| (self.filter)(side)) {
            return true;
        }
        let mut backlog = self.backlog.lock();
        backlog.bytes += change.size();
        backlog.changes.push(change.clone());
        let overflows = backlog.bytes > BACKLOG_BYTES;
        if overflows {
            *backlog = Backlog { ending: Some(Ending::Expired(change.revision)), ..Backlog::default() };
        }
        self.arrival.notify_one();
        !overflows
    }

    pub(super) fn end(&self, ending: Ending) {
        self.backlog.lock().ending.get_or_insert(ending);
        self.arrival.notify_one();
    }

    /// Takes what has arrived, which may be nothing.
    pub fn take(&self) -> Backlog {
        mem::take(&mut self.backlog.lock())
    }

    /// Wakes the watcher although nothing has arrived.
    pub fn nudge(&self) {
        self.arrival.notify_one();
    }

    /// Waits until there may be more to take.
    pub async fn arrival(&self) {
        self.arrival.notified().await;
    }
}
