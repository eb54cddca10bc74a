//! What it costs to have a server, empty or full.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::{
    client::count_items,
    server::{Contender, start_kubefake},
};
use crate::{
    Arguments,
    in_process::SHARD_SIZE,
    objects::Sample,
    report::{Column, median},
};

pub async fn start(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let mut times = Vec::new();
    for _ in 1..arguments.size(5) {
        times.push(contender.start().await?.time_to_answer);
    }
    let server = contender.start().await?;
    times.push(server.time_to_answer);

    let mut column = Column::default();
    column.time(format!("exec to first TLS answer, median of {}", times.len()), median(times));
    column.memory("idle memory", server.memory()?);
    let count = arguments.size(5000);
    server.client().await?.populate(&Sample::pod()?, count).await?;
    column.memory(format!("memory with {count} Pods"), server.memory()?);
    Ok(column)
}

/// kubefake reads the Pods from a file. The real server has no such way in, so it is sent them one by one.
pub async fn loading(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let (pod, count) = (Sample::pod()?, arguments.size(5000));
    let (server, time) = match contender {
        Contender::Kubefake(binary) => {
            let file = pod.manifest(count)?;
            let server =
                start_kubefake(binary, &["--controllers=none", "--load", &file.path().to_string_lossy()]).await?;
            let time = server.time_to_answer;
            (server, time)
        }
        Contender::Real(_) => {
            let server = contender.start().await?;
            let started = Instant::now();
            server.client().await?.populate(&pod, count).await?;
            let time = server.time_to_answer + started.elapsed();
            (server, time)
        }
    };
    let mut column = Column::default();
    column.time(format!("exec to serving {count} Pods"), time);

    let mut client = server.client().await?;
    ensure!(count_items(&client.get(&pod.path).await?) == Some(count), "some Pods were not loaded");
    let select = async |number| {
        let list = client.get(&format!("{}?labelSelector=shard%3D{}", pod.path, number % (count / SHARD_SIZE))).await?;
        ensure!(count_items(&list) == Some(SHARD_SIZE), "the selector chose the wrong Pods");
        Ok(())
    };
    let cpu = server.cpu_for_each(arguments.size(500), select).await?;
    column.time(format!("server CPU to list {SHARD_SIZE} of them by label"), cpu);
    Ok(column)
}
