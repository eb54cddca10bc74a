//! Whether a Pod fits a node, and if not, the first reason in the real scheduler's order and words.

use std::borrow::Cow;

use super::{Ledger, neighbours::Neighbours};
use crate::{
    Cluster, Value,
    controllers::workloads::{
        PODS,
        facts::{Facts, HOST_PORT},
        nodes, placement,
    },
    quantity::Quantity,
};

#[derive(Clone)]
pub(super) struct Objection {
    pub reasons: Vec<Cow<'static, str>>,
    /// Whether it would hold even if other Pods left.
    pub is_lasting: bool,
}

impl Objection {
    pub fn lasting(reason: impl Into<Cow<'static, str>>) -> Objection {
        Objection { reasons: vec![reason.into()], is_lasting: true }
    }

    pub fn passing(reason: &'static str) -> Objection {
        Objection { reasons: vec![reason.into()], is_lasting: false }
    }
}

pub(super) struct Candidate<'a> {
    spec: &'a Value,
    facts: &'a Facts,
    ledger: &'a Ledger,
    neighbours: Neighbours,
}

impl<'a> Candidate<'a> {
    pub fn new(cluster: &Cluster, pod: &'a Value, facts: &'a Facts, ledger: &'a Ledger) -> Candidate<'a> {
        Candidate { spec: pod.get("spec"), facts, ledger, neighbours: Neighbours::survey(cluster, pod, ledger) }
    }

    pub fn objection(&self, node: &Value) -> Option<Objection> {
        if node.at("spec.unschedulable").is_true() && !placement::tolerates(self.spec, &nodes::cordon()) {
            return Some(Objection::lasting("node(s) were unschedulable"));
        }
        if let Some(taint) = placement::untolerated(self.spec, node, &["NoSchedule", "NoExecute"]) {
            let (key, value) = (taint.get("key").str(), taint.get("value").str());
            return Some(Objection::lasting(format!("node(s) had untolerated taint {{{key}: {value}}}")));
        }
        if !placement::is_selected(self.spec, node) {
            return Some(Objection::lasting("node(s) didn't match Pod's node affinity/selector"));
        }
        self.shortage(node).or_else(|| self.neighbours.objection(node))
    }

    fn shortage(&self, node: &Value) -> Option<Objection> {
        let mut objection = Objection { reasons: Vec::new(), is_lasting: false };
        for (name, amount) in self.facts.requests.iter().filter(|(_, amount)| !amount.is_zero()) {
            let taken = self.ledger.requested(node.name(), name);
            let room = Quantity::of(node.at("status.allocatable").get(name));
            if name.starts_with(HOST_PORT) {
                if !taken.is_zero() {
                    return Some(Objection::passing("node(s) didn't have free ports for the requested pod ports"));
                }
            } else if taken + *amount > room {
                objection.is_lasting |= *amount > room;
                objection.reasons.push(if name == PODS {
                    "Too many pods".into()
                } else {
                    format!("Insufficient {name}").into()
                });
            }
        }
        (!objection.reasons.is_empty()).then_some(objection)
    }
}
