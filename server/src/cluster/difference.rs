//! How two snapshots differ.

use std::{collections::BTreeSet, sync::Arc};

use super::Snapshot;
use crate::{Str, kinds::Kind, store::Stored};

/// An object that is not the same in two snapshots, in the version that is stored.
#[derive(Clone)]
pub struct Difference {
    /// As it was, unless it was added.
    pub old: Option<Arc<Stored>>,
    /// As it is, unless it was removed.
    pub new: Option<Arc<Stored>>,
    kinds: Arc<[Arc<Kind>]>,
}

impl Difference {
    /// Whether the object can be read as this resource. An Event can as two.
    pub fn is_of(&self, group: &str, plural: &str) -> bool {
        self.kinds.iter().any(|kind| kind.group == group && kind.plural == plural)
    }
}

impl Snapshot {
    /// The objects that differ in `later` by more than their resourceVersions, by resource and key.
    pub fn differences(&self, later: &Snapshot) -> Vec<Difference> {
        // Forks, because a collection gets the objects of a fresh server only when it is first read.
        let sides = [self.fork(), later.fork()];
        let collections: BTreeSet<Str> =
            sides.iter().flat_map(|side| side.store().read(|contents| contents.collections())).collect();
        let registries = sides.each_ref().map(|side| side.registry());
        let mut differences = Vec::new();
        for collection in collections {
            let kinds: Arc<[_]> = registries.iter().flat_map(|all| all.versions_of(&collection)).cloned().collect();
            let [before, after] = sides.each_ref().map(|side| side.objects(&collection));
            let keys: BTreeSet<&Str> = before.within("").chain(after.within("")).map(|object| &object.key).collect();
            for key in keys {
                let (old, new) = (before.get(key), after.get(key));
                if !old.zip(new).is_some_and(|(old, new)| Arc::ptr_eq(old, new) || old.has_content_of(new)) {
                    differences.push(Difference { old: old.cloned(), new: new.cloned(), kinds: kinds.clone() });
                }
            }
        }
        differences
    }
}
