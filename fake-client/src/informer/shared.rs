//! One watch and its cache, shared by any number of listers and subscribers.

use std::{any::Any, fmt, hash::Hash, marker::PhantomData, sync::Arc, time::Duration};

use kube::{
    Api,
    runtime::{
        reflector::{Store, store::Writer},
        watcher::{self, Config, Event},
    },
};
use parking_lot::Mutex;

use super::{
    Change, Kind, Lister, Registration, Subscription,
    cache::{Object, typed_ref},
    feed::{Feed, Notice},
    lister::Shelf,
    reflector::{ApiSource, Reflector, Source},
};

/// Watches one kind, caches its objects and tells subscribers what changes. A clone is a handle.
///
/// [`Informers`](super::Informers) hands these out and shares them; [`Informer::new`] makes one of your own. It runs
/// from [`start`](Informer::start) until [`shut_down`](Informer::shut_down), or until it and all of its listers and
/// subscriptions are dropped. The [module's page](super) lists what it promises.
pub struct Informer<K> {
    pub(super) core: Core,
    kind: PhantomData<fn() -> K>,
}

impl<K: Kind> Informer<K> {
    /// An informer of the objects that `api` and the selectors of `config` reach.
    pub fn new(api: Api<K>, config: Config) -> Informer<K>
    where
        K::DynamicType: Default,
    {
        Informer::new_with(api, config, &K::DynamicType::default())
    }

    /// The same for a type, such as `DynamicObject`, whose kind is a value.
    pub fn new_with(api: Api<K>, config: Config, kind: &K::DynamicType) -> Informer<K> {
        let source: Box<dyn Source> = Box::new(ApiSource { api, config, transforms: Vec::new() });
        let shelf = Lister::<K>::empty(kind).shelf;
        Informer::over(Core { shelf, feed: Arc::default(), unstarted: Arc::new(Mutex::new(Some(source))) })
    }

    /// Adds an index, at any time, that files each object under any number of values.
    ///
    /// `values_of` may return an `Option` or a `Vec`. It must depend on the object alone, and not read the cache.
    ///
    /// # Panics
    /// If there is an index of that name already.
    #[track_caller]
    pub fn index<V>(self, name: &str, values_of: impl Fn(&K) -> V + Send + Sync + 'static) -> Informer<K>
    where
        V: IntoIterator<Item = String>,
    {
        self.lister().add_index(name, values_of);
        self
    }

    /// Edits each object before the cache or a subscriber sees it, usually to drop fields and save memory.
    ///
    /// # Panics
    /// If the informer has started.
    #[track_caller]
    pub fn transform(self, transform: impl Fn(&mut K) + Send + Sync + 'static) -> Informer<K> {
        let mut unstarted = self.core.unstarted.lock();
        let source =
            unstarted.as_deref_mut().and_then(|source| (source as &mut dyn Any).downcast_mut::<ApiSource<K>>());
        source.expect("a transform must be set before its informer starts").transforms.push(Box::new(transform));
        drop(unstarted);
        self
    }

    /// A reader of the cache.
    pub fn lister(&self) -> Lister<K> {
        Lister::over(self.core.shelf.clone())
    }

    /// A stream of changes, which begins by adding every object that is cached already.
    pub fn subscribe(&self) -> Subscription<K> {
        Subscription::new(self.core.shelf.clone(), self.core.feed.clone())
    }

    /// Calls `handler` with each change, in a task of its own. Short for `subscribe().handle(handler)`.
    pub fn on_change(&self, handler: impl FnMut(Change<K>) + Send + 'static) -> Registration {
        self.subscribe().handle(handler)
    }

    /// A kube [`Store`] that follows the cache, for code that takes one. It holds a copy of each object.
    pub fn store(&self) -> Store<K>
    where
        K::DynamicType: Default + Eq + Hash + Clone,
    {
        let mut writer = Writer::default();
        let store = writer.as_reader();
        let copy = |object: Object| typed_ref::<K>(&*object).clone();
        let mirror = move |notice| {
            writer.apply_watcher_event(&match notice {
                Notice::Added { object, initial: true } => Event::InitApply(copy(object)),
                Notice::Added { object, .. } | Notice::Updated { new: object, .. } => Event::Apply(copy(object)),
                Notice::Deleted { cached, .. } => Event::Delete(copy(cached)),
                Notice::Synced => Event::InitDone,
            });
            true
        };
        self.core.feed.subscribe(&self.core.shelf.cache, Box::new(mirror));
        store
    }
}

impl<K> Informer<K> {
    pub(super) fn over(core: Core) -> Informer<K> {
        Informer { core, kind: PhantomData }
    }

