//! What every namespace gets: a default ServiceAccount, and the cluster's root certificate.

use crate::{
    Cluster, Controllers, Result, Value,
    controllers::{Api, Controller, MANAGER},
    kinds::FIRST_NAMESPACES,
    store::{Change, Place, split_key},
    value,
};

const PROVIDED: [(&str, &str); 2] = [("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")];

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(_: &Cluster, change: &Change, due: &mut Vec<Place>) {
    let (collection, name) = (change.place.collection.as_str(), change.latest().name());
    if collection == "namespaces" && change.old.is_none() {
        due.extend(PROVIDED.map(|(collection, provided)| Place::new(collection, name, provided)));
    } else if change.new.is_none() && PROVIDED.contains(&(collection, name)) {
        due.push(change.place.clone());
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let (namespace, name) = split_key(&place.key);
    if api.get("namespaces", "", namespace).is_some_and(|found| !found.is_terminating) && api.read(&place).is_none() {
        api.create(&place.collection, provided(&api, &place.collection, namespace, name)).await?;
    }
    Ok(())
}

fn provided(cluster: &Cluster, collection: &str, namespace: &str, name: &str) -> Value {
    let mut object = value!({"metadata": {"name": name, "namespace": namespace}});
    object.set("data", (collection == "configmaps").then(|| value!({"ca.crt": &cluster.options().root_certificate})));
    object
}

pub(super) fn for_first_namespaces(cluster: &Cluster, collection: &str) -> Vec<Value> {
    let names = PROVIDED.iter().filter(|(provided, _)| *provided == collection);
    names
        .flat_map(|(_, name)| FIRST_NAMESPACES.map(|namespace| provided(cluster, collection, namespace, name)))
        .collect()
}
