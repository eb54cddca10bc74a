//! Affinity and topology spread.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Value,
    go::quote,
    validation::{Field, labels, names, scheduling},
    value,
};

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const POD_AFFINITIES: &[&str] = &["affinity.podAffinity", "affinity.podAntiAffinity"];

/// Applies a rule to every `PodAffinityTerm`.
pub(super) fn each_pod_term(spec: Field<'_>, rule: fn(Field<'_>)) {
    for affinity in spec.those_given(POD_AFFINITIES) {
        affinity.with_each(REQUIRED, rule).with_each(PREFERRED, |weighted| rule(weighted.at("podAffinityTerm")));
    }
}

/// Turns the label keys that a new Pod's terms name into requirements on that Pod's own values.
pub(super) fn expand_label_keys(pod: &mut Value) {
    let labels = pod.at("metadata.labels").clone();
    let expand = |term: &mut Value| {
        for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in term.get(keys).clone().items() {
                if let (Some(value), Some(selector)) = (labels.map().get(key.str()), term.existing("labelSelector")) {
                    selector.push("matchExpressions", value!({"key": key, "operator": operator, "values": [value]}));
                }
            }
        }
    };
    let spec = pod.at_mut("spec");
    for path in POD_AFFINITIES {
        let Some(affinity) = spec.existing(path) else { continue };
        affinity.items_mut(REQUIRED).iter_mut().for_each(expand);
        affinity.items_mut(PREFERRED).iter_mut().for_each(|weighted| expand(weighted.at_mut("podAffinityTerm")));
    }
    spec.items_mut("topologySpreadConstraints").iter_mut().for_each(expand);
}

pub(super) fn validate(spec: Field<'_>) {
    spec.with("affinity.nodeAffinity", |affinity| {
        affinity.with(REQUIRED, scheduling::node_selector).with_each(PREFERRED, |preferred| {
            weight(preferred);
            scheduling::node_selector_term(preferred.at("preference"));
        })
    });
    for affinity in spec.those_given(POD_AFFINITIES) {
        affinity.with_each(PREFERRED, weight);
    }
    each_pod_term(spec, pod_term);
    spec.with("topologySpreadConstraints", spread);
}

fn weight(preferred: Field<'_>) {
    let weight = preferred.at("weight");
    weight.invalid_if(!(1..=100).contains(&weight.int()), "must be in the range 1-100");
}

fn pod_term(term: Field<'_>) {
    term.with("labelSelector", labels::selector).with("namespaceSelector", labels::selector);
    for namespace in term.get("namespaces").items() {
        term.at("namespace").holding(namespace).must_be(names::dns_label);
    }
    label_keys(term);
    let key = term.at("topologyKey");
    key.missing_if(key.is_empty(), "can not be empty").must_be(names::qualified_name);
}

fn label_keys(term: Field<'_>) {
    for keys in term.those_given(&["matchLabelKeys", "mismatchLabelKeys"]) {
        match term.get("labelSelector") {
            Value::Null => keys.forbidden("must not be specified when labelSelector is not set"),
            _ => _ = keys.all_must_be(names::qualified_name),
        }
    }
    let Some(keys) = term.given("matchLabelKeys") else { return };
    // Expansion has added one requirement for each key, so only a second one is the client's.
    let places: BTreeMap<&str, usize> = keys.each().enumerate().map(|(index, key)| (key.str(), index)).collect();
    let selector = term.get("labelSelector");
    let mut selected: BTreeSet<&str> = selector.get("matchLabels").map().keys().map(|key| key.as_str()).collect();
    for key in selector.get("matchExpressions").items().iter().map(|requirement| requirement.get("key").str()) {
        if let Some(index) = places.get(key).filter(|_| !selected.insert(key)) {
            term.index(*index).invalid_as(quote(key), "exists in both matchLabelKeys and labelSelector");
        }
    }
    let mismatched: BTreeSet<&str> = term.get("mismatchLabelKeys").items().iter().map(Value::str).collect();
    for key in keys.each().filter(|key| mismatched.contains(key.str())) {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

fn spread(constraints: Field<'_>) {
    let mut earlier = BTreeMap::new();
    for constraint in constraints.each() {
        let (key, action) = (constraint.at("topologyKey"), constraint.at("whenUnsatisfiable"));
        for count in constraint.those_given(&["maxSkew", "minDomains"]) {
            count.invalid_if(count.int() <= 0, "must be greater than zero");
        }
        key.needed("can not be empty");
        action.one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if let Some(earlier) = earlier.insert((key.str(), action.str()), constraint) {
            let pair = format!("{{{}, {}}}", key.str(), action.str());
            earlier.at("{topologyKey, whenUnsatisfiable}").duplicate_as(quote(&pair));
        }
        constraint.with("minDomains", |count| {
            let detail =
                format_args!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {}", action.str());
            count.invalid_if(action.str() != "DoNotSchedule", detail)
        });
        constraint.with("nodeAffinityPolicy", Field::enumerated).with("nodeTaintsPolicy", Field::enumerated);
        label_keys(constraint);
        constraint.with("labelSelector", labels::selector);
    }
}
