//! Runs the same work on kubefake and on its peers, and prints the ratios. See docs/benchmarks.md.

mod in_process;
mod network;
mod objects;
mod report;

use std::{env, path::PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::report::Table;

/// Runs the same work on kubefake and on its peers, and prints the ratios.
#[derive(Parser)]
struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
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
    /// Each verb through a client in the same process
    Clients,
    /// Reading an informer's cache
    Listers,
    /// Changing and reading the fake directly, and forking it
    Tracker,
    /// Bringing many simulated Pods to Ready
    Workloads,
    /// Large work beside a tenth of it
    Growth,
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
    let arguments = Arguments::parse();
    if arguments.assets.is_none() {
        eprintln!("KUBEBUILDER_ASSETS is not set, so the real server is left out");
    }
    // In this order whatever was asked, since `clients` times the first fake of the process.
    for part in
        Part::value_variants().iter().filter(|part| arguments.parts.is_empty() || arguments.parts.contains(part))
    {
        let table = measure(*part, &arguments).await?;
        println!("## {}\n\n{table}", part.to_possible_value().unwrap_or_else(|| "".into()).get_name());
    }
    Ok(())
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
        Part::Clients => in_process::clients(arguments).await,
        Part::Listers => in_process::listers(arguments).await,
        Part::Workloads => in_process::workloads(arguments),
        Part::Growth => in_process::growth(arguments),
        Part::Tracker => in_process::tracker(arguments).await,
    }
}
