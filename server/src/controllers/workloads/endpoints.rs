//! What a Service leads to: its Endpoints and EndpointSlices, and the address of its load balancer.

use std::{collections::BTreeMap, net::Ipv4Addr};

use super::{PODS, facts, family};
use crate::{
    Cluster, Controllers, Result, Value,
    controllers::{Api, Controller, MANAGER},
    kinds::pod,
    store::{Change, Place},
    value,
};

const SERVICES: &str = "services";
const ENDPOINTS: &str = "endpoints";
const SLICES: &str = "endpointslices.discovery.k8s.io";
const SERVICE_NAME: &str = "kubernetes.io/service-name";
const SLICE_MANAGER: &str = "endpointslice.kubernetes.io/managed-by";
const SLICE_SIZE: usize = 100;
const MAX_ADDRESSES: usize = 1000;
/// Load balancers get their addresses from 198.18.0.0/15, which is set aside for tests.
const FIRST_BALANCER: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);

pub(super) static CONTROLLER: Controller = Controller {
    manager: MANAGER,
    level: Controllers::Workloads,
    observe,
    reconcile: |api, place| Box::pin(reconcile(api, place)),
};

fn observe(cluster: &Cluster, change: &Change, due: &mut Vec<Place>) {
    match change.place.collection.as_str() {
        SERVICES if change.new.is_some() || facts::of(change.latest()).selector.is_some() => {
            due.push(change.place.clone())
        }
        // What is ours matters only once it is gone, and what a user writes is mirrored.
        ENDPOINTS | SLICES
            if change.new.is_none() || !change.latest().labels.keys().any(|key| key.ends_with("/managed-by")) =>
        {
            let object = change.latest();
            let name = object.labels.get(SERVICE_NAME).map_or(object.name(), Value::str);
            due.extend(
                cluster.get(SERVICES, object.namespace(), name).map(|service| family::place_of(SERVICES, &service)),
            );
        }
        PODS => {
            let started = change.old.iter().chain(&change.new).filter(|pod| !facts::of(pod).node.is_empty());
            due.extend(started.flat_map(|pod| family::selecting(cluster, SERVICES, pod)));
        }
        _ => {}
    }
}

/// The Pods that serve one set of ports.
struct Group {
    ports: Value,
    pods: Vec<Value>,
}

async fn reconcile(api: Api, place: Place) -> Result<()> {
    let endpoints = Place { collection: ENDPOINTS.into(), key: place.key.clone() };
    let Some(service) = api.read(&place) else {
        // The slices have an owner, and are collected.
        let Some(left) = api.read(&endpoints) else { return Ok(()) };
        return api.delete(&endpoints, left.uid(), "Background").await;
    };
    if service.is_terminating() {
        return Ok(());
    }
    if let Some(selector) = facts::selector(&service).filter(|_| service.at("spec.type") != "ExternalName") {
        let mut groups: BTreeMap<String, Group> = BTreeMap::new();
        for pod in api.select(PODS, service.namespace(), &selector).iter().map(|pod| pod.to_value()) {
            if pod.at("status.podIP").is_set() && !pod::is_finished(&pod) {
                let ports = ports_of(&service, &pod);
                groups.entry(ports.to_string()).or_insert(Group { ports, pods: Vec::new() }).pods.push(pod);
            }
        }
        let groups: Vec<_> = groups.into_values().collect();
        store(&api, ENDPOINTS, api.read(&endpoints), endpoints_of(&service, &groups)).await?;
        store_slices(&api, &service, slices_of(&service, &groups)).await?;
    }
    if let Some(endpoints) = api.read(&endpoints) {
        store_slices(&api, &endpoints, mirrors_of(&service, &endpoints)).await?;
    }
    let is_ours = service.at("spec.type") == "LoadBalancer" && service.at("spec.loadBalancerClass").is_null();
    if is_ours && service.at("status.loadBalancer.ingress").is_empty() {
        let drawn = Ipv4Addr::from_bits(FIRST_BALANCER.to_bits() + (api.revision() % (1 << 17)) as u32).to_string();
        let asked =
            service.at("spec.loadBalancerIP").as_str().filter(|asked| asked.parse::<std::net::IpAddr>().is_ok());
        let mut balanced = service.clone();
        balanced.set("status.loadBalancer.ingress", value!([{"ip": asked.unwrap_or(&drawn)}]));
        api.update(&place, "status", balanced).await?;
    }
    Ok(())
}

/// The Service's ports as this Pod has them. A named one that it lacks is left out.
fn ports_of(service: &Value, pod: &Value) -> Value {
    let declared = || pod.at("spec.containers").items().iter().flat_map(|container| container.get("ports").items());
    let resolved = service.at("spec.ports").items().iter().filter_map(|port| {
        let (target, protocol) = (port.get("targetPort"), port.get("protocol"));
        let is_meant = |known: &&Value| known.get("name") == target && known.get("protocol") == protocol;
        let number = target.as_int().or_else(|| declared().find(is_meant)?.get("containerPort").as_int())?;
        Some(value!({"name": port.get("name").str(), "port": number, "protocol": protocol, "appProtocol": port.get("appProtocol")}))
    });
    resolved.collect()
}

