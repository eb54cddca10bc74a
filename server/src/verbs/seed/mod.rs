//! Seeding: storing objects as they are given, past admission and without a runtime.

mod batch;
mod shape;

use std::collections::HashSet;

use self::batch::{Batch, Entry};
use crate::{
    Cluster, Str, Value, crd,
    kinds::owned_by,
    store::{Overwrite, Place, Stored},
};

/// An object to store. One that has a UID and a creation time is a *dump*, and is stored as it is. Any other gets
/// defaults and validation as on a create, but keeps its status and whatever metadata it states.
#[derive(Clone, Debug)]
pub struct Seed {
    /// The object, with its `apiVersion` and `kind`.
    pub object: Value,
    /// Those of its `clientConfig`s that lead to webhooks which must not be called.
    pub inert: Vec<Value>,
    /// Whether a recording holds its consequences, so that the controllers must leave it alone.
    pub is_recorded: bool,
}

/// A fault or a warning about one seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    /// The index of the seed.
    pub index: usize,
    /// The path of the field, or nothing.
    pub field: String,
    /// What is wrong.
    pub message: String,
    /// Another seed, whose place would complete the message.
    pub twin: Option<usize>,
}

/// The warnings of what was stored, or else every fault.
pub type Seeded = Result<Vec<Remark>, Vec<Remark>>;

impl From<Value> for Seed {
    fn from(object: Value) -> Seed {
        Seed { object, inert: Vec::new(), is_recorded: false }
    }
}

impl Cluster {
    /// Stores all of `seeds` or none, in place of any objects of the same names, and creates their namespaces.
    ///
    /// ```
    /// use kubefake_server::{Cluster, value};
    ///
    /// let node = value!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "Node_1"}});
    /// let faults = Cluster::default().seed(vec![node.into()]).unwrap_err();
    /// assert_eq!(faults[0].field, "metadata.name");
    /// ```
    pub fn seed(&self, seeds: Vec<Seed>) -> Seeded {
        // Everything is first done to a copy. Its objects are then moved over, which cannot fail.
        let draft = self.draft();
        let mut batch = Batch::new(&draft);
        let (crds, others) = seeds.into_iter().enumerate().partition(|(_, seed)| is_crd(&seed.object));
        let mut entries = batch.store(crds);
        draft.agenda().between_rounds(&draft, || {});
        entries.extend(batch.store(others));
        let warnings = batch.finish()?;

        self.agenda().between_rounds(self, || {
            let ids = draft.draw(|ids| ids.clone());
            self.draw(|own| *own = ids);
            let mut owners = HashSet::new();
            for Entry { place, seed, .. } in entries {
                owners.extend(owner_uids(&seed.object));
                if let Some(stored) = draft.get_by_key(&place.collection, &place.key) {
                    self.impose(place, stored.copy(), &seed);
                }
            }
            self.presume(owners);
        });
        self.agenda().between_rounds(self, || {});
        self.control().beat();
        Ok(warnings)
    }

    /// Stores one recorded change to an object, or with `is_removal` removes it. Watchers hear of it even if it
    /// changes nothing. The controllers do not.
    pub fn replay(&self, seed: Seed, is_removal: bool) -> Seeded {
        let mut batch = Batch::new(self);
        let Some(entry) = batch.identify(0, seed) else {
            // A kind that is gone has no object left to remove.
            return if is_removal { Ok(Vec::new()) } else { batch.finish() };
        };
        let current = self.get_by_key(&entry.place.collection, &entry.place.key);
        // The name may have gone to an object of the test's own.
        let is_recorded_one = |stored: &Stored| ["", &stored.uid].contains(&entry.seed.object.uid());
        if is_removal && !current.as_deref().is_some_and(is_recorded_one) {
            return Ok(Vec::new());
        }
        if let Some(stored) = batch.shape_change(&entry, current.as_deref()) {
            let Entry { place, seed, .. } = entry;
            if !is_removal && let Some(namespace) = batch.missing_namespace(stored.namespace()) {
                self.seed(vec![Seed { is_recorded: true, ..namespace }])?;
            }
            self.agenda().between_rounds(self, || {
                if is_removal {
                    self.depose(place, stored);
                } else {
                    self.impose(place, stored, &seed);
                }
                self.presume(owner_uids(&seed.object).collect());
            });
            self.control().beat();
        }
        batch.finish()
    }

    /// Whether a seed ruled out calls to this `clientConfig` of the object with this UID.
    pub(crate) fn is_inert(&self, uid: &str, client_config: &Value) -> bool {
        let address = address(client_config);
        self.surroundings(|all| all.inert_webhooks.get(uid).is_some_and(|inert| inert.contains(&address)))
    }

    fn impose(&self, place: Place, stored: Stored, seed: &Seed) {
        if !seed.inert.is_empty() {
            let addresses = seed.inert.iter().map(address).collect();
            self.edit_surroundings(|all| all.inert_webhooks.insert(stored.uid.clone(), addresses));
        }
        if self.surroundings(|all| all.presumed_owners.contains(&stored.uid)) {
            self.edit_surroundings(|all| all.presumed_owners.remove(&stored.uid));
        }
        // An object never changes its UID, so one that has another goes first.
        if self.get_by_key(&place.collection, &place.key).is_some_and(|current| current.uid != stored.uid) {
            self.store().overwrite(place.clone(), Overwrite::Remove, !seed.is_recorded);
        }
        self.put(place, stored, !seed.is_recorded);
    }

    /// A CRD's kinds are served whether or not the controllers hear of it.
    fn put(&self, place: Place, stored: Stored, is_observed: bool) {
        if place.collection == crd::COLLECTION {
            crd::controller::serve(self, &place.key, &stored.to_value());
        }
        self.store().overwrite(place, Overwrite::With(stored), is_observed);
    }

    fn depose(&self, place: Place, last: Stored) {
        if place.collection == crd::COLLECTION && self.storage_kind(&place.key).is_some_and(|kind| kind.is_custom()) {
            // A recording that has a selector need not hold the removal of every custom object.
            for object in self.objects(&place.key).within("") {
                self.store().overwrite(
                    Place { collection: place.key.clone(), key: object.key.clone() },
                    Overwrite::Remove,
                    false,
                );
            }
            crd::controller::serve(self, &place.key, &Value::Null);
        }
        self.edit_surroundings(|all| all.inert_webhooks.remove(&last.uid));
        self.store().overwrite(place, Overwrite::RemoveAs(last), false);
    }

    /// Tells the garbage collector of the owners that are named but absent, and forgets those that nothing names.
    fn presume(&self, owners: HashSet<Str>) {
        for uid in owners {
            let is_absent = self.store().read(|contents| contents.place_of_uid(&uid).is_none());
            match is_absent && self.is_indexed(&owned_by(&uid)) {
                true => self.edit_surroundings(|all| all.presumed_owners.insert(uid)),
                false => self.edit_surroundings(|all| all.presumed_owners.remove(&uid)),
            };
        }
    }
}

fn is_crd(object: &Value) -> bool {
    object.get("kind") == "CustomResourceDefinition" && object.get("apiVersion") == "apiextensions.k8s.io/v1"
}

fn owner_uids(object: &Value) -> impl Iterator<Item = Str> {
    object.at("metadata.ownerReferences").items().iter().map(|reference| reference.get("uid").to_str())
}

/// Where a `clientConfig` leads. A new `caBundle` does not wake a webhook, but a new address does.
fn address(client_config: &Value) -> Str {
    let parts = ["url", "service.namespace", "service.name"].map(|path| client_config.at(path).str());
    parts.join(" ").into()
}
