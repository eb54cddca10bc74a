//! Times the in-process calls on kube-fake-client. It takes the same input and gives the same output as ../go.

#[path = "../../src/in_process/work.rs"]
mod work;

use anyhow::{Context, Result};
use kube_fake_client::ClientBuilder;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let size = |flag: &str| {
        let value = std::env::args().find_map(|word| word.strip_prefix(flag)?.parse().ok());
        value.with_context(|| format!("{flag}N is missing"))
    };
    let sizes = work::Sizes { count: size("-count=")?, population: size("-population=")?, rounds: size("-rounds=")? };
    let template = serde_json::from_reader(std::io::stdin())?;
    let new_fake = async |seeds| Ok(ClientBuilder::new().with_objects(seeds).build().await?);
    for (name, time) in work::calls(&template, sizes, new_fake).await?.0 {
        println!("{name}\t{}", time.as_nanos());
    }
    Ok(())
}
