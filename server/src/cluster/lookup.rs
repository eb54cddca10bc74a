//! Reading a cluster's objects, for rules, admission and controllers.
//!
//! A collection is a resource with its group, such as `deployments.apps` or `pods`. Objects come in the version
//! that is stored.

use std::sync::Arc;

use super::{Cluster, snapshot::FIRST_REVISION};
use crate::{
    LabelSelector, Str, Value, clock,
    controllers::workloads,
    kinds::{Kind, Registry},
    ownership::{self, Writer},
    store::{self, Objects, Place, Stored},
};

impl Cluster {
    pub(crate) fn registry(&self) -> Registry {
        self.surroundings(|surroundings| surroundings.registry.clone())
    }

    /// The kind that a collection's objects are stored as.
    pub(crate) fn storage_kind(&self, collection: &str) -> Option<Arc<Kind>> {
        self.surroundings(|surroundings| surroundings.registry.storing(collection).cloned())
    }

    /// A collection as it is now.
    pub(crate) fn objects(&self, collection: &str) -> Objects {
        let read = || self.store().read(|contents| contents.objects(collection).cloned());
        read().unwrap_or_else(|| {
            self.open(collection);
            read().unwrap_or_default()
        })
    }

    /// The objects of a namespace or, if it is empty, of all, that a selector matches.
    pub(crate) fn select(&self, collection: &str, namespace: &str, selector: &LabelSelector) -> Vec<Arc<Stored>> {
        self.objects_for(collection, selector).matching(namespace, "", selector).cloned().collect()
    }

    /// A collection as it is now, ready to be searched with this selector.
    pub(crate) fn objects_for(&self, collection: &str, selector: &LabelSelector) -> Objects {
        if !selector.is_empty() {
            self.store().index_labels(collection, selector);
        }
        self.objects(collection)
    }

    pub(crate) fn get(&self, collection: &str, namespace: &str, name: &str) -> Option<Arc<Stored>> {
        self.get_by_key(collection, &store::key(namespace, name))
    }

    pub(crate) fn get_by_key(&self, collection: &str, key: &str) -> Option<Arc<Stored>> {
        // Not through `objects`: while its copy lives, a writer has to copy what it would otherwise edit in place.
        let found = self.store().read(|contents| contents.objects(collection).map(|objects| objects.get(key).cloned()));
        found.unwrap_or_else(|| self.objects(collection).get(key).cloned())
    }

    /// The object as a tree, or null.
    pub(crate) fn value(&self, collection: &str, namespace: &str, name: &str) -> Value {
        self.get(collection, namespace, name).map_or(Value::Null, |object| object.to_value())
    }

    /// The objects of a namespace or, if it is empty, of all, as trees.
    pub(crate) fn values(&self, collection: &str, namespace: &str) -> Vec<Value> {
        self.objects(collection).within(namespace).map(|object| object.to_value()).collect()
    }

    /// The objects that have a token: one from their kind's `index` or `claims`, or [`owned_by`](crate::kinds::owned_by).
    pub(crate) fn indexed(&self, token: &str) -> Vec<Place> {
        self.store().read(|contents| contents.indexed(token).cloned().collect())
    }

    /// How many objects of a collection have a token.
    pub(crate) fn count_indexed(&self, token: &str, collection: &str) -> usize {
        self.store().read(|contents| contents.indexed(token).filter(|place| place.collection == collection).count())
    }

    pub(crate) fn is_indexed(&self, token: &str) -> bool {
        self.store().read(|contents| contents.indexed(token).next().is_some())
    }

    /// A UID that no object has, or names as its owner.
    pub(crate) fn new_uid(&self) -> Str {
        loop {
            let uid = self.draw(|ids| ids.uid());
            let is_taken = self.store().read(|contents| contents.place_of_uid(&uid).is_some());
            if !is_taken && !self.surroundings(|surroundings| surroundings.presumed_owners.contains(&uid)) {
                return uid;
            }
        }
    }

    /// Gives a collection the objects of a fresh server. They come out the same whenever this happens, in a fork too.
    #[cold]
    fn open(&self, collection: &str) {
        let Some(kind) = self.storage_kind(collection) else { return };
        let born = clock::format(self.surroundings(|surroundings| surroundings.born));
        let mut ids = self.draw(|ids| ids.for_purpose(collection));
        let objects = (kind.rules.bootstrap)(self).into_iter().chain(workloads::bootstrap(self, collection));
        let objects = objects.zip(1..).map(|(mut object, revision)| {
            kind.form.stamp(&mut object);
            kind.form.normalize(&mut object).expect("the objects of a fresh server fit their schemas");
            let writer = Writer {
                manager: "kube-apiserver",
                api_version: &kind.form.api_version,
                subresource: "",
                now: &born,
                schema: &kind.form.schema,
                ignored: kind.frozen(),
                convert: None,
            };
            ownership::record_update(&writer, kind.form.empty(), &mut object);
            object.set("metadata.uid", ids.uid()).set("metadata.creationTimestamp", &born);
            kind.start_generation(&mut object);
            kind.form.tidy(&mut object).expect("the objects of a fresh server fit their schemas");
            let mut stored = kind.encode(object);
            stored.forget_tree();
            stored.set_revision(FIRST_REVISION.min(revision));
            stored
        });
        self.store().open(&kind.collection, objects.collect());
    }
}
