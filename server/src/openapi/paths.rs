//! The operations of a resource. Clients read them to find a resource's kind, patch types and options.

use super::{Dialect, Published, custom, definitions::Definitions};
use crate::{
    Map, Str, Value, Verb,
    resource::{Resource, Subresource, split_api_version},
    value,
};

type Parameters = &'static [(&'static str, &'static str)];

const WRITE_OPTIONS: Parameters = &[("dryRun", "string"), ("fieldManager", "string"), ("fieldValidation", "string")];
const FORCE: Parameters = &[("force", "boolean")];
const WATCH_OPTIONS: Parameters = &[("allowWatchBookmarks", "boolean"), ("watch", "boolean")];
const LIST_OPTIONS: Parameters = &[
    ("continue", "string"),
    ("fieldSelector", "string"),
    ("labelSelector", "string"),
    ("limit", "integer"),
    ("resourceVersion", "string"),
    ("resourceVersionMatch", "string"),
    ("sendInitialEvents", "boolean"),
    ("timeoutSeconds", "integer"),
];
const DELETE_OPTIONS: Parameters = &[
    ("dryRun", "string"),
    ("gracePeriodSeconds", "integer"),
    ("orphanDependents", "boolean"),
    ("propagationPolicy", "string"),
];

/// Custom resources take all but the last of these, and of the next.
const REPLY_TYPES: [&str; 3] = ["application/json", "application/yaml", "application/vnd.kubernetes.protobuf"];
const PATCH_TYPES: [&str; 4] = [
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/apply-patch+yaml",
    "application/strategic-merge-patch+json",
];

/// A resource or a subresource, with references to the schemas that it takes and gives.
struct Target<'a> {
    published: &'a Published<'a>,
    subresource: &'a str,
    group_version_kind: Value,
    object: Value,
    list: Value,
}

/// Adds a resource's paths, and defines the schemas that they refer to.
pub(super) fn add(published: &Published<'_>, paths: &mut Vec<(String, Value)>, definitions: &mut Definitions) {
    let resource = published.resource;
    let root = format!("/{}", super::group_version_path(resource));
    let scope = if resource.namespaced { "/namespaces/{namespace}" } else { "" };
    let collection = format!("{root}{scope}/{}", resource.plural);
    let target = Target::new(published, definitions);
    let mut add_path = |path: String, target: &Target<'_>, verbs: &[Verb], wanted: &[Verb], definitions: &mut _| {
        let verbs: Vec<Verb> = verbs.iter().copied().filter(|verb| wanted.contains(verb)).collect();
        if !verbs.is_empty() {
            let item = target.path_item(&path, &verbs, definitions);
            paths.push((path, item));
        }
    };
    let (on_collection, on_object) = {
        use Verb::*;
        ([List, Create, DeleteCollection], [Get, Update, Patch, Delete])
    };
    add_path(collection.clone(), &target, &resource.verbs, &on_collection, definitions);
    add_path(format!("{collection}/{{name}}"), &target, &resource.verbs, &on_object, definitions);
    if resource.namespaced {
        add_path(format!("{root}/{}", resource.plural), &target, &resource.verbs, &[Verb::List], definitions);
    }
    for subresource in &resource.subresources {
        let path = format!("{collection}/{{name}}/{}", subresource.name);
        let target = target.below(subresource, definitions);
        add_path(path, &target, &subresource.verbs, &Verb::ALL, definitions);
    }
}

