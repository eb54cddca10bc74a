//! A Pod's status.

use std::collections::{BTreeMap, BTreeSet};

use super::{annotations, is_sidecar, security};
use crate::{
    Result, Value,
    kinds::gates,
    validation::{Field, names, network},
    value,
    verbs::Call,
};

const STATUS_LISTS: &[&str] = &["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

/// Whether a Pod has succeeded or failed.
pub(crate) fn is_finished(pod: &Value) -> bool {
    matches!(pod.at("status.phase").str(), "Succeeded" | "Failed")
}

/// Whether a Pod's `Ready` condition is true.
pub(crate) fn is_ready(pod: &Value) -> bool {
    pod.at("status.conditions").find("type", "Ready").get("status") == "True"
}

/// `podIP` is the first of `podIPs`. Where the two disagree, `podIP` wins.
pub(super) fn align_addresses(pod: &mut Value) {
    let status = pod.get("status");
    let first = status.get("podIPs").items().first().map(|entry| entry.get("ip"));
    match (status.get("podIP"), first) {
        (Value::Null, Some(first)) => _ = pod.set("status.podIP", first.clone()),
        (single @ Value::String(_), first) if first != Some(single) => {
            _ = pod.set("status.podIPs", value!([{"ip": single}]))
        }
        _ => {}
    }
}

pub(super) fn prepare(pod: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    let (status, old) = (pod.at_mut("status"), old.get("status"));
    gates::drop_disabled(status, call, &["extendedResourceClaimStatus"]);
    for list in STATUS_LISTS {
        for container in status.items_mut(list) {
            gates::drop_disabled(container, call, &["allocatedResourcesStatus"]);
        }
    }
    // Older kubelets leave these out.
    status.or_set("qosClass", old.get("qosClass")).or_set("observedGeneration", old.get("observedGeneration"));
    let observed = by_key(old.get("conditions"), "type");
    for condition in status.items_mut("conditions") {
        let generation = observed.get(condition.get("type").str()).map(|old| old.get("observedGeneration"));
        condition.or_set("observedGeneration", generation);
    }
    Ok(())
}

fn by_key<'a>(list: &'a Value, key: &str) -> BTreeMap<&'a str, &'a Value> {
    list.items().iter().map(|item| (item.get(key).str(), item)).collect()
}

pub(super) fn validate(pod: Field<'_>) {
    let (spec, status) = (pod.value().get("spec"), pod.at("status"));
    annotations::validate_update(pod);
    pod.with("metadata.annotations", |given| annotations::validate(given, spec));
    observed_generation(status);
    status.with_each("conditions", |condition| {
        condition.aliased("type", "Type").must_be(names::qualified_name);
        observed_generation(condition);
    });
    status.at("nominatedNodeName").may_be(names::dns_subdomain);
    status.at("qosClass").immutable();
    for list in STATUS_LISTS {
        status.with(list, |statuses| stay_terminated(statuses, list, spec));
        status.with_each(list, |container| {
            container.with("user.linux", |user| {
                user.with("uid", security::id).with("gid", security::id).with_each("supplementalGroups", security::id)
            })
        });
    }
    status.with("resourceClaimStatuses", |statuses| claim_statuses(statuses, spec));
    status.with("podIPs", addresses).with("hostIPs", |all| {
        let first = all.index(0).at("ip");
        first.invalid_if(first.str() != status.get("hostIP").str(), "must be equal to `hostIP`");
        addresses(all);
    });
}

fn observed_generation(holder: Field<'_>) {
    holder.with("observedGeneration", |number| number.invalid_if(number.int() < 0, "must be a non-negative integer"));
}

/// A container that will not be restarted cannot leave its terminated state.
fn stay_terminated(statuses: Field<'_>, list: &str, spec: &Value) {
    let policy = if list == "ephemeralContainerStatuses" { "Never" } else { spec.get("restartPolicy").str() };
    if policy == "Always" {
        return;
    }
    let (now, init_containers) = (by_key(&statuses, "name"), by_key(spec.get("initContainers"), "name"));
    for (index, old) in statuses.old().items().iter().enumerate() {
        let (name, end) = (old.get("name").str(), old.at("state.terminated"));
        let restarts = (policy == "OnFailure" && end.get("exitCode").int() != 0)
            || init_containers.get(name).is_some_and(|container| is_sidecar(container));
        if end.is_set() && !restarts && now.get(name).is_some_and(|new| new.at("state.terminated").is_null()) {
            statuses.index(index).at("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
}

fn claim_statuses(statuses: Field<'_>, spec: &Value) {
    let claims = by_key(spec.get("resourceClaims"), "name");
    for status in statuses.unique_by("name").each() {
        let name = status.at("name");
        name.invalid_if(!claims.contains_key(name.str()), "must match the name of an entry in `spec.resourceClaims`");
        status.aliased("resourceClaimName", "name").may_be(names::dns_subdomain);
    }
}

/// A list of `{ip}`, with at most one of each family.
fn addresses(list: Field<'_>) {
    let (mut families, mut unreadable) = (BTreeSet::new(), None);
    for (index, entry) in list.each().enumerate() {
        let text = entry.holding(entry.value().get("ip")).must_be(network::ip).str();
        network::warn_of_odd_ip(entry.at("ip"));
        match network::parse_ip(text) {
            Some(address) => _ = families.insert(address.is_ipv4()),
            None => unreadable = unreadable.or(Some((index, text))),
        }
    }
    let count = list.items().len();
    if let Some((index, text)) = unreadable.filter(|_| count > 1) {
        let detail = format_args!("failed to check for dual stack with error:invalid IP[{index}]: {text}");
        list.fault("InternalError", "Internal error", detail);
    }
    list.invalid_if(count > 1 && count > families.len(), "may specify no more than one IP for each IP family");
}
