//! The way between the two versions. Version 1 has fields for CPU alone, and keeps the rest as JSON in annotations.

use crate::{
    KubernetesVersion, Map, Value, catalog, go,
    schema::{ANY, conform},
    validation::internal,
    value,
};

const PREFIX: &str = "autoscaling.alpha.kubernetes.io/";
const ANNOTATIONS: [&str; 4] = ["metrics", "current-metrics", "conditions", "behavior"];

/// The fields of each source in version 1, in the order that it writes them, with their paths in version 2.
///
/// A `*` is `target` in a metric and `current` in a reading. A `!` marks an amount that is never left out: before
/// the name in a metric, after it in a reading.
const LAYOUTS: [(&str, &[(&str, &str)]); 5] = [
    (
        "object",
        &[
            ("target", "describedObject"),
            ("metricName", "metric.name"),
            ("!*Value!", "*.value"),
            ("selector", "metric.selector"),
            ("averageValue", "*.averageValue"),
        ],
    ),
    ("pods", &[("metricName", "metric.name"), ("!*AverageValue!", "*.averageValue"), ("selector", "metric.selector")]),
    (
        "resource",
        &[("name", "name"), ("*AverageUtilization", "*.averageUtilization"), ("*AverageValue!", "*.averageValue")],
    ),
    (
        "containerResource",
        &[
            ("name", "name"),
            ("*AverageUtilization", "*.averageUtilization"),
            ("*AverageValue!", "*.averageValue"),
            ("container", "container"),
        ],
    ),
    (
        "external",
        &[
            ("metricName", "metric.name"),
            ("metricSelector", "metric.selector"),
            ("*Value!", "*.value"),
            ("*AverageValue", "*.averageValue"),
        ],
    ),
];

pub(super) fn cpu_target(percent: impl Into<Value>) -> Value {
    value!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent.into()}}})
}

/// Takes out the annotations that stand for fields, and returns their texts.
pub(super) fn drop_annotations(scaler: &mut Value) -> [Value; 4] {
    let mut annotations = scaler.at("metadata.annotations").map().clone();
    let texts = ANNOTATIONS.map(|name| annotations.remove(&format!("{PREFIX}{name}")).unwrap_or_default());
    if texts.iter().any(Value::is_set) {
        scaler.set("metadata.annotations", (!annotations.is_empty()).then_some(annotations));
    }
    texts
}

fn cpu_percentage<'a>(metric: &'a Value, side: &str) -> Option<&'a Value> {
    let is_cpu = metric.get("type") == "Resource" && metric.at("resource.name") == "cpu";
    Some(metric.get("resource").get(side).get("averageUtilization")).filter(|percent| is_cpu && percent.is_set())
}

pub(super) fn from_v2(scaler: &mut Value) {
    let paths = ["spec.metrics", "status.currentMetrics", "status.conditions", "spec.behavior"];
    let [metrics, readings, conditions, behavior] = paths.map(|path| scaler.remove(path));
    scaler.set(
        "spec.targetCPUUtilizationPercentage",
        metrics.items().iter().find_map(|one| cpu_percentage(one, "target")),
    );
    scaler.set(
        "status.currentCPUUtilizationPercentage",
        readings.items().iter().rev().find_map(|one| cpu_percentage(one, "current")),
    );

    let list = |items: Vec<String>| (!items.is_empty()).then(|| format!("[{}]", items.join(",")));
    let others = metrics.items().iter().filter(|metric| cpu_percentage(metric, "target").is_none());
    let condition = v2_type("HorizontalPodAutoscalerCondition");
    let texts = [
        list(others.map(|metric| write_metric(metric, "target")).collect()),
        list(readings.items().iter().map(|reading| write_metric(reading, "current")).collect()),
        list(conditions.items().iter().map(|one| go::marshal(one, condition)).collect()),
        behavior.is_set().then(|| internal::marshal(&behavior, v2_type("HorizontalPodAutoscalerBehavior"))),
    ];
    for (name, text) in ANNOTATIONS.into_iter().zip(texts).filter(|(_, text)| text.is_some()) {
        scaler.at_mut("metadata.annotations").map_mut().insert(&format!("{PREFIX}{name}"), text);
    }
}

fn v2_type(name: &str) -> &'static crate::schema::Schema {
    catalog::schema(&format!("io.k8s.api.autoscaling.v2.{name}")).unwrap_or(&ANY)
}

