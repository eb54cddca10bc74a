//! scheduling.godel.kubewharf.io/v1alpha1: follow one PodGroup as a stream of changes.

use futures::StreamExt;
use kube::{CustomResource, api::PostParams};
use kubefake::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, JsonSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "scheduling.godel.kubewharf.io", version = "v1alpha1", kind = "PodGroup", namespaced)]
#[serde(rename_all = "camelCase")]
struct PodGroupSpec {
    min_member: i32,
}

kubefake::api_group! {
    trait Godel {
        godel_v1alpha1: GodelV1alpha1 { pod_groups(namespace): PodGroup }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let gang = PodGroup::new("gang", PodGroupSpec { min_member: 2 });
    let client = Fake::builder().crd::<PodGroup>().object(gang).build().client();

    let informers = Informers::new(client.clone()).fields("metadata.name=gang");
    let groups = informers.godel_v1alpha1().pod_groups();
    let mut changes = groups.subscribe().take(2);
    informers.synced().await;

    // The cache's objects are shared, so change a copy.
    let mut gang = PodGroup::clone(&*groups.lister().namespace("default").get("gang")?);
    gang.spec.min_member = 8;
    client.godel_v1alpha1().pod_groups("default").replace("gang", &PostParams::default(), &gang).await?;

    while let Some(change) = changes.next().await {
        match change {
            Change::Added(group) => println!("needs {} members", group.spec.min_member),
            Change::Updated { old, new } => println!("grew from {} to {}", old.spec.min_member, new.spec.min_member),
            Change::Deleted(_) => println!("gone"),
        }
    }
    Ok(())
}
