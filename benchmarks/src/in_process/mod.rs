//! The parts that run inside a test's process, beside the fakes of Go and Rust.

mod custom;
mod floor;
mod peers;
mod work;
mod workloads;

use std::{hint::black_box, process::Command};

use anyhow::{Result, ensure};
pub use custom::custom;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{Client, ResourceExt, api::ObjectMeta, core::Selector};
use kubefake::{Fake, informer::Informers};
pub use peers::AS_PEER;
pub use work::SHARD_SIZE;
use work::{Sizes, Times, numbered_pods};
pub use workloads::workloads;

use crate::{
    Arguments,
    objects::Sample,
    output_of,
    report::{Column, Table, median},
};

/// The same `kube::Api` calls on each Rust fake, and their likes on each Go fake.
pub async fn clients(arguments: &Arguments) -> Result<Table> {
    let (pod, sizes) = inputs(arguments)?;
    compare_clients(arguments, pod, sizes).await
}

/// The same with a tenth as many Pods, each 25 times as large.
pub async fn large_clients(arguments: &Arguments) -> Result<Table> {
    let count = arguments.size(10) * SHARD_SIZE;
    let sizes = Sizes { count, population: count * 10, rounds: arguments.size(5) };
    compare_clients(arguments, serde_json::from_value(Sample::large_pod()?.numbered(0))?, sizes).await
}

async fn compare_clients(arguments: &Arguments, pod: Pod, sizes: Sizes) -> Result<Table> {
    let mut table = Table::default();
    table.add("kubefake", in_fresh_processes(sizes, |sizes| peers::kubefake(&pod, sizes))?);
    let replies = floor::Replies::default();
    work::calls(&pod, sizes, async |seeds| new_fake(seeds).await.map(|client| replies.recording(client))).await?;
    let mut floor = work::calls(&pod, sizes, async |_| Ok(replies.replaying())).await?;
    floor.0.retain(|(name, _)| !name.contains("seeded") && !name.contains("process"));
    table.add("floor", floor.into());
    if !arguments.no_peers {
        table.add("kube-fake-client", in_fresh_processes(sizes, |sizes| peers::kube_fake_client(&pod, sizes))?);
        for peer in ["client-go", "controller-runtime"] {
            table.add(peer, in_fresh_processes(sizes, |sizes| peers::go(peer, &pod, sizes))?);
        }
    }
    Ok(table)
}

/// The first row can be measured once in a process, so it is the median of several that do little else.
fn in_fresh_processes(sizes: Sizes, run: impl Fn(Sizes) -> Result<Times>) -> Result<Column> {
    let mut times = run(sizes)?;
    let first_row = |_| Ok(run(Sizes { count: 1, population: SHARD_SIZE, rounds: 1 })?.0.swap_remove(0));
    times.0[0] = median((0..sizes.rounds.min(9)).map(first_row).collect::<Result<_>>()?);
    Ok(times.into())
}

async fn new_fake(seeds: Vec<Pod>) -> Result<Client> {
    Ok(Fake::builder().objects(seeds).build().client())
}

pub async fn run_as_peer() -> Result<()> {
    work::run_as_program(new_fake).await
}

/// The same Go program on the folder that kubefake fills and on that of the real binaries.
pub fn envtest(arguments: &Arguments) -> Result<Table> {
    let ((pod, sizes), ours) = (inputs(arguments)?, tempfile::tempdir()?);
    let sizes = Sizes { rounds: arguments.size(5), ..sizes };
    output_of(Command::new(arguments.kubefake()?).arg("envtest").arg(ours.path()))?;
    let mut table = Table::default();
    for (name, assets) in
        [("kubefake", ours.path())].into_iter().chain(arguments.assets.as_deref().map(|real| ("real", real)))
    {
        table.add(name, peers::envtest(assets, &pod, sizes)?.into());
    }
    Ok(table)
}

