//! What seeds have to do with each other: repeats, owners and namespaces.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
    sync::Arc,
};

use super::{Remark, Seed, Seeded};
use crate::{
    Cluster, Str, Value, Verb, crd,
    kinds::Kind,
    resource::split_api_version,
    store::{self, Overwrite, Place, Stored},
    validation::names,
    value,
};

/// Seeds on their way into a cluster, and what has been found wrong with them.
pub(super) struct Batch<'a> {
    pub cluster: &'a Cluster,
    faults: Vec<Remark>,
    warnings: Vec<Remark>,
    /// The collections and fields that have had their warning.
    warned: HashSet<(Str, String)>,
    kinds: HashMap<(Str, Str), Arc<Kind>>,
}

/// A seed whose kind is known.
pub(super) struct Entry {
    pub index: usize,
    pub seed: Seed,
    pub kind: Arc<Kind>,
    /// Its key is not final while its name is yet to be generated.
    pub place: Place,
    pub is_dump: bool,
}

impl<'a> Batch<'a> {
    pub fn new(cluster: &'a Cluster) -> Batch<'a> {
        Batch { cluster, faults: Vec::new(), warnings: Vec::new(), warned: HashSet::new(), kinds: HashMap::new() }
    }

    pub fn fault(&mut self, index: usize, field: &str, message: impl Display) {
        self.faults.push(Remark { index, field: field.into(), message: message.to_string(), twin: None });
    }

    /// What is odd about one object of a dump is odd about all of its kind, so each field is named once.
    pub fn warn(&mut self, entry: &Entry, field: &str, message: impl Display) {
        if self.warned.insert((entry.kind.collection.clone(), field.replace(|c: char| c.is_ascii_digit(), ""))) {
            self.warnings.push(Remark {
                index: entry.index,
                field: field.into(),
                message: message.to_string(),
                twin: None,
            });
        }
    }

    pub fn finish(self) -> Seeded {
        if self.faults.is_empty() { Ok(self.warnings) } else { Err(self.faults) }
    }

    /// Stores the seeds that have no fault and the namespaces that they need, and returns them.
    pub fn store(&mut self, seeds: Vec<(usize, Seed)>) -> Vec<Entry> {
        let entries: Vec<Entry> = seeds.into_iter().filter_map(|(index, seed)| self.identify(index, seed)).collect();
        let (mut entries, mut positions) = self.without_repeats(entries);
        self.add_namespaces(&mut entries, &mut positions);
        for position in 0..entries.len() {
            self.link_owners(position, &mut entries, &positions);
        }
        // Dumps bring their addresses and UIDs, so they go before the objects that are yet to be given some.
        entries.sort_by_cached_key(|entry| (entry.kind.collection != "namespaces", !entry.is_dump));
        entries.retain_mut(|entry| self.store_one(entry));
        entries
    }

    pub fn identify(&mut self, index: usize, mut seed: Seed) -> Option<Entry> {
        let object = &mut seed.object;
        let kind = self.kind_of(object).or_else(|| {
            let (field, message) = self.explain_unknown(object);
            self.fault(index, field, message);
            None
        })?;
        // Anything else there is blamed when the object is decoded.
        if object.get("metadata").as_map().is_some() {
            match (kind.namespaced, object.at("metadata.namespace").is_empty()) {
                (true, true) => drop(object.set("metadata.namespace", "default")),
                (false, false) => drop(object.remove("metadata.namespace")),
                _ => {}
            }
        }
        let place = Place { collection: kind.collection.clone(), key: store::key(object.namespace(), object.name()) };
        let is_dump = !object.uid().is_empty() && object.at("metadata.creationTimestamp").is_set();
        let entry = Entry { index, seed, kind, place, is_dump };
        if entry.kind.allows(Verb::List) {
            return Some(entry);
        }
        self.fault(index, "kind", "objects of this kind are requests, and are never stored");
        None
    }

    fn kind_of(&mut self, object: &Value) -> Option<Arc<Kind>> {
        let name = (object.get("apiVersion").to_str(), object.get("kind").to_str());
        if let Some(kind) = self.kinds.get(&name) {
            return Some(kind.clone());
        }
        let kind = self.cluster.surroundings(|all| all.registry.find_kind(&name.0, &name.1).cloned())?;
        self.kinds.insert(name, kind.clone());
        Some(kind)
    }

    fn explain_unknown(&self, object: &Value) -> (&'static str, String) {
        let (api_version, name, registry) =
            (object.get("apiVersion").str(), object.get("kind").str(), self.cluster.registry());
        let unknown = format!("no matches for kind {name:?} in version {api_version:?}");
        match registry.served().find(|kind| kind.kind.eq_ignore_ascii_case(name)) {
            Some(near) if near.kind != name => ("kind", format!("{unknown}; did you mean {}?", near.kind)),
            Some(near) => ("apiVersion", format!("{unknown}; it is served in {}", near.form.api_version)),
            None if registry.is_built_in_group(split_api_version(api_version).0) => {
                ("kind", format!("{unknown} at Kubernetes {}", self.cluster.options().version))
            }
            None => ("kind", format!("{unknown}; load its CRD too")),
        }
    }

    /// Keeps one entry for each place, and says where it is.
    fn without_repeats(&mut self, entries: Vec<Entry>) -> (Vec<Entry>, HashMap<Place, usize>) {
        let (mut kept, mut positions) = (Vec::<Entry>::new(), HashMap::with_capacity(entries.len()));
        for mut entry in entries {
            let is_named = !entry.seed.object.name().is_empty();
            let position =
                if is_named { *positions.entry(entry.place.clone()).or_insert(kept.len()) } else { kept.len() };
            let Some(first) = kept.get_mut(position) else {
                kept.push(entry);
                continue;
            };
            let revision = |entry: &Entry| entry.seed.object.at("metadata.resourceVersion").str().parse::<u64>().ok();
            let is_one_dump = entry.is_dump && first.is_dump && entry.seed.object.uid() == first.seed.object.uid();
            let is_view = is_one_dump && revision(&entry) == revision(first) && !Arc::ptr_eq(&entry.kind, &first.kind);
            if is_view || entry.seed.object == first.seed.object {
                continue;
            }
            let (remarks, message) = match (revision(first), revision(&entry)) {
                (Some(one), Some(other)) if is_one_dump && one != other => {
                    if other > one {
                        std::mem::swap(first, &mut entry);
                    }
                    (&mut self.warnings, "skipped in favour of its later revision")
                }
                _ => (&mut self.faults, "differs from the object of the same name"),
            };
            remarks.push(Remark {
                index: entry.index,
                field: String::new(),
                message: message.into(),
                twin: Some(first.index),
            });
        }
        (kept, positions)
    }

    fn add_namespaces(&mut self, entries: &mut Vec<Entry>, positions: &mut HashMap<Place, usize>) {
        let mut seen = HashSet::new();
        for position in 0..entries.len() {
            let Entry { index, seed, .. } = &entries[position];
            if seen.insert(seed.object.at("metadata.namespace").to_str())
                && let Some(namespace) = self.missing_namespace(seed.object.namespace())
                && let Some(entry) = self.identify(*index, Seed { is_recorded: seed.is_recorded, ..namespace })
                && *positions.entry(entry.place.clone()).or_insert(entries.len()) == entries.len()
            {
                entries.push(entry);
            }
        }
    }

    /// A name that no namespace may have is blamed in the object that gives it.
    pub fn missing_namespace(&self, name: &str) -> Option<Seed> {
        let is_missing = !name.is_empty() && self.cluster.get("namespaces", "", name).is_none();
        (is_missing && names::dns_label(name).is_empty())
            .then(|| value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).into())
    }

