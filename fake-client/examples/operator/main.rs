//! An operator that keeps a Deployment for each Site, and its tests.
//!
//! `cargo run --example operator` prints what it does with one Site; `cargo test --example operator` runs the tests.

mod operator;
mod site;
#[cfg(test)]
mod tests;

use k8s_openapi::api::apps::v1::Deployment;
use kubefake::Fake;
use serde_json::json;
use site::{Site, SiteSpec};

fn world() -> Fake {
    Fake::builder()
        .crd::<Site>()
        .object(Site::new("blog", SiteSpec { image: "nginx:1.29".into(), replicas: 2 }))
        .build()
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let fake = world();
    let _operator = fake.spawn(operator::run(fake.client_as("operator")));
    fake.settle().await;
    fake.patch_status::<Deployment>("default/blog", json!({"replicas": 2, "readyReplicas": 2}));
    fake.wait_for::<Site>("default/blog", Site::is_ready).await;
    fake.delete::<Site>("default/blog");
    fake.settle().await;
    println!("{}", fake.actions());
}
