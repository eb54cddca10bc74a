//! APIService, as an object. No request is passed on to another server.

use std::collections::BTreeSet;

use super::{Cell, Column, Part, Rules, webhook_configuration::service_port};
use crate::{
    Cluster, Result, Value, catalog, clock,
    resource::{api_version, split_api_version},
    validation::{Field, names},
    value,
    verbs::Call,
};

pub(super) static RULES: Rules = Rules {
    name: names::path_segment,
    qualified_finalizers: false,
    update_needs_version: true,
    defaults: |api| _ = api.existing("spec.service").map(|service| service.or_set("port", 443)),
    prepare,
    validate,
    status: Part {
        validate: |api| {
            api.at("status.conditions")
                .each()
                .for_each(|entry| _ = entry.at("status").one_of(&["True", "False", "Unknown"]))
        },
        ..Part::STATUS_ALONE
    },
    columns: &[
        Column::NAME,
        Column::string("Service", Cell::Computed(|api, _| service(api))),
        Column::string("Available", Cell::Computed(|api, _| availability(api))),
        Column::AGE,
    ],
    bootstrap,
    ..Rules::PLAIN
};

fn prepare(api: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    if old.is_null() && api.at("spec.service").is_null() {
        api.set("status", local_status(call.cluster));
    }
    Ok(())
}

fn local_status(cluster: &Cluster) -> Value {
    let (now, message) = (clock::format(cluster.now()), "Local APIServices are always available");
    let mut available = value!({"type": "Available", "status": "True", "reason": "Local", "message": message});
    value!({"conditions": [available.set("lastTransitionTime", now).clone()]})
}

fn validate(api: Field<'_>) {
    let spec = api.at("spec");
    let (group, version) =
        (spec.at("group").may_be(names::dns_subdomain), spec.at("version").must_be(names::dns_1035_label));
    let name = format!("{}.{}", version.str(), group.str());
    api.at("metadata.name")
        .invalid_if(api.name() != name, format_args!("must be `spec.version+\".\"+spec.group`: {name:?}"));
    group.missing_if(
        group.is_null() && version.str() != "v1",
        "only v1 may have an empty group and it better be legacy kube",
    );
    for (priority, limit) in [(spec.at("groupPriorityMinimum"), 20000), (spec.at("versionPriority"), 1000)] {
        priority
            .invalid_if(!(1..=limit).contains(&priority.int()), format_args!("must be positive and less than {limit}"));
    }
    let (bundle, skips) = (spec.at("caBundle"), spec.at("insecureSkipTLSVerify"));
    let Some(service) = spec.at("service").present() else {
        let size = format_args!("\"{} bytes\"", bundle.str().trim_end_matches('=').len() * 3 / 4);
        bundle.invalid_as_if(bundle.is_set(), size, "local APIServices may not have a caBundle");
        skips.invalid_if(skips.is_true(), "local APIServices may not have insecureSkipTLSVerify");
        return;
    };
    service_port(service);
    skips.invalid_if(skips.is_true() && bundle.is_set(), "may not be true if caBundle is present");
}

fn bootstrap(cluster: &Cluster) -> Vec<Value> {
    let listings = catalog::listings(cluster.options().version);
    let served: BTreeSet<_> = listings.iter().map(|listing| split_api_version(listing.api_version)).collect();
    let apis = served.into_iter().filter_map(|(group, version)| {
        let (group_priority, version_priority) = catalog::priorities(&api_version(group, version))?;
        let labels = value!({"kube-aggregator.kubernetes.io/automanaged": "onstart"});
        Some(value!({
            "metadata": {"name": format!("{version}.{group}"), "labels": labels},
            "spec": {
                "group": group,
                "version": version,
                "groupPriorityMinimum": group_priority,
                "versionPriority": version_priority,
            },
            "status": local_status(cluster),
        }))
    });
    apis.collect()
}

fn service(api: &Value) -> Value {
    match api.at("spec.service") {
        Value::Null => "Local".into(),
        service => format!("{}/{}", service.get("namespace").str(), service.get("name").str()).into(),
    }
}

fn availability(api: &Value) -> Value {
    let condition = api.at("status.conditions").find("type", "Available");
    match (condition.get("status").as_str().unwrap_or("Unknown"), condition.get("reason").str()) {
        (status @ "True", _) | (status, "") => status.into(),
        (status, reason) => format!("{status} ({reason})").into(),
    }
}
