//! The one walk over a raw schema that checks it and builds its nodes.

use std::{
    collections::HashMap,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use super::{
    Compiled, Node, Report,
    faults::{Faults, Path},
    keywords::Keywords,
    rule::{self, Costs},
    structural, vet,
};
use crate::{
    Cause, KubernetesVersion, Str, Value, catalog,
    pattern::Pattern,
    schema::{ANY, Facets, ListShape, ListType, ObjectShape, Property, Schema, SchemaRef, Shape, TextFormat, conform},
    validation::formats,
};

pub(super) const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(super) const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub(super) const MAP_TYPE: &str = "x-kubernetes-map-type";
pub(super) const RULES: &str = "x-kubernetes-validations";

pub(super) fn compile(source: &Value, path: &str) -> (Compiled, Vec<Cause>) {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let (mut compiler, path) = (Compiler::default(), Path::Root(path));
    let root = *compiler.node(source, &path, &Scope::ROOT);
    structural::check_root(source, &path, &mut compiler.structure);
    compiler.costs.check_total(&path, &mut compiler.rules);

    // Each stage speaks only if those before it have found nothing.
    let Compiler { unsupported, structure, defaults, rules, keywords, unknown_formats, .. } = compiler;
    let mut faults = keywords;
    match unsupported {
        Some(why) if faults.is_empty() => faults.invalid_as(&path, "\"\"", why),
        Some(_) => {}
        None => faults.causes.extend(
            [structure, defaults, rules].into_iter().find(|stage| !stage.is_empty()).unwrap_or_default().causes,
        ),
    }
    (Compiled { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), root, unknown_formats }, faults.causes)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Root,
    Field,
    Item,
    /// Inside `allOf`, `anyOf`, `oneOf` or `not`, where only values may be constrained.
    Branch,
}

/// What a node inherits.
#[derive(Clone, Copy)]
pub(super) struct Scope<'p> {
    pub level: Level,
    /// How often the node can occur in one object, if the schema bounds that.
    pub occurrences: Option<u64>,
    /// The outermost list above whose items cannot be paired with their old selves.
    pub unpaired: Option<&'p Path<'p>>,
    /// Whether it lies within a resource's `apiVersion`, `kind` or `metadata`.
    pub in_header: bool,
    /// Where defaults are forbidden, as the fault says it.
    pub no_defaults: Option<&'static str>,
    /// A list that keeps unknown fields does so for its items.
    preserves: bool,
    /// The real server does not check the defaults within a map's values.
    in_map: bool,
}

impl Scope<'_> {
    const ROOT: Scope<'static> = Scope {
        level: Level::Root,
        occurrences: Some(1),
        unpaired: None,
        in_header: false,
        no_defaults: None,
        preserves: false,
        in_map: false,
    };

    fn below(self, level: Level) -> Self {
        Scope { level: if self.level == Level::Branch { Level::Branch } else { level }, preserves: false, ..self }
    }

    fn repeated(self, bound: &Value) -> Self {
        let bound = bound.as_int().map(|bound| bound.max(0).unsigned_abs());
        Scope { occurrences: self.occurrences.zip(bound).map(|(outer, bound)| outer.saturating_mul(bound)), ..self }
    }
}

#[derive(Default)]
pub(super) struct Compiler {
    /// A keyword that makes the other stages pointless.
    unsupported: Option<&'static str>,
    keywords: Faults,
    pub structure: Faults,
    defaults: Faults,
    rules: Faults,
    costs: Costs,
    unknown_formats: Vec<Str>,
    /// Generated schemas repeat a few patterns hundreds of times.
    pub patterns: HashMap<Str, Arc<Pattern>>,
}

/// The parts of a node that take recursion to build.
#[derive(Default)]
struct Parts {
    properties: Vec<(Str, Node)>,
    element: Option<Box<Node>>,
    keywords: Option<Box<Keywords>>,
}

impl Compiler {
    /// It recurses, so it leaves the work to others and keeps its own frame small.
    pub fn node(&mut self, source: &Value, path: &Path<'_>, scope: &Scope<'_>) -> Box<Node> {
        let faults_before = self.keywords.len();
        let mut parts = Parts::default();
        for (keyword, value) in source.map() {
            match (keyword.as_str(), value) {
                ("description", _) => {}
                ("properties", _) => {
                    vet::properties(source, path, &mut self.keywords);
                    parts.properties = self.properties(source, &path.at(keyword), scope);
                }
                ("items" | "additionalProperties", Value::Map(_)) => {
                    parts.element =
                        Some(self.node(value, &path.at(keyword), &element_scope(source, keyword, path, scope)));
                }
                ("allOf" | "anyOf" | "oneOf" | "not", _) => {
                    let branches = self.branches(keyword, value, &path.at(keyword), scope);
                    parts.keywords.get_or_insert_default().set_branches(keyword, branches);
                }
                _ => {
                    self.unsupported =
                        self.unsupported.or(vet::keyword(source, keyword, path, scope, &mut self.keywords));
                    Keywords::read(&mut parts.keywords, keyword, source, path, self);
                }
            }
        }
        self.assemble(source, parts, path, scope, faults_before)
    }

