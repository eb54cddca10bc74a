//! How long deletion takes to reach everything that goes with an owner or a namespace.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    client::{Client, count_items},
    server::Contender,
};
use crate::{Arguments, objects::Sample, report::Column};

pub async fn cascades(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let server = contender.start_with_controllers().await?;
    let mut client = server.client().await?;
    let (pod, count) = (Sample::pod()?, arguments.size(1000));
    // The first cascade only shows that the controllers have started.
    collect_dependents(&mut client, &pod, 1).await?;

    let mut column = Column::default();
    column.time(format!("delete the owner of {count} Pods"), collect_dependents(&mut client, &pod, count).await?);
    column.time(format!("delete a namespace of {count} Pods"), delete_namespace(&mut client, &pod, count).await?);
    Ok(column)
}

async fn collect_dependents(client: &mut Client, pod: &Sample, count: usize) -> Result<Duration> {
    let owners = "/api/v1/namespaces/default/configmaps";
    let owner: Value = serde_json::from_slice(&client.post(owners, &json!({"metadata": {"name": "owner"}})).await?)?;
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]});
    for number in 0..count {
        let mut dependent = pod.numbered(number);
        dependent["metadata"]["ownerReferences"] = json!([reference]);
        client.post(&pod.path, &dependent).await?;
    }
    let started = Instant::now();
    client.delete(&format!("{owners}/owner")).await?;
    client.wait_for(&format!("{}?limit=1", pod.path), |_, list| count_items(list) == Some(0)).await?;
    Ok(started.elapsed())
}

async fn delete_namespace(client: &mut Client, pod: &Sample, count: usize) -> Result<Duration> {
    let path = "/api/v1/namespaces/doomed";
    client.post("/api/v1/namespaces", &json!({"metadata": {"name": "doomed"}})).await?;
    for number in 0..count {
        let mut content = pod.numbered(number);
        content["metadata"]["namespace"] = "doomed".into();
        client.post(&format!("{path}/pods"), &content).await?;
    }
    let started = Instant::now();
    client.delete(path).await?;
    client.wait_for_code(path, 404).await?;
    Ok(started.elapsed())
}
