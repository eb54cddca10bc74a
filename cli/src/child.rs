//! A user's command, run as a child that gets our signals and gives us its exit status.

use std::{
    ffi::OsString,
    io,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};

/// Runs the command `words` against the cluster of `kubeconfig`, or ours. The status is the one that a shell would report.
pub async fn run(words: &[OsString], kubeconfig: Option<&Path>) -> Result<ExitCode> {
    let (program, arguments) = words.split_first().context("no command to run")?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(kubeconfig) = kubeconfig {
        command.env("KUBECONFIG", kubeconfig);
        // On a CI runner inside a cluster, these would lead a client to that cluster.
        command.env_remove("KUBERNETES_SERVICE_HOST").env_remove("KUBERNETES_SERVICE_PORT");
    }
    let status = tokio::task::spawn_blocking(move || supervise(command)).await?.unwrap_or_else(|error| {
        eprintln!("kubefake: cannot run {}: {error}", program.display());
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    });
    Ok(u8::try_from(status).map_or(ExitCode::FAILURE, ExitCode::from))
}

#[cfg(unix)]
fn supervise(mut command: Command) -> io::Result<i32> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::{
        consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
        iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
    };

    /// Linux's `si_code` for a signal that no process sent.
    const SI_KERNEL: i32 = 0x80;

    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()));
        }
        for info in signals.wait().filter(|info| info.si_signo != SIGCHLD) {
            // A terminal sends Ctrl-C to the child too, and many programs take a second one as an order to abort.
            let typed = matches!(info.si_signo, SIGINT | SIGQUIT) && info.si_code == SI_KERNEL;
            if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| !typed) {
                kill_process(Pid::from_child(&child), signal)?;
            }
        }
    }
}

#[cfg(not(unix))]
fn supervise(mut command: Command) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}
