//! Kinds: what each adds to the generic verbs, and which ones a cluster serves.

mod admission_policy;
mod api_service;
pub(crate) mod column;
mod component_status;
mod config_map;
mod csi;
mod devices;
mod endpoints;
mod event;
mod flow_control;
mod gates;
mod ingress;
pub(crate) mod ip_address;
mod kind;
mod lease;
mod namespace;
mod network_policy;
mod node;
mod optional;
mod priority_class;
mod rbac;
mod registry;
mod rules;
mod secret;
mod service;
mod service_account;
mod signing_request;
mod storage_class;
mod tokens;
pub(crate) mod webhook_configuration;

pub(crate) use column::{Cell, Column};
pub(crate) use kind::Kind;
pub(crate) use registry::{Document, Registry};
pub(crate) use rules::{Deletion, Dependents, Generation, Part, Rules, ScalePaths, StoredAs};
pub(crate) use tokens::{AGGREGATING, blocked_owner, blocking, has_owners, owned_by};

/// The rules of a built-in resource.
fn rules_of(group: &str, version: &str, plural: &str) -> &'static Rules {
    match (group.strip_suffix(".k8s.io").unwrap_or(group), version, plural) {
        ("", _, "namespaces") => &namespace::RULES,
        ("", _, "componentstatuses") => &component_status::RULES,
        ("", _, "configmaps") => &config_map::RULES,
        ("", _, "endpoints") => &endpoints::ENDPOINTS,
        ("", _, "events") => &event::CORE,
        ("", _, "nodes") => &node::RULES,
        ("", _, "secrets") => &secret::RULES,
        ("", _, "serviceaccounts") => &service_account::RULES,
        ("", _, "services") => &service::RULES,
        ("admissionregistration", _, "mutatingwebhookconfigurations") => &webhook_configuration::MUTATING,
        ("admissionregistration", _, "validatingadmissionpolicies") => &admission_policy::POLICY,
        ("admissionregistration", _, "validatingadmissionpolicybindings") => &admission_policy::BINDING,
        ("admissionregistration", _, "validatingwebhookconfigurations") => &webhook_configuration::VALIDATING,
        ("apiextensions", _, "customresourcedefinitions") => &crate::crd::definition::RULES,
        ("apiregistration", _, "apiservices") => &api_service::RULES,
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
