//! The controllers that make things run, with no containers: workloads, a scheduler, simulated nodes, and what
//! Services, claims and budgets need around them.

mod accounts;
mod claims;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod endpoints;
mod facts;
mod family;
mod job;
mod kubelet;
mod nodes;
mod placement;
mod quota;
mod replica_set;
mod revisions;
mod scheduler;
mod stateful_set;
mod taints;

pub(crate) use kubelet::revisit_containers;
pub(crate) use scheduler::Ledger;
pub(crate) use taints::Evicting;

use super::Controller;
use crate::{Cluster, Controllers, Value};

const PODS: &str = "pods";
const NODES: &str = "nodes";

pub(super) static CONTROLLERS: &[&Controller] = &[
    &accounts::CONTROLLER,
    &quota::CONTROLLER,
    &nodes::CONTROLLER,
    &claims::CONTROLLER,
    &deployment::CONTROLLER,
    &replica_set::CONTROLLER,
    &stateful_set::CONTROLLER,
    &daemon_set::CONTROLLER,
    &job::CONTROLLER,
    &cron_job::CONTROLLER,
    &scheduler::CONTROLLER,
    &kubelet::CONTROLLER,
    &taints::CONTROLLER,
];

pub(super) static SUMMARIES: &[&Controller] = &[&endpoints::CONTROLLER, &disruption::CONTROLLER];

/// What a collection starts with at this level, besides what a fresh server holds.
pub(crate) fn bootstrap(cluster: &Cluster, collection: &str) -> Vec<Value> {
    match collection {
        _ if cluster.options().controllers < Controllers::Workloads => Vec::new(),
        NODES => nodes::simulated(cluster),
        claims::CLASSES => vec![claims::default_class()],
        _ => accounts::for_first_namespaces(cluster, collection),
    }
}
