//! The scheduler's running totals, in persistent maps, since a snapshot holds them.

use std::{collections::BTreeMap, mem::take, sync::Arc};

use imbl::{HashMap, OrdSet};

use super::neighbours::{self, Term};
use crate::{
    Str,
    controllers::workloads::{PODS, facts},
    quantity::Quantity,
    store::{Place, Stored},
};

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    /// What the unfinished Pods of each node request.
    requested: HashMap<Str, BTreeMap<Str, Quantity>>,
    /// The node and the required anti-affinity of each Pod that has both.
    pub(super) aversions: HashMap<Str, (Str, Arc<[Term]>)>,
    pub(super) last_node: Str,
    /// The Pods that fit nowhere when they were last tried, and those of them that a new neighbour could help.
    unplaced: OrdSet<Place>,
    lonely: OrdSet<Place>,
}

impl Ledger {
    pub(super) fn requested(&self, node: &str, resource: &str) -> Quantity {
        self.requested.get(node).and_then(|amounts| amounts.get(resource)).copied().unwrap_or_default()
    }

    /// Follows a change to a Pod that is or was on a node. Returns the Pods that are worth another try.
    pub(super) fn rebook(&mut self, old: Option<&Stored>, new: Option<&Stored>) -> OrdSet<Place> {
        if let Some(pod) = old {
            self.book(pod, |total, amount| total - amount);
            self.aversions.remove(&pod.key);
        }
        if let Some(pod) = new {
            self.book(pod, |total, amount| total + amount);
            if facts::of(pod).has_anti_affinity {
                let terms = neighbours::terms(&pod.to_value(), "podAntiAffinity");
                self.aversions.insert(pod.key.clone(), (facts::of(pod).node.clone(), terms.into()));
            }
        }
        if old.is_some() { self.take_unplaced() } else { take(&mut self.lonely) }
    }

    pub(super) fn set_aside(&mut self, pod: Place, is_lonely: bool) {
        self.lonely.extend(is_lonely.then(|| pod.clone()));
        self.unplaced.insert(pod);
    }

    pub(super) fn take_unplaced(&mut self) -> OrdSet<Place> {
        self.lonely.clear();
        take(&mut self.unplaced)
    }

    fn book(&mut self, pod: &Stored, change: fn(Quantity, Quantity) -> Quantity) {
        let pod = facts::of(pod);
        let requested = self.requested.entry(pod.node.clone()).or_default();
        for (name, amount) in &pod.requests {
            let total = requested.entry(name.clone()).or_default();
            *total = change(*total, *amount);
        }
        if requested.get(PODS).is_some_and(|pods| pods.is_zero()) {
            self.requested.remove(&pod.node);
        }
    }
}
