//! The same work at one size and at ten times that, to show that nothing grows faster than the work.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kubefake::fixtures::Fixtures;
use kubefake_server::{Cluster, Media, Payload, Request, Value, Verb, value};

use crate::{
    Arguments,
    objects::{self, Sample},
    report::{Column, Table},
};

type Work = fn(usize) -> Result<Duration>;

const WORK: [(&str, usize, Work); 7] = [
    ("delete an owner and its dependents", 100_000, cascade),
    ("load small ConfigMaps from YAML", 100_000, load_config_maps),
    ("load Pods from YAML", 100_000, load_pods),
    ("create objects, and list them in pages", 500_000, page),
    ("a write, sent to each watcher", 5000, broadcast),
    ("a strategic patch of each env entry", 3000, |count| rewrite_env(count, Media::StrategicPatch)),
    ("an apply of each env entry", 3000, |count| rewrite_env(count, Media::Apply)),
];

pub fn growth(arguments: &Arguments) -> Result<Table> {
    let (mut small, mut large) = (Column::default(), Column::default());
    let writes = arguments.size(1_000_000);
    let row = format!("memory after writes to 100 objects: {writes}");
    let (early, late) = memory_under_writes(writes)?;
    small.memory(&row, early);
    large.memory(row, late);
    for (name, full, work) in WORK {
        let count = arguments.size(full);
        small.time(format!("{name}: {count}"), work(count / 10)?);
        large.time(format!("{name}: {count}"), work(count)?);
    }
    let mut table = Table::default();
    table.add("a tenth of it", small);
    table.add("all of it", large);
    Ok(table)
}

fn config_maps(verb: Verb) -> Request {
    Request::new(verb, "v1", "configmaps").within("default")
}

fn create(cluster: &Cluster, metadata: Value) -> Result<Value> {
    Ok(cluster.handle_now(config_maps(Verb::Create).sending(value!({"metadata": metadata})))?.to_value())
}

fn touch(cluster: &Cluster, name: &str, number: usize) -> Result<()> {
    cluster.handle_now(config_maps(Verb::Patch).named(name).sending(value!({"data": {"n": number.to_string()}})))?;
    Ok(())
}

/// How many objects there are, counted through pages of 500.
fn count_in_pages(cluster: &Cluster, resource: &str) -> Result<usize> {
    let (mut count, mut token) = (0, String::new());
    loop {
        let reply = cluster
            .handle_now(Request::new(Verb::List, "v1", resource).with("limit", "500").with("continue", &token))?;
        let Payload::List(page) = reply.payload else { anyhow::bail!("a list gave no page") };
        count += page.items.len();
        token = page.metadata.get("continue").str().into();
        if token.is_empty() {
            return Ok(count);
        }
    }
}

fn cascade(count: usize) -> Result<Duration> {
    let cluster = &Cluster::default();
    let owner = create(cluster, value!({"name": "owner"}))?;
    let owners = value!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.uid()}]);
    (0..count).try_for_each(|_| {
        create(cluster, value!({"generateName": "dependent-", "ownerReferences": &owners})).map(drop)
    })?;
    let started = Instant::now();
    cluster.handle_now(config_maps(Verb::Delete).named("owner"))?;
    let time = started.elapsed();
    ensure!(count_in_pages(cluster, "configmaps")? == 0, "some dependents are left");
    Ok(time)
}

fn load_config_maps(count: usize) -> Result<Duration> {
    load("configmaps", count, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: NAME\ndata:\n  key: value\n")
}

fn load_pods(count: usize) -> Result<Duration> {
    let pod = serde_saphyr::to_string(&Sample::pod()?.numbered(0))?;
    load("pods", count, &pod.replace(&objects::name(0), "NAME"))
}

fn load(resource: &str, count: usize, template: &str) -> Result<Duration> {
    let documents = (0..count)
        .map(|number| format!("---\n{}", template.replace("name: NAME", &format!("name: {}", objects::name(number)))));
    let (cluster, text) = (&Cluster::default(), String::from_iter(documents));
    let started = Instant::now();
    Fixtures::new().text("objects.yaml", text).load(cluster)?;
    let time = started.elapsed();
    ensure!(count_in_pages(cluster, resource)? == count, "some objects were not loaded");
    Ok(time)
}

fn page(count: usize) -> Result<Duration> {
    let (cluster, started) = (&Cluster::default(), Instant::now());
    (0..count).try_for_each(|number| create(cluster, value!({"name": format!("map-{number}")})).map(drop))?;
    ensure!(count_in_pages(cluster, "configmaps")? == count, "the pages miss some objects");
    Ok(started.elapsed())
}

fn broadcast(count: usize) -> Result<Duration> {
    const WRITES: u32 = 100;
    let cluster = &Cluster::default();
    let start = create(cluster, value!({"name": "watched"}))?.at("metadata.resourceVersion").to_str();
    let open = |_| cluster.handle_now(config_maps(Verb::Watch).with("resourceVersion", &start));
    let mut watches = (0..count).map(open).collect::<Result<Vec<_>, _>>()?;
    let started = Instant::now();
    for number in 0..WRITES as usize {
        touch(cluster, "watched", number)?;
        for reply in &mut watches {
            let Payload::Watch(watch) = &mut reply.payload else { anyhow::bail!("a watch gave no stream") };
            ensure!(futures::FutureExt::now_or_never(watch.next()).flatten().is_some(), "a watcher missed a write");
        }
    }
    Ok(started.elapsed() / WRITES)
}

fn rewrite_env(count: usize, media: Media) -> Result<Duration> {
    const ROUNDS: u32 = 10;
    let template = |round: u32| {
        let env: Value =
            (0..count).map(|number| value!({"name": format!("V{number}"), "value": round.to_string()})).collect();
        let spec = value!({"containers": [{"name": "app", "image": "app", "env": env}]});
        value!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "large"}, "template": {"spec": spec}})
    };
    let (cluster, request) = (Cluster::default(), |verb| Request::new(verb, "v1", "podtemplates").within("default"));
    let patch = Request { media: Media::Apply, ..request(Verb::Patch).named("large").with("fieldManager", "bench") };
    cluster.handle_now(patch.clone().sending(template(0)))?;
    let (patches, started) = (Vec::from_iter((1..=ROUNDS).map(template)), Instant::now());
    patches
        .into_iter()
        .try_for_each(|body| cluster.handle_now(Request { media, ..patch.clone() }.sending(body)).map(drop))?;
    Ok(started.elapsed() / ROUNDS)
}

/// This process's resident memory after a tenth of the writes, and after all.
fn memory_under_writes(count: usize) -> Result<(u64, u64)> {
    let cluster = &Cluster::default();
    (0..100).try_for_each(|number| create(cluster, value!({"name": format!("map-{number}")})).map(drop))?;
    let write = |mut numbers: std::ops::Range<usize>| {
        numbers.try_for_each(|number| touch(cluster, &format!("map-{}", number % 100), number))?;
        crate::report::resident_memory(std::process::id())
    };
    Ok((write(0..count / 10)?, write(count / 10..count)?))
}
