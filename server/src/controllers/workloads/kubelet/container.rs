//! A simulated container's life. Its state follows from its rule and the time alone, so nothing is kept between looks.

use std::time::Duration;

use jiff::Timestamp;

use crate::{Behaviour, PodRule, Value, clock, controllers::Api, go::quote, value};

const FIRST_BACK_OFF: Duration = Duration::from_secs(10);
const MAX_BACK_OFF: Duration = Duration::from_secs(300);

/// When a container that has exited is started again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Restart {
    Always,
    OnFailure,
    Never,
}

pub(super) struct Container<'a> {
    pub pod: &'a Value,
    pub spec: &'a Value,
    pub rule: &'a PodRule,
    pub restart: Restart,
}

/// One start of a container.
#[derive(Clone, Copy)]
struct Run {
    start: Timestamp,
    restarts: i64,
    /// The pause that follows it, if it exits.
    back_off: Duration,
}

fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

impl Container<'_> {
    /// The status of one that is not running yet.
    pub fn waiting(&self, reason: &str) -> Value {
        let (name, image) = (self.spec.get("name"), self.spec.get("image"));
        value!({"name": name, "image": image, "imageID": "", "ready": false, "started": false, "restartCount": 0, "state": {"waiting": {"reason": reason}}})
    }

    /// Its status now, if it could begin at `begin`. On the first look it has not exited yet, so that watchers see it run.
    pub fn status(&self, api: &Api, begin: Timestamp, is_first_look: bool) -> Value {
        let start = after(begin, self.rule.starts_after);
        if self.rule.behaviour == Behaviour::FailToPull {
            let mut status = self.waiting("ImagePullBackOff");
            status.set(
                "state.waiting.message",
                format!("Back-off pulling image {}", quote(self.spec.get("image").str())),
            );
            return status;
        }
        if !api.has_reached(start) {
            return self.waiting("ContainerCreating");
        }
        let first = Run { start, restarts: 0, back_off: FIRST_BACK_OFF };
        let code = match self.rule.behaviour {
            Behaviour::Exit { code } => code,
            Behaviour::Usual if self.restart != Restart::Always => 0,
            _ => return self.running(first, self.rule.behaviour != Behaviour::StayUnready),
        };
        let restarts = self.restart == Restart::Always || (self.restart == Restart::OnFailure && code != 0);
        let (run, previous) = if restarts { self.latest_runs(first, api.now()) } else { (first, None) };
        let end = after(run.start, self.rule.runs_for);
        let mut status = self.running(run, !restarts);
        status.set("lastState.terminated", previous.map(|previous| self.terminated(previous, code)));
        if is_first_look {
            api.look_again(end);
        } else if api.has_reached(end) {
            status
                .set("ready", false)
                .set("started", false)
                .set("state", value!({"terminated": self.terminated(run, code)}));
            if restarts {
                api.look_again(after(end, run.back_off));
                let exit = status.remove("state");
                status.set("lastState", exit).set("state.waiting", self.backing_off(run));
            }
        }
        status
    }

    /// The last run that has started by `now`, and the one before it.
    fn latest_runs(&self, mut run: Run, now: Timestamp) -> (Run, Option<Run>) {
        let mut previous = None;
        loop {
            let period = self.rule.runs_for.saturating_add(run.back_off);
            let elapsed = Duration::try_from(now.duration_since(run.start)).unwrap_or_default();
            // Once the pause has stopped growing, all but the last period can be skipped at once.
            let periods = match (elapsed.as_secs() / period.as_secs(), run.back_off == MAX_BACK_OFF) {
                _ if elapsed < period => return (run, previous),
                (many @ 3.., true) => u32::try_from(many / 2).unwrap_or(u32::MAX),
                _ => 1,
            };
            previous = Some(run);
            let (start, restarts) =
                (after(run.start, period.saturating_mul(periods)), run.restarts + i64::from(periods));
            run = Run { start, restarts, back_off: MAX_BACK_OFF.min(run.back_off * 2) };
        }
    }

    fn running(&self, run: Run, is_ready: bool) -> Value {
        let mut status = self.waiting("");
        status.set("imageID", format!("kubefake://{}", self.spec.get("image").str())).set("containerID", self.id(run));
        status.set("ready", is_ready).set("started", true).set("restartCount", run.restarts);
        status.set("state", value!({"running": {"startedAt": clock::format(run.start)}}));
        status
    }

    fn terminated(&self, run: Run, code: i32) -> Value {
        value!({
            "containerID": self.id(run),
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": clock::format(run.start),
            "finishedAt": clock::format(after(run.start, self.rule.runs_for)),
        })
    }

    fn backing_off(&self, run: Run) -> Value {
        let (pod, seconds) = (self.pod, run.back_off.as_secs());
        let pause = if seconds < 60 { format!("{seconds}s") } else { format!("{}m{}s", seconds / 60, seconds % 60) };
        let name = self.spec.get("name").str();
        let message = format!(
            "back-off {pause} restarting failed container={name} pod={}_{}({})",
            pod.name(),
            pod.namespace(),
            pod.uid()
        );
        value!({"reason": "CrashLoopBackOff", "message": message})
    }

    fn id(&self, run: Run) -> String {
        format!("kubefake://{}-{}-{}", self.pod.uid(), self.spec.get("name").str(), run.restarts)
    }
}
