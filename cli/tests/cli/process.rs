//! Starting the binary, and talking to it.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Output, Stdio},
};

use axum::body::Body;
use http::{Request, Response, header::AUTHORIZATION, request::Builder};
use http_body_util::BodyExt;
use kubefake_tests::{Protocol, Remote};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub fn kubefake(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubefake"));
    command.args(arguments).stdin(Stdio::null());
    command
}

/// The standard error of a command that must fail.
pub fn failure(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    assert!(!status.success(), "{command:?} succeeded");
    String::from_utf8(stderr).unwrap()
}

/// A child that is killed if the test ends first.
pub struct Running(pub Child);

impl Running {
    /// Starts `command`, and waits for its first line of output.
    pub fn start(command: &mut Command) -> (Running, String) {
        let mut running = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (running, line)
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.0.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            self.stop(Signal::TERM);
        }
    }
}

/// A subcommand that serves, once it is ready.
pub struct Served {
    pub process: Running,
    pub kubeconfig: PathBuf,
}

impl Served {
    pub fn start(command: &mut Command) -> Served {
        let (process, line) = Running::start(command);
        let words = shlex::split(&line).unwrap();
        let path = words.last().and_then(|word| word.strip_prefix("KUBECONFIG=")).expect("it did not start");
        Served { process, kubeconfig: path.into() }
    }

    pub fn remote(&self) -> Remote {
        Remote::read(&self.kubeconfig).unwrap()
    }
}

/// Sends `"METHOD PATH"` with the token of `remote`, on a connection of its own.
pub async fn open(remote: &Remote, protocol: Protocol, line: &str, body: &str) -> Response<Body> {
    open_with(remote, protocol, line, Request::builder(), body).await
}

pub async fn open_with(
    remote: &Remote,
    protocol: Protocol,
    line: &str,
    request: Builder,
    body: &str,
) -> Response<Body> {
    let (method, path) = line.split_once(' ').unwrap();
    let mut request = request.method(method).uri(path);
    if let Some(token) = &remote.token {
        request = request.header(AUTHORIZATION, format!("Bearer {token}"));
    }
    remote.connect(protocol).await.unwrap().send(request.body(body.to_owned().into()).unwrap()).await.unwrap()
}

pub async fn ask(remote: &Remote, line: &str, body: &str) -> (u16, Value) {
    read(open(remote, Protocol::Http1, line, body).await).await
}

/// The status code and the body, which is a string unless it is JSON.
pub async fn read(response: Response<Body>) -> (u16, Value) {
    let code = response.status().as_u16();
    let bytes = response.into_body().collect().await.unwrap().to_bytes();
    (code, serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()))
}
