//! Descriptions of requests, for reactors and for assertions on the action log.
//!
//! Start from a verb and a kind, and narrow: `patch::<Pod>().status().named("web-0").by("operator").code(409)`.
//! A verb's matcher is about the resource itself until it is given a subresource; [`any`] includes them all.

use std::fmt;

use kube::{Resource, api::ApiResource};
use kubefake_server::{Verb, control::Matcher};

use crate::{Action, informer::split_key};

/// A description of requests. See the [module](self).
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Call(pub(crate) Matcher);

/// Every request, for any resource.
pub fn anything() -> Call {
    Call::default()
}

/// Every request for a kind or one of its subresources.
pub fn any<K: Resource<DynamicType = ()>>() -> Call {
    anything().resource(&K::group(&()), &K::plural(&()))
}

/// Every request for a kind that has no Rust type.
pub fn dynamic(resource: &ApiResource) -> Call {
    anything().resource(&resource.group, &resource.plural)
}

macro_rules! verbs {
    ($($(#[$doc:meta])* $name:ident => $verb:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name<K: Resource<DynamicType = ()>>() -> Call {
            any::<K>().verb(Verb::$verb).subresource("")
        }
    )*};
}

verbs! {
    /// A get of one object.
    get => Get,
    /// A list.
    list => List,
    /// The opening of a watch.
    watch => Watch,
    /// A create.
    create => Create,
    /// An update, which kube calls `replace`.
    update => Update,
    /// A patch of any type, apply included.
    patch => Patch,
    /// A delete of one object.
    delete => Delete,
    /// A delete of a collection.
    delete_collection => DeleteCollection,
}

/// A server-side apply.
pub fn apply<K: Resource<DynamicType = ()>>() -> Call {
    Call(Matcher { apply: Some(true), ..patch::<K>().0 })
}

impl Call {
    /// With this verb.
    pub fn verb(self, verb: Verb) -> Call {
        Call(Matcher { verbs: vec![verb], ..self.0 })
    }

    /// With any verb but get, list and watch.
    pub fn writes(self) -> Call {
        Call(Matcher { verbs: Verb::ALL.into_iter().filter(|verb| verb.is_write()).collect(), ..self.0 })
    }

    /// For the resource with this group and plural name. The core group is empty.
    pub fn resource(self, group: &str, plural: &str) -> Call {
        Call(Matcher { group: Some(group.into()), resource: Some(plural.into()), ..self.0 })
    }

    /// For a subresource, such as `scale`, `eviction`, `binding`, `log` or `proxy`.
    pub fn subresource(self, name: &str) -> Call {
        Call(Matcher { subresource: Some(name.into()), ..self.0 })
    }

    /// For the status subresource.
    pub fn status(self) -> Call {
        self.subresource("status")
    }

    /// In a namespace.
    pub fn namespace(self, namespace: &str) -> Call {
        Call(Matcher { namespace: Some(namespace.into()), ..self.0 })
    }

    /// For the object with this name or, given `namespace/name`, this key.
    pub fn named(self, name: &str) -> Call {
        match split_key(name) {
            ("", name) => Call(Matcher { name: Some(name.into()), ..self.0 }),
            (namespace, name) => self.namespace(namespace).named(name),
        }
    }

    /// From the client that [`Fake::client_as`](crate::Fake::client_as) gave this name.
    pub fn by(self, client: &str) -> Call {
        Call(Matcher { client: Some(client.into()), ..self.0 })
    }

    /// Answered with this status code. This and the methods below it are for the log: a reactor runs before the answer.
    pub fn code(self, code: u16) -> Call {
        Call(Matcher { code: Some(code), ..self.0 })
    }

    /// Answered with a success.
    pub fn ok(self) -> Call {
        Call(Matcher { ok: Some(true), ..self.0 })
    }

    /// Answered with a failure.
    pub fn failed(self) -> Call {
        Call(Matcher { ok: Some(false), ..self.0 })
    }

    /// That stored or removed something.
    pub fn changed(self) -> Call {
        Call(Matcher { changed: Some(true), ..self.0 })
    }

    /// Answered by a reactor.
    pub fn injected(self) -> Call {
        Call(Matcher { injected: Some(true), ..self.0 })
    }

    /// Whether an action fits.
    pub fn matches(&self, action: &Action) -> bool {
        self.0.matches(action)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
