//! Everything that a cluster holds at one revision, in persistent maps: a clone costs nothing.

use std::sync::Arc;

use imbl::{HashMap, OrdSet};

use super::{Change, Objects, Revision, Stored};
use crate::{LabelSelector, Str};

/// Where an object is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    /// A resource with its group, such as `deployments.apps` or `pods`.
    pub collection: Str,
    pub key: Str,
}

impl Place {
    pub fn new(collection: &str, namespace: &str, name: &str) -> Place {
        Place { collection: collection.into(), key: super::key(namespace, name) }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub revision: Revision,
    /// A collection is absent until its first use, which gives it the objects of a fresh server.
    collections: HashMap<Str, Objects>,
    index: OrdSet<(Str, Place)>,
    uids: HashMap<Str, Place>,
}

impl Contents {
    pub fn at(revision: Revision) -> Contents {
        Contents { revision, ..Contents::default() }
    }

    pub fn objects(&self, collection: &str) -> Option<&Objects> {
        self.collections.get(collection)
    }

    /// The collections that have been used.
    pub fn collections(&self) -> Vec<Str> {
        self.collections.keys().cloned().collect()
    }

    pub fn get(&self, place: &Place) -> Option<&Arc<Stored>> {
        self.objects(&place.collection)?.get(&place.key)
    }

    pub fn place_of_uid(&self, uid: &str) -> Option<&Place> {
        self.uids.get(uid)
    }

    pub fn indexed<'a>(&'a self, token: &'a str) -> impl Iterator<Item = &'a Place> {
        let found = self.index.range((Str::new(token), Place::default())..);
        found.take_while(move |(candidate, _)| candidate == token).map(|(_, place)| place)
    }

    pub(super) fn index_labels(&mut self, collection: &str, selector: &LabelSelector) {
        self.collections.get_mut(collection).into_iter().for_each(|objects| objects.index_labels(selector));
    }

    /// Makes a collection exist, with these objects, unless it does already.
    pub(super) fn open(&mut self, collection: &Str, objects: Vec<Stored>) {
        if !self.collections.contains_key(collection) {
            self.collections.insert(collection.clone(), Objects::default());
            for object in objects {
                let place = Place { collection: collection.clone(), key: object.key.clone() };
                self.apply(&Change::new(place, object.revision, None, Some(Arc::new(object))));
            }
        }
    }

    pub(super) fn apply(&mut self, Change { place, old, new, .. }: &Change) {
        self.collections.entry(place.collection.clone()).or_default().put(&place.key, new.as_ref());
        let [old_tokens, new_tokens] = [old, new].map(|side| side.as_ref().map_or(&[][..], |object| &object.tokens));
        if old_tokens != new_tokens {
            old_tokens.iter().for_each(|token| drop(self.index.remove(&(token.clone(), place.clone()))));
            self.index.extend(new_tokens.iter().map(|token| (token.clone(), place.clone())));
        }
        let [old_uid, new_uid] = [old, new].map(|side| side.as_ref().map(|object| &object.uid));
        if old_uid != new_uid {
            old_uid.and_then(|uid| self.uids.remove(uid));
            self.uids.extend(new_uid.map(|uid| (uid.clone(), place.clone())));
        }
    }
}
