//! `kubefake envtest`. The Go suite in tests/clients/go/envtest shows the rest, through envtest itself.

use std::{fs, path::Path, process::Command};

use crate::process::{failure, kubefake};

fn fill(folder: &Path) -> Command {
    let mut command = kubefake(&["envtest"]);
    command.arg(folder);
    command
}

#[test]
fn a_folder_can_be_filled_again_and_its_programs_answer_the_help_probe() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new/assets");
    for _ in 0..2 {
        assert_eq!(String::from_utf8(fill(&folder).output().unwrap().stdout).unwrap().trim(), folder.to_str().unwrap());
    }
    for program in ["etcd", "kube-apiserver"] {
        let output = Command::new(folder.join(program)).arg("--help").output().unwrap();
        assert!(output.status.success() && String::from_utf8(output.stdout).unwrap().contains(program));
    }
}

#[test]
fn a_real_binary_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let real = folder.path().join("kube-apiserver");
    fs::write(&real, "real").unwrap();
    assert!(failure(&mut fill(folder.path())).contains("is not a link to kubefake"));
    assert_eq!(fs::read_to_string(real).unwrap(), "real");
    assert!(!folder.path().join("etcd").exists());
}

#[test]
fn a_bad_flag_is_named_and_an_ignored_one_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    assert!(fill(folder.path()).output().unwrap().status.success());
    let cases: [(&[&str], &str); 4] = [
        (&["--secure-port=high"], "--secure-port=high"),
        (&["--runtime-config", "api/all=maybe"], "--runtime-config: \"maybe\" is neither true nor false"),
        (&["--service-cluster-ip-range=10.0.0.0"], "--service-cluster-ip-range"),
        (
            &["", "--feature-gates=A=true", "--etcd-servers=none"],
            "kubefake: warning: --feature-gates is ignored\nkubefake: --cert-dir",
        ),
    ];
    for (flags, complaint) in cases {
        let said = failure(Command::new(folder.path().join("kube-apiserver")).arg("--secure-port=0").args(flags));
        assert!(said.contains(complaint) && !said.contains("etcd"), "{flags:?}: {said}");
    }
}
