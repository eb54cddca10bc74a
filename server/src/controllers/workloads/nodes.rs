//! The simulated nodes. A Node that a test adds becomes one too.

use std::net::Ipv4Addr;

use super::{NODES, PODS};
use crate::{
    Cluster, Controllers, Result, Value, Verb, clock,
    controllers::{Api, Controller},
    kinds::pod::node_token,
    store::Place,
    value,
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: "kubelet",
    level: Controllers::Workloads,
    observe: |_, change, due| due.extend((change.place.collection == NODES).then(|| change.place.clone())),
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(172, 18, 0, 1);

pub(super) fn simulated(cluster: &Cluster) -> Vec<Value> {
    let born = clock::format(cluster.surroundings(|all| all.born));
    let node = |number: u32| {
        let name = format!("node-{number}");
        let labels =
            value!({"kubernetes.io/hostname": &name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        let mut node = value!({"metadata": {"name": name, "labels": labels}});
        register(cluster, &mut node, number, &born);
        node
    };
    (1..=cluster.options().nodes).map(node).collect()
}

/// Fills in what a kubelet would report, where the Node does not say otherwise.
fn register(cluster: &Cluster, node: &mut Value, number: u32, now: &str) {
    let address = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + number % (1 << 17)).to_string();
    let addresses = value!([{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": node.name()}]);
    node.or_set("status.addresses", addresses);
    node.or_set("status.capacity", value!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "1k"}));
    let capacity = node.at("status.capacity").clone();
    node.or_set("status.allocatable", capacity);
    if node.at("status.nodeInfo.kubeletVersion").is_empty() {
        let info = node.at_mut("status.nodeInfo").set("kubeletVersion", format!("v{}.0", cluster.options().version));
        info.set("operatingSystem", "linux")
            .set("architecture", "amd64")
            .set("containerRuntimeVersion", "kubefake://0");
    }
    let ready = value!({"type": "Ready", "status": "True", "reason": "KubeletReady", "message": "kubelet is posting ready status", "lastHeartbeatTime": now});
    node.set_condition(ready, now);
}

pub(super) fn cordon() -> Value {
    value!({"effect": "NoSchedule", "key": "node.kubernetes.io/unschedulable"})
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(mut node) = api.read(&place) else {
        for pod in api.indexed(&node_token(&place.key)).iter().filter(|found| found.collection == PODS) {
            api.send(api.request(Verb::Delete, pod)?.with("gracePeriodSeconds", "0")).await?;
        }
        return Ok(());
    };
    let readiness = node.at("status.conditions").find("type", "Ready").get("status").clone();
    if readiness.is_null() {
        register(&api, &mut node, api.options().nodes.wrapping_add(api.revision() as u32), &clock::format(api.now()));
        return api.update(&place, "status", node).await.map(drop);
    }
    // These taints follow the Node's state.
    let states = [("not-ready", readiness.str() == "False"), ("unreachable", readiness.str() == "Unknown")];
    let of_health = states.into_iter().flat_map(|(key, applies)| {
        ["NoSchedule", "NoExecute"]
            .map(|effect| (value!({"effect": effect, "key": format!("node.kubernetes.io/{key}")}), applies))
    });
    let before = node.clone();
    for (taint, applies) in of_health.chain([(cordon(), before.at("spec.unschedulable").is_true())]) {
        let is_it = |known: &Value| known.get("key") == taint.get("key") && known.get("effect") == taint.get("effect");
        match (node.at("spec.taints").items().iter().any(is_it), applies) {
            (false, true) => _ = node.push("spec.taints", taint),
            (true, false) => _ = node.retain_items("spec.taints", |known| !is_it(known)),
            _ => {}
        }
    }
    if node != before {
        api.update(&place, "", node).await?;
    }
    Ok(())
}
