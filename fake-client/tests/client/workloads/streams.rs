//! Logs, exec, attach and port-forward, in process.

use futures::{AsyncBufReadExt, StreamExt};
use kube::{
    Api,
    api::{AttachParams, AttachedProcess, LogParams},
};
use kubefake::{Controllers, Output, PodRule};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::samples::{assert_mentions, code};

/// A fake with the Pod `app`.
fn world(level: Controllers, rule: PodRule) -> (Fake, Api<Pod>) {
    let fake = cluster(1).controllers(level).pod_rule(rule).build();
    create::<Pod>(&fake, template("app:1", json!({}))["spec"].take());
    let pods = Api::default_namespaced(fake.client());
    (fake, pods)
}

async fn text(mut stream: impl AsyncRead + Unpin) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

/// Standard output, standard error and the status.
async fn outcome(mut process: AttachedProcess) -> (String, String, Value) {
    let (stdout, stderr) = tokio::join!(text(process.stdout().unwrap()), text(process.stderr().unwrap()));
    (stdout, stderr, json!(process.take_status().unwrap().await))
}

#[tokio::test(start_paused = true)]
async fn a_log_is_cut_as_its_options_say_at_every_level() {
    let all = LogParams::default;
    let cases = [
        (all(), "one\ntwo\nthree\n"),
        (LogParams { tail_lines: Some(2), ..all() }, "two\nthree\n"),
        (LogParams { limit_bytes: Some(6), follow: true, ..all() }, "one\ntw"),
        (LogParams { since_seconds: Some(15), timestamps: true, ..all() }, "2030-01-01T00:00:40.000000000Z three\n"),
    ];
    for level in [Controllers::None, Controllers::Core, Controllers::Workloads] {
        let rule = PodRule::all().logs("one\ntwo").logs_after(seconds(10), "three").logs_after(seconds(99), "later");
        let (fake, pods) = world(level, rule);
        fake.advance(seconds(20)).await;
        for (options, expected) in &cases {
            assert_eq!(pods.logs("app", options).await.unwrap(), *expected, "{options:?} at {level:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_followed_log_grows_with_time_and_rules_until_the_pod_goes() {
    let (fake, pods) = world(Controllers::Workloads, PodRule::all().logs("first").logs_after(seconds(60), "second"));
    let mut lines = pods.log_stream("app", &LogParams { follow: true, ..LogParams::default() }).await.unwrap().lines();
    let mut next = async || lines.next().await.map(Result::unwrap);
    assert_eq!([next().await.unwrap(), next().await.unwrap()], ["first", "second"]);
    assert_eq!(fake.now().to_string(), "2030-01-01T00:01:30Z");
    let (third, ()) = tokio::join!(next(), async { fake.add_pod_rule(PodRule::all().pod("app").logs("third")) });
    assert_eq!(third.unwrap(), "third");
    assert_eq!(tokio::join!(next(), async { fake.delete::<Pod>(APP) }).0, None);
}

#[tokio::test(start_paused = true)]
async fn a_container_has_a_log_once_it_has_started_and_a_previous_one_once_it_has_crashed() {
    let rule = PodRule::all().starts_after(seconds(5)).runs_for(seconds(20)).exits(1);
    let (fake, pods) = world(Controllers::Workloads, rule.logs("up").logs_after(seconds(20), "down"));
    let log = async |previous| {
        pods.logs("app", &LogParams { previous, ..LogParams::default() })
            .await
            .unwrap_or_else(|error| error.to_string())
    };
    assert_mentions(&log(false).await, &["is waiting to start: ContainerCreating"]);
    assert_mentions(&log(true).await, &["previous terminated container"]);
    fake.advance(seconds(40)).await;
    assert_eq!([log(false).await, log(true).await], ["up\n", "up\ndown\n"]);
}

#[tokio::test(start_paused = true)]
async fn exec_and_attach_give_the_scripted_output_at_every_level() {
    for level in [Controllers::None, Controllers::Workloads] {
        let rule = PodRule::all().exec(["ls"], Output::stdout("a\n").stderr("b\n").exit_code(2));
        let (_fake, pods) = world(level, rule.attach(Output::stdout("hello\n")));
        let (stdout, stderr, status) =
            outcome(pods.exec("app", ["ls", "-l"], &AttachParams::default()).await.unwrap()).await;
        assert_eq!([stdout, stderr], ["a\n", "b\n"]);
        assert_eq!(status["details"]["causes"], json!([{"reason": "ExitCode", "message": "2"}]));

        let (stdout, _, status) = outcome(pods.attach("app", &AttachParams::default()).await.unwrap()).await;
        assert_eq!([&stdout, status["status"].as_str().unwrap()], ["hello\n", "Success"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_echoing_command_ends_with_its_input() {
    let (_fake, pods) = world(Controllers::Core, PodRule::all().exec(["cat"], Output::echo()));
    let mut process = pods.exec("app", ["cat"], &AttachParams::default().stdin(true)).await.unwrap();
    let mut input = process.stdin().unwrap();
    input.write_all(b"ping").await.unwrap();
    input.shutdown().await.unwrap();
    let (stdout, _, status) = outcome(process).await;
    assert_eq!([&stdout, status["status"].as_str().unwrap()], ["ping", "Success"]);
}

#[tokio::test(start_paused = true)]
async fn exec_is_refused_without_a_script_or_a_running_container() {
    let (fake, pods) = world(Controllers::Workloads, PodRule::all().exec(["ls"], Output::default()));
    let refusal =
        async |command| pods.exec("app", [command], &AttachParams::default()).await.err().unwrap().to_string();
    assert_mentions(&refusal("whoami").await, &["kubefake", "whoami", "Pod rule"]);
    fake.add_pod_rule(PodRule::all().exits(1));
    assert_mentions(&refusal("ls").await, &["container not found"]);
    assert_eq!(code(pods.exec("other", ["ls"], &AttachParams::default()).await), 404);
}

#[tokio::test(start_paused = true)]
async fn forwarded_ports_reply_echo_or_refuse() {
    let (_fake, pods) = world(Controllers::Core, PodRule::all().port_replies(80, "pong").port_echoes(7));
    let mut forwarder = pods.portforward("app", &[80, 7, 9]).await.unwrap();
    for (port, expected) in [(80, b"pong"), (7, b"ping")] {
        let (mut stream, mut answer) = (forwarder.take_stream(port).unwrap(), [0; 4]);
        stream.write_all(b"ping").await.unwrap();
        stream.read_exact(&mut answer).await.unwrap();
        assert_eq!(&answer, expected);
    }
    assert_mentions(&forwarder.take_error(9).unwrap().await.unwrap(), &["port 9", "connection refused"]);
}

#[test]
fn a_faulty_rule_is_named_with_its_fault() {
    let cases = [
        ("[{}, {behavior: run}]", "Pod rule 2: unknown field `behavior`"),
        ("runsFor: soon", "\"soon\" is not a duration"),
        ("ports: [{port: 80}]", "port 80 needs either"),
        ("match: {labels: 'a in'}", "Pod rule 1: "),
        ("exec: [{exitCode: 256}]", "256"),
    ];
    for (text, fault) in cases {
        assert_mentions(&PodRule::parse(text.as_bytes()).unwrap_err().message, &[fault]);
    }
}
