//! Who may do what: RBAC, the guard against granting more than one holds, impersonation and tokens.

mod bootstrap;
pub(crate) mod escalation;
mod impersonation;
mod policy;
mod tokens;

use std::fmt;

pub(crate) use bootstrap::{aggregated_rules, cluster_role_bindings, cluster_roles, role_bindings, roles};
pub(crate) use impersonation::impersonate;
pub(crate) use policy::{CLUSTER_ROLES, GROUP, Grants, decide, subject_tokens};
pub(crate) use tokens::{Claims, Tokens};

use crate::{
    ApiError, Cluster, Qualified, Request, Result, User, Value, Verb, go::quote, selector::FieldSelector, value,
};

/// One thing that a user wants to do: to a resource or, if `path` is set, to that URL.
#[derive(Clone, Copy, Default)]
pub(crate) struct Access<'a> {
    pub verb: &'a str,
    pub namespace: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub name: &'a str,
    pub path: Option<&'a str>,
}

/// Refuses with a 403 what the user may not do.
pub(crate) fn require(cluster: &Cluster, user: &User, access: Access<'_>) -> Result<()> {
    let decision = decide(cluster, user, access);
    if decision.is_allowed {
        return Ok(());
    }
    let colon = if decision.reason.is_empty() { "" } else { ": " };
    let why = format!("User {} cannot {access}{colon}{}", quote(&user.name), decision.reason);
    Err(ApiError::forbidden(Qualified { group: access.group, name: access.resource }, access.name, why))
}

/// Authorizes a request as that verb, which is its own unless an update or an apply turns out to create.
pub(crate) fn authorize(cluster: &Cluster, request: &Request, verb: Verb) -> Result<()> {
    if is_unrestricted(cluster, &request.user) {
        return Ok(());
    }
    let selected = FieldSelector::name_in(request.query.text("fieldSelector"))
        .filter(|_| matches!(verb, Verb::List | Verb::Watch));
    let name = selected.as_ref().filter(|_| request.name.is_empty()).unwrap_or(&request.name);
    // A namespace counts as being inside itself.
    let is_namespace = request.group.is_empty() && request.resource == "namespaces";
    let access = Access {
        verb: verb.as_str(),
        namespace: if is_namespace { &request.name } else { &request.namespace },
        group: &request.group,
        resource: &request.resource,
        subresource: &request.subresource,
        name,
        path: None,
    };
    require(cluster, &request.user, access)
}

/// Answers the `spec` of a SubjectAccessReview with its `status`. One that names nobody is about the caller.
pub(crate) fn review(cluster: &Cluster, caller: &User, spec: &Value) -> Value {
    let named = User { name: spec.get("user").to_str(), groups: spec.get("groups").texts().into(), ..User::default() };
    let access = match (spec.get("resourceAttributes"), spec.get("nonResourceAttributes")) {
        (Value::Null, url) => {
            Access { verb: url.get("verb").str(), path: Some(url.get("path").str()), ..Access::default() }
        }
        (attributes, _) => {
            let fields = ["verb", "namespace", "group", "resource", "subresource", "name"];
            let [verb, namespace, group, resource, subresource, name] = fields.map(|field| attributes.get(field).str());
            Access { verb, namespace, group, resource, subresource, name, path: None }
        }
    };
    let decision = decide(cluster, if named == User::default() { caller } else { &named }, access);
    value!({"allowed": decision.is_allowed, "reason": decision.reason})
}

fn is_unrestricted(cluster: &Cluster, user: &User) -> bool {
    !cluster.options().enforces_rbac || user.is_master()
}

impl fmt::Display for Access<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path {
            return write!(formatter, "{} path {}", self.verb, quote(path));
        }
        let resource = [self.resource, self.subresource].join("/");
        write!(
            formatter,
            "{} resource {} in API group {} ",
            self.verb,
            quote(resource.trim_end_matches('/')),
            quote(self.group)
        )?;
        match self.namespace {
            "" => formatter.write_str("at the cluster scope"),
            namespace => write!(formatter, "in the namespace {}", quote(namespace)),
        }
    }
}
