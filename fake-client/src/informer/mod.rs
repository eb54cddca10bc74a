//! Shared informers, indexers and listers, for any [`kube::Client`]: a fake's or a real cluster's.
//!
#![cfg_attr(doc, doc = include_str!("../../docs/informers.md"))]

mod cache;
mod factory;
mod feed;
mod indexer;
mod lister;
mod reflector;
mod shared;
mod subscription;

use std::fmt::Debug;

pub use cache::{NAMESPACE_INDEX, key_of, split_key};
pub use factory::{Informers, Listers};
pub use indexer::Indexer;
use kube::{
    Api, Resource,
    core::{ClusterResourceScope, DynamicResourceScope, NamespaceResourceScope},
};
pub use lister::{Lister, NamespaceLister, NotFound};
use serde::de::DeserializeOwned;
pub use shared::{Informer, NotSynced};
pub use subscription::{Added, Change, Deleted, Registration, Subscription};

/// A type that can be watched. Every built-in, derived, dynamic and metadata-only type is one.
pub trait Kind: Resource<Scope: Scope> + Clone + DeserializeOwned + Debug + Send + Sync + 'static {}

impl<K: Resource<Scope: Scope> + Clone + DeserializeOwned + Debug + Send + Sync + 'static> Kind for K {}

/// The scope of a kind: one of kube's three.
pub trait Scope {
    /// Whether objects may have a namespace.
    const NAMESPACED: bool;

    /// Narrows `api` to a namespace, if the scope has them and `namespace` is not empty.
    fn constrain<K: Resource<Scope = Self>>(api: Api<K>, namespace: &str) -> Api<K>;
}

impl Scope for ClusterResourceScope {
    const NAMESPACED: bool = false;

    fn constrain<K: Resource<Scope = Self>>(api: Api<K>, _: &str) -> Api<K> {
        api
    }
}

impl Scope for NamespaceResourceScope {
    const NAMESPACED: bool = true;

    fn constrain<K: Resource<Scope = Self>>(api: Api<K>, namespace: &str) -> Api<K> {
        api.constrain(namespace)
    }
}

impl Scope for DynamicResourceScope {
    const NAMESPACED: bool = true;

    fn constrain<K: Resource<Scope = Self>>(api: Api<K>, namespace: &str) -> Api<K> {
        api.constrain(namespace)
    }
}

/// A scope in which a name alone can identify an object.
#[diagnostic::on_unimplemented(
    message = "this kind is namespaced",
    note = "go through its namespace, as in `lister.namespace(\"default\").get(name)`"
)]
pub trait ClusterScope {}

impl ClusterScope for ClusterResourceScope {}
impl ClusterScope for DynamicResourceScope {}
