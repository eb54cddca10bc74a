//! Applies what a watch reports to the cache, and tells each subscriber what changed.

use std::time::Duration;

use kube::runtime::watcher;
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::cache::{Cache, Object, identity};

/// A change with the type of its objects erased, or the end of the first list.
#[derive(Clone)]
pub(super) enum Notice {
    Added {
        object: Object,
        initial: bool,
    },
    Updated {
        old: Object,
        new: Object,
    },
    /// `last` is the final state, unless the deletion was missed.
    Deleted {
        cached: Object,
        last: Option<Object>,
    },
    Synced,
}

/// Takes a notice without blocking, and answers whether it wants more.
pub(super) type Sink = Box<dyn FnMut(Notice) -> bool + Send>;
pub(super) type ErrorHandler = std::sync::Arc<dyn Fn(&watcher::Error) + Send + Sync>;

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub synced: bool,
    pub stopped: bool,
}

#[derive(Default)]
pub(super) struct Feed {
    /// Taken before the cache's lock and held until notices are queued, so that all subscribers see one history.
    pub state: Mutex<State>,
    pub progress: watch::Sender<Progress>,
}

#[derive(Default)]
pub(super) struct State {
    sinks: Vec<Sink>,
    pub resync: Duration,
    pub resource_version: Option<String>,
    pub error_handlers: Vec<ErrorHandler>,
    pub last_error: Option<String>,
}

impl Feed {
    /// Adds a subscriber, which is first told of every object in the cache.
    pub fn subscribe(&self, cache: &RwLock<Cache>, mut sink: Sink) {
        let mut state = self.state.lock();
        let Progress { synced, stopped } = *self.progress.borrow();
        for object in cache.read().list() {
            sink(Notice::Added { object, initial: true });
        }
        if synced {
            sink(Notice::Synced);
        }
        if !stopped {
            state.sinks.push(sink);
        }
    }

    pub fn apply(&self, cache: &RwLock<Cache>, object: Object) {
        let mut state = self.state.lock();
        state.resource_version.clone_from(&object.metadata().resource_version);
        let old = cache.write().insert(object.clone());
        state.announce_stored(old, object, false);
    }

    pub fn delete(&self, cache: &RwLock<Cache>, object: Object) {
        let mut state = self.state.lock();
        state.resource_version.clone_from(&object.metadata().resource_version);
        let (namespace, name) = identity(object.metadata());
        let cached = cache.write().remove(namespace, name);
        if let Some(cached) = cached {
            state.announce(&Notice::Deleted { cached, last: Some(object) });
        }
    }

    /// Swaps a complete list into the cache, and answers whether it differed.
    pub fn replace(&self, cache: &RwLock<Cache>, mut listed: Vec<Object>) -> bool {
        let mut state = self.state.lock();
        let initial = !self.progress.borrow().synced;
        let versions = listed.iter().filter_map(|object| object.metadata().resource_version.as_ref());
        let newest = versions.chain(&state.resource_version).max_by_key(|version| (version.len(), *version));
        state.resource_version = newest.cloned();

        let mut cache = cache.write();
        let gone = cache.retain(&listed);
        listed.retain(|object| !is_cached(&cache, object));
        let replaced: Vec<Option<Object>> = listed.iter().map(|object| cache.insert(object.clone())).collect();
        drop(cache);

        let differed = !gone.is_empty() || !listed.is_empty();
        for cached in gone {
            state.announce(&Notice::Deleted { cached, last: None });
        }
        for (old, new) in replaced.into_iter().zip(listed) {
            state.announce_stored(old, new, initial);
        }
        if initial {
            state.announce(&Notice::Synced);
            self.progress.send_modify(|progress| progress.synced = true);
        }
        differed
    }

    pub fn report(&self, error: &watcher::Error) {
        let handlers = {
            let mut state = self.state.lock();
            state.last_error = Some(error.to_string());
            state.error_handlers.clone()
        };
        if handlers.is_empty() {
            tracing::warn!(%error, "an informer's list or watch failed and will be retried");
        }
        handlers.iter().for_each(|handler| handler(error));
    }

    /// Ends every subscription, once it has yielded what it has queued.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.sinks.clear();
        self.progress.send_modify(|progress| progress.stopped = true);
    }

    /// Waits until `done` holds or the informer stops.
    pub async fn reached(&self, done: fn(&Progress) -> bool) -> bool {
        let mut progress = self.progress.subscribe();
        progress.wait_for(|progress| done(progress) || progress.stopped).await.is_ok_and(|progress| done(&progress))
    }
}

impl State {
    fn announce(&mut self, notice: &Notice) {
        self.sinks.retain_mut(|sink| sink(notice.clone()));
    }

    fn announce_stored(&mut self, old: Option<Object>, new: Object, initial: bool) {
        match old {
            Some(old) if old.metadata().uid == new.metadata().uid => self.announce(&Notice::Updated { old, new }),
            Some(cached) => {
                self.announce(&Notice::Deleted { cached, last: None });
                self.announce(&Notice::Added { object: new, initial });
            }
            None => self.announce(&Notice::Added { object: new, initial }),
        }
    }
}

fn is_cached(cache: &Cache, object: &Object) -> bool {
    let new = object.metadata();
    let (namespace, name) = identity(new);
    let same =
        |old: &Object| (&old.metadata().resource_version, &old.metadata().uid) == (&new.resource_version, &new.uid);
    new.resource_version.is_some() && cache.get(namespace, name).is_some_and(same)
}
