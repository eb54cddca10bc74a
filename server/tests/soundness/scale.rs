//! Input that would take quadratic time or memory if the server let it.

use super::*;

#[test]
fn the_faults_of_a_large_object_do_not_each_repeat_it() {
    let owner = |number: usize| value!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": number.to_string(), "controller": true});
    let object = value!({"metadata": {"name": "a", "ownerReferences": (0..3000).map(owner).collect::<Value>()}});
    let error = send(&Cluster::default(), config_maps(Verb::Create).sending(object)).unwrap_err();
    assert_eq!((error.code, error.causes().len()), (422, 2999));
    assert!(error.message.len() < 4 << 20, "{} bytes", error.message.len());
}

#[test]
fn patches_cannot_grow_an_object_past_the_storage_limit() {
    let cluster = &Cluster::default();
    send(cluster, Request::new(Verb::Create, "v1", "nodes").sending(value!({"metadata": {"name": "a"}}))).unwrap();
    let grow = |field: &str| {
        let patch = value!({"status": {"nodeInfo": {(field): "x".repeat(1 << 20)}}});
        send(cluster, Request::new(Verb::Patch, "v1", "nodes").named("a").through("status").sending(patch))
    };
    grow("bootID").unwrap();
    assert_eq!(grow("osImage").unwrap_err().message, "etcdserver: request is too large");
}

#[tokio::test]
async fn a_backlog_goes_out_in_small_parts_and_ends_with_a_410_past_its_limit() {
    let cluster = &Cluster::default();
    let large = value!({"metadata": {"name": "a"}, "data": {"k": "x".repeat(1_000_000)}});
    let first = revision(&send(cluster, config_maps(Verb::Create).sending(large)).unwrap()).to_string();
    let [mut slow, mut stalled] =
        [(); 2].map(|()| watch(cluster, config_maps(Verb::Watch).with("resourceVersion", &first)));
    let relabel = |numbers: std::ops::Range<u16>| {
        for number in numbers {
            let patch = value!({"metadata": {"labels": {"number": number.to_string()}}});
            send(cluster, config_maps(Verb::Patch).named("a").sending(patch)).unwrap();
        }
    };
    relabel(0..200);
    assert_eq!(slow.next().await.unwrap().len(), 1);
    assert_eq!(drain(&mut slow).len(), 199);
    relabel(200..300);
    assert_eq!(drain(&mut slow).len(), 100);
    assert!(matches!(drain(&mut stalled).as_slice(), [("ERROR", status)] if status.get("code").int() == 410));
}