impl<'a> Target<'a> {
    fn new(published: &'a Published<'a>, definitions: &mut Definitions) -> Target<'a> {
        let Resource { group, version, kind, list_kind, schema, verbs, .. } = published.resource;
        let group_version_kind = |kind: &Str| value!({"group": group, "version": version, "kind": kind});
        let selectable = published.crd_version.map(custom::selectable_fields).unwrap_or_default();
        let define = |definitions: &mut Definitions, name: &str, mut schema: Value| {
            if selectable.is_set() {
                schema.set("x-kubernetes-selectable-fields", &selectable);
            }
            definitions.define(name, schema)
        };
        let (name, object, items) = match published.crd_version {
            Some(crd_version) => {
                let name = group.rsplit('.').chain([version.as_str(), kind]).collect::<Vec<_>>().join(".");
                let schema = custom::root(crd_version, definitions);
                let object = define(definitions, &name, schema);
                (name.into(), object.clone(), object)
            }
            None => (schema.name.clone(), definitions.schema(schema), definitions.element(schema)),
        };
        definitions.mark_kind(&name, group_version_kind(kind));
        let mut list = Value::Null;
        if verbs.contains(&Verb::List) {
            let list_name = [&name[..name.len() - kind.len()], list_kind].concat();
            let schema = list_schema(items, definitions);
            list = define(definitions, &list_name, schema);
            definitions.mark_kind(&list_name, group_version_kind(list_kind));
        }
        Target { published, subresource: "", group_version_kind: group_version_kind(kind), object, list }
    }

    fn below(&self, subresource: &'a Subresource, definitions: &mut Definitions) -> Target<'a> {
        let (group, version) = split_api_version(&subresource.api_version);
        let group_version_kind = value!({"group": group, "version": version, "kind": &subresource.kind});
        let object = if subresource.name == "log" || is_connection(&group_version_kind) {
            value!({"type": "string"})
        } else if group_version_kind == self.group_version_kind {
            self.object.clone()
        } else {
            let reference = definitions.schema(&subresource.schema);
            definitions.mark_kind(&subresource.schema.name, group_version_kind.clone());
            reference
        };
        // Every operation of a custom resource names its own kind, even those that take a Scale.
        let is_custom = self.published.crd_version.is_some();
        Target {
            published: self.published,
            subresource: &subresource.name,
            group_version_kind: if is_custom { self.group_version_kind.clone() } else { group_version_kind },
            object,
            list: Value::Null,
        }
    }

    fn path_item(&self, path: &str, verbs: &[Verb], definitions: &mut Definitions) -> Value {
        let dialect = definitions.dialect;
        let mut item = value!({});
        for name in ["name", "namespace"].into_iter().filter(|name| path.contains(&format!("{{{name}}}"))) {
            item.push("parameters", parameter(dialect, "path", name, "string"));
        }
        for &verb in verbs {
            let (method, prefix, action) = match verb {
                Verb::Get => ("get", "read", "get"),
                Verb::List | Verb::Watch => ("get", "list", "list"),
                Verb::Create => ("post", "create", "post"),
                Verb::Update => ("put", "replace", "put"),
                Verb::Patch => ("patch", "patch", "patch"),
                Verb::Delete => ("delete", "delete", "delete"),
                Verb::DeleteCollection => ("delete", "delete", "deletecollection"),
            };
            let (mut operation, prefix, action) = if is_connection(&self.group_version_kind) {
                let responses = value!({"200": response(dialect, &self.object, &["*/*"])});
                (value!({"responses": responses}), "connect", "connect")
            } else {
                (self.operation(verb, definitions), prefix, action)
            };
            let qualifier = match action {
                "connect" => method,
                "deletecollection" => "collection",
                _ => "",
            };
            operation.set("operationId", self.operation_id(prefix, qualifier, path));
            operation.set("x-kubernetes-action", action);
            operation.set("x-kubernetes-group-version-kind", &self.group_version_kind);
            item.set(method, operation);
        }
        item
    }

    fn operation(&self, verb: Verb, definitions: &mut Definitions) -> Value {
        let dialect = definitions.dialect;
        let (options, body, reply): (&[Parameters], _, _) = match verb {
            Verb::Get => (&[], Value::Null, self.object.clone()),
            Verb::List | Verb::Watch => (&[LIST_OPTIONS, WATCH_OPTIONS], Value::Null, self.list.clone()),
            Verb::Create | Verb::Update => (&[WRITE_OPTIONS], self.object.clone(), self.object.clone()),
            Verb::Patch => (&[WRITE_OPTIONS, FORCE], definitions.meta("Patch"), self.object.clone()),
            Verb::Delete => (&[DELETE_OPTIONS], definitions.meta("DeleteOptions"), definitions.meta("Status")),
            Verb::DeleteCollection => {
                (&[DELETE_OPTIONS, LIST_OPTIONS], definitions.meta("DeleteOptions"), definitions.meta("Status"))
            }
        };
        let unsupported = usize::from(self.published.crd_version.is_some());
        let produces = &REPLY_TYPES[..REPLY_TYPES.len() - unsupported];
        let consumes = if verb == Verb::Patch { &PATCH_TYPES[..PATCH_TYPES.len() - unsupported] } else { &["*/*"] };

        let mut operation = value!({"responses": {"200": response(dialect, &reply, produces)}});
        if matches!(verb, Verb::Create | Verb::Update | Verb::Patch) {
            operation.set("responses.201", response(dialect, &reply, produces));
        }
        for (name, type_name) in options.iter().copied().flatten() {
            operation.push("parameters", parameter(dialect, "query", name, type_name));
        }
        let required = !matches!(verb, Verb::Delete | Verb::DeleteCollection);
        if dialect == Dialect::V2 {
            operation.set("produces", produces.to_vec()).set("consumes", consumes.to_vec());
            if body.is_set() {
                operation
                    .push("parameters", value!({"name": "body", "in": "body", "required": required, "schema": body}));
            }
        } else if body.is_set() {
            operation.set("requestBody", value!({"content": content(&body, consumes), "required": required}));
        }
        operation
    }

    /// Such as `patchAppsV1NamespacedDeploymentScale`, from which generated clients name their methods.
    fn operation_id(&self, prefix: &str, qualifier: &str, path: &str) -> String {
        let resource = self.published.resource;
        let group = if resource.group.is_empty() { "core" } else { resource.group.trim_end_matches(".k8s.io") };
        let in_namespace = path.contains("{namespace}");
        let words = [
            group,
            &resource.version,
            qualifier,
            if in_namespace { "namespaced" } else { "" },
            &resource.kind,
            self.subresource,
            if resource.namespaced && !in_namespace { "forAllNamespaces" } else { "" },
        ];
        [prefix, &camel_case(&words.join("."))].concat()
    }
}

