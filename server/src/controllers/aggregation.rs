//! ClusterRole aggregation: a role with an `aggregationRule` holds the rules of the roles that it selects.

use std::collections::HashSet;

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, LabelSelector, Media, Request, Result, Value, Verb,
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

const CLUSTER_ROLES: &str = "clusterroles.rbac.authorization.k8s.io";

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    if change.place.collection == CLUSTER_ROLES {
        due.extend(cluster.indexed(AGGREGATING));
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let Some(role) = api.read(&place) else { return Ok(()) };
    let roles = api.objects(CLUSTER_ROLES);
    let (mut rules, mut seen) = (Vec::new(), HashSet::new());
    for selector in
        role.at("aggregationRule.clusterRoleSelectors").items().iter().filter_map(LabelSelector::from_object)
    {
        for source in roles.within("").filter(|source| source.key != place.key && selector.matches(&source.labels)) {
            rules.extend(
                source.to_value().get("rules").items().iter().filter(|rule| seen.insert(rule.to_string())).cloned(),
            );
        }
    }
    if rules == role.get("rules").items() {
        return Ok(());
    }
    let mut applied =
        value!({"apiVersion": role.get("apiVersion"), "kind": "ClusterRole", "metadata": {"name": role.name()}});
    applied.set("rules", (!rules.is_empty()).then_some(rules));
    let request = api.request(Verb::Patch, &place)?.with("fieldManager", CONTROLLER.manager).with("force", "true");
    api.send(Request { media: Media::Apply, ..request.sending(applied) }).await.map(drop)
}
