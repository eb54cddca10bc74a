//! The objects of one cluster, their history and their watchers, behind one lock. It knows nothing of kinds.

mod contents;
mod feed;
mod labels;
mod objects;
mod stored;

use std::{
    collections::{HashMap, VecDeque},
    mem,
    sync::{Arc, Weak},
};

pub(crate) use contents::{Contents, Place};
use feed::Feed;
pub(crate) use feed::{Change, Ending, Subscription};
pub(crate) use objects::Objects;
use parking_lot::Mutex;
pub use stored::{Revision, Stored};
pub(crate) use stored::{key, split_key, write_type};

use crate::Str;

/// The latest writes keep their parsed trees, up to this much JSON: an object just written is often written again.
const RECENT_BYTES: usize = 64 << 10;

pub(crate) struct Store(Mutex<State>);

#[derive(Default)]
struct State {
    contents: Contents,
    feeds: HashMap<Str, Feed>,
    /// No collection has history up to here.
    horizon: Revision,
    /// The commits that the controllers have yet to see.
    unobserved: Vec<Arc<Change>>,
    recent: VecDeque<(Weak<Stored>, usize)>,
    recent_bytes: usize,
}

/// Why the store cannot show a revision.
pub(crate) enum Unavailable {
    Expired,
    Future { current: Revision },
}

/// What a fixture or a recording does to an object.
pub(crate) enum Overwrite {
    With(Stored),
    Remove,
    /// Removes it, and shows watchers this as its last state.
    RemoveAs(Stored),
}

/// An open watch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Watcher {
    /// What it watches, such as `pods` or `deployments.apps`.
    pub resource: Str,
    /// The bytes of the changes that it has yet to take.
    pub backlog: usize,
}

impl Store {
    /// A store whose history starts at `horizon`.
    pub fn new(contents: Contents, horizon: Revision) -> Store {
        Store(Mutex::new(State { contents, horizon, ..State::default() }))
    }

    /// Looks at the present contents. The store is locked meanwhile, so `look` should do no more than clone.
    pub fn read<T>(&self, look: impl FnOnce(&Contents) -> T) -> T {
        look(&self.0.lock().contents)
    }

    /// Makes a collection exist, with objects that count as having always been there.
    pub fn open(&self, collection: &Str, objects: Vec<Stored>) {
        self.0.lock().contents.open(collection, objects);
    }

    /// Makes later searches of a collection with this selector, or one on the same labels, skip what cannot match.
    pub fn index_labels(&self, collection: &str, selector: &crate::LabelSelector) {
        self.0.lock().contents.index_labels(collection, selector);
    }

    /// Replaces `expected` by `new` under the next revision. `None` for either means no object.
    ///
    /// Returns `None`, and changes nothing, if another write got to the object or to one of its claims first.
    pub fn commit(&self, place: Place, expected: Option<&Arc<Stored>>, new: Option<Stored>) -> Option<Arc<Change>> {
        let mut state = self.0.lock();
        let contents = &state.contents;
        let is_taken = |claim: &Str| contents.indexed(claim).any(|holder| *holder != place);
        let is_new = |claim: &&Str| expected.is_none_or(|old| !old.tokens.contains(claim));
        let loses_claim = new.as_ref().is_some_and(|new| new.tokens[..new.claims].iter().filter(is_new).any(is_taken));
        if contents.get(&place).map(Arc::as_ptr) != expected.map(Arc::as_ptr) || loses_claim {
            return None;
        }
        let change = state.record(place, new, None);
        state.unobserved.push(change.clone());
        Some(change)
    }

    /// Stores an object, or removes one, whatever is there and whatever it claims.
    pub fn overwrite(&self, place: Place, write: Overwrite, is_observed: bool) {
        let mut state = self.0.lock();
        let change = match write {
            Overwrite::With(new) => state.record(place, Some(new), None),
            _ if state.contents.get(&place).is_none() => return,
            Overwrite::Remove => state.record(place, None, None),
            Overwrite::RemoveAs(last) => state.record(place, None, Some(last)),
        };
        state.unobserved.extend(is_observed.then_some(change));
    }

