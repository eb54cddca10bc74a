//! What a test tells the simulated nodes about its containers.

use std::time::Duration;

use crate::{Cluster, LabelSelector, Value};

/// How some containers behave. Of the rules that match a container, the latest holds.
///
/// ```
/// use kubefake_server::{Behaviour, Cluster, PodRule};
///
/// let crashing = PodRule { image: Some("app:2".into()), behaviour: Behaviour::Exit { code: 1 }, ..PodRule::default() };
/// Cluster::default().set_pod_rules(vec![crashing]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodRule {
    /// The Pods that it is about. The default is all.
    pub labels: LabelSelector,
    /// The containers that it is about. Without a tag or digest, an image stands for all its versions.
    pub image: Option<String>,
    /// How long a container takes to start.
    pub starts_after: Duration,
    /// How long it runs before it exits, if it does.
    pub runs_for: Duration,
    /// What it does.
    pub behaviour: Behaviour,
}

/// What a container does once it has started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Behaviour {
    /// It is ready and stays so or, if it would not be restarted after a success, succeeds.
    #[default]
    Usual,
    /// It is ready and never exits, even in a Job.
    Run,
    /// It runs, but never becomes ready.
    StayUnready,
    /// Its image cannot be pulled.
    FailToPull,
    /// It exits. Where the restart policy restarts it, that is a crash loop.
    Exit {
        /// Its exit code.
        code: i32,
    },
}

impl PodRule {
    pub(crate) fn matches(&self, pod: &Value, container: &Value) -> bool {
        let names = |image: &String| {
            container
                .get("image")
                .str()
                .strip_prefix(image)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '@']))
        };
        self.labels.matches(pod.at("metadata.labels").map()) && self.image.as_ref().is_none_or(names)
    }
}

impl Cluster {
    /// The rules that the simulated nodes follow.
    pub fn pod_rules(&self) -> Vec<PodRule> {
        self.surroundings(|all| all.pod_rules.to_vec())
    }

    /// Replaces the rules that the simulated nodes follow. The Pods that are running follow them too.
    pub fn set_pod_rules(&self, rules: Vec<PodRule>) {
        self.edit_surroundings(|all| all.pod_rules = rules.into());
        let pods = self.objects(super::PODS);
        self.agenda().run(
            self,
            &super::kubelet::CONTROLLER,
            pods.within("").map(|pod| super::family::place_of(super::PODS, pod)),
        );
    }
}
