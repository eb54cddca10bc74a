//! `kubefake control`: each subcommand is one request to the control API of a running server.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow};
use kube::{Client, Config, config::Kubeconfig};
use kubefake_server::value::json as objects;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::load;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kubeconfig of the cluster to act on [default: KUBECONFIG, or else KUBEFAKE_KUBECONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[command(subcommand)]
    order: Order,
}

#[derive(clap::Subcommand)]
enum Order {
    /// Print the cluster's kubeconfig
    Kubeconfig {
        /// The name and port by which its reader will reach the server
        #[arg(long, value_name = "HOST:PORT")]
        host: Option<String>,
    },
    /// Create, list and delete the server's clusters
    #[command(subcommand)]
    Cluster(ClusterOrder),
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
enum ClusterOrder {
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

/// A request, and what to print of its answer.
struct Call {
    method: &'static str,
    path: String,
    body: Vec<u8>,
    shown: Shown,
}

enum Shown {
    Nothing,
    All,
    Member(&'static str),
    /// Each of `items` on a line.
    Items,
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let from_environment = || ["KUBECONFIG", "KUBEFAKE_KUBECONFIG"].into_iter().find_map(std::env::var_os);
    let path = arguments.kubeconfig.or_else(|| from_environment().map(PathBuf::from));
    let kubeconfig = Kubeconfig::read_from(path.context("name the server with --kubeconfig or KUBECONFIG")?)?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;

    let Call { method, path, body, shown } = arguments.order.call()?;
    let answer = send(config, method, &format!("/kubefake/v1/{path}"), body).await?;
    let parsed: Value = serde_json::from_str(&answer).unwrap_or_default();
    load::warn(&parsed["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>());
    let lines = match shown {
        Shown::Nothing => Vec::new(),
        Shown::All => vec![answer],
        Shown::Member(name) => vec![parsed[name].as_str().map_or_else(|| parsed[name].to_string(), String::from)],
        Shown::Items => parsed["items"].as_array().into_iter().flatten().map(Value::to_string).collect(),
    };
    lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", line.trim_end()))?;
    Ok(ExitCode::SUCCESS)
}

/// The body of a successful answer from a kubefake server.
pub async fn send(mut config: Config, method: &str, path: &str, body: Vec<u8>) -> Result<String> {
    config.proxy_url = None;
    let server = config.cluster_url.clone();
    let client = Client::try_from(config)?;
    let request = http::Request::builder().method(method).uri(path).body(body)?;
    client.request_text(request).await.map_err(|error| match error {
        kube::Error::Api(status) => anyhow!(status.message),
        other => anyhow!("cannot reach {server}: {other}"),
    })
}

impl Order {
    fn call(self) -> Result<Call> {
        Ok(match self {
            Order::Kubeconfig { host: None } => Call::new("GET", "kubeconfig", Shown::All),
            Order::Kubeconfig { host: Some(host) } => Call::new("GET", "kubeconfig?host={}", Shown::All).about(&host),
            Order::Cluster(order) => order.call(),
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

impl Call {
    fn new(method: &'static str, path: &str, shown: Shown) -> Call {
        Call { method, path: path.into(), body: Vec::new(), shown }
    }

    /// Puts the user's text where the path has `{}`.
    fn about(self, text: &str) -> Call {
        Call { path: self.path.replace("{}", &utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()), ..self }
    }

    fn sending(self, body: impl ToString) -> Call {
        Call { body: body.to_string().into(), ..self }
    }
}
