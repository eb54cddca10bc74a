//! Binding claims to volumes, making a volume where a class could provision one, and releasing volumes.

use super::{facts, family};
use crate::{
    Cluster, Controllers, LabelSelector, Result, Value,
    controllers::{Api, Controller, MANAGER},
    quantity::Quantity,
    store::{Change, Place},
    value,
};

pub(super) const CLAIMS: &str = "persistentvolumeclaims";
pub(super) const CLASSES: &str = "storageclasses.storage.k8s.io";
const VOLUMES: &str = "persistentvolumes";

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| {
        if place.collection == CLAIMS { Box::pin(bind(api, place)) } else { Box::pin(reclaim(api, place)) }
    },
};

pub(super) fn default_class() -> Value {
    let annotations = value!({"storageclass.kubernetes.io/is-default-class": "true"});
    value!({"metadata": {"name": "standard", "annotations": annotations}, "provisioner": "kubefake"})
}

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let collection = change.place.collection.as_str();
    match (collection, &change.new) {
        (CLAIMS | VOLUMES, Some(_)) => due.push(change.place.clone()),
        (CLAIMS, None) => due.push(Place::new(VOLUMES, "", change.latest().to_value().at("spec.volumeName").str())),
        _ => {}
    }
    if collection == CLASSES || (collection == VOLUMES && facts::of(change.latest()).phase == "Available") {
        let claims = cluster.objects(CLAIMS);
        due.extend(
            claims
                .within("")
                .filter(|claim| facts::of(claim).phase == "Pending")
                .map(|claim| family::place_of(CLAIMS, claim)),
        );
    }
}

async fn bind(api: Api, place: Place) -> Result<()> {
    let Some(mut claim) =
        api.read(&place).filter(|claim| !claim.is_terminating() && claim.at("status.phase") == "Pending")
    else {
        return Ok(());
    };
    let reference = value!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid(), "resourceVersion": claim.at("metadata.resourceVersion")});
    let volumes = api.objects(VOLUMES);
    let free = volumes.within("").filter(|volume| !volume.is_terminating && facts::of(volume).phase != "Bound");
    let suitable = free.map(|volume| volume.to_value()).filter(|volume| suits(volume, &claim));
    let best = suitable
        .min_by_key(|volume| (volume.at("spec.claimRef").is_null(), Quantity::of(volume.at("spec.capacity.storage"))));
    let volume = match (best, provisioned(&api, &claim)) {
        (Some(mut volume), _) => {
            if volume.at("spec.claimRef").is_null() {
                family::annotate(&mut volume, "pv.kubernetes.io/bound-by-controller", "yes");
            }
            volume.set("spec.claimRef", reference);
            api.update(&Place::new(VOLUMES, "", volume.name()), "", volume).await?.to_value()
        }
        (None, Some(mut volume)) => {
            volume.set("spec.claimRef", reference);
            api.create(VOLUMES, volume).await?
        }
        (None, None) => {
            if claim.at("spec.storageClassName").is_empty() && claim.at("spec.volumeName").is_empty() {
                let message = "no persistent volumes available for this claim and no storage class is set";
                api.record("persistentvolume-controller", &claim, "FailedBinding", message.into()).await;
            }
            return Ok(());
        }
    };
    for annotation in ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"] {
        family::annotate(&mut claim, annotation, "yes");
    }
    claim.set("spec.volumeName", volume.name());
    claim = api.update(&place, "", claim).await?.to_value();
    claim.set("status", value!({"phase": "Bound", "accessModes": volume.at("spec.accessModes"), "capacity": volume.at("spec.capacity")}));
    api.update(&place, "status", claim).await?;
    reclaim(api, Place::new(VOLUMES, "", volume.name())).await
}

fn suits(volume: &Value, claim: &Value) -> bool {
    let (offered, asked) = (volume.get("spec"), claim.get("spec"));
    let holder = offered.get("claimRef");
    let is_for_claim = holder.get("name") == claim.name()
        && holder.get("namespace") == claim.namespace()
        && ["", claim.uid()].contains(&holder.get("uid").str());
    (holder.is_null() || is_for_claim)
        && ["", volume.name()].contains(&asked.get("volumeName").str())
        && ["storageClassName", "volumeMode"].iter().all(|field| offered.get(field).str() == asked.get(field).str())
        && asked.get("accessModes").items().iter().all(|mode| offered.get("accessModes").contains(mode.str()))
        && Quantity::of(offered.at("capacity.storage")) >= Quantity::of(asked.at("resources.requests.storage"))
        && LabelSelector::from_object(asked.get("selector"))
            .is_none_or(|selector| selector.matches(volume.at("metadata.labels").map()))
}

/// The volume that the claim's class would provision. Every provisioner is simulated, but the one that says it is none.
fn provisioned(api: &Api, claim: &Value) -> Option<Value> {
    let spec = claim.get("spec");
    let class = api.get(CLASSES, "", spec.get("storageClassName").str())?.to_value();
    if class.get("provisioner") == "kubernetes.io/no-provisioner" || spec.get("volumeName").is_set() {
        return None;
    }
    let name = format!("pvc-{}", claim.uid());
    Some(value!({
        "metadata": {"name": &name, "annotations": {"pv.kubernetes.io/provisioned-by": class.get("provisioner")}},
        "spec": {
            "accessModes": spec.get("accessModes"),
            "capacity": {"storage": spec.at("resources.requests.storage")},
            "hostPath": {"path": format!("/kubefake/{name}")},
            "persistentVolumeReclaimPolicy": class.get("reclaimPolicy"),
            "storageClassName": class.name(),
            "volumeMode": spec.get("volumeMode"),
        },
    }))
}

/// Gives a volume the phase that its claim calls for, and deletes a released one whose policy says so.
async fn reclaim(api: Api, place: Place) -> Result<()> {
    let Some(mut volume) = api.read(&place) else { return Ok(()) };
    let holder = volume.at("spec.claimRef");
    let phase = match api.get(CLAIMS, holder.get("namespace").str(), holder.get("name").str()) {
        _ if holder.get("uid").is_null() => "Available",
        Some(claim) if holder.get("uid").str() == claim.uid => "Bound",
        _ => "Released",
    };
    if volume.at("status.phase") != phase {
        volume.set("status.phase", phase);
        api.update(&place, "status", volume).await?;
    } else if phase == "Released"
        && !volume.is_terminating()
        && volume.at("spec.persistentVolumeReclaimPolicy") == "Delete"
    {
        api.delete(&place, volume.uid(), "Background").await?;
    }
    Ok(())
}
