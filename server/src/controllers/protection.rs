//! Volume protection: a claim stays while a Pod uses it, and a volume while it is bound.

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Result, Value,
    admission::PROTECTED,
    store::{Change, Place},
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: super::MANAGER,
    level: Controllers::Core,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

const CLAIMS: &str = "persistentvolumeclaims";
const VOLUMES: &str = "persistentvolumes";
const CLASSES: &str = "volumeattributesclasses.storage.k8s.io";

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let (collection, object) = (change.place.collection.as_str(), change.latest());
    if object.is_terminating && PROTECTED.iter().any(|(protected, _)| *protected == collection) {
        due.push(change.place.clone());
    }
    match collection {
        "pods" if change.new.is_none() && cluster.objects(CLAIMS).within(object.namespace()).next().is_some() => {
            due.extend(claims_of(&object.to_value()).map(|claim| Place::new(CLAIMS, object.namespace(), &claim)));
        }
        CLAIMS | VOLUMES if change.old.is_some() => due.extend(terminating_classes(cluster)),
        _ => {}
    }
}

fn terminating_classes(cluster: &Cluster) -> Vec<Place> {
    let classes = cluster.objects(CLASSES);
    classes.within("").filter(|class| class.is_terminating).map(|class| Place::new(CLASSES, "", class.name())).collect()
}

/// The names of the claims that a Pod mounts.
pub(super) fn claims_of(pod: &Value) -> impl Iterator<Item = String> {
    pod.at("spec.volumes").items().iter().filter_map(|volume| match volume.get("ephemeral").is_set() {
        true => Some(format!("{}-{}", pod.name(), volume.get("name").str())),
        false => volume.at("persistentVolumeClaim.claimName").as_str().map(String::from),
    })
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(object) = api.read(&place).filter(Value::is_terminating) else { return Ok(()) };
    let is_in_use = match place.collection.as_str() {
        CLAIMS => api
            .objects("pods")
            .within(object.namespace())
            .map(|pod| pod.to_value())
            .any(|pod| pod.at("spec.nodeName").is_set() && claims_of(&pod).any(|claim| claim == object.name())),
        VOLUMES => object.at("status.phase") == "Bound",
        _ => [CLAIMS, VOLUMES].iter().flat_map(|collection| api.values(collection, "")).any(|user| {
            ["spec.volumeAttributesClassName", "status.currentVolumeAttributesClassName"]
                .iter()
                .any(|path| user.at(path) == object.name())
        }),
    };
    match PROTECTED.iter().find(|(collection, _)| *collection == place.collection) {
        Some((_, finalizer)) if !is_in_use && object.at("metadata.finalizers").contains(finalizer) => {
            api.remove_finalizer(&place, &object, finalizer).await
        }
        _ => Ok(()),
    }
}
