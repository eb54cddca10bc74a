//! A Pod's row in `kubectl get`.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{is_finished, is_ready, is_sidecar};
use crate::{
    Value,
    kinds::{Cell, Column, column::age},
    value,
    value::NULL,
};

pub(super) const COLUMNS: &[Column] = &[
    Column::NAME,
    Column::string("Ready", Cell::Computed(|pod, _| Summary::of(pod).readiness())),
    Column::string("Status", Cell::Computed(|pod, _| Summary::of(pod).headline(pod).into())),
    Column::string("Restarts", Cell::Computed(|pod, now| Summary::of(pod).restarts(now))),
    Column::AGE,
    Column::wide("IP", Cell::Text("status.podIP", "<none>")),
    Column::wide("Node", Cell::Text("spec.nodeName", "<none>")),
    Column::wide("Nominated Node", Cell::Text("status.nominatedNodeName", "<none>")),
    Column::wide("Readiness Gates", Cell::Computed(|pod, _| readiness_gates(pod))),
];

/// What lets kubectl tell a finished Pod's row from the others.
pub(super) fn row_conditions(pod: &Value) -> Value {
    let phase = pod.at("status.phase");
    let message = match phase.str() {
        "Succeeded" => "The pod has completed successfully.",
        "Failed" => "The pod failed.",
        _ => return Value::Null,
    };
    value!([{"type": "Completed", "status": "True", "reason": phase, "message": message}])
}

/// The containers' statuses, sorted by what they say of the Pod.
struct Summary<'a> {
    /// What holds initialization up, if anything does.
    initializing: Option<String>,
    /// The statuses of the main containers, once they count.
    main: &'a [Value],
    /// The statuses whose restarts are shown.
    counted: Vec<&'a Value>,
    ready: usize,
    wanted: usize,
}

impl<'a> Summary<'a> {
    fn of(pod: &'a Value) -> Summary<'a> {
        let declared = pod.at("spec.initContainers").items();
        let sidecars: BTreeSet<&str> =
            declared.iter().filter(|one| is_sidecar(one)).map(|one| one.get("name").str()).collect();
        let is_beside = |status: &Value| sidecars.contains(status.get("name").str());
        let is_up = |status: &Value| is_beside(status) && status.get("started").is_true();
        let has_succeeded = |status: &Value| status.at("state.terminated.exitCode").as_int() == Some(0);

        let init = pod.at("status.initContainerStatuses").items();
        let stuck = init.iter().position(|status| !has_succeeded(status) && !is_up(status));
        let initializing =
            stuck.map(|index| match trouble(&init[index]).filter(|reason| reason != "PodInitializing") {
                Some(reason) => format!("Init:{reason}"),
                None => format!("Init:{index}/{}", declared.len()),
            });
        let mut counted: Vec<&Value> = init.iter().take(stuck.map_or(init.len(), |index| index + 1)).collect();
        let mut ready =
            counted.iter().filter(|one| !has_succeeded(one) && is_up(one) && one.get("ready").is_true()).count();
        let mut main: &[Value] = &[];
        if stuck.is_none() || condition(pod, "Initialized").get("status") == "True" {
            main = pod.at("status.containerStatuses").items();
            counted.retain(|status| is_beside(status));
            counted.extend(main);
            ready += main.iter().filter(|status| is_serving(status)).count();
        }
        Summary { initializing, main, counted, ready, wanted: pod.at("spec.containers").items().len() + sidecars.len() }
    }

    fn readiness(&self) -> Value {
        format!("{}/{}", self.ready, self.wanted).into()
    }

    fn headline(self, pod: &Value) -> String {
        let status = pod.get("status");
        let is_gated = condition(pod, "PodScheduled").get("reason") == "SchedulingGated";
        let overall = if is_gated {
            "SchedulingGated"
        } else {
            status.get("reason").as_str().unwrap_or(status.get("phase").str())
        };
        let reason = self.main.iter().find_map(trouble).or(self.initializing).unwrap_or(overall.into());

        let is_partly_up = self.main.iter().any(is_serving);
        match reason.as_str() {
            _ if pod.is_terminating() && status.get("reason") == "NodeLost" => "Unknown".into(),
            _ if pod.is_terminating() && !is_finished(pod) => "Terminating".into(),
            "Completed" if is_partly_up && is_ready(pod) => "Running".into(),

            "Completed" if is_partly_up => "NotReady".into(),
            _ => reason,
        }
    }

    fn restarts(&self, now: Timestamp) -> Value {
        let count: i64 = self.counted.iter().map(|status| status.get("restartCount").int()).sum();
        let ends = self.counted.iter().map(|status| status.at("lastState.terminated.finishedAt"));
        match ends.max_by_key(|time| time.str()).unwrap_or(&NULL) {
            last if count != 0 && last.is_set() => format!("{count} ({} ago)", age(last, now)).into(),
            _ => count.to_string().into(),
        }
    }
}

fn condition<'a>(pod: &'a Value, name: &str) -> &'a Value {
    pod.at("status.conditions").find("type", name)
}

/// Why a container is not running, if its status says.
fn trouble(status: &Value) -> Option<String> {
    let end = status.at("state.terminated");
    match status.at("state.waiting.reason").as_str().or(end.get("reason").as_str()) {
        Some(reason) => Some(reason.into()),
        None if end.get("signal").is_set() => Some(format!("Signal:{}", end.get("signal"))),
        None => end.is_set().then(|| format!("ExitCode:{}", end.get("exitCode"))),
    }
}

fn is_serving(status: &Value) -> bool {
    status.get("ready").is_true() && status.at("state.running").is_set() && trouble(status).is_none()
}

fn readiness_gates(pod: &Value) -> Value {
    let gates = pod.at("spec.readinessGates").items();
    let conditions = pod.at("status.conditions").items().iter();
    let met: BTreeSet<&str> =
        conditions.filter(|one| one.get("status") == "True").map(|one| one.get("type").str()).collect();
    let open = gates.iter().filter(|gate| met.contains(gate.get("conditionType").str())).count();
    if gates.is_empty() { "<none>".into() } else { format!("{open}/{}", gates.len()).into() }
}
