//! The verbs. Each is written once, for built-in and custom kinds, and for every caller.

mod actions;
mod call;
mod commit;
mod create;
mod decode;
mod delete;
mod list;
mod options;
mod patch;
mod scale;
mod seed;
mod update;
pub(crate) mod views;
mod watch;

use std::sync::Arc;

pub(crate) use actions::{Session, Streams};
pub(crate) use call::Call;
use call::Notes;
pub(crate) use decode::go_package;
pub use list::Page;
pub use seed::{Remark, Seed, Seeded};
pub use watch::{Event, Watch};

use crate::{
    Answer, ApiError, Cluster, Reply, Request, Result, Verb, access, admission, go::quote, kinds::Kind,
    validation::names,
};

/// Answers one request.
pub(crate) async fn handle(cluster: &Cluster, request: &Request) -> Answer {
    let notes = Notes::default();
    let result = match access::authorize(cluster, request, request.verb) {
        Ok(()) => dispatch(cluster, request, &notes).await,
        Err(refusal) => Err(refusal),
    };
    notes.into_answer(result)
}

async fn dispatch(cluster: &Cluster, request: &Request, notes: &Notes) -> Result<Reply> {
    let call = &Call::new(cluster, request, resolve(cluster, request)?, notes)?;
    let deprecation = call.kind.custom.as_ref().map_or(call.kind.rules.deprecation, |custom| &custom.deprecation);
    if !deprecation.is_empty() {
        call.warn(deprecation.into());
    }
    check_name(&request.name)?;
    if admission::is_connection(call) {
        Box::pin(admission::admit_connection(call)).await?;
    }
    if let Some(action) = actions::find(call) {
        return action(call).await;
    }
    match request.verb {
        Verb::Get => list::get(call).await,
        Verb::List => list::list(call).await,
        Verb::Watch => watch::watch(call),
        // Boxed, so that a read's future is not the size of the largest write's.
        Verb::Create => Box::pin(create::create(call)).await,
        Verb::Update => Box::pin(update::update(call)).await,
        Verb::Patch => Box::pin(patch::patch(call)).await,
        Verb::Delete => Box::pin(delete::delete(call)).await,
        Verb::DeleteCollection => Box::pin(delete::delete_collection(call)).await,
    }
}

fn check_name(name: &str) -> Result<()> {
    match names::path_segment(name).as_slice() {
        [] => Ok(()),
        faults => {
            Err(ApiError::bad_request(format_args!("Name parameter invalid: {}: {}", quote(name), faults.join(";"))))
        }
    }
}

/// Finds the kind, and checks that it has the path and the verb.
pub(crate) fn resolve(cluster: &Cluster, request: &Request) -> Result<Arc<Kind>> {
    let found =
        cluster.surroundings(|all| all.registry.find(&request.group, &request.version, &request.resource).cloned());
    let kind = found.ok_or_else(ApiError::no_such_path)?;
    let (has_namespace, has_name) = (!request.namespace.is_empty(), !request.name.is_empty());
    let needs_namespace = has_name || (kind.is_custom() && request.verb.is_write());
    if (has_namespace && !kind.namespaced) || (needs_namespace && kind.namespaced && !has_namespace) {
        return Err(ApiError::no_such_path());
    }
    let is_allowed = match (request.subresource.as_str(), request.verb) {
        ("", verb) if !kind.allows(verb) => false,
        ("", Verb::List | Verb::Watch) => true,
        ("", Verb::Create | Verb::DeleteCollection) => !has_name && has_namespace == kind.namespaced,
        ("", _) => has_name,
        (name, _) if kind.is_custom() && kind.subresource(name).is_none() => {
            return Err(ApiError::not_found(kind.group_resource(), &request.name));
        }
        (name, verb) => kind.subresource(name).ok_or_else(ApiError::no_such_path)?.verbs.contains(&verb),
    };
    match (is_allowed, request.verb) {
        (true, _) => Ok(kind),
        (false, Verb::Watch) if kind.allows(Verb::List) => {
            Err(ApiError::unsupported_verb(kind.group_resource(), "watch"))
        }
        (false, verb) if kind.is_custom() => Err(ApiError::unsupported_verb(kind.group_resource(), verb.as_str())),
        (false, _) => Err(ApiError::method_not_allowed()),
    }
}
