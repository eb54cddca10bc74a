//! One revision of one object: its JSON, ready to send, and the little that selectors and indexes need.

use std::{any::Any, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    Map, Str, Value,
    codec::protobuf,
    schema::Form,
    value::{Cutter, LEVELS, Piece, json},
};

/// A resourceVersion.
pub type Revision = u64;

/// An object as the cluster holds it. It never changes.
pub struct Stored {
    /// `namespace/name`, or the name alone. Lists are sorted by it.
    pub(crate) key: Str,
    name_start: usize,
    /// 0 for an object that was never stored.
    pub(crate) revision: Revision,
    pub(crate) form: Arc<Form>,
    pub(crate) uid: Str,
    pub(crate) labels: Map,
    /// The values of the kind's selectable fields.
    pub(crate) fields: Box<[Str]>,
    /// What the store's index finds it under.
    pub(crate) tokens: Box<[Str]>,
    /// How many of the first tokens are claims.
    pub(crate) claims: usize,
    pub(crate) is_terminating: bool,
    /// The JSON from the second member of `metadata` on. The type and the resourceVersion go in front when it is
    /// sent, so it can be encoded before the store is locked, and shared by an object's DELETED event.
    tail: Piece,
    derived: Mutex<Derived>,
}

/// What is made on demand, once for all readers.
#[derive(Default)]
struct Derived {
    /// Kept for recent writes only: it is several times the size of the JSON.
    tree: Option<Value>,
    protobuf: Option<Bytes>,
    views: Vec<Arc<Stored>>,
    memo: Option<Arc<dyn Any + Send + Sync>>,
}

/// An object's key within its collection.
pub(crate) fn key(namespace: &str, name: &str) -> Str {
    if namespace.is_empty() { name.into() } else { [namespace, "/", name].concat().into() }
}

/// The namespace and the name in a key.
pub(crate) fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

impl Stored {
    /// Encodes an object, taking its revision from its metadata.
    pub(crate) fn new(mut object: Value, form: &Arc<Form>) -> Stored {
        let tail = encode_tail(&mut object);
        let metadata = object.get("metadata");
        let key = key(object.namespace(), object.name());
        Stored {
            name_start: key.len() - object.name().len(),
            key,
            revision: metadata.get("resourceVersion").str().parse().unwrap_or(0),
            form: form.clone(),
            uid: metadata.get("uid").to_str(),
            labels: metadata.get("labels").map().clone(),
            fields: Box::default(),
            tokens: Box::default(),
            claims: 0,
            is_terminating: object.is_terminating(),
            tail,
            derived: Mutex::new(Derived { tree: Some(object), ..Derived::default() }),
        }
    }

    pub(crate) fn set_revision(&mut self, revision: Revision) {
        self.revision = revision;
        let derived = self.derived.get_mut();
        derived.protobuf = None;
        if let Some(tree) = &mut derived.tree {
            tree.set("metadata.resourceVersion", (revision > 0).then(|| revision.to_string()));
        }
    }

    /// The same content under another resourceVersion.
    pub(crate) fn at_revision(&self, revision: Revision) -> Stored {
        Stored {
            key: self.key.clone(),
            revision,
            form: self.form.clone(),
            uid: self.uid.clone(),
            labels: self.labels.clone(),
            fields: self.fields.clone(),
            tokens: self.tokens.clone(),
            tail: self.tail.clone(),
            derived: Mutex::default(),
            ..*self
        }
    }

    /// A copy for another store, which need not parse what this one has at hand.
    pub(crate) fn copy(&self) -> Stored {
        let tree = self.derived.lock().tree.clone();
        Stored { derived: Mutex::new(Derived { tree, ..Derived::default() }), ..self.at_revision(self.revision) }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.key[self.name_start..]
    }

    /// The namespace, or `""`.
    pub fn namespace(&self) -> &str {
        &self.key[..self.name_start.saturating_sub(1)]
    }

