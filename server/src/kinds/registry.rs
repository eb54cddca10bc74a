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
use crate::{KubernetesVersion, Str, catalog, resource::split_api_version};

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
    /// In discovery's order.
    kinds: Vec<Arc<Kind>>,
    by_plural: HashMap<Str, Vec<Arc<Kind>>>,
    /// Shared by all clusters that have no custom kinds.
    documents: Documents,
}

impl BuiltIn {
    fn new(version: KubernetesVersion, enabled_apis: &[Str]) -> BuiltIn {
        let kinds = catalog::resources(version).into_iter().map(|resource| {
            let rules = rules_of(&resource.group, &resource.version, &resource.plural);
            Arc::new(Kind::new(resource, rules, version))
        });
        let mut built_in =
            BuiltIn { kinds: kinds.collect(), by_plural: HashMap::with_capacity(128), documents: Documents::default() };
        if !enabled_apis.is_empty() {
            optional::add(&mut built_in.kinds, enabled_apis, version);
        }
        for kind in &built_in.kinds {
            built_in.by_plural.entry(kind.plural.clone()).or_default().push(kind.clone());
        }
        built_in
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

    /// Every version of every resource of this name, and of none but this group if it is a custom one.
    fn candidates(&self, group: &str, plural: &str) -> impl Iterator<Item = &Arc<Kind>> {
        let built_in = self.built_in.by_plural.get(plural).filter(|kinds| kinds.iter().any(|kind| kind.group == group));
        built_in.or_else(|| self.custom.get([plural, ".", group].concat().as_str())).into_iter().flatten()
    }

    /// The kind that a request's path names.
    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Kind>> {
        self.candidates(group, plural).find(|kind| kind.is_served && kind.group == group && kind.version == version)
    }

    /// The kind that an object or a reference names.
    pub fn find_kind(&self, api_version: &str, name: &str) -> Option<&Arc<Kind>> {
        let (group, version) = split_api_version(api_version);
        self.served().find(|kind| kind.kind == name && kind.group == group && kind.version == version)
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

    /// One kind for each collection that can be listed.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.all().filter(|kind| kind.is_storage && kind.allows(crate::Verb::List))
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.built_in.kinds.iter().chain(self.custom.values().flatten())
    }

    pub fn is_built_in_group(&self, group: &str) -> bool {
        self.built_in.kinds.iter().any(|kind| kind.group == group)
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
