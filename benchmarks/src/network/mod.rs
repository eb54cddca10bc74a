//! The parts that run over TLS, on the kubefake binary and on kube-apiserver with etcd.

mod cascades;
mod client;
mod commands;
mod crds;
mod forks;
mod requests;
mod server;
mod start;

use anyhow::{Context, Result};
pub use cascades::cascades;
pub use commands::commands;
pub use crds::crds;
pub use forks::forks;
pub use requests::{verbs, watchers};
use server::Contender;
pub use start::{loading, start};

use crate::{
    Arguments,
    report::{Column, Table},
};

pub async fn on_each_server(
    arguments: &Arguments,
    part: impl AsyncFn(&Arguments, &Contender) -> Result<Column>,
) -> Result<Table> {
    let mut table = Table::default();
    let real = arguments.assets.clone().map(|assets| ("real", Contender::Real(assets)));
    for (name, contender) in [("kubefake", Contender::Kubefake(arguments.kubefake()?))].into_iter().chain(real) {
        table.add(name, part(arguments, &contender).await.with_context(|| format!("on the {name} server"))?);
    }
    Ok(table)
}
