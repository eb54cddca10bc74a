//! Many threads on one cluster, and callers that stall or give up.

use std::{collections::BTreeSet, thread};

use kubefake_server::WebhookBackend;

use super::*;

const THREADS: usize = 8;
const ROUNDS: usize = 40;

fn in_threads<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn one_of_racing_creates_wins() {
    let cluster = &Cluster::default();
    let wins = in_threads(|_| (0..ROUNDS).filter(|round| create(cluster, &format!("name-{round}")).is_ok()).count());
    assert_eq!(wins.iter().sum::<usize>(), ROUNDS);
}

#[test]
fn no_update_is_lost() {
    let cluster = &Cluster::default();
    create(cluster, "counter").unwrap();
    let count = |object: &Value| object.at("data.count").str().parse().unwrap_or(0_usize);
    let read = || send(cluster, config_maps(Verb::Get).named("counter")).unwrap();
    let increment = || {
        let mut object = read();
        object.set("data.count", (count(&object) + 1).to_string());
        send(cluster, config_maps(Verb::Update).named("counter").sending(object))
            .inspect_err(|error| assert_eq!(error.code, 409))
    };
    in_threads(|_| std::iter::repeat_with(increment).flatten().take(ROUNDS).count());
    assert_eq!(count(&read()), THREADS * ROUNDS);
}

#[tokio::test]
async fn racing_patches_never_conflict_and_a_watch_sees_each_once_in_order() {
    let cluster = &Cluster::default();
    let start = revision(&create(cluster, "shared").unwrap());
    let mut watch = watch(cluster, config_maps(Verb::Watch).with("resourceVersion", &start.to_string()));
    in_threads(|thread| {
        for round in 0..ROUNDS {
            let patch = value!({"data": {(format!("thread-{thread}")): round.to_string()}});
            send(cluster, config_maps(Verb::Patch).named("shared").sending(patch)).unwrap();
        }
    });
    let events = drain(&mut watch);
    let revisions: Vec<_> = events.iter().map(|(_, object)| revision(object)).collect();
    assert_eq!(revisions, Vec::from_iter(start + 1..=start + (THREADS * ROUNDS) as u64));
    let last = events.last().unwrap().1.get("data").map();
    assert_eq!(last.values().filter(|round| round.str() == (ROUNDS - 1).to_string()).count(), THREADS);
}

#[test]
fn racing_services_get_different_addresses() {
    let cluster = &Cluster::new(kubefake_server::Options { service_range: "10.0.0.0/25".into(), ..Default::default() });
    let service = value!({"metadata": {"generateName": "s-"}, "spec": {"ports": [{"port": 80}]}});
    let create =
        || send(cluster, Request::new(Verb::Create, "v1", "services").within("default").sending(service.clone()));
    let addresses = in_threads(|_| Vec::from_iter((0..15).map(|_| create().unwrap().at("spec.clusterIP").to_str())));
    assert_eq!(BTreeSet::from_iter(addresses.concat()).len(), THREADS * 15);
}

#[test]
fn a_dependent_is_gone_when_the_delete_of_its_owner_returns_whoever_else_is_writing() {
    let cluster = &Cluster::default();
    in_threads(|thread| {
        let (owner, dependent) = (format!("owner-{thread}"), format!("dependent-{thread}"));
        for _ in 0..ROUNDS {
            let uid = create(cluster, &owner).unwrap().uid().to_string();
            let owners = value!([{"apiVersion": "v1", "kind": "ConfigMap", "name": &owner, "uid": uid}]);
            send(
                cluster,
                config_maps(Verb::Create)
                    .sending(value!({"metadata": {"name": &dependent, "ownerReferences": owners}})),
            )
            .unwrap();
            send(cluster, config_maps(Verb::Delete).named(&owner)).unwrap();
            assert_eq!(send(cluster, config_maps(Verb::Get).named(&dependent)).unwrap_err().code, 404);
        }
    });
}

#[tokio::test]
async fn a_half_sent_request_holds_up_nobody_and_changes_nothing() {
    let cluster = &Cluster::default();
    let half = futures::StreamExt::chain(
        futures::stream::iter([Ok::<_, std::io::Error>(r#"{"metadata": {"name": "a""#)]),
        futures::stream::pending(),
    );
    let post = http::Request::post("/api/v1/namespaces/default/configmaps");
    let mut pending = Box::pin(over_http(cluster, post, Body::from_stream(half)));
    assert!((&mut pending).now_or_never().is_none());
    create(cluster, "a").unwrap();
}

#[tokio::test]
async fn a_write_that_is_given_up_at_a_webhook_changes_nothing() {
    let cluster = &Cluster::default();
    cluster.route_webhooks("default", "slow", WebhookBackend::function(|_, _| std::future::pending()));
    let configuration = value!({"metadata": {"name": "slow"}, "webhooks": [{
        "name": "slow.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "slow"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    }]});
    let configure = Request::new(Verb::Create, "admissionregistration.k8s.io/v1", "validatingwebhookconfigurations");
    let before = revision(&send(cluster, configure.sending(configuration)).unwrap());
    let write = cluster.handle(config_maps(Verb::Create).sending(value!({"metadata": {"name": "a"}})));
    assert!(write.now_or_never().is_none());
    assert_eq!(cluster.revision(), before);
}

#[tokio::test]
async fn a_dropped_watch_is_forgotten() {
    let cluster = &Cluster::default();
    let open: Vec<_> = (0..100).map(|_| watch(cluster, config_maps(Verb::Watch))).collect();
    assert_eq!(cluster.watchers().len(), 100);
    drop(open);
    assert!(cluster.watchers().is_empty());
}
