//! Every kind of five API groups, through its client, a filtered informer and its lister.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ComponentStatus;
use kube::{
    Api, CustomResource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams},
};
use kubefake::{
    informer::{Kind, NotFound},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NAMESPACE: &str = "team";
const FILTER: &str = "seen=yes";

/// Checks one row of a table through the accessors of its group.
macro_rules! check {
    ($fake:ident.$group:ident.$plural:ident($($namespace:ident)?), $content:expr) => {{
        $(let $namespace = NAMESPACE;)?
        let informers = Informers::new($fake.client()).namespace(NAMESPACE).labels(FILTER);
        let lister = informers.listers().$group().$plural($($namespace)?);
        let (api, informer) = ($fake.client().$group().$plural($($namespace)?), informers.$group().$plural());
        Box::pin(follows_an_object(&$fake, api, informer, &|name| lister.get(name), $content)).await;
    }};
}

async fn follows_an_object<K: Kind + Serialize>(
    fake: &Fake,
    api: Api<K>,
    informer: Informer<K>,
    get: &dyn Fn(&str) -> Result<Arc<K>, NotFound>,
    mut content: Value,
) {
    let url = api.resource_url();
    let mut changes = informer.subscribe();
    assert!(informer.synced().await, "{url}");

    for (name, seen) in [("shown", "yes"), ("hidden", "no")] {
        content["metadata"] = json!({"name": name, "labels": {"seen": seen}});
        api.create(&PostParams::default(), &serde_json::from_value(content.clone()).expect(url)).await.expect(url);
    }
    let note = Patch::Merge(json!({"metadata": {"annotations": {"note": "edited"}}}));
    api.patch("shown", &PatchParams::default(), &note).await.expect(url);
    fake.settle().await;
    assert_eq!(get("shown").expect(url).annotations()["note"], "edited", "{url}");
    assert!(get("hidden").is_err(), "{url}");
    assert!(matches!(changes.next_ready(), Some(Change::Added(added)) if added.name_any() == "shown"), "{url}");
    assert!(matches!(changes.next_ready(), Some(Change::Updated { .. })), "{url}");

    api.delete("shown", &DeleteParams::default()).await.expect(url);
    fake.settle().await;
    assert!(matches!(std::iter::from_fn(|| changes.next_ready()).last(), Some(Change::Deleted(_))), "{url}");
    assert!(informer.lister().is_empty(), "{url}");
}

#[tokio::test(start_paused = true)]
async fn core() {
    let pod = json!({"containers": [{"name": "main", "image": "nginx"}]});
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod});
    let (modes, size) = (json!(["ReadWriteOnce"]), json!({"storage": "1Gi"}));
    let volume = json!({"spec": {"accessModes": modes, "capacity": size, "hostPath": {"path": "/data"}}});
    let claim = json!({"spec": {"accessModes": modes, "resources": {"requests": size}}});

    let fake = Fake::builder().namespace(NAMESPACE).build();
    check!(fake.core_v1.config_maps(namespace), json!({}));
    check!(fake.core_v1.endpoints(namespace), json!({}));
    check!(fake.core_v1.events(namespace), json!({"involvedObject": {"namespace": NAMESPACE}}));
    check!(fake.core_v1.limit_ranges(namespace), json!({"spec": {"limits": []}}));
    check!(fake.core_v1.namespaces(), json!({}));
    check!(fake.core_v1.nodes(), json!({}));
    check!(fake.core_v1.persistent_volumes(), volume);
    check!(fake.core_v1.persistent_volume_claims(namespace), claim);
    check!(fake.core_v1.pods(namespace), json!({"spec": pod}));
    check!(fake.core_v1.pod_templates(namespace), json!({"template": template}));
    check!(fake.core_v1.replication_controllers(namespace), json!({"spec": {"template": template}}));
    check!(fake.core_v1.resource_quotas(namespace), json!({}));
    check!(fake.core_v1.secrets(namespace), json!({}));
    check!(fake.core_v1.services(namespace), json!({"spec": {"ports": [{"port": 80}]}}));
    check!(fake.core_v1.service_accounts(namespace), json!({}));
}

#[tokio::test(start_paused = true)]
async fn component_statuses_cannot_be_watched_yet_their_informer_syncs() {
    let status = |name: &str, seen: &str| -> ComponentStatus {
        serde_json::from_value(json!({"metadata": {"name": name, "labels": {"seen": seen}}})).unwrap()
    };
    let fake = Fake::builder().objects([status("shown", "yes"), status("hidden", "no")]).build();
    let api = fake.client().core_v1().component_statuses();
    assert_eq!(api.get("hidden").await.unwrap().name_any(), "hidden");
    assert!(api.watch(&Default::default(), "0").await.is_err());

    let informers = Informers::new(fake.client()).labels(FILTER);
    let lister = informers.listers().core_v1().component_statuses();
    informers.synced_within(std::time::Duration::from_secs(1)).await.unwrap();
    assert_eq!(lister.keys(), ["shown"]);
}

