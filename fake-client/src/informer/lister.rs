//! Read access to a cache.

use std::{
    borrow::Cow,
    fmt,
    marker::PhantomData,
    sync::{Arc, OnceLock},
};

use kube::{
    Resource,
    core::{NamespaceScope, Selector, Status, response::StatusDetails},
};
use parking_lot::RwLock;
use smol_str::SmolStr;
use tokio::task::AbortHandle;

use super::{
    ClusterScope,
    cache::{self, Cache, all_typed, typed, typed_ref},
};

/// What listers, subscriptions and their informer share. The watch ends when the last of them is dropped.
pub(super) struct Shelf {
    pub cache: RwLock<Cache>,
    pub resource: ResourceName,
    pub watch: OnceLock<AbortHandle>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ResourceName {
    group: SmolStr,
    plural: SmolStr,
}

impl Drop for Shelf {
    fn drop(&mut self) {
        if let Some(watch) = self.watch.get() {
            watch.abort();
        }
    }
}

impl Shelf {
    fn get<K: Send + Sync + 'static>(&self, namespace: &str, name: &str) -> Result<Arc<K>, NotFound> {
        let found = self.cache.read().get(namespace, name).cloned();
        found.map(typed).ok_or_else(|| NotFound { resource: self.resource.clone(), name: name.into() })
    }
}

/// Reads the cache of an [`Informer`](super::Informer) or an [`Indexer`](super::Indexer).
///
/// It never calls the server and never copies an object. Lists come in the order of their keys. A clone is a handle.
///
/// Scope is checked at compile time: a Pod is found through its namespace, and a Node has none.
///
/// ```compile_fail,E0277
/// # use k8s_openapi::api::core::v1::Node;
/// kubefake::informer::Indexer::<Node>::new().lister().namespace("default");
/// ```
pub struct Lister<K> {
    pub(super) shelf: Arc<Shelf>,
    kind: PhantomData<fn() -> K>,
}

impl<K: Resource + Send + Sync + 'static> Lister<K> {
    pub(super) fn empty(kind: &K::DynamicType) -> Lister<K> {
        let resource = ResourceName { group: K::group(kind).into(), plural: K::plural(kind).into() };
        Lister::over(Arc::new(Shelf { cache: RwLock::new(Cache::new()), resource, watch: OnceLock::new() }))
    }

    #[track_caller]
    pub(super) fn add_index<V>(&self, name: &str, values_of: impl Fn(&K) -> V + Send + Sync + 'static)
    where
        V: IntoIterator<Item = String>,
    {
        let erased = move |object: &dyn cache::Cached| values_of(typed_ref(object)).into_iter().collect();
        self.shelf.cache.write().add_index(name, Box::new(erased));
    }

    /// Every object.
    pub fn list(&self) -> Vec<Arc<K>> {
        all_typed(self.shelf.cache.read().list())
    }

    /// The objects whose labels match. Labels are indexed, so a selector with an equality does not scan the cache.
    pub fn select(&self, selector: &Selector) -> Vec<Arc<K>> {
        all_typed(self.shelf.cache.read().select("", selector))
    }

    /// The cluster-scoped object of that name.
    pub fn get(&self, name: &str) -> Result<Arc<K>, NotFound>
    where
        K::Scope: ClusterScope,
    {
        self.shelf.get("", name)
    }

    /// The view of one namespace. As in client-go, the empty namespace lists all of them.
    pub fn namespace<'a>(&'a self, namespace: &'a str) -> NamespaceLister<'a, K>
    where
        K::Scope: NamespaceScope,
    {
        NamespaceLister { lister: Cow::Borrowed(self), namespace: namespace.into() }
    }

    /// The object with the key `namespace/name`, or `name` at cluster scope.
    pub fn get_by_key(&self, key: &str) -> Result<Arc<K>, NotFound> {
        let (namespace, name) = cache::split_key(key);
        self.shelf.get(namespace, name)
    }

    /// The objects that an index files under `value`.
    ///
    /// # Panics
    /// This and the other methods that take an index panic if there is none of that name.
    #[track_caller]
    pub fn by_index(&self, index: &str, value: &str) -> Vec<Arc<K>> {
        all_typed(self.shelf.cache.read().by_index(index, value))
    }

    /// The objects that share a value of an index with `object`, which need not be in the cache.
    #[track_caller]
    pub fn related(&self, index: &str, object: &K) -> Vec<Arc<K>> {
        all_typed(self.shelf.cache.read().related(index, object))
    }
}

