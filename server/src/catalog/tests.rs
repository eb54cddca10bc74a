//! The generated text, as the engine reads it.

use super::*;
use crate::KubernetesVersion;

#[test]
fn every_type_can_be_found_by_its_openapi_name() {
    let headings = include_str!("types.txt").lines().filter(|line| !line.starts_with(' '));
    for short_name in headings.map(|heading| cut(heading, b' ').0) {
        let name = types::link(short_name).name.clone();
        assert!(name.ends_with(short_name) && schema(&name).is_some(), "{name}");
    }
    for unknown in ["", "Pod", "io.k8s.api.core.v1.Po", "com.example.core.v1.Pod", "a.a.a.a", "z.z.z.z"] {
        assert!(schema(unknown).is_none(), "{unknown}");
    }
}

#[test]
fn a_version_serves_the_kinds_that_are_stable_in_it() {
    let cases = [
        ("1.33", "resourceclaims", vec![], vec!["v1beta2", "v1beta1", "v1alpha3"]),
        ("1.34", "resourceclaims", vec!["v1"], vec!["v1beta2", "v1beta1"]),
        ("1.35", "mutatingadmissionpolicies", vec![], vec!["v1beta1", "v1alpha1"]),
        ("1.36", "mutatingadmissionpolicies", vec!["v1"], vec!["v1beta1", "v1alpha1"]),
    ];
    for (version, plural, stable, optional) in cases {
        let version: KubernetesVersion = version.parse().unwrap();
        for (listed, expected) in [(listings(version), stable), (optional_listings(version), optional)] {
            let found = listed.iter().filter(|listing| listing.plural == plural);
            assert_eq!(found.map(|listing| listing.resource().version).collect::<Vec<_>>(), expected);
        }
    }
}

#[test]
fn an_enum_value_may_hold_a_space() {
    let spec = schema("io.k8s.api.certificates.v1.CertificateSigningRequestSpec").unwrap();
    assert!(spec.property("usages").unwrap().allowed.iter().any(|(value, _)| value == "server auth"));
}
