//! The plugins that add the same thing to every Pod, Node or volume.

use super::{Attempt, Operation, Plugin};
use crate::{Result, Value, kinds::pod, validation::resources::is_extended, value};

pub(super) const DEFAULT_TOLERATIONS: Plugin = Plugin { mutate: tolerate, ..Plugin::named("DefaultTolerationSeconds") };
pub(super) const TAINT_NODES: Plugin = Plugin { mutate: taint, ..Plugin::named("TaintNodesByCondition") };
pub(super) const PROTECT_STORAGE: Plugin = Plugin { mutate: protect, ..Plugin::named("StorageObjectInUseProtection") };
pub(super) const ALWAYS_PULL: Plugin = Plugin { mutate: always_pull, ..Plugin::optional("AlwaysPullImages") };
pub(super) const TOLERATE_DEVICES: Plugin =
    Plugin { mutate: tolerate_devices, ..Plugin::optional("ExtendedResourceToleration") };

/// The collections whose objects stay while they are in use, and the finalizer that holds them.
pub(crate) const PROTECTED: [(&str, &str); 3] = [
    ("persistentvolumeclaims", "kubernetes.io/pvc-protection"),
    ("persistentvolumes", "kubernetes.io/pv-protection"),
    ("volumeattributesclasses.storage.k8s.io", "kubernetes.io/vac-protection"),
];

const NOT_READY: &str = "node.kubernetes.io/not-ready";

fn tolerate(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    if !attempt.is(Operation::Create, "pods") && !attempt.is(Operation::Update, "pods") {
        return Ok(());
    }
    for key in [NOT_READY, "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Value| {
            [key, ""].contains(&toleration.get("key").str())
                && ["NoExecute", ""].contains(&toleration.get("effect").str())
        };
        if !pod.at("spec.tolerations").items().iter().any(covers) {
            let toleration =
                value!({"effect": "NoExecute", "key": key, "operator": "Exists", "tolerationSeconds": 300});
            pod.push("spec.tolerations", toleration);
        }
    }
    Ok(())
}

fn tolerate_devices(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    if attempt.is(Operation::Create, "pods") || attempt.is(Operation::Update, "pods") {
        for name in pod::total(pod.get("spec"), "requests").into_keys().filter(|name| is_extended(name)) {
            let toleration = value!({"effect": "NoSchedule", "key": name, "operator": "Exists"});
            if !pod.at("spec.tolerations").items().contains(&toleration) {
                pod.push("spec.tolerations", toleration);
            }
        }
    }
    Ok(())
}

fn always_pull(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    if attempt.is(Operation::Create, "pods") {
        for list in ["spec.initContainers", "spec.containers"] {
            pod.items_mut(list).iter_mut().for_each(|container| _ = container.set("imagePullPolicy", "Always"));
        }
    }
    Ok(())
}

fn taint(attempt: &Attempt<'_>, node: &mut Value) -> Result<()> {
    let is_ours = |taint: &Value| taint.get("key") == NOT_READY && taint.get("effect") == "NoSchedule";
    if attempt.is(Operation::Create, "nodes") && !node.at("spec.taints").items().iter().any(is_ours) {
        node.push("spec.taints", value!({"effect": "NoSchedule", "key": NOT_READY}));
    }
    Ok(())
}

fn protect(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    for (collection, finalizer) in PROTECTED {
        if attempt.is(Operation::Create, collection) && !object.at("metadata.finalizers").contains(finalizer) {
            object.push("metadata.finalizers", finalizer);
        }
    }
    Ok(())
}
