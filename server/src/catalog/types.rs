//! The schemas of built-in types, each decoded when first asked for.
//!
//! The text names a type by the last three parts of its OpenAPI name, such as `core.v1.PodSpec`, and is sorted by
//! that name, so a binary search finds one without an index.

use std::{cmp::Ordering, collections::BTreeMap, sync::OnceLock};

use parking_lot::RwLock;

use super::{cut, parts, version_range};
use crate::{
    Str,
    resource::split_api_version,
    schema::{ANY, ListShape, ListType, ObjectShape, Presence, Property, Schema, SchemaRef, Shape},
    value::{compare_keys, json},
};

static TEXT: &str = include_str!("types.txt");
static DECODED: RwLock<BTreeMap<&str, &Schema>> = RwLock::new(BTreeMap::new());

/// The type of this OpenAPI name, such as `io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta`.
pub(crate) fn schema(name: &str) -> Option<&'static Schema> {
    let (prefix_end, _) = name.rmatch_indices('.').nth(2)?;
    by_short_name(&name[prefix_end + 1..]).filter(|schema| schema.name == name)
}

/// The type of a built-in kind. The kinds of `meta.k8s.io`, such as `DeleteOptions`, belong to every group.
pub(crate) fn kind_schema(api_version: &str, kind: &str) -> Option<&'static Schema> {
    let (group, version) = split_api_version(api_version);
    let package = match cut(group, b'.').0 {
        "" => "core",
        "internal" => "apiserverinternal",
        label => label,
    };
    by_short_name(&[package, version, kind].join("."))
        .or_else(|| by_short_name(&["meta.v1.", kind].concat()))
        .filter(|schema| schema.property("kind").is_some_and(|kind| kind.protobuf[0] == 0))
}

/// A link that decodes the type when it is first followed.
pub(super) fn link(short_name: &'static str) -> SchemaRef {
    let load = |name| by_short_name(name).expect("the generator writes every type that it refers to");
    SchemaRef::Lazy { name: short_name, load, loaded: OnceLock::new() }
}

fn by_short_name(name: &str) -> Option<&'static Schema> {
    if let Some(schema) = DECODED.read().get(name) {
        return Some(schema);
    }
    let text = find(name)?;
    Some(DECODED.write().entry(cut(text, b' ').0).or_insert_with(|| Box::leak(Box::new(decode(text)))))
}

/// The text from a type's heading on. Headings are the lines that start with no space.
fn find(name: &str) -> Option<&'static str> {
    let bytes = TEXT.as_bytes();
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let mut heading = middle;
        while heading > 0 && (bytes[heading - 1] != b'\n' || bytes[heading] == b' ') {
            heading -= 1;
        }
        match compare_keys(cut(&TEXT[heading..], b' ').0, name) {
            Ordering::Equal => return Some(&TEXT[heading..]),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = heading,
        }
    }
    None
}

fn decode(text: &'static str) -> Schema {
    let mut lines = parts(text, b'\n');
    let mut heading = parts(lines.word(), b' ');
    let short_name = heading.word();
    // The lines are sorted, and not the properties, which are many times as large.
    let mut fields: Vec<(&str, u16)> = lines.map_while(|line| line.strip_prefix(' ')).zip(0..).collect();
    let (sort, is_atomic) = (heading.word(), heading.word() == "atomic");
    if sort == "struct" {
        fields.sort_by(|a, b| compare_keys(a.0, b.0));
    }
    let properties = fields.iter().map(|&(line, position)| property(line, position)).collect();
    let shape = match sort {
        "struct" => Shape::Object(structure(properties, is_atomic)),
        "either" => Shape::Either(properties),
        "time" => Shape::Time,
        "microtime" => Shape::MicroTime,
        "duration" => Shape::Duration,
        "quantity" => Shape::Quantity,
        "intorstring" => Shape::IntOrString,
        _ => Shape::Raw,
    };
    let prefix = match cut(short_name, b'.').0 {
        "meta" => "io.k8s.apimachinery.pkg.apis.",
        "api" | "util" => "io.k8s.apimachinery.pkg.",
        "pkg" => "io.k8s.apimachinery.",
        "apiextensions" => "io.k8s.apiextensions-apiserver.pkg.apis.",
        "apiregistration" => "io.k8s.kube-aggregator.pkg.apis.",
        _ => "io.k8s.api.",
    };
    Schema { name: [prefix, short_name].concat().into(), ..Schema::of(shape) }
}

