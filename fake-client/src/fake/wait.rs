//! Waiting for the code under test.

use std::{panic::Location, time::Duration};

use kubefake_server::Value;
use tokio::time::sleep;

use super::{
    Fake, Object,
    actions::lines,
    object::{Address, from_value, to_yaml},
    watchdog::{Watchdog, is_time_paused},
};
use crate::{Action, call::Call};

/// A paused clock moves only when no task can run, so the shortest sleep is a barrier.
const PAUSED_LULL: Duration = Duration::from_millis(1);
/// A running clock offers no barrier, only a stretch without activity.
const REAL_LULL: Duration = Duration::from_millis(25);
/// Timers fire on the millisecond, so work that is scheduled for "now" may sit out one lull.
const LULLS: usize = 2;

/// # Waiting
///
/// These are exact under `#[tokio::test(start_paused = true)]`, and cost no real time there. Each has a deadline, passes
/// on the panic of a [spawned](Fake::spawn) task, and fails rather than hang on a hot loop.
impl Fake {
    /// Waits until everything that can happen now has happened. It does not jump to the next requeue.
    ///
    /// Returns the requests that a reactor still keeps waiting, and prints them for the test harness to show. If time is
    /// not paused, idle means 50 ms without a request, a change or a watch event.
    ///
    /// # Panics
    /// On a hot loop, saying which object is written over and over and what differs each time.
    #[track_caller]
    pub fn settle(&self) -> impl Future<Output = Vec<Action>> + Send + '_ {
        self.settle_for("settle()", Location::caller())
    }

    /// Lets time pass, on tokio's clock if it is paused and on the cluster's, and then settles.
    ///
    /// Timers fire in their order, so every requeue that falls due runs. If tokio's clock is running, only the cluster's
    /// timestamps jump.
    #[track_caller]
    pub fn advance(&self, time: Duration) -> impl Future<Output = ()> + Send + '_ {
        let caller = Location::caller();
        async move {
            match is_time_paused() {
                true => Watchdog::new(self, "advance()", caller).guard(sleep(time)).await,
                false => self.cluster.advance(time),
            }
            self.settle_for("advance()", caller).await;
        }
    }

    /// Waits until an object exists and `holds` is true of it, and returns it. Paused time passes as needed.
    ///
    /// # Panics
    /// After the [timeout](super::Builder::timeout), showing the object and the recent actions.
    #[track_caller]
    pub fn wait_for<K: Object>(
        &self,
        key: &str,
        mut holds: impl FnMut(&K) -> bool + Send,
    ) -> impl Future<Output = K> + Send {
        let (caller, address) = (Location::caller(), Address::of::<K>(key));
        async move {
            let mut holds = |found: Option<&Value>| found.is_some_and(|object| holds(&from_value(object)));
            let found = self.wait_on(&address, "wait_for()", caller, &mut holds).await;
            from_value(&found.unwrap_or_default())
        }
    }

    /// Waits until an object does not exist.
    #[track_caller]
    pub fn wait_for_absence<K: Object>(&self, key: &str) -> impl Future<Output = ()> + Send + use<'_, K> {
        let (caller, address) = (Location::caller(), Address::of::<K>(key));
        async move {
            self.wait_on(&address, "wait_for_absence()", caller, &mut |found| found.is_none()).await;
        }
    }

    /// Waits until the log has an answered request that `call` matches, and returns the first. It may be there already.
    #[track_caller]
    pub fn wait_for_call(&self, call: Call) -> impl Future<Output = Action> + Send + '_ {
        let caller = Location::caller();
        async move {
            let mut watchdog = Watchdog::new(self, "wait_for_call()", caller);
            let (mut seen, mut pending) = (0, Vec::new());
            let search = self.poll(|| {
                pending.extend(self.cluster.control().log().after(seen).into_iter().inspect(|new| seen = new.number()));
                pending.extract_if(.., |action| !action.is_pending()).find(|action| call.matches(action))
            });
            watchdog.within_timeout(search).await.unwrap_or_else(|limit| {
                watchdog
                    .fail(&format!("no action matched `{call}` within {limit:?}\n{}", self.actions().nearest(&call.0)))
            })
        }
    }

    async fn wait_on(
        &self,
        address: &Address,
        name: &'static str,
        caller: &'static Location<'static>,
        holds: &mut (dyn FnMut(Option<&Value>) -> bool + Send),
    ) -> Option<Value> {
        let mut watchdog = Watchdog::new(self, name, caller);
        let search = self.poll(|| Some(self.find(address)).filter(|found| holds(found.as_ref())));
        watchdog.within_timeout(search).await.unwrap_or_else(|limit| {
            let state = match self.find(address) {
                Some(object) => format!("{address} is:\n{}", to_yaml(&object)),
                None => self.describe_absence(address),
            };
            watchdog.fail(&format!("gave up after {limit:?}; {state}{}", self.recent_actions()))
        })
    }

    /// Asks `look` after each sign of life, until it finds something.
    async fn poll<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        loop {
            let activity = self.cluster.control().activity();
            if let Some(found) = look() {
                return found;
            }
            activity.await;
        }
    }

    async fn settle_for(&self, name: &'static str, caller: &'static Location<'static>) -> Vec<Action> {
        let control = self.cluster.control();
        let lull = if is_time_paused() { PAUSED_LULL } else { REAL_LULL };
        let quiet = async {
            let mut lulls = 0;
            while lulls < LULLS {
                let pulse = control.pulse();
                self.cluster.controllers_idle().await;
                sleep(lull).await;
                lulls = if control.pulse() == pulse && !control.is_busy() { lulls + 1 } else { 0 };
            }
        };
        let mut watchdog = Watchdog::new(self, name, caller).expecting_rest();
        if let Err(limit) = watchdog.within_timeout(quiet).await {
            watchdog.fail(&format!("still busy after {limit:?}\n{}", self.recent_actions()));
        }
        let waiting = control.log().pending();
        if !waiting.is_empty() {
            eprint!("kubefake: {name} at {caller} leaves these requests waiting:\n{}", lines(&waiting));
        }
        waiting
    }
}
