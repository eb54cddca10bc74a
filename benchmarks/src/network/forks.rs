//! Many clusters in one server. With the real one, a fresh cluster with CRDs means starting another.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    crds::{collection, install},
    server::Contender,
};
use crate::{Arguments, objects, report::Column};

pub async fn forks(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let definitions = objects::definitions(arguments.crds.as_deref())?;
    let server = contender.start().await?;
    let mut client = server.client().await?;
    let installing = install(&mut client, &definitions).await?;
    let ready = format!("another cluster with {} CRDs, to its first list of one", definitions.len());
    let mut column = Column::default();
    if let Contender::Real(_) = contender {
        column.time(ready, server.time_to_answer + installing);
        return Ok(column);
    }

    let (count, path) = (arguments.size(1000), collection(&definitions[0]));
    let mut tenant = server.client().await?;
    let started = Instant::now();
    for _ in 0..count {
        let fork: Value =
            serde_json::from_slice(&client.post("/kubefake/v1/clusters", &json!({"from": "default"})).await?)?;
        tenant.use_token(fork["token"].as_str().context("the fork has no token")?);
        tenant.get(&path).await?;
    }
    column.time(ready, started.elapsed() / u32::try_from(count)?);
    column.memory(format!("memory with {count} such clusters"), server.memory()?);
    Ok(column)
}
