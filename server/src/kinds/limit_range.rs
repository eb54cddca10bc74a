//! LimitRange.

use std::collections::BTreeSet;

use super::Rules;
use crate::{
    Value,
    go::quote,
    quantity::Quantity,
    validation::{Field, names, resources},
};

const LISTS: &[&str] = &["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];
/// A bound that may not exceed another, what messages call each, the list that is blamed, and whose value is shown.
const ORDER: [[&str; 6]; 6] = [
    ["min", "min", "max", "max", "min", "min"],
    ["min", "min", "defaultRequest", "default request", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "default request", "max", "max", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "default request", "default", "default limit", "defaultRequest", "defaultRequest"],
    ["min", "min", "default", "default", "default", "min"],
    ["default", "default", "max", "max", "default", "max"],
];

pub(super) const RULES: Rules = Rules {
    creates_on_update: true,
    defaults,
    validate: |range| range.at("spec.limits").unique_by("type").each().for_each(item),
    ..Rules::PLAIN
};

fn defaults(range: &mut Value) {
    for item in range.items_mut("spec.limits").iter_mut().filter(|item| item.get("type") == "Container") {
        for (list, source) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            resources::fill(item, list, item.get(source).map().clone());
        }
    }
}

fn item(item: Field<'_>) {
    let sort = item.at("type").must_be(limit_type).str();
    for list in item.those_given(LISTS) {
        resources::keys(
            list,
            if matches!(sort, "Pod" | "Container") { resources::container_name } else { resources::name },
        );
    }
    if sort == "Pod" {
        item.forbids(&["default", "defaultRequest"], "may not be specified when `type` is 'Pod'");
    }
    item.at("limits").missing_if(
        sort == "PersistentVolumeClaim" && item.those_given(&["min.storage", "max.storage"]).count() == 0,
        "either minimum or maximum storage value is required, but neither was provided",
    );
    let named: BTreeSet<_> = LISTS.iter().flat_map(|list| item.get(list).map().keys()).collect();
    named.into_iter().for_each(|name| bounds(item, name));
}

fn limit_type(text: &str) -> Vec<String> {
    let faults = names::qualified_name(text);
    let is_known = text.contains('/') || matches!(text, "Pod" | "Container" | "PersistentVolumeClaim");
    if faults.is_empty() { names::unless(is_known, "must be a standard limit type or fully qualified") } else { faults }
}

/// Checks the bounds of one resource against each other.
fn bounds(item: Field<'_>, name: &str) {
    let is_ignored = |list: &str| list.starts_with("default") && item.get("type") == "Pod";
    let text = |list: &str| item.value().get(list).get(name).str();
    let amount = |list: &str| text(list).parse::<Quantity>().ok().filter(|_| !is_ignored(list));
    for [low, low_noun, high, high_noun, blamed, shown] in ORDER {
        if amount(low).zip(amount(high)).is_some_and(|(low, high)| low > high) {
            let detail =
                format_args!("{low_noun} value {} is greater than {high_noun} value {}", text(low), text(high));
            item.at(blamed).key(name).invalid_as(quote(text(shown)), detail);
        }
    }
    if let Some(ratio) = amount("maxLimitRequestRatio") {
        let field = item.at("maxLimitRequestRatio").key(name);
        field.invalid_if(ratio < 1.into(), format_args!("ratio {ratio} is less than 1"));
        if let Some(span) = amount("max").zip(amount("min")).map(|(max, min)| max.millis() as f64 / min.millis() as f64)
        {
            let detail = format_args!("ratio {ratio} is greater than max/min = {span:.6}");
            field.invalid_if(ratio.millis() as f64 > span * 1000.0, detail);
        }
    }
    if let Some((limit, request)) =
        amount("default").zip(amount("defaultRequest")).filter(|_| !resources::can_overcommit(name))
    {
        let detail = format_args!("default value {limit} must equal to defaultRequest value {request} in {name}");
        item.at("defaultRequest").key(name).invalid_if(limit != request, detail);
    }
}
