//! The one schema type. It describes built-in and custom kinds alike, and drives decoding, patching, field
//! ownership and protobuf.

mod conform;
mod form;

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

pub(crate) use conform::{conform, zero};
pub(crate) use form::Form;

use crate::{
    KubernetesVersion,
    value::{Str, Value, compare_keys},
};

/// What a value may look like.
#[derive(Default)]
pub(crate) struct Schema {
    pub shape: Shape,
    /// A catalog type's OpenAPI name, such as `io.k8s.api.core.v1.PodSpec`. Empty for all others.
    pub name: Str,
    /// Whether a CRD declared this. Decoding then lets a wrong type through, for validation to blame.
    pub custom: bool,
    /// Whether a custom resource keeps a null here.
    pub nullable: bool,
    pub facets: Facets,
}

/// What CEL and pruning know of a custom resource's field, besides its shape.
#[derive(Default)]
pub(crate) struct Facets {
    pub text: TextFormat,
    /// The most bytes, items or entries that the schema allows.
    pub max_size: Option<u64>,
    /// In a resource, the part of `metadata` that rules may read.
    pub metadata: Option<SchemaRef>,
    /// Whether a null here gives way to a default.
    pub has_default: bool,
    /// Whether `Shape::Any` keeps no key of any map, as under `additionalProperties: true`.
    pub is_hollow: bool,
}

/// The string formats that have a CEL type of their own.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum TextFormat {
    #[default]
    Plain,
    Bytes,
    Date,
    DateTime,
    Duration,
}

#[derive(Default)]
pub(crate) enum Shape {
    /// Any JSON. Apply treats its maps as granular and its lists as atomic.
    #[default]
    Any,
    /// Any JSON that Go carries as bytes, such as `RawExtension` and `FieldsV1`.
    Raw,
    Bool,
    Int32,
    Int64,
    Float,
    String,
    /// Base64.
    Bytes,
    Time,
    MicroTime,
    Duration,
    Quantity,
    IntOrString,
    List(ListShape),
    /// A struct, a map, or in a CRD both at once.
    Object(ObjectShape),
    /// A Go type whose JSON is one of its fields, chosen by JSON type, such as `JSONSchemaPropsOrBool`.
    Either(Vec<Property>),
}

pub(crate) struct ListShape {
    pub items: SchemaRef,
    pub list_type: ListType,
}

/// How apply tells a list's items apart.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum ListType {
    #[default]
    Atomic,
    Set,
    /// By these fields.
    Map(Vec<Str>),
}

#[derive(Default)]
pub(crate) struct ObjectShape {
    /// Sorted by name.
    pub properties: Vec<Property>,
    /// The schema of every other key. Without one, other keys are unknown fields.
    pub additional: Option<SchemaRef>,
    /// Whether apply treats it as one value.
    pub atomic: bool,
    /// The indexes of the properties that protobuf carries, in the order of their numbers.
    pub protobuf_order: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Property {
    pub name: Str,
    pub schema: SchemaRef,
    pub presence: Presence,
    /// Whether OpenAPI lists it as required.
    pub required: bool,
    /// The default that OpenAPI states. It completes list keys for apply.
    pub default: Option<Value>,
    /// Set where the field overrides its type's `ObjectShape::atomic`.
    pub atomic: Option<bool>,
    pub patch: PatchStrategy,
    /// Its place in the Go struct, which is the order in which messages print fields.
    pub position: u16,
    pub versions: VersionRange,
    /// A built-in enum's values, sorted, each with the versions that have it. For a list or a map they are those of
    /// its items. Rules know the values of 1.34; this tells which others a newer version must let through.
    pub allowed: Vec<(Str, VersionRange)>,
    /// Its protobuf number, after those of the inlined structs that hold it, padded with zeroes.
    pub protobuf: [u16; 3],
}

/// What Go's JSON encoder does with a field that has no value.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) enum Presence {
    /// Left out when null: a pointer with `omitempty`, and every field of a custom resource.
    #[default]
    Optional,
    /// Left out when null, zero or empty: `omitempty` on a scalar, list or map, and `omitzero`.
    OmitEmpty,
    /// Written with its zero value: any struct that is no pointer, and anything without `omitempty`.
    /// The zero of a list, a map, bytes or a time is null.
    Always,
    /// Written as null: a pointer without `omitempty`.
    Nullable,
}

/// How a strategic merge patch treats a field.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct PatchStrategy {
    pub merge: bool,
    pub replace: bool,
    pub retain_keys: bool,
    pub merge_key: Option<Str>,
}

/// The Kubernetes minor versions that have a field or a kind, both ends included.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct VersionRange {
    pub first: u8,
    pub last: u8,
}

impl VersionRange {
    pub const ALL: VersionRange = VersionRange { first: 0, last: u8::MAX };

    pub fn contains(self, version: KubernetesVersion) -> bool {
        (self.first..=self.last).contains(&version.minor())
    }
}

/// A link to a schema. Catalog types refer to each other in cycles, and are decoded on first use.
#[derive(Clone)]
pub(crate) enum SchemaRef {
    Static(&'static Schema),
    Shared(Arc<Schema>),
    Lazy { name: &'static str, load: fn(&'static str) -> &'static Schema, loaded: OnceLock<&'static Schema> },
}

impl Deref for SchemaRef {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        match self {
            SchemaRef::Static(schema) => schema,
            SchemaRef::Shared(schema) => schema,
            SchemaRef::Lazy { name, load, loaded } => loaded.get_or_init(|| load(name)),
        }
    }
}

impl From<Schema> for SchemaRef {
    fn from(schema: Schema) -> SchemaRef {
        SchemaRef::Shared(Arc::new(schema))
    }
}

pub(crate) static ANY: Schema = Schema::of(Shape::Any);

impl Schema {
    pub const fn of(shape: Shape) -> Schema {
        let facets =
            Facets { text: TextFormat::Plain, max_size: None, metadata: None, has_default: false, is_hollow: false };
        Schema { shape, name: Str::new_static(""), custom: false, nullable: false, facets }
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        if let Shape::Object(object) = &self.shape { object.property(name) } else { None }
    }

    /// The schema of a field or of a map's value.
    pub fn child(&self, key: &str) -> Option<&Schema> {
        let Shape::Object(object) = &self.shape else { return None };
        object.property(key).map(|property| &*property.schema).or(object.additional.as_deref())
    }

    /// The schema of a list's items.
    pub fn items(&self) -> Option<&Schema> {
        if let Shape::List(list) = &self.shape { Some(&list.items) } else { None }
    }
}

impl ObjectShape {
    pub fn property(&self, name: &str) -> Option<&Property> {
        let index = self.properties.binary_search_by(|property| compare_keys(&property.name, name)).ok()?;
        Some(&self.properties[index])
    }
}

impl Property {
    /// Whether, in protobuf, more than `level` inlined structs hold it.
    pub fn is_inlined_below(&self, level: usize) -> bool {
        level + 1 < self.protobuf.len() && self.protobuf[level + 1] != 0
    }

    /// An optional field that every version has.
    pub fn new(name: impl Into<Str>, schema: impl Into<SchemaRef>) -> Property {
        Property {
            name: name.into(),
            schema: schema.into(),
            presence: Presence::Optional,
            required: false,
            default: None,
            atomic: None,
            patch: PatchStrategy::default(),
            position: 0,
            versions: VersionRange::ALL,
            allowed: Vec::new(),
            protobuf: [0; 3],
        }
    }
}