    fn properties(&mut self, source: &Value, path: &Path<'_>, scope: &Scope<'_>) -> Vec<(Str, Node)> {
        let is_resource = scope.level == Level::Root || source.get(EMBEDDED).is_true();
        let mut nodes = Vec::with_capacity(source.get("properties").map().len());
        for (name, property) in source.get("properties").map() {
            let mut inner = scope.below(Level::Field);
            let ban = match name.as_str() {
                "apiVersion" if is_resource => Some("in top-level apiVersion"),
                "kind" if is_resource => Some("in top-level kind"),
                "metadata" if is_resource => Some("in top-level metadata"),
                _ => None,
            };
            inner.in_header |= ban.is_some();
            inner.no_defaults = inner.no_defaults.or(ban.filter(|_| scope.level == Level::Root));
            nodes.push((name.clone(), *self.node(property, &path.key(name), &inner)));
        }
        nodes
    }

    fn branches(&mut self, keyword: &str, value: &Value, path: &Path<'_>, scope: &Scope<'_>) -> Vec<Node> {
        let (scope, faults_before) = (scope.below(Level::Branch), self.structure.len());
        let mut nodes = Vec::new();
        if keyword == "not" {
            nodes.push(*self.node(value, path, &scope));
        }
        for (index, branch) in value.items().iter().enumerate() {
            nodes.push(*self.node(branch, &path.index(index), &scope));
        }
        if keyword == "anyOf" && structural::is_int_or_string(value) {
            self.structure.causes.truncate(faults_before);
        }
        nodes
    }

    #[inline(never)]
    fn assemble(
        &mut self,
        source: &Value,
        parts: Parts,
        path: &Path<'_>,
        scope: &Scope<'_>,
        faults_before: usize,
    ) -> Box<Node> {
        structural::check(source, path, scope.level, &mut self.structure);
        let (type_name, format) = (source.get("type").to_str(), source.get("format").to_str());
        if type_name == "string" && !format.is_empty() && formats::named(&format).is_none() {
            self.unknown_formats.push(format);
        }
        let required: Vec<_> = source.get("required").items().iter().map(Value::to_str).collect();
        let schema = Arc::new(schema(source, &parts, &required, scope));
        let mut rules = Vec::new();
        if source.get(RULES).is_set() && scope.level != Level::Branch && self.keywords.len() == faults_before {
            rules = rule::compile_all(source, &schema, &path.at(RULES), scope, &mut self.costs, &mut self.rules);
        }
        let below = || parts.properties.iter().map(|(_, node)| node).chain(parts.element.as_deref());
        let default = source.get("default");
        let mut node = Box::new(Node {
            has_defaults: default.is_set() || below().any(|node| node.has_defaults),
            has_rules: !rules.is_empty() || below().any(|node| node.has_rules),
            schema,
            type_name: if source.get(INT_OR_STRING).is_true() { Str::default() } else { type_name },
            keywords: parts.keywords,
            required,
            default: None,
            rules,
            is_embedded: source.get(EMBEDDED).is_true(),
            properties: parts.properties,
            element: parts.element,
        });
        if default.is_set() && scope.level != Level::Branch {
            if !scope.in_map {
                self.check_default(&node, default, &path.at("default"), scope);
            }
            node.default = node.defaulted(Some(default), &Value::Null).or(Some(default.clone()));
        }
        node
    }

    fn check_default(&mut self, node: &Node, default: &Value, path: &Path<'_>, scope: &Scope<'_>) {
        let unknown = conform(&mut default.clone(), &node.schema, KubernetesVersion::REFERENCE).unwrap_or_default();
        if !scope.in_header && unknown.iter().any(|field| !field.contains("metadata.")) {
            self.defaults.invalid(path, default, "must not have unknown fields");
        }
        self.defaults.causes.extend(Report::on_default(node, default, &path.spelled()));
    }
}

fn element_scope<'p>(source: &Value, keyword: &str, path: &'p Path<'p>, scope: &Scope<'p>) -> Scope<'p> {
    if keyword == "items" {
        let mut inner = scope.below(Level::Item).repeated(source.get("maxItems"));
        inner.preserves = scope.preserves || source.get(PRESERVES).is_true();
        inner.unpaired = scope.unpaired.or((source.get(LIST_TYPE) != "map").then_some(path));
        return inner;
    }
    let ban = scope.in_header.then_some("inside additionalProperties applying to object metadata");
    Scope {
        no_defaults: ban.or(scope.no_defaults),
        in_map: true,
        ..scope.below(Level::Field).repeated(source.get("maxProperties"))
    }
}

