//! What every workload controller does: find its children, make and delete Pods, and count the available ones.

use std::{hash::Hasher, sync::Arc};

use super::{PODS, facts};
use crate::{
    ApiError, Cluster, Result, Value, clock,
    controllers::Api,
    ids,
    kinds::owned_by,
    store::{Change, Place, Stored},
    value,
    value::json,
};

/// One workload may ask for this many Pods. They are all made before its write returns.
const MAX_PODS: i64 = 100_000;
/// The real event recorder drops an object's events after a burst of this many.
const EVENTS_AT_ONCE: usize = 25;

/// A kind that owns others.
pub(super) struct Family {
    pub collection: &'static str,
    pub kind: &'static str,
    pub children: &'static str,
}

impl Family {
    /// A parent is due when it changes, when its child does, and when an orphan appears that it could adopt.
    pub fn observe(&self, cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
        if change.place.collection == self.collection {
            due.push(change.place.clone());
        } else if change.place.collection == self.children {
            for child in change.old.iter().chain(&change.new) {
                match &facts::of(child).controller {
                    Value::Null => due.extend(selecting(cluster, self.collection, child)),
                    owner if owner.get("kind") == self.kind => {
                        due.push(Place::new(self.collection, child.namespace(), owner.get("name").str()))
                    }
                    _ => {}
                }
            }
        }
    }
}

/// The objects of a collection whose selector matches an object of their namespace.
pub(super) fn selecting(cluster: &Cluster, collection: &str, object: &Stored) -> Vec<Place> {
    let selects = |candidate: &&Arc<Stored>| {
        facts::of(candidate).selector.as_ref().is_some_and(|selector| selector.matches(&object.labels))
    };
    cluster
        .objects(collection)
        .within(object.namespace())
        .filter(selects)
        .map(|found| place_of(collection, found))
        .collect()
}

pub(super) fn place_of(collection: &str, object: &Stored) -> Place {
    Place { collection: collection.into(), key: object.key.clone() }
}

/// The objects of a collection that this parent is the controller of, by name.
pub(super) fn controlled(cluster: &Cluster, parent: &Value, collection: &str) -> Vec<Arc<Stored>> {
    let uid = parent.uid();
    let places = cluster.indexed(&owned_by(uid));
    let owned = places
        .iter()
        .filter(|place| place.collection == collection)
        .filter_map(|place| cluster.get_by_key(collection, &place.key));
    owned.filter(|child| facts::of(child).controller_uid == uid).collect()
}

/// A parent's children, after it has adopted the orphans that its selector matches and let go of the rest.
pub(super) async fn children(api: &Api, parent: &Value, collection: &str) -> Result<Vec<Arc<Stored>>> {
    let Some(selector) = facts::selector(parent).filter(|_| !parent.is_terminating()) else {
        return Ok(controlled(api, parent, collection));
    };
    let (mut children, mut orphans, uid) = (Vec::new(), Vec::new(), parent.uid());
    for object in api.select(collection, parent.namespace(), &selector) {
        match facts::of(&object).controller_uid.as_str() {
            "" if !object.is_terminating => orphans.push(object),
            controller if controller == uid => children.push(object),
            _ => {}
        }
    }
    // Usually these are all that it owns, and then none has to be looked up.
    if orphans.is_empty() && children.len() == api.count_indexed(&owned_by(uid), collection) {
        return Ok(children);
    }
    let children = controlled(api, parent, collection);
    let strays: Vec<_> = children.iter().filter(|child| !selector.matches(&child.labels)).collect();
    if orphans.is_empty() && strays.is_empty() {
        return Ok(children);
    }
    for (object, adopts) in
        orphans.iter().map(|orphan| (orphan, true)).chain(strays.into_iter().map(|stray| (stray, false)))
    {
        let child = object.to_value();
        let others =
            child.at("metadata.ownerReferences").items().iter().filter(|owner| owner.get("uid") != parent.uid());
        let owners = others.cloned().chain(adopts.then(|| controller_reference(parent))).collect();
        api.set_metadata(&place_of(collection, object), &child, "ownerReferences", owners).await?;
    }
    Ok(controlled(api, parent, collection))
}

