//! What a test says about its containers: how they live, what they log, and how they answer.

mod file;

use std::{sync::Arc, time::Duration};

use serde::Deserialize;

use crate::{Cluster, LabelSelector, Str, Value, controllers::workloads};

/// How some containers behave. It is about all of them until it is narrowed.
///
/// A container logs the lines of every rule that matches it. For anything else, the latest rule that speaks of it holds.
///
/// ```
/// use kubefake_server::{Cluster, Output, PodRule};
///
/// let cluster = Cluster::default();
/// cluster.add_pod_rules([
///     PodRule::all().image("app:2").logs("panic: no database").exits(1),
///     PodRule::all().labelled("app", "web").exec(["hostname"], Output::stdout("web\n")),
/// ]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a rule does nothing until it is added to a cluster"]
pub struct PodRule {
    labels: Vec<LabelSelector>,
    namespace: Option<Str>,
    pod: Option<Str>,
    container: Option<Str>,
    image: Option<Str>,
    behaviour: Option<Behaviour>,
    starts_after: Option<Duration>,
    runs_for: Option<Duration>,
    stops_after: Option<Duration>,
    /// In the order of their times, which count from the container's start.
    pub(crate) log: Vec<(Duration, Str)>,
    commands: Vec<(Vec<Str>, Output)>,
    attachment: Option<Output>,
    ports: Vec<(u16, Port)>,
}

/// What a container does once it has started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Behaviour {
    #[default]
    Usual,
    Run,
    StayUnready,
    FailToPull,
    Exit(i32),
}

/// What a command, or the container that is attached to, writes and how it exits.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Output {
    pub(crate) stdout: Str,
    pub(crate) stderr: Str,
    pub(crate) exit_code: u8,
    pub(crate) echoes: bool,
}

/// What a forwarded port does with a connection.
#[derive(Clone, Debug)]
pub(crate) enum Port {
    Reply(Str),
    Echo,
}

impl Output {
    /// It writes this to standard output, and succeeds.
    pub fn stdout(text: &str) -> Output {
        Output { stdout: text.into(), ..Output::default() }
    }

    /// It copies standard input to standard output until that ends, as `cat` does.
    pub fn echo() -> Output {
        Output { echoes: true, ..Output::default() }
    }

    /// It also writes this to standard error.
    pub fn stderr(self, text: &str) -> Output {
        Output { stderr: text.into(), ..self }
    }

    /// It exits with this code.
    pub fn exit_code(self, exit_code: u8) -> Output {
        Output { exit_code, ..self }
    }
}

/// # Which containers
impl PodRule {
    /// A rule about every container, which says nothing yet.
    pub fn all() -> PodRule {
        PodRule::default()
    }

    /// Only in Pods with this label.
    pub fn labelled(mut self, key: &str, value: &str) -> PodRule {
        self.labels.push(LabelSelector::from_labels(&[(Str::new(key), Value::from(value))].into_iter().collect()));
        self
    }

    /// Only in this namespace.
    pub fn within(self, namespace: &str) -> PodRule {
        PodRule { namespace: Some(namespace.into()), ..self }
    }

    /// Only in Pods of this name.
    pub fn pod(self, name: &str) -> PodRule {
        PodRule { pod: Some(name.into()), ..self }
    }

    /// Only containers of this name.
    pub fn container(self, name: &str) -> PodRule {
        PodRule { container: Some(name.into()), ..self }
    }

    /// Only containers of this image. Without a tag or a digest, it stands for all its versions.
    pub fn image(self, image: &str) -> PodRule {
        PodRule { image: Some(image.into()), ..self }
    }
}

/// # How they live
///
/// These need the simulated nodes of [`Controllers::Workloads`](crate::Controllers::Workloads).
impl PodRule {
    /// They take this long to start.
    pub fn starts_after(self, time: Duration) -> PodRule {
        PodRule { starts_after: Some(time), ..self }
    }

    /// If they exit, they first run for this long.
    pub fn runs_for(self, time: Duration) -> PodRule {
        PodRule { runs_for: Some(time), ..self }
    }

    /// When their Pod is deleted they take this long to stop, or its grace period if that is shorter.
    pub fn stops_after(self, time: Duration) -> PodRule {
        PodRule { stops_after: Some(time), ..self }
    }

    /// They exit with this code. Where the restart policy restarts them, that is a crash loop.
    pub fn exits(self, code: i32) -> PodRule {
        self.behaving(Behaviour::Exit(code))
    }

    /// They are ready and never exit, even in a Job.
    pub fn keeps_running(self) -> PodRule {
        self.behaving(Behaviour::Run)
    }

    /// They run, but are never ready.
    pub fn stays_unready(self) -> PodRule {
        self.behaving(Behaviour::StayUnready)
    }

    /// Their image cannot be pulled.
    pub fn fails_to_pull(self) -> PodRule {
        self.behaving(Behaviour::FailToPull)
    }

    /// They do as they would without a rule: stay ready or, if they would not be restarted, succeed.
    pub fn behaves_as_usual(self) -> PodRule {
        self.behaving(Behaviour::Usual)
    }

    fn behaving(self, behaviour: Behaviour) -> PodRule {
        PodRule { behaviour: Some(behaviour), ..self }
    }
}

