//! Service: its defaults, what an update carries over or sheds, and its Table.

mod addresses;
mod node_ports;
#[cfg(test)]
mod tests;
mod validation;

use std::collections::BTreeSet;

use super::{Cell, Column, Deletion, Part, Rules, column::joined, ip_address::service_ranges};
use crate::{
    ApiError, Cluster, LabelSelector, Qualified, Result, Str, Value,
    selector::Selectable,
    validation::{Field, Validation, names},
    value,
    verbs::Call,
};

pub(super) static RULES: Rules = Rules {
    name: names::dns_1035_label,
    creates_on_update: true,
    defaults,
    prepare,
    validate: validation::validate,
    status: Part { validate: validation::validate_status, ..Part::STATUS },
    deletion: Deletion::RETURNS_OBJECT,
    selectable: &[Selectable::text("spec.clusterIP"), Selectable::text("spec.type")],
    columns: &[
        Column::NAME,
        Column::string("Type", Cell::Text("spec.type", "")),
        Column::string("Cluster-IP", Cell::Text("spec.clusterIP", "<none>")),
        Column::string("External-IP", Cell::Computed(|service, _| external_addresses(service))),
        Column::string(
            "Port(s)",
            Cell::Computed(|service, _| joined(service.at("spec.ports").items().iter().map(port), "<none>")),
        ),
        Column::AGE,
        Column::wide("Selector", Cell::Computed(|service, _| selector(service))),
    ],
    claims,
    bootstrap,
    ..Rules::PLAIN
};

/// What a Service's spec says about the sort of Service that it is.
#[derive(Clone, Copy)]
struct Spec<'a>(&'a Value);

impl<'a> Spec<'a> {
    fn of(service: &'a Value) -> Spec<'a> {
        Spec(service.get("spec"))
    }

    fn sort(self) -> &'a str {
        self.0.get("type").str()
    }

    fn has_addresses(self) -> bool {
        self.0.is_set() && self.sort() != "ExternalName"
    }

    fn is_headless(self) -> bool {
        matches!(self.0.get("clusterIPs").items(), [only] if only == "None")
    }

    fn is_balanced(self) -> bool {
        self.sort() == "LoadBalancer"
    }

    fn has_node_ports(self) -> bool {
        self.sort() == "NodePort" || self.is_balanced()
    }

    /// Whether ports that ask for no node port get one.
    fn wants_node_ports(self) -> bool {
        self.sort() == "NodePort" || self.is_balanced() && self.0.get("allocateLoadBalancerNodePorts").is_true()
    }

    fn has_health_check(self) -> bool {
        self.is_balanced() && self.0.get("externalTrafficPolicy") == "Local"
    }

    fn is_external(self) -> bool {
        self.has_node_ports() || self.sort() == "ClusterIP" && self.0.get("externalIPs").is_set()
    }

    /// Those of `ports`, without the one for health checks.
    fn node_ports(self) -> impl Iterator<Item = i64> {
        self.0.get("ports").items().iter().filter_map(|port| port.get("nodePort").as_int())
    }
}

fn defaults(service: &mut Value) {
    let spec = service.at_mut("spec").or_set("type", "ClusterIP").or_set("sessionAffinity", "None");
    match spec.get("sessionAffinity").str() {
        "None" => _ = spec.remove("sessionAffinityConfig"),
        "ClientIP" => _ = spec.or_set("sessionAffinityConfig.clientIP.timeoutSeconds", 3 * 60 * 60),
        _ => {}
    }
    for port in spec.items_mut("ports") {
        if port.or_set("protocol", "TCP").get("targetPort").is_empty() {
            let number = port.get("port").int();
            port.set("targetPort", number);
        }
    }
    if Spec(spec).is_external() {
        spec.or_set("externalTrafficPolicy", "Cluster");
    }
    if Spec(spec).has_addresses() {
        spec.or_set("internalTrafficPolicy", "Cluster");
    }
    if Spec(spec).is_balanced() {
        spec.or_set("allocateLoadBalancerNodePorts", true);
        for entry in
            service.items_mut("status.loadBalancer.ingress").iter_mut().filter(|entry| entry.get("ip").is_set())
        {
            entry.or_set("ipMode", "VIP");
        }
    }
}

fn prepare(service: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    addresses::assign(service, old, call)?;
    node_ports::assign(service, old, call)?;
    if !Spec::of(service).has_addresses() {
        service.remove("spec.internalTrafficPolicy");
    }
    if old.is_set() {
        shed(service, old);
    }
    Ok(())
}

