//! The kubeconfig on disk: private, whole or absent, and never in the place of someone else's.

use std::{
    env, fs,
    io::{self, Write},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use kubefake_server::serve::Kubeconfig;
use tempfile::NamedTempFile;

/// A kubeconfig that is removed with its server.
pub struct KubeconfigFile {
    path: PathBuf,
    server: String,
}

impl KubeconfigFile {
    pub fn temporary(kubeconfig: &Kubeconfig) -> Result<KubeconfigFile> {
        let folder = env::temp_dir();
        let file = write_in(&folder, kubeconfig)
            .with_context(|| format!("cannot write a kubeconfig in {}", folder.display()))?;
        Ok(KubeconfigFile { path: file.keep()?.1, server: kubeconfig.server.clone() })
    }

    pub fn at(path: &Path, kubeconfig: &Kubeconfig) -> Result<KubeconfigFile> {
        Ok(KubeconfigFile { path: save(path, kubeconfig)?, server: kubeconfig.server.clone() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for KubeconfigFile {
    fn drop(&mut self) {
        // A later server may have taken the path over.
        if generated_for(&self.path).as_ref() == Some(&self.server)
            && let Err(error) = fs::remove_file(&self.path)
        {
            tracing::warn!("cannot remove {}: {error}", self.path.display());
        }
    }
}

/// Writes `kubeconfig` to stay, and gives the absolute path.
pub fn save(path: &Path, kubeconfig: &Kubeconfig) -> Result<PathBuf> {
    let write = || {
        let path = path::absolute(path)?;
        check_replaceable(&path)?;
        write_in(path.parent().context("it is not a file")?, kubeconfig)?.persist(&path)?;
        anyhow::Ok(path)
    };
    write().with_context(|| format!("cannot write the kubeconfig {}", path.display()))
}

/// Temporary files are made with mode 0600.
fn write_in(folder: &Path, kubeconfig: &Kubeconfig) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("kubefake-").suffix(".kubeconfig").tempfile_in(folder)?;
    file.write_all(kubeconfig.to_string().as_bytes())?;
    Ok(file)
}

fn check_replaceable(path: &Path) -> Result<()> {
    ensure!(!is_default_kubeconfig(path), "kubefake leaves the default kubeconfig alone; name another file");
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error.into()),
        Ok(file) if !file.is_file() => bail!("it is not a regular file"),
        // An empty file is what `mktemp` gives a script.
        Ok(file) if file.len() == 0 || generated_for(path).is_some() => Ok(()),
        Ok(_) => bail!("it holds something that kubefake did not write"),
    }
}

fn is_default_kubeconfig(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    let default = env::home_dir().and_then(|home| home.join(".kube").canonicalize().ok());
    path.ends_with("config") && folder.is_some() && folder == default
}

/// The server that a file names, if kubefake wrote it and nothing has been merged into it since.
fn generated_for(path: &Path) -> Option<String> {
    let config = kube::config::Kubeconfig::from_yaml(&fs::read_to_string(path).ok()?).ok()?;
    let ([cluster], [_], [_]) = (&config.clusters[..], &config.auth_infos[..], &config.contexts[..]) else {
        return None;
    };
    let cluster = cluster.cluster.as_ref()?;
    let marked = cluster.extensions.iter().flatten().any(|extension| extension.name == Kubeconfig::NAME);
    cluster.server.clone().filter(|_| marked)
}
