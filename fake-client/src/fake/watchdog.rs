//! What ends a wait that would otherwise hang: a deadline, a task's panic or a hot loop.

use std::{
    collections::HashMap,
    panic::Location,
    pin::{Pin, pin},
    time::Duration,
};

use kubefake_server::Verb;
use tokio::time::Instant;

use super::{Fake, diff::changed_fields};
use crate::Action;

const PAUSED_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const REAL_TIMEOUT: Duration = Duration::from_secs(10);
/// Repeats count as a loop if they come within this much of tokio's time.
const WINDOW: Duration = Duration::from_secs(1);
/// A paused clock cannot end a wait while requests keep it from moving, or slow it to a crawl. The real one then does.
const REAL_PATIENCE: Duration = Duration::from_secs(60);
/// How many times more repeats are allowed of a read, and again in a wait that does not expect rest.
const LENIENCE: usize = 5;

/// tokio has no way to ask, but a paused clock stands still while the real one moves.
pub(super) fn is_time_paused() -> bool {
    let (before, real) = (Instant::now(), std::time::Instant::now());
    while real.elapsed().is_zero() {
        std::hint::spin_loop();
    }
    Instant::now() == before
}

pub(super) struct Watchdog<'a> {
    fake: &'a Fake,
    name: &'static str,
    caller: &'static Location<'static>,
    is_paused: bool,
    expects_rest: bool,
    /// The number of the last action that has been counted.
    counted: u64,
    window_start: Instant,
    /// By the real clock. Only a wait that has no timeout starts anew with each window.
    patient_since: std::time::Instant,
    has_timeout: bool,
    repeats: HashMap<(Verb, String), Vec<Action>>,
}

impl<'a> Watchdog<'a> {
    pub fn new(fake: &'a Fake, name: &'static str, caller: &'static Location<'static>) -> Watchdog<'a> {
        Watchdog {
            fake,
            name,
            caller,
            is_paused: is_time_paused(),
            expects_rest: false,
            counted: fake.cluster.control().log().latest(),
            window_start: Instant::now(),
            patient_since: std::time::Instant::now(),
            has_timeout: false,
            repeats: HashMap::new(),
        }
    }

    pub fn expecting_rest(self) -> Watchdog<'a> {
        Watchdog { expects_rest: true, ..self }
    }

    /// Guards `work` for as long as the fake's timeout, which is the error.
    pub async fn within_timeout<T: Send>(&mut self, work: impl Future<Output = T> + Send) -> Result<T, Duration> {
        let limit = self.fake.settings.timeout.unwrap_or(if self.is_paused { PAUSED_TIMEOUT } else { REAL_TIMEOUT });
        let mut outcome = None;
        self.has_timeout = true;
        self.guard(async { outcome = tokio::time::timeout(limit, work).await.ok() }).await;
        outcome.ok_or(limit)
    }

    pub async fn guard(&mut self, work: impl Future<Output = ()> + Send) {
        self.guard_erased(pin!(work)).await;
    }

    async fn guard_erased(&mut self, mut work: Pin<&mut (dyn Future<Output = ()> + Send)>) {
        let Fake { cluster, panics, .. } = self.fake;
        loop {
            let panic = panics.arrival.notified();
            panics.resume();
            tokio::select! {
                biased;
                () = &mut work => return panics.resume(),
                () = panic => {}
                () = cluster.control().activity() => self.look_for_a_hot_loop(),
            }
        }
    }

    /// An async function cannot pass its caller's line to a panic, so the message has it.
    pub fn fail(&self, problem: &str) -> ! {
        panic!("{} at {}: {problem}", self.name, self.caller)
    }

    fn look_for_a_hot_loop(&mut self) {
        if !self.expects_rest && !self.is_paused {
            return;
        }
        if !self.expects_rest && self.window_start.elapsed() >= WINDOW {
            self.window_start = Instant::now();
            self.repeats.clear();
            if !self.has_timeout {
                self.patient_since = std::time::Instant::now();
            }
        }
        let patience = REAL_PATIENCE.max(self.fake.settings.timeout.unwrap_or_default());
        if self.is_paused && self.patient_since.elapsed() >= patience {
            self.fail(&format!("requests have gone on for {patience:?} of real time\n{}", self.fake.recent_actions()));
        }
        for action in self.fake.cluster.control().log().after(self.counted) {
            self.counted = action.number();
            let limit = self.limit(action.verb());
            let repeats = self.repeats.entry((action.verb(), action.subject())).or_default();
            repeats.push(action);
            if repeats.len() >= limit {
                let diagnosis = diagnose(repeats);
                self.fail(&format!("hot loop: {diagnosis}\n{}", self.fake.recent_actions()));
            }
        }
    }

    /// A parent may well be written once for each of its children, so the limit grows with the objects in play.
    fn limit(&self, verb: Verb) -> usize {
        let limit = self.fake.settings.hot_loop_limit.max(2 * self.repeats.len());
        // Creates with a generateName all look alike until they are answered.
        let reasons = [!verb.is_write() || verb == Verb::Create, !self.expects_rest];
        reasons.into_iter().filter(|applies| *applies).fold(limit, |limit, _| limit.saturating_mul(LENIENCE))
    }
}

fn diagnose(repeats: &[Action]) -> String {
    let (subject, count) = (repeats[0].subject(), repeats.len());
    if !repeats[0].verb().is_write() {
        return format!("{subject} read {count} times");
    }
    let mut written = repeats.iter().rev().filter_map(Action::written).map(|object| object.to_value());
    let (Some(new), Some(old)) = (written.next(), written.next()) else {
        return format!("{subject} written {count} times, to no effect");
    };
    let mut paths: Vec<String> = changed_fields(&old, &new).into_iter().map(|field| field.path).collect();
    paths.retain(|path| path != "metadata.generation");
    match paths.as_slice() {
        [] => format!("{subject} written {count} times to the same content, so something else keeps changing it back"),
        [path] => format!("{subject} written {count} times; only {path} differs"),
        _ => format!("{subject} written {count} times; only {} differ", paths.join(", ")),
    }
}
