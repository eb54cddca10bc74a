//! The same work at one size and at ten times that, to show that nothing grows faster than the work.

use std::{
    env,
    io::{BufWriter, Write},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use kubefake::fixtures::{Fixtures, Recording};
use kubefake_server::{Cluster, Media, Payload, Request, Value, Verb, value};
use serde_json::json;

use crate::{
    Arguments,
    objects::{self, Sample},
    output_of,
    report::{Column, Table, median, peak_memory},
};

type Work = fn(usize) -> Result<Duration>;

const WORK: [(&str, usize, Work); 9] = [
    ("writes to 100 objects", 1_000_000, rewrite),
    ("delete an owner and its dependents", 100_000, cascade),
    ("load small ConfigMaps from YAML", 100_000, load_config_maps),
    ("load Pods from YAML", 100_000, load_pods),
    ("replay changes to 100 Pods", 100_000, replay),
    ("create objects, and list them in pages", 500_000, page),
    ("a write, sent to each watcher", 5000, broadcast),
    ("a strategic patch of each env entry", 3000, |count| rewrite_env(count, Media::StrategicPatch)),
    ("an apply of each env entry", 3000, |count| rewrite_env(count, Media::Apply)),
];

pub fn growth(arguments: &Arguments) -> Result<Table> {
    let mut table = Table::default();
    for (title, divisor) in [("a tenth of it", 10), ("all of it", 1)] {
        let mut column = Column::default();
        for (index, (name, full, _)) in WORK.iter().enumerate() {
            let count = arguments.size(*full);
            let runs = (0..arguments.size(3)).map(|_| run_apart(index, count / divisor));
            let (time, memory) = median(runs.collect::<Result<_>>()?);
            column.time(format!("{name}: {count}"), time);
            column.memory(format!("{name}: {count}, peak memory"), memory);
        }
        table.add(title, column);
    }
    Ok(table)
}

/// Each run has its own process. Otherwise a small one would reuse the pages that a large one has paid for.
fn run_apart(work: usize, count: usize) -> Result<(Duration, u64)> {
    let output = output_of(Command::new(env::current_exe()?).args(["--grow", &work.to_string(), &count.to_string()]))?;
    Ok(serde_json::from_slice(&output)?)
}

/// Prints the time and the peak memory of one piece of work.
pub fn run_one(work: usize, count: usize) -> Result<()> {
    let (_, _, work) = WORK.get(work).context("there is no such work")?;
    println!("{}", serde_json::to_string(&(work(count)?, peak_memory()?))?);
    Ok(())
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
    let name = objects::name(0);
    load(
        "configmaps",
        count,
        &format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: value\n"),
    )
}

fn load_pods(count: usize) -> Result<Duration> {
    load("pods", count, &serde_saphyr::to_string(&Sample::pod()?.numbered(0))?)
}

fn load(resource: &str, count: usize, template: &str) -> Result<Duration> {
    let documents =
        (0..count).map(|number| format!("---\n{}", template.replace(&objects::name(0), &objects::name(number))));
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

fn rewrite(count: usize) -> Result<Duration> {
    let (cluster, started) = (&Cluster::default(), Instant::now());
    (0..100).try_for_each(|number| create(cluster, value!({"name": format!("map-{number}")})).map(drop))?;
    (0..count).try_for_each(|number| touch(cluster, &format!("map-{}", number % 100), number))?;
    Ok(started.elapsed())
}

fn replay(count: usize) -> Result<Duration> {
    let (pod, file) = (Sample::pod()?, tempfile::NamedTempFile::new()?);
    let mut out = BufWriter::new(file.as_file());
    writeln!(out, "{}", json!({"format": "kubefake-recording", "version": 1}))?;
    for number in 0..count {
        let mut object = pod.numbered(number % 100);
        object["metadata"]["annotations"]["change"] = number.to_string().into();
        writeln!(out, "{}", json!({"type": "MODIFIED", "atMs": number, "object": object}))?;
    }
    writeln!(out, "{}", json!({"type": "END", "atMs": count}))?;
    out.flush()?;

    let (cluster, started) = (&Cluster::default(), Instant::now());
    let mut replay = Fixtures::new().replay(cluster, Recording::open(file.path())?)?;
    for _ in 0..count {
        replay.step()?.context("the recording ended early")?;
    }
    Ok(started.elapsed())
}
