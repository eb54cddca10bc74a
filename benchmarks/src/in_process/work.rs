//! The calls that every Rust fake is timed on.
//!
//! kube-fake-client is built on another release of kube, so its runner compiles this same file against that one.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams, PostParams},
};
use serde_json::json;

/// This many Pods share each value of the label `shard`.
pub const SHARD_SIZE: usize = 10;

#[derive(Clone, Copy)]
pub struct Sizes {
    /// How many Pods are written, and then listed.
    pub count: usize,
    /// How many Pods a selector chooses from.
    pub population: usize,
    /// How often the slow pieces of work are repeated.
    pub rounds: usize,
}

/// The mean time of each piece of work, by its name.
#[derive(Default)]
pub struct Times(pub Vec<(String, Duration)>);

impl Times {
    pub async fn measure(
        &mut self,
        name: impl Into<String>,
        times: usize,
        mut work: impl AsyncFnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let started = Instant::now();
        for number in 0..times {
            work(number).await?;
        }
        self.0.push((name.into(), started.elapsed() / u32::try_from(times)?));
        Ok(())
    }
}

pub fn numbered_pods(template: &Pod, count: usize) -> Vec<Pod> {
    let numbered = |number: usize| {
        let mut pod = template.clone();
        pod.metadata.name = Some(format!("object-{number:07}"));
        // No two have the same containers, since kubefake stores equal ones once.
        let variable = pod.spec.as_mut().and_then(|spec| spec.containers.first_mut()?.env.as_mut()?.first_mut());
        variable.into_iter().for_each(|variable| variable.value.clone_from(&pod.metadata.name));
        pod.labels_mut().insert("shard".into(), (number / SHARD_SIZE).to_string());
        pod
    };
    (0..count).map(numbered).collect()
}

/// Times the calls on the clients that `new_fake` gives, each to a fake that starts with those Pods.
pub async fn calls(template: &Pod, sizes: Sizes, new_fake: impl AsyncFn(Vec<Pod>) -> Result<Client>) -> Result<Times> {
    let Sizes { count, population, rounds } = sizes;
    let new_api = async |seeds| anyhow::Ok(Api::<Pod>::namespaced(new_fake(seeds).await?, "default"));
    let (mut times, mut pods, post) = (Times::default(), numbered_pods(template, count), PostParams::default());
    let start = async |_| Ok(new_api(Vec::new()).await?.create(&post, &pods[0]).await.map(drop)?);
    times.measure("first fake of the process and its first write", 1, start).await?;
    times.measure("new fake and its first write", rounds, start).await?;

    let (api, mut applied) = (new_api(Vec::new()).await?, pods.clone());
    let names: Vec<_> = pods.iter().map(Pod::name_any).collect();
    let create = async |number: usize| {
        pods[number] = api.create(&post, &pods[number]).await?;
        Ok(())
    };
    times.measure("create", count, create).await?;
    let update = async |number: usize| {
        pods[number].annotations_mut().insert("updated".into(), "yes".into());
        Ok(api.replace(&names[number], &post, &pods[number]).await.map(drop)?)
    };
    times.measure("update", count, update).await?;
    let patch = async |number: usize| {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {"patched": number.to_string()}}}));
        Ok(api.patch(&names[number], &PatchParams::default(), &patch).await.map(drop)?)
    };
    times.measure("patch", count, patch).await?;
    let apply = async |number: usize| {
        applied[number].annotations_mut().insert("applied".into(), "yes".into());
        let options = PatchParams::apply("applier").force();
        Ok(api.patch(&names[number], &options, &Patch::Apply(&applied[number])).await.map(drop)?)
    };
    times.measure("apply", count, apply).await?;
    times.measure("get", count, async |number: usize| Ok(api.get(&names[number]).await.map(drop)?)).await?;
    times.measure(format!("list {count}"), rounds, async |_| list(&api, &ListParams::default(), count).await).await?;

    let (seeds, started) = (numbered_pods(template, population), Instant::now());
    let api = new_api(seeds).await?;
    times.0.push((format!("new fake seeded with {population}"), started.elapsed()));
    let select = async |number: usize| {
        let shard = format!("shard={}", number % (population / SHARD_SIZE));
        list(&api, &ListParams::default().labels(&shard), SHARD_SIZE).await
    };
    times.measure(format!("list {SHARD_SIZE} of {population} by label, for the first time"), 1, select).await?;
    times.measure(format!("list {SHARD_SIZE} of {population} by label"), rounds, select).await?;
    Ok(times)
}

/// Reads the sizes from the arguments and the Pod from standard input, and prints each time in nanoseconds.
pub async fn run_as_program(new_fake: impl AsyncFn(Vec<Pod>) -> Result<Client>) -> Result<()> {
    let size = |flag: &str| {
        let value = std::env::args().find_map(|word| word.strip_prefix(flag)?.parse().ok());
        value.with_context(|| format!("{flag}N is missing"))
    };
    let sizes = Sizes { count: size("-count=")?, population: size("-population=")?, rounds: size("-rounds=")? };
    for (name, time) in calls(&serde_json::from_reader(std::io::stdin())?, sizes, new_fake).await?.0 {
        println!("{name}\t{}", time.as_nanos());
    }
    Ok(())
}

async fn list(api: &Api<Pod>, options: &ListParams, expected: usize) -> Result<()> {
    let listed = api.list(options).await?.items.len();
    ensure!(listed == expected, "got {listed} Pods, want {expected}");
    Ok(())
}
