//! ComponentStatus, which the real server does not store, and so names in its own way when one is missing.

use crate::{
    ApiError, Qualified, Reply, Result,
    verbs::{Call, list},
};

pub(super) async fn get(call: &Call<'_>) -> Result<Reply> {
    match call.current() {
        Some(_) => list::get(call).await,
        None => Err(ApiError::not_found(Qualified { group: "", name: "componentstatus" }, &call.request.name)),
    }
}
