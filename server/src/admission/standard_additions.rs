//! The plugins that add the same thing to every Pod, Node or volume.

use super::{Attempt, Operation, Plugin};
use crate::{Result, Value, value};

pub(super) const DEFAULT_TOLERATIONS: Plugin = Plugin { mutate: tolerate, ..Plugin::named("DefaultTolerationSeconds") };
pub(super) const TAINT_NODES: Plugin = Plugin { mutate: taint, ..Plugin::named("TaintNodesByCondition") };
pub(super) const PROTECT_STORAGE: Plugin = Plugin { mutate: protect, ..Plugin::named("StorageObjectInUseProtection") };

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
