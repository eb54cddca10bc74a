//! A Service's cluster IPs and their families.

use std::net::IpAddr;

use super::{Spec, check, pick};
use crate::{
    ApiError, Result, Str, Value,
    kinds::ip_address::{TOKEN_PREFIX, declared_ranges, is_taken, service_ranges},
    validation::{
        Field,
        network::{self, Cidr, family, parse_ip},
    },
    value,
    verbs::Call,
};

const FAMILIES: [&str; 2] = ["IPv4", "IPv6"];
/// The lists that have an entry for each family, and what messages call an entry.
const LISTS: [(&str, &str, &str); 2] =
    [("clusterIPs", "cluster IP", "cluster IPs"), ("ipFamilies", "IP family", "IP families")];

pub(super) fn token(address: IpAddr) -> Str {
    smol_str::format_smolstr!("{TOKEN_PREFIX}{address}")
}

pub(super) fn held(service: &Value) -> impl Iterator<Item = IpAddr> {
    service.at("spec.clusterIPs").items().iter().filter_map(|address| parse_ip(address.str()))
}

/// Completes `clusterIP`, `clusterIPs`, `ipFamilies` and `ipFamilyPolicy`.
pub(super) fn assign(service: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    reconcile(service.at_mut("spec"), old.get("spec"));
    let spec = Spec::of(service);
    if !spec.has_addresses() {
        return Ok(());
    }
    // Nothing is allocated or selected for such a Service, so it can name any family.
    let is_unbound = spec.0.get("clusterIP") == "None" && spec.0.get("selector").is_empty();
    let policy = if is_unbound { "RequireDualStack" } else { "SingleStack" };
    service.or_set("spec.ipFamilyPolicy", old.at("spec.ipFamilyPolicy")).or_set("spec.ipFamilyPolicy", policy);
    check(service, old, call, validate_forms)?;

    let ranges = service_ranges(call.cluster);
    if ranges.is_empty() {
        return Err(ApiError::internal(format_args!(
            "kubefake's service range {:?} is not a CIDR",
            call.cluster.options().service_range
        )));
    }
    let configured: Vec<_> = ranges.iter().map(|range| family(range.address)).collect();
    release_secondary(service.at_mut("spec"), old.get("spec"));
    check(service, old, call, |spec| validate_policy(spec, &configured))?;
    let implied: Vec<_> = held(service).map(family).skip(service.at("spec.ipFamilies").items().len()).collect();
    implied.into_iter().for_each(|family| _ = service.push("spec.ipFamilies", family));
    if !is_unbound {
        check(service, old, call, |spec| validate_support(spec, &configured))?;
    }
    complete_families(service.at_mut("spec"), &configured, is_unbound);
    if service.at("spec.clusterIP") == "None" { Ok(()) } else { allocate(service, old, &ranges, call) }
}

/// Carries over what an update leaves out, and makes the list follow a client that knows only `clusterIP`.
fn reconcile(spec: &mut Value, old: &Value) {
    if Spec(spec).has_addresses() && Spec(old).has_addresses() {
        spec.or_set("clusterIP", old.get("clusterIP")).or_set("clusterIPs", old.get("clusterIPs"));
    }
    let (single, list) = (spec.get("clusterIP").clone(), spec.get("clusterIPs"));
    let is_new = single != *old.get("clusterIP");
    if list.is_null() && !is_new {
        spec.copy_from(old, "clusterIPs");
    } else if list == old.get("clusterIPs") && is_new {
        spec.set("clusterIPs", single.is_set().then(|| value!([single])));
    }
}

/// Going from dual-stack to `SingleStack` needs no more than the change of policy.
fn release_secondary(spec: &mut Value, old: &Value) {
    for (list, ..) in LISTS {
        if spec.get("ipFamilyPolicy") == "SingleStack"
            && spec.get(list) == old.get(list)
            && spec.get(list).items().len() > 1
        {
            spec.at_mut(list).list_mut().truncate(1);
        }
    }
}

fn complete_families(spec: &mut Value, configured: &[&str], is_unbound: bool) {
    spec.or_set("ipFamilies", value!([configured[0]]));
    if spec.get("ipFamilyPolicy") != "SingleStack" && (is_unbound || configured.len() > 1) {
        let other = FAMILIES.into_iter().find(|family| !spec.get("ipFamilies").contains(family));
        other.into_iter().for_each(|family| _ = spec.push("ipFamilies", family));
    }
}

