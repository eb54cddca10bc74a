//! The garbage collector: dependents follow their owners, in the background, in the foreground or not at all.

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Result, Value,
    kinds::{blocked_owner, blocking, has_owners, owned_by},
    store::{self, Change, Place, Stored},
    validation::metadata::{FOREGROUND_DELETION, ORPHAN},
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: super::MANAGER,
    level: Controllers::Core,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let (old, new) = (change.old.as_deref(), change.new.as_deref());
    let tokens_changed = old.map(|old| &old.tokens) != new.map(|new| &new.tokens);
    match new {
        None => due.extend(cluster.indexed(&owned_by(&change.latest().uid))),
        Some(new) if new.is_terminating => {
            // The dependents go first, so that those that block nothing are deleted before the owner is let go.
            if awaits_dependents(new) && !old.is_some_and(awaits_dependents) {
                due.extend(cluster.indexed(&owned_by(&new.uid)));
            }
            due.push(change.place.clone());
        }
        Some(new) if tokens_changed && has_owners(new) => due.push(change.place.clone()),
        Some(_) => {}
    }
    for uid in
        old.filter(|_| tokens_changed).into_iter().flat_map(|old| &old.tokens).filter_map(|token| blocked_owner(token))
    {
        let waiting = cluster.store().read(|contents| {
            contents
                .place_of_uid(uid)
                .filter(|owner| contents.get(owner).is_some_and(|owner| owner.is_terminating))
                .cloned()
        });
        due.extend(waiting);
    }
}

fn awaits_dependents(owner: &Stored) -> bool {
    owner.is_terminating && owner.to_value().at("metadata.finalizers").contains(FOREGROUND_DELETION)
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(object) = api.read(&place) else { return Ok(()) };
    let finalizers = object.at("metadata.finalizers");
    if !object.is_terminating() {
        collect(&api, &place, &object).await
    } else if finalizers.contains(ORPHAN) {
        for dependent in api.indexed(&owned_by(object.uid())) {
            let Some(found) = api.read(&dependent) else { continue };
            let others = references(&found).iter().filter(|reference| reference.get("uid") != object.uid());
            api.set_metadata(&dependent, &found, "ownerReferences", others.collect()).await?;
        }
        api.remove_finalizer(&place, &object, ORPHAN).await
    } else if finalizers.contains(FOREGROUND_DELETION) && !api.is_indexed(&blocking(object.uid())) {
        api.remove_finalizer(&place, &object, FOREGROUND_DELETION).await
    } else {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Present,
    /// Being deleted in the foreground.
    Waiting,
    Gone,
}

/// Deletes an object that no owner keeps, or drops its references to the owners that are gone or going.
async fn collect(api: &Api, place: &Place, object: &Value) -> Result<()> {
    let owners = references(object).iter().map(|reference| look_up(api, reference, object.namespace()));
    let Some(owners) = owners.collect::<Option<Vec<_>>>() else { return Ok(()) };
    if owners.iter().all(|owner| *owner == Owner::Present) {
        return Ok(());
    }
    if owners.contains(&Owner::Present) {
        let kept = references(object).iter().zip(owners).filter(|(_, owner)| *owner == Owner::Present);
        return api
            .set_metadata(place, object, "ownerReferences", kept.map(|(reference, _)| reference).collect())
            .await;
    }
    let finalizers = object.at("metadata.finalizers");
    let policy = if owners.contains(&Owner::Waiting) && api.is_indexed(&owned_by(object.uid())) {
        break_cycle(api, place, object).await?;
        "Foreground"
    } else if finalizers.contains(ORPHAN) {
        "Orphan"
    } else if finalizers.contains(FOREGROUND_DELETION) {
        "Foreground"
    } else {
        "Background"
    };
    api.delete(place, object.uid(), policy).await
}

/// An object with a dependent that already waits may be part of a cycle, in which all would wait for ever.
async fn break_cycle(api: &Api, place: &Place, object: &Value) -> Result<()> {
    let waits = |dependent: &Place| {
        api.get_by_key(&dependent.collection, &dependent.key).is_some_and(|found| awaits_dependents(&found))
    };
    if !api.indexed(&owned_by(object.uid())).iter().any(waits) {
        return Ok(());
    }
    let mut unblocked = object.clone();
    for reference in unblocked.items_mut("metadata.ownerReferences") {
        if let Some(blocks) = reference.existing("blockOwnerDeletion") {
            *blocks = false.into();
        }
    }
    api.set_metadata(place, object, "ownerReferences", unblocked.remove("metadata.ownerReferences")).await
}

/// `None` if the reference cannot be judged: its kind is unknown, or namespaced while the dependent is not.
fn look_up(api: &Api, reference: &Value, namespace: &str) -> Option<Owner> {
    let uid = reference.get("uid").str();
    let (kind, is_presumed) = api.surroundings(|all| {
        let kind = all.registry.find_kind(reference.get("apiVersion").str(), reference.get("kind").str());
        (kind.cloned(), all.presumed_owners.contains(uid))
    });
    let kind = kind.filter(|kind| !kind.namespaced || !namespace.is_empty())?;
    let key = store::key(if kind.namespaced { namespace } else { "" }, reference.get("name").str());
    Some(match api.get_by_key(&kind.collection, &key).filter(|owner| owner.uid == uid) {
        Some(owner) if awaits_dependents(&owner) => Owner::Waiting,
        None if !is_presumed => Owner::Gone,
        _ => Owner::Present,
    })
}

fn references(object: &Value) -> &[Value] {
    object.at("metadata.ownerReferences").items()
}
