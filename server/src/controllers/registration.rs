//! The API server keeps a Local APIService for each group version that CRDs serve.

use std::collections::BTreeMap;

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Result, Verb,
    store::{Change, Place},
    value,
};

/// It must follow the controller that makes a CRD's kinds served.
pub(super) static CONTROLLER: Controller = Controller {
    manager: "kube-apiserver",
    level: Controllers::None,
    observe,
    reconcile: |api, _| Box::pin(reconcile(api)),
};

const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";
const MANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

fn observe(_: &Cluster, change: &Change, due: &mut Vec<Place>) {
    if matches!(change.place.collection.as_str(), API_SERVICES | "customresourcedefinitions.apiextensions.k8s.io") {
        // A look at the whole collection spares reading the CRD. Each change gets its own, which queues behind the
        // CRD's; one that is already queued might run before it.
        due.push(Place::new(API_SERVICES, "", &change.revision.to_string()));
    }
}

async fn reconcile(api: Api) -> Result<()> {
    let registry = api.registry();
    let mut missing: BTreeMap<String, _> =
        registry.custom().map(|kind| (format!("{}.{}", kind.version, kind.group), kind)).collect();
    let services: Vec<_> = api.objects(API_SERVICES).within("").cloned().collect();
    for service in services {
        let is_managed = service.labels.get(MANAGED).is_some_and(|value| value == "true");
        if missing.remove(service.name()).is_none() && is_managed && !service.is_terminating {
            api.delete(&Place::new(API_SERVICES, "", service.name()), &service.uid, "Background").await?;
        }
    }
    for (name, kind) in missing {
        let service = value!({
            "metadata": {"name": &name, "labels": {MANAGED: "true"}},
            "spec": {"group": &kind.group, "version": &kind.version, "groupPriorityMinimum": 1000, "versionPriority": 100},
        });
        api.send(api.request(Verb::Create, &Place::new(API_SERVICES, "", &name))?.sending(service)).await?;
    }
    Ok(())
}
