//! Asks a fresh cluster what a real kube-apiserver was asked, and compares the answers. See docs/testing.md.

mod clock;
mod comparison;
mod conversation;
mod known;
mod scenario;
mod scrubber;
mod target;
mod template;
mod webhook;

use std::{
    collections::BTreeMap,
    env,
    path::Path,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result, bail, ensure};
use kubefake_server::serve::Kubeconfig;
use kubefake_tests::Remote;
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

use crate::{
    comparison::Verdict,
    conversation::converse,
    scenario::{Scenario, Topic},
    target::Target,
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/parity");

fn main() -> Result<ExitCode> {
    let arguments = Arguments::from_args();
    let topics = Topic::read_all(Path::new(ROOT))?;
    match env::var("PARITY").unwrap_or_default().as_str() {
        "" => check(&arguments, topics, false),
        "accept" => check(&arguments, topics, true),
        "record" => record(&arguments, topics),
        other => bail!("PARITY is {other:?}, but may only be `record` or `accept`"),
    }
}

/// Runs each scenario as a test. With `accept`, any verdict passes and becomes the known one.
fn check(arguments: &Arguments, topics: Vec<Topic>, accept: bool) -> Result<ExitCode> {
    let list = Path::new(ROOT).join("known-differences.txt");
    let mut known = known::read(&list)?;
    let verdicts = Arc::new(Mutex::new(BTreeMap::new()));
    let mut trials = Vec::new();
    for topic in topics.into_iter().map(Arc::new) {
        for (index, scenario) in topic.scenarios.iter().enumerate() {
            let id = topic.id(scenario);
            let expected = known.get(&id).copied().unwrap_or(Verdict::WordForWord);
            let (topic, verdicts) = (topic.clone(), verdicts.clone());
            trials.push(Trial::test(id.clone(), move || {
                let (verdict, report) = judge(&topic, &topic.scenarios[index]).map_err(|error| format!("{error:#}"))?;
                verdicts.lock()?.insert(id, verdict);
                if accept { Ok(()) } else { expect(expected, verdict, &report) }
            }));
        }
    }
    let gone: Vec<_> = known.extract_if(.., |id, _| trials.iter().all(|trial| trial.name() != id)).collect();
    trials.push(Trial::test("every known difference names a scenario", move || match gone.first() {
        Some((id, _)) if !accept => Err(format!("there is no scenario {id:?}").into()),
        _ => Ok(()),
    }));

    let conclusion = libtest_mimic::run(arguments, trials);
    let verdicts = verdicts.lock().map(|verdicts| verdicts.clone()).unwrap_or_default();
    if !verdicts.is_empty() {
        let at_least = |level| verdicts.values().filter(|verdict| **verdict >= level).count();
        let (same, exact) = (at_least(Verdict::Wording), at_least(Verdict::WordForWord));
        println!("parity: {same}/{} the same, {exact} word for word", verdicts.len());
    }
    if accept {
        known.extend(verdicts);
        known::write(&list, &known)?;
    }
    Ok(conclusion.exit_code())
}

fn judge(topic: &Topic, scenario: &Scenario) -> Result<(Verdict, String)> {
    let recorded = topic.recorded(scenario)?;
    let ours = runtime()?.block_on(async {
        let target = Target::fake(topic.controllers)?;
        for setup in topic.scenarios.iter().take_while(|other| other.name != scenario.name).filter(|other| other.setup)
        {
            converse(&target, topic, setup).await?;
        }
        converse(&target, topic, scenario).await
    })?;
    Ok(comparison::compare(scenario, &recorded, &ours))
}

fn expect(expected: Verdict, verdict: Verdict, report: &str) -> Result<(), Failed> {
    match verdict.cmp(&expected) {
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Less => Err(format!("{verdict} at {report}").into()),
        std::cmp::Ordering::Greater => Err("it does better than known-differences.txt says; run PARITY=accept".into()),
    }
}

/// Asks the real server of KUBECONFIG the chosen scenarios, one after another, and stores its answers.
fn record(arguments: &Arguments, topics: Vec<Topic>) -> Result<ExitCode> {
    let kubeconfig = env::var_os("KUBECONFIG").context("recording needs KUBECONFIG to name a real server")?;
    let clusters = kube::config::Kubeconfig::read_from(&kubeconfig)?.clusters;
    ensure!(clusters.iter().all(|cluster| cluster.name != Kubeconfig::NAME), "KUBECONFIG names kubefake itself");
    let target = Target::Real(Box::new(Remote::read(Path::new(&kubeconfig))?));

    let chosen =
        |topic: &Topic, scenario: &Scenario| !arguments.is_filtered_out(&Trial::test(topic.id(scenario), || Ok(())));
    let mut topics: Vec<_> =
        topics.into_iter().filter(|topic| topic.scenarios.iter().any(|scenario| chosen(topic, scenario))).collect();
    let first = topics.first().context("no scenario matches")?;
    let alike = topics.iter().all(|topic| topic.folder == first.folder);
    ensure!(alike, "each folder needs a server with its own controllers; choose one, such as `{}/`", first.folder);

    for topic in &mut topics {
        let mut answers: Vec<(String, Vec<Value>)> = Vec::new();
        for scenario in topic.scenarios.iter().filter(|scenario| scenario.setup || chosen(topic, scenario)) {
            let id = topic.id(scenario);
            let heard = runtime()?.block_on(converse(&target, topic, scenario)).context(id.clone())?;
            if let Some(broken) = heard.iter().find_map(|answer| answer.get("broken")) {
                bail!("{id}: {broken}");
            }
            println!("recorded {id}");
            answers.push((scenario.name.clone(), heard));
        }
        topic.store(answers)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}
