//! ResourceSlice.

use super::{ANY, MAX_ITEMS, attribute_name, driver_name, pool_name};
use crate::{
    kinds::{Cell, Column, Generation, Rules, gates},
    selector::Selectable,
    validation::{Field, names, scheduling},
};

const DISABLED: &[&str] = &[
    "spec.devices.*.allNodes",
    "spec.devices.*.allowMultipleAllocations",
    "spec.devices.*.bindingConditions",
    "spec.devices.*.bindingFailureConditions",
    "spec.devices.*.bindsToNode",
    "spec.devices.*.capacity.*.requestPolicy",
    "spec.devices.*.consumesCounters",
    "spec.devices.*.nodeName",
    "spec.devices.*.nodeSelector",
    "spec.devices.*.taints",
    "spec.perDeviceNodeSelection",
    "spec.sharedCounters",
];

pub(in crate::kinds) static SLICE: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    prepare: |slice, _, call| {
        gates::drop_disabled(slice, call, DISABLED);
        Ok(())
    },
    validate,
    selectable: &[Selectable::text("spec.driver"), Selectable::text("spec.nodeName")],
    columns: &[
        Column::NAME,
        Column::string("Node", Cell::Text("spec.nodeName", "")),
        Column::string("Driver", Cell::Text("spec.driver", "")),
        Column::string("Pool", Cell::Text("spec.pool.name", "")),
        Column::AGE,
    ],
    ..ANY
};

fn validate(slice: Field<'_>) {
    let spec = slice.at("spec");
    ["driver", "nodeName", "pool.name"].iter().for_each(|path| _ = spec.at(path).immutable());
    spec.twice_on_update(validate_spec);
}

fn validate_spec(spec: Field<'_>) {
    driver_name(spec.at("driver"));
    pool_name(spec.at("pool.name"));
    let (count, generation) = (spec.at("pool.resourceSliceCount"), spec.at("pool.generation"));
    count.invalid_if(count.int() <= 0, "must be greater than zero");
    generation.invalid_if(generation.int() < 0, "must be greater than or equal to zero");
    placement(spec);
    spec.at("devices").unique_by("name").max_items(128).each().for_each(device);
}

fn placement(spec: Field<'_>) {
    let (name, all) = (spec.at("nodeName"), spec.at("allNodes"));
    name.invalid_if(name.is_set() && name.is_empty(), "must be either unset or set to a non-empty string");
    name.non_empty().map(|name| name.must_be(names::dns_subdomain));
    all.invalid_if(all.as_bool() == Some(false), "must be either unset or set to true");
    if let Some(selector) = spec.at("nodeSelector").present() {
        scheduling::node_selector(selector);
        let terms = selector.at("nodeSelectorTerms");
        terms.invalid_if(terms.items().len() != 1, "must have exactly one node selector term");
    }
    let ways = ["nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"];
    let chosen: Vec<_> = ways.iter().filter(|way| !spec.get(way).is_empty()).map(|way| format!("`{way}`")).collect();
    let one_of = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    spec.missing_if(chosen.is_empty(), one_of);
    spec.invalid_as_if(
        chosen.len() > 1,
        format_args!("\"{{{}}}\"", chosen.join(", ")),
        format_args!("{one_of}, but multiple fields are set"),
    );
}

fn device(device: Field<'_>) {
    device.at("name").must_be(names::dns_label);
    let (attributes, capacity) = (device.at("attributes"), device.at("capacity"));
    attributes.entries().chain(capacity.entries()).for_each(|(name, entry)| attribute_name(entry, name));
    for (_, attribute) in attributes.entries() {
        attribute.at("string").max_bytes(64);
        attribute.at("version").max_bytes(64).may_be(|text| {
            names::unless(is_semantic_version(text), "must be a string compatible with semver.org spec 2.0.0")
        });
        attribute
            .invalid_if(attribute.map().len() > 1, "exactly one value must be specified")
            .needed("exactly one value must be specified");
    }
    let total = attributes.map().len() + capacity.map().len();
    device.invalid_as_if(
        total > MAX_ITEMS,
        total,
        format_args!("the total number of attributes and capacities must not exceed {MAX_ITEMS}"),
    );
}

fn is_semantic_version(text: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_digits = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let is_unpadded = |word: &str| is_word(word) && !(is_digits(word) && word.len() > 1 && word.starts_with('0'));
    let (text, build) = text.split_once('+').unwrap_or((text, "0"));
    let (core, early) = text.split_once('-').unwrap_or((text, "0"));
    core.split('.').count() == 3
        && core.split('.').all(|number| is_digits(number) && is_unpadded(number))
        && early.split('.').all(is_unpadded)
        && build.split('.').all(is_word)
}