static HOLLOW: LazyLock<Schema> =
    LazyLock::new(|| Schema { facets: Facets { is_hollow: true, ..Facets::default() }, ..Schema::default() });

fn custom(shape: Shape) -> Schema {
    Schema { custom: true, ..Schema::of(shape) }
}

/// What the engine and CEL need to know of a node.
fn schema(source: &Value, parts: &Parts, required: &[Str], scope: &Scope<'_>) -> Schema {
    let bound = |keyword: &str| source.get(keyword).as_int().map(|bound| bound.max(0).unsigned_abs());
    // A character takes up to four bytes.
    let text_size = || bound("maxLength").map(|length| length.saturating_mul(4));
    let element = || parts.element.as_ref().map(|node| SchemaRef::Shared(node.schema.clone()));
    let mut facets = Facets { has_default: source.get("default").is_set(), ..Facets::default() };
    let shape = match source.get("type").str() {
        _ if source.get(INT_OR_STRING).is_true() => {
            facets.max_size = text_size();
            Shape::IntOrString
        }
        "string" => {
            facets.text = match source.get("format").str() {
                "byte" => TextFormat::Bytes,
                "date" => TextFormat::Date,
                "date-time" => TextFormat::DateTime,
                "duration" => TextFormat::Duration,
                _ => TextFormat::Plain,
            };
            let longest = || source.get("enum").items().iter().map(|choice| choice.str().len() as u64).max();
            facets.max_size =
                if facets.text == TextFormat::Bytes { bound("maxLength") } else { text_size().or_else(longest) };
            Shape::String
        }
        "integer" => Shape::Int64,
        "number" => Shape::Float,
        "boolean" => Shape::Bool,
        "array" => {
            facets.max_size = bound("maxItems");
            let list_type = match source.get(LIST_TYPE).str() {
                "set" => ListType::Set,
                "map" => ListType::Map(source.get(LIST_KEYS).items().iter().map(Value::to_str).collect()),
                _ => ListType::Atomic,
            };
            Shape::List(ListShape { items: element().unwrap_or(SchemaRef::Static(&ANY)), list_type })
        }
        "" if parts.properties.is_empty() && scope.level != Level::Root => Shape::Any,
        _ => {
            facets.max_size = bound("maxProperties").filter(|_| parts.element.is_some());
            let others = match source.get("additionalProperties") {
                Value::Bool(_) => Some(&*HOLLOW),
                _ => (scope.preserves || source.get(PRESERVES).is_true()).then_some(&ANY),
            };
            let mut object = ObjectShape {
                properties: parts.properties.iter().map(|(name, node)| property(name, node, required)).collect(),
                additional: element().or(others.map(SchemaRef::Static)),
                atomic: source.get(MAP_TYPE) == "atomic",
                ..ObjectShape::default()
            };
            if scope.level == Level::Root || source.get(EMBEDDED).is_true() {
                facets.metadata = Some(add_header(&mut object));
            }
            Shape::Object(object)
        }
    };
    Schema { nullable: source.get("nullable").is_true(), facets, ..custom(shape) }
}

fn property(name: &Str, node: &Node, required: &[Str]) -> Property {
    let plain = Property::new(name.clone(), SchemaRef::Shared(node.schema.clone()));
    Property { required: required.contains(name), default: node.default.clone(), ..plain }
}

/// Gives a resource its `apiVersion`, `kind` and typed `metadata`. Returns the metadata that rules may read: the
/// names, or what the schema declares if it declares those too.
fn add_header(object: &mut ObjectShape) -> SchemaRef {
    static TEXT: Schema = Schema::of(Shape::String);
    static NAMES: LazyLock<Schema> = LazyLock::new(|| {
        let properties = ["generateName", "name"].map(|name| Property::new(name, SchemaRef::Static(&TEXT))).into();
        custom(Shape::Object(ObjectShape { properties, ..ObjectShape::default() }))
    });
    let has_type = object.property("apiVersion").and(object.property("kind")).is_some();
    let declared = object.property("metadata").map(|metadata| metadata.schema.clone());
    let has_names = |metadata: &SchemaRef| metadata.property("name").and(metadata.property("generateName")).is_some();
    let typed = catalog::schema("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta").expect("the catalog has ObjectMeta");
    for (name, schema) in [("apiVersion", &TEXT), ("kind", &TEXT), ("metadata", typed)] {
        match object.properties.binary_search_by(|property| property.name.as_str().cmp(name)) {
            Ok(index) if name == "metadata" => object.properties[index].schema = SchemaRef::Static(schema),
            Ok(_) => {}
            Err(index) => object.properties.insert(index, Property::new(name, SchemaRef::Static(schema))),
        }
    }
    declared.filter(|metadata| has_type && has_names(metadata)).unwrap_or(SchemaRef::Static(&NAMES))
}
