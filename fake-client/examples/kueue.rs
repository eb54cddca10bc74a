//! kueue.x-k8s.io/v1beta1: find the workloads of a queue through an index.

use kube::{CustomResource, ResourceExt, api::PostParams};
use kubefake::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "kueue.x-k8s.io", version = "v1beta1", kind = "Workload", namespaced)]
#[serde(rename_all = "camelCase")]
struct WorkloadSpec {
    queue_name: String,
}

kubefake::api_group! {
    trait Kueue {
        kueue_v1beta1: KueueV1beta1 { workloads(namespace): Workload }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let client = Fake::builder().crd::<Workload>().namespace("research").build().client();
    for (name, queue) in [("train", "gpu"), ("report", "cpu")] {
        let workload = Workload::new(name, WorkloadSpec { queue_name: queue.into() });
        client.kueue_v1beta1().workloads("research").create(&PostParams::default(), &workload).await?;
    }

    let informers = Informers::new(client).namespace("research");
    let workloads = informers.kueue_v1beta1().workloads().index("queue", |it| [it.spec.queue_name.clone()]);
    informers.synced().await;

    for workload in workloads.lister().by_index("queue", "gpu") {
        println!("{} waits for a GPU", workload.name_any());
    }
    Ok(())
}
