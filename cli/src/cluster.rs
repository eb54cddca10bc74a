//! The options that describe a cluster, which every subcommand that starts one shares.

use std::{fs, net::SocketAddr, sync::Arc};

use anyhow::{Context, Result, ensure};
use kubefake_server::{
    Cluster, Controllers, KubernetesVersion, Options, PodRule, Str, WebhookBackend, is_admission_plugin,
};

use crate::{
    load::{LoadArguments, refusal, warn},
    serve::resolve,
};

/// Each needs an address.
const MAX_NODES: i64 = 100_000;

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
    /// Also run an admission plugin that is off by default (repeatable)
    #[arg(long, value_name = "NAME", env = "KUBEFAKE_ENABLE_ADMISSION_PLUGIN", value_delimiter = ',', value_parser = plugin)]
    enable_admission_plugin: Vec<Str>,
    /// Do not run an admission plugin (repeatable)
    #[arg(long, value_name = "NAME", env = "KUBEFAKE_DISABLE_ADMISSION_PLUGIN", value_delimiter = ',', value_parser = plugin)]
    disable_admission_plugin: Vec<Str>,
    /// Send the webhook calls for a Service to an address (repeatable)
    #[arg(long, value_name = "NAMESPACE/NAME=ADDR", env = "KUBEFAKE_WEBHOOK_SERVICE", value_delimiter = ',', value_parser = route)]
    webhook_service: Vec<Route>,
    /// Make UIDs and generated names repeatable
    #[arg(long, value_name = "N", env = "KUBEFAKE_SEED")]
    seed: Option<u64>,
    /// How many nodes to simulate; needs --controllers workloads [default: 1]
    #[arg(long, value_name = "N", env = "KUBEFAKE_NODES", value_parser = clap::value_parser!(u32).range(..=MAX_NODES))]
    nodes: Option<u32>,
    /// A file of rules for how containers behave, what they log and how they answer (repeatable)
    #[arg(long, value_name = "FILE", env = "KUBEFAKE_POD_RULES", value_parser = read_rules)]
    pod_rules: Vec<Arc<[PodRule]>>,
    #[command(flatten)]
    pub load: LoadArguments,
}

impl ClusterArguments {
    /// The cluster with its fixtures.
    pub fn build(&self) -> Result<Cluster> {
        self.fill(self.empty())
    }

    pub fn fill(&self, cluster: Cluster) -> Result<Cluster> {
        let has_nodes = cluster.options().controllers == Controllers::Workloads;
        ensure!(has_nodes || self.nodes.is_none(), "--nodes needs --controllers workloads");
        warn(&self.load.fixtures()?.load(&cluster).map_err(refusal)?.warnings);
        Ok(cluster)
    }

    pub fn empty(&self) -> Cluster {
        self.with_options(self.options())
    }

    pub fn with_options(&self, options: Options) -> Cluster {
        let cluster = Cluster::new(options);
        for Route { namespace, service, address } in &self.webhook_service {
            cluster.route_webhooks(namespace, service, WebhookBackend::address(*address));
        }
        cluster.add_pod_rules(self.pod_rules.iter().flat_map(|rules| rules.iter().cloned()));
        cluster
    }

    pub fn options(&self) -> Options {
        Options {
            version: self.kubernetes_version,
            enabled_apis: self.enable_api.clone(),
            enabled_admission_plugins: self.enable_admission_plugin.clone(),
            disabled_admission_plugins: self.disable_admission_plugin.clone(),
            controllers: self.controllers,
            nodes: self.nodes.unwrap_or(1),
            seed: self.seed,
            ..Options::default()
        }
    }
}

/// Where the webhook calls for a Service go.
#[derive(Clone)]
struct Route {
    namespace: String,
    service: String,
    address: SocketAddr,
}

fn route(text: &str) -> Result<Route> {
    let parts = text.split_once('=').and_then(|(name, address)| Some((name.split_once('/')?, address)));
    let ((namespace, service), address) = parts.context("expected such as system/webhook-service=127.0.0.1:9443")?;
    Ok(Route { namespace: namespace.into(), service: service.into(), address: resolve(address)? })
}

fn plugin(name: &str) -> Result<Str, &'static str> {
    is_admission_plugin(name).then(|| name.into()).ok_or("kubefake has no such admission plugin")
}

fn read_rules(path: &str) -> Result<Arc<[PodRule]>> {
    Ok(PodRule::parse(&fs::read(path)?)?.into())
}
