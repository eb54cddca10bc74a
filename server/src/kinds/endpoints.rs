//! Endpoints and EndpointSlice.

use std::net::IpAddr;

use super::{Cell, Column, Generation, Rules, column::abridged};
use crate::{
    Result, Value,
    validation::{Field, names, network},
    verbs::Call,
};

pub(super) static ENDPOINTS: Rules = Rules {
    creates_on_update: true,
    deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
    defaults: |endpoints| {
        let ports = endpoints.items_mut("subsets").iter_mut().flat_map(|subset| subset.items_mut("ports"));
        ports.for_each(|port| _ = port.or_set("protocol", "TCP"));
    },
    validate: |endpoints| endpoints.at("subsets").each().for_each(subset),
    columns: &[
        Column::NAME,
        Column::string("Endpoints", Cell::Computed(|endpoints, _| targets(endpoints))),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

pub(super) static SLICE: Rules = Rules {
    generation: Generation::Tracks(&["addressType", "endpoints", "ports", "metadata.labels"]),
    defaults: |slice| {
        slice.items_mut("ports").iter_mut().for_each(|port| _ = port.or_set("name", "").or_set("protocol", "TCP"))
    },
    prepare: drop_topology,
    validate: validate_slice,
    columns: &[
        Column::NAME,
        Column::string("AddressType", Cell::Text("addressType", "")),
        Column::string(
            "Ports",
            Cell::Computed(|slice, _| abridged(slice.get("ports").items().iter().map(slice_port), "<unset>")),
        ),
        Column::string("Endpoints", Cell::Computed(|slice, _| slice_addresses(slice))),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn subset(subset: Field<'_>) {
    let (ready, unready, ports) = (subset.at("addresses"), subset.at("notReadyAddresses"), subset.at("ports"));
    subset.missing_if(ready.is_empty() && unready.is_empty(), "must specify `addresses` or `notReadyAddresses`");
    for address in ready.each().chain(unready.each()) {
        let ip = address.at("ip");
        routable_ip(ip.invalid_if(network::parse_ip(ip.str()).is_none(), "must be a valid IP address"));
        address.at("hostname").may_be(names::dns_label);
        address.at("nodeName").may_be(names::dns_subdomain);
    }
    ports.each().for_each(|entry| port(entry, ports.items().len()));
}

/// One of the `count` ports of a Service or a subset.
pub(super) fn port(port: Field<'_>, count: usize) {
    port.at("name").missing_if(count > 1 && port.get("name").is_null(), "").may_be(names::dns_label);
    network::port_number(port.at("port"));
    port.at("protocol").one_of(network::PROTOCOLS);
    port.at("appProtocol").may_be(names::qualified_name);
}

/// An address that means the same on every node.
pub(super) fn routable_ip(field: Field<'_>) {
    let Some(address) = network::parse_ip(field.must_be(network::ip).str()) else { return };
    let (is_link_local, is_local_multicast) = match address {
        IpAddr::V4(address) => (address.is_link_local(), matches!(address.octets(), [224, 0, 0, _])),
        IpAddr::V6(address) => (address.is_unicast_link_local(), address.segments()[0] & 0xff0f == 0xff02),
    };
    field.invalid_if(address.is_unspecified(), format_args!("may not be unspecified ({})", field.str()));
    field.invalid_if(address.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)");
    field.invalid_if(is_link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    field.invalid_if(is_local_multicast, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)");
    network::warn_of_odd_ip(field);
}

/// `deprecatedTopology` could be written through v1beta1 alone.
fn drop_topology(slice: &mut Value, _: &Value, _: &Call<'_>) -> Result<()> {
    slice.items_mut("endpoints").iter_mut().for_each(|endpoint| _ = endpoint.remove("deprecatedTopology"));
    Ok(())
}

fn validate_slice(slice: Field<'_>) {
    let family = slice.at("addressType").immutable();
    family.required().map(Field::enumerated);
    if family.str() == "FQDN" {
        family.warn_plainly("spec.addressType: FQDN endpoints are deprecated");
    }
    slice.at("endpoints").each_of_at_most(1000).for_each(|entry| endpoint(entry, family.str()));
    for port in slice.at("ports").unique_by("name").each_of_at_most(20_000) {
        port.at("name").non_empty().map(|name| name.must_be(names::dns_label));
        port.at("protocol").one_of(network::PROTOCOLS);
        port.at("appProtocol").may_be(names::qualified_name);
    }
}

fn endpoint(endpoint: Field<'_>, family: &str) {
    let addresses = endpoint.at("addresses").max_items(100);
    addresses.needed("must contain at least 1 address");
    for address in addresses.each() {
        match family {
            "FQDN" => _ = address.required_as(names::domain_name),
            "IPv6" if !network::canonical_ip(address.str()).is_empty() => _ = address.must_be(network::canonical_ip),
            "IPv4" | "IPv6" => {
                let is_other = network::parse_ip(address.str()).is_some_and(|found| network::family(found) != family);
                addresses.holding(&address).invalid_if(is_other, format_args!("must be an {family} address"));
                routable_ip(address);
            }
            _ => {}
        }
    }
    endpoint.at("nodeName").may_be(names::dns_subdomain);
    endpoint.at("hostname").may_be(names::dns_label);
    for (path, form) in
        [("hints.forZones", names::label_value as names::Check), ("hints.forNodes", names::dns_subdomain)]
    {
        let hints = endpoint.at(path).max_items(8);
        if hints.items().len() <= 8 {
            hints.unique_by("name").each().for_each(|hint| _ = hint.at("name").must_be(form));
        }
    }
}

fn targets(endpoints: &Value) -> Value {
    let subsets = endpoints.get("subsets").items();
    let targets = subsets.iter().flat_map(|subset| {
        let ports = subset.get("ports").items();
        let ports = if ports.is_empty() { std::slice::from_ref(&crate::value::NULL) } else { ports };
        ports.iter().flat_map(|port| subset.get("addresses").items().iter().map(move |address| Target(address, port)))
    });
    abridged(targets, if subsets.is_empty() { "<none>" } else { "" })
}

/// An address and a port, which may be null.
struct Target<'a>(&'a Value, &'a Value);

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.0.get("ip").str(), self.1.get("port")) {
            (ip, Value::Null) => write!(formatter, "{ip}"),
            (ip, port) if ip.contains(':') => write!(formatter, "[{ip}]:{port}"),
            (ip, port) => write!(formatter, "{ip}:{port}"),
        }
    }
}

fn slice_port(port: &Value) -> String {
    port.get("port").as_int().map_or_else(|| port.get("name").str().into(), |number| number.to_string())
}

fn slice_addresses(slice: &Value) -> Value {
    let addresses = slice.get("endpoints").items().iter().flat_map(|endpoint| endpoint.get("addresses").items());
    abridged(addresses.map(Value::str), "<unset>")
}