fn validate_forms(spec: Field<'_>) {
    let (single, addresses, families) = (spec.at("clusterIP"), spec.at("clusterIPs"), spec.at("ipFamilies"));
    match addresses.items().first() {
        Some(_) if single.is_null() => addresses.invalid("must be empty when `clusterIP` is not specified"),
        Some(first) if *first != *single => addresses.invalid("first value must match `clusterIP`"),
        _ => {}
    }
    families.unique().each().for_each(|family| _ = family.one_of(&FAMILIES));
    spec.at("ipFamilyPolicy").enumerated();

    let faults = spec.fault_count();
    if addresses.index(0).value() == "None" {
        addresses.invalid_if(addresses.items().len() > 1, "'None' must be the first and only value");
    }
    addresses
        .each()
        .skip(usize::from(addresses.index(0).value() == "None"))
        .for_each(|address| _ = address.must_be(network::ip));
    let is_well_formed = spec.fault_count() == faults;
    addresses.invalid_if(addresses.items().len() > 2, "may only hold up to 2 values");
    if is_well_formed {
        let found: Vec<_> = addresses.each().filter_map(|address| parse_ip(address.str())).map(family).collect();
        addresses.invalid_if(
            found.len() > 1 && found.iter().all(|family| *family == found[0]),
            "may specify no more than one IP for each IP family",
        );
        for (index, (found, wanted)) in found.iter().zip(families.each().map(Field::str)).enumerate() {
            let detail = format_args!("expected an {wanted} value as indicated by `ipFamilies[{index}]`");
            addresses.index(index).invalid_if(FAMILIES.contains(&wanted) && *found != wanted, detail);
        }
    }
}

fn validate_policy(spec: Field<'_>, configured: &[&str]) {
    let policy = spec.at("ipFamilyPolicy");
    for (list, one, many) in LISTS {
        let (count, before) = (spec.get(list).items().len(), spec.old().get(list).items().len());
        match policy.str() {
            "SingleStack" => policy.invalid_if(
                count == 2,
                format_args!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {many} are specified"),
            ),
            _ => policy.invalid_if(
                count != 0 && count < before,
                format_args!("must be 'SingleStack' to release the secondary {one}"),
            ),
        };
    }
    let addresses = spec.at("clusterIPs");
    for address in addresses.each().skip(spec.get("ipFamilies").items().len()) {
        if let Some(family) = parse_ip(address.str()).map(family).filter(|family| !configured.contains(family)) {
            address.invalid_as(addresses.shown(), format_args!("{family} is not configured on this cluster"));
        }
    }
}

fn validate_support(spec: Field<'_>, configured: &[&str]) {
    let policy = spec.at("ipFamilyPolicy");
    policy.invalid_if(
        policy.str() == "RequireDualStack" && configured.len() < 2,
        "this cluster is not configured for dual-stack services",
    );
    for family in spec.at("ipFamilies").each() {
        family.invalid_if(!configured.contains(&family.str()), "not configured on this cluster");
    }
}

/// Gives each family an address. Those that the Service had already are for validation to judge.
fn allocate(service: &mut Value, old: &Value, ranges: &[Cidr], call: &Call<'_>) -> Result<()> {
    let families = service.at("spec.ipFamilies").clone();
    for (index, wanted) in families.items().iter().enumerate().skip(old.at("spec.clusterIPs").items().len()) {
        let Some(range) = ranges.iter().find(|range| family(range.address) == wanted.str()) else { continue };
        let asked = held(service).nth(index);
        match asked {
            Some(address) => {
                check(service, old, call, |spec| validate_request(spec.at("clusterIPs"), address, *range))?
            }
            None => _ = service.push("spec.clusterIPs", next_free(*range, call)?.to_string()),
        }
    }
    let primary = service.at("spec.clusterIPs").items().first().cloned();
    service.set("spec.clusterIP", primary);
    Ok(())
}

fn validate_request(addresses: Field<'_>, address: IpAddr, range: Cidr) {
    let call = addresses.call();
    let offers = |range: Cidr| (range.nth(1)..=range.nth(last_offset(range))).contains(&address);
    let why = if !offers(range) && !declared_ranges(call.cluster).into_iter().any(offers) {
        "the provided network does not match the current range"
    } else if !call.options.dry_run && is_taken(call.cluster, address) {
        "provided IP is already allocated"
    } else {
        return;
    };
    addresses.invalid(format_args!("failed to allocate IP {address}: {why}"));
}

/// IPv4 keeps its last address for broadcasts.
fn last_offset(range: Cidr) -> u128 {
    range.span().saturating_sub(range.address.is_ipv4().into())
}

fn next_free(range: Cidr, call: &Call<'_>) -> Result<IpAddr> {
    if call.options.dry_run {
        return Ok(range.nth(0));
    }
    let last = last_offset(range).clamp(1, u32::MAX.into()) as i64;
    let offset = pick(call, 1, last, ((last + 2) / 16).clamp(16, 256), |offset| {
        !is_taken(call.cluster, range.nth(offset as u128))
    });
    offset
        .map(|offset| range.nth(offset as u128))
        .ok_or_else(|| ApiError::internal("failed to allocate a serviceIP: range is full"))
}

/// What an update may do to the addresses and families: add a secondary one, or release it.
pub(super) fn validate_update(spec: Field<'_>) {
    let (before, after) = (Spec(spec.old()), Spec(spec.value()));
    if !before.has_addresses() || !after.has_addresses() {
        return;
    }
    for (list, one, _) in LISTS {
        let list = spec.at(list);
        let (had, has) = (list.old().items(), list.items());
        let is_exempt = match one {
            "IP family" => before.is_headless() || after.is_headless(),
            _ => before.is_headless() && after.is_headless(),
        };
        if is_exempt {
            continue;
        }
        for (index, _) in had.iter().zip(has).enumerate().filter(|(_, (had, has))| had != has) {
            list.index(index).invalid_as(list.shown(), "may not change once set");
        }
    }
}
