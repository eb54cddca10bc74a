//! What containers and whole Pods ask for, and the QoS class that follows.

use std::collections::{BTreeMap, BTreeSet};

use super::{container::Surroundings, is_sidecar};
use crate::{
    Str, Value,
    go::quote,
    quantity::Quantity,
    validation::{
        Field, names,
        resources::{self, HUGE_PAGES, fill},
    },
};

/// The most that a Pod's containers need at one time, by their `requests` or by their `limits`.
pub(crate) fn total(spec: &Value, side: &str) -> BTreeMap<Str, Quantity> {
    let (mut running, mut peak) = (BTreeMap::<Str, Quantity>::new(), BTreeMap::<Str, Quantity>::new());
    let starting = spec.get("initContainers").items().iter().map(|container| (container, is_sidecar(container)));
    for (container, stays) in starting.chain(spec.get("containers").items().iter().map(|container| (container, true))) {
        for (name, amount) in container.get("resources").get(side).map() {
            let needed = running.get(name).copied().unwrap_or_default() + Quantity::of(amount);
            peak.entry(name.clone()).and_modify(|most| *most = needed.max(*most)).or_insert(needed);
            if stays {
                running.insert(name.clone(), needed);
            }
        }
    }
    peak
}

/// Like [`total`], but what the Pod sets for itself as a whole takes the place of its containers' sum.
pub(crate) fn needs(spec: &Value, side: &str) -> BTreeMap<Str, Quantity> {
    let whole = spec.get("resources").get(side).map().iter().map(|(name, amount)| (name.clone(), Quantity::of(amount)));
    total(spec, side).into_iter().chain(whole).collect()
}

