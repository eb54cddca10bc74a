//! core.kubeadmiral.io/v1alpha1: list a cluster-scoped kind by its labels.

use kube::{CustomResource, ResourceExt, api::PostParams, core::Selector};
use kubefake::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "core.kubeadmiral.io", version = "v1alpha1", kind = "FederatedCluster")]
#[serde(rename_all = "camelCase")]
struct FederatedClusterSpec {
    api_endpoint: String,
}

kubefake::api_group! {
    trait KubeAdmiral {
        admiral_v1alpha1: AdmiralV1alpha1 { federated_clusters(): FederatedCluster }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let client = Fake::builder().crd::<FederatedCluster>().build().client();
    for (name, stage, region) in [("oslo", "prod", "eu"), ("ohio", "prod", "us"), ("lab", "test", "eu")] {
        let mut cluster = FederatedCluster::new(name, FederatedClusterSpec { api_endpoint: format!("{name}.example") });
        cluster.labels_mut().extend([("stage".into(), stage.into()), ("region".into(), region.into())]);
        client.admiral_v1alpha1().federated_clusters().create(&PostParams::default(), &cluster).await?;
    }

    let informers = Informers::new(client).labels("stage=prod");
    let clusters = informers.listers().admiral_v1alpha1().federated_clusters();
    informers.synced().await;

    for cluster in clusters.select(&Selector::from_iter([("region", "eu")])) {
        println!("{} is at {}", cluster.name_any(), cluster.spec.api_endpoint);
    }
    println!("{}", clusters.get("lab").unwrap_err());
    Ok(())
}
