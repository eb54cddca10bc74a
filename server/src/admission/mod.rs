//! Admission: the plugins that may change or refuse a write after it is decoded and before it is stored.

mod certificates;
mod classes;
mod connection;
mod dynamic;
mod limit_ranger;
mod namespace_lifecycle;
mod owner_references;
mod pod_security;
mod priority;
pub(crate) mod quota;
mod runtime_class;
mod service_account;
mod standard_additions;

use std::fmt::Display;

pub(crate) use connection::{admit_connection, is_connection};
use dynamic::{policies, webhooks};
pub(crate) use standard_additions::PROTECTED;

use crate::{ApiError, Controllers, Result, Value, schema::Form, store::Objects, verbs::Call};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    fn as_str(self) -> &'static str {
        ["CREATE", "UPDATE", "DELETE", "CONNECT"][self as usize]
    }
}

/// A write as admission sees it. A patch is an update, and an update or apply that creates is a create.
pub(crate) struct Attempt<'a> {
    pub call: &'a Call<'a>,
    pub operation: Operation,
    /// Of the objects, which for a subresource need not be the kind's own.
    pub form: &'a Form,
    /// The stored object. On a create it is null, as the new one is on a delete.
    pub old: &'a Value,
}

impl<'a> Attempt<'a> {
    pub fn new(call: &'a Call<'a>, operation: Operation, form: &'a Form, old: &'a Value) -> Attempt<'a> {
        Attempt { call, operation, form, old }
    }

    /// Whether this is that operation on the main resource of that collection.
    pub fn is(&self, operation: Operation, collection: &str) -> bool {
        self.operation == operation
            && self.call.kind.collection == collection
            && self.call.request.subresource.is_empty()
    }

    /// Whether this is an update of that subresource.
    pub fn is_through(&self, collection: &str, subresource: &str) -> bool {
        self.operation == Operation::Update
            && self.call.request.subresource == subresource
            && self.call.kind.collection == collection
    }

    /// The objects of a collection in the write's namespace. Where a cluster has none at all, this allocates nothing.
    pub fn neighbours(&self, collection: &str) -> Vec<Value> {
        let objects = self.call.cluster.objects(collection);
        if objects.is_empty() {
            return Vec::new();
        }
        objects.within(&self.call.request.namespace).map(|object| object.to_value()).collect()
    }

    /// Refuses the write with a 403.
    pub fn forbid(&self, object: &Value, why: impl Display) -> ApiError {
        let names = [self.call.request.name.as_str(), object.name(), object.at("metadata.generateName").str()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
        ApiError::forbidden(self.call.kind.group_resource(), name, why)
    }
}

/// A built-in plugin. Write one as `Plugin { .., ..Plugin::named("Name") }`.
pub(crate) struct Plugin {
    /// As `--disable-admission-plugins` spells it.
    pub name: &'static str,
    /// The level from which it runs without being asked for, if there is one.
    pub default_from: Option<Controllers>,
    pub mutate: fn(&Attempt<'_>, &mut Value) -> Result<()>,
    pub validate: fn(&Attempt<'_>, &Value) -> Result<()>,
}

impl Plugin {
    const fn named(name: &'static str) -> Plugin {
        Plugin { default_from: Some(Controllers::None), ..Plugin::optional(name) }
    }

    const fn optional(name: &'static str) -> Plugin {
        Plugin { name, default_from: None, mutate: |_, _| Ok(()), validate: |_, _| Ok(()) }
    }
}

/// In the real server's order.
static PLUGINS: &[Plugin] = &[
    namespace_lifecycle::PLUGIN,
    limit_ranger::PLUGIN,
    service_account::PLUGIN,
    standard_additions::TAINT_NODES,
    standard_additions::ALWAYS_PULL,
    pod_security::PLUGIN,
    priority::PLUGIN,
    standard_additions::DEFAULT_TOLERATIONS,
    standard_additions::TOLERATE_DEVICES,
    classes::DEFAULT_STORAGE,
    standard_additions::PROTECT_STORAGE,
    owner_references::PLUGIN,
    classes::RESIZE,
    runtime_class::PLUGIN,
    certificates::APPROVAL,
    certificates::SIGNING,
    certificates::SUBJECTS,
    classes::DEFAULT_INGRESS,
];

// The plugins that may have to wait, which come last.
const MUTATING_WEBHOOKS: &str = "MutatingAdmissionWebhook";
const POLICIES: &str = "ValidatingAdmissionPolicy";
const VALIDATING_WEBHOOKS: &str = "ValidatingAdmissionWebhook";
const QUOTA: &str = "ResourceQuota";

/// Whether kubefake has the admission plugin of this name, such as `LimitRanger`.
pub fn is_admission_plugin(name: &str) -> bool {
    PLUGINS.iter().any(|plugin| plugin.name == name)
        || [MUTATING_WEBHOOKS, POLICIES, VALIDATING_WEBHOOKS, QUOTA].contains(&name)
}

/// Runs before the server's own fields are set and the object is validated. Nobody owns what it adds.
pub(crate) async fn mutate(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    run_mutating_plugins(attempt, object)?;
    if let Some(configurations) = configured(attempt, MUTATING_WEBHOOKS, webhooks::MUTATING) {
        Box::pin(webhooks::mutate(attempt, object, &configurations)).await?;
    }
    crate::access::escalation::check(attempt, object)
}

/// Runs on a valid object, just before it is stored.
pub(crate) async fn validate(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    plugins(attempt).try_for_each(|plugin| (plugin.validate)(attempt, object))?;
    if let Some(bindings) = configured(attempt, POLICIES, policies::BINDINGS) {
        Box::pin(policies::validate(attempt, object, &bindings)).await?;
    }
    if let Some(configurations) = configured(attempt, VALIDATING_WEBHOOKS, webhooks::VALIDATING) {
        Box::pin(webhooks::validate(attempt, object, &configurations)).await?;
    }
    let quotas = quota::concerned(attempt);
    if !quotas.is_empty() && is_enabled(attempt, QUOTA) {
        Box::pin(quota::enforce(attempt, object, quotas)).await?;
    }
    Ok(())
}

fn run_mutating_plugins(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    plugins(attempt).try_for_each(|plugin| (plugin.mutate)(attempt, object))
}

fn plugins(attempt: &Attempt<'_>) -> impl Iterator<Item = &'static Plugin> {
    let options = attempt.call.cluster.options();
    PLUGINS.iter().filter(move |plugin| {
        let is_wanted = plugin.default_from.is_some_and(|level| level <= options.controllers)
            || options.enabled_admission_plugins.iter().any(|name| name == plugin.name);
        is_wanted && is_enabled(attempt, plugin.name)
    })
}

fn is_enabled(attempt: &Attempt<'_>, plugin: &str) -> bool {
    attempt.call.cluster.options().disabled_admission_plugins.iter().all(|disabled| disabled != plugin)
}

/// The objects that configure a plugin, if it has any. It never judges them itself, or a bad one could not be mended.
fn configured(attempt: &Attempt<'_>, plugin: &str, collection: &str) -> Option<Objects> {
    let objects = attempt.call.cluster.objects(collection);
    (!objects.is_empty() && is_enabled(attempt, plugin) && attempt.call.kind.group != "admissionregistration.k8s.io")
        .then_some(objects)
}