    /// Sets how often later subscribers get an update for every cached object, with no call to the server.
    ///
    /// Zero, the default, means never. Any other period is at least a second.
    pub fn resync(self, period: Duration) -> Informer<K> {
        self.core.feed.state.lock().resync = period;
        self
    }

    /// Calls `handler` when a list or a watch fails, in place of logging it. The informer retries either way.
    pub fn on_error(self, handler: impl Fn(&watcher::Error) + Send + Sync + 'static) -> Informer<K> {
        self.core.feed.state.lock().error_handlers.push(Arc::new(handler));
        self
    }

    /// Spawns the watch on the current tokio runtime, unless it has been started or shut down.
    pub fn start(&self) {
        self.core.start();
    }

    /// Starts the informer and waits until the first list is in the cache. False if it was shut down first.
    pub async fn synced(&self) -> bool {
        self.core.synced().await
    }

    /// Like [`synced`](Informer::synced), but gives up after `limit` and says why.
    pub async fn synced_within(&self, limit: Duration) -> Result<(), NotSynced> {
        synced_within(std::slice::from_ref(&self.core), limit).await
    }

    /// Whether the first list is in the cache.
    pub fn has_synced(&self) -> bool {
        self.core.feed.progress.borrow().synced
    }

    /// Ends the watch for good. Subscriptions end after their queued changes, and listers keep the last state.
    pub async fn shut_down(&self) {
        self.core.shut_down().await;
    }

    /// Whether it has been shut down.
    pub fn is_stopped(&self) -> bool {
        self.core.feed.progress.borrow().stopped
    }

    /// The newest resourceVersion on any object that it has seen.
    pub fn last_resource_version(&self) -> Option<String> {
        self.core.feed.state.lock().resource_version.clone()
    }
}

impl<K> Clone for Informer<K> {
    fn clone(&self) -> Informer<K> {
        Informer::over(self.core.clone())
    }
}

impl<K> fmt::Debug for Informer<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Informer({}, synced: {})", self.core.shelf.resource, self.has_synced())
    }
}

/// Some informers did not sync in time. It names each with its last error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("not synced: {}", .0.join("; "))]
pub struct NotSynced(Vec<String>);

/// An informer of any kind.
#[derive(Clone)]
pub(super) struct Core {
    shelf: Arc<Shelf>,
    feed: Arc<Feed>,
    unstarted: Arc<Mutex<Option<Box<dyn Source>>>>,
}

impl Core {
    pub fn start(&self) {
        // Held until the task is on record, so that a shutdown on another thread finds it.
        let mut unstarted = self.unstarted.lock();
        if let Some(source) = unstarted.take() {
            let reflector = Reflector { source, shelf: Arc::downgrade(&self.shelf), feed: self.feed.clone() };
            self.shelf.watch.get_or_init(|| tokio::spawn(reflector.run()).abort_handle());
        }
    }

    pub async fn synced(&self) -> bool {
        self.start();
        self.feed.reached(|progress| progress.synced).await
    }

    pub fn stop(&self) {
        self.unstarted.lock().take();
        match self.shelf.watch.get() {
            Some(watch) => watch.abort(),
            None => self.feed.stop(),
        }
    }

    pub async fn shut_down(&self) {
        self.stop();
        self.feed.reached(|progress| progress.stopped).await;
    }

    fn why_not_synced(&self) -> Option<String> {
        let progress = *self.feed.progress.borrow();
        let fallback = if progress.stopped { "shut down" } else { "no answer yet" };
        let state = self.feed.state.lock();
        let why = state.last_error.as_deref().unwrap_or(fallback);
        (!progress.synced).then(|| format!("{} ({why})", self.shelf.resource))
    }
}

pub(super) async fn all_synced(informers: &[Core]) -> bool {
    futures::future::join_all(informers.iter().map(Core::synced)).await.into_iter().all(|synced| synced)
}

pub(super) async fn synced_within(informers: &[Core], limit: Duration) -> Result<(), NotSynced> {
    _ = tokio::time::timeout(limit, all_synced(informers)).await;
    let reasons: Vec<String> = informers.iter().filter_map(Core::why_not_synced).collect();
    if reasons.is_empty() { Ok(()) } else { Err(NotSynced(reasons)) }
}
