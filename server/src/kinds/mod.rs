//! Kinds: what each adds to the generic verbs, and which ones a cluster serves.

pub(crate) mod column;
mod kind;
mod namespace;
mod registry;
mod rules;
mod tokens;

pub(crate) use column::{Cell, Column};
pub(crate) use kind::Kind;
pub(crate) use registry::{Document, Registry};
pub(crate) use rules::{Deletion, Dependents, Generation, Part, Rules, ScalePaths, StoredAs};
pub(crate) use tokens::{AGGREGATING, blocked_owner, blocking, has_owners, owned_by};

/// The rules of a built-in resource.
fn rules_of(group: &str, version: &str, plural: &str) -> &'static Rules {
    match (group.strip_suffix(".k8s.io").unwrap_or(group), version, plural) {
        ("", _, "namespaces") => &namespace::RULES,
        _ => &Rules::PLAIN,
    }
}
