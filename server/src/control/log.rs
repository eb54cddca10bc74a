//! The requests that a cluster has had, in their order of arrival.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU8, Ordering::SeqCst},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Action;
use crate::{Answer, Body, Cluster, Origin, Request, Str};

/// The log forgets its oldest actions beyond about this many bytes.
const CAPACITY: usize = 64 << 20;
/// What an action takes besides its body and its object.
const OVERHEAD: usize = 640;

/// What a [`Log`] records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Logging {
    /// Nothing, which costs nothing.
    #[default]
    Off,
    /// The requests of clients.
    Clients,
    /// Those, and the writes of the cluster's own controllers.
    ClientsAndControllers,
}

/// The action log. It is off until it is [started](Log::start), and keeps the latest 64 MiB.
#[derive(Default)]
pub struct Log {
    logging: AtomicU8,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with its size.
    actions: VecDeque<(Action, usize)>,
    bytes: usize,
    capacity: Option<usize>,
    latest: u64,
    forgotten: u64,
    started: Option<Timestamp>,
}

impl Log {
    /// Sets what is recorded. The times of actions count from the first `now` that it is given.
    pub fn start(&self, logging: Logging, now: Timestamp) {
        self.state.lock().started.get_or_insert(now);
        self.logging.store(logging as u8, SeqCst);
    }

    /// Records the requests of clients within `capacity` bytes, unless it has been started already.
    pub fn start_by_default(&self, capacity: usize, now: Timestamp) {
        if self.state.lock().started.is_none() {
            self.state.lock().capacity = Some(capacity);
            self.start(Logging::Clients, now);
        }
    }

    /// The actions whose numbers are above `number`.
    pub fn after(&self, number: u64) -> Vec<Action> {
        let state = self.state.lock();
        let start = state.actions.partition_point(|(action, _)| action.number() <= number);
        state.actions.range(start..).map(|(action, _)| action.clone()).collect()
    }

    /// The actions that have yet to be answered.
    pub fn pending(&self) -> Vec<Action> {
        self.state
            .lock()
            .actions
            .iter()
            .map(|(action, _)| action)
            .filter(|action| action.is_pending())
            .cloned()
            .collect()
    }

    /// The number of the latest action, or 0.
    pub fn latest(&self) -> u64 {
        self.state.lock().latest
    }

    /// The number of the last action that was dropped for want of room since the log was cleared, or 0.
    pub fn forgotten(&self) -> u64 {
        self.state.lock().forgotten
    }

    /// Empties the log. Numbers go on rising.
    pub fn clear(&self) {
        let mut state = self.state.lock();
        (state.actions, state.bytes, state.forgotten) = Default::default();
    }

    pub(super) fn wants(&self, request: &Request) -> bool {
        let logging = self.logging.load(SeqCst);
        match request.origin {
            Origin::Client => logging != Logging::Off as u8,
            Origin::Controller => logging == Logging::ClientsAndControllers as u8 && request.verb.is_write(),
            Origin::Direct => false,
        }
    }

    /// Makes the action of a request, and records it if it is wanted.
    pub(super) fn begin(&self, cluster: &Cluster, request: Request) -> Action {
        if !self.wants(&request) {
            return Action::new(0, Duration::ZERO, request);
        }
        let size = OVERHEAD + if let Body::Bytes(bytes) = &request.body { bytes.len() } else { 0 };
        let now = cluster.now();
        let mut state = self.state.lock();
        state.latest += 1;
        let at = now.duration_since(state.started.unwrap_or(now)).unsigned_abs();
        let action = Action::new(state.latest, at, request);
        state.actions.push_back((action.clone(), size));
        state.grow(size);
        action
    }

    pub(super) fn finish(&self, action: &Action, answer: &Answer, answered_by: Option<Str>) {
        action.conclude(answer, answered_by);
        let Some(more) = action.written().map(|object| object.size()) else { return };
        let mut state = self.state.lock();
        let position = action.number().checked_sub(state.actions.front().map_or(u64::MAX, |(first, _)| first.number()));
        if let Some((_, size)) = position.and_then(|position| state.actions.get_mut(position as usize)) {
            *size += more;
            state.grow(more);
        }
    }
}

impl State {
    fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        while self.bytes > self.capacity.unwrap_or(CAPACITY)
            && let Some((oldest, size)) = self.actions.pop_front()
        {
            (self.bytes, self.forgotten) = (self.bytes - size, oldest.number());
        }
    }
}