/// What both forms say of a Pod.
fn target(service: &Value, pod: &Value) -> Value {
    let reference = value!({"kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": pod.uid()});
    let hostname = pod.at("spec.hostname").as_str().filter(|_| pod.at("spec.subdomain") == service.name());
    value!({"targetRef": reference, "nodeName": pod.at("spec.nodeName"), "hostname": hostname})
}

fn is_ready(service: &Value, pod: &Value) -> bool {
    service.at("spec.publishNotReadyAddresses").is_true() || (pod::is_ready(pod) && !pod.is_terminating())
}

fn labelled(service: &Value, label: &str, manager: &str) -> Value {
    let mut object = value!({"metadata": {"namespace": service.namespace(), "labels": service.at("metadata.labels")}});
    family::label(&mut object, label, manager);
    if service.at("spec.clusterIP") == "None" {
        family::label(&mut object, "service.kubernetes.io/headless", "");
    }
    object
}

fn endpoints_of(service: &Value, groups: &[Group]) -> Value {
    let mut endpoints = labelled(service, "endpoints.kubernetes.io/managed-by", "endpoint-controller");
    for group in groups {
        let mut subset = Value::Null;
        for pod in group.pods.iter().filter(|pod| !pod.is_terminating() || is_ready(service, pod)).take(MAX_ADDRESSES) {
            let mut address = target(service, pod);
            address.set("ip", pod.at("status.podIP"));
            subset.push(if is_ready(service, pod) { "addresses" } else { "notReadyAddresses" }, address);
        }
        if subset.is_set() {
            endpoints.push("subsets", subset.set("ports", &group.ports).clone());
        }
    }
    endpoints.set("metadata.name", service.name());
    endpoints
}

fn empty_slice(owner: &Value, manager: &str) -> Value {
    let mut slice = labelled(owner, SLICE_MANAGER, manager);
    family::label(&mut slice, SERVICE_NAME, owner.name());
    slice.set("metadata.generateName", format!("{}-", owner.name())).set("addressType", "IPv4");
    slice.push("metadata.ownerReferences", family::controller_reference(owner));
    slice
}

/// The slices for the Endpoints that a user keeps for a Service without a selector.
fn mirrors_of(service: &Value, endpoints: &Value) -> Vec<Value> {
    let is_skipped = endpoints.at("metadata.labels").get("endpointslice.kubernetes.io/skip-mirror") == "true";
    let mut slices = Vec::new();
    for subset in
        endpoints.get("subsets").items().iter().filter(|_| !is_skipped && service.at("spec.selector").is_null())
    {
        let mut by_family: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for (list, is_ready) in [("addresses", true), ("notReadyAddresses", false)] {
            for mut endpoint in subset.get(list).items().iter().take(MAX_ADDRESSES / 2).cloned() {
                let ip = endpoint.remove("ip");
                endpoint.set("addresses", vec![&ip]).set("conditions.ready", is_ready);
                by_family.entry(if ip.str().contains(':') { "IPv6" } else { "IPv4" }).or_default().push(endpoint);
            }
        }
        for (family, members) in by_family {
            let mut slice = empty_slice(endpoints, "endpointslicemirroring-controller.k8s.io");
            slice.set("addressType", family).set("endpoints", members).copy_from(subset, "ports");
            slices.push(slice);
        }
    }
    slices
}

fn slices_of(service: &Value, groups: &[Group]) -> Vec<Value> {
    let empty = empty_slice(service, "endpointslice-controller.k8s.io");
    let endpoint = |pod: &Value| {
        let conditions = value!({"ready": is_ready(service, pod), "serving": pod::is_ready(pod), "terminating": pod.is_terminating()});
        target(service, pod).set("addresses", value!([pod.at("status.podIP")])).set("conditions", conditions).clone()
    };
    let parts = groups.iter().flat_map(|group| group.pods.chunks(SLICE_SIZE).map(move |pods| (&group.ports, pods)));
    let mut slices: Vec<Value> = parts
        .map(|(ports, pods)| {
            empty.clone().set("ports", ports).set("endpoints", pods.iter().map(endpoint).collect::<Value>()).clone()
        })
        .collect();
    if slices.is_empty() {
        slices.push(empty);
    }
    slices
}

/// Makes these the slices of a Service or of an Endpoints. Those of another manager are left alone.
async fn store_slices(api: &Api, owner: &Value, slices: Vec<Value>) -> Result<()> {
    let mut existing: Vec<Value> =
        family::controlled(api, owner, SLICES).iter().rev().map(|slice| slice.to_value()).collect();
    existing.retain(|slice| slice.at("metadata.labels").get(SLICE_MANAGER).str().ends_with("-controller.k8s.io"));
    for slice in slices {
        let alike = existing.iter().rposition(|known| known.get("addressType") == slice.get("addressType"));
        store(api, SLICES, alike.map(|index| existing.remove(index)), slice).await?;
    }
    for surplus in existing {
        api.delete(&Place::new(SLICES, surplus.namespace(), surplus.name()), surplus.uid(), "Background").await?;
    }
    Ok(())
}

/// Creates an object, or gives the one that is there its labels and its content.
async fn store(api: &Api, collection: &str, existing: Option<Value>, wanted: Value) -> Result<()> {
    let Some(mut object) = existing else { return api.create(collection, wanted).await.map(drop) };
    for path in ["metadata.labels", "subsets", "endpoints", "ports"] {
        object.copy_from(&wanted, path);
    }
    api.update(&Place::new(collection, object.namespace(), object.name()), "", object).await.map(drop)
}
