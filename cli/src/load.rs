//! The options that name fixtures.

use std::{
    fmt::Display,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use kubefake_fixtures::{Faults, Fixtures};
use kubefake_server::Cluster;

#[derive(clap::Args)]
pub struct LoadArguments {
    /// Load manifests from a file, a folder, or - for standard input (repeatable)
    #[arg(long = "load", value_name = "PATH", env = "KUBEFAKE_LOAD")]
    paths: Vec<PathBuf>,
    /// Send the calls of a loaded webhook, configuration, CRD or service (namespace/name) to URL (repeatable)
    #[arg(long = "webhook", value_name = "NAME=URL", value_parser = mapping)]
    webhooks: Vec<(String, String)>,
    /// The PEM certificate of the CA that signed the servers of --webhook
    #[arg(long, value_name = "FILE", requires = "webhooks")]
    webhook_ca: Option<PathBuf>,
}

impl LoadArguments {
    pub fn fixtures(&self) -> Result<Fixtures> {
        let mut fixtures = named(&self.paths)?;
        let read = |path: &PathBuf| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let ca_pem = self.webhook_ca.as_ref().map(read).transpose()?;
        for (name, url) in &self.webhooks {
            fixtures.webhook(name, url, ca_pem.as_deref());
        }
        Ok(fixtures)
    }
}

/// Files, folders, and - for standard input.
pub fn named(paths: &[PathBuf]) -> Result<Fixtures> {
    let mut fixtures = Fixtures::new();
    for path in paths {
        if path == Path::new("-") {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
            fixtures.text("<stdin>", bytes);
        } else {
            fixtures.path(path);
        }
    }
    Ok(fixtures)
}

/// Loads what was sent to the control API.
pub fn posted(cluster: &Cluster, text: &[u8]) -> Result<(usize, Vec<String>), String> {
    let loaded = Fixtures::new().text("<request>", text).load(cluster).map_err(|faults| refusal(faults).to_string())?;
    Ok((loaded.objects, loaded.warnings.iter().map(ToString::to_string).collect()))
}

/// Each fault begins a line, where editors and CI look for `file:line`.
pub fn refusal(faults: Faults) -> anyhow::Error {
    anyhow!("nothing was loaded:\n{faults}")
}

pub fn warn(warnings: &[impl Display]) {
    for warning in warnings {
        eprintln!("kubefake: warning: {warning}");
    }
}

fn mapping(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, url)) if !name.is_empty() && url.starts_with("https://") => Ok((name.into(), url.into())),
        _ => Err("expected a name and a URL, such as my-operator=https://127.0.0.1:9443"),
    }
}
