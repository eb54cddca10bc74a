//! kubefake's subcommands, beside the kubectl commands that do the same to a kubefake server.

use std::{path::Path, process::Command, time::Duration};

use anyhow::Result;

use super::server::start_kubefake;
use crate::{
    Arguments,
    objects::Sample,
    report::{Column, Table},
    time_command,
};

pub async fn commands(arguments: &Arguments) -> Result<Table> {
    let (kubefake, mut table) = (arguments.kubefake()?, Table::default());
    let mut ours = load_and_save(arguments, &kubefake, "control load", "snapshot -k pods -o -").await?;
    let runs = arguments.size(50);
    let run = |_| time_command(Command::new(&kubefake).args(["run", "--", "true"]));
    ours.time(
        "a cluster for a command that does nothing",
        (0..runs).map(run).sum::<Result<Duration>>()? / u32::try_from(runs)?,
    );
    table.add("kubefake", ours);
    if let Some(assets) = &arguments.assets {
        table.add(
            "kubectl",
            load_and_save(arguments, &assets.join("kubectl"), "create -f", "get pods -o yaml --show-managed-fields")
                .await?,
        );
    }
    Ok(table)
}

async fn load_and_save(arguments: &Arguments, program: &Path, load: &str, save: &str) -> Result<Column> {
    let mut column = Column::default();
    for count in [10, arguments.size(5000)] {
        let (server, file) = (start_kubefake(&arguments.kubefake()?, &[]).await?, Sample::pod()?.manifest(count)?);
        let cache = tempfile::tempdir()?;
        let command = |words: &str| {
            let mut command = Command::new(program);
            command.args(words.split(' ')).env("KUBECONFIG", server.kubeconfig()).env("KUBECACHEDIR", cache.path());
            command
        };
        column.time(format!("load {count} Pods into a running server"), time_command(command(load).arg(file.path()))?);
        column.time(format!("save {count} Pods as YAML"), time_command(&mut command(save))?);
    }
    Ok(column)
}
