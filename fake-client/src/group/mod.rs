//! Named accessors for API groups, as in `client.apps_v1().deployments("default")`.
//!
//! [`Clientset`] has the stable versions of the built-in groups, with the kinds of the k8s-openapi version in use.
//! [`api_group!`](crate::api_group) declares any other.

mod declare;

use k8s_openapi::{
    api, apiextensions_apiserver::pkg::apis::apiextensions, k8s_if_ge_1_34, k8s_if_ge_1_36, k8s_if_ge_1_37,
    kube_aggregator::pkg::apis::apiregistration,
};

use crate::api_group;

/// What the macro's expansion needs.
#[doc(hidden)]
pub mod private {
    pub use kube::{Api, Client};

    pub fn cluster_api<K: kube::Resource<DynamicType: Default, Scope: crate::informer::ClusterScope>>(
        client: Client,
    ) -> Api<K> {
        Api::all(client)
    }
}

api_group! {
    /// The built-in groups of a [`kube::Client`], an [`Informers`](crate::informer::Informers) or its
    /// [`Listers`](crate::informer::Listers).
    pub trait Clientset {
        admissionregistration_v1: AdmissionregistrationV1 {
            mutating_webhook_configurations(): api::admissionregistration::v1::MutatingWebhookConfiguration,
            validating_admission_policies(): api::admissionregistration::v1::ValidatingAdmissionPolicy,
            validating_admission_policy_bindings(): api::admissionregistration::v1::ValidatingAdmissionPolicyBinding,
            validating_webhook_configurations(): api::admissionregistration::v1::ValidatingWebhookConfiguration,
        }
        apiextensions_v1: ApiextensionsV1 {
            custom_resource_definitions(): apiextensions::v1::CustomResourceDefinition,
        }
        apiregistration_v1: ApiregistrationV1 {
            api_services(): apiregistration::v1::APIService,
        }
        apps_v1: AppsV1 {
            controller_revisions(namespace): api::apps::v1::ControllerRevision,
            daemon_sets(namespace): api::apps::v1::DaemonSet,
            deployments(namespace): api::apps::v1::Deployment,
            replica_sets(namespace): api::apps::v1::ReplicaSet,
            stateful_sets(namespace): api::apps::v1::StatefulSet,
        }
        authentication_v1: AuthenticationV1 {}
        authorization_v1: AuthorizationV1 {}
        autoscaling_v1: AutoscalingV1 {
            horizontal_pod_autoscalers(namespace): api::autoscaling::v1::HorizontalPodAutoscaler,
        }
        autoscaling_v2: AutoscalingV2 {
            horizontal_pod_autoscalers(namespace): api::autoscaling::v2::HorizontalPodAutoscaler,
        }
        batch_v1: BatchV1 {
            cron_jobs(namespace): api::batch::v1::CronJob,
            jobs(namespace): api::batch::v1::Job,
        }
        certificates_v1: CertificatesV1 {
            certificate_signing_requests(): api::certificates::v1::CertificateSigningRequest,
        }
        coordination_v1: CoordinationV1 {
            leases(namespace): api::coordination::v1::Lease,
        }
        core_v1: CoreV1 {
            component_statuses(): api::core::v1::ComponentStatus,
            config_maps(namespace): api::core::v1::ConfigMap,
            endpoints(namespace): api::core::v1::Endpoints,
            events(namespace): api::core::v1::Event,
            limit_ranges(namespace): api::core::v1::LimitRange,
            namespaces(): api::core::v1::Namespace,
            nodes(): api::core::v1::Node,
            persistent_volumes(): api::core::v1::PersistentVolume,
            persistent_volume_claims(namespace): api::core::v1::PersistentVolumeClaim,
            pods(namespace): api::core::v1::Pod,
            pod_templates(namespace): api::core::v1::PodTemplate,
            replication_controllers(namespace): api::core::v1::ReplicationController,
            resource_quotas(namespace): api::core::v1::ResourceQuota,
            secrets(namespace): api::core::v1::Secret,
            services(namespace): api::core::v1::Service,
            service_accounts(namespace): api::core::v1::ServiceAccount,
        }
        discovery_v1: DiscoveryV1 {
            endpoint_slices(namespace): api::discovery::v1::EndpointSlice,
        }
        events_v1: EventsV1 {
            events(namespace): api::events::v1::Event,
        }
        flowcontrol_v1: FlowcontrolV1 {
            flow_schemas(): api::flowcontrol::v1::FlowSchema,
            priority_level_configurations(): api::flowcontrol::v1::PriorityLevelConfiguration,
        }
        networking_v1: NetworkingV1 {
            ingresses(namespace): api::networking::v1::Ingress,
            ingress_classes(): api::networking::v1::IngressClass,
            ip_addresses(): api::networking::v1::IPAddress,
            network_policies(namespace): api::networking::v1::NetworkPolicy,
            service_cidrs(): api::networking::v1::ServiceCIDR,
        }
        node_v1: NodeV1 {
            runtime_classes(): api::node::v1::RuntimeClass,
        }
        policy_v1: PolicyV1 {
            pod_disruption_budgets(namespace): api::policy::v1::PodDisruptionBudget,
        }
        rbac_v1: RbacV1 {
            cluster_roles(): api::rbac::v1::ClusterRole,
            cluster_role_bindings(): api::rbac::v1::ClusterRoleBinding,
            roles(namespace): api::rbac::v1::Role,
            role_bindings(namespace): api::rbac::v1::RoleBinding,
        }
        resource_v1: ResourceV1 {}
        scheduling_v1: SchedulingV1 {
            priority_classes(): api::scheduling::v1::PriorityClass,
        }
        storage_v1: StorageV1 {
            csi_drivers(): api::storage::v1::CSIDriver,
            csi_nodes(): api::storage::v1::CSINode,
            csi_storage_capacities(namespace): api::storage::v1::CSIStorageCapacity,
            storage_classes(): api::storage::v1::StorageClass,
            volume_attachments(): api::storage::v1::VolumeAttachment,
        }
        storagemigration_v1: StoragemigrationV1 {}
    }
}

