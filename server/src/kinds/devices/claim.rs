//! ResourceClaim and ResourceClaimTemplate.

use std::collections::HashSet;

use super::{ANY, MAX_ITEMS, attribute_name, configuration, driver_name, json_object, pool_name, selectors};
use crate::{
    Result, Value,
    kinds::{Cell, Column, Part, Rules, column::joined, gates},
    validation::{Field, conditions, labels, names, network, scheduling},
    verbs::Call,
};

const ADMIN_LABEL: &str = "resource.kubernetes.io/admin-access";
const DISABLED_IN_SPEC: &[&str] =
    &["devices.requests.*.exactly.capacity", "devices.requests.*.firstAvailable.*.capacity"];
const DISABLED_IN_STATUS: &[&str] = &[
    "status.allocation.allocationTimestamp",
    "status.allocation.devices.results.*.bindingConditions",
    "status.allocation.devices.results.*.bindingFailureConditions",
    "status.allocation.devices.results.*.consumedCapacity",
    "status.allocation.devices.results.*.shareID",
    "status.devices.*.shareID",
];

pub(in crate::kinds) static CLAIM: Rules = Rules {
    defaults: |claim| {
        defaults(claim.at_mut("spec"));
        claim.items_mut("status.allocation.devices.results").iter_mut().for_each(toleration_defaults);
    },
    prepare: |claim, _, call| {
        gates::drop_disabled(claim.at_mut("spec"), call, DISABLED_IN_SPEC);
        Ok(())
    },
    validate: |claim| claim.at("spec").immutable().twice_on_update(|spec| validate(spec, claim.namespace())),
    status: Part { prepare: prepare_status, validate: validate_status, only: &["status"], ..Part::STATUS },
    columns: &[Column::NAME, Column::string("State", Cell::Computed(|claim, _| state(claim))), Column::AGE],
    ..ANY
};

pub(in crate::kinds) static TEMPLATE: Rules = Rules {
    defaults: |template| defaults(template.at_mut("spec.spec")),
    prepare: |template, _, call| {
        gates::drop_disabled(template.at_mut("spec.spec"), call, DISABLED_IN_SPEC);
        Ok(())
    },
    validate: |template| {
        let spec = template.at("spec").immutable();
        for (name, _) in spec.get("metadata").map().iter().filter(|(name, _)| name != "labels" && name != "annotations")
        {
            spec.at("metadata").child(name).forbidden("cannot be set");
        }
        labels::labels(spec.at("metadata.labels"));
        labels::annotations(spec.at("metadata.annotations"));
        spec.at("spec").twice_on_update(|spec| validate(spec, template.namespace()));
    },
    ..ANY
};

fn defaults(spec: &mut Value) {
    let amount = |request: &mut Value| {
        if request.or_set("allocationMode", "ExactCount").get("allocationMode") == "ExactCount" {
            request.or_set("count", 1);
        }
        toleration_defaults(request);
    };
    for request in spec.items_mut("devices.requests") {
        request.existing("exactly").map(amount);
        request.items_mut("firstAvailable").iter_mut().for_each(amount);
    }
}

fn toleration_defaults(owner: &mut Value) {
    owner.items_mut("tolerations").iter_mut().for_each(|toleration| _ = toleration.or_set("operator", "Equal"));
}

fn validate(spec: Field<'_>, namespace: &str) {
    // What is stored was valid.
    if spec.is_update() && !spec.is_changed() {
        return;
    }
    let known = request_names(&spec);
    for (index, request) in spec.at("devices.requests").unique_by("name").max_items(MAX_ITEMS).each().enumerate() {
        request.at("name").must_be(names::dns_label);
        let one_of = "exactly one of `exactly` or `firstAvailable` is required";
        match (request.at("exactly").present(), request.at("firstAvailable").non_empty()) {
            (None, None) => request.missing(one_of),
            (Some(_), Some(_)) => request.invalid_as("null", format_args!("{one_of}, but multiple fields are set")),
            (Some(exactly), None) => demand(exactly),
            (None, Some(choices)) => choices.unique_by("name").max_items(8).each().for_each(|choice| {
                choice.at("name").must_be(names::dns_label);
                demand(choice);
            }),
        }
        let blamed = spec.root().at("spec.devices.requests").index(index).at("adminAccess");
        admin_access(blamed.holding(request.value().at("exactly.adminAccess")), namespace);
    }
    for constraint in spec.at("devices.constraints").max_items(MAX_ITEMS).each() {
        references(constraint.at("requests"), &known);
        let Some(attribute) =
            constraint.at("matchAttribute").present().or(constraint.at("distinctAttribute").present())
        else {
            constraint.at("matchAttribute").missing("");
            continue;
        };
        attribute_name(attribute, attribute.str());
        attribute.invalid_if(!attribute.is_empty() && !attribute.str().contains('/'), "must include a domain");
    }
    for entry in spec.at("devices.config").max_items(MAX_ITEMS).each() {
        references(entry.at("requests"), &known);
        configuration(entry);
    }
}

fn demand(request: Field<'_>) {
    request.at("deviceClassName").required_as(names::dns_subdomain);
    selectors(request.at("selectors"));
    for toleration in request.at("tolerations").each() {
        toleration.at("key").may_be(names::qualified_name);
        toleration.with("effect", Field::enumerated);
        let value = toleration.at("value");
        match toleration.at("operator").enumerated().str() {
            "Exists" => value.invalid_if(value.is_set(), "must be empty for operator `Exists`"),
            _ => value.may_be(names::label_value),
        };
    }
    let count = request.at("count");
    match request.at("allocationMode").one_of(&["All", "ExactCount"]).str() {
        "All" => count.invalid_if(count.is_set(), "must not be specified when allocationMode is 'All'"),
        mode => count.invalid_if(mode == "ExactCount" && count.int() <= 0, "must be greater than zero"),
    };
}

