//! What CSI drivers publish: CSIDriver, CSINode, CSIStorageCapacity and VolumeAttachment.

use std::collections::HashMap;

use super::{Cell, Column, Deletion, Part, Rules, column::joined, gates, volume::persistent};
use crate::{
    Result, Value,
    validation::{Field, labels, names, resources},
    value,
    verbs::Call,
};

const ANY: Rules = Rules { update_needs_version: true, deletion: Deletion::RETURNS_OBJECT, ..Rules::PLAIN };

pub(super) static DRIVER: Rules = Rules {
    defaults: driver_defaults,
    prepare: prepare_driver,
    validate: validate_driver,
    columns: &[
        Column::NAME,
        Column::boolean("AttachRequired", "spec.attachRequired"),
        Column::boolean("PodInfoOnMount", "spec.podInfoOnMount"),
        Column::boolean("StorageCapacity", "spec.storageCapacity"),
        Column::string("TokenRequests", Cell::Computed(|driver, _| audiences(driver))),
        Column::boolean("RequiresRepublish", "spec.requiresRepublish"),
        Column::string("Modes", Cell::Joined("spec.volumeLifecycleModes", "<none>")),
        Column::AGE,
    ],
    ..ANY
};

pub(super) static NODE: Rules = Rules {
    validate: validate_node,
    columns: &[Column::NAME, Column::integer("Drivers", Cell::Length("spec.drivers")), Column::AGE],
    ..ANY
};

pub(super) static CAPACITY: Rules = Rules { validate: validate_capacity, deletion: Deletion::PLAIN, ..ANY };

pub(super) static ATTACHMENT: Rules = Rules {
    defaults: |attachment| _ = attachment.existing("spec.source.inlineVolumeSpec").map(persistent::source_defaults),
    validate: validate_attachment,
    status: Part {
        prepare: |attachment, _, call| {
            gates::drop_disabled(attachment, call, &["status.attachError.errorCode", "status.detachError.errorCode"]);
            Ok(())
        },
        validate: validate_attachment_status,
        ..Part::STATUS_ALONE
    },
    columns: &[
        Column::NAME,
        Column::new("Attacher", "string", "name", 0, Cell::Text("spec.attacher", "")),
        Column::string("PV", Cell::Text("spec.source.persistentVolumeName", "")),
        Column::string("Node", Cell::Text("spec.nodeName", "")),
        Column::boolean("Attached", "status.attached"),
        Column::AGE,
    ],
    ..ANY
};

/// The name of a storage or device driver, in which case does not matter.
pub(super) fn driver_name(name: Field<'_>) -> Field<'_> {
    name.missing_if(name.is_empty(), "").max_bytes(63).must_be(|name| names::dns_subdomain(&name.to_lowercase()))
}

fn driver_defaults(driver: &mut Value) {
    let spec = driver.at_mut("spec").or_set("attachRequired", true).or_set("fsGroupPolicy", "ReadWriteOnceWithFSType");
    spec.or_set("volumeLifecycleModes", value!(["Persistent"]));
    for flag in ["podInfoOnMount", "requiresRepublish", "seLinuxMount", "storageCapacity"] {
        spec.or_set(flag, false);
    }
}

/// Unlike any other, a driver's generation starts at 0.
fn prepare_driver(driver: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    gates::drop_disabled(driver, call, &["spec.nodeAllocatableUpdatePeriodSeconds"]);
    if old.is_set() && driver.get("spec") != old.get("spec") {
        driver.set("metadata.generation", old.at("metadata.generation").int().saturating_add(1));
    }
    Ok(())
}

fn validate_driver(driver: Field<'_>) {
    let spec = driver.at("spec");
    // The real server misspells the field that it blames.
    let attaches = spec.at("attachRequired");
    spec.at("attachedRequired").holding(&attaches).invalid_if(attaches.is_changed(), "field is immutable");
    spec.at("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let modes = spec.at("volumeLifecycleModes").immutable();
    modes.items().iter().for_each(|mode| _ = modes.holding(mode).one_of(&["Persistent", "Ephemeral"]));
    for lifetime in spec
        .at("tokenRequests")
        .unique_by("audience")
        .each()
        .filter_map(|token| token.at("expirationSeconds").present())
    {
        lifetime.invalid_if(lifetime.int() < 600, "may not specify a duration less than 10 minutes");
        lifetime.invalid_if(lifetime.int() > 1 << 32, "may not specify a duration larger than 2^32 seconds");
    }
}

fn validate_node(node: Field<'_>) {
    let drivers = node.at("spec.drivers").unique_by("name");
    let before: HashMap<_, _> = drivers.old().items().iter().map(|driver| (driver.get("name").str(), driver)).collect();
    for driver in drivers.each() {
        let name = driver_name(driver.at("name")).str();
        driver
            .at("nodeID")
            .invalid_if(driver.get("nodeID").str().len() > 256, "must be 256 characters or less")
            .required();
        driver.at("allocatable.count").non_negative();
        for key in driver.get("topologyKeys").items() {
            driver.holding(key).missing_if(key.is_empty(), "").must_be(names::qualified_name);
        }
        driver.at("topologyKeys").repeats("").for_each(|key| driver.holding(&key).duplicate());
        let is_changed = before.get(name).is_some_and(|old| !is_same_driver(old, &driver));
        drivers.invalid_as_if(is_changed && gates::are_closed(node.call()), driver.shown(), "field is immutable");
    }
}

fn is_same_driver(old: &Value, new: &Value) -> bool {
    old.get("topologyKeys").items() == new.get("topologyKeys").items()
        && ["nodeID", "allocatable"].iter().all(|key| old.get(key) == new.get(key))
}

fn validate_capacity(capacity: Field<'_>) {
    labels::selector(capacity.at("nodeTopology").immutable());
    capacity.at("storageClassName").immutable().must_be(names::dns_subdomain);
    resources::amount(capacity.at("capacity"), "storage");
}

fn validate_attachment(attachment: Field<'_>) {
    let spec = attachment.at("spec").immutable();
    spec.twice_on_update(attachment_spec);
    if !attachment.is_update() {
        driver_name(spec.at("attacher"));
        spec.at("source.persistentVolumeName").may_be(names::dns_subdomain);
    }
}

fn attachment_spec(spec: Field<'_>) {
    spec.at("attacher").required();
    spec.at("nodeName").must_be(names::dns_subdomain);
    let (source, volume) = (spec.at("source"), spec.at("source.persistentVolumeName"));
    let one_source = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    source.forbidden_if(source.map().len() > 1, one_source).needed(one_source);
    if volume.is_null() {
        source.with("inlineVolumeSpec", persistent::validate_inline);
    }
    volume.missing_if(volume.is_set() && volume.is_empty(), "must specify non empty persistentVolumeName");
}

fn validate_attachment_status(attachment: Field<'_>) {
    attachment.at("status.attachmentMetadata").max_map_bytes(256 * 1024);
    for message in [attachment.at("status.attachError.message"), attachment.at("status.detachError.message")] {
        // The real server states a limit other than the one that it applies.
        if message.str().len() > 1024 {
            message.too_long(256 * 1024);
        }
    }
}

fn audiences(driver: &Value) -> Value {
    let requests = driver.at("spec.tokenRequests").items();
    joined(
        requests.iter().map(|request| request.get("audience").str()),
        if requests.is_empty() { "<unset>" } else { "" },
    )
}