fn write_metric(metric: &Value, side: &str) -> String {
    let mut members = vec![format!("\"type\":{}", metric.get("type"))];
    for (sort, layout) in LAYOUTS.into_iter().filter(|(sort, _)| metric.get(sort).is_set()) {
        let schema = v2_type(if side == "target" { "MetricSpec" } else { "MetricStatus" }).child(sort);
        let fields = layout.iter().filter_map(|(name, path)| {
            let is_kept = if side == "target" { name.starts_with('!') } else { name.ends_with('!') };
            let path = path.replace('*', side);
            let schema = path.split('.').fold(schema, |schema, key| schema?.child(key)).unwrap_or(&ANY);
            let text = match metric.get(sort).at(&path) {
                Value::Null => is_kept.then(|| "\"0\"".to_string())?,
                given => go::marshal(given, schema),
            };
            Some(format!("\"{}\":{text}", name.trim_matches('!').replace('*', side)))
        });
        members.push(format!("\"{sort}\":{{{}}}", fields.collect::<Vec<_>>().join(",")));
    }
    format!("{{{}}}", members.join(","))
}

/// An annotation that cannot be read is dropped, as in the real server.
pub(super) fn to_v2(scaler: &mut Value) {
    let [metrics, readings, conditions, behavior] =
        drop_annotations(scaler).map(|text| serde_json::from_str::<Value>(text.str()).unwrap_or_default());
    let read_all = |list: &Value, side: &str, type_name: &str| -> Vec<Value> {
        let all = list.items().iter().map(|metric| typed(read_metric(metric, side), type_name));
        all.collect::<Option<_>>().unwrap_or_default()
    };
    let mut metrics = read_all(&metrics, "target", "MetricSpec");
    metrics.extend(scaler.remove("spec.targetCPUUtilizationPercentage").as_int().map(cpu_target));
    let mut readings = read_all(&readings, "current", "MetricStatus");
    if let Some(percent) =
        scaler.remove("status.currentCPUUtilizationPercentage").as_int().filter(|_| readings.is_empty())
    {
        readings.push(
            value!({"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": percent}}}),
        );
    }
    let conditions = conditions.items().iter().map(|one| typed(one.clone(), "HorizontalPodAutoscalerCondition"));
    let behavior = typed(with_json_names(&behavior, 4), "HorizontalPodAutoscalerBehavior");
    scaler.set("spec.metrics", metrics).set("spec.behavior", behavior.filter(|given| !given.is_empty()));
    scaler.set("status.currentMetrics", readings).set("status.conditions", conditions.collect::<Option<Vec<_>>>());
}

fn typed(mut value: Value, type_name: &str) -> Option<Value> {
    conform(&mut value, v2_type(type_name), KubernetesVersion::REFERENCE).ok().map(|_| value)
}

fn read_metric(old: &Value, side: &str) -> Value {
    let mut metric = value!({"type": old.get("type")});
    for (sort, layout) in LAYOUTS.into_iter().filter(|(sort, _)| old.get(sort).is_set()) {
        let source = metric.at_mut(sort);
        for (name, path) in layout {
            source.set(&path.replace('*', side), old.get(sort).get(&name.trim_matches('!').replace('*', side)));
        }
        // Version 1 writes a zero beside a utilization for want of an amount.
        if source.at("current.averageUtilization").is_set() && source.at("current.averageValue") == "0" {
            source.remove("current.averageValue");
        }
        if side == "target" {
            let has = |measure: &str| source.get("target").get(measure).is_set();
            let by_value = if sort == "object" { !has("averageValue") } else { has("value") };
            let by_amount = if by_value { "Value" } else { "AverageValue" };
            source.set("target.type", if has("averageUtilization") { "Utilization" } else { by_amount });
        }
    }
    metric
}

/// The behavior is written under its Go names, which start with a capital.
fn with_json_names(value: &Value, depth: usize) -> Value {
    let lowered =
        |key: &str| key.chars().take(1).flat_map(char::to_lowercase).chain(key.chars().skip(1)).collect::<String>();
    match value {
        Value::Map(map) if depth > 0 => {
            map.iter().map(|(key, item)| (lowered(key), with_json_names(item, depth - 1))).collect::<Map>().into()
        }
        Value::List(items) if depth > 0 => items.iter().map(|item| with_json_names(item, depth - 1)).collect(),
        other => other.clone(),
    }
}