/// # What they say
///
/// These hold at every level of controllers.
impl PodRule {
    /// They log these lines when they start.
    pub fn logs(self, text: &str) -> PodRule {
        self.logs_after(Duration::ZERO, text)
    }

    /// They log these lines once they have run for this long.
    pub fn logs_after(mut self, time: Duration, text: &str) -> PodRule {
        let index = self.log.partition_point(|(other, _)| *other <= time);
        self.log.splice(index..index, text.split_terminator('\n').map(|line| (time, line.into())));
        self
    }

    /// A command that begins with these words has this output. Nothing is executed.
    pub fn exec<'a>(mut self, words: impl IntoIterator<Item = &'a str>, output: Output) -> PodRule {
        self.commands.push((words.into_iter().map(Str::new).collect(), output));
        self
    }

    /// A client that attaches gets this output.
    pub fn attach(self, output: Output) -> PodRule {
        PodRule { attachment: Some(output), ..self }
    }

    /// This port answers the first bytes of a forwarded connection with this text, and closes it.
    pub fn port_replies(mut self, port: u16, text: &str) -> PodRule {
        self.ports.push((port, Port::Reply(text.into())));
        self
    }

    /// This port sends back whatever it is sent.
    pub fn port_echoes(mut self, port: u16) -> PodRule {
        self.ports.push((port, Port::Echo));
        self
    }
}

impl PodRule {
    pub(crate) fn matches(&self, pod: &Value, container: &Value) -> bool {
        let names = [
            (&self.namespace, pod.namespace()),
            (&self.pod, pod.name()),
            (&self.container, container.get("name").str()),
        ];
        let is_version = |rest: &str| rest.is_empty() || rest.starts_with([':', '@']);
        let image = container.get("image").str();
        names.iter().all(|(wanted, name)| wanted.as_ref().is_none_or(|wanted| wanted == name))
            && self.image.as_ref().is_none_or(|wanted| image.strip_prefix(wanted.as_str()).is_some_and(is_version))
            && self.labels.iter().all(|selector| selector.matches(pod.at("metadata.labels").map()))
    }

    fn speaks_of_life(&self) -> bool {
        self.behaviour.is_some() || self.starts_after.or(self.runs_for).or(self.stops_after).is_some()
    }
}

/// The rules that match one container, oldest first.
pub(crate) struct Script(pub Vec<Arc<PodRule>>);

/// What the rules say of a container's life, with the defaults.
pub(crate) struct Life {
    pub behaviour: Behaviour,
    pub starts_after: Duration,
    pub runs_for: Duration,
    pub stops_after: Duration,
}

impl Script {
    pub fn life(&self) -> Life {
        let time = |part: fn(&PodRule) -> Option<Duration>| self.latest(part).unwrap_or_default();
        Life {
            behaviour: self.latest(|rule| rule.behaviour).unwrap_or_default(),
            starts_after: time(|rule| rule.starts_after),
            runs_for: time(|rule| rule.runs_for),
            stops_after: time(|rule| rule.stops_after),
        }
    }

    pub fn has_log(&self) -> bool {
        self.0.iter().any(|rule| !rule.log.is_empty())
    }

    pub fn command(&self, words: &[Str]) -> Option<Output> {
        self.latest(|rule| Some(rule.commands.iter().rfind(|(start, _)| words.starts_with(start))?.1.clone()))
    }

    pub fn attachment(&self) -> Option<Output> {
        self.latest(|rule| rule.attachment.clone())
    }

    pub fn ports(&self) -> impl Iterator<Item = (u16, Port)> {
        self.0.iter().flat_map(|rule| rule.ports.iter().cloned())
    }

    fn latest<T>(&self, part: impl Fn(&PodRule) -> Option<T>) -> Option<T> {
        self.0.iter().rev().find_map(|rule| part(rule))
    }
}

impl Cluster {
    /// Adds rules about containers. The Pods that are running follow them from now on.
    pub fn add_pod_rules(&self, rules: impl IntoIterator<Item = PodRule>) {
        let added: Vec<_> = rules.into_iter().map(Arc::new).collect();
        self.edit_surroundings(|all| all.pod_rules = all.pod_rules.iter().chain(&added).cloned().collect());
        self.follow_rules(added);
    }

    /// Removes all rules about containers.
    pub fn clear_pod_rules(&self) {
        self.follow_rules(self.edit_surroundings(|all| std::mem::take(&mut all.pod_rules)).to_vec());
    }

    /// The script of some containers of a Pod.
    pub(crate) fn script(&self, pod: &Value, containers: &[Value]) -> Script {
        let rules = self.surroundings(|all| all.pod_rules.clone());
        Script(rules.iter().filter(|rule| containers.iter().any(|one| rule.matches(pod, one))).cloned().collect())
    }

    fn follow_rules(&self, mut changed: Vec<Arc<PodRule>>) {
        changed.retain(|rule| rule.speaks_of_life());
        if !changed.is_empty() {
            workloads::revisit_containers(self, |pod, container| {
                changed.iter().any(|rule| rule.matches(pod, container))
            });
        }
        self.control().beat();
    }
}
