//! A cache that its owner fills by hand.

use std::{fmt, sync::Arc};

use kube::Resource;

use super::{
    Lister,
    cache::{self, Object, typed},
};

/// Indexed objects that a test fills by hand, so that code which takes a [`Lister`] runs with no client at all.
///
/// A clone is a handle to the same objects.
///
/// ```
/// # use k8s_openapi::api::core::v1::Node;
/// # use kube::api::ObjectMeta;
/// let nodes = kubefake::informer::Indexer::<Node>::new();
/// let lister = nodes.lister();
/// nodes.insert(Node { metadata: ObjectMeta { name: Some("n1".into()), ..Default::default() }, ..Default::default() });
/// assert!(lister.get("n1").is_ok());
/// assert_eq!(lister.get("n2").unwrap_err().to_string(), r#"nodes "n2" not found"#);
/// ```
pub struct Indexer<K> {
    lister: Lister<K>,
}

impl<K: Resource + Send + Sync + 'static> Indexer<K> {
    /// An empty indexer with the namespace index.
    pub fn new() -> Indexer<K>
    where
        K::DynamicType: Default,
    {
        Indexer::new_with(&K::DynamicType::default())
    }

    /// An empty indexer for a type, such as `DynamicObject`, whose kind is a value.
    pub fn new_with(kind: &K::DynamicType) -> Indexer<K> {
        Indexer { lister: Lister::empty(kind) }
    }

    /// Adds an index, as [`Informer::index`](super::Informer::index) does.
    #[must_use]
    #[track_caller]
    pub fn index<V>(self, name: &str, values_of: impl Fn(&K) -> V + Send + Sync + 'static) -> Indexer<K>
    where
        V: IntoIterator<Item = String>,
    {
        self.lister.add_index(name, values_of);
        self
    }

    /// Adds an object, or replaces and returns the one with its key.
    pub fn insert(&self, object: impl Into<Arc<K>>) -> Option<Arc<K>> {
        self.lister.shelf.cache.write().insert(object.into() as Object).map(typed)
    }

    /// Removes the object with the key `namespace/name`, or `name` at cluster scope.
    pub fn remove(&self, key: &str) -> Option<Arc<K>> {
        let (namespace, name) = cache::split_key(key);
        self.lister.shelf.cache.write().remove(namespace, name).map(typed)
    }

    /// Replaces all objects in one step.
    pub fn replace(&self, objects: impl IntoIterator<Item = K>) {
        let objects: Vec<Object> = objects.into_iter().map(|object| Arc::new(object) as Object).collect();
        let mut cache = self.lister.shelf.cache.write();
        cache.retain(&objects);
        for object in objects {
            cache.insert(object);
        }
    }

    /// A reader that sees every later change.
    pub fn lister(&self) -> Lister<K> {
        self.lister.clone()
    }
}

impl<K: Resource<DynamicType: Default> + Send + Sync + 'static> Default for Indexer<K> {
    fn default() -> Indexer<K> {
        Indexer::new()
    }
}

impl<K: Resource<DynamicType: Default> + Send + Sync + 'static> FromIterator<K> for Indexer<K> {
    fn from_iter<I: IntoIterator<Item = K>>(objects: I) -> Indexer<K> {
        let indexer = Indexer::new();
        indexer.replace(objects);
        indexer
    }
}

impl<K> Clone for Indexer<K> {
    fn clone(&self) -> Indexer<K> {
        Indexer { lister: self.lister.clone() }
    }
}

impl<K> fmt::Debug for Indexer<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Indexer").field(&self.lister).finish()
    }
}
