//! Simulated nodes, and the rules that containers follow.
#![cfg_attr(doctest, doc = include_str!("../../../docs/workloads.md"))]

use super::{Builder, Fake};
use crate::{Controllers, PodRule};

impl Builder {
    /// Simulates workloads on this many nodes. [`Controllers::Workloads`] alone gives one.
    pub fn nodes(self, count: u32) -> Builder {
        self.controllers(Controllers::Workloads).options(|options| options.nodes = count)
    }

    /// Adds a rule about containers, which seeded workloads follow from their start.
    pub fn pod_rule(mut self, rule: PodRule) -> Builder {
        self.pod_rules.push(rule);
        self
    }
}

/// # Containers
impl Fake {
    /// Adds a rule about containers. The Pods that are running follow it from now on, and so do followed logs.
    pub fn add_pod_rule(&self, rule: PodRule) {
        self.cluster.add_pod_rules([rule]);
    }

    /// Removes all rules about containers.
    pub fn clear_pod_rules(&self) {
        self.cluster.clear_pod_rules();
    }
}
