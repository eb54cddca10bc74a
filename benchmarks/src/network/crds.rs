//! Installing CRDs, and writing custom resources.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::{client::Client, requests::each_verb, server::Contender};
use crate::{
    Arguments,
    objects::{self, Sample, text},
    report::Column,
};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub async fn crds(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let definitions = objects::definitions(arguments.crds.as_deref())?;
    let server = contender.start().await?;
    let mut client = server.client().await?;
    let mut column = Column::default();
    for round in ["for the first time", "again"] {
        let time = install(&mut client, &definitions).await?;
        column.time(format!("install {} CRDs until served, {round}", definitions.len()), time);
        for definition in &definitions {
            let path = format!("{DEFINITIONS}/{}", text(&definition["metadata"]["name"]));
            client.delete(&path).await?;
            client.wait_for_code(&path, 404).await?;
        }
    }

    // The real server holds back each create for two seconds while its CRD is under five seconds old.
    install(&mut client, &[objects::pool_definition()?]).await?;
    let custom = arguments.custom_object.as_deref().map(|file| Sample::custom(file, &definitions)).transpose()?;
    if custom.is_some() {
        install(&mut client, &definitions).await?;
    }
    if matches!(contender, Contender::Real(_)) {
        tokio::time::sleep(Duration::from_secs(6)).await;
    }
    for sample in [Sample::pool()].into_iter().chain(custom) {
        each_verb(arguments.size(1000), &server, &mut client, &sample, &format!("custom {}", sample.kind), &mut column)
            .await?;
    }
    Ok(column)
}

/// Creates the CRDs, and waits until each can be listed.
pub(super) async fn install(client: &mut Client, definitions: &[Value]) -> Result<Duration> {
    let started = Instant::now();
    for definition in definitions {
        client.post(DEFINITIONS, definition).await?;
    }
    for definition in definitions {
        client.wait_for_code(&collection(definition), 200).await?;
    }
    Ok(started.elapsed())
}

pub(super) fn collection(definition: &Value) -> String {
    let spec = &definition["spec"];
    let stored = spec["versions"].as_array().into_iter().flatten().find(|version| version["storage"] == true);
    let version = stored.map_or("", |version| text(&version["name"]));
    format!("/apis/{}/{version}/{}", text(&spec["group"]), text(&spec["names"]["plural"]))
}