/// Drops the fields that a change of sort leaves without meaning, unless the request changes them too.
fn shed(service: &mut Value, old: &Value) {
    type Applies = fn(Spec<'_>) -> bool;
    const DEPENDENT: [(Applies, &[&str]); 7] = [
        (|spec| spec.has_addresses(), &["spec.clusterIP", "spec.clusterIPs"]),
        (|spec| spec.has_addresses(), &["spec.ipFamilies"]),
        (|spec| spec.has_addresses(), &["spec.ipFamilyPolicy"]),
        (|spec| spec.has_health_check(), &["spec.healthCheckNodePort"]),
        (|spec| spec.is_balanced(), &["spec.allocateLoadBalancerNodePorts"]),
        (|spec| spec.is_balanced(), &["spec.loadBalancerClass"]),
        (|spec| spec.is_external(), &["spec.externalTrafficPolicy"]),
    ];
    let sent = service.clone();
    let (before, after) = (Spec::of(old), Spec::of(&sent));
    for (applies, paths) in DEPENDENT {
        if applies(before) && !applies(after) && paths.iter().all(|path| sent.at(path) == old.at(path)) {
            paths.iter().for_each(|path| _ = service.remove(path));
        }
    }
    if before.has_node_ports() && !after.has_node_ports() {
        let held: BTreeSet<_> = before.node_ports().collect();
        if after.node_ports().all(|port| held.contains(&port)) {
            service.items_mut("spec.ports").iter_mut().for_each(|port| _ = port.remove("nodePort"));
        }
    }
    if !after.is_balanced() {
        service.remove("status.loadBalancer.ingress");
    }
}

/// Refuses the Service if `rules` find a fault. What allocation depends on is judged before anything else.
fn check(service: &Value, old: &Value, call: &Call<'_>, rules: impl FnOnce(Field<'_>)) -> Result<()> {
    let findings = Validation::run(call, &call.kind.form.schema, service, old, |service| rules(service.at("spec")));
    match findings.causes {
        none if none.is_empty() => Ok(()),
        causes => Err(ApiError::invalid(Qualified { group: "", name: "Service" }, service.name(), causes)),
    }
}

fn claims(service: &Value) -> Vec<Str> {
    let spec = Spec::of(service);
    let ports: BTreeSet<_> = spec.node_ports().chain(spec.0.get("healthCheckNodePort").as_int()).collect();
    addresses::held(service).map(addresses::token).chain(ports.into_iter().map(node_ports::token)).collect()
}

fn bootstrap(cluster: &Cluster) -> Vec<Value> {
    let Some(range) = service_ranges(cluster).first().copied() else { return Vec::new() };
    let address = range.nth(1).to_string();
    let labels = value!({"component": "apiserver", "provider": "kubernetes"});
    vec![value!({
        "metadata": {"name": "kubernetes", "namespace": "default", "labels": labels},
        "spec": {
            "clusterIP": &address,
            "clusterIPs": [&address],
            "ipFamilies": [crate::validation::network::family(range.address)],
            "ipFamilyPolicy": "SingleStack",
            "ports": [{"name": "https", "port": 443, "targetPort": 6443}],
        },
    })]
}

fn external_addresses(service: &Value) -> Value {
    let spec = Spec::of(service);
    let declared = spec.0.get("externalIPs").items().iter().map(Value::str);
    match spec.sort() {
        "ExternalName" => spec.0.get("externalName").str().into(),
        "LoadBalancer" => joined(super::ingress::balancer_addresses(service).into_iter().chain(declared), "<pending>"),
        _ => joined(declared, "<none>"),
    }
}

fn port(port: &Value) -> String {
    let node_port = port.get("nodePort").as_int().map_or(String::new(), |number| format!(":{number}"));
    format!("{}{node_port}/{}", port.get("port"), port.get("protocol").str())
}

fn selector(service: &Value) -> Value {
    joined([LabelSelector::from_labels(service.at("spec.selector").map()).to_string()], "<none>")
}

/// A number that `is_free`, at random from `first..=last`. The lowest `reserved` are left to callers who ask for
/// them, until no other remains.
fn pick(call: &Call<'_>, first: i64, last: i64, reserved: i64, is_free: impl Fn(i64) -> bool) -> Option<i64> {
    let upper = (first + reserved).min(last);
    let start = upper + call.cluster.draw(|ids| ids.below((last - upper + 1) as u64)) as i64;
    (start..=last).chain(upper..start).chain(first..upper).find(|number| is_free(*number))
}
