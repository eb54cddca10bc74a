//! What clients look up in the documents.

use super::*;
use crate::catalog;

fn resources(listings: &[catalog::Listing]) -> Vec<Resource> {
    listings.iter().map(catalog::Listing::resource).collect()
}

fn built_in(resources: &[Resource]) -> Vec<Published<'_>> {
    resources.iter().map(|resource| Published { resource, crd_version: None }).collect()
}

fn assert_references_resolve(part: &Value, definitions: &Value) {
    if let Some((_, name)) = part.get("$ref").str().rsplit_once('/') {
        assert!(definitions.get(name).as_map().is_some(), "{name} is not defined");
    }
    for child in part.map().values().chain(part.items()) {
        assert_references_resolve(child, definitions);
    }
}

#[test]
fn every_reference_resolves() {
    for version in [KubernetesVersion::OLDEST, KubernetesVersion::NEWEST] {
        let resources = resources(&[catalog::listings(version), catalog::optional_listings(version)].concat());
        let (v2, v3) = (v2(&built_in(&resources), version), v3(&built_in(&resources), version));
        assert_references_resolve(&v2, v2.get("definitions"));
        assert_references_resolve(&v3, v3.at("components.schemas"));
    }
}

#[test]
fn a_version_publishes_only_its_own_fields_and_enum_values() {
    let cases = [
        ("1.33", false, value!(["Equal", "Exists"])),
        ("1.34", true, value!(["Equal", "Exists"])),
        ("1.35", true, value!(["Equal", "Exists", "Gt", "Lt"])),
    ];
    for (version, has_restart_rules, operators) in cases {
        let version = version.parse().unwrap();
        let document = v2(&built_in(&resources(&catalog::listings(version))), version);
        let field = |name, path| document.get("definitions").get(name).get("properties").at(path);
        assert_eq!(field("io.k8s.api.core.v1.Container", "restartPolicyRules").is_set(), has_restart_rules);
        assert_eq!(*field("io.k8s.api.core.v1.Toleration", "operator.enum"), operators);
    }
}

#[test]
fn kubectl_finds_field_validation_and_merge_keys() {
    let version = KubernetesVersion::REFERENCE;
    let document = v3(&built_in(&resources(&catalog::listings(version))), version);
    let patch = document.get("paths").get("/api/v1/namespaces/{namespace}/pods/{name}").get("patch");
    assert_eq!(*patch.get("x-kubernetes-group-version-kind"), value!({"group": "", "version": "v1", "kind": "Pod"}));
    assert_eq!(patch.get("parameters").find("name", "fieldValidation").get("in"), "query");
    let ports = document.at("components.schemas").get("io.k8s.api.core.v1.Container").at("properties.ports");
    assert_eq!(ports.get("x-kubernetes-patch-merge-key"), "containerPort");
    assert_eq!(*ports.get("x-kubernetes-list-map-keys"), value!(["containerPort", "protocol"]));
}

#[test]
fn a_crd_schema_is_narrowed_to_what_each_version_can_say() {
    let int_or_string = value!([{"type": "integer"}, {"type": "string"}]);
    let nullable =
        value!({"type": "object", "required": ["a"], "properties": {"a": {"type": "string", "nullable": true}}});
    let open = value!({"type": "object", "properties": {"a": {}}, "x-kubernetes-preserve-unknown-fields": true});
    // A schema, and what versions 2 and 3 make of it.
    let cases = [
        (
            value!({"type": "string", "default": "a", "example": "b"}),
            value!({"type": "string"}),
            value!({"type": "string", "default": "a"}),
        ),
        (
            value!({"x-kubernetes-int-or-string": true}),
            value!({"x-kubernetes-int-or-string": true}),
            value!({"x-kubernetes-int-or-string": true, "anyOf": int_or_string}),
        ),
        (nullable.clone(), value!({"type": "object", "properties": {"a": {}}}), nullable),
        (open.clone(), value!({"x-kubernetes-preserve-unknown-fields": true}), open),
    ];
    for (schema, in_v2, in_v3) in cases {
        let crd_version = value!({"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}}});
        for (dialect, expected) in [(Dialect::V2, in_v2), (Dialect::V3, in_v3)] {
            let published = custom::root(&crd_version, &mut Definitions::new(dialect, KubernetesVersion::REFERENCE));
            assert_eq!(*published.at("properties.spec"), expected);
            assert_eq!(published.at("properties.kind.type"), "string");
        }
    }
}

#[test]
fn protobuf_names_each_definition_and_gives_extensions_as_yaml() {
    let document = value!({"definitions": {"A": {"type": "object", "x-a": true}}});
    let schema = b"\xb2\x01\x08\x0a\x06object\xfa\x01\x0d\x0a\x03x-a\x12\x06\x12\x04true";
    assert_eq!(gnostic::encode(&document), [b"\x4a\x22\x0a\x20\x0a\x01A\x12\x1b".as_slice(), schema].concat());
}
