//! What other Pods mean for where one may go: required affinity, anti-affinity and topology spread.

use std::collections::HashMap;

use super::{Ledger, fit::Objection};
use crate::{
    Cluster, LabelSelector, Map, Str, Value,
    controllers::workloads::{NODES, PODS, facts, placement},
};

/// Some Pods, and the node label whose values are the domains that they are counted in.
pub(super) struct Term {
    selector: Option<LabelSelector>,
    namespaces: Vec<Str>,
    namespace_selector: Option<LabelSelector>,
    topology: Str,
}

/// The domains of one topology that are of interest, each with a count of Pods.
struct Domains {
    topology: Str,
    counts: HashMap<Str, i64>,
}

/// All that a node has to meet for one Pod, in the order in which it is asked.
pub(super) struct Neighbours(Vec<(Demand, Domains)>);

enum Demand {
    /// Its domain holds no more Pods than this.
    Spread(i64),
    /// Its domain holds a Pod, unless there is none anywhere.
    Near,
    /// Its domain holds none. The text says so.
    Apart(&'static str),
}

/// A Pod's required terms of `podAffinity` or `podAntiAffinity`.
pub(super) fn terms(pod: &Value, sort: &str) -> Vec<Term> {
    let terms = pod.at("spec.affinity").get(sort).get("requiredDuringSchedulingIgnoredDuringExecution");
    terms.items().iter().map(|term| Term::read(pod, term)).collect()
}

/// Whether the arrival of another Pod could give this one a place.
pub(super) fn may_help(pod: &Value) -> bool {
    pod.at("spec.affinity.podAffinity").is_set() || pod.at("spec.topologySpreadConstraints").is_set()
}

fn node(cluster: &Cluster, name: &str) -> Value {
    cluster.get(NODES, "", name).map(|node| facts::of(&node).whole_node.clone()).unwrap_or_default()
}

impl Term {
    fn read(pod: &Value, term: &Value) -> Term {
        let namespace_selector = LabelSelector::from_object(term.get("namespaceSelector"));
        let mut namespaces = term.get("namespaces").texts();
        if namespaces.is_empty() && namespace_selector.is_none() {
            namespaces.push(pod.namespace().into());
        }
        let (selector, topology) =
            (LabelSelector::from_object(term.get("labelSelector")), term.get("topologyKey").to_str());
        Term { selector, namespaces, namespace_selector, topology }
    }

    fn covers(&self, cluster: &Cluster, namespace: &str, labels: &Map) -> bool {
        let is_chosen = |selector: &LabelSelector| {
            cluster.get("namespaces", "", namespace).is_some_and(|found| selector.matches(&found.labels))
        };
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
            && (self.namespaces.iter().any(|name| name == namespace)
                || self.namespace_selector.as_ref().is_some_and(is_chosen))
    }

    fn is_about(&self, cluster: &Cluster, pod: &Value) -> bool {
        self.covers(cluster, pod.namespace(), pod.at("metadata.labels").map())
    }

    /// How many of its Pods each node has.
    fn by_node(&self, cluster: &Cluster, counts_terminating: bool) -> HashMap<Str, i64> {
        let mut counts = HashMap::new();
        let scope = if let ([only], None) = (&self.namespaces[..], &self.namespace_selector) { only } else { "" };
        for pod in self.selector.iter().flat_map(|selector| cluster.select(PODS, scope, selector)) {
            let facts = facts::of(&pod);
            if facts.is_placed()
                && (counts_terminating || !pod.is_terminating)
                && self.covers(cluster, pod.namespace(), &pod.labels)
            {
                *counts.entry(facts.node.clone()).or_default() += 1;
            }
        }
        counts
    }

    fn domains(&self, nodes: impl IntoIterator<Item = (Value, i64)>) -> Domains {
        let mut counts = HashMap::new();
        for (node, count) in nodes {
            if let Value::String(domain) = node.at("metadata.labels").get(&self.topology) {
                *counts.entry(domain.clone()).or_default() += count;
            }
        }
        Domains { topology: self.topology.clone(), counts }
    }

    fn occupied(&self, cluster: &Cluster) -> Domains {
        self.domains(self.by_node(cluster, true).into_iter().map(|(name, count)| (node(cluster, &name), count)))
    }
}

impl Neighbours {
    pub fn survey(cluster: &Cluster, pod: &Value, ledger: &Ledger) -> Neighbours {
        let constraints = pod.at("spec.topologySpreadConstraints").items().iter();
        let required = constraints.filter(|constraint| constraint.get("whenUnsatisfiable") == "DoNotSchedule");
        let mut demands: Vec<_> = required.map(|constraint| spread(cluster, pod, constraint)).collect();
        for term in terms(pod, "podAffinity") {
            let mut domains = term.occupied(cluster);
            // The first of a group that wants to be together can go anywhere.
            if domains.counts.is_empty() && term.is_about(cluster, pod) {
                domains =
                    term.domains(cluster.objects(NODES).within("").map(|node| (facts::of(node).whole_node.clone(), 1)));
            }
            demands.push((Demand::Near, domains));
        }
        for term in terms(pod, "podAntiAffinity") {
            demands.push((Demand::Apart("node(s) didn't match pod anti-affinity rules"), term.occupied(cluster)));
        }
        for (host, terms) in ledger.aversions.values() {
            for term in terms.iter().filter(|term| term.is_about(cluster, pod)) {
                let demand = Demand::Apart("node(s) didn't satisfy existing pods anti-affinity rules");
                demands.push((demand, term.domains([(node(cluster, host), 1)])));
            }
        }
        Neighbours(demands)
    }

    pub fn objection(&self, node: &Value) -> Option<Objection> {
        self.0.iter().find_map(|(demand, domains)| {
            let domain = node.at("metadata.labels").get(&domains.topology).as_str();
            let count = domain.and_then(|domain| domains.counts.get(domain)).copied().unwrap_or(0);
            match demand {
                Demand::Spread(_) if domain.is_none() => Some(Objection::lasting(
                    "node(s) didn't match pod topology spread constraints (missing required label)",
                )),
                Demand::Spread(most) if count > *most => {
                    Some(Objection::passing("node(s) didn't match pod topology spread constraints"))
                }
                Demand::Near if count == 0 => Some(Objection::lasting("node(s) didn't match pod affinity rules")),
                Demand::Apart(reason) if count > 0 => Some(Objection::passing(reason)),
                _ => None,
            }
        })
    }
}

fn spread(cluster: &Cluster, pod: &Value, constraint: &Value) -> (Demand, Domains) {
    let (term, spec) = (Term::read(pod, constraint), pod.get("spec"));
    let is_eligible = |node: &Value| {
        (constraint.get("nodeAffinityPolicy") == "Ignore" || placement::is_selected(spec, node))
            && (constraint.get("nodeTaintsPolicy") != "Honor"
                || placement::untolerated(spec, node, &["NoSchedule", "NoExecute"]).is_none())
    };
    let (counts, nodes) = (term.by_node(cluster, false), cluster.objects(NODES));
    let counted =
        nodes.within("").map(|node| (facts::of(node).whole_node.clone(), counts.get(&node.key).copied().unwrap_or(0)));
    let domains = term.domains(counted.filter(|(node, _)| is_eligible(node)));
    let has_enough = domains.counts.len() as i64 >= constraint.get("minDomains").int();
    let least = domains.counts.values().min().copied().filter(|_| has_enough).unwrap_or(0);
    (Demand::Spread(least + constraint.get("maxSkew").int() - i64::from(term.is_about(cluster, pod))), domains)
}
