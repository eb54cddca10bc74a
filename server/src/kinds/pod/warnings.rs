//! What is valid in a pod spec, but probably not what its author meant.

use std::collections::BTreeMap;

use super::{
    annotations, each_container,
    placement::{PREFERRED, REQUIRED, each_pod_term},
};
use crate::{
    go::quote,
    kinds::volume,
    validation::{Field, names, network, resources, scheduling},
};

/// How many earlier ports of its number one port is compared with, which keeps the answer to a hostile spec small.
const MAX_PORT_CLASHES: usize = 16;

/// Takes a Pod or a template.
pub(super) fn warn(pod: Field<'_>) {
    let spec = pod.at("spec");
    placement(spec);
    pod.with("metadata.annotations", |given| annotations::warn(given, &spec));
    spec.with_each("volumes", volume::warn);
    spec.with_each("dnsConfig.nameservers", network::warn_of_odd_ip);
    spec.with("hostAliases", |aliases| {
        repeats(aliases, "ip");
        aliases.each().for_each(|alias| network::warn_of_odd_ip(alias.at("ip")));
    });
    spec.with("imagePullSecrets", |secrets| {
        repeats(secrets, "name");
        secrets
            .each()
            .filter(|secret| secret.is_empty())
            .for_each(|secret| secret.at("name").warn("invalid empty name \"\""));
    });
    each_container(spec, |container| {
        resources::warn_of_fractional_bytes(container.at("resources"), &["memory", "ephemeral-storage"]);
        container.with("env", hidden_variables);
    });
    ports(spec);
    if spec.get("terminationGracePeriodSeconds").int() < 0 {
        spec.at("terminationGracePeriodSeconds")
            .warn("must be >= 0; negative values are invalid and will be treated as 1");
    }
}

fn repeats(list: Field<'_>, key: &'static str) {
    for value in list.repeats(key).map(|item| item.at(key)) {
        value.warn(format_args!("duplicate {key} {}", quote(value.str())));
    }
}

fn placement(spec: Field<'_>) {
    spec.with("nodeSelector", |selector| {
        for (key, value) in selector.entries() {
            if let Some(advice) = scheduling::label_deprecation(key) {
                value.warn(advice);
            }
        }
    });
    spec.with("affinity.nodeAffinity", |affinity| {
        affinity.at(REQUIRED).with_each("nodeSelectorTerms", scheduling::warn_of_term);
        affinity.with_each(PREFERRED, |preferred| {
            scheduling::warn_of_term(preferred.at("preference"));
            preferred
                .with_each("preference.matchExpressions", |requirement| requirement.with_each("values", label_value))
        })
    });
    spec.with_each("topologySpreadConstraints", |constraint| {
        scheduling::warn_of_label(constraint.at("topologyKey"));
        null_selector(constraint);
    });
    each_pod_term(spec, null_selector);
}

fn label_value(value: Field<'_>) {
    names::label_value(value.str())
        .iter()
        .for_each(|fault| value.warn(format_args!("{} is invalid, {fault}", value.str())));
}

fn null_selector(term: Field<'_>) {
    let selector = term.at("labelSelector");
    selector.warn_if(selector.is_null(), "a null labelSelector results in matching no pod");
}

/// A variable may be set twice if the later value builds on the earlier one.
fn hidden_variables(variables: Field<'_>) {
    for variable in variables.repeats("name") {
        let (name, text) = (variable.get("name").str(), variable.get("value").str());
        let reference = format!("$({name})");
        variable.warn_if(
            text == reference || !text.contains(&reference),
            format_args!("hides previous definition of {}, which may be dropped when using apply", quote(name)),
        );
    }
}

fn ports(spec: Field<'_>) {
    let mut by_number: BTreeMap<(i64, &str), Vec<Field<'_>>> = BTreeMap::new();
    let mut by_name = BTreeMap::new();
    each_container(spec, |container| {
        container.with_each("ports", |port| {
            let text = |name| port.value().get(name).str();
            let (number, on_host) = (port.get("containerPort").int(), port.get("hostPort").int());
            if on_host == 0 && !text("hostIP").is_empty() {
                let [name, protocol, address] = ["name", "protocol", "hostIP"].map(text);
                port.warn(format_args!(
                    "hostIP set without hostPort: {{Name:{name} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}}}"
                ));
            }
            let earlier = by_number.entry((number, text("protocol"))).or_default();
            earlier.iter().take(MAX_PORT_CLASHES).for_each(|other| clash(port, *other));
            earlier.push(port);
            if let Some(first) = by_name.get(text("name")).copied().map(Field::path) {
                port.warn(format_args!(
                    "duplicate port name {} with {first}, services and probes that select ports by name will use {first}",
                    quote(text("name"))
                ));
            } else if !text("name").is_empty() {
                by_name.insert(text("name"), port);
            }
        })
    });
}

/// Compares two ports that have one number and one protocol.
fn clash(port: Field<'_>, other: Field<'_>) {
    let agree_on = |name| port.get(name) == other.get(name);
    let one_lacks = |name| port.get(name).is_null() != other.get(name).is_null();
    let sort = match (agree_on("hostIP"), agree_on("hostPort")) {
        (true, true) => "duplicate",
        _ if one_lacks("hostPort") => "overlapping",
        (false, true) if one_lacks("hostIP") => "dangerously ambiguous",
        _ => return,
    };
    port.warn(format_args!("{sort} port definition with {}", other.path()));
}
