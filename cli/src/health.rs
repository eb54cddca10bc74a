//! `kubefake health`, the probe of a container that holds no other program.

use std::{net::SocketAddr, process::ExitCode};

use anyhow::Result;
use kube::Config;
use kubefake_server::serve::reachable;

use crate::{control, serve};

#[derive(clap::Args)]
pub struct Arguments {
    /// The address that the server listens on
    #[arg(long, value_name = "ADDR", value_parser = serve::resolve, env = "KUBEFAKE_LISTEN")]
    listen: SocketAddr,
    /// The server speaks plain HTTP
    #[arg(long, env = "KUBEFAKE_INSECURE_HTTP")]
    insecure_http: bool,
}

pub async fn run(Arguments { listen, insecure_http }: Arguments) -> Result<ExitCode> {
    let scheme = if insecure_http { "http" } else { "https" };
    let url = format!("{scheme}://{}", SocketAddr::new(reachable(listen.ip()), listen.port()));
    let mut config = Config::new(url.parse()?);
    // Like a kubelet's probe, it sends no credential, and so need not know whom it asks.
    (config.accept_invalid_certs, config.root_cert) = (true, Some(Vec::new()));
    println!("{}", control::send(config, "GET", "/readyz", Vec::new()).await?);
    Ok(ExitCode::SUCCESS)
}
