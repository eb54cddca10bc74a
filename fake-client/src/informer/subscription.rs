//! One consumer's queue of changes, read as a stream or by a handler.

use std::{
    fmt,
    marker::PhantomData,
    ops::Deref,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{FutureExt, Stream};
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
    time::{Instant, Sleep},
};

use super::{
    cache::{Cached, typed, typed_ref},
    feed::{Feed, Notice},
    lister::Shelf,
};

/// What happened to one object.
#[derive(Clone, Debug)]
pub enum Change<K> {
    /// It is new to this subscriber.
    Added(Added<K>),
    /// It changed, or a resync is due.
    Updated {
        /// As this subscriber last saw it.
        old: Arc<K>,
        /// As it is now.
        new: Arc<K>,
    },
    /// It was deleted, or no longer matches the filter.
    Deleted(Deleted<K>),
}

/// An added object, to which it dereferences.
#[derive(Clone, Debug)]
pub struct Added<K> {
    /// The object.
    pub object: Arc<K>,
    /// Whether it comes from the first list, or from the replay to a late subscriber.
    pub initial: bool,
}

/// A deleted object, to which it dereferences.
#[derive(Clone, Debug)]
pub struct Deleted<K> {
    /// The object's last known state.
    pub object: Arc<K>,
    /// Whether the watch missed the deletion and a later list revealed it, so that `object` may be out of date.
    pub tombstone: bool,
}

impl<K> Change<K> {
    /// The newest known state of the object.
    pub fn object(&self) -> &Arc<K> {
        match self {
            Change::Added(Added { object, .. }) | Change::Deleted(Deleted { object, .. }) => object,
            Change::Updated { new, .. } => new,
        }
    }

    /// Whether this is a resync, in which nothing has changed.
    pub fn is_resync(&self) -> bool {
        matches!(self, Change::Updated { old, new } if Arc::ptr_eq(old, new))
    }
}

impl<K> Deref for Added<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.object
    }
}

impl<K> Deref for Deleted<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.object
    }
}

/// A stream of an informer's changes, with a queue of its own. It ends when the informer is shut down.
#[must_use = "changes pile up in a subscription that is not read"]
pub struct Subscription<K> {
    queue: Queue,
    kind: PhantomData<fn() -> K>,
}

impl<K: Send + Sync + 'static> Subscription<K> {
    pub(super) fn new(shelf: Arc<Shelf>, feed: Arc<Feed>) -> Subscription<K> {
        Subscription { queue: Queue::new(shelf, feed), kind: PhantomData }
    }

    /// Keeps to the objects that `keep` accepts. One that comes to match is added, and one that stops is deleted.
    pub fn matching(mut self, keep: impl Fn(&K) -> bool + Send + Sync + 'static) -> Subscription<K> {
        self.queue.filters.push(Box::new(move |object| keep(typed_ref(object))));
        self
    }

    /// Sets this subscriber's own resync period. See [`Informer::resync`](super::Informer::resync).
    pub fn resync(mut self, period: Duration) -> Subscription<K> {
        self.queue.resync = Resync::every(period);
        self
    }

    /// Whether the stream has yielded every object of the first list.
    pub fn has_synced(&mut self) -> bool {
        self.queue.has_synced()
    }

    /// The next change, if one is waiting.
    pub fn next_ready(&mut self) -> Option<Change<K>> {
        tokio::task::unconstrained(futures::StreamExt::next(self)).now_or_never().flatten()
    }

    /// Spawns a task that calls `handler` with each change in turn.
    pub fn handle(self, mut handler: impl FnMut(Change<K>) + Send + 'static) -> Registration {
        self.queue.spawn(Box::new(move |notice| change(notice).into_iter().for_each(&mut handler)))
    }
}

impl<K: Send + Sync + 'static> Stream for Subscription<K> {
    type Item = Change<K>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Change<K>>> {
        while let Some(notice) = ready!(self.queue.poll_notice(context)) {
            if let Some(change) = change(notice) {
                return Poll::Ready(Some(change));
            }
        }
        Poll::Ready(None)
    }
}

impl<K> fmt::Debug for Subscription<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Subscription({}, {} queued)", self.queue.shelf.resource, self.queue.notices.len())
    }
}

fn change<K: Send + Sync + 'static>(notice: Notice) -> Option<Change<K>> {
    Some(match notice {
        Notice::Added { object, initial } => Change::Added(Added { object: typed(object), initial }),
        Notice::Updated { old, new } => Change::Updated { old: typed(old), new: typed(new) },
        Notice::Deleted { cached, last } => {
            Change::Deleted(Deleted { tombstone: last.is_none(), object: typed(last.unwrap_or(cached)) })
        }
        Notice::Synced => return None,
    })
}

/// A running handler. Dropping this leaves it running until its informer is shut down.
#[derive(Debug)]
pub struct Registration {
    task: JoinHandle<()>,
    synced: watch::Receiver<bool>,
}