// Reviews are only ever created, so they have no informer.
api_group! {
    clients AuthenticationV1 {
        self_subject_reviews(): api::authentication::v1::SelfSubjectReview,
        token_reviews(): api::authentication::v1::TokenReview,
    }
}

api_group! {
    clients AuthorizationV1 {
        local_subject_access_reviews(namespace): api::authorization::v1::LocalSubjectAccessReview,
        self_subject_access_reviews(): api::authorization::v1::SelfSubjectAccessReview,
        self_subject_rules_reviews(): api::authorization::v1::SelfSubjectRulesReview,
        subject_access_reviews(): api::authorization::v1::SubjectAccessReview,
    }
}

k8s_if_ge_1_34! {
    api_group! {
        impl ResourceV1 {
            device_classes(): api::resource::v1::DeviceClass,
            resource_claims(namespace): api::resource::v1::ResourceClaim,
            resource_claim_templates(namespace): api::resource::v1::ResourceClaimTemplate,
            resource_slices(): api::resource::v1::ResourceSlice,
        }
    }
    api_group! {
        impl StorageV1 {
            volume_attributes_classes(): api::storage::v1::VolumeAttributesClass,
        }
    }
}

k8s_if_ge_1_36! {
    api_group! {
        impl AdmissionregistrationV1 {
            mutating_admission_policies(): api::admissionregistration::v1::MutatingAdmissionPolicy,
            mutating_admission_policy_bindings(): api::admissionregistration::v1::MutatingAdmissionPolicyBinding,
        }
    }
}

k8s_if_ge_1_37! {
    api_group! {
        impl CertificatesV1 {
            cluster_trust_bundles(): api::certificates::v1::ClusterTrustBundle,
            pod_certificate_requests(namespace): api::certificates::v1::PodCertificateRequest,
        }
    }
    api_group! {
        impl ResourceV1 {
            device_taint_rules(): api::resource::v1::DeviceTaintRule,
        }
    }
    api_group! {
        impl StoragemigrationV1 {
            storage_version_migrations(): api::storagemigration::v1::StorageVersionMigration,
        }
    }
}
