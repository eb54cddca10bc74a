//! Node.

use std::collections::{BTreeSet, HashSet};

use super::{Cell, Column, Part, Rules, column::joined};
use crate::{
    Value,
    selector::Selectable,
    validation::{Field, names, network, network::Cidr, resources},
    value,
};

pub(super) static RULES: Rules = Rules {
    creates_with_status: true,
    defaults,
    prepare: |node, _, _| {
        node.remove("spec.configSource");
        node.remove("status.config");
        Ok(())
    },
    validate,
    status: Part {
        prepare: |node, _, _| {
            node.remove("status.config");
            Ok(())
        },
        validate: validate_status,
        ..Part::STATUS
    },
    selectable: &[Selectable::or("spec.unschedulable", "false")],
    columns: &[
        Column::NAME,
        Column::string("Status", Cell::Computed(|node, _| state(node))),
        Column::string("Roles", Cell::Computed(|node, _| roles(node))),
        Column::AGE,
        Column::string("Version", Cell::Text("status.nodeInfo.kubeletVersion", "")),
        Column::wide("Internal-IP", Cell::Computed(|node, _| address(node, "InternalIP"))),
        Column::wide("External-IP", Cell::Computed(|node, _| address(node, "ExternalIP"))),
        Column::wide("OS-Image", Cell::Text("status.nodeInfo.osImage", "<unknown>")),
        Column::wide("Kernel-Version", Cell::Text("status.nodeInfo.kernelVersion", "<unknown>")),
        Column::wide("Container-Runtime", Cell::Text("status.nodeInfo.containerRuntimeVersion", "<unknown>")),
    ],
    ..Rules::PLAIN
};

fn defaults(node: &mut Value) {
    let capacity = node.at("status.capacity").clone();
    node.or_set("status.allocatable", capacity);
    // Where the single range and the list disagree, the older field wins.
    match (node.at("spec.podCIDR").clone(), node.at("spec.podCIDRs").items().first().cloned()) {
        (Value::Null, first) => _ = node.set("spec.podCIDR", first.filter(|first| !first.is_empty())),
        (single, first) if first.as_ref() != Some(&single) => _ = node.set("spec.podCIDRs", value!([single])),
        _ => {}
    }
}

fn validate(node: Field<'_>) {
    let spec = node.at("spec");
    node.at("metadata.taints").holding(spec.value().get("taints")).twice_on_update(taints);
    pod_ranges(spec.at("podCIDRs"));
    for (path, name) in [("podCIDRs", "podCIDR"), ("providerID", "providerID")] {
        if spec.at(path).old().is_set() {
            spec.at(path).unchanged(format_args!("node updates may not change {name} except from \"\" to valid"));
        }
    }
    let external_id = spec.at("externalID").unchanged("may not be updated");
    external_id.warn_if(external_id.is_set(), "this field is deprecated, and is unused by Kubernetes");
    let swap = node.at("metadata.nodeSwapStatus.capacity").holding(node.value().at("status.nodeInfo.swap.capacity"));
    swap.invalid_if(swap.is_set() && swap.int() <= 0, "must be greater than zero");
    node.twice_on_update(validate_status);
}

fn validate_status(node: Field<'_>) {
    for list in node.those_given(&["status.capacity", "status.allocatable"]) {
        list.map().keys().for_each(|name| resources::amount(list.child(name), name));
    }
    if node.is_update() {
        let mut seen = HashSet::new();
        let is_repeat = |entry: &Field<'_>| !seen.insert((entry.get("type").to_str(), entry.get("address").to_str()));
        node.at("status.addresses").each().filter(is_repeat).for_each(Field::duplicate);
    }
}

fn taints(taints: Field<'_>) {
    let mut seen = HashSet::new();
    for taint in taints.each() {
        let key = taint.at("key").must_be(names::qualified_name);
        let value = taint.at("value");
        let faults = names::label_value(value.str());
        value.invalid_if(!faults.is_empty(), faults.join(";"));
        let effect = taint.at("effect").required_one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if !seen.insert((key.str(), effect.str())) {
            let summary =
                format_args!("Duplicate value: {}", taints.root().at("spec.taints").index(0).holding(&taint).shown());
            taint.fault("FieldValueDuplicate", summary, "taints must be unique by key and effect pair");
        }
    }
}

fn pod_ranges(ranges: Field<'_>) {
    ranges.all_must_be(network::cidr).each().for_each(|range| network::warn_of_odd_cidr(range, range.str()));
    if ranges.items().len() < 2 {
        return;
    }
    let families: Vec<_> =
        ranges.each().map(|range| Cidr::parse(range.str()).map(|range| range.address.is_ipv4())).collect();
    if let Some(index) = families.iter().position(Option::is_none) {
        let why = format_args!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {})", ranges.index(index).str());
        ranges.fault(
            "InternalError",
            "Internal error",
            format_args!("invalid PodCIDRs. failed to check with dual stack with error:{why}"),
        );
    }
    let is_one_of_each = matches!(families[..], [Some(first), Some(second)] if first != second);
    ranges.invalid_if(!is_one_of_each, "may specify no more than one CIDR for each IP family");
}

fn state(node: &Value) -> Value {
    let readiness = match node.at("status.conditions").find("type", "Ready") {
        Value::Null => "Unknown",
        ready if ready.get("status") == "True" => "Ready",
        _ => "NotReady",
    };
    joined([readiness].into_iter().chain(node.at("spec.unschedulable").is_true().then_some("SchedulingDisabled")), "")
}

fn roles(node: &Value) -> Value {
    let roles = node.at("metadata.labels").map().iter().filter_map(|(key, value)| match key.as_str() {
        "kubernetes.io/role" => Some(value.str()),
        key => key.strip_prefix("node-role.kubernetes.io/"),
    });
    joined(roles.filter(|role| !role.is_empty()).collect::<BTreeSet<_>>(), "<none>")
}

fn address(node: &Value, sort: &str) -> Value {
    node.at("status.addresses").find("type", sort).get("address").as_str().unwrap_or("<none>").into()
}
