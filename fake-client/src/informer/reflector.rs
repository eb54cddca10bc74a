//! The task that keeps a cache up to date: kube's watcher, with backoff and a way to follow unwatchable kinds.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use kube::{
    Api,
    api::ListParams,
    runtime::{
        utils::Backoff,
        watcher::{self, Config, DefaultBackoff, Error, Event},
    },
};
use tokio::time::{Instant, sleep};

use super::{Kind, cache::Object, feed::Feed, lister::Shelf};

/// How often a kind that cannot be watched is listed.
const POLL_PERIOD: Duration = Duration::from_secs(30);

/// The typed end of a reflector.
pub(super) trait Source: std::any::Any + Send + Sync {
    fn watch(&self) -> BoxStream<'_, Result<Event<Object>, Error>>;
    fn list(&self) -> BoxFuture<'_, kube::Result<Vec<Object>>>;
}

pub(super) type Transform<K> = Box<dyn Fn(&mut K) + Send + Sync>;

pub(super) struct ApiSource<K> {
    pub api: Api<K>,
    pub config: Config,
    pub transforms: Vec<Transform<K>>,
}

impl<K: Kind> ApiSource<K> {
    fn admit(&self, mut object: K) -> Object {
        self.transforms.iter().for_each(|transform| transform(&mut object));
        Arc::new(object)
    }
}

impl<K: Kind> Source for ApiSource<K> {
    fn watch(&self) -> BoxStream<'_, Result<Event<Object>, Error>> {
        let erase = |event| match event {
            Event::Init => Event::Init,
            Event::InitApply(object) => Event::InitApply(self.admit(object)),
            Event::InitDone => Event::InitDone,
            Event::Apply(object) => Event::Apply(self.admit(object)),
            Event::Delete(object) => Event::Delete(self.admit(object)),
        };
        watcher::watcher(self.api.clone(), self.config.clone()).map_ok(erase).boxed()
    }

    fn list(&self) -> BoxFuture<'_, kube::Result<Vec<Object>>> {
        let params = ListParams {
            label_selector: self.config.label_selector.clone(),
            field_selector: self.config.field_selector.clone(),
            ..ListParams::default()
        };
        let listed = async move { self.api.list(&params).await };
        Box::pin(listed.map_ok(|list| list.into_iter().map(|object| self.admit(object)).collect()))
    }
}

pub(super) struct Reflector {
    pub source: Box<dyn Source>,
    /// Weak, so that the task does not keep alive a cache that nobody can read.
    pub shelf: Weak<Shelf>,
    pub feed: Arc<Feed>,
}

impl Reflector {
    pub async fn run(self) {
        self.watch().await;
        self.poll().await;
    }

    /// Follows a watch. Returns only if the kind cannot be watched.
    async fn watch(&self) {
        let mut events = self.source.watch();
        let mut backoff = DefaultBackoff::default();
        let mut listed = None;
        let mut retried_at = None;
        while let Some(event) = events.next().await {
            let error = match event {
                Ok(event) => {
                    if self.reflect(event, &mut listed) && retried_at.take().is_some() {
                        backoff.reset();
                    }
                    continue;
                }
                Err(Error::NoResourceVersion) if listed.is_some() => return,
                Err(error) => error,
            };
            let expired = match &error {
                Error::WatchStartFailed(kube::Error::Api(status)) if status.code == 405 => return,
                // kube's watcher would ask for the same expired version for ever.
                Error::WatchStartFailed(kube::Error::Api(status)) if status.code == 410 => {
                    events = self.source.watch();
                    true
                }
                Error::WatchError(status) => status.code == 410,
                _ => false,
            };
            self.feed.report(&error);
            // Expiry is routine, and is met at once unless a recent retry got nowhere.
            if !expired || retried_at.is_some_and(|last: Instant| last.elapsed() < POLL_PERIOD) {
                sleep(backoff.next().unwrap_or(POLL_PERIOD)).await;
            }
            retried_at = Some(Instant::now());
        }
    }

    /// Applies an event, gathering a list in `listed` until it is complete. Answers whether the cache changed.
    fn reflect(&self, event: Event<Object>, listed: &mut Option<Vec<Object>>) -> bool {
        let Some(shelf) = self.shelf.upgrade() else { return false };
        match event {
            Event::Init => *listed = Some(Vec::new()),
            Event::InitApply(object) => listed.get_or_insert_default().push(object),
            Event::InitDone => return self.feed.replace(&shelf.cache, listed.take().unwrap_or_default()),
            Event::Apply(object) => self.feed.apply(&shelf.cache, object),
            Event::Delete(object) => self.feed.delete(&shelf.cache, object),
        }
        listed.is_none()
    }

    async fn poll(&self) {
        loop {
            match self.source.list().await {
                Ok(listed) => _ = self.reflect(Event::InitDone, &mut Some(listed)),
                Err(error) => self.feed.report(&Error::InitialListFailed(error)),
            }
            sleep(POLL_PERIOD).await;
        }
    }
}

/// However the task ends, by an abort or by a panic in a transform, nobody is left waiting for it.
impl Drop for Reflector {
    fn drop(&mut self) {
        self.feed.stop();
    }
}
