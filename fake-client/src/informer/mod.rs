//! Shared informers, indexers and listers, for any [`kube::Client`]: a fake's or a real cluster's.
//!
//! [`Informers`] hands out one [`Informer`] for each kind, namespace and filter. An informer keeps a cache that
//! [`Lister`]s read, and sends each [`Change`] to its [`Subscription`]s.
//!
//! # Promises
//!
//! 1. **The cache is a past state of the server.** It moves forward through the states that the server had, and may
//!    skip some. A list replaces it in one step, so a reader never sees half of one. Two informers advance
//!    independently, and a write of your own takes a moment to show.
//! 2. **The cache comes first.** When a subscriber gets a change, listers and indexes show it or something newer.
//! 3. **Every subscriber sees the same history, in order.** For each key that is `Added`, any number of `Updated`, then
//!    `Deleted`, and the `old` of an update is what the subscriber last got. A handler gets one change at a time.
//! 4. **No deletion is lost.** One that the watch missed comes as a [tombstone](Deleted::tombstone) after the next list.
//!    An object that was deleted and created again meanwhile comes as `Deleted` and `Added`, never as an update. One
//!    that came and went while the watch was down is never seen.
//! 5. **A late subscriber misses nothing.** It gets `Added` for what is cached, then every later change once.
//! 6. **No subscriber holds up another**, or the cache. Each has an unbounded queue, so drop those that you do not read.
//! 7. **Only a resync repeats an object.** A new list yields nothing for an object whose resourceVersion is the same.
//! 8. **Failures are retried for ever**, with kube's default backoff. An expired watch is listed again at once. A kind
//!    that cannot be watched, such as ComponentStatus, is listed every 30 seconds.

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