pub(super) fn controller_reference(parent: &Value) -> Value {
    value!({
        "apiVersion": parent.get("apiVersion"),
        "kind": parent.get("kind"),
        "name": parent.name(),
        "uid": parent.uid(),
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// A child of `parent` made from a template, with a name to be generated.
pub(super) fn child_from(parent: &Value, template: &Value) -> Value {
    let mut child = value!({
        "metadata": {
            "generateName": format!("{}-", parent.name()),
            "namespace": parent.namespace(),
            "ownerReferences": [controller_reference(parent)],
        },
    });
    for path in ["metadata.labels", "metadata.annotations", "metadata.finalizers", "spec"] {
        child.copy_from(template, path);
    }
    child
}

pub(super) fn label(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.at_mut("metadata.labels").map_mut().insert(key, value);
}

pub(super) fn annotate(object: &mut Value, key: &str, value: impl Into<Value>) {
    object.at_mut("metadata.annotations").map_mut().insert(key, value);
}

/// Refuses to run too many Pods, with an event on their parent.
pub(super) async fn check_size(api: &Api, component: &str, parent: &Value, wanted: i64) -> Result<()> {
    if wanted <= MAX_PODS {
        return Ok(());
    }
    let error = ApiError::unimplemented(format_args!("a workload of more than {MAX_PODS} Pods"));
    api.record(component, parent, "FailedCreate", error.to_string()).await;
    Err(error)
}

/// Creates Pods, with the usual events on their parent.
pub(super) async fn create_pods(
    api: &Api,
    component: &str,
    parent: &Value,
    pods: impl Iterator<Item = Value>,
) -> Result<()> {
    let selector = facts::selector(parent).unwrap_or_default();
    for (count, pod) in pods.enumerate() {
        match api.create(PODS, pod).await {
            // Its parent would let it go and make another, for ever.
            Ok(pod) if !selector.matches(pod.at("metadata.labels").map()) => {
                return Err(ApiError::plain("admission took a Pod out of its selector"));
            }
            Ok(pod) if count < EVENTS_AT_ONCE => {
                api.record(component, parent, "SuccessfulCreate", format!("Created pod: {}", pod.name())).await
            }
            Ok(_) => {}
            Err(error) => {
                api.record(component, parent, "FailedCreate", format!("Error creating: {error}")).await;
                return Err(error);
            }
        }
    }
    Ok(())
}

pub(super) async fn delete_pods(api: &Api, component: &str, parent: &Value, pods: &[&Arc<Stored>]) -> Result<()> {
    for (count, pod) in pods.iter().enumerate() {
        api.delete(&place_of(PODS, pod), &pod.uid, "Background").await?;
        if count < EVENTS_AT_ONCE {
            api.record(component, parent, "SuccessfulDelete", format!("Deleted pod: {}", pod.name())).await;
        }
    }
    Ok(())
}

/// Puts first the Pods that are least missed: those furthest from ready, then the cheapest, then the newest.
pub(super) fn sort_for_deletion(pods: &mut [&Arc<Stored>]) {
    pods.sort_by_cached_key(|pod| {
        let facts = facts::of(pod);
        (
            !facts.node.is_empty(),
            facts.phase == "Running",
            facts.is_ready(),
            facts.deletion_cost,
            std::cmp::Reverse((facts.created, pod.revision)),
        )
    });
}

/// Tells whether a Pod has been ready for long enough. If it only needs time, the controller looks again then.
pub(super) fn availability<'a>(api: &'a Api, workload: &Value) -> impl Fn(&Stored) -> bool + use<'a> {
    let seconds = workload.at("spec.minReadySeconds").int();
    move |pod| {
        let ready_since = facts::of(pod).ready_since.filter(|_| !pod.is_terminating);
        ready_since.is_some_and(|since| seconds == 0 || api.has_reached(clock::add_seconds(since, seconds)))
    }
}

/// An int or a percentage of `total`.
pub(super) fn portion(amount: &Value, total: i64, rounds_up: bool) -> i64 {
    match amount.str().strip_suffix('%').and_then(|percent| percent.parse::<i64>().ok()) {
        Some(percent) => percent.saturating_mul(total).saturating_add(if rounds_up { 99 } else { 0 }) / 100,
        None => amount.int(),
    }
}

/// A digest of a template, of the length and the characters that the real ones have.
pub(super) fn template_hash(template: &Value, collisions: i64) -> String {
    let mut hasher = std::hash::DefaultHasher::new();
    hasher.write(&json::to_vec(template));
    hasher.write_i64(collisions);
    ids::spell_digits(hasher.finish() as u32)
}

/// Writes these fields into an object's status, and stamps it with the generation that was seen.
pub(super) async fn report(api: &Api, place: &Place, mut object: Value, fields: Value) -> Result<()> {
    let generation = object.at("metadata.generation").clone();
    let status = object.at_mut("status").set("observedGeneration", generation);
    fields.map().iter().for_each(|(field, value)| _ = status.set(field, value));
    api.update(place, "status", object).await.map(drop)
}
