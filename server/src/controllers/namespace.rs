//! Namespace deletion: empty the namespace, say in its conditions what remains, and let it go.

use std::collections::BTreeMap;

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Result, Str, Value, clock,
    kinds::Kind,
    store::{Change, Place},
    value,
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: super::MANAGER,
    level: Controllers::Core,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

const FINALIZER: &str = "kubernetes";

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let object = change.latest();
    if change.place.collection == "namespaces" && object.is_terminating {
        due.push(change.place.clone());
    } else if (change.new.is_none() || object.is_terminating)
        && cluster.get("namespaces", "", object.namespace()).is_some_and(|namespace| namespace.is_terminating)
    {
        due.push(Place::new("namespaces", "", object.namespace()));
    }
}

/// What stands in a namespace's way.
#[derive(Default)]
struct Remains {
    /// How many objects, by `resource.group`.
    resources: BTreeMap<String, usize>,
    finalizers: BTreeMap<Str, usize>,
    failures: Vec<String>,
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let is_due = |namespace: &Value| namespace.is_terminating() && namespace.at("spec.finalizers").contains(FINALIZER);
    let Some(mut namespace) = api.read(&place).filter(is_due) else { return Ok(()) };
    let registry = api.registry();
    let (pods, others): (Vec<_>, Vec<_>) =
        registry.stored().filter(|kind| kind.namespaced).partition(|kind| kind.collection == "pods");
    let mut remains = Remains::default();
    // Nothing else goes while a Pod is left, so that none runs on without its policies or its configuration.
    for kinds in [pods, others] {
        for kind in kinds {
            empty(&api, kind, &place.key, &mut remains).await;
        }
        if !remains.resources.is_empty() {
            break;
        }
    }
    let before = namespace.clone();
    set_conditions(&mut namespace, &remains, &clock::format(api.now()));
    if namespace != before {
        namespace = api.update(&place, "status", namespace).await?.to_value();
    }
    if remains.resources.is_empty() {
        namespace.retain_items("spec.finalizers", |finalizer| finalizer != FINALIZER);
        api.update(&place, "finalize", namespace).await?;
    }
    Ok(())
}

async fn empty(api: &Api, kind: &Kind, namespace: &str, remains: &mut Remains) {
    let objects = api.objects(&kind.collection);
    for object in objects.within(namespace).filter(|object| !object.is_terminating) {
        let place = Place { collection: kind.collection.clone(), key: object.key.clone() };
        let outcome = api.delete(&place, &object.uid, "Background").await;
        remains.failures.extend(outcome.err().filter(|error| error.code != 404).map(|error| error.message));
    }
    for object in api.objects(&kind.collection).within(namespace) {
        *remains.resources.entry(format!("{}.{}", kind.plural, kind.group)).or_default() += 1;
        for finalizer in object.to_value().at("metadata.finalizers").items() {
            *remains.finalizers.entry(finalizer.to_str()).or_default() += 1;
        }
    }
}

fn set_conditions(namespace: &mut Value, remains: &Remains, now: &Str) {
    let resources = remains.resources.iter().map(|(name, count)| format!("{name} has {count} resource instances"));
    let finalizers = remains.finalizers.iter().map(|(name, count)| format!("{name} in {count} resource instances"));
    let failed = format!("Failed to delete all resource types, {} remaining", remains.failures.len());
    let unless = |reason: &'static str, lead: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| (reason, format!("{lead}: {}", items.join(", "))))
    };
    let conditions = [
        ("NamespaceDeletionDiscoveryFailure", "ResourcesDiscovered", "All resources successfully discovered", None),
        (
            "NamespaceDeletionGroupVersionParsingFailure",
            "ParsedGroupVersions",
            "All legacy kube types successfully parsed",
            None,
        ),
        (
            "NamespaceDeletionContentFailure",
            "ContentDeleted",
            "All content successfully deleted, may be waiting on finalization",
            unless("ContentDeletionFailed", &failed, remains.failures.clone()),
        ),
        (
            "NamespaceContentRemaining",
            "ContentRemoved",
            "All content successfully removed",
            unless("SomeResourcesRemain", "Some resources are remaining", resources.collect()),
        ),
        (
            "NamespaceFinalizersRemaining",
            "ContentHasNoFinalizers",
            "All content-preserving finalizers finished",
            unless(
                "SomeFinalizersRemain",
                "Some content in the namespace has finalizers remaining",
                finalizers.collect(),
            ),
        ),
    ];
    for (name, reason, message, trouble) in conditions {
        let status = if trouble.is_some() { "True" } else { "False" };
        let (reason, message) = trouble.unwrap_or((reason, message.into()));
        namespace.set_condition(value!({"type": name, "status": status, "reason": reason, "message": message}), now);
    }
}
