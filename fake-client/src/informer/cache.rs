//! Objects by key, label and index. Their type is erased, so that this code is compiled once for all kinds.

use std::{any::Any, collections::BTreeMap, ops::Bound, sync::Arc};

use ahash::AHashMap;
use kube::{
    Resource,
    api::ObjectMeta,
    core::{Expression, Selector, SelectorExt},
};
use smol_str::SmolStr;

/// The index that every indexer has, of objects by their namespace.
pub const NAMESPACE_INDEX: &str = "namespace";

pub(super) type Object = Arc<dyn Cached>;
pub(super) type IndexFn = Box<dyn Fn(&dyn Cached) -> Vec<String> + Send + Sync>;

pub(super) trait Cached: Any + Send + Sync {
    fn metadata(&self) -> &ObjectMeta;
}

impl<K: Resource + Send + Sync + 'static> Cached for K {
    fn metadata(&self) -> &ObjectMeta {
        self.meta()
    }
}

const ONE_TYPE: &str = "a cache holds objects of one type";

pub(super) fn typed<K: Send + Sync + 'static>(object: Object) -> Arc<K> {
    (object as Arc<dyn Any + Send + Sync>).downcast().expect(ONE_TYPE)
}

pub(super) fn all_typed<K: Send + Sync + 'static>(objects: Vec<Object>) -> Vec<Arc<K>> {
    objects.into_iter().map(typed).collect()
}

pub(super) fn typed_ref<K: 'static>(object: &dyn Cached) -> &K {
    (object as &dyn Any).downcast_ref().expect(ONE_TYPE)
}

/// The key of an object: `namespace/name`, or `name` at cluster scope.
pub fn key_of(object: &impl Resource) -> String {
    key(object.meta())
}

/// The namespace and the name in a key. The namespace is empty at cluster scope.
pub fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

pub(super) fn key(metadata: &ObjectMeta) -> String {
    match identity(metadata) {
        ("", name) => name.to_owned(),
        (namespace, name) => [namespace, "/", name].concat(),
    }
}

