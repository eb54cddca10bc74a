//! The loop that runs the controllers until they have nothing left to do.

use std::collections::{HashSet, VecDeque};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::watch};

use super::{Api, CONTROLLERS};
use crate::{Cluster, Origin, Request, Result, store::Place};

/// The controllers' work.
#[derive(Default)]
pub(crate) struct Agenda {
    /// Held for a whole round, so that a writer who finds another at work waits until its own effects hold too.
    /// Nothing that runs under it can wait: work that would is handed to the runtime.
    queue: Mutex<Queue>,
    /// How much work has been handed over and is not done.
    spawned: watch::Sender<usize>,
}

/// A controller, by its index, and an object.
type Task = (usize, Place);

/// First in, first out, and each task once.
#[derive(Default)]
struct Queue {
    order: VecDeque<Task>,
    members: HashSet<Task>,
}

impl Queue {
    fn push(&mut self, task: Task) {
        if self.members.insert(task.clone()) {
            self.order.push_back(task);
        }
    }

    fn pop(&mut self) -> Option<Task> {
        self.order.pop_front().inspect(|task| _ = self.members.remove(task))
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

    fn run_round(&self, cluster: &Cluster, queue: &mut Queue) {
        let mut places = Vec::new();
        loop {
            for change in cluster.store().take_unobserved() {
                let running = CONTROLLERS
                    .iter()
                    .enumerate()
                    .filter(|(_, controller)| controller.level <= cluster.options().controllers);
                for (index, controller) in running {
                    (controller.observe)(cluster, &change, &mut places);
                    places.drain(..).for_each(|place| queue.push((index, place)));
                }
            }
            let Some(task) = queue.pop() else { return };
            let controller = CONTROLLERS[task.0];
            let mut work = (controller.reconcile)(Api::new(cluster, controller.manager), task.1.clone());
            match ((&mut work).now_or_never(), Handle::try_current()) {
                (Some(outcome), _) => conclude(queue, task, outcome),
                (None, Ok(runtime)) => {
                    self.spawned.send_modify(|count| *count += 1);
                    let cluster = cluster.clone();
                    runtime.spawn(async move {
                        let outcome = work.await;
                        let agenda = cluster.agenda();
                        let mut queue = agenda.queue.lock();
                        conclude(&mut queue, task, outcome);
                        agenda.run_round(&cluster, &mut queue);
                        agenda.spawned.send_modify(|count| *count -= 1);
                    });
                }
                (None, Err(_)) => tracing::warn!(?task, "a controller cannot wait without a runtime"),
            }
        }
    }
}

fn conclude(queue: &mut Queue, task: Task, outcome: Result<()>) {
    match outcome {
        Err(error) if error.reason == "Conflict" => queue.push(task),
        // The object went meanwhile, and its removal is observed like any change.
        Err(error) if error.code == 404 => {}
        Err(error) => {
            tracing::warn!(collection = %task.1.collection, key = %task.1.key, "a controller's write failed: {error}")
        }
        Ok(()) => {}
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
