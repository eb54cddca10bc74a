//! What every namespace gets: a default ServiceAccount, and the cluster's root certificate.

use super::family;
use crate::{
    Cluster, Controllers, Result, Value,
    controllers::{Api, Controller, MANAGER},
    kinds::FIRST_NAMESPACES,
    store::{Change, Place, split_key},
    value,
};

const PROVIDED: [(&str, &str); 2] = [("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")];
const FILE: &str = "ca.crt";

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
    } else if PROVIDED.contains(&(collection, name)) {
        due.push(change.place.clone());
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let (namespace, name) = split_key(&place.key);
    if api.get("namespaces", "", namespace).is_none_or(|found| found.is_terminating) {
        return Ok(());
    }
    let wanted = provided(&api, &place.collection, namespace, name);
    match api.read(&place) {
        None => api.create(&place.collection, wanted).await.map(drop),
        // Without a certificate of its own, the cluster leaves alone the one that a fixture brings.
        Some(mut found) if !wanted.get("data").get(FILE).is_empty() && found.get("data") != wanted.get("data") => {
            found.copy_from(&wanted, "data");
            api.update(&place, "", found).await.map(drop)
        }
        Some(_) => Ok(()),
    }
}

fn provided(cluster: &Cluster, collection: &str, namespace: &str, name: &str) -> Value {
    let mut object = value!({"metadata": {"name": name, "namespace": namespace}});
    if collection == "configmaps" {
        object.set("data", value!({FILE: cluster.surroundings(|all| all.root_certificate.clone())}));
        family::annotate(&mut object, "kubernetes.io/description", "The certificate authority of the API server.");
    }
    object
}

impl Cluster {
    /// Gives every namespace this root certificate, unless the options name another.
    #[cfg(feature = "tls")]
    pub(crate) fn publish_root_certificate(&self, pem: &str) {
        if self.options().controllers == Controllers::Workloads && self.options().root_certificate.is_empty() {
            self.edit_surroundings(|all| all.root_certificate = pem.into());
            let ((collection, name), namespaces) = (PROVIDED[1], self.objects("namespaces"));
            let places = namespaces.within("").map(|namespace| Place::new(collection, namespace.name(), name));
            self.agenda().run(self, &CONTROLLER, places);
        }
    }
}

pub(super) fn for_first_namespaces(cluster: &Cluster, collection: &str) -> Vec<Value> {
    let names = PROVIDED.iter().filter(|(provided, _)| *provided == collection);
    names
        .flat_map(|(_, name)| FIRST_NAMESPACES.map(|namespace| provided(cluster, collection, namespace, name)))
        .collect()
}
