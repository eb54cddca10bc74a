//! The `fieldsV1` trees that were parsed lately, by their text.
//!
//! They are most of a stored object's JSON, and they repeat: an update sends back the ones that are stored, and objects
//! of one shape have the same ones. Finding one here saves building it, freeing it and comparing it.

use std::cell::RefCell;

use ahash::AHashMap;

use super::{Cutter, LEVELS, Value};

/// What is deeper than this is not kept, so a kept tree fits wherever this many levels are left.
pub(super) const MAX_DEPTH: usize = 32;
/// For each thread. When it is reached, all are forgotten.
const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Recent {
    trees: AHashMap<Box<str>, Value>,
    bytes: usize,
}

thread_local!(static RECENT: RefCell<Recent> = RefCell::default());

/// Encodes a tree as it is in a stored object, where its entry is the piece around it.
pub(crate) fn seal(tree: &mut Value) {
    Cutter::new().seal(tree, LEVELS - 1);
}

pub(super) fn recall(text: &str) -> Option<Value> {
    RECENT.with_borrow(|recent| recent.trees.get(text).cloned())
}

pub(super) fn remember(text: &str, tree: &mut Value) {
    if text.len() > MAX_BYTES / 8 || tree.is_deeper_than(MAX_DEPTH) {
        return;
    }
    seal(tree);
    RECENT.with_borrow_mut(|recent| {
        if recent.bytes > MAX_BYTES {
            *recent = Recent::default();
        }
        recent.bytes += text.len();
        recent.trees.insert(text.into(), tree.clone());
    });
}