pub(super) fn identity(metadata: &ObjectMeta) -> (&str, &str) {
    (metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
}

/// A place in [`Cache::objects`]. Indexes hold these, so an update that changes no indexed value leaves them alone.
type Slot = usize;

/// Objects in the order of their keys, which is the order of an API server's lists.
type Members = BTreeMap<Arc<str>, Slot>;

pub(super) struct Cache {
    objects: Vec<Option<Object>>,
    vacant: Vec<Slot>,
    /// By namespace and then by name, so that a lookup need not build a key.
    slots: AHashMap<SmolStr, AHashMap<SmolStr, Slot>>,
    all: Members,
    labels: Index,
    indexes: Vec<(String, Index)>,
}

struct Index {
    values_of: IndexFn,
    members: AHashMap<String, Members>,
}

impl Cache {
    pub fn new() -> Cache {
        let namespaces = Index::new(Box::new(|object| vec![identity(object.metadata()).0.to_owned()]));
        let labels = Index::new(Box::new(|object| {
            object.metadata().labels.iter().flatten().map(|(key, value)| label_term(key, value)).collect()
        }));
        Cache {
            objects: Vec::new(),
            vacant: Vec::new(),
            slots: AHashMap::new(),
            all: Members::new(),
            labels,
            indexes: vec![(NAMESPACE_INDEX.to_owned(), namespaces)],
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.objects[self.slot(namespace, name)?].as_ref()
    }

    pub fn keys(&self) -> Vec<String> {
        keys(&self.all)
    }

    pub fn list(&self) -> Vec<Object> {
        self.fetch(&self.all)
    }

    /// The objects that a selector matches in one namespace or, if that is empty, in all.
    pub fn select(&self, namespace: &str, selector: &Selector) -> Vec<Object> {
        if selector.selects_all() {
            return if namespace.is_empty() { self.list() } else { self.by_index(NAMESPACE_INDEX, namespace) };
        }
        let mut tests: Vec<Expression> = selector.clone().into_iter().collect();
        let Some(candidates) = self.narrow(&mut tests) else { return Vec::new() };
        if tests.is_empty() && namespace.is_empty() {
            return self.fetch(candidates);
        }
        let no_labels = BTreeMap::new();
        let passes = |object: &&Object| {
            let labels = object.metadata().labels.as_ref().unwrap_or(&no_labels);
            tests.iter().all(|test| test.matches(labels))
        };
        within(candidates, namespace).map(|(_, &slot)| self.at(slot)).filter(passes).cloned().collect()
    }

    /// Answers the rarest equality in `tests` from the label index and removes it. `None` if nothing can match.
    fn narrow(&self, tests: &mut Vec<Expression>) -> Option<&Members> {
        let mut rarest = (None, &self.all);
        for (position, test) in tests.iter().enumerate() {
            if let Expression::Equal(key, value) = test {
                let members = self.labels.members.get(&label_term(key, value))?;
                if members.len() <= rarest.1.len() {
                    rarest = (Some(position), members);
                }
            }
        }
        if let Some(position) = rarest.0 {
            tests.swap_remove(position);
        }
        Some(rarest.1)
    }

    /// Stores an object and gives the one that it replaces.
    pub fn insert(&mut self, object: Object) -> Option<Object> {
        let (namespace, name) = identity(object.metadata());
        let key: Arc<str> = key(object.metadata()).into();
        let slot = self.slot(namespace, name).unwrap_or_else(|| {
            let slot = self.vacant.pop().unwrap_or_else(|| {
                self.objects.push(None);
                self.objects.len() - 1
            });
            self.slots.entry(namespace.into()).or_default().insert(name.into(), slot);
            self.all.insert(key.clone(), slot);
            slot
        });
        let old = self.objects[slot].replace(object.clone());
        self.reindex(&key, slot, old.as_deref(), Some(&*object));
        old
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Object> {
        let names = self.slots.get_mut(namespace)?;
        let slot = names.remove(name)?;
        if names.is_empty() {
            self.slots.remove(namespace);
        }
        let old = self.objects[slot].clone()?;
        let key: Arc<str> = key(old.metadata()).into();
        self.all.remove(&key);
        self.reindex(&key, slot, Some(&*old), None);
        self.vacant.push(slot);
        self.objects[slot].take()
    }

    /// Removes every object whose key none of `kept` has, and gives them.
    pub fn retain(&mut self, kept: &[Object]) -> Vec<Object> {
        let kept: ahash::AHashSet<_> = kept.iter().map(|object| identity(object.metadata())).collect();
        let mut gone = self.list();
        gone.retain(|object| !kept.contains(&identity(object.metadata())));
        for (namespace, name) in gone.iter().map(|object| identity(object.metadata())) {
            self.remove(namespace, name);
        }
        gone
    }

    #[track_caller]
    pub fn add_index(&mut self, name: &str, values_of: IndexFn) {
        assert!(self.indexes.iter().all(|(known, _)| known != name), "there is an index named {name:?} already");
        let mut index = Index::new(values_of);
        for (key, &slot) in &self.all {
            index.update(key, slot, None, Some(&**self.at(slot)));
        }
        self.indexes.push((name.to_owned(), index));
    }

    pub fn index_names(&self) -> Vec<String> {
        self.indexes.iter().map(|(name, _)| name.clone()).collect()
    }

    #[track_caller]
    pub fn by_index(&self, index: &str, value: &str) -> Vec<Object> {
        self.index(index).members.get(value).map_or_else(Vec::new, |members| self.fetch(members))
    }

    #[track_caller]
    pub fn keys_by_index(&self, index: &str, value: &str) -> Vec<String> {
        self.index(index).members.get(value).map_or_else(Vec::new, keys)
    }

    #[track_caller]
    pub fn index_values(&self, index: &str) -> Vec<String> {
        let mut values: Vec<String> = self.index(index).members.keys().cloned().collect();
        values.sort_unstable();
        values
    }

    #[track_caller]
    pub fn related(&self, index: &str, object: &dyn Cached) -> Vec<Object> {
        let index = self.index(index);
        let values = (index.values_of)(object);
        let members = values.iter().filter_map(|value| index.members.get(value)).flatten();
        self.fetch(&members.map(|(key, &slot)| (key.clone(), slot)).collect())
    }

    #[track_caller]
    fn index(&self, name: &str) -> &Index {
        match self.indexes.iter().find(|(known, _)| known == name) {
            Some((_, index)) => index,
            None => panic!("there is no index named {name:?}, only {:?}", self.index_names()),
        }
    }

    fn reindex(&mut self, key: &Arc<str>, slot: Slot, old: Option<&dyn Cached>, new: Option<&dyn Cached>) {
        for index in self.indexes.iter_mut().map(|(_, index)| index).chain([&mut self.labels]) {
            index.update(key, slot, old, new);
        }
    }

    fn slot(&self, namespace: &str, name: &str) -> Option<Slot> {
        self.slots.get(namespace)?.get(name).copied()
    }

    fn at(&self, slot: Slot) -> &Object {
        self.objects[slot].as_ref().expect("an index function gives the same values each time for one object")
    }

    fn fetch(&self, members: &Members) -> Vec<Object> {
        members.values().map(|&slot| self.at(slot).clone()).collect()
    }
}

impl Index {
    fn new(values_of: IndexFn) -> Index {
        Index { values_of, members: AHashMap::new() }
    }

    fn update(&mut self, key: &Arc<str>, slot: Slot, old: Option<&dyn Cached>, new: Option<&dyn Cached>) {
        let [old, new] = [old, new].map(|object| object.map(&self.values_of).unwrap_or_default());
        if old == new {
            return;
        }
        for value in old {
            let Some(members) = self.members.get_mut(&value) else { continue };
            members.remove(key);
            if members.is_empty() {
                self.members.remove(&value);
            }
        }
        for value in new {
            self.members.entry(value).or_default().insert(key.clone(), slot);
        }
    }
}

fn label_term(key: &str, value: &str) -> String {
    [key, "\0", value].concat()
}

fn keys(members: &Members) -> Vec<String> {
    members.keys().map(|key| key.to_string()).collect()
}

fn within<'a>(members: &'a Members, namespace: &str) -> std::collections::btree_map::Range<'a, Arc<str>, Slot> {
    if namespace.is_empty() {
        return members.range::<str, _>(..);
    }
    // '0' is the character after '/'.
    let (start, end) = ([namespace, "/"].concat(), [namespace, "0"].concat());
    members.range::<str, _>((Bound::Included(start.as_str()), Bound::Excluded(end.as_str())))
}
