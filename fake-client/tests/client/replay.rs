//! A recording of a real cluster, as informers see it.

use k8s_openapi::api::core::v1::Pod;
use kubefake::{Controllers, fixtures::Speed, prelude::*};
use serde_json::Value;

const ROLLOUT: &str = "../fixtures/tests/samples/rollout-v1.jsonl";

fn describe(sort: &str, pod: &Pod) -> String {
    let mut pod = pod.clone();
    pod.metadata.resource_version = None;
    format!("{sort} {pod:?}")
}

#[tokio::test(start_paused = true)]
async fn an_informer_sees_the_pods_of_a_rollout_as_it_did_live() {
    let text = std::fs::read_to_string(ROLLOUT).unwrap();
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let live: Vec<_> = lines
        .filter(|line| line["object"]["kind"] == "Pod")
        .map(|line| describe(line["type"].as_str().unwrap(), &serde_json::from_value(line["object"].clone()).unwrap()))
        .collect();
    assert!(live.len() > 6);

    for speed in [Speed::RECORDED, Speed::MAX] {
        let fake = Fake::builder().controllers(Controllers::Workloads).build();
        let mut replay = fake.replay(ROLLOUT);
        let informers = Informers::new(fake.client());
        let mut changes = informers.of::<Pod>().subscribe();
        informers.synced().await;
        replay.play(speed).await.unwrap();
        fake.settle().await;

        let seen = std::iter::from_fn(|| changes.next_ready()).map(|change| match &change {
            Change::Added(added) => describe("ADDED", added),
            Change::Updated { new, .. } => describe("MODIFIED", new),
            Change::Deleted(deleted) => describe("DELETED", deleted),
        });
        assert_eq!(seen.collect::<Vec<_>>(), live);
    }
}
