//! Runs the same work on kubefake and on its peers, and prints the ratios. See docs/benchmarks.md.

mod build;
mod growth;
mod in_process;
mod network;
mod objects;
mod report;

use std::{
    env,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::report::Table;

/// Runs the same work on kubefake and on its peers, and prints the ratios.
#[derive(Parser)]
struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// The part that this process is to run itself
    #[arg(long, hide = true)]
    only: Option<Part>,
    /// The piece of `growth` that this process is to run itself, and its size
    #[arg(long, hide = true, num_args = 2)]
    grow: Vec<usize>,
    /// Use a fiftieth of each size, to see that it all runs
    #[arg(long)]
    quick: bool,
    /// Leave out the in-process peers, which need Go and a long first build
    #[arg(long)]
    no_peers: bool,
    /// The kubefake binary [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    kubefake: Option<PathBuf>,
    /// A folder with etcd, kube-apiserver and, for cascades, kube-controller-manager
    #[arg(long, value_name = "DIR", env = "KUBEBUILDER_ASSETS")]
    assets: Option<PathBuf>,
    /// A folder of CRDs to install [default: one small CRD]
    #[arg(long, value_name = "DIR")]
    crds: Option<PathBuf>,
    /// A JSON object of a namespaced kind of those CRDs, to time the verbs on as well
    #[arg(long, value_name = "FILE", requires = "crds")]
    custom_object: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// From exec to the first answer over TLS, and memory
    Start,
    /// Starting and stopping controller-runtime's envtest
    Envtest,
    /// Server CPU for each verb, over HTTP/1.1, HTTP/2 and protobuf
    Verbs,
    /// Server CPU for a write that many watch
    Watchers,
    /// Installing CRDs, and writes under CEL rules
    Crds,
    /// Garbage collection and namespace deletion
    Cascades,
    /// Starting with many objects, and selecting a few of them
    Loading,
    /// Many clusters in one server
    Forks,
    /// Running a command, and loading and saving objects, beside kubectl
    Commands,
    /// Each verb through a client in the same process
    Clients,
    /// The same on large Pods
    LargeClients,
    /// The same on a custom resource
    CustomClients,
    /// Reading an informer's cache
    Listers,
    /// Changing and reading the fake directly, and forking it
    Tracker,
    /// Bringing many simulated Pods to Ready
    Workloads,
    /// Large work beside a tenth of it
    Growth,
    /// A clean build of a test crate
    Build,
}

impl Part {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

impl Arguments {
    /// The full size, or that of a quick run.
    fn size(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(50) } else { full }
    }

    fn kubefake(&self) -> Result<PathBuf> {
        Ok(self.kubefake.clone().unwrap_or(env::current_exe()?.with_file_name("kubefake")))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if env::args().nth(1).is_some_and(|first| first == in_process::AS_PEER) {
        return in_process::run_as_peer().await;
    }
    let arguments = Arguments::parse();
    if let [work, count] = arguments.grow[..] {
        return growth::run_one(work, count);
    }
    if let Some(part) = arguments.only {
        println!("## {}\n\n{}", part.name(), measure(part, &arguments).await?);
        return Ok(());
    }
    if arguments.assets.is_none() {
        eprintln!("KUBEBUILDER_ASSETS is not set, so the real server is left out");
    }
    // A process for each part, so that none finds caches warm or memory held by the one before.
    for part in if arguments.parts.is_empty() { Part::value_variants() } else { &arguments.parts } {
        let run =
            Command::new(env::current_exe()?).args(env::args_os().skip(1)).args(["--only", &part.name()]).status()?;
        ensure!(run.success(), "the part {} failed", part.name());
    }
    Ok(())
}

/// Runs a command to its end, which must be a success, and gives its standard output.
fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn time_command(command: &mut Command) -> Result<Duration> {
    let started = Instant::now();
    output_of(command).map(|_| started.elapsed())
}

async fn measure(part: Part, arguments: &Arguments) -> Result<Table> {
    match part {
        Part::Start => network::on_each_server(arguments, network::start).await,
        Part::Envtest => in_process::envtest(arguments),
        Part::Verbs => network::on_each_server(arguments, network::verbs).await,
        Part::Watchers => network::on_each_server(arguments, network::watchers).await,
        Part::Crds => network::on_each_server(arguments, network::crds).await,
        Part::Cascades => network::on_each_server(arguments, network::cascades).await,
        Part::Loading => network::on_each_server(arguments, network::loading).await,
        Part::Forks => network::on_each_server(arguments, network::forks).await,
        Part::Commands => network::commands(arguments).await,
        Part::Clients => in_process::clients(arguments).await,
        Part::LargeClients => in_process::large_clients(arguments).await,
        Part::CustomClients => in_process::custom(arguments).await,
        Part::Listers => in_process::listers(arguments).await,
        Part::Workloads => in_process::workloads(arguments),
        Part::Growth => growth::growth(arguments),
        Part::Build => build::clean_builds(arguments),
        Part::Tracker => in_process::tracker(arguments).await,
    }
}
