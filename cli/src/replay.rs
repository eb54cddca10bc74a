//! `kubefake replay`.

use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Result;
use kubefake_fixtures::{Recording, Replay, Speed};
use kubefake_server::Cluster;
use tokio::time::{Instant, sleep};

use crate::{
    child,
    cluster::ClusterArguments,
    load::{refusal, warn},
    serve::EndpointArguments,
    shutdown,
};

/// A command's informers are taken to be ready once it has a watch open and has made no request for this long.
const QUIET: Duration = Duration::from_millis(500);

/// A command that never watches, or is never quiet, gets this long from its first request.
const LONGEST_START: Duration = Duration::from_secs(5);

const POLL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// The recording
    file: PathBuf,
    /// A multiple of the recorded pace, or max to play at once
    #[arg(long, value_name = "X", default_value = "1")]
    speed: Speed,
    /// Begin to play when these resources are watched, such as pods,deployments.apps (repeatable)
    #[arg(long, value_name = "RESOURCE", value_delimiter = ',')]
    wait_for: Vec<String>,
    /// Begin to play without waiting for the command's watches
    #[arg(long, conflicts_with = "wait_for")]
    no_wait: bool,
    /// Play while this command runs, and exit with its status [default: serve until SIGINT or SIGTERM]
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    endpoint: EndpointArguments,
    #[command(flatten)]
    cluster: ClusterArguments,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { file, speed, wait_for, no_wait, command, endpoint, cluster: options } = arguments;
    let cluster = options.empty();
    let mut replay = options.load.fixtures()?.replay(&cluster, Recording::open(file)?).map_err(refusal)?;
    warn(&replay.take_warnings());
    let waits_for_command = !command.is_empty() && !no_wait;
    let begun = {
        let cluster = cluster.clone();
        async move {
            if !wait_for.is_empty() {
                watches_open(&cluster, &wait_for).await;
            } else if waits_for_command {
                command_ready(&cluster).await;
            }
        }
    };

    if command.is_empty() {
        let stopped = shutdown::signal()?;
        let _served = endpoint.serve(cluster)?;
        tokio::select! {
            Err(fault) = play(replay, speed, begun) => return Err(fault),
            () = stopped => return Ok(ExitCode::SUCCESS),
        }
    }
    let (_endpoint, kubeconfig) = endpoint.start(cluster)?;
    // A fault is told at once, since the command may be waiting for a change that will not come.
    let playing =
        tokio::spawn(
            async move { play(replay, speed, begun).await.inspect_err(|fault| eprintln!("kubefake: {fault}")) },
        );
    let status = child::run(&command, Some(kubeconfig.path())).await?;
    if !playing.is_finished() {
        warn(&["the command ended before the recording did"]);
    } else if playing.await?.is_err() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(status)
}

async fn play(mut replay: Replay, speed: Speed, begun: impl Future<Output = ()>) -> Result<()> {
    if replay.next_at().is_some() {
        begun.await;
    }
    let outcome = replay.play(speed).await;
    warn(&replay.take_warnings());
    eprintln!("kubefake: played {} changes", outcome?);
    Ok(())
}

async fn watches_open(cluster: &Cluster, resources: &[String]) {
    eprintln!("kubefake: play begins when {} are watched", resources.join(", "));
    let is_watched = |wanted: &String| {
        let names = |resource: &str| resource == wanted || resource.split('.').next() == Some(wanted);
        cluster.watchers().iter().any(|watcher| names(&watcher.resource))
    };
    while !resources.iter().all(is_watched) {
        sleep(POLL).await;
    }
}

async fn command_ready(cluster: &Cluster) {
    let before = cluster.request_count();
    while cluster.request_count() == before {
        sleep(POLL).await;
    }
    let (first, mut last, mut count) = (Instant::now(), Instant::now(), before);
    while first.elapsed() < LONGEST_START && (last.elapsed() < QUIET || cluster.watchers().is_empty()) {
        if cluster.request_count() != count {
            (last, count) = (Instant::now(), cluster.request_count());
        }
        sleep(POLL).await;
    }
}
