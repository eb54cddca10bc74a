//! NetworkPolicy.

use super::{Cell, Column, Generation, Rules};
use crate::{
    Value,
    validation::{Field, labels, network, network::Cidr},
    value,
};

/// Each list of rules, and the field of a rule that holds its peers.
const DIRECTIONS: [(&str, &str); 2] = [("spec.ingress", "from"), ("spec.egress", "to")];

pub(super) static RULES: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    defaults,
    validate: |policy| policy.twice_on_update(validate),
    columns: &[Column::NAME, Column::string("Pod-Selector", Cell::Selector("spec.podSelector")), Column::AGE],
    ..Rules::PLAIN
};

fn defaults(policy: &mut Value) {
    for (rules, _) in DIRECTIONS {
        let ports = policy.items_mut(rules).iter_mut().flat_map(|rule| rule.items_mut("ports"));
        ports.for_each(|port| _ = port.or_set("protocol", "TCP"));
    }
    let types = if policy.at("spec.egress").is_set() { value!(["Ingress", "Egress"]) } else { value!(["Ingress"]) };
    policy.or_set("spec.policyTypes", types);
}

fn validate(policy: Field<'_>) {
    labels::selector(policy.at("spec.podSelector"));
    for (rules, peers) in DIRECTIONS {
        for rule in policy.at(rules).each() {
            rule.at("ports").each().for_each(port);
            rule.at(peers).each().for_each(peer);
        }
    }
    match policy.at("spec.policyTypes") {
        types if types.items().len() > 2 => types.invalid("may not specify more than two policyTypes"),
        types => types.each().for_each(|sort| _ = sort.one_of(&["Ingress", "Egress"])),
    }
}

fn port(entry: Field<'_>) {
    entry.at("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    let (first, last) = (entry.at("port"), entry.at("endPort"));
    first.present().map(network::port_number_or_name);
    match first.value() {
        _ if last.is_null() => {}
        Value::Null => last.invalid("may not be specified when `port` is not specified"),
        Value::Int(number) => {
            last.invalid_as_if(last.int() < *number, number, "must be greater than or equal to `port`");
            network::port_number(last);
        }
        _ => last.invalid("may not be specified when `port` is non-numeric"),
    }
}

fn peer(peer: Field<'_>) {
    labels::selector(peer.at("podSelector"));
    labels::selector(peer.at("namespaceSelector"));
    peer.needed("must specify a peer");
    let Some(block) = peer.at("ipBlock").present() else { return };
    peer.forbidden_if(peer.map().len() > 1, "may not specify both ipBlock and another peer");
    let Some(whole) = block.at("cidr").required().and_then(range) else { return };
    for exception in block.at("except").each() {
        let is_outside =
            range(exception).is_some_and(|part| !whole.contains(part.nth(0)) || part.length <= whole.length);
        exception.invalid_if(is_outside, "must be a strict subset of `cidr`");
    }
}

fn range(field: Field<'_>) -> Option<Cidr> {
    network::warn_of_odd_cidr(field.must_be(network::cidr), field.str());
    Cidr::parse(field.str())
}
