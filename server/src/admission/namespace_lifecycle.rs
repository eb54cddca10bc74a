//! NamespaceLifecycle: objects need a live namespace, and the system's namespaces stay.

use super::{Attempt, Operation, Plugin};
use crate::{ApiError, Cause, Qualified, Result, Value};

pub(super) const PLUGIN: Plugin = Plugin { mutate, ..Plugin::named("NamespaceLifecycle") };

fn mutate(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    let request = attempt.call.request;
    if attempt.is(Operation::Delete, "namespaces")
        && matches!(request.name.as_str(), "default" | "kube-system" | "kube-public")
    {
        return Err(attempt.forbid(object, "this namespace may not be deleted"));
    }
    let name = &request.namespace;
    // A review is only a question, and its answer must not tell whether the namespace exists.
    let is_review = request.group == "authorization.k8s.io";
    if name.is_empty() || is_review || matches!(attempt.operation, Operation::Delete | Operation::Connect) {
        return Ok(());
    }
    match attempt.call.cluster.get("namespaces", "", name) {
        None => Err(ApiError::not_found(Qualified { group: "", name: "namespaces" }, name)),
        Some(namespace) if namespace.is_terminating && attempt.operation == Operation::Create => {
            let why = format!("unable to create new content in namespace {name} because it is being terminated");
            Err(attempt.forbid(object, why).with_cause(Cause {
                reason: "NamespaceTerminating".into(),
                field: "metadata.namespace".into(),
                message: format!("namespace {name} is being terminated"),
            }))
        }
        Some(_) => Ok(()),
    }
}
