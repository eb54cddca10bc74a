//! The kinds that a cluster serves.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use imbl::OrdMap;
use parking_lot::Mutex;

use super::{Kind, optional, rules_of};
use crate::{
    KubernetesVersion, Str,
    catalog::{self, Listing},
};

/// The built-in kinds of one Kubernetes version, and a cluster's custom ones. A clone costs nothing.
#[derive(Clone)]
pub(crate) struct Registry {
    built_in: Arc<BuiltIn>,
    /// Every version of each custom resource, by `plural.group`.
    custom: OrdMap<Str, Vec<Arc<Kind>>>,
    documents: Documents,
}

/// What has been written about one set of kinds, by name.
type Documents = Arc<Mutex<HashMap<Str, Document>>>;

/// A discovery or OpenAPI document.
#[derive(Clone)]
pub(crate) struct Document {
    pub body: Bytes,
    pub hash: u64,
}

struct BuiltIn {
    version: KubernetesVersion,
    /// In discovery's order. Each is made on first use.
    kinds: Vec<(Listing, OnceLock<Arc<Kind>>)>,
    /// Shared by all clusters that have no custom kinds.
    documents: Documents,
}

impl BuiltIn {
    fn new(version: KubernetesVersion, enabled_apis: &[Str]) -> BuiltIn {
        let kinds = catalog::listings(version).into_iter().map(|listing| (listing, OnceLock::new())).collect();
        let mut built_in = BuiltIn { version, kinds, documents: Documents::default() };
        for listing in optional::enabled(enabled_apis, version) {
            let storage = built_in.versions(listing.group, listing.plural).next();
            if let Some(kind) = optional::kind(listing, storage.map(|kind| &**kind), version) {
                built_in.kinds.push((listing, Arc::new(kind).into()));
            }
        }
        built_in
    }

    fn matching(&self, is_wanted: impl Fn(&Listing) -> bool) -> impl Iterator<Item = &Arc<Kind>> {
        self.kinds.iter().filter(move |(listing, _)| is_wanted(listing)).map(|(listing, kind)| {
            kind.get_or_init(|| {
                let resource = listing.resource();
                let rules = rules_of(&resource.group, &resource.version, &resource.plural);
                Arc::new(Kind::new(resource, rules, self.version))
            })
        })
    }

    fn versions(&self, group: &str, plural: &str) -> impl Iterator<Item = &Arc<Kind>> {
        self.matching(move |listing| listing.plural == plural && listing.group == group)
    }
}

impl Registry {
    pub fn built_in(version: KubernetesVersion, enabled_apis: &[Str]) -> Registry {
        const OLDEST: u8 = KubernetesVersion::OLDEST.minor();
        const VERSIONS: usize = (KubernetesVersion::NEWEST.minor() - OLDEST + 1) as usize;
        static TABLES: [OnceLock<Arc<BuiltIn>>; VERSIONS] = [const { OnceLock::new() }; VERSIONS];
        let build = || Arc::new(BuiltIn::new(version, enabled_apis));
        let built_in = match enabled_apis {
            [] => TABLES[usize::from(version.minor() - OLDEST)].get_or_init(build).clone(),
            _ => build(),
        };
        Registry { documents: built_in.documents.clone(), built_in, custom: OrdMap::new() }
    }

    /// A document about these kinds. It is written on first use, and again after they change.
    pub fn document(&self, name: &str, write: impl FnOnce() -> Vec<u8>) -> Document {
        if let Some(document) = self.documents.lock().get(name) {
            return document.clone();
        }
        let body = write().into_boxed_slice();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&body);
        self.documents.lock().entry(name.into()).or_insert(Document { body: body.into(), hash }).clone()
    }

    /// The versions of every built-in resource of this name, and then this group's custom one unless they hide it.
    fn candidates<'a>(&'a self, group: &str, plural: &str) -> impl Iterator<Item = &'a Arc<Kind>> {
        let custom = std::iter::once_with(move || {
            let is_hidden = self.built_in.versions(group, plural).next().is_some();
            self.custom.get([plural, ".", group].concat().as_str()).filter(|_| !is_hidden)
        });
        self.built_in.matching(move |listing| listing.plural == plural).chain(custom.flatten().flatten())
    }

    /// The kind that a request's path names.
    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Kind>> {
        self.candidates(group, plural).find(|kind| kind.is_served && kind.group == group && kind.version == version)
    }

    /// The kind that an object or a reference names.
    pub fn find_kind(&self, api_version: &str, name: &str) -> Option<&Arc<Kind>> {
        let built_in = self.built_in.matching(|listing| listing.api_version == api_version && listing.kind() == name);
        let mut candidates = built_in.chain(self.custom());
        candidates.find(|kind| kind.kind == name && kind.form.api_version == api_version)
    }

    /// Every version that a collection's objects can be seen in, served or not.
    pub fn versions_of<'a>(&'a self, collection: &str) -> impl Iterator<Item = &'a Arc<Kind>> {
        let (plural, group) = collection.split_once('.').unwrap_or((collection, ""));
        self.candidates(group, plural).filter(move |kind| kind.collection == collection)
    }

    /// The kind that a collection's objects are stored as.
    pub fn storing(&self, collection: &str) -> Option<&Arc<Kind>> {
        self.versions_of(collection).find(|kind| kind.is_storage)
    }

    /// The built-in kinds in discovery's order, and then the custom ones.
    pub fn served(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.all().filter(|kind| kind.is_served)
    }

    /// The custom kinds that are served.
    pub fn custom(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.custom.values().flatten().filter(|kind| kind.is_served)
    }

    /// One kind for each collection that can be listed.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.all().filter(|kind| kind.is_storage && kind.allows(crate::Verb::List))
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.built_in.matching(|_| true).chain(self.custom.values().flatten())
    }

    pub fn is_built_in_group(&self, group: &str) -> bool {
        self.built_in.kinds.iter().any(|(listing, _)| listing.group == group)
    }

    /// Replaces the versions of a custom resource. With none, it is gone.
    pub fn define(&mut self, collection: &str, versions: Vec<Arc<Kind>>) {
        self.documents = Documents::default();
        match versions.is_empty() {
            true => self.custom.remove(collection),
            false => self.custom.insert(collection.into(), versions),
        };
    }
}
