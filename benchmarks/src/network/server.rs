//! Starting each server on loopback, and reading what its processes cost from Linux's /proc.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use kubefake_server::serve::{Kubeconfig, Token};
use kubefake_tests::{Protocol, Remote};
use tempfile::TempDir;

use super::client::{Client, pause};

pub enum Contender {
    /// The binary.
    Kubefake(PathBuf),
    /// The folder of binaries.
    Real(PathBuf),
}

pub struct Server {
    pub remote: Remote,
    /// From exec to the first success over TLS.
    pub time_to_answer: Duration,
    processes: Processes,
}

/// Children that are killed when this is dropped, and the folder that they work in.
struct Processes {
    children: Vec<Child>,
    folder: TempDir,
}

impl Contender {
    /// The API server alone.
    pub async fn start(&self) -> Result<Server> {
        match self {
            Contender::Kubefake(binary) => start_kubefake(binary, &["--controllers=none"]).await,
            Contender::Real(assets) => start_real(assets).await,
        }
    }

    /// With the garbage collector and the namespace controller.
    pub async fn start_with_controllers(&self) -> Result<Server> {
        let assets = match self {
            Contender::Kubefake(binary) => return start_kubefake(binary, &["--controllers=core"]).await,
            Contender::Real(assets) => assets,
        };
        let mut server = start_real(assets).await?;
        let flags = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=10000 \
            --kube-api-burst=10000 --controllers=garbage-collector-controller,namespace-controller";
        server.processes.spawn(&assets.join("kube-controller-manager"), flags)?;
        Ok(server)
    }
}

pub async fn start_kubefake(binary: &Path, flags: &[&str]) -> Result<Server> {
    let mut processes = Processes::new()?;
    let kubeconfig = processes.folder.path().join("kubeconfig");
    let mut command = Command::new(binary);
    command.args(["serve", "--listen=127.0.0.1:0", "--kubeconfig"]).arg(&kubeconfig).args(flags);
    command.stdout(Stdio::piped()).stderr(processes.log()?);

    let started = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot run {}", binary.display()))?;
    let output = child.stdout.take();
    processes.children.push(child);
    BufReader::new(output.context("kubefake has no output")?).read_line(&mut String::new())?;
    let remote = Remote::read(&kubeconfig).with_context(|| processes.last_words())?;
    Client::connect(&remote, Protocol::Http1).await?.get("/readyz").await?;
    Ok(Server { remote, time_to_answer: started.elapsed(), processes })
}

/// As envtest starts it: keys are made beforehand, and etcd does not sync.
async fn start_real(assets: &Path) -> Result<Server> {
    let mut processes = Processes::new()?;
    let sockets =
        [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    let (address, etcd, peer) = (sockets[0].local_addr()?, sockets[1].local_addr()?, sockets[2].local_addr()?);
    drop(sockets);
    let remote = write_credentials(processes.folder.path(), address)?;
    let etcd_flags = format!(
        "--unsafe-no-fsync --listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd} \
        --listen-peer-urls=http://{peer}"
    );
    let flags = format!(
        "--etcd-servers=http://{etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={} \
        --endpoint-reconciler-type=none --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
        --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key \
        --service-account-issuer=https://kubernetes.default.svc --token-auth-file=tokens.csv \
        --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/16 --disable-admission-plugins=ServiceAccount",
        address.port()
    );

    let started = Instant::now();
    processes.spawn(&assets.join("etcd"), &etcd_flags)?;
    // If etcd is not there at its first try, kube-apiserver backs off for a second.
    processes.when_listening(async || Ok(std::net::TcpStream::connect(etcd)?)).await?;
    processes.spawn(&assets.join("kube-apiserver"), &flags)?;
    let mut client = processes.when_listening(async || Client::connect(&remote, Protocol::Http1).await).await?;
    client.wait_for_code("/readyz", 200).await?;
    let time_to_answer = started.elapsed();
    client.wait_for_code("/api/v1/namespaces/default", 200).await?;
    Ok(Server { remote, time_to_answer, processes })
}

fn write_credentials(folder: &Path, address: SocketAddr) -> Result<Remote> {
    let (identity, token) = (rcgen::generate_simple_self_signed([address.ip().to_string()])?, Token::random()?);
    fs::write(folder.join("tls.crt"), identity.cert.pem())?;
    fs::write(folder.join("tls.key"), identity.signing_key.serialize_pem())?;
    fs::write(folder.join("tokens.csv"), format!("{},admin,,system:masters\n", token.as_str()))?;
    let (server, authority) = (format!("https://{address}"), Some(identity.cert.pem()));
    let kubeconfig = Kubeconfig { server, authority, token: Some(token) }.to_string();
    fs::write(folder.join("kubeconfig"), &kubeconfig)?;
    Remote::parse(&kubeconfig)
}

impl Server {
    pub async fn client(&self) -> Result<Client> {
        Client::connect(&self.remote, Protocol::Http1).await
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.processes.folder.path().join("kubeconfig")
    }

    /// The resident memory of all its processes.
    pub fn memory(&self) -> Result<u64> {
        self.processes.children.iter().map(|child| crate::report::resident_memory(child.id())).sum()
    }

    /// The mean CPU time that its processes spend on each of `count` runs of `work`.
    pub async fn cpu_for_each(&self, count: usize, mut work: impl AsyncFnMut(usize) -> Result<()>) -> Result<Duration> {
        let before = self.cpu()?;
        for number in 0..count {
            work(number).await?;
        }
        Ok(self.cpu()?.checked_sub(before).context("a thread of the server ended")? / u32::try_from(count)?)
    }

    /// Unlike the ticks of /proc/PID/stat, each thread's scheduler statistics count nanoseconds.
    fn cpu(&self) -> Result<Duration> {
        let mut nanoseconds = 0;
        for child in &self.processes.children {
            for thread in fs::read_dir(format!("/proc/{}/task", child.id()))? {
                nanoseconds += first_number(&fs::read_to_string(thread?.path().join("schedstat"))?)?;
            }
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

fn first_number(text: &str) -> Result<u64> {
    Ok(text.split_whitespace().next().unwrap_or_default().parse()?)
}

impl Processes {
    fn new() -> Result<Processes> {
        Ok(Processes { children: Vec::new(), folder: tempfile::tempdir_in("/dev/shm")? })
    }

    fn log(&self) -> Result<File> {
        Ok(File::options().create(true).append(true).open(self.folder.path().join("log"))?)
    }

    fn last_words(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        format!("the server ended: {}", log.lines().last().unwrap_or_default())
    }

    fn spawn(&mut self, program: &Path, flags: &str) -> Result<()> {
        let mut command = Command::new(std::path::absolute(program)?);
        command.args(flags.split(' ')).current_dir(&self.folder).stdout(self.log()?).stderr(self.log()?);
        self.children.push(command.spawn().with_context(|| format!("cannot run {}", program.display()))?);
        Ok(())
    }

    async fn when_listening<T>(&mut self, connect: impl AsyncFn() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            if let Ok(connection) = connect().await {
                return Ok(connection);
            }
            let alive = self.children.iter_mut().all(|child| matches!(child.try_wait(), Ok(None)));
            ensure!(alive, self.last_words());
            pause(started, "the server to listen").await?;
        }
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        for child in &mut self.children {
            if let Err(error) = child.kill().and_then(|()| child.wait()) {
                eprintln!("cannot stop process {}: {error}", child.id());
            }
        }
    }
}
