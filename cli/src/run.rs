//! `kubefake run`.

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use kubefake_server::serve::{Endpoint, Settings};

use crate::{child, cluster::ClusterArguments, kubeconfig::KubeconfigFile, load};

#[derive(clap::Args)]
pub struct Arguments {
    /// The command and its arguments; KUBECONFIG leads it to the cluster
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    cluster: ClusterArguments,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let endpoint =
        Endpoint::start(arguments.cluster.build()?, Settings { loader: Some(load::posted), ..Settings::default() })?;
    let kubeconfig = KubeconfigFile::temporary(endpoint.kubeconfig())?;
    child::run(&arguments.command, Some(kubeconfig.path())).await
}
