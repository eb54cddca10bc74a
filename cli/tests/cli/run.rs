//! `kubefake run`.

use std::path::Path;

use kubefake_tests::Remote;
use rustix::process::Signal;

use crate::process::{Running, ask, failure, kubefake};

#[test]
fn it_exits_as_a_shell_would() {
    let cases: [(&[&str], i32); 5] = [
        (&["true"], 0),
        (&["sh", "-c", "exit 7"], 7),
        (&["sh", "-c", "kill -KILL $$"], 137),
        (&["no-such-program"], 127),
        (&["/"], 126),
    ];
    for (command, status) in cases {
        assert_eq!(kubefake(&["run", "--"]).args(command).output().unwrap().status.code(), Some(status), "{command:?}");
    }
}

#[tokio::test]
async fn the_child_gets_a_kubeconfig_that_lasts_as_long_as_it_does() {
    let (mut run, line) = Running::start(&mut kubefake(&["run", "--", "sh", "-c", "echo $KUBECONFIG; exec sleep 60"]));
    let kubeconfig = Path::new(line.trim());
    assert_eq!(ask(&Remote::read(kubeconfig).unwrap(), "GET /api/v1/namespaces/default", "").await.0, 200);
    assert_eq!(run.stop(Signal::TERM).code(), Some(143));
    assert!(!kubeconfig.exists());
}

#[test]
fn signals_reach_the_child() {
    for (signal, name) in [(Signal::INT, "INT"), (Signal::TERM, "TERM"), (Signal::HUP, "HUP")] {
        let script = format!("trap 'kill $!; exit 42' {name}; sleep 60 & echo ready; wait");
        let (mut run, _) = Running::start(&mut kubefake(&["run", "--", "sh", "-c", &script]));
        assert_eq!(run.stop(signal).code(), Some(42), "SIG{name}");
    }
}

#[test]
fn the_child_cannot_find_a_surrounding_cluster() {
    let script = "printf %s \"$KUBERNETES_SERVICE_HOST$KUBERNETES_SERVICE_PORT$KEPT\"";
    let surroundings = [("KUBERNETES_SERVICE_HOST", "host"), ("KUBERNETES_SERVICE_PORT", "443"), ("KEPT", "kept")];
    assert_eq!(kubefake(&["run", "--", "sh", "-c", script]).envs(surroundings).output().unwrap().stdout, b"kept");
}

#[test]
fn bad_options_are_named_and_run_nothing() {
    for (option, value) in [("--controllers", "all"), ("--kubernetes-version", "1.20"), ("--seed", "x")] {
        assert!(failure(&mut kubefake(&["run", option, value, "--", "true"])).contains(option));
    }
}
