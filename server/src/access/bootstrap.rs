//! The roles and bindings of a fresh server.

use std::collections::HashSet;

use crate::{Cluster, Controllers, LabelSelector, Map, Value, value, value::json};

pub(crate) fn cluster_roles(cluster: &Cluster) -> Vec<Value> {
    let mut roles = read(include_bytes!("../catalog/policy/clusterroles.json"));
    if cluster.options().controllers >= Controllers::Core {
        // Each of these gathers the one before.
        for name in ["view", "edit", "admin"] {
            let Some(index) = roles.iter().position(|role| role.name() == name) else { continue };
            let sources = roles.iter().map(|role| (role.at("metadata.labels").map(), || role.clone()));
            let rules = aggregated_rules(&roles[index], sources);
            roles[index].set("rules", rules);
        }
    }
    roles
}

pub(crate) fn cluster_role_bindings(_: &Cluster) -> Vec<Value> {
    read(include_bytes!("../catalog/policy/clusterrolebindings.json"))
}

pub(crate) fn roles(_: &Cluster) -> Vec<Value> {
    read(include_bytes!("../catalog/policy/roles.json"))
}

pub(crate) fn role_bindings(_: &Cluster) -> Vec<Value> {
    read(include_bytes!("../catalog/policy/rolebindings.json"))
}

fn read(text: &[u8]) -> Vec<Value> {
    let mut objects = json::parse(text).expect("the generator writes JSON").items().to_vec();
    for object in &mut objects {
        object.at_mut("metadata.labels").map_mut().insert("kubernetes.io/bootstrapping", "rbac-defaults");
        object.set("metadata.annotations", value!({"rbac.authorization.kubernetes.io/autoupdate": "true"}));
    }
    objects
}

/// The rules that a role gathers from the other ClusterRoles, each given by its labels and a way to read it.
pub(crate) fn aggregated_rules<'a>(
    role: &Value,
    sources: impl Iterator<Item = (&'a Map, impl Fn() -> Value)> + Clone,
) -> Vec<Value> {
    let (mut rules, mut seen) = (Vec::new(), HashSet::new());
    for selector in
        role.at("aggregationRule.clusterRoleSelectors").items().iter().filter_map(LabelSelector::from_object)
    {
        let selected = sources.clone().filter(|(labels, _)| selector.matches(labels)).map(|(_, read)| read());
        for source in selected.filter(|source| source.name() != role.name()) {
            rules.extend(source.get("rules").items().iter().filter(|rule| seen.insert(rule.to_string())).cloned());
        }
    }
    rules
}
