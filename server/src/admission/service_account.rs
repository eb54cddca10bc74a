//! ServiceAccount: a Pod runs as an account that exists, and gets its token and its pull secrets.

use super::{Attempt, Operation, Plugin};
use crate::{Controllers, Result, Value, go::quote, kinds::pod::MIRROR, value};

/// Below that level nothing makes the default accounts.
pub(super) const PLUGIN: Plugin =
    Plugin { mutate, default_from: Some(Controllers::Workloads), ..Plugin::named("ServiceAccount") };

const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const VOLUME_PREFIX: &str = "kube-api-access-";

fn mutate(attempt: &Attempt<'_>, pod: &mut Value) -> Result<()> {
    let cluster = attempt.call.cluster;
    // A mirror Pod stands for one that a kubelet runs on its own, without an account.
    if !attempt.is(Operation::Create, "pods") || pod.at("metadata.annotations").get(MIRROR).is_set() {
        return Ok(());
    }
    let name = pod.or_set("spec.serviceAccountName", "default").at("spec.serviceAccountName").to_str();
    let account = cluster.value("serviceaccounts", pod.namespace(), &name);
    if account.is_null() {
        let why = format!(
            "error looking up service account {}/{name}: serviceaccount {} not found",
            pod.namespace(),
            quote(&name)
        );
        return Err(attempt.forbid(pod, why));
    }
    pod.set("spec.serviceAccount", name).or_set("spec.imagePullSecrets", account.get("imagePullSecrets"));
    let choices = [pod.get("spec"), &account].map(|chooser| chooser.get("automountServiceAccountToken").as_bool());
    if choices[0].or(choices[1]) != Some(false) {
        let known = pod
            .at("spec.volumes")
            .items()
            .iter()
            .map(|volume| volume.get("name").str())
            .find(|name| name.starts_with(VOLUME_PREFIX));
        let (is_known, volume) =
            (known.is_some(), known.map_or_else(|| cluster.draw(|ids| ids.name(VOLUME_PREFIX)), String::from));
        if mount(pod, &volume) && !is_known {
            pod.push("spec.volumes", token_volume(&volume));
        }
    }
    Ok(())
}

/// Mounts the volume in each container that has nothing at its path. Returns whether there was one.
fn mount(pod: &mut Value, volume: &str) -> bool {
    let mut is_used = false;
    for list in ["spec.initContainers", "spec.containers"] {
        for container in pod
            .items_mut(list)
            .iter_mut()
            .filter(|container| container.get("volumeMounts").find("mountPath", MOUNT_PATH).is_null())
        {
            container.push("volumeMounts", value!({"mountPath": MOUNT_PATH, "name": volume, "readOnly": true}));
            is_used = true;
        }
    }
    is_used
}

fn token_volume(name: &str) -> Value {
    let namespace = value!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"});
    let sources = value!([
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
        {"downwardAPI": {"items": [namespace]}},
    ]);
    value!({"name": name, "projected": {"defaultMode": 0o644, "sources": sources}})
}
