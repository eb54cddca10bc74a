//! Checks of labels, annotations and label selectors, wherever they appear.

use super::{Field, names};
use crate::go::quote;

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub(crate) fn labels(labels: Field<'_>) {
    for (key, value) in labels.map() {
        names::qualified_name(key).iter().for_each(|fault| labels.invalid_as(quote(key), fault));
        labels.holding(value).must_be(names::label_value);
    }
}

pub(crate) fn annotations(annotations: Field<'_>) {
    for key in annotations.map().keys() {
        let faults = match key.bytes().any(|byte| byte.is_ascii_uppercase()) {
            true => names::qualified_name(&key.to_lowercase()),
            false => names::qualified_name(key),
        };
        faults.iter().for_each(|fault| annotations.invalid_as(quote(key), fault));
    }
    annotations.max_map_bytes(MAX_ANNOTATION_BYTES);
}

/// A `LabelSelector`. An absent one passes.
pub(crate) fn selector(selector: Field<'_>) {
    labels(selector.at("matchLabels"));
    selector.at("matchExpressions").each().for_each(requirement);
}

/// A `LabelSelectorRequirement`.
pub(crate) fn requirement(requirement: Field<'_>) {
    let (operator, values) = (requirement.at("operator"), requirement.at("values"));
    match operator.str() {
        "In" | "NotIn" if values.is_empty() => values.missing("must be specified when `operator` is 'In' or 'NotIn'"),
        "Exists" | "DoesNotExist" if !values.is_empty() => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        _ => operator.invalid("not a valid selector operator"),
    }
    requirement.at("key").must_be(names::qualified_name);
    for value in values.each() {
        value.must_be(names::label_value);
    }
}