    pub fn watchers(&self) -> Vec<Watcher> {
        let state = self.0.lock();
        let of = |(resource, feed): (&Str, &Feed)| {
            feed.backlogs().map(|backlog| Watcher { resource: resource.clone(), backlog }).collect::<Vec<_>>()
        };
        state.feeds.iter().flat_map(of).collect()
    }

    /// A collection as it is or, given a revision, as it was.
    pub fn objects_at(&self, collection: &str, revision: Option<Revision>) -> Result<(Objects, Revision), Unavailable> {
        let state = self.0.lock();
        let current = state.contents.revision;
        let mut objects = state.contents.objects(collection).cloned().unwrap_or_default();
        let Some(revision) = revision else { return Ok((objects, current)) };
        if revision < state.horizon_of(collection) {
            return Err(Unavailable::Expired);
        }
        if revision > current {
            return Err(Unavailable::Future { current });
        }
        for change in state.feeds.get(collection).into_iter().flat_map(|feed| feed.since(revision)).rev() {
            objects.put(&change.place.key, change.old.as_ref());
        }
        Ok((objects, revision))
    }

    /// Feeds a subscription every change after `since`, or from now on. Returns the collection as it is now.
    pub fn subscribe(
        &self,
        collection: &Str,
        since: Option<Revision>,
        subscription: &Arc<Subscription>,
    ) -> (Objects, Revision) {
        let mut state = self.0.lock();
        let (oldest, current) = (state.horizon_of(collection), state.contents.revision);
        let since = since.unwrap_or(current);
        let feed = state.feeds.entry(collection.clone()).or_default();
        if since < oldest {
            subscription.end(Ending::Expired(oldest));
        } else if feed.since(since).all(|change| subscription.offer(change)) {
            feed.subscribe(subscription);
        }
        (state.contents.objects(collection).cloned().unwrap_or_default(), current)
    }

    /// Ends the watches of a collection without an error.
    pub fn close_watches(&self, collection: &str) {
        if let Some(feed) = self.0.lock().feeds.get_mut(collection) {
            feed.end_subscriptions(Ending::Closed);
        }
    }

    /// Forgets all history. The revision rises, so that every resourceVersion handed out so far is too old.
    pub fn expire_history(&self) {
        self.0.lock().expire_history();
    }

    /// Replaces the contents, and ends every watch as expired. The revision never falls.
    pub fn restore(&self, contents: Contents) {
        let mut state = self.0.lock();
        let revision = state.contents.revision.max(contents.revision);
        state.contents = contents;
        state.contents.revision = revision;
        state.unobserved.clear();
        state.expire_history();
        let ending = Ending::Expired(state.horizon);
        state.feeds.values_mut().for_each(|feed| feed.end_subscriptions(ending));
    }

    pub fn take_unobserved(&self) -> Vec<Arc<Change>> {
        mem::take(&mut self.0.lock().unobserved)
    }
}

impl State {
    fn record(&mut self, place: Place, new: Option<Stored>, departed: Option<Stored>) -> Arc<Change> {
        self.contents.revision += 1;
        let revision = self.contents.revision;
        let stamp = |mut object: Stored| {
            object.set_revision(revision);
            Arc::new(object)
        };
        let old = self.contents.get(&place).cloned();
        let change = Arc::new(Change::new(place, revision, old, new.map(stamp)).departing_as(departed.map(stamp)));
        self.contents.apply(&change);
        self.feeds.entry(change.place.collection.clone()).or_default().publish(&change);
        if let Some(new) = &change.new {
            self.keep_recent(new);
        }
        change
    }

    fn horizon_of(&self, collection: &str) -> Revision {
        self.feeds.get(collection).map_or(0, |feed| feed.horizon).max(self.horizon)
    }

    fn expire_history(&mut self) {
        self.contents.revision += 1;
        self.horizon = self.contents.revision;
        self.feeds.values_mut().for_each(Feed::forget_history);
    }

    fn keep_recent(&mut self, object: &Arc<Stored>) {
        while self.recent_bytes > RECENT_BYTES
            && let Some((oldest, size)) = self.recent.pop_front()
        {
            self.recent_bytes -= size;
            oldest.upgrade().inspect(|oldest| oldest.forget_tree());
        }
        self.recent_bytes += object.size();
        self.recent.push_back((Arc::downgrade(object), object.size()));
    }
}