pub async fn listers(arguments: &Arguments) -> Result<Table> {
    let (pod, sizes @ Sizes { count, .. }) = inputs(arguments)?;
    let pods = numbered_pods(&pod, count);
    let names: Vec<_> = pods.iter().map(Pod::name_any).collect();
    let shards: Vec<_> = (0..count / SHARD_SIZE).map(|shard| shard.to_string()).collect();
    let selectors: Vec<_> =
        shards.iter().map(|shard| Selector::from_iter([("shard".to_owned(), shard.clone())])).collect();
    let fake = Fake::builder().objects(pods).build();
    let informers = Informers::new(fake.client());
    let lister = informers.of::<Pod>().index("shard", |pod| pod.labels().get("shard").cloned()).lister();
    informers.synced().await;

    let mut times = Times::default();
    let get = async |number: usize| Ok(lister.namespace("default").get(&names[number % count]).map(drop)?);
    times.measure("get", count * 100, get).await?;
    times.measure(format!("list {count}"), count, async |_| expect_length(lister.list(), count)).await?;
    let select = async |number: usize| expect_length(lister.select(&selectors[number % shards.len()]), SHARD_SIZE);
    times.measure(format!("list {SHARD_SIZE} of {count} by label"), count, select).await?;
    let look_up =
        async |number: usize| expect_length(lister.by_index("shard", &shards[number % shards.len()]), SHARD_SIZE);
    times.measure(format!("list {SHARD_SIZE} of {count} by index"), count * 100, look_up).await?;

    let mut table = Table::default();
    table.add("kubefake", times.into());
    if !arguments.no_peers {
        table.add("client-go", peers::go("listers", &pod, sizes)?.into());
    }
    Ok(table)
}

/// What a test does to the fake itself, without a client. No peer can fork.
pub async fn tracker(arguments: &Arguments) -> Result<Table> {
    let (pod, Sizes { count, rounds, .. }) = inputs(arguments)?;
    let (fake, pods, mut times) = (Fake::new(), numbered_pods(&pod, count), Times::default());
    let keys: Vec<_> = pods.iter().map(|pod| format!("default/{}", pod.name_any())).collect();
    times.measure("create", count, async |number: usize| consume(fake.create(&pods[number]))).await?;
    let annotate = |pod: &mut Pod| drop(pod.annotations_mut().insert("edited".into(), "yes".into()));
    times.measure("edit", count, async |number: usize| consume(fake.edit(&keys[number], annotate))).await?;
    times.measure("get", count, async |number: usize| consume(fake.get::<Pod>(&keys[number]))).await?;
    times.measure(format!("list {count}"), rounds, async |_| expect_length(fake.list::<Pod>(), count)).await?;

    if let Some(folder) = &arguments.crds {
        for (round, count) in [("for the first time", 1), ("again", rounds)] {
            let install = async |_| consume(Fake::builder().yaml_dir(folder).build());
            times.measure(format!("new fake with the CRDs of a folder, {round}"), count, install).await?;
        }
    }

    let many = arguments.size(100_000);
    let named = |number| ObjectMeta { name: Some(format!("object-{number}")), ..ObjectMeta::default() };
    let config_maps = (0..many).map(|number| ConfigMap { metadata: named(number), ..ConfigMap::default() });
    let large = Fake::builder().objects(config_maps).build();
    times.measure(format!("fork of {many} objects"), count, async |_| consume(large.fork())).await?;

    let mut table = Table::default();
    table.add("kubefake", times.into());
    Ok(table)
}

fn inputs(arguments: &Arguments) -> Result<(Pod, Sizes)> {
    let sizes = Sizes { count: arguments.size(1000), population: arguments.size(10_000), rounds: arguments.size(20) };
    Ok((serde_json::from_value(Sample::pod()?.numbered(0))?, sizes))
}

fn expect_length<T>(listed: Vec<T>, expected: usize) -> Result<()> {
    ensure!(black_box(&listed).len() == expected, "got {} objects, want {expected}", listed.len());
    Ok(())
}

/// Keeps the optimiser from skipping the work that made a value.
fn consume<T>(value: T) -> Result<()> {
    black_box(value);
    Ok(())
}

impl From<Times> for Column {
    fn from(times: Times) -> Column {
        let mut column = Column::default();
        times.0.into_iter().for_each(|(name, time)| column.time(name, time));
        column
    }
}
