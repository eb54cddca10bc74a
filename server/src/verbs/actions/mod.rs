//! The resources and subresources that do something other than store what they are sent.

mod binding;
mod component_status;
mod connect;
mod container;
mod eviction;
mod log;
mod reviews;
mod token;

pub(crate) use connect::{Session, Streams};
use futures::future::BoxFuture;

use super::{Call, create::receive};
use crate::{ApiError, Reply, Result, Value, Verb};

pub(super) type Action = for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Result<Reply>>;

/// The action that answers a call in place of the generic verb, if there is one.
pub(super) fn find(call: &Call<'_>) -> Option<Action> {
    Some(match (call.kind.collection.as_str(), call.request.subresource.as_str()) {
        ("selfsubjectreviews.authentication.k8s.io", "") => |call| Box::pin(reviews::self_subject(call)),
        ("tokenreviews.authentication.k8s.io", "") => |call| Box::pin(reviews::token(call)),
        ("selfsubjectrulesreviews.authorization.k8s.io", "") => |call| Box::pin(reviews::rules(call)),
        (_, "") if call.kind.group == "authorization.k8s.io" => |call| Box::pin(reviews::access(call)),
        ("serviceaccounts", "token") => |call| Box::pin(token::request(call)),
        ("pods", "binding") | ("bindings", "") => |call| Box::pin(binding::bind(call)),
        ("pods", "eviction") => |call| Box::pin(eviction::evict(call)),
        ("pods", "log") => |call| Box::pin(log::read(call)),
        ("pods", "exec" | "attach") => |call| Box::pin(connect::process(call)),
        ("pods", "portforward") => |call| Box::pin(connect::forward(call)),
        ("componentstatuses", "") => |call| Box::pin(component_status::read(call)),
        (_, "") if call.kind.allows(Verb::Get) => return None,
        (_, "scale") if call.kind.scale.is_some() => return None,
        (_, part) if call.kind.part(part).is_some() => return None,
        _ => |call| Box::pin(refuse(call)),
    })
}

/// The defaults of what is posted to a subresource.
pub(super) fn defaults_of(subresource: &str) -> fn(&mut Value) {
    if subresource == "token" { token::defaults } else { |_| {} }
}

/// The object that is posted about a Pod, once admission has let it through.
async fn admitted(call: &Call<'_>) -> Result<Value> {
    let sent = receive(call).await?;
    if !call.request.name.is_empty() && sent.name() != call.request.name {
        return Err(ApiError::bad_request(format_args!(
            "name in URL does not match name in {} object",
            call.form().kind
        )));
    }
    Ok(sent)
}

async fn refuse(call: &Call<'_>) -> Result<Reply> {
    let path = format!("{}/{}", call.kind.group_resource(), call.request.subresource);
    Err(ApiError::unimplemented(path.trim_end_matches('/')))
}
