//! The status of ResourceQuotas. Admission adds what is made, so this counts when a quota is new or use may have fallen.

use std::collections::BTreeSet;

use super::{PODS, facts, family};
use crate::{
    Cluster, Controllers, Map, Result, Value,
    admission::quota::{QUOTAS, charge, consumer},
    controllers::{Api, Controller, MANAGER},
    crd,
    quantity::Quantity,
    store::{Change, Place},
    value,
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let (collection, quotas) = (change.place.collection.as_str(), cluster.objects(QUOTAS));
    let recounted = match (collection, &change.old, &change.new) {
        _ if quotas.is_empty() => return,
        (QUOTAS, old, Some(new)) => {
            let (old, new) = (old.as_ref().map(|old| old.to_value()).unwrap_or_default(), new.to_value());
            let is_stale = old.get("spec") != new.get("spec") || new.at("spec.hard") != new.at("status.hard");
            return due.extend(is_stale.then(|| change.place.clone()));
        }
        // A quota may have named its kind before there was one.
        (crd::COLLECTION, _, Some(_)) => {
            return due.extend(quotas.within("").map(|quota| family::place_of(QUOTAS, quota)));
        }
        (PODS, Some(old), Some(new)) => {
            let [old, new] = [old, new].map(|pod| facts::of(pod));
            old.is_finished() != new.is_finished() || old.generation != new.generation
        }
        ("services" | "persistentvolumeclaims", Some(_), _) | (_, _, None) => true,
        _ => false,
    };
    let limits_it = |quota: &Value| quota.at("spec.hard").map().keys().any(|name| consumer(name) == Some(collection));
    if recounted {
        let concerned = quotas.within(change.latest().namespace()).filter(|quota| limits_it(&quota.to_value()));
        due.extend(concerned.map(|quota| family::place_of(QUOTAS, quota)));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(mut quota) = api.read(&place) else { return Ok(()) };
    let hard = quota.at("spec.hard").map().clone();
    let mut used = Map::new();
    let collections: BTreeSet<_> = hard.keys().filter_map(|name| consumer(name)).collect();
    for collection in collections.into_iter().filter(|collection| api.storage_kind(collection).is_some()) {
        let objects = api.values(collection, quota.namespace());
        let charges: Vec<_> = objects.iter().filter_map(|object| charge(&quota, collection, object)).collect();
        for name in hard.keys().filter(|name| consumer(name) == Some(collection)) {
            used.insert(name, charges.iter().filter_map(|usage| usage.get(name).copied()).sum::<Quantity>());
        }
    }
    quota.set("status", value!({"hard": hard, "used": used}));
    api.update(&place, "status", quota).await.map(drop)
}
