//! The test's own access to the objects: synchronous, past reactors and the log, and seen by watchers.

use kubefake_fixtures::Fixtures;
use kubefake_server::{ApiError, Map, Media, Request, Value, Verb, value};
use serde::Serialize;

use super::{
    Fake, Object,
    builder::{here, load},
    object::{Address, from_value, to_value, to_yaml},
};

/// # The tracker
///
/// These methods are synchronous. They meet no reactor and are not logged, but watchers see their changes, and the
/// server validates them as it does any request. They panic if it refuses.
///
/// A key is `namespace/name`. A name alone is a cluster-scoped object, or one in `default`.
impl Fake {
    /// An object.
    #[track_caller]
    pub fn get<K: Object>(&self, key: &str) -> K {
        from_value(&self.expect(&Address::of::<K>(key)))
    }

    /// An object, if it exists.
    #[track_caller]
    pub fn try_get<K: Object>(&self, key: &str) -> Option<K> {
        Some(from_value(&self.find(&Address::of::<K>(key))?))
    }

    /// Every object of a kind, by namespace and name.
    #[track_caller]
    pub fn list<K: Object>(&self) -> Vec<K> {
        self.list_in("")
    }

    /// The objects of a kind in one namespace, by name.
    #[track_caller]
    pub fn list_in<K: Object>(&self, namespace: &str) -> Vec<K> {
        let address = Address { namespace: namespace.into(), ..Address::all::<K>() };
        from_value(self.must(&address, address.request(Verb::List)).get("items"))
    }

    /// Seeds an object or a list as the [builder](super::Builder::object) does: status and all, in any namespace.
    #[track_caller]
    pub fn add(&self, object: impl Serialize) {
        if let Err(faults) = load(Fixtures::new().object(here(), to_value(&object)), &self.cluster) {
            panic!("the object cannot be added:\n{faults}");
        }
    }

    /// Creates an object as a client would.
    #[track_caller]
    pub fn create<K: Object>(&self, object: &K) -> K {
        let (address, object) = Address::with_value(object);
        from_value(&self.must(&address, address.request(Verb::Create).sending(object)))
    }

    /// Replaces an object as a client would.
    #[track_caller]
    pub fn update<K: Object>(&self, object: &K) -> K {
        let (address, object) = Address::with_value(object);
        from_value(&self.must(&address, address.request(Verb::Update).sending(object)))
    }

    /// Applies an object with force, so that `manager` owns its fields.
    #[track_caller]
    pub fn apply<K: Object>(&self, manager: &str, object: &K) -> K {
        let (address, object) = Address::with_value(object);
        let request = address.request(Verb::Patch).with("fieldManager", manager).with("force", "true").sending(object);
        from_value(&self.must(&address, Request { media: Media::Apply, ..request }))
    }

    /// Changes an object, its status included. Only the fields that `edit` changes are written, so it never conflicts.
    #[track_caller]
    pub fn edit<K: Object>(&self, key: &str, edit: impl FnOnce(&mut K)) -> K {
        let mut object = self.get::<K>(key);
        let before = to_value(&object);
        edit(&mut object);
        from_value(&self.merge(&Address::of::<K>(key), merge_patch(&before, &to_value(&object))))
    }

    /// Sends a JSON merge patch, which may reach into the status. A field that the kind lacks is refused.
    #[track_caller]
    pub fn patch<K: Object>(&self, key: &str, patch: impl Serialize) -> K {
        from_value(&self.merge(&Address::of::<K>(key), to_value(&patch)))
    }

    /// Merges fields into the status, as the object's own controller would.
    #[track_caller]
    pub fn patch_status<K: Object>(&self, key: &str, status: impl Serialize) -> K {
        self.patch(key, value!({"status": to_value(&status)}))
    }

    /// Deletes an object with no grace period, and then its dependents. Finalizers keep it, as they always do.
    #[track_caller]
    pub fn delete<K: Object>(&self, key: &str) {
        let address = Address::of::<K>(key);
        let request =
            address.request(Verb::Delete).with("gracePeriodSeconds", "0").with("propagationPolicy", "Background");
        self.expect(&address);
        self.must(&address, request);
    }

    /// Fails, showing the object, if it exists.
    #[track_caller]
    pub fn assert_absent<K: Object>(&self, key: &str) {
        let address = Address::of::<K>(key);
        if let Some(object) = self.find(&address) {
            panic!("{address} should be absent, but it is:\n{}{}", to_yaml(&object), self.recent_actions());
        }
    }

    #[track_caller]
    pub(super) fn find(&self, address: &Address) -> Option<Value> {
        assert!(!address.name.is_empty(), "the key of a {} must end in a name", address.kind);
        match self.cluster.handle_now(address.request(Verb::Get)) {
            Ok(reply) => Some(reply.to_value()),
            Err(error) if is_about_an_object(&error) => None,
            Err(error) => panic!("cannot get {address}: {error}"),
        }
    }

    #[track_caller]
    fn expect(&self, address: &Address) -> Value {
        match self.find(address) {
            Some(object) => object,
            None => panic!("{}{}", self.describe_absence(address), self.recent_actions()),
        }
    }

    /// Names the objects of its kind that do exist, since the usual cause is a wrong namespace or name.
    #[track_caller]
    pub(super) fn describe_absence(&self, address: &Address) -> String {
        const SHOWN: usize = 10;
        let all = self.must(address, address.request(Verb::List).within("").named(""));
        let items = all.get("items").items();
        let key = |item: &Value| format!("{}/{}", item.namespace(), item.name()).trim_start_matches('/').to_owned();
        let keys = items.iter().take(SHOWN).map(key).collect::<Vec<_>>().join(", ");
        match items.len() {
            0 => format!("there is no {address}, nor any other {}\n", address.kind),
            1..=SHOWN => format!("there is no {address}, only {keys}\n"),
            count => format!("there is no {address}, only {keys} and {} more\n", count - SHOWN),
        }
    }

    #[track_caller]
    fn merge(&self, address: &Address, patch: Value) -> Value {
        self.expect(address);
        let request = address.request(Verb::Patch).with("fieldValidation", "Strict");
        let mut rest = patch.clone();
        // The status goes first, because the rest may remove the last finalizer.
        if patch.map().contains_key("status") {
            let status = value!({"status": rest.remove("status")});
            match self.cluster.handle_now(request.clone().through("status").sending(status)) {
                Ok(reply) if rest.is_empty() => return reply.to_value(),
                Ok(_) => {}
                Err(error) if error == ApiError::no_such_path() => rest = patch,
                Err(error) => panic!("cannot patch the status of {address}: {error}"),
            }
        }
        self.must(address, request.sending(rest))
    }

    #[track_caller]
    pub(super) fn must(&self, address: &Address, request: Request) -> Value {
        let verb = request.verb.as_str();
        match self.cluster.handle_now(request) {
            Ok(reply) => reply.to_value(),
            Err(error) => panic!("cannot {verb} {address}: {error}"),
        }
    }
}

/// Tells a missing object from a missing kind.
fn is_about_an_object(error: &ApiError) -> bool {
    error.code == 404 && error.details.as_ref().is_some_and(|details| !details.name.is_empty())
}

/// The JSON merge patch that turns one object into the other.
fn merge_patch(before: &Value, after: &Value) -> Value {
    let (Some(old), Some(new)) = (before.as_map(), after.as_map()) else { return after.clone() };
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(key)));
    let changed = keys.filter(|key| before.get(key) != after.get(key));
    changed.map(|key| (key.clone(), merge_patch(before.get(key), after.get(key)))).collect::<Map>().into()
}
