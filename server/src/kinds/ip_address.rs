//! IPAddress and ServiceCIDR: the addresses that Services hold, and the ranges that they come from.

use std::{net::IpAddr, sync::Arc};

use super::{Cell, Column, Part, Rules, column::joined};
use crate::{
    Cluster, Value, clock,
    store::Stored,
    validation::{Field, names, network, network::Cidr},
    value,
};

pub(crate) const COLLECTION: &str = "ipaddresses.networking.k8s.io";
/// A Service claims each of its cluster IPs under this prefix.
pub(crate) const TOKEN_PREFIX: &str = "ip/";
const MANAGED_BY: &str = "ipaddress.kubernetes.io/managed-by";
const ALLOCATOR: &str = "ipallocator.k8s.io";

pub(super) static ADDRESS: Rules = Rules {
    name: network::canonical_ip,
    validate: validate_address,
    columns: &[
        Column::NAME,
        Column::string("ParentRef", Cell::Computed(|address, _| parent(address.at("spec.parentRef")))),
        Column::string("", Cell::Since("metadata.creationTimestamp")),
    ],
    bootstrap: |cluster| {
        Vec::from_iter(
            service_ranges(cluster).first().map(|range| record(&range.nth(1).to_string(), ("default", "kubernetes"))),
        )
    },
    ..Rules::PLAIN
};

pub(super) static RANGE: Rules = Rules {
    creates_with_status: true,
    validate: validate_ranges,
    status: Part { only: &["status"], ..Part::STATUS },
    columns: &[Column::NAME, Column::string("CIDRs", Cell::Joined("spec.cidrs", "")), Column::AGE],
    bootstrap: default_range,
    ..Rules::PLAIN
};

/// The ranges that the cluster was started with: the primary family's, and perhaps the other's after a comma.
pub(super) fn service_ranges(cluster: &Cluster) -> Vec<Cidr> {
    cluster.options().service_range.split(',').filter_map(Cidr::parse).map(Cidr::masked).collect()
}

/// The ranges of every ServiceCIDR that is not on its way out.
pub(super) fn declared_ranges(cluster: &Cluster) -> Vec<Cidr> {
    let objects = cluster.values("servicecidrs.networking.k8s.io", "");
    let ranges =
        objects.iter().filter(|object| !object.is_terminating()).flat_map(|object| object.at("spec.cidrs").items());
    ranges.filter_map(|range| Cidr::parse(range.str())).collect()
}

/// The IPAddress that says which Service holds an address.
pub(crate) fn record(address: &str, (namespace, name): (&str, &str)) -> Value {
    let family = network::parse_ip(address).map(network::family);
    value!({
        "metadata": {"name": address, "labels": {"ipaddress.kubernetes.io/ip-family": family, MANAGED_BY: ALLOCATOR}},
        "spec": {"parentRef": {"resource": "services", "namespace": namespace, "name": name}},
    })
}

/// Whether a Service holds an address, or a client has reserved it with an IPAddress of its own.
pub(super) fn is_taken(cluster: &Cluster, address: IpAddr) -> bool {
    let address = address.to_string();
    let is_foreign = |record: Arc<Stored>| record.labels.get(MANAGED_BY).is_none_or(|manager| manager != ALLOCATOR);
    cluster.is_indexed(&format!("{TOKEN_PREFIX}{address}"))
        || cluster.get(COLLECTION, "", &address).is_some_and(is_foreign)
}

fn validate_address(address: Field<'_>) {
    let parent = address.at("spec.parentRef").immutable();
    if parent.is_null() {
        return parent.missing("");
    }
    parent.at("group").may_be(names::dns_subdomain);
    parent.at("resource").required_as(names::path_segment);
    parent.at("name").required_as(names::path_segment);
    parent.at("namespace").may_be(names::path_segment);
}

fn validate_ranges(object: Field<'_>) {
    let ranges = object.at("spec.cidrs");
    let (before, after) = (ranges.old().items().len(), ranges.items().len());
    // An update may add the range of the other family, and no more.
    if before == after || (before, after) == (1, 2) {
        ranges.each().take(before).for_each(|range| _ = range.immutable());
    } else {
        ranges.immutable();
    }
    if object.is_update() && (before, after) != (1, 2) {
        return;
    }
    let is_ipv4 = |range: &Value| Cidr::parse(range.str()).map(|range| range.address.is_ipv4());
    match ranges.items() {
        [] => return ranges.missing("at least one CIDR required"),
        [_] => {}
        [first, second] => {
            let is_one_family = is_ipv4(first).is_some() && is_ipv4(first) == is_ipv4(second);
            ranges.invalid_if(
                is_one_family,
                "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64",
            );
        }
        _ => return ranges.invalid("may only hold up to 2 values"),
    }
    ranges.all_must_be(network::canonical_cidr);
}

fn default_range(cluster: &Cluster) -> Vec<Value> {
    let ranges: Value = service_ranges(cluster).iter().map(Cidr::to_string).collect();
    let (now, message) = (clock::format(cluster.now()), "Kubernetes default Service CIDR is ready");
    let ready = value!({"type": "Ready", "status": "True", "lastTransitionTime": now, "message": message});
    vec![value!({"metadata": {"name": "kubernetes"}, "spec": {"cidrs": ranges}, "status": {"conditions": [ready]}})]
}

fn parent(parent: &Value) -> Value {
    let resource =
        ["resource", "group"].iter().filter_map(|part| parent.get(part).as_str()).collect::<Vec<_>>().join(".");
    let parts = [
        Some(resource.to_lowercase()),
        parent.get("namespace").as_str().map(Into::into),
        Some(parent.get("name").str().into()),
    ];
    joined([parts.into_iter().flatten().collect::<Vec<_>>().join("/")], "<none>")
}
