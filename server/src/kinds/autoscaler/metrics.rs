//! An autoscaler's metrics: their rules, and their cell in a Table.

use crate::{
    Value,
    validation::{Field, names, resources},
    value::NULL,
};

/// Each type of metric with the field that holds it. Of several fields, the first in this order is checked.
pub(super) const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

const TYPES: &[&str] = &["ContainerResource", "External", "Object", "Pods", "Resource"];

pub(super) fn validate(metric: Field<'_>) {
    let sort = metric.at("type");
    sort.needed("must specify a metric source type");
    sort.one_of(TYPES);
    let given: Vec<_> = SOURCES.into_iter().filter(|(_, field)| metric.get(field).is_set()).collect();
    if let Some((_, field)) = given.first() {
        source(metric.at(field), field);
    }
    // The real server reports an unknown type twice.
    sort.one_of(TYPES);
    for (name, field) in SOURCES {
        let (is_named, source) = (name == sort.str(), metric.at(field));
        source.missing_if(is_named && source.is_null(), "must populate information for the given metric source");
        source.forbidden_if(
            !is_named && source.is_set() && given.len() > 1,
            "must populate the given metric source only",
        );
    }
}

fn source(source: Field<'_>, field: &str) {
    let target = source.at("target");
    let [sort, value, average, utilization] =
        ["type", "value", "averageValue", "averageUtilization"].map(|name| target.at(name));
    sort.needed("must specify a metric target type");
    sort.invalid_if(
        !matches!(sort.str(), "Utilization" | "Value" | "AverageValue"),
        "must be either Utilization, Value, or AverageValue",
    );
    target.those_given(&["value", "averageValue"]).for_each(|amount| resources::positive(amount, "must be positive"));
    utilization.invalid_if(utilization.is_set() && utilization.int() < 1, "must be greater than 0");

    if matches!(field, "resource" | "containerResource") {
        let name = source.at("name").needed("must specify a resource name");
        if field == "containerResource" {
            name.map(|name| name.must_be(resources::container_name));
            source.at("container").needed("must specify a container").map(|name| name.must_be(names::dns_label));
        }
        utilization.missing_if(
            utilization.is_null() && average.is_null(),
            "must set either a target raw value or a target utilization",
        );
        average.forbidden_if(
            utilization.is_set() && average.is_set(),
            "may not set both a target raw value and a target utilization",
        );
        return;
    }
    source.at("metric.name").needed("must specify a metric name").map(|name| name.must_be(names::path_segment));
    let has_neither = value.is_null() && average.is_null();
    match field {
        "object" => {
            super::reference(source.at("describedObject"));
            average.missing_if(has_neither, "must set either a target value or averageValue");
        }
        "external" => {
            average.missing_if(has_neither, "must set either a target value for metric or a per-pod target");
            value.forbidden_if(
                value.is_set() && average.is_set(),
                "may not set both a target value for metric and a per-pod target",
            );
        }
        _ => _ = average.needed("must specify a positive target averageValue"),
    }
}

/// The first two metrics, each as `current/target`. Readings pair up with metrics by their place.
pub(super) fn targets(scaler: &Value) -> String {
    let (metrics, readings) = (scaler.at("spec.metrics").items(), scaler.at("status.currentMetrics").items());
    let shown = metrics
        .iter()
        .take(2)
        .enumerate()
        .map(|(index, metric)| progress(metric, readings.get(index).unwrap_or(&NULL)));
    let shown = shown.collect::<Vec<_>>().join(", ");
    if metrics.len() > 2 { format!("{shown} + {} more...", metrics.len() - 2) } else { shown }
}

fn progress(metric: &Value, reading: &Value) -> String {
    let Some((_, field)) = SOURCES.into_iter().find(|(name, _)| metric.get("type") == *name) else {
        return "<unknown type>".into();
    };
    let (source, is_resource) = (metric.get(field), matches!(field, "resource" | "containerResource"));
    let (measure, suffix) = match source.at("target.averageValue") {
        Value::Null => (if is_resource { "averageUtilization" } else { "value" }, ""),
        _ => ("averageValue", if is_resource || field == "pods" { "" } else { " (avg)" }),
    };
    let show = |holder: &Value| match holder.get(measure) {
        Value::Int(percent) => format!("{percent}%"),
        amount => amount.as_str().unwrap_or("<unknown>").into(),
    };
    let prefix = if is_resource { format!("{}: ", source.get("name").str()) } else { String::new() };
    format!("{prefix}{}/{}{suffix}", show(reading.get(field).get("current")), show(source.get("target")))
}