/// Whether a subresource upgrades or proxies the request. Discovery gives its options as its kind.
fn is_connection(group_version_kind: &Value) -> bool {
    group_version_kind.get("group").is_empty() && group_version_kind.get("kind").str().ends_with("Options")
}

fn list_schema(items: Value, definitions: &mut Definitions) -> Value {
    let metadata = definitions.meta("ListMeta");
    value!({
        "type": "object",
        "required": ["items"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": definitions.annotatable(metadata),
            "items": {"type": "array", "items": items},
        },
    })
}

fn parameter(dialect: Dialect, place: &str, name: &str, type_name: &str) -> Value {
    let mut parameter = value!({"name": name, "in": place});
    parameter.set(if dialect == Dialect::V3 { "schema.type" } else { "type" }, type_name);
    if place == "path" {
        parameter.set("required", true);
    }
    parameter
}

fn response(dialect: Dialect, schema: &Value, media_types: &[&str]) -> Value {
    match dialect {
        Dialect::V2 => value!({"description": "OK", "schema": schema}),
        Dialect::V3 => value!({"description": "OK", "content": content(schema, media_types)}),
    }
}

fn content(schema: &Value, media_types: &[&str]) -> Map {
    let media = value!({"schema": schema});
    media_types.iter().map(|media_type| (*media_type, &media)).collect()
}

/// Joins words that dots or dashes separate, each with a capital.
fn camel_case(words: &str) -> String {
    let mut joined = String::new();
    for word in words.split(['.', '-']) {
        let mut letters = word.chars();
        joined.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        joined.push_str(letters.as_str());
    }
    joined
}
