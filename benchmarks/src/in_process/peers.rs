//! The contenders that run as programs of their own, which time themselves.

use std::{
    env,
    io::Seek,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;

use super::work::{Sizes, Times};
use crate::output_of;

/// The first argument with which this program times kubefake as a peer's program does its fake.
pub const AS_PEER: &str = "--as-peer";

pub fn kubefake(template: &Pod, sizes: Sizes) -> Result<Times> {
    run(Command::new(env::current_exe()?).arg(AS_PEER).args(flags(sizes)), template)
}

pub fn go(peer: &str, template: &Pod, sizes: Sizes) -> Result<Times> {
    run(within("go", "go").args(["run", "."]).args(flags(sizes)).arg(peer), template)
}

/// controller-runtime's envtest, on the binaries of a folder.
pub fn envtest(assets: &Path, template: &Pod, sizes: Sizes) -> Result<Times> {
    let mut command = within("go", "go");
    command.args(["run", "."]).args(flags(sizes)).arg("envtest");
    run(command.env("KUBEBUILDER_ASSETS", std::path::absolute(assets)?), template)
}

/// It is optimised if this program is.
pub fn kube_fake_client(template: &Pod, sizes: Sizes) -> Result<Times> {
    let profile = if cfg!(debug_assertions) { "--profile=dev" } else { "--profile=release" };
    run(within("kube-fake-client", "cargo").args(["run", "--quiet", profile, "--"]).args(flags(sizes)), template)
}

fn within(folder: &str, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    command
}

fn flags(Sizes { count, population, rounds }: Sizes) -> [String; 3] {
    [format!("-count={count}"), format!("-population={population}"), format!("-rounds={rounds}")]
}

fn run(command: &mut Command, template: &Pod) -> Result<Times> {
    let mut input = tempfile::tempfile()?;
    serde_json::to_writer(&input, template)?;
    input.rewind()?;
    let output = output_of(command.stdin(input).stderr(Stdio::inherit()))?;
    let time = |line: &str| {
        let (name, nanoseconds) = line.split_once('\t').with_context(|| format!("{line:?} is not a time"))?;
        Ok((name.into(), Duration::from_nanos(nanoseconds.parse()?)))
    };
    str::from_utf8(&output)?.lines().map(time).collect::<Result<_>>().map(Times)
}
