//! Nobody may put into a role, or bind, a permission that they lack, unless they may `escalate` or `bind`.

use std::collections::BTreeMap;

use super::{
    Access, Grants, decide, is_unrestricted,
    policy::{GROUP, allows, rules_of_binding},
};
use crate::{ApiError, Result, Value, admission::Attempt, go::quote, value};

/// Rules that spell out to more single permissions than this are refused, since each has to be checked.
const MAX_PERMISSIONS: usize = 100_000;

pub(crate) fn check(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    let (cluster, request, kind) = (attempt.call.cluster, attempt.call.request, &attempt.call.kind);
    if kind.group != GROUP
        || object.is_null()
        || is_unrestricted(cluster, &request.user)
        || only_collects(object, attempt.old)
    {
        return Ok(());
    }
    let reference = object.get("roleRef");
    let exemption = match reference.get("kind").str() {
        "" => Access { verb: "escalate", resource: &kind.plural, name: &request.name, ..Access::default() },
        role => {
            let resource = if role == "Role" { "roles" } else { "clusterroles" };
            Access { verb: "bind", resource, name: reference.get("name").str(), ..Access::default() }
        }
    };
    if decide(cluster, &request.user, Access { group: GROUP, namespace: &request.namespace, ..exemption }).is_allowed {
        return Ok(());
    }
    let rules = match reference.is_set() {
        true => {
            rules_of_binding(cluster, object).map_err(|_| ApiError::not_found(kind.group_resource(), exemption.name))?
        }
        false => object.get("rules").clone(),
    };
    let grants = Grants::of(cluster, &request.user, &request.namespace);
    let lacking = unheld(&grants, &rules).ok_or_else(|| {
        ApiError::too_large(format_args!("kubefake checks at most {MAX_PERMISSIONS} permissions of a role"))
    })?;
    if !lacking.is_empty() {
        let resolution = if grants.faults.is_empty() {
            String::new()
        } else {
            format!("; resolution errors: [{}]", grants.faults.join(" "))
        };
        let why = format!(
            "user {} (groups={}) is attempting to grant RBAC permissions not currently held:\n{}{resolution}",
            quote(&request.user.name),
            list(request.user.groups.iter().map(|group| group.as_str())),
            lacking.join("\n"),
        );
        return Err(attempt.forbid(object, why));
    }
    // An aggregating role can gather anything.
    let aggregates =
        [object, attempt.old].iter().any(|role| !role.at("aggregationRule.clusterRoleSelectors").is_empty());
    let everything =
        value!([{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}, {"verbs": ["*"], "nonResourceURLs": ["*"]}]);
    if aggregates && unheld(&grants, &everything).is_none_or(|lacking| !lacking.is_empty()) {
        return Err(attempt.forbid(object, "must have cluster-admin privileges to use the aggregationRule"));
    }
    Ok(())
}

/// Whether an update touches only what the garbage collector does.
fn only_collects(new: &Value, old: &Value) -> bool {
    let mut unchanged = new.clone();
    for path in ["metadata.ownerReferences", "metadata.finalizers", "metadata.managedFields"] {
        unchanged.copy_from(old, path);
    }
    unchanged == *old
}

/// Describes the permissions of `rules` that the grants do not cover. `None` if there are too many to check.
fn unheld(grants: &Grants, rules: &Value) -> Option<Vec<String>> {
    let mut verbs_by_target: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (count, access) in rules.items().iter().flat_map(permissions).enumerate() {
        if count == MAX_PERMISSIONS {
            return None;
        }
        if !grants.rules().any(|rule| allows(rule, access)) {
            verbs_by_target.entry(describe_target(access) + ", Verbs:").or_default().push(access.verb);
        }
    }
    Some(verbs_by_target.iter().map(|(target, verbs)| format!("{{{target}{}}}", list(verbs.iter().copied()))).collect())
}

/// A rule as single permissions.
fn permissions(rule: &Value) -> impl Iterator<Item = Access<'_>> {
    let texts = move |field: &str| rule.get(field).items().iter().map(Value::str);
    let names = move || texts("resourceNames").chain(rule.get("resourceNames").is_empty().then_some(""));
    let resources = texts("apiGroups").flat_map(move |group| {
        texts("resources").flat_map(move |resource| {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            names().map(move |name| Access { group, resource, subresource, name, ..Access::default() })
        })
    });
    let paths = texts("nonResourceURLs").map(|path| Access { path: Some(path), ..Access::default() });
    resources.chain(paths).flat_map(move |target| texts("verbs").map(move |verb| Access { verb, ..target }))
}

fn describe_target(access: Access<'_>) -> String {
    if let Some(path) = access.path {
        return format!("NonResourceURLs:{}", list([path]));
    }
    let resource = [access.resource, access.subresource].join("/");
    let name = if access.name.is_empty() { String::new() } else { format!(", ResourceNames:{}", list([access.name])) };
    format!("APIGroups:{}, Resources:{}{name}", list([access.group]), list([resource.trim_end_matches('/')]))
}

/// Go's `%q` of a list.
fn list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(quote).collect::<Vec<_>>().join(" "))
}
