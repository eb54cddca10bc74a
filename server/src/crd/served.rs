//! The kinds that an established CRD defines: one for each of its versions.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use super::{
    columns, instance,
    schema::{Compiled, compiled},
};
use crate::{
    KubernetesVersion, Str, Value, Verb, catalog,
    kinds::{Kind, ScalePaths},
    resource::{self, Resource, Subresource},
    schema::{Form, SchemaRef},
    selector::Selectable,
    value,
};

/// What a custom kind has that a built-in one has not.
pub(crate) struct Custom {
    /// The parts of the CRD that the kind was made from.
    pub(super) source: Value,
    pub(super) compiled: Arc<Compiled>,
    /// What every request is warned of, unless it is empty.
    pub deprecation: Str,
}

impl Custom {
    /// One entry of its CRD's `spec.versions`.
    pub fn version(&self, name: &str) -> &Value {
        self.source.at("spec.versions").find("name", name)
    }

    /// Whether its CRD is being deleted.
    pub(super) fn is_terminating(&self) -> bool {
        self.source.get("terminating").is_true()
    }
}

/// All that the kinds depend on. It shares its trees with the CRD, so two compare at a glance.
pub(super) fn source(crd: &Value) -> Value {
    let names = crd.at("status.acceptedNames");
    value!({"uid": crd.uid(), "spec": crd.get("spec"), "names": names, "terminating": crd.is_terminating()})
}

pub(super) fn kinds(source: &Value, kubernetes: KubernetesVersion) -> Vec<Arc<Kind>> {
    let versions = source.at("spec.versions").items();
    let schemas: Vec<_> = versions.iter().map(|version| version_schema(source, version)).collect();
    // A view in one version depends on the version that was stored, and on the way between.
    let ids: Vec<_> = schemas.iter().map(|schema| schema.id).collect();
    let selectable: Value = versions.iter().map(|version| version.get("selectableFields")).collect();
    let settings = format!("{selectable}{}{}", source.at("spec.conversion"), source.at("names.kind"));
    let fingerprint = BuildHasherDefault::<DefaultHasher>::default().hash_one((ids, settings));

    let one = |(version, compiled): (&Value, Arc<Compiled>)| {
        let mut kind = Kind::new(describe(source, version, &compiled), &instance::RULES, kubernetes);
        let mut form = Form::new(kind.form.api_version.clone(), kind.kind.clone(), kind.schema.clone(), kubernetes);
        let defaults = compiled.clone();
        form.defaults = Box::new(move |object, stored| defaults.root.apply_defaults(object, stored));
        form.fingerprint = fingerprint;
        kind.form = Arc::new(form);
        (kind.is_storage, kind.is_served) = (version.get("storage").is_true(), version.get("served").is_true());

        let dotted = |path: &Value| Str::from(path.str().trim_start_matches('.'));
        kind.scale = version.at("subresources.scale").as_map().map(|_| {
            let [wanted, observed, selector] = ["specReplicasPath", "statusReplicasPath", "labelSelectorPath"]
                .map(|path| dotted(version.at("subresources.scale").get(path)));
            ScalePaths { wanted, observed, selector }
        });
        let fields = version.get("selectableFields").items().iter();
        kind.selectable = fields.map(|field| Selectable::declared(&dotted(field.get("jsonPath")))).collect();
        kind.columns = columns::of(version).into();
        let deprecation = deprecation(source, version);
        kind.custom = Some(Custom { source: source.clone(), compiled, deprecation });
        Arc::new(kind)
    };
    versions.iter().zip(schemas).map(one).collect()
}

/// A CRD from an old cluster may have no schema, or ask for no pruning.
fn version_schema(source: &Value, version: &Value) -> Arc<Compiled> {
    match version.at("schema.openAPIV3Schema") {
        schema if schema.is_set() && !source.at("spec.preserveUnknownFields").is_true() => compiled(schema, "").0,
        _ => compiled(&value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}), "").0,
    }
}

fn describe(source: &Value, version: &Value, compiled: &Compiled) -> Resource {
    use Verb::*;
    let (names, group, name) = (source.get("names"), source.at("spec.group").to_str(), version.get("name").to_str());
    let texts = |list: &str| names.get(list).items().iter().map(Value::to_str).collect();
    let (kind, schema) = (names.get("kind").to_str(), SchemaRef::Shared(compiled.root.schema.clone()));
    let subresource = |name: &str, api_version: Str, kind: Str, schema: SchemaRef| {
        let verbs = vec![Get, Patch, Update];
        version.get("subresources").get(name).is_set().then(|| Subresource {
            name: name.into(),
            api_version,
            kind,
            verbs,
            schema,
        })
    };
    let status = subresource("status", resource::api_version(&group, &name), kind.clone(), schema.clone());
    let scale_schema =
        SchemaRef::Static(catalog::schema("io.k8s.api.autoscaling.v1.Scale").expect("the catalog has Scale"));
    let scale = subresource("scale", "autoscaling/v1".into(), "Scale".into(), scale_schema);
    Resource {
        group,
        version: name,
        kind,
        list_kind: names.get("listKind").to_str(),
        plural: names.get("plural").to_str(),
        singular: names.get("singular").to_str(),
        short_names: texts("shortNames"),
        categories: texts("categories"),
        namespaced: source.at("spec.scope") == "Namespaced",
        verbs: vec![Delete, DeleteCollection, Get, List, Patch, Create, Update, Watch],
        subresources: status.into_iter().chain(scale).collect(),
        schema,
    }
}

/// The declared warning, or one that points to the best newer version.
fn deprecation(source: &Value, version: &Value) -> Str {
    if !version.get("deprecated").is_true() || version.get("deprecationWarning").is_set() {
        return version.get("deprecationWarning").to_str();
    }
    let rank = |version: &Value| resource::version_rank(version.get("name").str());
    let (group, kind) = (source.at("spec.group").str(), source.at("spec.names.kind").str());
    let title = |version: &Value| format!("{group}/{} {kind}", version.get("name").str());
    let newer = source.at("spec.versions").items().iter().filter(|other| {
        other.get("served").is_true() && !other.get("deprecated").is_true() && rank(other) > rank(version)
    });
    let advice = newer.max_by_key(|other| rank(other)).map(|best| format!("; use {}", title(best)));
    format!("{} is deprecated{}", title(version), advice.unwrap_or_default()).into()
}
