//! Kinds: what each adds to the generic verbs, and which ones a cluster serves.

mod admission_policy;
mod api_service;
mod autoscaler;
pub(crate) mod column;
mod component_status;
mod config_map;
pub(crate) mod cron_job;
mod csi;
mod devices;
mod disruption_budget;
mod endpoints;
mod event;
mod flow_control;
mod gates;
mod ingress;
pub(crate) mod ip_address;
pub(crate) mod job;
mod kind;
mod lease;
mod limit_range;
mod namespace;
mod network_policy;
mod node;
mod optional;
pub(crate) mod pod;
mod priority_class;
mod quota;
mod rbac;
mod registry;
mod rules;
mod runtime_class;
mod secret;
mod service;
mod service_account;
mod signing_request;
mod storage_class;
mod tokens;
pub(crate) mod volume;
pub(crate) mod webhook_configuration;
mod workload;

pub(crate) use column::{Cell, Column};
pub(crate) use kind::Kind;
pub(crate) use namespace::FIRST_NAMESPACES;
pub(crate) use registry::{Document, Registry};
pub(crate) use rules::{Deletion, Dependents, Generation, Part, Rules, ScalePaths, StoredAs};
pub(crate) use tokens::{AGGREGATING, DEFAULT_PRIORITY, blocked_owner, blocking, has_owners, owned_by};

/// The rules of a built-in resource.
fn rules_of(group: &str, version: &str, plural: &str) -> &'static Rules {
    match (group.strip_suffix(".k8s.io").unwrap_or(group), version, plural) {
        ("", _, "namespaces") => &namespace::RULES,
        ("", _, "componentstatuses") => &component_status::RULES,
        ("", _, "configmaps") => &config_map::RULES,
        ("", _, "endpoints") => &endpoints::ENDPOINTS,
        ("", _, "events") => &event::CORE,
        ("", _, "limitranges") => &limit_range::RULES,
        ("", _, "nodes") => &node::RULES,
        ("", _, "persistentvolumeclaims") => &volume::claim::RULES,
        ("", _, "persistentvolumes") => &volume::persistent::RULES,
        ("", _, "pods") => &pod::RULES,
        ("", _, "podtemplates") => &pod::template::RULES,
        ("", _, "replicationcontrollers") => &workload::replica_set::CONTROLLER,
        ("", _, "resourcequotas") => &quota::RULES,
        ("", _, "secrets") => &secret::RULES,
        ("", _, "serviceaccounts") => &service_account::RULES,
        ("", _, "services") => &service::RULES,
        ("admissionregistration", _, "mutatingwebhookconfigurations") => &webhook_configuration::MUTATING,
        ("admissionregistration", _, "validatingadmissionpolicies") => &admission_policy::POLICY,
        ("admissionregistration", _, "validatingadmissionpolicybindings") => &admission_policy::BINDING,
        ("admissionregistration", _, "validatingwebhookconfigurations") => &webhook_configuration::VALIDATING,
        ("apiextensions", _, "customresourcedefinitions") => &crate::crd::definition::RULES,
        ("apiregistration", _, "apiservices") => &api_service::RULES,
        ("apps", _, "controllerrevisions") => &workload::revision::RULES,
        ("apps", _, "daemonsets") => &workload::daemon_set::RULES,
        ("apps", _, "deployments") => &workload::deployment::RULES,
        ("apps", _, "replicasets") => &workload::replica_set::RULES,
        ("apps", _, "statefulsets") => &workload::stateful_set::RULES,
        ("autoscaling", "v1", "horizontalpodautoscalers") => &autoscaler::V1,
        ("autoscaling", _, "horizontalpodautoscalers") => &autoscaler::V2,
        ("batch", _, "cronjobs") => &cron_job::RULES,
        ("batch", _, "jobs") => &job::RULES,
        ("certificates", _, "certificatesigningrequests") => &signing_request::RULES,
        ("coordination", _, "leases") => &lease::RULES,
        ("discovery", _, "endpointslices") => &endpoints::SLICE,
        ("events", _, "events") => &event::EVENTS,
        ("flowcontrol.apiserver", _, "flowschemas") => &flow_control::SCHEMA,
        ("flowcontrol.apiserver", _, "prioritylevelconfigurations") => &flow_control::LEVEL,
        ("networking", _, "ingressclasses") => &ingress::CLASS,
        ("networking", _, "ingresses") => &ingress::INGRESS,
        ("networking", _, "ipaddresses") => &ip_address::ADDRESS,
        ("networking", _, "networkpolicies") => &network_policy::RULES,
        ("networking", _, "servicecidrs") => &ip_address::RANGE,
        ("node", _, "runtimeclasses") => &runtime_class::RULES,
        ("policy", _, "poddisruptionbudgets") => &disruption_budget::RULES,
        ("rbac.authorization", _, "clusterrolebindings") => &rbac::CLUSTER_BINDING,
        ("rbac.authorization", _, "clusterroles") => &rbac::CLUSTER_ROLE,
        ("rbac.authorization", _, "rolebindings") => &rbac::BINDING,
        ("rbac.authorization", _, "roles") => &rbac::ROLE,
        ("resource", "v1" | "v1beta2", "deviceclasses") => &devices::CLASS,
        ("resource", "v1" | "v1beta2", "resourceclaims") => &devices::CLAIM,
        ("resource", "v1" | "v1beta2", "resourceclaimtemplates") => &devices::TEMPLATE,
        ("resource", "v1" | "v1beta2", "resourceslices") => &devices::SLICE,
        ("scheduling", _, "priorityclasses") => &priority_class::RULES,
        ("storage", _, "csidrivers") => &csi::DRIVER,
        ("storage", _, "csinodes") => &csi::NODE,
        ("storage", _, "csistoragecapacities") => &csi::CAPACITY,
        ("storage", _, "storageclasses") => &storage_class::STORAGE,
        ("storage", _, "volumeattachments") => &csi::ATTACHMENT,
        ("storage", _, "volumeattributesclasses") => &storage_class::ATTRIBUTES,
        _ => &Rules::PLAIN,
    }
}
