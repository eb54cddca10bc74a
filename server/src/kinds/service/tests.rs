//! What the recorded server cannot show: it has one large IPv4 range.

use std::collections::BTreeSet;

use crate::{Cluster, Options, Request, Result, Value, Verb, value};

fn cluster(range: &str) -> Cluster {
    Cluster::new(Options { service_range: range.into(), ..Options::default() })
}

fn write(cluster: &Cluster, verb: Verb, name: &str, mut spec: Value) -> Result<Value> {
    spec.or_set("ports", value!([{"port": 80}]));
    let request = Request::new(verb, "v1", "services").within("default");
    let request = if verb == Verb::Create { request } else { request.named(name) };
    let reply = cluster.handle_now(request.sending(value!({"metadata": {"name": name}, "spec": spec})))?;
    Ok(reply.to_value().get("spec").clone())
}

#[test]
fn the_upper_band_goes_first_and_a_full_range_is_an_error() {
    let cluster = cluster("192.0.2.0/27");
    let create = |index: u8| write(&cluster, Verb::Create, &format!("s{index}"), Value::Null);
    let hosts = |count: std::ops::Range<u8>| -> BTreeSet<u8> {
        count.map(|index| create(index).unwrap().get("clusterIP").str()["192.0.2.".len()..].parse().unwrap()).collect()
    };
    assert_eq!(hosts(0..14), (17..=30).collect());
    // The first address is that of the `kubernetes` Service.
    assert_eq!(hosts(14..29), (2..=16).collect());
    assert!(create(29).unwrap_err().message.ends_with("range is full"));
}

#[test]
fn a_dual_stack_service_gains_and_releases_its_secondary_address() {
    let cluster = cluster("192.0.2.0/24,fd00::/112");
    let with_policy = |verb, policy: &str| write(&cluster, verb, "web", value!({"ipFamilyPolicy": policy})).unwrap();
    let single = with_policy(Verb::Create, "SingleStack");

    let dual = with_policy(Verb::Patch, "RequireDualStack");
    assert_eq!(*dual.get("ipFamilies"), value!(["IPv4", "IPv6"]));
    let [primary, secondary] = dual.get("clusterIPs").items() else { panic!("{dual} should have two addresses") };
    assert_eq!(primary, single.get("clusterIP"));
    assert!(cluster.get("ipaddresses.networking.k8s.io", "", secondary.str()).is_some());

    assert_eq!(with_policy(Verb::Patch, "SingleStack"), single);
    assert!(cluster.get("ipaddresses.networking.k8s.io", "", secondary.str()).is_none());
}
