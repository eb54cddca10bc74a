//! What a Service may say, once its addresses and node ports are assigned.

use std::collections::HashSet;

use super::{Spec, addresses};
use crate::{
    Value,
    kinds::{endpoints, ingress},
    validation::{Field, labels, names, network},
    value,
};

const ONLY_BALANCED: &str = "may only be used when `type` is 'LoadBalancer'";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";

pub(super) fn validate(service: Field<'_>) {
    let (spec, annotations) = (service.at("spec"), service.at("metadata.annotations"));
    let (mode, hints) = (annotations.key(TOPOLOGY_MODE), annotations.get(TOPOLOGY_HINTS));
    let detail = format_args!("must match annotations[{TOPOLOGY_HINTS}] when both are specified");
    mode.invalid_if(mode.is_set() && hints.is_set() && *mode != *hints, detail);
    spec.at("type").enumerated();
    labels::labels(spec.at("selector"));
    spec.at("externalIPs").each().for_each(endpoints::routable_ip);
    sort(spec);
    ports(spec);
    traffic(spec);
    balancer(spec, annotations.key("service.beta.kubernetes.io/load-balancer-source-ranges"));
    addresses::validate_update(spec);
    warn(spec, hints);
}

fn sort(spec: Field<'_>) {
    let facts = Spec(spec.value());
    if facts.has_node_ports() && facts.is_headless() {
        spec.at("clusterIPs").index(0).invalid(format_args!("may not be set to 'None' for {} services", facts.sort()));
    }
    if !facts.has_addresses() {
        for path in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.at(path).forbidden_if(spec.get(path).is_set(), "may not be set for ExternalName services");
        }
        let name = spec.at("externalName");
        name.holding(&name.str().strip_suffix('.').unwrap_or(name.str()).into()).required_as(names::dns_subdomain);
    }
}

fn ports(spec: Field<'_>) {
    let (facts, ports) = (Spec(spec.value()), spec.at("ports"));
    ports.missing_if(ports.is_empty() && facts.has_addresses() && !facts.is_headless(), "");
    ports.repeats("name").map(|port| port.at("name")).filter(|name| name.is_set()).for_each(Field::duplicate);
    let (mut numbers, mut node_ports) = (HashSet::new(), HashSet::new());
    for port in ports.each() {
        endpoints::port(port, ports.items().len());
        network::port_number_or_name(port.at("targetPort"));
        let (protocol, number, node_port) = (port.value().get("protocol"), port.get("port").int(), port.at("nodePort"));
        node_port.forbidden_if(
            node_port.is_set() && facts.sort() == "ClusterIP",
            "may not be used when `type` is 'ClusterIP'",
        );
        if node_port.is_set() && !node_ports.insert((protocol.str(), node_port.int())) {
            node_port.duplicate();
        }
        if !numbers.insert((protocol.str(), number)) {
            port.holding(&value!({"protocol": protocol, "port": number, "targetPort": 0})).duplicate();
        }
    }
}

fn traffic(spec: Field<'_>) {
    let facts = Spec(spec.value());
    if spec.at("sessionAffinity").enumerated().str() == "ClientIP" {
        let timeout = spec.at("sessionAffinityConfig.clientIP.timeoutSeconds");
        timeout.invalid_if(!(1..=86400).contains(&timeout.int()), "must be greater than 0 and less than 86400");
    }
    match spec.at("externalTrafficPolicy") {
        policy if facts.is_external() => policy.enumerated(),
        policy => policy.invalid_if(policy.is_set(), "may only be set for externally-accessible services"),
    };
    spec.with("internalTrafficPolicy", Field::enumerated);
    spec.at("trafficDistribution").may_be_one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
    let health_check = spec.at("healthCheckNodePort");
    if !facts.has_health_check() {
        let detail = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
        health_check.invalid_if(health_check.is_set(), detail);
    } else {
        network::port_number(
            health_check
                .forbidden_if(Spec(spec.old()).has_health_check() && health_check.is_changed(), "field is immutable"),
        );
    }
}

fn balancer(spec: Field<'_>, annotation: Field<'_>) {
    let is_balanced = Spec(spec.value()).is_balanced();
    // The real server blames this field by its Go name.
    let ranges = spec.aliased("loadBalancerSourceRanges", "LoadBalancerSourceRanges");
    let (source, class) = (if ranges.is_set() { ranges } else { annotation }, spec.at("loadBalancerClass"));
    for field in [source, spec.at("allocateLoadBalancerNodePorts"), class] {
        field.forbidden_if(field.is_set() && !is_balanced, ONLY_BALANCED);
    }
    let range = |field: Field<'_>, text: &str| _ = field.holding(&text.trim().into()).must_be(network::cidr);
    ranges.each().for_each(|item| range(item, item.str()));
    if !source.str().trim().is_empty() {
        source.str().split(',').for_each(|text| range(source, text));
    }
    if is_balanced {
        class.may_be(names::qualified_name);
        class.invalid_if(Spec(spec.old()).is_balanced() && class.is_changed(), "may not change once set");
    }
}

fn warn(spec: Field<'_>, hints: &Value) {
    let (facts, has) = (Spec(spec.value()), |path| spec.get(path).is_set());
    if hints.is_set() {
        spec.warn_plainly(format_args!(
            "annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"
        ));
    }
    spec.at("clusterIPs").each().chain([spec.at("loadBalancerIP")]).for_each(network::warn_of_odd_ip);
    spec.at("loadBalancerSourceRanges").each().for_each(|range| network::warn_of_odd_cidr(range, range.str()));
    let ignored = [
        (facts.is_headless() && has("loadBalancerIP"), "spec.loadBalancerIP is ignored for headless services"),
        (facts.is_headless() && has("externalIPs"), "spec.externalIPs is ignored for headless services"),
        (
            facts.is_headless() && spec.get("sessionAffinity") != "None",
            "spec.SessionAffinity is ignored for headless services",
        ),
        (
            !facts.has_addresses() && has("externalIPs"),
            "spec.externalIPs is ignored when spec.type is \"ExternalName\"",
        ),
        (
            facts.has_addresses() && has("externalName"),
            "spec.externalName is ignored when spec.type is not \"ExternalName\"",
        ),
    ];
    ignored.iter().filter(|(applies, _)| *applies).for_each(|(_, text)| spec.warn_plainly(text));
}

pub(super) fn validate_status(service: Field<'_>) {
    let entries = service.at("status.loadBalancer.ingress");
    if entries.is_set() && !Spec::of(&service).is_balanced() {
        return entries.forbidden("may only be used when `spec.type` is 'LoadBalancer'");
    }
    ingress::validate_balancer(service);
    for entry in entries.each() {
        match entry.at("ipMode") {
            mode if entry.get("ip").is_null() => {
                mode.forbidden_if(mode.is_set(), "may not be specified when `ip` is not set")
            }
            mode => mode.one_of(&["Proxy", "VIP"]),
        };
    }
}