fn admin_access(flag: Field<'_>, namespace: &str) {
    let is_allowed =
        || flag.call().cluster.value("namespaces", "", namespace).at("metadata.labels").get(ADMIN_LABEL) == "true";
    let detail =
        format_args!("admin access to devices requires the `{ADMIN_LABEL}: true` label on the containing namespace");
    flag.forbidden_if(flag.is_true() && !is_allowed(), detail);
}

/// `request`, and `request/choice` for each of its choices.
fn request_names(spec: &Value) -> HashSet<String> {
    let names = spec.at("devices.requests").items().iter().flat_map(|request| {
        let name = request.get("name").str();
        let choices = request.get("firstAvailable").items().iter();
        choices.map(move |choice| format!("{name}/{}", choice.get("name").str())).chain([name.into()])
    });
    names.collect()
}

fn references(names: Field<'_>, known: &HashSet<String>) {
    names.unique().max_items(MAX_ITEMS).each().for_each(|name| reference(name, known));
}

fn reference(name: Field<'_>, known: &HashSet<String>) {
    if name.str().split('/').count() <= 2 {
        name.str().split('/').for_each(|part| _ = name.holding(&part.into()).must_be(names::dns_label));
    }
    let detail =
        "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'";
    name.invalid_if(!known.contains(name.str()), detail);
}

fn device_id(device: &Value) -> [&str; 4] {
    ["driver", "pool", "device", "shareID"].map(|part| device.get(part).str())
}

fn allocated(claim: &Value) -> HashSet<[&str; 4]> {
    claim.at("status.allocation.devices.results").items().iter().map(device_id).collect()
}

/// The status of a device goes when the device is released.
fn prepare_status(claim: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    gates::drop_disabled(claim, call, DISABLED_IN_STATUS);
    let sent = claim.clone();
    let (before, after) = (allocated(old), allocated(&sent));
    claim.retain_items("status.devices", |device| {
        after.contains(&device_id(device)) || !before.contains(&device_id(device))
    });
    Ok(())
}

fn validate_status(claim: Field<'_>) {
    let (allocation, consumers) = (claim.at("status.allocation"), claim.at("status.reservedFor"));
    claim.with_each("status.reservedFor", |consumer| consumer.requires(&["resource", "name", "uid"]));
    consumers.unique_by("uid").max_items(256);

    consumers
        .forbidden_if(consumers.is_set() && allocation.is_null(), "may not be specified when `allocated` is not set");
    if claim.is_terminating() || allocation.is_null() {
        let known: HashSet<_> = consumers.old().items().iter().map(|consumer| consumer.get("uid").str()).collect();
        let gains =
            allocation.is_set() && consumers.items().iter().any(|consumer| !known.contains(consumer.get("uid").str()));
        consumers.forbidden_if(
            gains,
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set",
        );
    }
    match allocation.present() {
        Some(allocation) if allocation.old().is_set() => _ = allocation.immutable(),
        Some(allocation) => validate_allocation(allocation, &claim),
        None => {}
    }
    let (allocated, mut seen) = (allocated(&claim), HashSet::new());
    for device in claim.at("status.devices").each() {
        let (id, shown) = (device_id(device.value()), r#"{"Driver":{},"Pool":{},"Device":{},"ShareID":{}}"#);
        device.invalid_as_if(!allocated.contains(&id), shown, "must be an allocated device in the claim");
        if !seen.insert(id) {
            device.child("deviceID").fault("FieldValueDuplicate", format_args!("Duplicate value: {shown}"), "");
        }
        device_status(identity(device));
    }
}

fn identity(device: Field<'_>) -> Field<'_> {
    driver_name(device.at("driver"));
    pool_name(device.at("pool"));
    device.at("device").must_be(names::dns_label);
    device
}

fn validate_allocation(allocation: Field<'_>, claim: &Value) {
    let known = request_names(claim.get("spec"));
    for result in allocation.at("devices.results").max_items(MAX_ITEMS).each() {
        reference(identity(result).at("request"), &known);
        admin_access(result.at("adminAccess"), claim.namespace());
    }
    for entry in allocation.at("devices.config").max_items(2 * MAX_ITEMS).each() {
        entry.at("source").required_one_of(&["FromClaim", "FromClass"]);
        references(entry.at("requests"), &known);
        configuration(entry);
    }
    allocation.with("nodeSelector", scheduling::node_selector);
}

fn device_status(device: Field<'_>) {
    conditions::validate(device.at("conditions").max_items(8));
    device.with("data", json_object);
    device.at("networkData.interfaceName").max_bytes(256);
    device.at("networkData.hardwareAddress").max_bytes(128);
    device
        .at("networkData.ips")
        .unique()
        .max_items(16)
        .each()
        .for_each(|address| _ = address.must_be(network::interface_address));
}

fn state(claim: &Value) -> Value {
    let (is_deleted, is_allocated) = (claim.is_terminating(), claim.at("status.allocation").is_set());
    let states =
        [(is_deleted, "deleted"), (is_allocated, "allocated"), (claim.at("status.reservedFor").is_set(), "reserved")];
    joined(states.iter().filter(|(holds, _)| *holds).map(|(_, state)| state), "pending")
}
