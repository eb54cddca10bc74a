//! The names and amounts of compute resources.

use super::{Field, names};
use crate::{Map, Value, go::quote, quantity::Quantity};

pub(crate) const HUGE_PAGES: &str = "hugepages-";
const OF_CONTAINERS: &[&str] = &["cpu", "memory", "ephemeral-storage"];
/// The objects that a quota can count by a bare name.
const COUNTED: &[&str] = &[
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

/// Whether Kubernetes itself defines a resource.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether a resource is a third party's, such as `example.com/gpu`.
pub(crate) fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether a request may be less than its limit.
pub(crate) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !name.starts_with(HUGE_PAGES)
}

/// Whether a quota knows a name that has no domain.
pub(crate) fn is_standard_for_quota(name: &str) -> bool {
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    OF_CONTAINERS.contains(&name.strip_prefix("limits.").unwrap_or(requested))
        || requested.starts_with(HUGE_PAGES)
        || name == "requests.storage"
        || COUNTED.contains(&name)
}

/// Adds the amounts that the list under the key `side` lacks.
pub(crate) fn fill(resources: &mut Value, side: &str, amounts: Map) {
    let given = resources.get(side).map();
    if amounts.keys().any(|name| !given.contains_key(name)) {
        let all: Map = amounts.iter().chain(given).cloned().collect();
        resources.set(side, all);
    }
}

/// The name of any resource.
pub(crate) fn name(text: &str) -> Vec<String> {
    let faults = names::qualified_name(text);
    let is_known = text.contains('/') || text == "storage" || is_standard_for_quota(text);
    if faults.is_empty() {
        names::unless(is_known, "must be a standard resource type or fully qualified")
    } else {
        faults
    }
}

/// The name of something that a container can ask for.
pub(crate) fn container_name(text: &str) -> Vec<String> {
    if OF_CONTAINERS.contains(&text) {
        return Vec::new();
    }
    let more = match text.contains('/') {
        true => names::unless(is_native(text) || is_extended(text), "doesn't follow extended resource name standard"),
        false => names::unless(text.starts_with(HUGE_PAGES), "must be a standard resource for containers"),
    };
    [name(text), more].concat()
}

/// Checks the keys of a list of resources.
pub(crate) fn keys(list: Field<'_>, check: names::Check) {
    for name in list.map().keys() {
        check(name).iter().for_each(|fault| list.key(name).invalid_as(quote(name), fault));
    }
}

/// Checks the amounts of a list of resources: none is negative, and what is counted is whole.
pub(crate) fn amounts(list: Field<'_>) {
    list.entries().for_each(|(name, entry)| amount(entry, name));
}

/// One amount of the resource with this name.
pub(crate) fn amount(amount: Field<'_>, name: &str) {
    let quantity = Quantity::of(&amount);
    amount.invalid_if(quantity.is_negative(), "must be greater than or equal to 0");
    let is_counted = || COUNTED.contains(&name) || is_extended(name);
    amount.invalid_if(!quantity.is_whole() && is_counted(), "must be an integer");
}

/// Refuses a negative amount in the words that volumes use.
pub(crate) fn valid_quantity(blamed: Field<'_>, amount: &Value) {
    let quantity = Quantity::of(amount);
    if quantity.is_negative() {
        blamed.invalid_as(quantity.units(), "must be a valid resource quantity");
    }
}

pub(crate) fn positive(amount: Field<'_>, detail: &str) {
    amount.invalid_if(Quantity::of(&amount) <= Quantity::default(), detail);
}

/// The `requests` and `limits` of a container or a Pod. `check_keys` knows which resources it can have.
pub(crate) fn requirements(resources: Field<'_>, check_keys: fn(Field<'_>)) {
    let (mut has_huge_pages, mut has_cpu_or_memory) = (false, false);
    for list in resources.those_given(&["limits", "requests"]) {
        check_keys(list);
        amounts(list);
        for name in list.map().keys() {
            has_cpu_or_memory |= name == "cpu" || name == "memory";
            if let Some(size) = name.strip_prefix(HUGE_PAGES) {
                has_huge_pages = true;
                whole_pages(list.key(name), size);
            }
        }
    }
    resources.with("requests", |requests| within_limits(resources, requests));
    resources.forbidden_if(has_huge_pages && !has_cpu_or_memory, "HugePages require cpu or memory");
}

fn whole_pages(amount: Field<'_>, size: &str) {
    let page = size.parse::<Quantity>().ok().filter(|page| page.is_whole() && page.units() > 0);
    amount.invalid_if(
        page.is_none_or(|page| Quantity::of(&amount).units() % page.units() != 0),
        format_args!("{} is not positive integer multiple of {HUGE_PAGES}{size}", amount.str()),
    );
}

fn within_limits(resources: Field<'_>, requests: Field<'_>) {
    for (name, request) in requests.value().map() {
        let (request, limit) = (requests.holding(request), resources.get("limits").get(name));
        match (
            limit.as_str().map(|text| (text, Quantity::of(&request).cmp(&Quantity::of(limit)))),
            can_overcommit(name),
        ) {
            (None, false) => resources.at("limits").missing("Limit must be set for non overcommitable resources"),
            (Some((limit, order)), false) if order.is_ne() => {
                request.invalid_as(quote(request.str()), format_args!("must be equal to {name} limit of {limit}"));
            }
            (Some((limit, order)), true) if order.is_gt() => {
                let detail = format_args!("must be less than or equal to {name} limit of {limit}");
                request.invalid_as(quote(request.str()), detail);
            }
            _ => {}
        }
    }
}

/// What a runtime adds to each Pod. It is blamed as if it were `limits` under `blamed`.
pub(crate) fn overhead(blamed: Field<'_>, amounts: &Value) {
    requirements(blamed.holding(&crate::value!({"limits": amounts})), |list| keys(list, container_name));
}

/// Warns of fractions of a byte among `requests` and `limits`.
pub(crate) fn warn_of_fractional_bytes(resources: Field<'_>, names: &[&str]) {
    for list in resources.those_given(&["limits", "requests"]) {
        for name in names.iter().filter(|name| list.get(name).is_set() && !Quantity::of(list.get(name)).is_whole()) {
            let amount = list.key(name);
            amount.warn(format_args!("fractional byte value {} is invalid, must be an integer", quote(amount.str())));
        }
    }
}
