//! The options that describe a cluster, which every subcommand that starts one shares.

use anyhow::Result;
use kubefake_server::{Cluster, Controllers, KubernetesVersion, Options, Str};

use crate::load::{LoadArguments, refusal, warn};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArguments {
    /// Which controllers run: none, core or workloads
    #[arg(long, value_name = "LEVEL", default_value = "core", env = "KUBEFAKE_CONTROLLERS")]
    controllers: Controllers,
    /// The Kubernetes version whose kinds and fields exist
    #[arg(long, value_name = "VERSION", default_value_t, env = "KUBEFAKE_KUBERNETES_VERSION")]
    kubernetes_version: KubernetesVersion,
    /// Also serve an alpha or beta API: a group version, api/alpha, api/beta or api/all (repeatable)
    #[arg(long, value_name = "API", env = "KUBEFAKE_ENABLE_API", value_delimiter = ',')]
    enable_api: Vec<Str>,
    /// Make UIDs and generated names repeatable
    #[arg(long, value_name = "N", env = "KUBEFAKE_SEED")]
    seed: Option<u64>,
    #[command(flatten)]
    pub load: LoadArguments,
}

impl ClusterArguments {
    /// The cluster with its fixtures.
    pub fn build(&self) -> Result<Cluster> {
        let cluster = self.empty();
        warn(&self.load.fixtures()?.load(&cluster).map_err(refusal)?.warnings);
        Ok(cluster)
    }

    pub fn empty(&self) -> Cluster {
        let (version, controllers, seed) = (self.kubernetes_version, self.controllers, self.seed);
        Cluster::new(Options {
            version,
            enabled_apis: self.enable_api.clone(),
            controllers,
            seed,
            ..Options::default()
        })
    }
}
