//! Times the in-process calls on kube-fake-client. It takes the same input and gives the same output as ../go.

#[path = "../../src/in_process/work.rs"]
mod work;

use anyhow::Result;
use kube_fake_client::ClientBuilder;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    work::run_as_program(async |seeds| Ok(ClientBuilder::new().with_objects(seeds).build().await?)).await
}
