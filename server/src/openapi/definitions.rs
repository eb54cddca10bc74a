//! The schemas that a document names, written from the catalog.

use std::collections::BTreeMap;

use super::Dialect;
use crate::{
    KubernetesVersion, Map, Str, Value, catalog,
    schema::{ListType, ObjectShape, Property, Schema, Shape},
    value,
};

const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.";

/// A document's named schemas. Referring to a catalog type adds it, with all that it leads to.
pub(super) struct Definitions {
    pub dialect: Dialect,
    version: KubernetesVersion,
    named: BTreeMap<Str, Value>,
}

impl Definitions {
    pub fn new(dialect: Dialect, version: KubernetesVersion) -> Definitions {
        Definitions { dialect, version, named: BTreeMap::new() }
    }

    pub fn finish(self) -> Value {
        Value::Map(self.named.into_iter().collect())
    }

    /// Adds a schema, and returns a reference to it.
    pub fn define(&mut self, name: &str, schema: Value) -> Value {
        self.named.insert(name.into(), schema);
        self.reference(name)
    }

    /// Says which kind a defined schema is, which is how clients find it.
    pub fn mark_kind(&mut self, name: &str, group_version_kind: Value) {
        if let Some(schema) = self.named.get_mut(name) {
            schema.set("x-kubernetes-group-version-kind", value!([group_version_kind]));
        }
    }

    /// A reference to a type of `meta.k8s.io`, such as `ObjectMeta`.
    pub fn meta(&mut self, name: &str) -> Value {
        let name = [META, name].concat();
        match catalog::schema(&name) {
            Some(schema) => self.schema(schema),
            // Only `Patch`, whose form depends on its media type.
            None => self.define(&name, value!({"type": "object"})),
        }
    }

    /// A reference that other keywords may stand beside.
    pub fn annotatable(&self, reference: Value) -> Value {
        if self.dialect == Dialect::V3 { value!({"allOf": [reference]}) } else { reference }
    }

    /// A catalog type: a reference if it has a name, and otherwise its schema.
    pub fn schema(&mut self, schema: &Schema) -> Value {
        if schema.name.is_empty() {
            return self.shape(schema);
        }
        if !self.named.contains_key(&schema.name) {
            // Hold the place first, since some types contain themselves.
            self.named.insert(schema.name.clone(), Value::Null);
            let described = self.shape(schema);
            self.named.insert(schema.name.clone(), described);
        }
        self.reference(&schema.name)
    }

    fn reference(&self, name: &str) -> Value {
        let prefix = if self.dialect == Dialect::V3 { "#/components/schemas/" } else { "#/definitions/" };
        value!({"$ref": [prefix, name].concat()})
    }

    fn shape(&mut self, schema: &Schema) -> Value {
        let typed = |name: &str, format: &str| value!({"type": name, "format": format});
        let is_v3 = self.dialect == Dialect::V3;
        match &schema.shape {
            Shape::Bool => value!({"type": "boolean"}),
            Shape::Int32 => typed("integer", "int32"),
            Shape::Int64 => typed("integer", "int64"),
            Shape::Float => typed("number", "double"),
            Shape::Bytes => typed("string", "byte"),
            Shape::Time | Shape::MicroTime => typed("string", "date-time"),
            Shape::Quantity if is_v3 => value!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
            Shape::String | Shape::Duration | Shape::Quantity => value!({"type": "string"}),
            Shape::IntOrString if is_v3 => {
                value!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]})
            }
            Shape::IntOrString => typed("string", "int-or-string"),
            Shape::Raw if !schema.name.ends_with(".JSON") => value!({"type": "object"}),
            Shape::Any | Shape::Raw | Shape::Either(_) => value!({}),
            Shape::List(list) => value!({"type": "array", "items": self.element(&list.items)}),
            Shape::Object(ObjectShape { additional: Some(values), .. }) => {
                value!({"type": "object", "additionalProperties": self.element(values)})
            }
            Shape::Object(object) => self.structure(object),
        }
    }

    /// The schema of a list's items or a map's values, which default to their zero.
    pub fn element(&mut self, schema: &Schema) -> Value {
        let zero = match &schema.shape {
            Shape::String => value!(""),
            Shape::Int32 | Shape::Int64 => value!(0),
            Shape::Object(object) if object.additional.is_none() => value!({}),
            _ => Value::Null,
        };
        let mut described = self.schema(schema);
        if self.dialect == Dialect::V3 && zero.is_set() {
            if !schema.name.is_empty() {
                described = self.annotatable(described);
            }
            described.set("default", zero);
        }
        described
    }

    fn structure(&mut self, object: &ObjectShape) -> Value {
        let version = self.version;
        let mut fields: Vec<_> = object.properties.iter().filter(|field| field.versions.contains(version)).collect();
        let properties: Map = fields.iter().map(|field| (field.name.clone(), self.property(field))).collect();
        fields.sort_by_key(|field| field.position);
        let required: Value = fields.iter().filter(|field| field.required).map(|field| &field.name).collect();
        let map_type = object.atomic.then_some("atomic");
        let mut described = value!({"type": "object", "properties": properties, "required": required, "x-kubernetes-map-type": map_type});
        described.map_mut().retain(|_, value| !value.is_empty());
        described
    }

    fn property(&mut self, property: &Property) -> Value {
        let mut described = self.schema(&property.schema);
        if !property.schema.name.is_empty() {
            described = self.annotatable(described);
        }
        if let Some(default) = property.default.as_ref().filter(|_| self.dialect == Dialect::V3) {
            described.set("default", default);
        }
        let allowed = property.allowed.iter().filter(|(_, versions)| versions.contains(self.version));
        let allowed: Value = allowed.map(|(value, _)| value).collect();
        if !allowed.is_empty() {
            let path = match property.schema.shape {
                Shape::List(_) => "items.enum",
                Shape::Object(_) => "additionalProperties.enum",
                _ => "enum",
            };
            described.set(path, allowed);
        }
        describe_merging(property, &mut described);
        described
    }
}

/// Adds the extensions by which clients compute patches.
fn describe_merging(property: &Property, described: &mut Value) {
    if let Shape::List(list) = &property.schema.shape {
        let list_type = match &list.list_type {
            ListType::Atomic => "atomic",
            ListType::Set => "set",
            ListType::Map(keys) => {
                described.set("x-kubernetes-list-map-keys", keys.clone());
                "map"
            }
        };
        described.set("x-kubernetes-list-type", list_type);
    }
    if let Some(atomic) = property.atomic {
        described.set("x-kubernetes-map-type", if atomic { "atomic" } else { "granular" });
    }
    let patch = &property.patch;
    let strategies = [(patch.merge, "merge"), (patch.replace, "replace"), (patch.retain_keys, "retainKeys")];
    let strategies: Vec<&str> = strategies.iter().filter(|(applies, _)| *applies).map(|(_, name)| *name).collect();
    if !strategies.is_empty() {
        described.set("x-kubernetes-patch-strategy", strategies.join(","));
    }
    if let Some(key) = &patch.merge_key {
        described.set("x-kubernetes-patch-merge-key", key);
    }
}
