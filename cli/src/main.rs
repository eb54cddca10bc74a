//! The `kubefake` command. Each subcommand is a module with its `Arguments` and a function `run`.

mod capture;
mod child;
mod cluster;
mod control;
mod envtest;
mod health;
mod kubeconfig;
mod load;
mod replay;
mod run;
mod serve;
mod shutdown;

use std::{io, num::NonZero, process::ExitCode, thread};

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// More threads than this only slow the start on a large machine.
const MAX_THREADS: usize = 8;

/// An in-memory Kubernetes API server for tests: the real server's answers at a fake's speed.
#[derive(Parser)]
#[command(name = "kubefake", version)]
struct Arguments {
    #[command(flatten)]
    logging: Logging,
    #[command(subcommand)]
    command: Command,
}

#[derive(Parser)]
struct Logging {
    /// Log each request to standard error
    #[arg(short, long, global = true, env = "KUBEFAKE_VERBOSE", value_parser = clap::builder::FalseyValueParser::new())]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a cluster until SIGINT or SIGTERM
    Serve(serve::Arguments),
    /// Run a command against a fresh cluster, and exit with its status
    Run(run::Arguments),
    /// Fill a folder for use as KUBEBUILDER_ASSETS, and print its path
    Envtest(envtest::Arguments),
    /// Write the objects of any cluster as YAML that --load reads
    Snapshot(capture::Arguments),
    /// Write the objects of any cluster, and then every change to them
    Record(capture::RecordArguments),
    /// Serve the starting state of a recording, and play its changes
    Replay(replay::Arguments),
    /// Steer a running server: clusters, faults, the action log, fixtures, snapshots and the clock
    Control(control::Arguments),
    /// Succeed if the server on this machine is ready
    Health(health::Arguments),
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            Command::Serve(arguments) => serve::run(arguments).await,
            Command::Run(arguments) => run::run(arguments).await,
            Command::Envtest(arguments) => envtest::run(arguments),
            Command::Snapshot(arguments) => capture::snapshot(arguments).await,
            Command::Record(arguments) => capture::record(arguments).await,
            Command::Replay(arguments) => replay::run(arguments).await,
            Command::Control(arguments) => control::run(arguments).await,
            Command::Health(arguments) => health::run(arguments).await,
        }
    }
}

fn main() -> ExitCode {
    let outcome = match envtest::Program::invoked() {
        Some(program) => {
            start_logging(&Logging::parse_from(["kubefake"]));
            block_on(program.run())
        }
        None => {
            let arguments = Arguments::parse();
            start_logging(&arguments.logging);
            block_on(arguments.command.run())
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("kubefake: {error:#}");
        ExitCode::FAILURE
    })
}

fn start_logging(logging: &Logging) {
    let ours = Targets::new().with_target("kubefake", if logging.verbose { Level::DEBUG } else { Level::WARN });
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

fn block_on(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}
