//! What the simulated nodes do with their Pods: report them as their rules say, and finish their deletion.

mod container;

use std::net::Ipv4Addr;

use container::{Container, Restart};
use jiff::Timestamp;

use super::{NODES, PODS, facts};
use crate::{
    Cluster, Controllers, PodRule, Result, Value, Verb, clock,
    controllers::{Api, Controller},
    kinds::pod::{self, node_token},
    store::{Change, Place},
    value,
};

/// Pods get their addresses from 10.128.0.0/9.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);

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

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(before) = api.read(&place) else { return Ok(()) };
    let Some(node) = api.get(NODES, "", before.at("spec.nodeName").str()) else { return Ok(()) };
    let mut pod = before.clone();
    if !pod::is_finished(&pod) {
        let now = clock::format(api.now());
        match pod.is_terminating() {
            true => stop(&mut pod, &now),
            false => run(&api, &mut pod),
        }
        give_addresses(&api, &mut pod, &facts::of(&node).whole_node);
        set_conditions(&mut pod, &now);
        api.update(&place, "status", pod.clone()).await?;
        report_troubles(&api, &before, &pod).await;
    }
    if pod.at("metadata.deletionGracePeriodSeconds").int() > 0 {
        api.send(api.request(Verb::Delete, &place)?.with("uid", pod.uid()).with("gracePeriodSeconds", "0")).await?;
    }
    Ok(())
}

fn run(api: &Api, pod: &mut Value) {
    let is_first_look = pod.at("status.startTime").is_null();
    pod.or_set("status.startTime", clock::format(api.now()));
    let (rules, usual) = (api.surroundings(|all| all.pod_rules.clone()), PodRule::default());
    let restart = match pod.at("spec.restartPolicy").str() {
        "Never" => Restart::Never,
        "OnFailure" => Restart::OnFailure,
        _ => Restart::Always,
    };
    let seen = &pod.clone();
    let container = |spec, restart| Container {
        pod: seen,
        spec,
        restart,
        rule: rules.iter().rfind(|rule| rule.matches(seen, spec)).unwrap_or(&usual),
    };

    // Each init container begins when the one before it is through, and `None` once one is not.
    let mut begin = clock::of(seen.at("status.startTime"));
    let initial = seen.at("spec.initContainers").items().iter().map(|spec| {
        let is_sidecar = pod::is_sidecar(spec);
        let container = container(
            spec,
            if is_sidecar {
                Restart::Always
            } else if restart == Restart::Never {
                restart
            } else {
                Restart::OnFailure
            },
        );
        let mut status =
            begin.map_or_else(|| container.waiting("PodInitializing"), |begin| container.status(api, begin, false));
        begin = if is_sidecar { clock::of(status.at("state.running.startedAt")) } else { succeeded_at(&status) };
        if !is_sidecar {
            status.set("ready", begin.is_some());
        }
        status
    });
    let initial: Value = initial.collect();
    let statuses = |list: &str, restart| -> Value {
        let containers = seen.get("spec").get(list).items().iter().map(|spec| container(spec, restart));
        containers
            .map(|one| {
                begin.map_or_else(|| one.waiting("PodInitializing"), |begin| one.status(api, begin, is_first_look))
            })
            .collect()
    };
    let main = statuses("containers", restart);
    pod.set("status.phase", phase(&initial, &main)).set("status.observedGeneration", seen.at("metadata.generation"));
    pod.set("status.initContainerStatuses", initial).set("status.containerStatuses", main);
    pod.set("status.ephemeralContainerStatuses", statuses("ephemeralContainers", Restart::Always));
}

fn succeeded_at(status: &Value) -> Option<Timestamp> {
    clock::of(status.at("state.terminated.finishedAt")).filter(|_| status.at("state.terminated.exitCode").int() == 0)
}

fn phase(initial: &Value, main: &Value) -> &'static str {
    let has_failed = |status: &Value| status.at("state.terminated.exitCode").int() != 0;
    let main = main.items();
    if initial.items().iter().any(has_failed) {
        "Failed"
    } else if main.iter().any(|status| status.get("containerID").is_null()) {
        "Pending"
    } else if main.iter().any(|status| status.at("state.terminated").is_null()) {
        "Running"
    } else if main.iter().any(has_failed) {
        "Failed"
    } else {
        "Succeeded"
    }
}

/// Ends the containers of a deleted Pod. One that is meant to stay shuts down cleanly; any other is cut short.
fn stop(pod: &mut Value, now: &str) {
    let is_clean = pod.at("spec.restartPolicy") == "Always" && pod.at("status.phase") == "Running";
    let (code, reason, phase) = if is_clean { (0, "Completed", "Succeeded") } else { (143, "Error", "Failed") };
    for status in pod.set("status.phase", phase).items_mut("status.containerStatuses") {
        if let started @ Value::String(_) = status.at("state.running.startedAt").clone() {
            let exit = value!({"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": now});
            status.set("state", value!({"terminated": exit})).set("ready", false).set("started", false);
        }
    }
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
    let initializing = because("ContainersNotInitialized", "incomplete", unready("initContainerStatuses"));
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

/// One event when a container gets into trouble, and no more while it stays there.
async fn report_troubles(api: &Api, before: &Value, pod: &Value) {
    for list in ["status.initContainerStatuses", "status.containerStatuses"] {
        for status in pod.at(list).items() {
            let (name, waiting) = (status.get("name").str(), status.at("state.waiting"));
            let was = before.at(list).find("name", name);
            if was.at("state.waiting.reason") == waiting.get("reason") || was.get("restartCount").int() > 0 {
                continue;
            }
            match waiting.get("reason").str() {
                "ImagePullBackOff" => api.record("kubelet", pod, "Failed", "Error: ImagePullBackOff".into()).await,
                "CrashLoopBackOff" => {
                    let message = format!(
                        "Back-off restarting failed container {name} in pod {}_{}({})",
                        pod.name(),
                        pod.namespace(),
                        pod.uid()
                    );
                    api.record("kubelet", pod, "BackOff", message).await;
                }
                _ => {}
            }
        }
    }
}
