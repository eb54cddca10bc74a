//! machine.sapcloud.io/v1alpha1: serve a kind that has no CRD, and handle its changes.

use kube::{CustomResource, ResourceExt, api::PostParams};
use kubefake::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "machine.sapcloud.io", version = "v1alpha1", kind = "MachineTemplate", namespaced, schema = "disabled")]
struct MachineTemplateSpec {
    class: String,
}

kubefake::api_group! {
    trait Machines {
        machine_v1alpha1: MachineV1alpha1 { machine_templates(namespace): MachineTemplate }
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> kube::Result<()> {
    let fake = Fake::builder().register::<MachineTemplate>().namespace("shoot").build();
    let informers = Informers::new(fake.client()).namespace("shoot");
    informers.machine_v1alpha1().machine_templates().on_change(|change| println!("saw {}", change.object().name_any()));
    informers.synced().await;

    let template = MachineTemplate::new("worker", MachineTemplateSpec { class: "m5.large".into() });
    fake.client().machine_v1alpha1().machine_templates("shoot").create(&PostParams::default(), &template).await?;
    fake.settle().await;

    let cached = informers.listers().machine_v1alpha1().machine_templates("shoot").get("worker")?;
    println!("workers are {}", cached.spec.class);
    Ok(())
}
