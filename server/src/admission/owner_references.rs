//! OwnerReferencesPermissionEnforcement: an owner reference can get things deleted or held, so it takes the right to.

use std::collections::HashSet;

use super::{Attempt, Operation, Plugin};
use crate::{
    Result, Value,
    access::{Access, decide},
};

pub(super) const PLUGIN: Plugin = Plugin { validate, ..Plugin::optional("OwnerReferencesPermissionEnforcement") };

fn validate(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    let [new, old] = [object, attempt.old].map(|side| side.at("metadata.ownerReferences").items());
    if object.is_null() || new == old || attempt.is_through("pods", "status") {
        return Ok(());
    }
    let (cluster, request) = (attempt.call.cluster, attempt.call.request);
    let may = |access: Access<'_>| decide(cluster, &request.user, access).is_allowed;
    let (namespace, name) = (&request.namespace, &request.name);
    let (group, resource, subresource) = (&request.group, &request.resource, &request.subresource);
    let deletion = Access { verb: "delete", namespace, group, resource, subresource, name, path: None };
    if attempt.operation == Operation::Update && !may(deletion) {
        return Err(attempt.forbid(object, "cannot set an ownerRef on a resource you can't delete: , <nil>"));
    }

    let blocks = |reference: &&Value| reference.get("blockOwnerDeletion").is_true();
    let blocked: HashSet<&str> = old.iter().filter(blocks).map(|reference| reference.get("uid").str()).collect();
    let holding = Access { verb: "update", namespace, subresource: "finalizers", ..Access::default() };
    if may(Access { group: "*", resource: "*", ..holding }) {
        return Ok(());
    }
    for reference in new.iter().filter(blocks).filter(|reference| !blocked.contains(reference.get("uid").str())) {
        let [api_version, kind, name] = ["apiVersion", "kind", "name"].map(|field| reference.get(field).str());
        let why = match cluster.registry().find_kind(api_version, kind) {
            None => format!(
                "in this case because cannot find RESTMapping for APIVersion {api_version} Kind {kind}: no matches for \
                 kind \"{kind}\" in version \"{api_version}\""
            ),
            Some(owner) => {
                let namespace = if owner.namespaced { namespace } else { "" };
                if may(Access { namespace, group: &owner.group, resource: &owner.plural, name, ..holding }) {
                    continue;
                }
                "if an ownerReference refers to a resource you can't set finalizers on: , <nil>".into()
            }
        };
        return Err(attempt.forbid(object, format_args!("cannot set blockOwnerDeletion {why}")));
    }
    Ok(())
}
