//! `kubefake control`: each subcommand is one request to the control API of a running server.

mod orders;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow};
use kube::{Client, Config, config::Kubeconfig};
use orders::Order;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::load;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kubeconfig of the cluster to act on [default: KUBECONFIG, or else KUBEFAKE_KUBECONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[command(subcommand)]
    order: Order,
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
    if let Some(last @ 1..) = parsed["forgotten"].as_u64() {
        load::warn(&[format!("the log has dropped the actions up to number {last}")]);
    }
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
