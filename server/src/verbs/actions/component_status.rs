//! Reading ComponentStatus. The real server does not store these, so they lack what storage gives an object.

use std::sync::Arc;

use crate::{
    ApiError, Payload, Qualified, Reply, Result, Verb,
    store::Stored,
    verbs::{Call, list},
};

pub(super) async fn read(call: &Call<'_>) -> Result<Reply> {
    if call.request.verb == Verb::Get {
        let missing = || ApiError::not_found(Qualified { group: "", name: "componentstatus" }, &call.request.name);
        return Ok(Reply::object(200, unstored(call, &*call.current().ok_or_else(missing)?)));
    }
    let mut page = list::page(call).await?;
    page.items.iter_mut().for_each(|item| *item = unstored(call, item));
    page.metadata.remove("resourceVersion");
    Ok(Reply { code: 200, payload: Payload::List(page) })
}

fn unstored(call: &Call<'_>, component: &Stored) -> Arc<Stored> {
    let mut component = component.to_value();
    for field in ["creationTimestamp", "managedFields", "resourceVersion", "uid"] {
        component.at_mut("metadata").remove(field);
    }
    Arc::new(call.kind.encode(component))
}
