//! ClusterRole aggregation: a role with an `aggregationRule` holds the rules of the roles that it selects.

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Media, Request, Result, Verb,
    access::{CLUSTER_ROLES, aggregated_rules},
    kinds::AGGREGATING,
    store::{Change, Place},
    value,
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: "clusterrole-aggregation-controller",
    level: Controllers::Core,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    if change.place.collection == CLUSTER_ROLES {
        due.extend(cluster.indexed(AGGREGATING));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(role) = api.read(&place) else { return Ok(()) };
    let roles = api.objects(CLUSTER_ROLES);
    let sources: Vec<_> = roles.within("").collect();
    let rules = aggregated_rules(&role, sources.iter().map(|source| (&source.labels, || source.to_value())));
    if rules == role.get("rules").items() {
        return Ok(());
    }
    let mut applied =
        value!({"apiVersion": role.get("apiVersion"), "kind": "ClusterRole", "metadata": {"name": role.name()}});
    applied.set("rules", (!rules.is_empty()).then_some(rules));
    let request = api.request(Verb::Patch, &place)?.with("fieldManager", CONTROLLER.manager).with("force", "true");
    api.send(Request { media: Media::Apply, ..request.sending(applied) }).await.map(drop)
}
