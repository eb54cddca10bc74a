//! The flow schemas and priority levels of a fresh server.

use crate::{Cluster, Value, clock, value};

const ANYONE: &[&str] = &["Group system:unauthenticated", "Group system:authenticated"];
const NODES: &[&str] = &["Group system:nodes"];
const MANAGER: &str = "User system:kube-controller-manager";
const SCHEDULER: &str = "User system:kube-scheduler";
const SYSTEM_ACCOUNTS: &str = "ServiceAccount kube-system";

/// The name, the level, the precedence, how flows are told apart, and the subjects.
type Row = (&'static str, &'static str, i64, Option<&'static str>, &'static [&'static str]);

const SCHEMAS: [Row; 11] = [
    ("catch-all", "catch-all", 10000, Some("ByUser"), ANYONE),
    ("exempt", "exempt", 1, None, &["Group system:masters"]),
    ("global-default", "global-default", 9900, Some("ByUser"), ANYONE),
    ("kube-controller-manager", "workload-high", 800, Some("ByNamespace"), &[MANAGER]),
    ("kube-scheduler", "workload-high", 800, Some("ByNamespace"), &[SCHEDULER]),
    ("kube-system-service-accounts", "workload-high", 900, Some("ByNamespace"), &[SYSTEM_ACCOUNTS]),
    ("probes", "exempt", 2, None, ANYONE),
    ("service-accounts", "workload-low", 9000, Some("ByUser"), &["Group system:serviceaccounts"]),
    ("system-leader-election", "leader-election", 100, Some("ByUser"), &[MANAGER, SCHEDULER, SYSTEM_ACCOUNTS]),
    ("system-node-high", "node-high", 400, Some("ByUser"), NODES),
    ("system-nodes", "system", 500, Some("ByUser"), NODES),
];

pub(super) fn schemas(cluster: &Cluster) -> Vec<Value> {
    let schemas = SCHEMAS.map(|(name, level, precedence, method, subjects)| {
        let mut rule = requests(name);
        rule.set("subjects", subjects.iter().copied().map(subject).collect::<Value>());
        let mut spec =
            value!({"priorityLevelConfiguration": {"name": level}, "matchingPrecedence": precedence, "rules": [rule]});
        spec.set("distinguisherMethod.type", method);
        let mut found = value!({"type": "Dangling", "status": "False", "reason": "Found"});
        let message =
            format!("This FlowSchema references the PriorityLevelConfiguration object named \"{level}\" and it exists");
        found.set("message", message).set("lastTransitionTime", clock::format(cluster.now()));
        maintained(name, spec).push("status.conditions", found).clone()
    });
    schemas.into()
}

fn subject(text: &str) -> Value {
    match text.split_once(' ').unwrap_or_default() {
        ("Group", name) => value!({"kind": "Group", "group": {"name": name}}),
        ("User", name) => value!({"kind": "User", "user": {"name": name}}),
        (kind, namespace) => value!({"kind": kind, "serviceAccount": {"namespace": namespace, "name": "*"}}),
    }
}

/// What a schema matches. Most match everything.
fn requests(schema: &str) -> Value {
    let namespaced = |verbs: Value, group: &str, resources: Value| value!({"verbs": verbs, "apiGroups": [group], "resources": resources, "namespaces": ["*"]});
    let anywhere = |group, resources| namespaced(value!(["*"]), group, resources).set("clusterScope", true).clone();
    let leases = |verbs: Value| namespaced(verbs, "coordination.k8s.io", value!(["leases"]));
    let urls = |verb: &str, urls: Value| value!([{"verbs": [verb], "nonResourceURLs": urls}]);
    match schema {
        "probes" => value!({"nonResourceRules": urls("get", value!(["/healthz", "/readyz", "/livez"]))}),
        "system-leader-election" => value!({"resourceRules": [leases(value!(["get", "create", "update"]))]}),
        "system-node-high" => {
            value!({"resourceRules": [anywhere("", value!(["nodes", "nodes/status"])), leases(value!(["*"]))]})
        }
        _ => value!({"resourceRules": [anywhere("*", value!(["*"]))], "nonResourceRules": urls("*", value!(["*"]))}),
    }
}

pub(super) fn levels(_: &Cluster) -> Vec<Value> {
    /// The name, the shares, the percentage lent, the queues and the hand size.
    const QUEUED: [(&str, i64, i64, i64, i64); 6] = [
        ("global-default", 20, 50, 128, 6),
        ("leader-election", 10, 0, 16, 4),
        ("node-high", 40, 25, 64, 6),
        ("system", 30, 33, 64, 6),
        ("workload-high", 40, 50, 128, 6),
        ("workload-low", 100, 90, 128, 6),
    ];
    let limited = |name, shares: i64, lent: i64, response: Value| {
        let limits = value!({"nominalConcurrencyShares": shares, "lendablePercent": lent, "limitResponse": response});
        maintained(name, value!({"type": "Limited", "limited": limits}))
    };
    let queued = QUEUED.map(|(name, shares, lent, queues, hand)| {
        limited(name, shares, lent, value!({"type": "Queue", "queuing": {"queues": queues, "handSize": hand}}))
    });
    let mandatory = [
        limited("catch-all", 5, 0, value!({"type": "Reject"})),
        maintained("exempt", value!({"type": "Exempt", "exempt": {}})),
    ];
    mandatory.into_iter().chain(queued).collect()
}

fn maintained(name: &str, spec: Value) -> Value {
    value!({"metadata": {"name": name, "annotations": {"apf.kubernetes.io/autoupdate-spec": "true"}}, "spec": spec})
}