/// `Guaranteed`, `Burstable` or `BestEffort`. Resources of the whole Pod, even empty ones, hide its containers'.
pub(crate) fn qos_class(spec: &Value) -> &'static str {
    let holders = match spec.get("resources") {
        Value::Null => [spec.get("containers").items(), spec.get("initContainers").items()],
        _ => [std::slice::from_ref(spec), &[]],
    };
    let (mut asks, mut is_guaranteed) = (false, true);
    for resources in holders.into_iter().flatten().map(|holder| holder.get("resources")) {
        for name in ["cpu", "memory"] {
            let [request, limit] = ["requests", "limits"].map(|side| Quantity::of(resources.get(side).get(name)));
            asks |= !request.is_zero() || !limit.is_zero();
            is_guaranteed &= !limit.is_zero() && request == limit;
        }
    }
    match (asks, is_guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

pub(super) fn request_the_limits(resources: &mut Value) {
    fill(resources, "requests", resources.get("limits").map().clone());
}

fn is_pod_level(name: &str) -> bool {
    name == "cpu" || name == "memory" || name.starts_with(HUGE_PAGES)
}

pub(super) fn pod_level_defaults(spec: &mut Value) {
    if spec.at("resources.limits").is_null() && spec.at("resources.requests").is_null() {
        return;
    }
    let (limits, requests) = (total(spec, "limits"), total(spec, "requests"));
    let resources = spec.at_mut("resources");
    let is_implied = |name: &str| name.starts_with(HUGE_PAGES) && resources.get("requests").get(name).is_null();
    let huge_pages = limits.into_iter().filter(|(name, _)| is_implied(name)).collect();
    fill(resources, "limits", huge_pages);
    if resources.get("limits").is_set() {
        fill(
            resources,
            "requests",
            requests.into_iter().filter(|(name, _)| name == "cpu" || name == "memory").collect(),
        );
        let limits = resources.get("limits").map().iter().filter(|(name, _)| is_pod_level(name)).cloned().collect();
        fill(resources, "requests", limits);
    }
}

/// Checks a Pod's `resourceClaims`, and returns the names that its containers can use.
pub(super) fn claim_names(spec: Field<'_>) -> BTreeSet<&str> {
    const SOURCES: &[&str] = &["resourceClaimName", "resourceClaimTemplateName"];
    let mut names = BTreeSet::new();
    spec.with_each("resourceClaims", |claim| {
        match claim.at("name").required() {
            Some(name) if !names.insert(name.str()) => name.duplicate(),
            name => _ = name.map(|name| name.must_be(names::dns_label)),
        }
        let sources = claim.those_given(SOURCES).inspect(|name| _ = name.must_be(names::dns_subdomain)).count();
        claim.invalid_if(sources == 0, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`");
        claim.invalid_if(
            sources > 1,
            "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified",
        );
    });
    names
}

pub(super) fn validate_container(container: Field<'_>, pod: &Surroundings<'_>) {
    if let Some(given) = container.at("resources").non_empty() {
        resources::requirements(given, |list| resources::keys(list, resources::container_name));
        given.with("claims", |claims| used_claims(claims, pod.claims));
    }
    container.with("resizePolicy", |policies| resize_policies(policies, pod.spec));
}

fn used_claims(claims: Field<'_>, known: &BTreeSet<&str>) {
    let mut used: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for claim in claims.each() {
        let (name, request) = (claim.value().get("name").str(), claim.value().get("request").str());
        if name.is_empty() {
            claim.missing("");
            continue;
        }
        // A use without a request takes the whole claim.
        let requests = used.entry(name).or_default();
        if requests.contains("") || (request.is_empty() && !requests.is_empty()) {
            claim.duplicate_as(quote(name));
        } else if !requests.insert(request) {
            claim.duplicate_as(quote(&format!("{name}/{request}")));
        }
        claim.with("request", |request| request.must_be(names::dns_label));
        if !known.contains(name) {
            let choices = if known.is_empty() { " which is empty".into() } else { format!(": {}", sample(known)) };
            let detail = format_args!("must be one of the names in pod.spec.resourceClaims{choices}");
            claim.fault("FieldValueNotFound", format_args!("Not found: {}", quote(name)), detail);
        }
    }
}

/// The first names, so that many faults about many names cannot make a huge answer.
fn sample(names: &BTreeSet<&str>) -> String {
    names.iter().take(32).copied().collect::<Vec<_>>().join(", ")
}

/// The real server leaves the index and the field out of most of these paths.
fn resize_policies(policies: Field<'_>, spec: &Value) {
    policies.repeats("resourceName").for_each(|policy| policy.duplicate_as(policy.get("resourceName")));
    for policy in policies.value().items() {
        let restart = policies.holding(policy.get("restartPolicy"));
        policies.holding(policy.get("resourceName")).required_one_of(&["cpu", "memory"]);
        restart.required_one_of(&["NotRequired", "RestartContainer"]);
        restart.invalid_if(
            spec.get("restartPolicy") == "Never" && restart.str() != "NotRequired",
            "must be 'NotRequired' when `restartPolicy` is 'Never'",
        );
    }
}

pub(super) fn validate_pod_level(spec: Field<'_>, claims: &BTreeSet<&str>) {
    let Some(whole) = spec.given("resources") else { return };
    if spec.value().at("os.name") == "windows" {
        return whole.forbidden("may not be set for a windows pod");
    }
    whole.forbids(&["claims"], "claims may not be set for Resources at pod-level");
    whole.with("claims", |used| used_claims(used, claims));
    resources::requirements(whole, |list| {
        resources::keys(list, resources::name);
        for name in list.map().keys().filter(|name| !is_pod_level(name) && resources::name(name).is_empty()) {
            list.key(name).holding(&name.into()).unsupported(&["cpu", HUGE_PAGES, "memory"]);
        }
    });
    for side in ["requests", "limits"] {
        let totals =
            total(&spec, side).into_iter().filter(|(name, _)| side == "requests" || name.starts_with(HUGE_PAGES));
        for (name, needed) in totals {
            let amount = whole.at(side).key(&name);
            amount.invalid_if(
                amount.is_set() && Quantity::of(&amount) < needed,
                format_args!("must be greater than or equal to aggregate container {side} of {needed}"),
            );
        }
    }
    for (index, container) in spec.get("containers").items().iter().enumerate() {
        for (name, limit) in container.at("resources.limits").map() {
            let most = whole.get("limits").get(name);
            whole.at("containers").index(index).key(name).at("limits").holding(limit).invalid_if(
                most.is_set() && Quantity::of(limit) > Quantity::of(most),
                format_args!("must be less than or equal to pod limits of {}", most.str()),
            );
        }
    }
}
