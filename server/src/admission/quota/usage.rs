//! What an object takes of a quota. Admission and the quota's controller both count with this.

use std::collections::BTreeMap;

use crate::{Str, Value, admission::classes::storage_class_of, kinds::pod, quantity::Quantity, validation::resources};

const CLAIMS: &str = "persistentvolumeclaims";
const DEVICE_CLAIMS: &str = "resourceclaims.resource.k8s.io";
const OF_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const OF_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
/// What a claim for all the devices of a class is taken to get.
const MOST_DEVICES: i64 = 32;

/// Amounts, by the names that quotas give them.
pub(crate) type Usage = BTreeMap<Str, Quantity>;

/// The collection whose objects take of the resource that a quota calls `name`.
pub(crate) fn consumer(name: &str) -> Option<&str> {
    match name {
        "count/events" | "count/events.events.k8s.io" => None,
        _ if name.starts_with("count/") => name.strip_prefix("count/"),
        "services.nodeports" | "services.loadbalancers" => Some("services"),
        "configmaps" | "replicationcontrollers" | "resourcequotas" | "secrets" | "services" | CLAIMS => Some(name),
        _ if name == "requests.storage" || name.contains(OF_STORAGE_CLASS) => Some(CLAIMS),
        _ if name.ends_with(OF_DEVICE_CLASS) => Some(DEVICE_CLAIMS),
        _ => {
            let is_extended = name.strip_prefix("requests.").is_some_and(resources::is_extended);
            (is_extended || resources::is_standard_for_quota(name)).then_some("pods")
        }
    }
}

/// What an object takes of one quota: nothing, unless it is in all the quota's scopes.
pub(crate) fn charge(quota: &Value, collection: &str, object: &Value) -> Option<Usage> {
    let listed =
        quota.at("spec.scopes").items().iter().map(|scope| crate::value!({"scopeName": scope, "operator": "Exists"}));
    let mut scopes = listed.chain(quota.at("spec.scopeSelector.matchExpressions").items().iter().cloned());
    (object.is_set() && scopes.all(|scope| is_in_scope(&scope, collection, object))).then(|| usage(collection, object))
}

fn is_in_scope(scope: &Value, collection: &str, object: &Value) -> bool {
    let spec = object.get("spec");
    let selects = |class: &Value| match scope.get("operator").str() {
        "Exists" => !class.is_empty(),
        "DoesNotExist" => class.is_empty(),
        operator => (!class.is_empty() && scope.get("values").contains(class.str())) == (operator == "In"),
    };
    match (collection, scope.get("scopeName").str()) {
        ("pods", "Terminating") => spec.get("activeDeadlineSeconds").is_set(),
        ("pods", "NotTerminating") => spec.get("activeDeadlineSeconds").is_null(),
        ("pods", "BestEffort") => pod::resources::qos_class(spec) == "BestEffort",
        ("pods", "NotBestEffort") => pod::resources::qos_class(spec) != "BestEffort",
        ("pods", "PriorityClass") => selects(spec.get("priorityClassName")),
        ("pods", "CrossNamespacePodAffinity") => names_namespaces(spec.get("affinity")),
        (CLAIMS, "VolumeAttributesClass") => {
            let in_status = [
                "status.currentVolumeAttributesClassName",
                "status.modifyVolumeStatus.targetVolumeAttributesClassName",
            ];
            let others = in_status.into_iter().map(|path| object.at(path)).filter(|class| !class.is_empty());
            others.chain([spec.get("volumeAttributesClassName")]).any(selects)
        }
        _ => false,
    }
}

/// Whether any term within an affinity reaches beyond the Pod's own namespace.
fn names_namespaces(affinity: &Value) -> bool {
    let is_far = affinity.get("namespaces").is_set() || affinity.get("namespaceSelector").is_set();
    let inner = affinity.map().iter().filter(|(key, _)| key != "labelSelector").map(|(_, value)| value);
    is_far || inner.chain(affinity.items()).any(names_namespaces)
}

fn usage(collection: &str, object: &Value) -> Usage {
    let (mut usage, spec) = (Usage::new(), object.get("spec"));
    let mut take = |name: &str, amount: Quantity| {
        usage.entry(name.into()).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
    };
    take(&format!("count/{collection}"), 1.into());
    match collection {
        "pods" if pod::is_finished(object) => return usage,
        "pods" => take_for_pod(spec, &mut take),
        "services" => take_for_service(spec, &mut take),
        CLAIMS => take_for_claim(object, &mut take),
        DEVICE_CLAIMS => take_for_devices(spec, &mut take),
        _ => {}
    }
    take(collection, 1.into());
    usage
}

type Take<'a> = &'a mut dyn FnMut(&str, Quantity);

fn take_for_pod(spec: &Value, take: Take<'_>) {
    let limits = pod::needs(spec, "limits");
    let overhead = || spec.get("overhead").map().iter().map(|(name, amount)| (name.clone(), Quantity::of(amount)));
    for (name, amount) in pod::needs(spec, "requests").into_iter().chain(overhead()) {
        take(&format!("requests.{name}"), amount);
        if !name.contains('/') {
            take(&name, amount);
        }
    }
    for (name, amount) in overhead().filter(|(name, _)| limits.contains_key(name)).chain(limits.clone()) {
        take(&format!("limits.{name}"), amount);
    }
}

fn take_for_service(spec: &Value, take: Take<'_>) {
    let is_balancer = spec.get("type") == "LoadBalancer";
    let gets_ports = spec.get("type") == "NodePort" || spec.get("allocateLoadBalancerNodePorts").is_true();
    let ports = spec.get("ports").items().iter().filter(|port| gets_ports || port.get("nodePort").int() != 0);
    take("services.nodeports", (ports.count() as i64).into());
    take("services.loadbalancers", i64::from(is_balancer).into());
}

fn take_for_claim(claim: &Value, take: Take<'_>) {
    let [asked, given] = ["spec.resources.requests.storage", "status.allocatedResources.storage"]
        .map(|path| Quantity::of(claim.at(path)));
    let size = given.max(asked);
    let size = if size.is_whole() { size } else { Quantity::from_nanos(size.units().saturating_mul(1_000_000_000)) };
    let class = storage_class_of(claim).str();
    take("requests.storage", size);
    take(&format!("{class}{OF_STORAGE_CLASS}requests.storage"), size);
    take(&format!("{class}{OF_STORAGE_CLASS}{CLAIMS}"), 1.into());
}

/// Of a request's alternatives, each class is charged its largest.
fn take_for_devices(spec: &Value, take: Take<'_>) {
    for request in spec.at("devices.requests").items() {
        let mut most = BTreeMap::<&str, i64>::new();
        for choice in request.get("firstAvailable").items().iter().chain([request.get("exactly")]) {
            let count = if choice.get("allocationMode") == "All" { MOST_DEVICES } else { choice.get("count").int() };
            most.entry(choice.get("deviceClassName").str())
                .and_modify(|known| *known = count.max(*known))
                .or_insert(count);
        }
        most.into_iter().for_each(|(class, count)| take(&format!("{class}{OF_DEVICE_CLASS}"), count.into()));
    }
}
