//! `--load`, `kubefake snapshot`, `kubefake record` and `kubefake replay`.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::Signal;

use crate::process::{Running, Served, ask, failure, kubefake};

const KUBEFAKE: &str = env!("CARGO_BIN_EXE_kubefake");
const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: hunter2}}";

fn within(folder: &Path, line: &str) -> Command {
    let mut command = kubefake(&[]);
    command.args(line.split(' ').map(|word| if word == "kubefake" { KUBEFAKE } else { word })).current_dir(folder);
    command
}

#[test]
fn standard_input_is_loaded_and_a_snapshot_keeps_secrets_only_when_told_to() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input");
    fs::write(&input, SECRET).unwrap();
    for (flag, value) in [("", "UkVEQUNURUQ="), (" --keep-secrets", "aHVudGVyMg==")] {
        let mut command = within(folder.path(), &format!("run --load - -- kubefake snapshot -k secrets -o out{flag}"));
        assert!(command.stdin(File::open(&input).unwrap()).output().unwrap().status.success());
        assert!(fs::read_to_string(folder.path().join("out")).unwrap().contains(value));
    }
    assert_eq!(folder.path().join("out").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_bad_fixture_stops_the_command_from_running() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.yaml"), format!("\n{}", SECRET.replace("stringData", "strings"))).unwrap();
    let complaint = failure(&mut within(folder.path(), "run --load bad.yaml -- touch ran"));
    assert_eq!(complaint, "kubefake: nothing was loaded:\nbad.yaml:2: Secret a: strings: unknown field\n");
    assert!(!folder.path().join("ran").exists());
}

#[tokio::test]
async fn a_recording_ends_whole_at_a_signal() {
    let (folder, served) = (tempfile::tempdir().unwrap(), Served::start(&mut kubefake(&["serve"])));
    let mut command = within(folder.path(), "record -k cm -n default -o out --kubeconfig");
    let mut recorder = Running(command.arg(&served.kubeconfig).stderr(Stdio::piped()).spawn().unwrap());
    BufReader::new(recorder.0.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    ask(&served.remote(), "POST /api/v1/namespaces/default/configmaps", r#"{"metadata":{"name":"a"}}"#).await;
    assert!(recorder.stop(Signal::INT).success());

    let text = fs::read_to_string(folder.path().join("out")).unwrap();
    let types: Vec<_> = text.lines().skip(1).map(|line| line.split('"').nth(3).unwrap()).collect();
    assert_eq!(types, ["ADDED", "END"]);
}

#[test]
fn a_command_misses_none_of_the_changes_that_are_played_at_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), include_str!("../../../fixtures/tests/samples/rollout-v1.jsonl")).unwrap();
    let until_played = "until [ $(grep -c DELETED out) = 5 ] || [ $((tries += 1)) = 600 ]; do sleep 0.05; done; exit 7";
    let mut command = within(folder.path(), "replay in --speed max -- kubefake record -k deploy,rs,po -o out -- sh -c");
    assert_eq!(command.arg(until_played).output().unwrap().status.code(), Some(7));
    let count = |name| fs::read_to_string(folder.path().join(name)).unwrap().matches("\"atMs\"").count();
    assert_eq!(count("out"), count("in"));
}
