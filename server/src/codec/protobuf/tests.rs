//! Round trips over every kind, Go's own bytes, and hostile input.

use fastrand::Rng;

use super::*;
use crate::{
    KubernetesVersion, Map,
    resource::api_version,
    schema::{Presence, Shape},
    value,
};

fn every_kind() -> Vec<(Str, Str, &'static Schema)> {
    let mut kinds = std::collections::BTreeSet::new();
    for minor in KubernetesVersion::OLDEST.minor()..=KubernetesVersion::NEWEST.minor() {
        let version = KubernetesVersion::from_minor(minor).unwrap();
        for resource in catalog::listings(version)
            .iter()
            .chain(&catalog::optional_listings(version))
            .map(catalog::Listing::resource)
        {
            kinds.insert((api_version(&resource.group, &resource.version), resource.kind));
            kinds.extend(resource.subresources.into_iter().map(|sub| (sub.api_version, sub.kind)));
        }
    }
    kinds.extend(["DeleteOptions", "Status"].map(|kind| ("v1".into(), kind.into())));
    let with_schema = |(api_version, kind): (Str, Str)| {
        let schema = catalog::kind_schema(&api_version, &kind).unwrap_or_else(|| panic!("no schema for {kind}"));
        (api_version, kind, schema)
    };
    kinds.into_iter().map(with_schema).collect()
}

/// A value with nothing empty in it, since protobuf cannot tell empty from absent. It thins out with depth.
fn arbitrary(schema: &Schema, depth: u32, rng: &mut Rng) -> Value {
    let text =
        |rng: &mut Rng| (0..rng.usize(1..90)).map(|_| rng.choice(['a', 'é', '"', '\0']).unwrap()).collect::<String>();
    match &schema.shape {
        Shape::Bool => true.into(),
        Shape::Int32 => (rng.i32(..) | 1).into(),
        Shape::Int64 => (rng.i64(..) | 1).into(),
        Shape::Float => (f64::from(rng.i16(..)) + 0.5).into(),
        Shape::Bytes => "AP8=".into(),
        Shape::Time => rng.choice(["2024-02-29T12:00:01Z", "1969-12-31T23:59:59Z"]).into(),
        Shape::MicroTime => rng.choice(["2024-02-29T12:00:01.000100Z", "1969-12-31T23:59:59.250000Z"]).into(),
        Shape::Quantity => "250m".into(),
        Shape::IntOrString if rng.bool() => rng.i32(..).into(),
        Shape::String | Shape::Duration | Shape::IntOrString => text(rng).into(),
        Shape::Any | Shape::Raw => value!({"any": [1, null, text(rng)]}),
        Shape::Either(choices) => arbitrary(&choices[rng.usize(..choices.len())].schema, depth, rng),
        Shape::List(list) => (0..rng.u8(1..3)).map(|_| arbitrary(&list.items, depth + 1, rng)).collect(),
        Shape::Object(object) => match &object.additional {
            Some(values) => Value::Map((0..2).map(|_| (text(rng), arbitrary(values, depth + 1, rng))).collect()),
            None => {
                let mut fields = Map::new();
                for property in object.protobuf_order.iter().map(|&index| &object.properties[index]) {
                    // What Go writes even when it is zero would come back unasked.
                    let is_struct = !property.schema.name.is_empty();
                    let stays =
                        property.presence == Presence::Always || property.presence == Presence::OmitEmpty && is_struct;
                    if stays || rng.u32(..=depth * depth / 4) == 0 && depth < 12 {
                        fields.insert(&property.name, arbitrary(&property.schema, depth + 1, rng));
                    }
                }
                fields.into()
            }
        },
    }
}

fn sample(api_version: &str, kind: &str, schema: &Schema, rng: &mut Rng) -> (Value, Vec<u8>) {
    let mut object = arbitrary(schema, 0, rng);
    object.set("apiVersion", api_version).set("kind", kind);
    let bytes = envelope(api_version, kind, &encode_message(&object, schema));
    (object, bytes)
}

#[test]
fn every_kind_comes_back_from_protobuf_unchanged() {
    for (api_version, kind, schema) in every_kind() {
        for seed in 0..8 {
            let (object, bytes) = sample(&api_version, &kind, schema, &mut Rng::with_seed(seed));
            assert_eq!(decode(&bytes, schema).unwrap(), object, "{api_version} {kind} with seed {seed}");
        }
    }
}

#[test]
fn damaged_bytes_are_decoded_or_a_bad_request() {
    let mut rng = Rng::with_seed(1);
    let mut refused = 0;
    for (api_version, kind, schema) in every_kind() {
        let (_, intact) = sample(&api_version, &kind, schema, &mut rng);
        for _ in 0..20 {
            let mut bytes = intact.clone();
            for _ in 0..rng.u8(1..5) {
                bytes[rng.usize(..intact.len())] = rng.u8(..);
            }
            if let Err(error) = decode(&bytes, schema) {
                assert_eq!(error.code, 400);
                refused += 1;
            }
        }
    }
    assert!(refused > 100, "only {refused} were refused");
}

