//! A simulated container's life. Its status is all that is kept of it, and each look takes that as far as is due.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    Value,
    clock::{self, after},
    controllers::Api,
    go::quote,
    pod_rules::{Behaviour, Life},
    value,
};

/// What the IDs of containers and images begin with.
const SCHEME: &str = "kubefake://";
const FIRST_BACK_OFF_SECONDS: u64 = 10;
const MAX_BACK_OFF_SECONDS: u64 = 300;
/// What a process exits with when SIGTERM ends it.
const TERMINATED: i32 = 143;

/// When a container that has exited is started again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Restart {
    Always,
    OnFailure,
    Never,
}

pub(super) struct Container<'a> {
    api: &'a Api,
    pod: &'a Value,
    spec: &'a Value,
    restart: Restart,
    pub life: Life,
    pub status: Value,
}

impl<'a> Container<'a> {
    /// The container as one of the Pod's lists of statuses has it.
    pub fn new(api: &'a Api, pod: &'a Value, spec: &'a Value, statuses: &Value, restart: Restart) -> Container<'a> {
        let status = match statuses.find("name", spec.get("name").str()) {
            Value::Null => value!({"name": spec.get("name"), "imageID": "", "restartCount": 0}),
            known => known.clone(),
        };
        Container { api, pod, spec, restart, life: api.script(pod, std::slice::from_ref(spec)).life(), status }
    }

    /// Moves it on, given the time from which it could start. One that starts is seen to run before it exits.
    pub fn step(&mut self, begin: Option<Timestamp>) {
        // A status from a real node spells the image in its own way.
        let pulled = self.status.get("imageID").str().strip_prefix(SCHEME);
        let has_new_image = pulled.is_some_and(|image| self.spec.get("image") != image);
        if let Some(start) = self.running_since() {
            match self.exit_code() {
                _ if has_new_image && self.restart == Restart::Always => {
                    self.exit(0);
                    self.status.set("lastState", self.status.get("state").clone());
                    self.start();
                }
                Some(code) if self.api.has_reached(after(start, self.life.runs_for)) => self.exit_or_crash(code),
                _ => _ = self.status.set("ready", self.is_ready()),
            }
        } else if self.status.at("state.terminated").is_null() {
            match (clock::of(self.status.at("lastState.terminated.finishedAt")), begin) {
                (Some(end), _) if has_new_image || self.api.has_reached(after(end, self.back_off())) => self.start(),
                (Some(_), _) => {}
                (None, None) => self.wait("PodInitializing", None),
                (None, Some(begin)) if self.api.has_reached(after(begin, self.life.starts_after)) => self.start(),
                (None, Some(_)) => self.wait("ContainerCreating", None),
            }
        }
    }

    /// Ends it for good. One that is meant to stay shuts down cleanly, and any other is cut short.
    pub fn stop(&mut self) {
        if self.running_since().is_some() {
            self.exit(if self.restart == Restart::Always { 0 } else { TERMINATED });
        }
    }

    pub fn running_since(&self) -> Option<Timestamp> {
        let running = self.status.at("state.running");
        running.is_set().then(|| clock::of(running.get("startedAt")).unwrap_or_default())
    }

    pub fn succeeded_at(&self) -> Option<Timestamp> {
        let exit = self.status.at("state.terminated");
        (exit.is_set() && exit.get("exitCode").int() == 0)
            .then(|| clock::of(exit.get("finishedAt")).unwrap_or_default())
    }

    fn exit_code(&self) -> Option<i32> {
        match self.life.behaviour {
            Behaviour::Exit(code) => Some(code),
            Behaviour::Usual if self.restart != Restart::Always => Some(0),
            _ => None,
        }
    }

    fn restarts_after(&self, code: i32) -> bool {
        self.restart == Restart::Always || (self.restart == Restart::OnFailure && code != 0)
    }

    /// One that crashes at once is never ready, so that it does not carry a rollout forward.
    fn is_ready(&self) -> bool {
        let crashes = self.life.runs_for.is_zero() && self.exit_code().is_some_and(|code| self.restarts_after(code));
        self.life.behaviour != Behaviour::StayUnready && !crashes
    }

    fn back_off(&self) -> Duration {
        let doublings = self.status.get("restartCount").int().clamp(0, 8);
        Duration::from_secs(MAX_BACK_OFF_SECONDS.min(FIRST_BACK_OFF_SECONDS << doublings))
    }

    fn enter(&mut self, state: Value) {
        let is_running = state.get("running").is_set();
        let is_ready = is_running && self.is_ready();
        self.status.set("state", state).set("started", is_running).set("ready", is_ready);
    }

    fn wait(&mut self, reason: &str, message: Option<String>) {
        self.status.set("image", self.spec.get("image"));
        self.enter(value!({"waiting": {"reason": reason, "message": message}}));
    }

    fn start(&mut self) {
        let (image, now) = (self.spec.get("image").str(), self.api.now());
        if self.life.behaviour == Behaviour::FailToPull {
            return self.wait("ImagePullBackOff", Some(format!("Back-off pulling image {}", quote(image))));
        }
        let restarts =
            self.status.get("restartCount").int() + i64::from(self.status.at("lastState.terminated").is_set());
        let id = format!("{SCHEME}{}-{}-{restarts}", self.pod.uid(), self.spec.get("name").str());
        self.status.set("restartCount", restarts).set("containerID", id);
        self.status.set("image", image).set("imageID", format!("{SCHEME}{image}"));
        self.enter(value!({"running": {"startedAt": clock::format(now)}}));
        match self.exit_code().and(self.running_since()) {
            Some(_) if self.life.runs_for.is_zero() => self.api.look_again(Timestamp::MIN),
            Some(start) => self.api.look_again(after(start, self.life.runs_for)),
            None => {}
        }
    }

    fn exit(&mut self, code: i32) {
        self.enter(value!({"terminated": {
            "containerID": self.status.get("containerID"),
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": self.status.at("state.running.startedAt"),
            "finishedAt": clock::format(self.api.now()),
        }}));
    }

    fn exit_or_crash(&mut self, code: i32) {
        self.exit(code);
        if !self.restarts_after(code) {
            return;
        }
        let (pause, name) = (self.back_off(), self.spec.get("name").str());
        let shown = match pause.as_secs() {
            seconds @ ..60 => format!("{seconds}s"),
            seconds => format!("{}m{}s", seconds / 60, seconds % 60),
        };
        let message = format!("back-off {shown} restarting failed container={name} pod={}", super::describe(self.pod));
        self.status.set("lastState", self.status.get("state").clone());
        self.wait("CrashLoopBackOff", Some(message));
        self.step(None);
    }
}
