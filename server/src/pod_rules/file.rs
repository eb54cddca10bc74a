//! Pod rules as YAML or JSON.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

use super::{Behaviour, Output, PodRule};
use crate::{ApiError, Result, Str, Value, validation::formats, value::yaml};

/// Far more than the form has, and little enough for serde's recursion.
const MAX_DEPTH: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    r#match: Match,
    behaviour: Option<Behaviour>,
    starts_after: Option<Str>,
    runs_for: Option<Str>,
    stops_after: Option<Str>,
    log: Str,
    log_later: Vec<Later>,
    exec: Vec<Process>,
    attach: Option<Process>,
    ports: Vec<Listener>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Match {
    labels: Str,
    namespace: Option<Str>,
    pod: Option<Str>,
    container: Option<Str>,
    image: Option<Str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Later {
    after: Str,
    text: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Process {
    command: Vec<Str>,
    stdout: Str,
    stderr: Str,
    #[serde(deserialize_with = "in_range")]
    exit_code: u8,
    echo: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listener {
    #[serde(deserialize_with = "in_range")]
    port: u16,
    reply: Option<Str>,
    #[serde(default)]
    echo: bool,
}

impl PodRule {
    /// Reads a list of rules, or one rule, from YAML or JSON.
    ///
    /// ```
    /// let rules = kubefake_server::PodRule::parse(b"- {match: {image: 'app:2'}, behaviour: {exit: 1}}").unwrap();
    /// assert_eq!(rules.len(), 1);
    /// ```
    pub fn parse(text: &[u8]) -> Result<Vec<PodRule>> {
        let mut entries = Vec::new();
        for document in yaml::documents(&yaml::decode(text).map_err(ApiError::bad_request)?) {
            match document.map_err(ApiError::bad_request)?.value {
                Value::List(items) => entries.extend(items),
                Value::Null => {}
                one => entries.push(one),
            }
        }
        let numbered = |(entry, number): (&Value, usize)| {
            read(entry).map_err(|fault| ApiError::bad_request(format_args!("Pod rule {number}: {fault}")))
        };
        entries.iter().zip(1..).map(numbered).collect()
    }
}

fn read(entry: &Value) -> Result<PodRule> {
    if entry.is_deeper_than(MAX_DEPTH) {
        return Err(ApiError::bad_request("it is nested too deeply"));
    }
    // By way of a tree, so that a fault names no line of a text that the user never saw.
    let entry: Entry = serde_json::to_value(entry).and_then(serde_json::from_value).map_err(ApiError::bad_request)?;
    let Match { labels, namespace, pod, container, image } = entry.r#match;
    let time =
        |text: Option<Str>| -> Result<Option<Duration>> { text.as_deref().map(formats::length_of_time).transpose() };
    if entry.attach.as_ref().is_some_and(|process| !process.command.is_empty()) {
        return Err(ApiError::bad_request("attach takes no command"));
    }
    let mut rule = PodRule {
        labels: vec![labels.parse()?],
        namespace,
        pod,
        container,
        image,
        behaviour: entry.behaviour,
        starts_after: time(entry.starts_after)?,
        runs_for: time(entry.runs_for)?,
        stops_after: time(entry.stops_after)?,
        commands: entry.exec.into_iter().map(Process::split).collect(),
        attachment: entry.attach.map(|process| process.split().1),
        ..PodRule::all().logs(&entry.log)
    };
    for later in entry.log_later {
        rule = rule.logs_after(formats::length_of_time(&later.after)?, &later.text);
    }
    entry.ports.into_iter().try_fold(rule, |rule, Listener { port, reply, echo }| match (reply, echo) {
        (Some(text), false) => Ok(rule.port_replies(port, &text)),
        (None, true) => Ok(rule.port_echoes(port)),
        _ => Err(ApiError::bad_request(format_args!("port {port} needs either a reply or echo"))),
    })
}

/// Names the number, which serde_json does not when a user's build turns on its `arbitrary_precision`.
fn in_range<'de, D: Deserializer<'de>, T: TryFrom<i64>>(source: D) -> Result<T, D::Error> {
    let number = i64::deserialize(source)?;
    T::try_from(number).map_err(|_| D::Error::custom(format_args!("{number} is out of range")))
}

impl Process {
    fn split(self) -> (Vec<Str>, Output) {
        (
            self.command,
            Output { stdout: self.stdout, stderr: self.stderr, exit_code: self.exit_code, echoes: self.echo },
        )
    }
}