fn decode_message(api_version: &str, kind: &str, message: &[u8]) -> Result<Value> {
    decode(&envelope(api_version, kind, message), catalog::kind_schema(api_version, kind).unwrap())
}

#[test]
fn malformed_messages_say_what_is_wrong() {
    let cases: [(&[u8], &str); 6] = [
        (b"\x0a\x05ab", "unexpected EOF"),
        (b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "unexpected EOF"),
        (b"\x08\x01", "proto: wrong wireType"),
        (b"\x00\x00", "proto: illegal tag or varint"),
        (&[0x7b; 100_000], "proto: illegal tag or varint"),
        (b"\x0a\x0c\x42\x0a\x08\xff\xff\xff\xff\xff\xff\xff\xff\x7f", "a time or a number is out of range"),
    ];
    for (message, fault) in cases {
        let error = decode_message("v1", "ConfigMap", message).unwrap_err();
        assert_eq!(error.message, format!("ConfigMap in version \"v1\" cannot be handled as a ConfigMap: {fault}"));
    }
}

#[test]
fn repeated_messages_merge_and_packed_numbers_unpack() {
    let metadata_twice = b"\x0a\x03\x0a\x01a\x0a\x06\x0a\x01b\x1a\x01n";
    let object = decode_message("v1", "ConfigMap", metadata_twice).unwrap();
    assert_eq!(*object.get("metadata"), value!({"name": "b", "namespace": "n"}));
    let pod = decode_message("v1", "Pod", b"\x12\x06\x72\x04\x22\x02\x01\x02").unwrap();
    assert_eq!(*pod.at("spec.securityContext.supplementalGroups"), value!([1, 2]));
}

/// A CRD whose schema is `levels` of `not` around a default of this JSON.
fn nested_crd(levels: usize, default: &[u8]) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    let numbers = [2, 7, 4, 1].into_iter().chain(std::iter::repeat_n(28, levels)).chain([8]);
    let opened: Vec<_> = numbers.map(|number| writer.open(number)).collect();
    writer.bytes(1, default);
    opened.into_iter().rev().for_each(|opened| writer.close(opened));
    writer.0
}

#[test]
fn nesting_is_bounded_like_json() {
    let decode = |message: &[u8]| decode_message("apiextensions.k8s.io/v1", "CustomResourceDefinition", message);
    let deep_json = ["[".repeat(500), "]".repeat(500)].concat();
    let deepest = decode(&nested_crd(500, b"1")).unwrap();
    let schema = catalog::kind_schema("apiextensions.k8s.io/v1", "CustomResourceDefinition").unwrap();
    let again = decode(&encode_message(&deepest, schema)).unwrap();
    assert!(again.is_deeper_than(500));
    for message in [nested_crd(5_000, b"1"), nested_crd(500, deep_json.as_bytes())] {
        assert!(decode(&message).unwrap_err().message.ends_with("exceeded max depth"));
    }
}

#[test]
fn zero_fields_and_inlined_structs_are_written_as_go_writes_them() {
    let schema = catalog::schema("io.k8s.api.core.v1.ConfigMapKeySelector").unwrap();
    assert_eq!(encode_message(&value!({}), schema), b"\x0a\x02\x0a\x00\x12\x00");
    let selector = value!({"name": "n", "key": "k", "optional": false});
    assert_eq!(encode_message(&selector, schema), b"\x0a\x03\x0a\x01n\x12\x01k\x18\x00");
}

#[test]
fn a_watch_frame_starts_with_its_length() {
    assert_eq!(watch_frame("ADDED", b"xy"), b"\0\0\0\x0d\x0a\x05ADDED\x12\x04\x0a\x02xy");
}

#[test]
fn a_list_has_the_field_numbers_of_its_version() {
    for (api_version, items_number) in [("meta.k8s.io/v1", 2), ("meta.k8s.io/v1beta1", 1), ("v1", 2)] {
        let kind = if api_version == "v1" { "PodList" } else { "PartialObjectMetadataList" };
        let list = value!({"apiVersion": api_version, "kind": kind, "items": [{}, {}, {}]});
        let bytes = encode(&list).unwrap();
        let message = wire::Field::Bytes(open_envelope(&bytes).unwrap().2);
        assert_eq!(wire::all_fields(&[message], items_number).unwrap().len(), 3, "{api_version}");
    }
    assert_eq!(encode(&value!({"apiVersion": "example.com/v1", "kind": "Widget"})).unwrap_err().code, 406);
}
