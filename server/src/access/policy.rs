//! RBAC: the rules that a user's bindings give them, and whether a rule allows an access.

use std::collections::BTreeSet;

use super::{Access, is_unrestricted};
use crate::{Cluster, Str, User, Value, error::aggregate, go::quote, store::Place, user::service_account_name};

pub(crate) const GROUP: &str = "rbac.authorization.k8s.io";
pub(crate) const CLUSTER_ROLES: &str = "clusterroles.rbac.authorization.k8s.io";
const ROLES: &str = "roles.rbac.authorization.k8s.io";
const CLUSTER_BINDINGS: &str = "clusterrolebindings.rbac.authorization.k8s.io";
const BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";

pub(crate) struct Decision {
    pub is_allowed: bool,
    /// Which binding allows it, or which roles could not be found.
    pub reason: String,
}

pub(crate) fn decide(cluster: &Cluster, user: &User, access: Access<'_>) -> Decision {
    if is_unrestricted(cluster, user) {
        return Decision { is_allowed: true, reason: String::new() };
    }
    let grants = Grants::of(cluster, user, access.namespace);
    match grants.held.iter().find(|(_, rules)| rules.items().iter().any(|rule| allows(rule, access))) {
        Some((binding, _)) => {
            Decision { is_allowed: true, reason: format!("RBAC: allowed by {}", describe(binding, user)) }
        }
        None if grants.faults.is_empty() => Decision { is_allowed: false, reason: String::new() },
        None => Decision { is_allowed: false, reason: format!("RBAC: {}", aggregate(&grants.faults)) },
    }
}

/// What a user holds in one namespace, or with none, in the cluster as a whole.
pub(crate) struct Grants {
    /// Each binding, with the rules of its role.
    held: Vec<(Value, Value)>,
    /// About the bindings whose role is missing.
    pub faults: Vec<String>,
}

impl Grants {
    pub fn of(cluster: &Cluster, user: &User, namespace: &str) -> Grants {
        // The index holds the bindings of a fresh server only once their collections are open.
        let _ = [CLUSTER_BINDINGS, BINDINGS].map(|collection| cluster.objects(collection));
        let subjects = user.groups.iter().map(|group| ("Group", group)).chain([("User", &user.name)]);
        let tokens = subjects.flat_map(|(kind, name)| ["", namespace].map(|scope| subject_token(scope, kind, name)));
        let places: BTreeSet<Place> = tokens.flat_map(|token| cluster.indexed(&token)).collect();
        let mut grants = Grants { held: Vec::new(), faults: Vec::new() };
        for binding in places.iter().filter_map(|place| cluster.get_by_key(&place.collection, &place.key)) {
            let binding = binding.to_value();
            match rules_of_binding(cluster, &binding) {
                Ok(rules) => grants.held.push((binding, rules)),
                Err(fault) => grants.faults.push(fault),
            }
        }
        grants
    }

    pub fn rules(&self) -> impl Iterator<Item = &Value> {
        self.held.iter().flat_map(|(_, rules)| rules.items())
    }
}

/// The rules of the role that a binding names, or the complaint that there is none.
pub(super) fn rules_of_binding(cluster: &Cluster, binding: &Value) -> Result<Value, String> {
    let (kind, name) = (binding.at("roleRef.kind").str(), binding.at("roleRef.name").str());
    let role = if kind == "Role" {
        cluster.get(ROLES, binding.namespace(), name)
    } else {
        cluster.get(CLUSTER_ROLES, "", name)
    };
    let missing = || format!("{}.{GROUP} {} not found", kind.to_lowercase(), quote(name));
    role.map(|role| role.to_value().get("rules").clone()).ok_or_else(missing)
}

/// The index tokens of a binding, by which a user's bindings are found without a scan.
pub(crate) fn subject_tokens(binding: &Value) -> Vec<Str> {
    let subjects = binding.get("subjects").items().iter().map(|subject| identity(subject, binding));
    subjects.map(|(kind, name)| subject_token(binding.namespace(), kind, &name)).collect()
}

fn subject_token(namespace: &str, kind: &str, name: &str) -> Str {
    ["subject/", namespace, "/", kind, "/", name].concat().into()
}

/// A subject as a group or a user.
fn identity(subject: &Value, binding: &Value) -> (&'static str, Str) {
    let name = subject.get("name");
    match subject.get("kind").str() {
        "Group" => ("Group", name.to_str()),
        "ServiceAccount" => ("User", service_account_name(account_namespace(subject, binding), name.str())),
        _ => ("User", name.to_str()),
    }
}

fn account_namespace<'a>(subject: &'a Value, binding: &'a Value) -> &'a str {
    subject.get("namespace").as_str().unwrap_or(binding.namespace())
}

fn describe(binding: &Value, user: &User) -> String {
    let in_namespace = |name: &str, namespace: &str| quote([name, namespace].join("/").trim_end_matches('/'));
    let is_user = |subject: &&Value| match identity(subject, binding) {
        ("Group", group) => user.groups.contains(&group),
        (_, name) => name == user.name,
    };
    let subject = binding.get("subjects").items().iter().find(is_user).cloned().unwrap_or_default();
    let subject_kind = subject.get("kind").str();
    format!(
        "{} {} of {} {} to {subject_kind} {}",
        binding.get("kind").str(),
        in_namespace(binding.name(), binding.namespace()),
        binding.at("roleRef.kind").str(),
        quote(binding.at("roleRef.name").str()),
        in_namespace(
            subject.get("name").str(),
            if subject_kind == "ServiceAccount" { account_namespace(&subject, binding) } else { "" }
        ),
    )
}

/// A `*` in the access is matched only by a `*` in the rule, so this also tells whether a rule covers another.
pub(super) fn allows(rule: &Value, access: Access<'_>) -> bool {
    let lists = |field: &str, wanted: &str| rule.get(field).contains(wanted) || rule.get(field).contains("*");
    if let Some(path) = access.path {
        let matches = |url: &str| url == path || (url.ends_with('*') && path.starts_with(url.trim_end_matches('*')));
        return lists("verbs", access.verb) && rule.get("nonResourceURLs").items().iter().any(|url| matches(url.str()));
    }
    let has_resource = || match access.subresource {
        "" => lists("resources", access.resource),
        part => [access.resource, "*"].iter().any(|resource| lists("resources", &format!("{resource}/{part}"))),
    };
    let names = rule.get("resourceNames");
    lists("verbs", access.verb)
        && lists("apiGroups", access.group)
        && has_resource()
        && (names.is_empty() || names.contains(access.name))
}