    /// Where a reference or the owner that it names has no UID, gives it the other's.
    fn link_owners(&mut self, position: usize, entries: &mut [Entry], positions: &HashMap<Place, usize>) {
        let dependent = entries[position].seed.object.get("metadata").clone();
        for (number, reference) in dependent.get("ownerReferences").items().iter().enumerate() {
            let stated = reference.get("uid").to_str();
            let found = self.kind_of(reference).and_then(|kind| {
                let namespace = if kind.namespaced { dependent.get("namespace").str() } else { "" };
                let place = Place {
                    collection: kind.collection.clone(),
                    key: store::key(namespace, reference.get("name").str()),
                };
                let existing = self.cluster.get_by_key(&place.collection, &place.key).map(|owner| owner.uid.clone());
                let Some(owner) = positions.get(&place).map(|owner| &mut entries[*owner].seed.object) else {
                    return existing;
                };
                if owner.uid().is_empty() {
                    let uid = existing.or(Some(stated.clone()).filter(|uid| !uid.is_empty()));
                    owner.set("metadata.uid", uid.unwrap_or_else(|| self.cluster.new_uid()));
                }
                Some(owner.uid().into())
            });
            if stated.is_empty() && reference.as_map().is_some() {
                let uid = found.unwrap_or_else(|| {
                    let field = format!("metadata.ownerReferences[{number}].uid");
                    self.fault(entries[position].index, &field, "Required value: the owner is not there to give it");
                    self.cluster.new_uid()
                });
                entries[position].seed.object.items_mut("metadata.ownerReferences")[number].set("uid", uid);
            }
        }
    }

    fn store_one(&mut self, entry: &mut Entry) -> bool {
        let (store, faults_before) = (self.cluster.store(), self.faults.len());
        let current = self.cluster.get_by_key(&entry.place.collection, &entry.place.key);
        if current.is_some() {
            // It would stand in the way with its addresses and ports.
            store.overwrite(entry.place.clone(), Overwrite::Remove, false);
        }
        let Some(stored) = self.shape(entry, current.as_deref()) else { return false };
        entry.place.key = stored.key.clone();
        if !entry.seed.is_recorded {
            self.check_uniqueness(entry.index, &stored);
        }
        // A CRD is to be established, but not to be finalized before its objects are there.
        let is_observed = entry.place.collection == crd::COLLECTION && !stored.is_terminating;
        self.cluster.put(entry.place.clone(), stored, is_observed);
        // Only the references are needed from here on.
        entry.seed.object = value!({"metadata": {"ownerReferences": entry.seed.object.at("metadata.ownerReferences")}});
        self.faults.len() == faults_before
    }

    fn check_uniqueness(&mut self, index: usize, stored: &Stored) {
        if let Some(other) = self.cluster.store().read(|contents| contents.place_of_uid(&stored.uid).cloned()) {
            self.fault(index, "metadata.uid", format_args!("is already the UID of {} {}", other.collection, other.key));
        }
        for claim in &stored.tokens[..stored.claims] {
            if let Some(other) = self.cluster.indexed(claim).first() {
                self.fault(
                    index,
                    "spec",
                    format_args!("{claim} is already allocated to {} {}", other.collection, other.key),
                );
            }
        }
    }
}