/// Declares a type and accessors for each kind of a custom group, and a test of them all. A row ends with the
/// builder's method that makes the kind known.
macro_rules! custom_group {
    ($test:ident: $group:tt $version:tt { $($plural:ident($($namespace:ident)?): $kind:tt $type:ident by $how:ident,)* }) => {
        mod $test {
            use super::*;

            $(mod $plural {
                use super::*;

                #[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
                #[kube(group = $group, version = $version, kind = $kind)]
                $(#[kube(namespaced)] #[schemars(title = stringify!($namespace))])?
                pub struct Spec {
                    size: i32,
                }
            })*

            kubefake::api_group! {
                trait Custom { group: Group { $($plural($($namespace)?): $plural::$type),* } }
            }

            #[tokio::test(start_paused = true)]
            async fn every_kind() {
                let fake = Fake::builder().namespace(NAMESPACE)$(.$how::<$plural::$type>())*.build();
                $(check!(fake.group.$plural($($namespace)?), json!({"spec": {"size": 1}}));)*
            }
        }
    };
}

custom_group! {
    godel: "scheduling.godel.kubewharf.io" "v1alpha1" {
        movements(): "Movement" Movement by crd,
        pod_groups(namespace): "PodGroup" PodGroup by crd,
        reservations(namespace): "Reservation" Reservation by crd,
        schedulers(): "Scheduler" Scheduler by crd,
    }
}

custom_group! {
    machine: "machine.sapcloud.io" "v1alpha1" {
        machines(namespace): "Machine" Machine by crd,
        machine_classes(namespace): "MachineClass" MachineClass by crd,
        machine_deployments(namespace): "MachineDeployment" MachineDeployment by crd,
        machine_sets(namespace): "MachineSet" MachineSet by crd,
        machine_templates(namespace): "MachineTemplate" MachineTemplate by register,
        aws_machine_classes(namespace): "AWSMachineClass" AWSMachineClass by crd,
        alicloud_machine_classes(namespace): "AlicloudMachineClass" AlicloudMachineClass by crd,
        azure_machine_classes(namespace): "AzureMachineClass" AzureMachineClass by crd,
        gcp_machine_classes(namespace): "GCPMachineClass" GCPMachineClass by crd,
        open_stack_machine_classes(namespace): "OpenStackMachineClass" OpenStackMachineClass by crd,
        packet_machine_classes(namespace): "PacketMachineClass" PacketMachineClass by crd,
    }
}

custom_group! {
    kueue: "kueue.x-k8s.io" "v1beta1" {
        admission_checks(): "AdmissionCheck" AdmissionCheck by crd,
        cluster_queues(): "ClusterQueue" ClusterQueue by crd,
        local_queues(namespace): "LocalQueue" LocalQueue by crd,
        provisioning_request_configs(): "ProvisioningRequestConfig" ProvisioningRequestConfig by crd,
        resource_flavors(): "ResourceFlavor" ResourceFlavor by crd,
        workloads(namespace): "Workload" Workload by crd,
        workload_priority_classes(): "WorkloadPriorityClass" WorkloadPriorityClass by crd,
    }
}

custom_group! {
    kubeadmiral: "core.kubeadmiral.io" "v1alpha1" {
        cluster_collected_statuses(): "ClusterCollectedStatus" ClusterCollectedStatus by crd,
        cluster_federated_objects(): "ClusterFederatedObject" ClusterFederatedObject by crd,
        cluster_override_policies(): "ClusterOverridePolicy" ClusterOverridePolicy by crd,
        cluster_propagated_versions(): "ClusterPropagatedVersion" ClusterPropagatedVersion by crd,
        cluster_propagation_policies(): "ClusterPropagationPolicy" ClusterPropagationPolicy by crd,
        collected_statuses(namespace): "CollectedStatus" CollectedStatus by crd,
        federated_clusters(): "FederatedCluster" FederatedCluster by crd,
        federated_objects(namespace): "FederatedObject" FederatedObject by crd,
        federated_type_configs(): "FederatedTypeConfig" FederatedTypeConfig by crd,
        override_policies(namespace): "OverridePolicy" OverridePolicy by crd,
        propagated_versions(namespace): "PropagatedVersion" PropagatedVersion by crd,
        propagation_policies(namespace): "PropagationPolicy" PropagationPolicy by crd,
        scheduler_plugin_webhook_configurations(): "SchedulerPluginWebhookConfiguration" SchedulerPluginWebhookConfiguration by crd,
        scheduling_profiles(): "SchedulingProfile" SchedulingProfile by crd,
    }
}
