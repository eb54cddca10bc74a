//! Built-in structs as faults show them. The real server validates its internal types, which have no JSON tags, so
//! every field appears, under its Go name.

use crate::{
    KubernetesVersion, Value, go,
    schema::{Presence, Property, Schema, Shape, zero},
};

const VERSION: KubernetesVersion = KubernetesVersion::REFERENCE;

/// The starts of field names that Go writes in capitals.
const INITIALISMS: &str =
    "api aws cel cidr csi dns fc fs gce gmsa grpc http ip iqn iscsi nfs os pd rbd seL ssl tcp tls tty uid url";
/// The fields that a pod spec keeps at the start of its security context.
const HOST_NAMESPACES: &[&str] = &["hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace", "hostUsers"];
/// Fields that an internal type has in another place: right after the one that is named with them.
const MOVED: &[(&str, &str)] = &[
    ("enableServiceLinks", "overhead"),
    ("fsGroupChangePolicy", "fsGroup"),
    ("preemptionPolicy", "priority"),
    ("quobyte", "rbd"),
    ("setHostnameAsFQDN", "subdomain"),
];

pub(crate) fn marshal(value: &Value, schema: &Schema) -> String {
    match (value, &schema.shape) {
        (Value::List(items), Shape::List(list)) => {
            format!("[{}]", items.iter().map(|item| marshal(item, &list.items)).collect::<Vec<_>>().join(","))
        }
        (Value::Map(_), Shape::Object(_)) if schema.name.starts_with("io.k8s.api.") => {
            format!("{{{}}}", members(value, schema))
        }
        _ => go::marshal(value, schema),
    }
}

fn members(owner: &Value, schema: &Schema) -> String {
    let Shape::Object(object) = &schema.shape else { return String::new() };
    let place = |field: &Property| {
        let leader = MOVED.iter().find(|(name, _)| *name == field.name).and_then(|(_, leader)| object.property(leader));
        (leader.unwrap_or(field).position, leader.is_some())
    };
    let mut fields: Vec<_> = object.properties.iter().filter(|field| field.versions.contains(VERSION)).collect();
    fields.sort_by_key(|field| place(field));
    let is_pod_spec = schema.name.ends_with(".PodSpec");
    let texts = fields.iter().map(|field| match field.name.as_str() {
        // Metadata is embedded, and keeps its tags.
        "metadata" => {
            let text = go::marshal(owner.get("metadata"), &field.schema);
            text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default().into()
        }
        name if is_pod_spec && (name == "serviceAccount" || HOST_NAMESPACES.contains(&name)) => String::new(),
        "securityContext" if is_pod_spec => {
            let host =
                HOST_NAMESPACES.iter().filter_map(|name| object.property(name)).map(|field| member(owner, field) + ",");
            format!(
                "\"SecurityContext\":{{{}{}}}",
                host.collect::<String>(),
                members(owner.get("securityContext"), &field.schema)
            )
        }
        _ => member(owner, field),
    });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(",")
}

fn member(owner: &Value, field: &Property) -> String {
    let value = match owner.get(&field.name) {
        Value::Null if field.presence == Presence::OmitEmpty => zero(&field.schema, VERSION),
        given => given.clone(),
    };
    let initialism = INITIALISMS.split(' ').find(|word| field.name.starts_with(word));
    let (head, tail) = match field.name.as_str() {
        "cephfs" => ("c", "ephFS"),
        "storageos" => ("s", "torageOS"),
        name => name.split_at(initialism.map_or(1, str::len)),
    };
    format!("\"{}{tail}\":{}", head.to_uppercase(), marshal(&value, &field.schema))
}
