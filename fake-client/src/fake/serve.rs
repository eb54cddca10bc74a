//! The fake on a socket, for a subprocess.

use std::{
    io::{self, Write},
    path::Path,
    thread::{self, JoinHandle},
};

use kubefake_server::serve::{Endpoint, Kubeconfig, Settings};
use tempfile::NamedTempFile;
use tokio::sync::oneshot;

use super::Fake;

impl Fake {
    /// Puts this fake on a free port of loopback too, with TLS, a random token and a kubeconfig file.
    ///
    /// It is served from a thread of its own, so the test needs no runtime and may block on a subprocess. Reactors and
    /// the log know such a client by the program in its `User-Agent`, such as `kubectl`.
    ///
    /// ```no_run
    /// let served = kubefake::Fake::new().serve()?;
    /// std::process::Command::new("kubectl").args(["get", "namespaces"]).env("KUBECONFIG", served.kubeconfig_path()).status()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn serve(&self) -> io::Result<Served> {
        let cluster = self.cluster.clone();
        let (stop, stopped) = oneshot::channel::<()>();
        let (announce, started) = std::sync::mpsc::channel();
        let run = async move {
            let endpoint = Endpoint::start(cluster, Settings::default())?;
            _ = announce.send(endpoint.kubeconfig().clone());
            _ = stopped.await;
            Ok(())
        };
        let serve = move || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run);
        let thread = thread::Builder::new().name("kubefake".into()).spawn(serve)?;
        let Ok(kubeconfig) = started.recv() else {
            return Err(thread
                .join()
                .ok()
                .and_then(Result::err)
                .unwrap_or_else(|| io::Error::other("the server panicked")));
        };
        let mut file = tempfile::Builder::new().prefix("kubefake-").suffix(".kubeconfig").tempfile()?;
        write!(file, "{kubeconfig}")?;
        Ok(Served { kubeconfig, file, running: Some((stop, thread)) })
    }
}

/// A fake on a socket. Dropping this stops the server and removes the kubeconfig.
#[derive(Debug)]
#[must_use = "serving stops when this is dropped"]
pub struct Served {
    kubeconfig: Kubeconfig,
    file: NamedTempFile,
    running: Option<(oneshot::Sender<()>, JoinHandle<io::Result<()>>)>,
}

impl Served {
    /// The value for `KUBECONFIG`: a file that only this user can read.
    pub fn kubeconfig_path(&self) -> &Path {
        self.file.path()
    }

    /// The server's URL, its certificate authority and the token.
    pub fn kubeconfig(&self) -> &Kubeconfig {
        &self.kubeconfig
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
