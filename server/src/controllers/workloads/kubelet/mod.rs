//! What the simulated nodes do with their Pods: report them as their rules say, and finish their deletion.

mod container;

use std::net::Ipv4Addr;

use container::{Container, Restart};

use super::{NODES, PODS, facts, family};
use crate::{
    Cluster, Controllers, Result, Value, Verb, clock,
    controllers::{Api, Controller},
    kinds::pod::{self, node_token},
    store::{Change, Place},
    value,
};

/// Pods get their addresses from 10.128.0.0/9.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);
/// Where a Pod has its containers, and where their statuses.
const LISTS: [(&str, &str); 3] = [
    ("spec.initContainers", "status.initContainerStatuses"),
    ("spec.containers", "status.containerStatuses"),
    ("spec.ephemeralContainers", "status.ephemeralContainerStatuses"),
];

pub(super) static CONTROLLER: Controller = Controller {
    manager: "kubelet",
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

/// A status that a test writes or seeds is left alone until the Pod's spec changes.
fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    match (change.place.collection.as_str(), &change.old, &change.new) {
        (NODES, None, Some(node)) => {
            let is_pending = |place: &Place| {
                cluster.get_by_key(PODS, &place.key).is_some_and(|pod| facts::of(&pod).phase == "Pending")
            };
            due.extend(cluster.indexed(&node_token(node.name())).into_iter().filter(is_pending));
        }
        (PODS, old, Some(new)) => {
            let pod = facts::of(new);
            let is_news = match old.as_deref().map(facts::of) {
                Some(old) => old.node != pod.node || old.generation != pod.generation || pod.has_readiness_gates,
                None => pod.phase == "Pending",
            };
            due.extend((!pod.node.is_empty() && (is_news || new.is_terminating)).then(|| change.place.clone()));
        }
        _ => {}
    }
}

/// Has the nodes look again at the Pods with a container that `is_affected`.
pub(crate) fn revisit_containers(cluster: &Cluster, is_affected: impl Fn(&Value, &Value) -> bool) {
    let has_one = |pod: &Value| pod::containers(pod).any(|container| is_affected(pod, container));
    let pods = cluster.objects(PODS);
    let places: Vec<_> =
        pods.within("").filter(|pod| has_one(&pod.to_value())).map(|pod| family::place_of(PODS, pod)).collect();
    drop(pods);
    cluster.agenda().run(cluster, &CONTROLLER, places.into_iter());
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(before) = api.read(&place) else { return Ok(()) };
    let Some(node) = api.get(NODES, "", before.at("spec.nodeName").str()) else { return Ok(()) };
    let mut pod = before.clone();
    if !pod::is_finished(&pod) {
        let now = clock::format(api.now());
        pod.or_set("status.startTime", &now).set("status.observedGeneration", before.at("metadata.generation"));
        run(&api, &mut pod);
        give_addresses(&api, &mut pod, &facts::of(&node).whole_node);
        set_conditions(&mut pod, &now);
        api.update(&place, "status", pod.clone()).await?;
        report_troubles(&api, &before, &pod).await;
    }
    if pod::is_finished(&pod) && pod.at("metadata.deletionGracePeriodSeconds").int() > 0 {
        api.send(api.request(Verb::Delete, &place)?.with("uid", pod.uid()).with("gracePeriodSeconds", "0")).await?;
    }
    Ok(())
}

/// Takes the Pod's containers and its phase as far as is due.
fn run(api: &Api, pod: &mut Value) {
    let seen = &pod.clone();
    let policy = match seen.at("spec.restartPolicy").str() {
        "Never" => Restart::Never,
        "OnFailure" => Restart::OnFailure,
        _ => Restart::Always,
    };
    let [mut initial, mut main, mut debuggers] = LISTS.map(|(specs, statuses)| -> Vec<_> {
        let restart = |spec| match specs {
            "spec.containers" => policy,
            "spec.initContainers" if !pod::is_sidecar(spec) && policy == Restart::Never => policy,
            "spec.initContainers" if !pod::is_sidecar(spec) => Restart::OnFailure,
            _ => Restart::Always,
        };
        seen.at(specs)
            .items()
            .iter()
            .map(|spec| Container::new(api, seen, spec, seen.at(statuses), restart(spec)))
            .collect()
    });

    let start = clock::of(seen.at("status.startTime"));
    let deadline = start.zip(seen.at("spec.activeDeadlineSeconds").as_int());
    let is_overdue = deadline.is_some_and(|(start, seconds)| api.has_reached(clock::add_seconds(start, seconds)));
    let is_stopped = is_overdue || (seen.is_terminating() && has_had_time_to_stop(api, seen, &main));
    if !is_stopped && !seen.is_terminating() {
        // Each init container begins when the one before it is through, and `None` once one is not.
        let mut begin = start;
        for (container, spec) in initial.iter_mut().zip(seen.at("spec.initContainers").items()) {
            container.step(begin);
            begin = if pod::is_sidecar(spec) { container.running_since() } else { container.succeeded_at() };
            if !pod::is_sidecar(spec) {
                container.status.set("ready", begin.is_some());
            }
        }
        main.iter_mut().chain(&mut debuggers).for_each(|container| container.step(begin));
    }
    if is_stopped {
        main.iter_mut().for_each(Container::stop);
    }
    let phase = match phase(&initial, &main) {
        "Pending" | "Running" if is_stopped => "Failed",
        _ if is_overdue => "Failed",
        phase => phase,
    };
    if pod::is_finished(pod.set("status.phase", phase)) {
        initial.iter_mut().chain(&mut debuggers).for_each(Container::stop);
    }
    if is_overdue {
        pod.set("status.reason", "DeadlineExceeded");
        pod.set("status.message", "Pod was active on the node longer than the specified deadline");
    }
    for ((_, statuses), containers) in LISTS.into_iter().zip([initial, main, debuggers]) {
        let reported = containers.into_iter().map(|container| container.status);
        pod.set(statuses, reported.filter(|status| status.get("state").is_set()).collect::<Value>());
    }
}

