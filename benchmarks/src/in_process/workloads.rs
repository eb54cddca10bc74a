//! How long the simulated controllers take to bring many Pods to Ready.

use std::time::Instant;

use anyhow::{Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use kubefake::Fake;
use serde_json::json;

use crate::{
    Arguments,
    report::{Column, Table},
};

const PODS_PER_NODE: usize = 100;

pub fn workloads(arguments: &Arguments) -> Result<Table> {
    let mut column = Column::default();
    for nodes in [100, 1000].map(|full| arguments.size(full)) {
        let pods = nodes * PODS_PER_NODE;
        let container =
            json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}}});
        let template = json!({"metadata": {"labels": {"app": "app"}}, "spec": {"containers": [container]}});
        let deployment: Deployment = serde_json::from_value(json!({
            "metadata": {"namespace": "default", "name": "app"},
            "spec": {"replicas": pods, "selector": {"matchLabels": {"app": "app"}}, "template": template},
        }))?;
        let started = Instant::now();
        let fake = Fake::builder().nodes(nodes.try_into()?).build();
        fake.create(&deployment);
        column.time(format!("{pods} Pods on {nodes} nodes to Ready"), started.elapsed());
        let ready = fake.get::<Deployment>("default/app").status.and_then(|status| status.ready_replicas);
        ensure!(ready == Some(pods.try_into()?), "{ready:?} of {pods} Pods are ready");
    }
    let mut table = Table::default();
    table.add("kubefake", column);
    Ok(table)
}
