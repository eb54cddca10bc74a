//! ResourceQuota: a write must fit the `status` of each quota of its namespace, and is added to it.

mod usage;

use std::collections::BTreeSet;

use usage::Usage;
pub(crate) use usage::{charge, consumer};

use super::{Attempt, Operation};
use crate::{Controllers, Request, Result, Str, Value, Verb, quantity::Quantity};

pub(crate) const QUOTAS: &str = "resourcequotas";

/// The quotas that a write may have to answer to. Only a few kinds can take more by an update.
pub(super) fn concerned(attempt: &Attempt<'_>) -> Vec<Value> {
    let call = attempt.call;
    let may_grow = match (call.kind.collection.as_str(), attempt.operation, call.request.subresource.as_str()) {
        (_, Operation::Create, "") => call.kind.namespaced && call.kind.allows(Verb::Get),
        ("pods", Operation::Update, "" | "resize") => true,
        ("services" | "persistentvolumeclaims", Operation::Update, "") => true,
        _ => false,
    };
    if may_grow { attempt.neighbours(QUOTAS) } else { Vec::new() }
}

pub(super) async fn enforce(attempt: &Attempt<'_>, object: &Value, mut quotas: Vec<Value>) -> Result<()> {
    let call = attempt.call;
    for quota in &quotas {
        debit(attempt, object, quota).map_err(|why| attempt.forbid(object, why))?;
    }
    // The real server charges for a name that is taken too, until its controller next counts everything.
    let is_doomed = || {
        attempt.old.is_null() && call.cluster.get(&call.kind.collection, object.namespace(), object.name()).is_some()
    };
    if call.options.dry_run || (call.cluster.options().controllers == Controllers::Workloads && is_doomed()) {
        return Ok(());
    }
    while let Some(quota) = quotas.pop() {
        let Some(debited) = debit(attempt, object, &quota).map_err(|why| attempt.forbid(object, why))? else {
            continue;
        };
        let request = Request::new(Verb::Update, "v1", QUOTAS).within(quota.namespace()).named(quota.name());
        let request = Request { origin: call.request.origin, ..request }.with("fieldManager", "kube-apiserver");
        if let Err(error) = call.forward(&request.through("status").sending(debited)).await {
            // Where another write came first, this one has to fit what that has left.
            match call.cluster.value(QUOTAS, quota.namespace(), quota.name()) {
                latest if latest == quota => return Err(error),
                latest => quotas.push(latest),
            }
        }
    }
    Ok(())
}

/// The quota with the write added to what is used, if it adds anything; or why it does not fit.
fn debit(attempt: &Attempt<'_>, object: &Value, quota: &Value) -> Result<Option<Value>, String> {
    let (collection, title) = (attempt.call.kind.collection.as_str(), quota.name());
    let (hard, used) = (quota.at("status.hard"), quota.at("status.used"));
    let limited: Vec<&str> =
        hard.map().keys().map(Str::as_str).filter(|name| consumer(name) == Some(collection)).collect();
    let Some(after) = charge(quota, collection, object).filter(|_| !limited.is_empty()) else { return Ok(None) };
    let before = charge(quota, collection, attempt.old).unwrap_or_default();
    if before == after {
        return Ok(None);
    }
    if let Some(lacking) = unspecified(object, &limited).filter(|_| collection == "pods") {
        return Err(format!("failed quota: {title}: must specify {lacking}"));
    }
    if limited.iter().any(|name| used.get(name).is_null()) {
        return Err(format!("status unknown for quota: {title}, resources: {}", limited.join(",")));
    }

    let amount = |usage: &Usage, name: &str| usage.get(name).copied().unwrap_or_default();
    let added = |name: &str| amount(&after, name) - amount(&before, name);
    let total = |name: &str| Quantity::of(used.get(name)) + added(name);
    let grown: Vec<&str> = limited.into_iter().filter(|name| added(name) > Quantity::default()).collect();
    let exceeded: Vec<&str> = grown.iter().copied().filter(|name| total(name) > Quantity::of(hard.get(name))).collect();
    if !exceeded.is_empty() {
        let list = |of: &dyn Fn(&str) -> Quantity| {
            exceeded.iter().map(|name| format!("{name}={}", of(name))).collect::<Vec<_>>().join(",")
        };
        let [used, hard] = [used, hard].map(|amounts| list(&|name| Quantity::of(amounts.get(name))));
        return Err(format!("exceeded quota: {title}, requested: {}, used: {used}, limited: {hard}", list(&added)));
    }
    let mut debited = quota.clone();
    grown.iter().for_each(|name| debited.at_mut("status.used").map_mut().insert(name, total(name)));
    Ok((!grown.is_empty()).then_some(debited))
}

/// Under a quota on CPU or memory, each container must say what it takes, unless the Pod as a whole does.
fn unspecified(pod: &Value, limited: &[&str]) -> Option<String> {
    let spec = pod.get("spec");
    let lacking = limited.iter().filter_map(|name| {
        let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
        let containers = spec.get("containers").items().iter().chain(spec.get("initContainers").items());
        let silent = containers.filter(|container| container.get("resources").get(side).get(resource).is_null());
        let names: BTreeSet<&str> = silent.map(|container| container.get("name").str()).collect();
        (matches!(resource, "cpu" | "memory") && !names.is_empty())
            .then(|| format!("{name} for: {}", Vec::from_iter(names).join(",")))
    });
    lacking.reduce(|all, next| all + "; " + &next).filter(|_| spec.get("resources").is_empty())
}