fn has_had_time_to_stop(api: &Api, pod: &Value, containers: &[Container<'_>]) -> bool {
    let running = containers.iter().filter(|container| container.running_since().is_some());
    let needed = running.map(|container| container.life.stops_after).max().unwrap_or_default();
    let killed = clock::of(pod.at("metadata.deletionTimestamp")).unwrap_or_default();
    let asked = clock::add_seconds(killed, -pod.at("metadata.deletionGracePeriodSeconds").int());
    needed.is_zero() || api.has_reached(killed.min(clock::after(asked, needed)))
}

fn phase(initial: &[Container<'_>], main: &[Container<'_>]) -> &'static str {
    let has_failed = |container: &Container<'_>| container.status.at("state.terminated.exitCode").int() != 0;
    let has_never_run = |container: &Container<'_>| {
        ["state.running", "state.terminated", "lastState.terminated"]
            .iter()
            .all(|run| container.status.at(run).is_null())
    };
    if initial.iter().any(has_failed) {
        "Failed"
    } else if main.iter().any(has_never_run) {
        "Pending"
    } else if main.iter().any(|container| container.status.at("state.terminated").is_null()) {
        "Running"
    } else if main.iter().any(has_failed) {
        "Failed"
    } else {
        "Succeeded"
    }
}

/// A Pod as a kubelet names it.
fn describe(pod: &Value) -> String {
    format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid())
}

fn give_addresses(api: &Api, pod: &mut Value, node: &Value) {
    let host = node.at("status.addresses").find("type", "InternalIP").get("address");
    // No two Pods start at the same revision.
    let own = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + (api.revision() % (1 << 23)) as u32).to_string().into();
    let address = if pod.at("spec.hostNetwork").is_true() { host } else { &own };
    for (single, list, address) in
        [("status.hostIP", "status.hostIPs", host), ("status.podIP", "status.podIPs", address)]
    {
        if pod.at(single).is_null() && address.is_set() {
            pod.set(single, address).set(list, value!([{"ip": address}]));
        }
    }
}

fn set_conditions(pod: &mut Value, now: &str) {
    let unready = |list: &str| -> Vec<&str> {
        let statuses = pod.get("status").get(list).items().iter();
        statuses.filter(|status| !status.get("ready").is_true()).map(|status| status.get("name").str()).collect()
    };
    let because = |reason: &'static str, state: &str, names: Vec<&str>| {
        (!names.is_empty()).then(|| (reason, format!("containers with {state} status: [{}]", names.join(" "))))
    };
    let was_initialized = pod.at("status.conditions").find("type", "Initialized").get("status") == "True";
    let initializing = because("ContainersNotInitialized", "incomplete", unready("initContainerStatuses"))
        .filter(|_| !was_initialized);
    let containers = match pod.at("status.phase").str() {
        "Succeeded" => Some(("PodCompleted", String::new())),
        "Failed" => Some(("PodFailed", String::new())),
        _ => because("ContainersNotReady", "unready", unready("containerStatuses")),
    };
    let is_shut = |gate: &&str| pod.at("status.conditions").find("type", gate).get("status") != "True";
    let shut = pod.at("spec.readinessGates").items().iter().map(|gate| gate.get("conditionType").str()).find(is_shut);
    let gated = shut
        .map(|gate| ("ReadinessGatesNotReady", format!("the status of pod readiness gate \"{gate}\" is not \"True\"")));
    let conditions = [
        ("PodReadyToStartContainers", pod::is_finished(pod).then(|| ("", String::new()))),
        ("Initialized", initializing),
        ("Ready", containers.clone().or(gated)),
        ("ContainersReady", containers),
        ("PodScheduled", None),
    ];
    for (name, trouble) in conditions {
        let status = if trouble.is_some() { "False" } else { "True" };
        let (reason, message) = trouble.unwrap_or_default();
        pod.set_condition(value!({"type": name, "status": status, "reason": reason, "message": message}), now);
    }
}

/// An event each time that a container gets into trouble, and none while it stays there.
async fn report_troubles(api: &Api, before: &Value, pod: &Value) {
    for (_, list) in LISTS {
        for status in pod.at(list).items() {
            let name = status.get("name").str();
            let (reason, message) = match status.at("state.waiting.reason").str() {
                reason if before.at(list).find("name", name).at("state.waiting.reason") == reason => continue,
                "ImagePullBackOff" => ("Failed", "Error: ImagePullBackOff".into()),
                "CrashLoopBackOff" => {
                    ("BackOff", format!("Back-off restarting failed container {name} in pod {}", describe(pod)))
                }
                _ => continue,
            };
            api.record("kubelet", pod, reason, message).await;
        }
    }
    if pod.at("status.reason") == "DeadlineExceeded" {
        api.record("kubelet", pod, "DeadlineExceeded", pod.at("status.message").str().into()).await;
    }
}
