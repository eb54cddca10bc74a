//! A resource in one version, with the rules that it follows.

use std::{borrow::Cow, ops::Deref, sync::Arc};

use super::{Column, Generation, Part, Rules, ScalePaths, tokens};
use crate::{
    KubernetesVersion, Str, Value, Verb,
    resource::{self, Resource},
    schema::Form,
    selector::Selectable,
    store::Stored,
    validation::changes::are_alike,
};

/// What the verbs know of the resource that a request names. It derefs to what discovery says of it.
pub(crate) struct Kind {
    pub resource: Resource,
    pub form: Arc<Form>,
    pub rules: &'static Rules,
    /// Where its objects are stored. Every version of a resource has the same one.
    pub collection: Str,
    /// Whether objects are stored in this version.
    pub is_storage: bool,
    /// Whether requests may name this version.
    pub is_served: bool,
    // These three start as the rules' own; a CRD declares its own.
    pub scale: Option<ScalePaths>,
    pub selectable: Cow<'static, [Selectable]>,
    pub columns: Cow<'static, [Column]>,
    pub custom: Option<crate::crd::Custom>,
}

impl Deref for Kind {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl Kind {
    pub fn new(resource: Resource, rules: &'static Rules, version: KubernetesVersion) -> Kind {
        let api_version = resource::api_version(&resource.group, &resource.version);
        let mut form = Form::new(api_version, resource.kind.clone(), resource.schema.clone(), version);
        form.defaults = Box::new(|object, stored| rules.fill_in(object, stored));
        let group = rules.stored_as.map_or(resource.group.as_str(), |storage| storage.group);
        Kind {
            form: Arc::new(form),
            rules,
            collection: crate::Qualified { group, name: &resource.plural }.to_string().into(),
            is_storage: rules.stored_as.is_none(),
            is_served: true,
            scale: rules.scale.cloned(),
            selectable: rules.selectable.into(),
            columns: rules.columns.into(),
            custom: None,
            resource,
        }
    }

    pub fn is_custom(&self) -> bool {
        self.form.schema.custom
    }

    pub fn allows(&self, verb: Verb) -> bool {
        self.verbs.contains(&verb)
    }

    /// The paths that a write to the main resource cannot change.
    pub fn frozen(&self) -> &'static [&'static str] {
        if self.subresource("status").is_some() { &["status"] } else { &[] }
    }

    /// The rules of a subresource that updates the object itself.
    pub fn part(&self, subresource: &str) -> Option<&'static Part> {
        std::iter::once(&self.rules.status).chain(self.rules.parts).find(|part| part.name == subresource)
    }

    pub fn start_generation(&self, object: &mut Value) {
        if !matches!(self.rules.generation, Generation::None) {
            object.set("metadata.generation", 1);
        }
    }

    pub fn raise_generation(&self, new: &mut Value, old: &Value) {
        let has_changed = match self.rules.generation {
            Generation::None => false,
            Generation::Tracks(paths) => paths.iter().any(|path| !are_alike(old.at(path), new.at(path))),
            Generation::Content => new.map().join(old.map()).any(|(key, new, old)| key != "metadata" && new != old),
        };
        if has_changed {
            new.set("metadata.generation", old.at("metadata.generation").int().saturating_add(1));
        }
    }

    /// Encodes an object of this version, with what selectors and the index need.
    pub fn encode(&self, object: Value) -> Stored {
        let fields = self.selectable.iter().map(|field| field.read(&object)).collect();
        let mut tokens = (self.rules.claims)(&object);
        let claims = tokens.len();
        tokens.extend((self.rules.index)(&object));
        tokens::add_owners(&object, &mut tokens);
        let mut stored = Stored::new(object, &self.form);
        (stored.fields, stored.tokens, stored.claims) = (fields, tokens.into(), claims);
        stored
    }
}
