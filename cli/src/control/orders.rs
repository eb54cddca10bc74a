//! The subcommands of `kubefake control`, and the request that each stands for.

use std::path::PathBuf;

use anyhow::Result;
use kubefake_server::value::json as objects;
use serde_json::json;

use super::{Call, Shown};
use crate::load;

#[derive(clap::Subcommand)]
pub enum Order {
    /// Print the cluster's kubeconfig
    Kubeconfig {
        /// The name and port by which its reader will reach the server
        #[arg(long, value_name = "HOST:PORT")]
        host: Option<String>,
    },
    /// Create, list and delete the server's clusters
    #[command(subcommand)]
    Cluster(ClusterOrder),
    /// Fail, delay, hold or answer the requests that match
    #[command(subcommand)]
    Reactor(ReactorOrder),
    /// Cut or stall watches, lose their events, or add others
    #[command(subcommand)]
    WatchFault(WatchFaultOrder),
    /// Say how containers behave, what they log and how they answer
    #[command(subcommand)]
    PodRule(PodRuleOrder),
    /// Make every resourceVersion so far too old to resume a watch from
    Expire,
    /// Print the requests that the cluster has had, as a line of JSON each
    Actions {
        /// Only those with a higher number
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: u64,
        /// Empty the log instead
        #[arg(long, conflicts_with = "after")]
        clear: bool,
    },
    /// Load manifests from files, folders, or - for standard input
    Load {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Go back to the objects that the cluster was made with, and drop its reactors, faults and log
    Reset,
    /// Keep the cluster's present objects under a name
    Snapshot { name: String },
    /// Go back to the objects of a snapshot
    Restore { name: String },
    /// Move the cluster's clock forward, by such as 90s or 1h30m
    Advance { duration: String },
}

#[derive(clap::Subcommand)]
pub enum ClusterOrder {
    /// Make a cluster, and print its kubeconfig
    Create {
        /// [default: a generated one]
        name: Option<String>,
        /// Start as a copy of this cluster; the server's first is `default`
        #[arg(long, value_name = "CLUSTER")]
        from: Option<String>,
        /// Start as a copy of this snapshot of that cluster
        #[arg(long)]
        snapshot: Option<String>,
    },
    /// List the clusters
    List,
    /// Print a cluster's kubeconfig
    Kubeconfig { name: String },
    /// Delete a cluster
    Delete { name: String },
}

#[derive(clap::Subcommand)]
pub enum ReactorOrder {
    /// Add a reactor, and print its id
    Add {
        /// Such as {"match": {"verbs": ["create"], "resource": "pods"}, "times": 1, "do": {"fail": {"code": 503}}}
        json: String,
    },
    /// List the reactors, with how often each has fired
    List,
    /// Remove a reactor, and release the requests that it holds
    Remove { id: u64 },
    /// Wait until a reactor holds one more request, and print that
    Wait {
        id: u64,
        #[arg(long, value_name = "DURATION", default_value = "30s")]
        timeout: String,
    },
    /// Let the requests that a reactor holds go on
    Release {
        id: u64,
        /// Fail them with this status code instead
        #[arg(long, value_name = "CODE")]
        fail: Option<u16>,
    },
}

#[derive(clap::Subcommand)]
pub enum WatchFaultOrder {
    /// Disrupt watches until the fault is removed, and print its id
    Add {
        /// Such as {"match": {"resource": "pods"}, "do": "disconnect"}; or "lag", or "lose"
        json: String,
    },
    /// List the faults in force
    List,
    /// End a fault
    Remove { id: u64 },
    /// Send an event on open watches, and print how many match
    Inject {
        /// Such as {"match": {"resource": "pods"}, "event": {"type": "ERROR", "object": {"code": 410}}}
        json: String,
    },
}

#[derive(clap::Subcommand)]
pub enum PodRuleOrder {
    /// Add a rule, or a list of them
    Add {
        /// YAML or JSON, such as {"match": {"image": "app:2"}, "behaviour": {"exit": 1}}
        #[arg(allow_hyphen_values = true)]
        rules: String,
    },
    /// Remove all rules
    Clear,
}

impl Order {
    pub(super) fn call(self) -> Result<Call> {
        Ok(match self {
            Order::Kubeconfig { host: None } => Call::new("GET", "kubeconfig", Shown::All),
            Order::Kubeconfig { host: Some(host) } => Call::new("GET", "kubeconfig?host={}", Shown::All).about(&host),
            Order::Cluster(order) => order.call(),
            Order::PodRule(PodRuleOrder::Add { rules }) => {
                Call::new("POST", "pod-rules", Shown::Nothing).sending(rules)
            }
            Order::PodRule(PodRuleOrder::Clear) => Call::new("DELETE", "pod-rules", Shown::Nothing),
            Order::Reactor(order) => order.call(),
            Order::WatchFault(order) => order.call(),
            Order::Expire => Call::new("POST", "expire", Shown::Nothing),
            Order::Actions { clear: true, .. } => Call::new("DELETE", "actions", Shown::Nothing),
            Order::Actions { after, .. } => Call::new("GET", &format!("actions?after={after}"), Shown::Items),
            Order::Load { paths } => {
                let (list, warnings) = load::named(&paths)?.to_list().map_err(load::refusal)?;
                load::warn(&warnings);
                Call { body: objects::to_vec(&list), ..Call::new("POST", "load", Shown::Nothing) }
            }
            Order::Reset => Call::new("POST", "reset", Shown::Nothing),
            Order::Snapshot { name } => Call::new("PUT", "snapshots/{}", Shown::Nothing).about(&name),
            Order::Restore { name } => Call::new("POST", "snapshots/{}/restore", Shown::Nothing).about(&name),
            Order::Advance { duration } => {
                Call::new("POST", "clock", Shown::Member("now")).sending(json!({"advance": duration}))
            }
        })
    }
}

impl ClusterOrder {
    fn call(self) -> Call {
        match self {
            ClusterOrder::Create { name, from, snapshot } => Call::new("POST", "clusters", Shown::Member("kubeconfig"))
                .sending(json!({"name": name, "from": from, "snapshot": snapshot})),
            ClusterOrder::List => Call::new("GET", "clusters", Shown::Items),
            ClusterOrder::Kubeconfig { name } => Call::new("GET", "clusters/{}/kubeconfig", Shown::All).about(&name),
            ClusterOrder::Delete { name } => Call::new("DELETE", "clusters/{}", Shown::Nothing).about(&name),
        }
    }
}

impl ReactorOrder {
    fn call(self) -> Call {
        match self {
            ReactorOrder::Add { json } => Call::new("POST", "reactors", Shown::Member("id")).sending(json),
            ReactorOrder::List => Call::new("GET", "reactors", Shown::Items),
            ReactorOrder::Remove { id } => Call::new("DELETE", &format!("reactors/{id}"), Shown::Nothing),
            ReactorOrder::Wait { id, timeout } => {
                Call::new("POST", &format!("reactors/{id}/wait"), Shown::All).sending(json!({"timeout": timeout}))
            }
            ReactorOrder::Release { id, fail } => Call::new("POST", &format!("reactors/{id}/release"), Shown::Nothing)
                .sending(json!({"fail": fail.map(|code| json!({"code": code}))})),
        }
    }
}

impl WatchFaultOrder {
    fn call(self) -> Call {
        match self {
            WatchFaultOrder::Add { json } => Call::new("POST", "watch-faults", Shown::Member("id")).sending(json),
            WatchFaultOrder::List => Call::new("GET", "watch-faults", Shown::Items),
            WatchFaultOrder::Remove { id } => Call::new("DELETE", &format!("watch-faults/{id}"), Shown::Nothing),
            WatchFaultOrder::Inject { json } => {
                Call::new("POST", "watch-events", Shown::Member("watches")).sending(json)
            }
        }
    }
}