impl Registration {
    /// Whether the handler has returned from every object of the first list.
    pub fn has_synced(&self) -> bool {
        *self.synced.borrow()
    }

    /// Waits until [`has_synced`](Registration::has_synced). False if the handler stopped first.
    pub async fn synced(&self) -> bool {
        self.synced.clone().wait_for(|synced| *synced).await.is_ok()
    }

    /// Stops the handler, and waits for a call in progress to return.
    ///
    /// # Panics
    /// If the handler panicked, with its panic.
    pub async fn remove(self) {
        self.task.abort();
        if let Err(Ok(panic)) = self.task.await.map_err(tokio::task::JoinError::try_into_panic) {
            std::panic::resume_unwind(panic);
        }
    }
}

type Filter = Box<dyn Fn(&dyn Cached) -> bool + Send + Sync>;

struct Queue {
    notices: mpsc::UnboundedReceiver<Notice>,
    /// For resyncs. Weak, so that the queue closes when the feed lets go of it.
    sender: mpsc::WeakUnboundedSender<Notice>,
    /// A notice that `has_synced` looked at and had to leave.
    peeked: Option<Notice>,
    synced: bool,
    filters: Vec<Filter>,
    resync: Option<Resync>,
    shelf: Arc<Shelf>,
    feed: Arc<Feed>,
}

struct Resync {
    period: Duration,
    since: Instant,
    /// Made when first polled, since subscribing needs no runtime.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Queue {
    fn new(shelf: Arc<Shelf>, feed: Arc<Feed>) -> Queue {
        let (strong, notices) = mpsc::unbounded_channel();
        let sender = strong.downgrade();
        feed.subscribe(&shelf.cache, Box::new(move |notice| strong.send(notice).is_ok()));
        let resync = Resync::every(feed.state.lock().resync);
        Queue { notices, sender, peeked: None, synced: false, filters: Vec::new(), resync, shelf, feed }
    }

    fn spawn(mut self, mut handler: Box<dyn FnMut(Notice) + Send>) -> Registration {
        let (announce, synced) = watch::channel(self.synced);
        let task = tokio::spawn(async move {
            while let Some(notice) = std::future::poll_fn(|context| self.poll_notice(context)).await {
                match notice {
                    Notice::Synced => _ = announce.send_replace(true),
                    change => handler(change),
                }
            }
        });
        Registration { task, synced }
    }

    fn has_synced(&mut self) -> bool {
        while !self.synced
            && self.peeked.is_none()
            && let Ok(notice) = self.notices.try_recv()
        {
            self.peeked = self.admit(notice).filter(|notice| !matches!(notice, Notice::Synced));
        }
        self.synced
    }

    fn poll_notice(&mut self, context: &mut Context<'_>) -> Poll<Option<Notice>> {
        loop {
            if let Some(notice) = self.peeked.take() {
                return Poll::Ready(Some(notice));
            }
            match self.notices.poll_recv(context) {
                Poll::Ready(Some(notice)) => self.peeked = self.admit(notice),
                Poll::Ready(None) => return Poll::Ready(None),
                // Only an idle subscriber is resynced, so resyncs cannot pile up behind a slow one.
                Poll::Pending => {
                    ready!(self.resync.as_mut().map_or(Poll::Pending, |resync| resync.poll_due(context)));
                    self.queue_resync();
                }
            }
        }
    }

    fn queue_resync(&self) {
        let _no_changes_meanwhile = self.feed.state.lock();
        let Some(sender) = self.sender.upgrade() else { return };
        for object in self.shelf.cache.read().list() {
            _ = sender.send(Notice::Updated { old: object.clone(), new: object });
        }
    }

    /// The notice as it looks from inside the filters.
    fn admit(&mut self, notice: Notice) -> Option<Notice> {
        self.synced |= matches!(notice, Notice::Synced);
        let keeps = |object: &dyn Cached| self.filters.iter().all(|keep| keep(object));
        match notice {
            Notice::Updated { old, new } => match (keeps(&*old), keeps(&*new)) {
                (true, true) => Some(Notice::Updated { old, new }),
                (false, true) => Some(Notice::Added { object: new, initial: false }),
                (true, false) => Some(Notice::Deleted { cached: old.clone(), last: Some(old) }),
                (false, false) => None,
            },
            Notice::Added { ref object, .. } | Notice::Deleted { cached: ref object, .. } if !keeps(&**object) => None,
            notice => Some(notice),
        }
    }
}

impl Resync {
    const SHORTEST: Duration = Duration::from_secs(1);

    fn every(period: Duration) -> Option<Resync> {
        (!period.is_zero()).then(|| Resync { period: period.max(Resync::SHORTEST), since: Instant::now(), timer: None })
    }

    fn poll_due(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some(due) = self.since.checked_add(self.period) else { return Poll::Pending };
        ready!(self.timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(due))).poll_unpin(context));
        (self.since, self.timer) = (Instant::now(), None);
        Poll::Ready(())
    }
}