impl<K> Lister<K> {
    pub(super) fn over(shelf: Arc<Shelf>) -> Lister<K> {
        Lister { shelf, kind: PhantomData }
    }

    /// How many objects there are.
    pub fn len(&self) -> usize {
        self.shelf.cache.read().len()
    }

    /// Whether there is no object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every key.
    pub fn keys(&self) -> Vec<String> {
        self.shelf.cache.read().keys()
    }

    /// The keys of the objects that an index files under `value`.
    #[track_caller]
    pub fn keys_by_index(&self, index: &str, value: &str) -> Vec<String> {
        self.shelf.cache.read().keys_by_index(index, value)
    }

    /// The values under which an index files at least one object, sorted.
    #[track_caller]
    pub fn index_values(&self, index: &str) -> Vec<String> {
        self.shelf.cache.read().index_values(index)
    }

    /// The names of the indexes.
    pub fn index_names(&self) -> Vec<String> {
        self.shelf.cache.read().index_names()
    }
}

/// A [`Lister`]'s view of one namespace. It borrows the lister, so it costs nothing to make one for each lookup.
pub struct NamespaceLister<'a, K> {
    lister: Cow<'a, Lister<K>>,
    namespace: Cow<'a, str>,
}

impl<K: Send + Sync + 'static> NamespaceLister<'_, K> {
    /// The same view, to keep.
    pub fn into_owned(self) -> NamespaceLister<'static, K> {
        NamespaceLister { lister: Cow::Owned(self.lister.into_owned()), namespace: self.namespace.into_owned().into() }
    }

    /// Every object in the namespace.
    pub fn list(&self) -> Vec<Arc<K>> {
        self.select(&Selector::default())
    }

    /// The objects in the namespace whose labels match.
    pub fn select(&self, selector: &Selector) -> Vec<Arc<K>> {
        all_typed(self.lister.shelf.cache.read().select(&self.namespace, selector))
    }

    /// The object of that name in the namespace.
    pub fn get(&self, name: &str) -> Result<Arc<K>, NotFound> {
        self.lister.shelf.get(&self.namespace, name)
    }
}

/// The cache has no such object. `?` turns it into the [`kube::Error`] that a server's 404 gives.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{resource} {name:?} not found")]
pub struct NotFound {
    resource: ResourceName,
    name: SmolStr,
}

impl From<NotFound> for kube::Error {
    fn from(error: NotFound) -> kube::Error {
        let details = StatusDetails {
            name: error.name.to_string(),
            group: error.resource.group.to_string(),
            kind: error.resource.plural.to_string(),
            uid: String::new(),
            causes: Vec::new(),
            retry_after_seconds: 0,
        };
        kube::Error::Api(Status::failure(&error.to_string(), "NotFound").with_code(404).with_details(details).boxed())
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(formatter, "{}{dot}{}", self.plural, self.group)
    }
}

impl<K> Clone for Lister<K> {
    fn clone(&self) -> Lister<K> {
        Lister::over(self.shelf.clone())
    }
}

impl<K> Clone for NamespaceLister<'_, K> {
    fn clone(&self) -> Self {
        NamespaceLister { lister: self.lister.clone(), namespace: self.namespace.clone() }
    }
}

impl<K> fmt::Debug for Lister<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Lister({} {})", self.len(), self.shelf.resource)
    }
}

impl<K> fmt::Debug for NamespaceLister<'_, K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "NamespaceLister({} in {:?})", self.lister.shelf.resource, self.namespace)
    }
}
