//! What a fake adds to the first `cargo test` of a crate that uses kube.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::{
    Arguments,
    report::{Column, Table},
    time_command,
};

const MANIFEST: &str = r#"
[workspace]

[package]
name = "user"
edition = "2024"

[dependencies]
k8s-openapi = { version = "*", features = ["v1_34"] }
kube = { version = "*", default-features = false, features = ["client", "runtime"] }
tokio = { version = "*", features = ["macros", "rt"] }
"#;

pub fn clean_builds(arguments: &Arguments) -> Result<Table> {
    let (here, mut table) = (Path::new(env!("CARGO_MANIFEST_DIR")), Table::default());
    let ours = format!("kubefake.path = {:?}", here.join("../fake-client"));
    table.add("kubefake", clean_build(arguments, &ours, &here.join("../Cargo.lock"))?);
    if !arguments.no_peers {
        let peer = clean_build(arguments, r#"kube-fake-client = "*""#, &here.join("kube-fake-client/Cargo.lock"))?;
        table.add("kube-fake-client", peer);
    }
    Ok(table)
}

/// The lock file gives each fake the release of kube that it needs.
fn clean_build(arguments: &Arguments, dependency: &str, lock_file: &Path) -> Result<Column> {
    let (folder, mut column) = (tempfile::tempdir()?, Column::default());
    fs::create_dir(folder.path().join("src"))?;
    fs::write(folder.path().join("src/lib.rs"), "")?;
    fs::write(folder.path().join("Cargo.toml"), [MANIFEST, dependency].concat())?;
    fs::copy(lock_file, folder.path().join("Cargo.lock"))?;
    let cargo = |words: &[&str]| {
        let mut cargo = Command::new("cargo");
        time_command(cargo.args(words).current_dir(&folder).env("CARGO_TARGET_DIR", "target").env("RUSTC_WRAPPER", ""))
    };
    cargo(&["fetch"])?;
    if !arguments.quick {
        column.time("clean `cargo test --no-run`", cargo(&["test", "--no-run"])?);
    }
    Ok(column)
}
