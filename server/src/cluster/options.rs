//! What can be chosen about a cluster.

use std::str::FromStr;

use jiff::Timestamp;

use crate::{KubernetesVersion, Str};

/// How a [`Cluster`](crate::Cluster) behaves. Start from the default, and set what matters.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which kinds and fields exist.
    pub version: KubernetesVersion,
    /// The alpha and beta APIs to serve, named as in `--runtime-config`: a group version such as
    /// `resource.k8s.io/v1beta2`, one of its resources, `api/alpha`, `api/beta` or `api/all`.
    pub enabled_apis: Vec<Str>,
    /// Which controllers run.
    pub controllers: Controllers,
    /// How many simulated nodes there are, at the level [`Controllers::Workloads`].
    pub nodes: u32,
    /// What each namespace's `kube-root-ca.crt` holds, at that level. If it is empty, serving the cluster fills it in.
    pub root_certificate: Str,
    /// With a seed, the same calls give the same UIDs, names and addresses.
    pub seed: Option<u64>,
    /// The time at the start. Without one it is the wall clock's.
    pub epoch: Option<Timestamp>,
    /// The CIDR that Services get their addresses from.
    pub service_range: Str,
    /// The admission plugins to run besides the default ones, named as in `--enable-admission-plugins`.
    /// `ServiceAccount` is a default one only at the level [`Controllers::Workloads`].
    pub enabled_admission_plugins: Vec<Str>,
    /// The admission plugins not to run, named as in `--disable-admission-plugins`.
    pub disabled_admission_plugins: Vec<Str>,
    /// Whether users outside `system:masters` need roles. Without it, everyone may do anything.
    pub enforces_rbac: bool,
    /// The issuer of service account tokens, and their default audience.
    pub token_issuer: Str,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            version: KubernetesVersion::default(),
            enabled_apis: Vec::new(),
            controllers: Controllers::default(),
            nodes: 1,
            root_certificate: Str::default(),
            seed: None,
            epoch: None,
            service_range: Str::new_static("10.0.0.0/16"),
            enabled_admission_plugins: Vec::new(),
            disabled_admission_plugins: Vec::new(),
            enforces_rbac: true,
            token_issuer: Str::new_static("https://kubernetes.default.svc"),
        }
    }
}

/// Which controllers run. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Controllers {
    /// The API server alone, as under envtest.
    None,
    /// Garbage collection, namespace deletion, volume protection and ClusterRole aggregation.
    #[default]
    Core,
    /// Workload controllers, a scheduler and simulated nodes.
    Workloads,
}

impl FromStr for Controllers {
    type Err = String;

    fn from_str(text: &str) -> Result<Controllers, String> {
        match text {
            "none" => Ok(Controllers::None),
            "core" => Ok(Controllers::Core),
            "workloads" => Ok(Controllers::Workloads),
            _ => Err(format!("the levels are none, core and workloads, not {text:?}")),
        }
    }
}
