//! The loop that runs the controllers until they have nothing left to do.

use std::collections::{HashMap, HashSet, VecDeque};

use futures::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::watch};

use super::{Api, Controller, timers::Alarm};
use crate::{Cluster, Origin, Request, Result, Revision, clock, store::Place};

/// A change to one of these may be what a refused write was waiting for.
const ADMISSION_INPUTS: [&str; 4] =
    ["serviceaccounts", "resourcequotas", "limitranges", "priorityclasses.scheduling.k8s.io"];

/// A task that comes up more often than this in one round goes on a second later, so that every round ends.
const MAX_TURNS: u32 = 5000;

/// The controllers' work.
#[derive(Default)]
pub(crate) struct Agenda {
    /// Held for a whole round, so that a writer who finds another at work waits until its own effects hold too.
    /// Nothing that runs under it can wait: work that would is handed to the runtime.
    queue: Mutex<Queue>,
    /// How much work has been handed over and is not done.
    spawned: watch::Sender<usize>,
    alarm: Alarm,
}

/// A controller, by its index, and an object.
pub(super) type Task = (usize, Place);

/// The work of one round: first in, first out, and each task once.
#[derive(Default)]
struct Queue {
    order: VecDeque<Task>,
    /// The tasks that sum up many Pods. They go last, so that they run once for a whole rollout.
    summaries: VecDeque<Task>,
    members: HashSet<Task>,
    turns: HashMap<Task, u32>,
    /// Timers for later than this are left to the next round, or on a running clock a round might never end.
    began: Option<Timestamp>,
}

impl Queue {
    fn push(&mut self, task: Task) {
        if self.members.insert(task.clone()) {
            if super::is_summary(task.0) { &mut self.summaries } else { &mut self.order }.push_back(task);
        }
    }

    fn pop(&mut self) -> Option<Task> {
        self.order.pop_front().or_else(|| self.summaries.pop_front()).inspect(|task| _ = self.members.remove(task))
    }

    /// Queues the tasks whose time has come, and pops the first.
    fn take_due(&mut self, cluster: &Cluster) -> Option<Task> {
        cluster.surroundings(|all| all.timers.next())?;
        let began = *self.began.get_or_insert_with(|| cluster.now());
        cluster
            .edit_surroundings(|all| std::iter::from_fn(|| all.timers.pop_due(began)).for_each(|task| self.push(task)));
        self.pop()
    }

    fn count_turn(&mut self, task: &Task) -> u32 {
        let turns = self.turns.entry(task.clone()).or_default();
        *turns += 1;
        *turns
    }
}

impl Agenda {
    /// Finishes the work that is due, and runs `quiet` before any more can start.
    pub fn between_rounds<T>(&self, cluster: &Cluster, quiet: impl FnOnce() -> T) -> T {
        let mut queue = self.queue.lock();
        self.run_round(cluster, &mut queue);
        quiet()
    }

    pub async fn idle(&self) {
        let _ = self.spawned.subscribe().wait_for(|count| *count == 0).await;
    }

    /// Has one controller look at these objects, if it runs in this cluster.
    pub fn run(&self, cluster: &Cluster, controller: &Controller, places: impl Iterator<Item = Place>) {
        let mut queue = self.queue.lock();
        if let Some((index, _)) = running(cluster).find(|(_, known)| std::ptr::eq(*known, controller)) {
            places.for_each(|place| queue.push((index, place)));
        }
        self.run_round(cluster, &mut queue);
    }

    /// Sets the alarm for the next timer. A cluster that was made without a runtime gets its alarm from the first
    /// request that has one.
    pub fn keep_time(&self, cluster: &Cluster) {
        self.alarm.set(cluster, cluster.surroundings(|all| all.timers.next()));
    }

    fn run_round(&self, cluster: &Cluster, queue: &mut Queue) {
        loop {
            observe(cluster, queue);
            let Some(task) = queue.pop().or_else(|| queue.take_due(cluster)) else { break };
            match queue.count_turn(&task) {
                ..=MAX_TURNS => self.start(cluster, queue, task),
                _ => {
                    let later = clock::add_seconds(cluster.now(), 1);
                    cluster.edit_surroundings(|all| all.timers.set(task, later));
                }
            }
        }
        *queue = Queue::default();
        self.keep_time(cluster);
    }

    /// Runs a task to its end or, if it has to wait, hands it to the runtime.
    fn start(&self, cluster: &Cluster, queue: &mut Queue, task: Task) {
        let Some(controller) = super::all().nth(task.0) else { return };
        let started = cluster.revision();
        let mut work = (controller.reconcile)(Api::new(cluster, controller.manager, task.clone()), task.1.clone());
        match ((&mut work).now_or_never(), Handle::try_current()) {
            (Some(outcome), _) => conclude(cluster, queue, task, started, outcome),
            (None, Ok(runtime)) => {
                self.spawned.send_modify(|count| *count += 1);
                let cluster = cluster.clone();
                runtime.spawn(async move {
                    let outcome = work.await;
                    let agenda = cluster.agenda();
                    let mut queue = agenda.queue.lock();
                    conclude(&cluster, &mut queue, task, started, outcome);
                    agenda.run_round(&cluster, &mut queue);
                    agenda.spawned.send_modify(|count| *count -= 1);
                });
            }
            (None, Err(_)) => tracing::warn!(?task, "a controller cannot wait without a runtime"),
        }
    }
}

fn running(cluster: &Cluster) -> impl Iterator<Item = (usize, &'static Controller)> {
    super::all().enumerate().filter(|(_, controller)| controller.level <= cluster.options().controllers)
}

/// Queues the work that the latest commits call for.
fn observe(cluster: &Cluster, queue: &mut Queue) {
    let mut places = Vec::new();
    for change in cluster.store().take_unobserved() {
        for (index, controller) in running(cluster) {
            (controller.observe)(cluster, &change, &mut places);
            places.drain(..).for_each(|place| queue.push((index, place)));
        }
        if ADMISSION_INPUTS.contains(&change.place.collection.as_str()) {
            cluster.surroundings(|all| all.timers.failing()).into_iter().for_each(|task| queue.push(task));
        }
    }
}

fn conclude(cluster: &Cluster, queue: &mut Queue, task: Task, started: Revision, outcome: Result<()>) {
    // An object that went meanwhile is no failure, and neither is a namespace that is going.
    let failure = outcome
        .err()
        .filter(|error| error.code != 404 && error.causes().iter().all(|cause| cause.reason != "NamespaceTerminating"));
    match failure {
        // Without a commit since the start, another try would meet the same conflict.
        Some(error) if error.reason == "Conflict" && cluster.revision() > started => queue.push(task),
        Some(error) => {
            tracing::warn!(collection = %task.1.collection, key = %task.1.key, "a controller's write failed: {error}");
            let now = cluster.now();
            cluster.edit_surroundings(|all| all.timers.back_off(task, now));
        }
        None if cluster.surroundings(|all| all.timers.is_failing(&task)) => {
            cluster.edit_surroundings(|all| all.timers.recover(&task))
        }
        None => {}
    }
}

/// Runs the controllers when it is dropped, at the end of a write.
pub(crate) struct FollowUp<'a>(&'a Cluster);

impl FollowUp<'_> {
    /// A controller's own writes are followed up by the round that they are part of.
    pub fn after<'a>(cluster: &'a Cluster, request: &Request) -> Option<FollowUp<'a>> {
        (request.verb.is_write() && request.origin != Origin::Controller).then(|| FollowUp(cluster))
    }
}

impl Drop for FollowUp<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.agenda().between_rounds(self.0, || {});
        }
    }
}
