//! Between Rust's types and the server's untyped values and requests.

use std::fmt;

use kube::Resource;
use kubefake_server::{Request, Str, Value, Verb, value::json};
use serde::{Serialize, de::DeserializeOwned};

use crate::informer::{Scope, key_of, split_key};

/// A type of Kubernetes object: one of k8s-openapi's, a derived one, or any other whose kind is known at compile time.
pub trait Object: Resource<DynamicType = (), Scope: Scope> + Serialize + DeserializeOwned {}

impl<K: Resource<DynamicType = (), Scope: Scope> + Serialize + DeserializeOwned> Object for K {}

/// A kind and a key, with the Rust type left behind so that what follows is compiled once.
#[derive(Clone)]
pub(super) struct Address {
    pub api_version: Str,
    pub group: Str,
    pub kind: Str,
    pub plural: Str,
    pub namespace: Str,
    pub name: Str,
}

impl Address {
    /// Every object of the kind.
    pub fn all<K: Object>() -> Address {
        Address {
            api_version: K::api_version(&()).into(),
            group: K::group(&()).into(),
            kind: K::kind(&()).into(),
            plural: K::plural(&()).into(),
            namespace: Str::default(),
            name: Str::default(),
        }
    }

    #[track_caller]
    pub fn of<K: Object>(key: &str) -> Address {
        Address::all::<K>().at(key, K::Scope::NAMESPACED)
    }

    /// Where an object belongs, and the object with its type and namespace filled in.
    #[track_caller]
    pub fn with_value<K: Object>(object: &K) -> (Address, Value) {
        let (address, mut value) = (Address::of::<K>(&key_of(object)), to_value(object));
        value.set("apiVersion", &address.api_version).set("kind", &address.kind);
        value.set("metadata.namespace", (!address.namespace.is_empty()).then_some(&address.namespace));
        (address, value)
    }

    #[track_caller]
    fn at(self, key: &str, is_namespaced: bool) -> Address {
        let (namespace, name) = match split_key(key) {
            ("", name) if is_namespaced => ("default", name),
            (namespace, name) if is_namespaced || namespace.is_empty() => (namespace, name),
            _ => panic!("{} is cluster-scoped, so its key is a name alone and not {key:?}", self.kind),
        };
        Address { namespace: namespace.into(), name: name.into(), ..self }
    }

    pub fn request(&self, verb: Verb) -> Request {
        let name = if verb == Verb::Create { "" } else { &self.name };
        Request::new(verb, &self.api_version, &self.plural).within(&self.namespace).named(name)
    }
}

/// Such as `Deployment default/blog`.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => write!(formatter, "{}", self.kind),
            ("", name) => write!(formatter, "{} {name}", self.kind),
            (namespace, name) => write!(formatter, "{} {namespace}/{name}", self.kind),
        }
    }
}

#[track_caller]
pub(super) fn to_value(object: &impl Serialize) -> Value {
    match serde_json::to_vec(object).and_then(|bytes| json::parse(&bytes)) {
        Ok(value) => value,
        Err(error) => panic!("{} does not serialize as JSON: {error}", std::any::type_name_of_val(object)),
    }
}

#[track_caller]
pub(super) fn from_value<K: DeserializeOwned>(value: &Value) -> K {
    match serde_json::from_slice(&json::to_vec(value)) {
        Ok(object) => object,
        Err(error) => panic!("not a {}: {error}\n{}", std::any::type_name::<K>(), to_yaml(value)),
    }
}

/// The object for people to read.
pub(super) fn to_yaml(object: &Value) -> String {
    let mut object = object.clone();
    object.remove("metadata.managedFields");
    kubefake_server::value::yaml::to_string(&object)
}
