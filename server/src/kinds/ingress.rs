//! Ingress and IngressClass.

use std::collections::BTreeSet;

use super::{
    Cell, Column, Generation, Part, Rules,
    column::{abridged, joined},
};
use crate::{
    Value,
    validation::{Field, names, network},
};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
const NOT_AN_ADDRESS: &str = "must be a DNS name, not an IP address";

pub(super) static INGRESS: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    validate,
    status: Part { validate: validate_balancer, ..Part::STATUS },
    columns: &[
        Column::NAME,
        Column::string("Class", Cell::Text("spec.ingressClassName", "<none>")),
        Column::string("Hosts", Cell::Computed(|ingress, _| hosts(ingress))),
        Column::string("Address", Cell::Computed(|ingress, _| joined(balancer_addresses(ingress), ""))),
        Column::string(
            "Ports",
            Cell::Computed(|ingress, _| if ingress.at("spec.tls").is_set() { "80, 443" } else { "80" }.into()),
        ),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

pub(super) static CLASS: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    defaults: |class| _ = class.existing("spec.parameters").map(|parameters| parameters.or_set("scope", "Cluster")),
    validate: validate_class,
    columns: &[
        Column::NAME,
        Column::string("Controller", Cell::Text("spec.controller", "")),
        Column::string("Parameters", Cell::Computed(|class, _| parameters(class.at("spec.parameters")))),
        Column::AGE,
    ],
    ..Rules::PLAIN
};

fn validate(ingress: Field<'_>) {
    let spec = ingress.at("spec");
    let is_idle = spec.get("rules").is_empty() && spec.get("defaultBackend").is_null();
    spec.invalid_as_if(is_idle, "null", "either `defaultBackend` or `rules` must be specified");
    spec.with("defaultBackend", backend);
    for rule in spec.at("rules").each() {
        let name = rule.at("host").may_be(host);
        name.invalid_if(network::parse_ip(name.str()).is_some(), NOT_AN_ADDRESS);
        if let Some(paths) = rule.at("http").present().and_then(|http| http.at("paths").required()) {
            paths.each().for_each(route);
        }
    }
    for certificate in spec.at("tls").each() {
        certificate.at("hosts").all_must_be(host);
        certificate.at("secretName").may_be(names::dns_subdomain);
    }
    let class = spec.at("ingressClassName").may_be(names::dns_subdomain);
    let annotation = ingress.value().at("metadata.annotations").get(CLASS_ANNOTATION);
    match class.present() {
        _ if ingress.is_update() || annotation.is_null() => {}
        None => class.warn_plainly(format_args!(
            "annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"
        )),
        Some(class) => {
            let blamed = ingress.at("annotations").child(CLASS_ANNOTATION).holding(annotation);
            blamed.invalid_if(*class != *annotation, "must match `ingressClassName` when both are specified");
        }
    }
}

fn host(text: &str) -> Vec<String> {
    if !text.contains('*') {
        return names::dns_subdomain(text);
    }
    names::faults(text, 253, text.strip_prefix("*.").is_some_and(names::is_subdomain), || {
        names::pattern_message(
            "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist \
             of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character",
            r"\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
            &["*.example.com"],
        )
    })
}

fn route(route: Field<'_>) {
    let (sort, path) = (route.at("pathType"), route.at("path"));
    if sort.is_null() {
        return sort.missing("pathType must be specified");
    }
    let is_matched = matches!(sort.enumerated().str(), "Exact" | "Prefix");
    let needs_root = is_matched || sort.str() == "ImplementationSpecific" && path.is_set();
    path.invalid_if(needs_root && !path.str().starts_with('/'), "must be an absolute path");
    for part in ["//", "/./", "/../", "%2f", "%2F"] {
        path.invalid_if(is_matched && path.str().contains(part), format_args!("must not contain '{part}'"));
    }
    for end in ["/..", "/."] {
        path.invalid_if(is_matched && path.str().ends_with(end), format_args!("cannot end with '{end}'"));
    }
    backend(route.at("backend"));
}

fn backend(backend: Field<'_>) {
    match (backend.at("resource").present(), backend.at("service").present()) {
        (Some(_), Some(_)) => backend.invalid_as("\"\"", "cannot set both resource and service backends"),
        (None, None) => backend.invalid_as("\"\"", "resource or service backend is required"),
        (Some(resource), None) => reference(resource),
        (None, Some(service)) => {
            service.at("name").required_as(names::dns_1035_label);
            match (service.at("port.name").present(), service.at("port.number").present()) {
                (Some(_), Some(_)) => backend.invalid_as("\"\"", "cannot set both port name & port number"),
                (None, None) => backend.missing("port name or number is required"),
                (Some(port), None) | (None, Some(port)) => network::port_number_or_name(port),
            }
        }
    }
}

fn reference(reference: Field<'_>) {
    reference.at("apiGroup").may_be(names::dns_subdomain);
    reference.at("kind").required_as(names::path_segment);
    reference.at("name").required_as(names::path_segment);
}

/// The `status.loadBalancer` of an Ingress or a Service.
pub(super) fn validate_balancer(object: Field<'_>) {
    for entry in object.at("status.loadBalancer.ingress").each() {
        network::warn_of_odd_ip(entry.holding(&entry.at("ip").may_be(network::ip)));
        let name = entry.at("hostname").may_be(names::dns_subdomain);
        name.invalid_if(network::parse_ip(name.str()).is_some(), NOT_AN_ADDRESS);
    }
}

pub(super) fn balancer_addresses(object: &Value) -> BTreeSet<&str> {
    let entries = object.at("status.loadBalancer.ingress").items().iter();
    entries.filter_map(|entry| entry.get("ip").as_str().or(entry.get("hostname").as_str())).collect()
}

fn validate_class(class: Field<'_>) {
    class.at("spec.controller").immutable().max_bytes(250).required_as(names::domain_prefixed_path);
    let Some(parameters) = class.at("spec.parameters").present() else { return };
    reference(parameters);
    let namespace = parameters.at("namespace");
    match parameters.at("scope").one_of(&["Cluster", "Namespace"]).str() {
        "Namespace" => namespace
            .missing_if(namespace.is_null(), "`parameters.scope` is set to 'Namespace'")
            .may_be(names::dns_label),
        scope => {
            namespace.forbidden_if(scope == "Cluster" && namespace.is_set(), "`parameters.scope` is set to 'Cluster'")
        }
    };
}

/// Three hosts at most. The count of the rest takes in the rules that have none.
fn hosts(ingress: &Value) -> Value {
    let rules = ingress.at("spec.rules").items();
    let named: Vec<_> = rules
        .iter()
        .enumerate()
        .filter_map(|(index, rule)| Some((index, rule.get("host").as_str()?)))
        .take(3)
        .collect();
    let rest = named.get(2).filter(|(index, _)| index + 1 < rules.len()).map_or(0, |_| rules.len() - 3);
    abridged(named.iter().map(|(_, host)| *host).chain(std::iter::repeat_n("", rest)), "*")
}

fn parameters(reference: &Value) -> Value {
    let group = reference.get("apiGroup").as_str().map_or(String::new(), |group| format!(".{group}"));
    joined(
        reference.is_set().then(|| format!("{}{group}/{}", reference.get("kind").str(), reference.get("name").str())),
        "<none>",
    )
}
