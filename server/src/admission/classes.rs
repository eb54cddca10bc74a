//! The plugins that look up the class of a claim or an Ingress.

use std::cmp::Reverse;

use super::{Attempt, Operation, Plugin};
use crate::{Result, Str, Value, quantity::Quantity};

pub(super) const DEFAULT_STORAGE: Plugin = Plugin { mutate: choose_storage, ..Plugin::named("DefaultStorageClass") };
pub(super) const DEFAULT_INGRESS: Plugin = Plugin { mutate: choose_ingress, ..Plugin::named("DefaultIngressClass") };
pub(super) const RESIZE: Plugin = Plugin { validate: check_growth, ..Plugin::named("PersistentVolumeClaimResize") };

const CLAIMS: &str = "persistentvolumeclaims";
const STORAGE_CLASSES: &str = "storageclasses.storage.k8s.io";

/// The name of a claim's class, which the older annotation overrides, or null.
pub(super) fn storage_class_of(claim: &Value) -> &Value {
    let annotated = claim.at("metadata.annotations").get("volume.beta.kubernetes.io/storage-class");
    if annotated.is_set() { annotated } else { claim.at("spec.storageClassName") }
}

fn choose_storage(attempt: &Attempt<'_>, claim: &mut Value) -> Result<()> {
    if attempt.is(Operation::Create, CLAIMS) && storage_class_of(claim).is_null() {
        let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
        claim.set("spec.storageClassName", default_class(attempt, STORAGE_CLASSES, &marks));
    }
    Ok(())
}

fn choose_ingress(attempt: &Attempt<'_>, ingress: &mut Value) -> Result<()> {
    if attempt.is(Operation::Create, "ingresses.networking.k8s.io")
        && ingress.at("metadata.annotations").get("kubernetes.io/ingress.class").is_null()
    {
        let marks = ["ingressclass.kubernetes.io/is-default-class"];
        ingress.or_set("spec.ingressClassName", default_class(attempt, "ingressclasses.networking.k8s.io", &marks));
    }
    Ok(())
}

/// Of several that are marked, the newest, and then the first by name.
fn default_class(attempt: &Attempt<'_>, collection: &str, marks: &[&str]) -> Option<Str> {
    let classes = attempt.call.cluster.values(collection, "");
    let marked =
        classes.iter().filter(|class| marks.iter().any(|mark| class.at("metadata.annotations").get(mark) == "true"));
    marked.min_by_key(|class| Reverse(class.at("metadata.creationTimestamp").str())).map(|class| class.name().into())
}

fn check_growth(attempt: &Attempt<'_>, claim: &Value) -> Result<()> {
    let size = |claim: &Value| Quantity::of(claim.at("spec.resources.requests.storage"));
    if !attempt.is(Operation::Update, CLAIMS) || size(claim) <= size(attempt.old) {
        return Ok(());
    }
    let class = attempt.call.cluster.value(STORAGE_CLASSES, "", storage_class_of(attempt.old).str());
    if class.get("allowVolumeExpansion").is_true() && storage_class_of(claim) == class.name() {
        return Ok(());
    }
    let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must \
               support resize";
    Err(attempt.forbid(claim, why))
}
