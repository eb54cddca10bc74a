//! `kubefake envtest`: a folder in which this binary goes by the names of the two that envtest starts.

mod api_server;
mod etcd;
mod flags;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use flags::Flags;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to fill, which is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// A program that this binary stands in for.
#[derive(Clone, Copy)]
pub enum Program {
    Etcd,
    ApiServer,
}

impl Program {
    const ALL: [Program; 2] = [Program::Etcd, Program::ApiServer];

    fn name(self) -> &'static str {
        match self {
            Program::Etcd => "etcd",
            Program::ApiServer => "kube-apiserver",
        }
    }

    /// The program by whose name this process was started, if any.
    pub fn invoked() -> Option<Program> {
        let path = PathBuf::from(env::args_os().next()?);
        Program::ALL.into_iter().find(|program| path.file_stem().is_some_and(|stem| stem == program.name()))
    }

    pub async fn run(self) -> Result<ExitCode> {
        let flags = Flags::parse(env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
        // envtest adds the flags that it finds at the start of a line of help, so this names none.
        if flags.has("help") || flags.has("h") || flags.has("version") {
            println!("kubefake {}, standing in for {} under envtest", env!("CARGO_PKG_VERSION"), self.name());
            return Ok(ExitCode::SUCCESS);
        }
        let stopped = crate::shutdown::signal()?;
        let _listener = match self {
            Program::Etcd => etcd::start(flags)?,
            Program::ApiServer => api_server::start(flags)?,
        };
        stopped.await;
        Ok(ExitCode::SUCCESS)
    }
}

/// Fills the folder, and prints its absolute path.
pub fn run(Arguments { folder }: Arguments) -> Result<ExitCode> {
    let (folder, binary) = (std::path::absolute(folder)?, env::current_exe()?);
    let place_of = |name: &str| folder.join(name).with_extension(env::consts::EXE_EXTENSION);
    let places = Program::ALL.map(|program| place_of(program.name()));
    for place in &places {
        ensure!(is_free(place, &binary), "{} exists and is not a link to kubefake", place.display());
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    places.iter().try_for_each(|place| link(&binary, place))?;
    // Only suites that call `KubeCtl.Run` need it.
    if let Some(kubectl) = on_path("kubectl").filter(|_| !place_of("kubectl").exists()) {
        link(&kubectl, &place_of("kubectl"))?;
    }
    println!("{}", folder.display());
    Ok(ExitCode::SUCCESS)
}

/// Whether nothing is there, or the link of an earlier run. A real binary is never replaced.
fn is_free(place: &Path, binary: &Path) -> bool {
    fs::read_link(place).map_or(!place.exists(), |target| target.file_name() == binary.file_name())
}

/// Replaces what is there in one step, since another suite may be starting from the same folder.
fn link(target: &Path, place: &Path) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    let folder = place.parent().unwrap_or(place);
    let made = tempfile::Builder::new().make_in(folder, |path| symlink(target, path));
    made.and_then(|link| Ok(link.persist(place)?)).with_context(|| format!("cannot make {}", place.display()))
}

fn on_path(program: &str) -> Option<PathBuf> {
    let file = Path::new(program).with_extension(env::consts::EXE_EXTENSION);
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_absolute() && path.is_file())
}
