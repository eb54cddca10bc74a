//! SelfSubjectReview: who the server takes the caller to be.

use crate::{
    Reply, Result,
    verbs::{Call, decode},
};

pub(super) async fn answer(call: &Call<'_>) -> Result<Reply> {
    decode::object(call, &call.kind.form)?;
    let mut review = call.kind.form.empty().clone();
    review.set("metadata.creationTimestamp", call.now()).set("status.userInfo", call.request.user.to_value());
    Ok(Reply::value(201, review))
}
