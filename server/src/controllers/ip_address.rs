//! The IPAddress that records each cluster IP for as long as a Service holds it.

use super::{Api, Controller};
use crate::{
    Cluster, Controllers, Result, Verb,
    kinds::ip_address::{self, COLLECTION, TOKEN_PREFIX},
    store::{Change, Place, split_key},
};

pub(super) static CONTROLLER: Controller = Controller {
    manager: "kube-apiserver",
    level: Controllers::None,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(_: &Cluster, change: &Change, due: &mut Vec<Place>) {
    if change.place.collection == "services" {
        let tokens = [&change.old, &change.new].into_iter().flatten().flat_map(|service| &service.tokens);
        due.extend(
            tokens
                .filter_map(|token| token.strip_prefix(TOKEN_PREFIX))
                .map(|address| Place::new(COLLECTION, "", address)),
        );
    }
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let holder = api.indexed(&format!("{TOKEN_PREFIX}{}", place.key)).pop();
    match (holder, api.get_by_key(COLLECTION, &place.key)) {
        (Some(service), None) => {
            let record = ip_address::record(&place.key, split_key(&service.key));
            api.send(api.request(Verb::Create, &place)?.sending(record)).await.map(drop)
        }
        (None, Some(record)) => api.delete(&place, &record.uid, "Background").await,
        _ => Ok(()),
    }
}
