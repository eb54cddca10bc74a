//! Built-in structs as faults show them. The real server validates its internal types, which have no JSON tags, so
//! every field appears, under its Go name.

use crate::{
    KubernetesVersion, Value, go,
    schema::{Presence, Property, Schema, Shape, zero},
};

const VERSION: KubernetesVersion = KubernetesVersion::REFERENCE;

pub(crate) fn marshal(value: &Value, schema: &Schema) -> String {
    match (value, &schema.shape) {
        (Value::List(items), Shape::List(list)) => {
            format!("[{}]", items.iter().map(|item| marshal(item, &list.items)).collect::<Vec<_>>().join(","))
        }
        (Value::Map(_), Shape::Object(object)) if schema.name.starts_with("io.k8s.api.") => {
            let mut fields: Vec<_> =
                object.properties.iter().filter(|field| field.versions.contains(VERSION)).collect();
            fields.sort_by_key(|field| field.position);
            format!("{{{}}}", fields.iter().map(|field| member(value, field)).collect::<Vec<_>>().join(","))
        }
        _ => go::marshal(value, schema),
    }
}

fn member(owner: &Value, field: &Property) -> String {
    let value = match owner.get(&field.name) {
        Value::Null if field.presence == Presence::OmitEmpty => zero(&field.schema, VERSION),
        given => given.clone(),
    };
    let initialism =
        ["api", "cel", "cidr", "http", "ip", "tls", "uid", "url"].into_iter().find(|word| field.name.starts_with(word));
    let (head, tail) = field.name.split_at(initialism.map_or(1, str::len));
    format!("\"{}{tail}\":{}", head.to_uppercase(), marshal(&value, &field.schema))
}
