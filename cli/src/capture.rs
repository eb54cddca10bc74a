//! `kubefake snapshot` and `kubefake record`.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kubefake_fixtures::{Capture, Progress};

use crate::{child, load::warn, shutdown};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The kubeconfig of the cluster to read [default: as for kubectl]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of the kubeconfig [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Only these kinds, named as for kubectl (repeatable)
    #[arg(short, long = "kind", visible_alias = "kinds", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// Only these namespaces, and no cluster-scoped kind that --kind does not name (repeatable)
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespaces: Vec<String>,
    /// Only objects with these labels, such as app=web
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Write the values of Secrets, not placeholders
    #[arg(long)]
    keep_secrets: bool,
}

#[derive(clap::Args)]
pub struct RecordArguments {
    #[command(flatten)]
    capture: Arguments,
    /// Record while this command runs, and exit with its status [default: until SIGINT or SIGTERM]
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub async fn snapshot(arguments: Arguments) -> Result<ExitCode> {
    let dump = arguments.capture(true).await?.snapshot().await.inspect_err(|_| clear_progress())?;
    clear_progress();
    warn(&dump.warnings);
    let mut output = arguments.create()?;
    output
        .write_all(dump.to_yaml().as_bytes())
        .and_then(|()| output.flush())
        .with_context(|| arguments.unwritable())?;
    eprintln!("kubefake: wrote {} objects", dump.objects.len());
    Ok(ExitCode::SUCCESS)
}

pub async fn record(RecordArguments { capture: arguments, command }: RecordArguments) -> Result<ExitCode> {
    anyhow::ensure!(command.is_empty() || !arguments.is_piped(), "with a command, the output must be a file");
    let capture = arguments.capture(command.is_empty()).await?;
    let mut recorder = capture.record().await.inspect_err(|_| clear_progress())?;
    clear_progress();
    warn(&recorder.take_warnings());
    let activity = async {
        if !command.is_empty() {
            return child::run(&command, arguments.kubeconfig.as_deref()).await;
        }
        let stopped = shutdown::signal()?;
        eprintln!("kubefake: recording until SIGINT or SIGTERM");
        stopped.await;
        Ok(ExitCode::SUCCESS)
    };
    let outcome = recorder.write_until(arguments.create()?, activity).await;
    clear_progress();
    let (status, warnings) = outcome.with_context(|| arguments.unwritable())?;
    warn(&warnings);
    status
}

impl Arguments {
    /// Changes are not counted on a terminal that a command writes to.
    async fn capture(&self, counts_changes: bool) -> Result<Capture> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
            (None, None) => kube::Config::infer().await?,
        };
        // A group that is down answers 503, and is to be reported, not waited for.
        config.default_retry = false;
        let mut capture = Capture::new(config.try_into()?).keep_secrets(self.keep_secrets);
        capture = self.kinds.iter().fold(capture, Capture::kind);
        capture = self.namespaces.iter().fold(capture, Capture::namespace);
        capture = self.selector.iter().fold(capture, Capture::selector);
        Ok(capture.on_progress(move |progress| show_progress(progress, counts_changes)))
    }

    fn is_piped(&self) -> bool {
        self.output == Path::new("-")
    }

    fn create(&self) -> Result<Box<dyn Write + Send>> {
        if self.is_piped() {
            return Ok(Box::new(io::stdout()));
        }
        let file = File::create(&self.output).with_context(|| self.unwritable())?;
        #[cfg(unix)]
        if self.keep_secrets && file.metadata()?.is_file() {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        Ok(Box::new(file))
    }

    fn unwritable(&self) -> String {
        format!("cannot write {}", self.output.display())
    }
}

fn show_progress(progress: Progress, counts_changes: bool) {
    match progress.changes {
        None => redraw(&format!("read {} objects", progress.objects)),
        Some(changes) if counts_changes => redraw(&format!("{} objects, {changes} changes", progress.objects)),
        Some(_) => {}
    }
}

fn clear_progress() {
    redraw("");
}

fn redraw(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r\x1b[K{line}");
    }
}
