//! The smallest roles that allow what a client has done.

use std::collections::{BTreeMap, BTreeSet};

use super::Action;
use crate::{Value, Verb, access::GROUP, value};

/// The verbs for each API group and resource.
type Needs<'a> = BTreeMap<(&'a str, String), BTreeSet<&'static str>>;

/// A ClusterRole for what the actions ask at cluster scope or of all namespaces, and for each namespace a Role with
/// the rest. Refused requests count too. No rule is narrowed to `resourceNames`.
pub fn smallest_roles(name: &str, actions: &[Action]) -> Vec<Value> {
    let mut by_namespace = BTreeMap::<&str, Needs<'_>>::new();
    // Everyone may ask about themselves.
    for action in actions.iter().filter(|action| !action.resource().starts_with("selfsubject")) {
        let resource = [action.resource(), action.subresource()].join("/").trim_end_matches('/').into();
        let verbs = by_namespace.entry(action.namespace()).or_default().entry((&action.request().group, resource));
        let has_created = action.code() == Some(201);
        verbs
            .or_default()
            .extend(has_created.then_some(Verb::Create).into_iter().chain([action.verb()]).map(Verb::as_str));
    }
    let everywhere = by_namespace.get("").cloned().unwrap_or_default();
    let roles = by_namespace.into_iter().map(|(namespace, mut needs)| {
        for (target, verbs) in needs.iter_mut().filter(|_| !namespace.is_empty()) {
            verbs.retain(|verb| everywhere.get(target).is_none_or(|held| !held.contains(verb)));
        }
        let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
        let mut role = value!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": name}, "rules": rules(needs)});
        role.set("metadata.namespace", (!namespace.is_empty()).then_some(namespace));
        role
    });
    roles.filter(|role| !role.get("rules").is_empty()).collect()
}

/// The resources of a group that need the same verbs share a rule.
fn rules(needs: Needs<'_>) -> Value {
    let mut shared = BTreeMap::<_, Vec<String>>::new();
    for ((group, resource), verbs) in needs.into_iter().filter(|(_, verbs)| !verbs.is_empty()) {
        shared.entry((group, verbs)).or_default().push(resource);
    }
    let rule = |((group, verbs), resources): ((&str, BTreeSet<&str>), Vec<String>)| value!({"apiGroups": [group], "resources": resources, "verbs": Value::from_iter(verbs)});
    shared.into_iter().map(rule).collect()
}