fn structure(properties: Vec<Property>, atomic: bool) -> ObjectShape {
    let mut protobuf_order: Vec<usize> = (0..properties.len()).filter(|&i| properties[i].protobuf[0] != 0).collect();
    protobuf_order.sort_by_key(|&index| properties[index].protobuf);
    ObjectShape { properties, atomic, protobuf_order, ..ObjectShape::default() }
}

fn property(line: &'static str, position: u16) -> Property {
    let mut words = parts(line, b' ');
    let (name, type_name) = (words.word(), words.word());
    let mut property = Property::new(Str::new_static(name), SchemaRef::Static(&ANY));
    property.position = position;
    for (slot, number) in property.protobuf.iter_mut().zip(parts(words.word(), b'.')) {
        *slot = number.parse().unwrap_or(0);
    }
    property.presence = match words.word() {
        "optional" => Presence::Optional,
        "omitempty" => Presence::OmitEmpty,
        "nullable" => Presence::Nullable,
        _ => Presence::Always,
    };
    let mut list_type = ListType::Atomic;
    for word in words {
        match cut(word, b'=') {
            ("required", _) => property.required = true,
            ("default", value) => property.default = json::parse(value.as_bytes()).ok(),
            ("set", _) => list_type = ListType::Set,
            ("keys", keys) => list_type = ListType::Map(parts(keys, b',').map(Str::new_static).collect()),
            ("atomic", _) => property.atomic = Some(true),
            ("granular", _) => property.atomic = Some(false),
            ("patch", strategies) => {
                let has = |wanted| parts(strategies, b',').any(|strategy| strategy == wanted);
                let patch = &mut property.patch;
                (patch.merge, patch.replace, patch.retain_keys) = (has("merge"), has("replace"), has("retainKeys"));
            }
            ("mergekey", key) => property.patch.merge_key = Some(Str::new_static(key)),
            // The rest of the line, since a value may hold a space.
            ("enum", _) => {
                let start = line.find(" enum=").unwrap_or(0) + " enum=".len();
                let values = parts(&line[start..], b',').map(|value| cut(value, b'@'));
                property.allowed =
                    values.map(|(value, range)| (Str::new_static(value), version_range(range))).collect();
                break;
            }
            _ => property.versions = version_range(&word[1..]),
        }
    }
    property.schema = field_type(type_name, list_type, property.atomic == Some(true));
    property
}

fn field_type(name: &'static str, list_type: ListType, atomic: bool) -> SchemaRef {
    static SCALARS: [(&str, Schema); 7] = [
        ("string", Schema::of(Shape::String)),
        ("bool", Schema::of(Shape::Bool)),
        ("int32", Schema::of(Shape::Int32)),
        ("int64", Schema::of(Shape::Int64)),
        ("float", Schema::of(Shape::Float)),
        ("bytes", Schema::of(Shape::Bytes)),
        ("any", Schema::of(Shape::Any)),
    ];
    let inner = || field_type(&name[2..], ListType::Atomic, false);
    match name.as_bytes() {
        [b'[', ..] => Schema::of(Shape::List(ListShape { items: inner(), list_type })).into(),
        [b'{', ..] => {
            Schema::of(Shape::Object(ObjectShape { additional: Some(inner()), atomic, ..Default::default() })).into()
        }
        _ => match SCALARS.iter().find(|(scalar, _)| *scalar == name) {
            Some((_, schema)) => SchemaRef::Static(schema),
            None => link(name),
        },
    }
}
