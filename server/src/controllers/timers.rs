//! The controllers' work that waits for a time to come.

use imbl::{HashMap, OrdSet};
use jiff::Timestamp;
use tokio::{runtime::Handle, sync::watch};

use super::agenda::Task;
use crate::{Cluster, clock};

/// A failed task is tried again after one second, then two, and so on up to this.
const MAX_RETRY_SECONDS: i64 = 1024;

/// In persistent maps, since a snapshot holds them.
#[derive(Clone, Default)]
pub(crate) struct Timers {
    by_time: OrdSet<(Timestamp, Task)>,
    by_task: HashMap<Task, Timestamp>,
    /// The tasks whose last run failed, and how many seconds they were told to wait.
    failing: imbl::OrdMap<Task, i64>,
}

impl Timers {
    /// Of two times for one task, the earlier holds.
    pub(super) fn set(&mut self, task: Task, time: Timestamp) {
        if self.by_task.get(&task).is_some_and(|known| *known <= time) {
            return;
        }
        if let Some(later) = self.by_task.insert(task.clone(), time) {
            self.by_time.remove(&(later, task.clone()));
        }
        self.by_time.insert((time, task));
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.by_time.get_min().map(|(time, _)| *time)
    }

    pub(super) fn pop_due(&mut self, now: Timestamp) -> Option<Task> {
        self.next().filter(|time| *time <= now)?;
        self.by_time.remove_min().map(|(_, task)| task).inspect(|task| _ = self.by_task.remove(task))
    }

    pub(super) fn back_off(&mut self, task: Task, now: Timestamp) {
        let seconds = self.failing.get(&task).map_or(1, |last| MAX_RETRY_SECONDS.min(last * 2));
        self.failing.insert(task.clone(), seconds);
        self.set(task, clock::add_seconds(now, seconds));
    }

    pub(super) fn is_failing(&self, task: &Task) -> bool {
        self.failing.contains_key(task)
    }

    pub(super) fn recover(&mut self, task: &Task) {
        self.failing.remove(task);
    }

    pub(super) fn failing(&self) -> Vec<Task> {
        self.failing.keys().cloned().collect()
    }
}

/// Runs the controllers when tokio's time reaches a timer. Its task lasts as long as the cluster and the runtime do.
#[derive(Default)]
pub(super) struct Alarm(watch::Sender<Option<Timestamp>>);

impl Alarm {
    pub fn set(&self, cluster: &Cluster, time: Option<Timestamp>) {
        if time.is_none() && self.0.borrow().is_none() {
            return;
        }
        self.0.send_replace(time);
        let (0, Ok(runtime)) = (self.0.receiver_count(), Handle::try_current()) else { return };
        let (mut times, cluster) = (self.0.subscribe(), cluster.downgrade());
        runtime.spawn(async move {
            while let Some(now) = cluster.upgrade().map(|cluster| cluster.now()) {
                let time = *times.borrow_and_update();
                let wait = clock::until(time, now);
                let rang = tokio::time::timeout(wait, times.changed()).await.is_err();
                if let Some(cluster) = cluster.upgrade().filter(|_| rang) {
                    cluster.agenda().between_rounds(&cluster, || {});
                }
            }
        });
    }
}
