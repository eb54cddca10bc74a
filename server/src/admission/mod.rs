//! Admission: the plugins that may change or refuse a write after it is decoded and before it is stored.

mod dynamic;
mod namespace_lifecycle;
mod priority;
mod service_account;
mod standard_additions;

use std::fmt::Display;

use dynamic::{policies, webhooks};
pub(crate) use standard_additions::PROTECTED;

use crate::{ApiError, Result, Value, schema::Form, store::Objects, verbs::Call};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    fn as_str(self) -> &'static str {
        ["CREATE", "UPDATE", "DELETE"][self as usize]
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
    pub mutate: fn(&Attempt<'_>, &mut Value) -> Result<()>,
    pub validate: fn(&Attempt<'_>, &Value) -> Result<()>,
}

impl Plugin {
    const fn named(name: &'static str) -> Plugin {
        Plugin { name, mutate: |_, _| Ok(()), validate: |_, _| Ok(()) }
    }
}

/// In the real server's order.
static PLUGINS: &[Plugin] = &[
    namespace_lifecycle::PLUGIN,
    service_account::PLUGIN,
    standard_additions::TAINT_NODES,
    priority::PLUGIN,
    standard_additions::DEFAULT_TOLERATIONS,
    standard_additions::PROTECT_STORAGE,
];

/// Runs before the server's own fields are set and the object is validated. Nobody owns what it adds.
pub(crate) async fn mutate(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    run_mutating_plugins(attempt, object)?;
    if let Some(configurations) = configured(attempt, "MutatingAdmissionWebhook", webhooks::MUTATING) {
        Box::pin(webhooks::mutate(attempt, object, &configurations)).await?;
    }
    Ok(())
}

/// Runs on a valid object, just before it is stored.
pub(crate) async fn validate(attempt: &Attempt<'_>, object: &Value) -> Result<()> {
    crate::access::escalation::check(attempt, object)?;
    plugins(attempt).try_for_each(|plugin| (plugin.validate)(attempt, object))?;
    if let Some(bindings) = configured(attempt, "ValidatingAdmissionPolicy", policies::BINDINGS) {
        Box::pin(policies::validate(attempt, object, &bindings)).await?;
    }
    if let Some(configurations) = configured(attempt, "ValidatingAdmissionWebhook", webhooks::VALIDATING) {
        Box::pin(webhooks::validate(attempt, object, &configurations)).await?;
    }
    Ok(())
}

fn run_mutating_plugins(attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
    plugins(attempt).try_for_each(|plugin| (plugin.mutate)(attempt, object))
}

fn plugins(attempt: &Attempt<'_>) -> impl Iterator<Item = &'static Plugin> {
    PLUGINS.iter().filter(|plugin| is_enabled(attempt, plugin.name))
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
