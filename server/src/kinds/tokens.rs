//! The index tokens that admission and the core controllers look objects up by.

use crate::{Str, Value, store::Stored};

const OWNER: &str = "owner/";
const BLOCKS: &str = "blocks/";

/// Of the ClusterRoles that have an `aggregationRule`.
pub(crate) const AGGREGATING: &str = "aggregating";

/// Of the PriorityClasses that are the `globalDefault`.
pub(crate) const DEFAULT_PRIORITY: &str = "default-priority";

/// Of the objects that name this UID as an owner.
pub(crate) fn owned_by(uid: &str) -> Str {
    [OWNER, uid].concat().into()
}

/// Of the objects that hold up the foreground deletion of this UID.
pub(crate) fn blocking(uid: &str) -> Str {
    [BLOCKS, uid].concat().into()
}

/// The UID in a token that `blocking` made.
pub(crate) fn blocked_owner(token: &str) -> Option<&str> {
    token.strip_prefix(BLOCKS)
}

pub(crate) fn has_owners(object: &Stored) -> bool {
    object.tokens.iter().any(|token| token.starts_with(OWNER))
}

pub(super) fn add_owners(object: &Value, tokens: &mut Vec<Str>) {
    for reference in object.at("metadata.ownerReferences").items() {
        let uid = reference.get("uid").str();
        tokens.push(owned_by(uid));
        tokens.extend(reference.get("blockOwnerDeletion").is_true().then(|| blocking(uid)));
    }
}
