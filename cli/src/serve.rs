//! `kubefake serve`.

use std::{
    io,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use kubefake_server::{
    Cluster,
    serve::{Endpoint, Security, Settings, Token},
};

use crate::{cluster::ClusterArguments, kubeconfig::KubeconfigFile, load, shutdown};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    endpoint: EndpointArguments,
    #[command(flatten)]
    cluster: ClusterArguments,
}

/// Where and to whom a cluster is served.
#[derive(clap::Args)]
pub struct EndpointArguments {
    /// The address to listen on; port 0 is a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = resolve, env = "KUBEFAKE_LISTEN")]
    listen: SocketAddr,
    /// Where to write the kubeconfig once the server is ready [default: a temporary file]
    #[arg(long, value_name = "FILE", env = "KUBEFAKE_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// The host name or IP address that the kubeconfig names [default: that of --listen]
    #[arg(long, value_name = "HOST", env = "KUBEFAKE_HOST")]
    host: Option<String>,
    /// The administrator's bearer token [default: a random one]
    #[arg(long, env = "KUBEFAKE_TOKEN", hide_env_values = true)]
    token: Option<Token>,
    /// Serve plain HTTP, and let anyone who can connect be the administrator
    #[arg(long, env = "KUBEFAKE_INSECURE_HTTP")]
    insecure_http: bool,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let stopped = shutdown::signal()?;
    let _served = arguments.endpoint.serve(arguments.cluster.build()?)?;
    stopped.await;
    Ok(ExitCode::SUCCESS)
}

impl EndpointArguments {
    /// Serves `cluster`, and says how to reach it, until the result is dropped.
    pub fn serve(self, cluster: Cluster) -> Result<(Endpoint, KubeconfigFile)> {
        let (endpoint, file) = self.start(cluster)?;
        eprintln!("kubefake: serving on {}", endpoint.kubeconfig().server);
        println!("export KUBECONFIG={}", shlex::try_quote(&file.path().to_string_lossy())?);
        Ok((endpoint, file))
    }

    /// Serves `cluster` without a word.
    pub fn start(self, cluster: Cluster) -> Result<(Endpoint, KubeconfigFile)> {
        let security = match (self.token, self.insecure_http) {
            (None, false) => Security::RandomToken,
            (Some(token), false) => Security::Token(token),
            (None, true) => Security::None,
            (Some(_), true) => anyhow::bail!("--insecure-http takes no token"),
        };
        let settings = Settings { address: self.listen, host: self.host, security, loader: Some(load::posted) };
        let endpoint =
            Endpoint::start(cluster, settings).with_context(|| format!("cannot serve on {}", self.listen))?;
        let file = match &self.kubeconfig {
            Some(path) => KubeconfigFile::at(path, endpoint.kubeconfig())?,
            None => KubeconfigFile::temporary(endpoint.kubeconfig())?,
        };
        Ok((endpoint, file))
    }
}

pub fn resolve(address: &str) -> io::Result<SocketAddr> {
    address.to_socket_addrs()?.next().ok_or_else(|| io::ErrorKind::AddrNotAvailable.into())
}
