//! How a controller writes.

use std::ops::Deref;

use jiff::Timestamp;

use super::agenda::Task;
use crate::{
    ApiError, Cluster, Origin, Reply, Request, Result, Value, Verb,
    store::{Place, split_key},
};

/// A controller's client. It derefs to the cluster, for reading. Objects are in the version that is stored.
#[derive(Clone)]
pub(crate) struct Api {
    cluster: Cluster,
    manager: &'static str,
    task: Task,
}

impl Deref for Api {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Api {
    pub(super) fn new(cluster: &Cluster, manager: &'static str, task: Task) -> Api {
        Api { cluster: cluster.clone(), manager, task }
    }

    /// Has this controller look at this object again at that time.
    pub fn look_again(&self, time: Timestamp) {
        self.edit_surroundings(|all| all.timers.set(self.task.clone(), time));
    }

    /// Whether a time has come. If not, the controller looks again when it does.
    pub fn has_reached(&self, time: Timestamp) -> bool {
        let has_come = time <= self.now();
        if !has_come {
            self.look_again(time);
        }
        has_come
    }

    /// The object at a place, if it is still there.
    pub fn read(&self, place: &Place) -> Option<Value> {
        self.get_by_key(&place.collection, &place.key).map(|object| object.to_value())
    }

    /// A request about the object at a place, to be completed and sent.
    pub fn request(&self, verb: Verb, place: &Place) -> Result<Request> {
        let registry = self.registry();
        let served = registry.versions_of(&place.collection).filter(|kind| kind.is_served);
        let kind = served.min_by_key(|kind| !kind.is_storage).ok_or_else(ApiError::no_such_path)?;
        let (namespace, name) = split_key(&place.key);
        let request = Request::new(verb, &kind.form.api_version, &kind.plural).within(namespace);
        let request = if verb == Verb::Create { request } else { request.named(name) };
        Ok(Request { origin: Origin::Controller, user_agent: self.manager.into(), ..request })
    }

    pub async fn send(&self, request: Request) -> Result<Reply> {
        self.cluster.handle(request).await.result
    }

    /// Returns the object as it was stored.
    pub async fn create(&self, collection: &str, object: Value) -> Result<Value> {
        let request = self.request(Verb::Create, &Place::new(collection, object.namespace(), ""))?;
        Ok(self.send(request.sending(object)).await?.to_value())
    }

    /// Updates an object or, unless `subresource` is empty, a part of it.
    pub async fn update(&self, place: &Place, subresource: &str, object: Value) -> Result<Reply> {
        self.send(self.request(Verb::Update, place)?.through(subresource).sending(object)).await
    }

    /// Replaces one list in an object's metadata, provided that the object is still as it was read.
    pub async fn set_metadata(&self, place: &Place, object: &Value, field: &str, items: Value) -> Result<()> {
        let mut patch = Value::Null;
        patch.copy_from(object, "metadata.resourceVersion").at_mut("metadata").map_mut().insert(field, items);
        self.send(self.request(Verb::Patch, place)?.sending(patch)).await.map(drop)
    }

    pub async fn remove_finalizer(&self, place: &Place, object: &Value, finalizer: &str) -> Result<()> {
        let others = object.at("metadata.finalizers").items().iter().filter(|name| *name != finalizer);
        self.set_metadata(place, object, "finalizers", others.collect()).await
    }

    /// Deletes the object with this UID, under a propagation policy.
    pub async fn delete(&self, place: &Place, uid: &str, policy: &str) -> Result<()> {
        let request = self.request(Verb::Delete, place)?.with("uid", uid).with("propagationPolicy", policy);
        self.send(request).await.map(drop)
    }
}