    /// The resourceVersion.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Whether the two differ in nothing but their resourceVersions.
    pub fn has_content_of(&self, other: &Stored) -> bool {
        self.tail == other.tail && self.form.api_version == other.form.api_version
    }

    /// A little more than the length of its JSON.
    pub(crate) fn size(&self) -> usize {
        self.tail.len() + 192
    }

    /// Appends the JSON. The items of a built-in list go without their type.
    pub(crate) fn write_json(&self, out: &mut Vec<u8>, with_type: bool) {
        self.write_head(out, with_type);
        self.tail.write(out);
    }

    fn write_head(&self, out: &mut Vec<u8>, with_type: bool) {
        out.push(b'{');
        if with_type {
            write_type(out, &self.form.api_version, &self.form.kind);
        }
        out.extend_from_slice(b"\"metadata\":{");
        if self.revision > 0 {
            out.extend_from_slice(b"\"resourceVersion\":\"");
            json::write(out, &self.revision);
            out.extend_from_slice(if self.tail.starts_with(b'}') { b"\"" } else { b"\"," });
        }
    }

    /// The JSON.
    pub fn to_json(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size());
        self.write_json(&mut out, true);
        out
    }

    /// The object as a tree.
    pub fn to_value(&self) -> Value {
        let recent = self.derived.lock().tree.clone();
        recent.unwrap_or_else(|| {
            let mut head = Vec::with_capacity(128);
            self.write_head(&mut head, true);
            self.tail.open_after(&head)
        })
    }

    /// The protobuf message, without its envelope.
    pub(crate) fn to_protobuf(&self) -> Bytes {
        let known = self.derived.lock().protobuf.clone();
        known.unwrap_or_else(|| {
            let message = Bytes::from(protobuf::encode_message(&self.to_value(), &self.form.schema).into_boxed_slice());
            self.derived.lock().protobuf.insert(message).clone()
        })
    }

    /// What `read` makes of the object. One result is kept, so one reader alone should use this.
    pub(crate) fn memo<T: Any + Send + Sync>(&self, read: impl FnOnce(&Value) -> T) -> Arc<T> {
        let known = self.derived.lock().memo.clone().and_then(|memo| memo.downcast().ok());
        known.unwrap_or_else(|| {
            let memo = Arc::new(read(&self.to_value()));
            self.derived.lock().memo = Some(memo.clone());
            memo
        })
    }

    pub(crate) fn forget_tree(&self) {
        let tree = self.derived.lock().tree.take();
        drop(tree);
    }

    /// This object in another form, if some reader has converted it already.
    pub(crate) fn known_view(&self, form: &Form) -> Option<Arc<Stored>> {
        self.derived.lock().views.iter().find(|view| form.reads_as(&view.form)).cloned()
    }

    pub(crate) fn keep_view(&self, view: &Arc<Stored>) {
        view.forget_tree();
        let views = &mut self.derived.lock().views;
        views.retain(|known| known.form.api_version != view.form.api_version);
        views.push(view.clone());
    }
}

/// Appends `"kind":…,"apiVersion":…,`.
pub(crate) fn write_type(out: &mut Vec<u8>, api_version: &str, kind: &str) {
    for (prefix, text) in [(&b"\"kind\":"[..], kind), (b"\"apiVersion\":", api_version)] {
        out.extend_from_slice(prefix);
        json::write_text(out, text);
        out.push(b',');
    }
}

fn encode_tail(object: &mut Value) -> Piece {
    let mut out = Cutter::new();
    for (key, member) in object.get("metadata").map().iter().filter(|(key, _)| key != "resourceVersion") {
        out.text.extend((!out.text.is_empty()).then_some(b','));
        out.key(key);
        out.value(member, LEVELS);
    }
    out.text.push(b'}');
    for (key, member) in object.map_mut().iter_mut() {
        if !matches!(key.as_str(), "apiVersion" | "kind" | "metadata") {
            out.text.push(b',');
            out.key(key);
            out.seal(member, LEVELS);
        }
    }
    out.text.push(b'}');
    out.finish()
}
