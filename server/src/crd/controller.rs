//! What the API server itself does for a CRD: it accepts its names, serves its kinds, and empties it for deletion.

use super::{
    COLLECTION,
    definition::{FINALIZER, condition, has_usable_bundle, holds},
    names, served,
};
use crate::{
    Cluster, Controllers, Result, Value, Verb, clock,
    controllers::{Api, Controller},
    store::{Change, Place},
};

pub(crate) static CONTROLLER: Controller = Controller {
    manager: "kube-apiserver",
    level: Controllers::None,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let Place { collection, key } = &change.place;
    if collection == COLLECTION {
        due.push(change.place.clone());
        due.extend(cluster.indexed(&names::waiting_in(key.split_once('.').unwrap_or_default().1)));
    } else if change.new.is_none()
        && change.latest().form.schema.custom
        && cluster.get(COLLECTION, "", collection).is_some_and(|crd| crd.is_terminating)
        && cluster.objects(collection).is_empty()
    {
        due.push(Place::new(COLLECTION, "", collection));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(before) = api.read(&place) else {
        serve(&api, &place.key, &Value::Null);
        return Ok(());
    };
    let (mut crd, now) = (before.clone(), clock::format(api.now()));
    establish(&api, &mut crd, &now);
    // Served first, so that whoever sees the condition can rely on it.
    serve(&api, &place.key, &crd);
    let is_due = crd.is_terminating() && crd.at("metadata.finalizers").contains(FINALIZER);
    let has_objects = is_due && is_custom(&api, &place.key) && !api.objects(&place.key).is_empty();
    if has_objects {
        let progress =
            condition("Terminating", true, "InstanceDeletionInProgress", "CustomResource deletion is in progress");
        crd.set_condition(progress, &now);
    } else if is_due {
        let (reason, message) = match holds(&crd, "Established") {
            true => ("InstanceDeletionCompleted", "removed all instances"),
            false => ("NeverEstablished", "resource was never established"),
        };
        crd.set_condition(condition("Terminating", false, reason, message), &now);
        crd.retain_items("metadata.finalizers", |finalizer| finalizer != FINALIZER);
    }
    if crd != before {
        api.update(&place, "status", crd).await?;
    } else if has_objects {
        delete_objects(&api, &place).await?;
    }
    Ok(())
}

fn establish(cluster: &Cluster, crd: &mut Value, now: &str) {
    let accepted = names::accept(cluster, crd);
    crd.set_condition(accepted, now);
    if let Some(approval) = names::approval(crd) {
        crd.set_condition(approval, now);
    }
    let established = match (holds(crd, "NamesAccepted"), has_usable_bundle(crd.at("spec.conversion"))) {
        _ if holds(crd, "Established") => return,
        (true, true) => condition("Established", true, "InitialNamesAccepted", "the initial names have been accepted"),
        (true, false) => {
            condition("Established", false, "InvalidCABundle", "The conversion webhook CABundle is invalid")
        }
        (false, _) => condition("Established", false, "NotAccepted", "not all names are accepted"),
    };
    crd.set_condition(established, now);
}

/// A CRD may have the name of a built-in resource, which it then neither replaces nor empties.
fn is_custom(cluster: &Cluster, collection: &str) -> bool {
    cluster.storage_kind(collection).is_some_and(|kind| kind.is_custom())
}

/// Makes the registry agree with a CRD, which is null if it is gone.
pub(crate) fn serve(cluster: &Cluster, collection: &str, crd: &Value) {
    let wanted = if holds(crd, "Established") { served::source(crd) } else { Value::Null };
    let current = match cluster.storage_kind(collection) {
        None => Value::Null,
        Some(kind) => kind.custom.as_ref().map_or(&wanted, |custom| &custom.source).clone(),
    };
    if current == wanted {
        return;
    }
    let kinds = served::kinds(&wanted, cluster.options().version);
    cluster.edit_surroundings(|all| all.registry.define(collection, kinds));
    // A watch keeps the kind that it began with, so as on the real server it must begin again.
    if current.get("spec") != wanted.get("spec") {
        cluster.store().close_watches(collection);
    }
}

async fn delete_objects(api: &Api, crd: &Place) -> Result<()> {
    let objects = api.objects(&crd.key);
    let mut outcome = Ok(());
    for object in objects.within("").filter(|object| !object.is_terminating) {
        let place = Place { collection: crd.key.clone(), key: object.key.clone() };
        match api.request(Verb::Delete, &place) {
            Ok(request) => outcome = outcome.and(api.send(request).await.map(drop)),
            // No version is served, so no request can reach the object.
            Err(_) => drop(api.store().commit(place, Some(object), None)),
        }
    }
    outcome
}
