//! Namespace.

use super::{Cell, Column, Deletion, Part, Rules};
use crate::{
    Cluster, Result, Value,
    selector::Selectable,
    validation::{Field, metadata, names},
    value,
    verbs::Call,
};

/// The namespaces of a fresh server.
pub(crate) const FIRST_NAMESPACES: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "default"];

pub(super) static RULES: Rules = Rules {
    name: names::dns_label,
    defaults,
    prepare,
    validate: validate_finalizers,
    status: Part { validate: validate_status, ..Part::STATUS },
    parts: &[Part { name: "finalize", frozen: &["status"], validate: validate_finalizers, ..Part::STATUS }],
    deletion: Deletion {
        terminate: Some(|namespace, _| _ = namespace.set("status.phase", "Terminating")),
        also_held_by: Some("spec.finalizers"),
        ..Deletion::RETURNS_OBJECT
    },
    selectable: &[Selectable::text("status.phase")],
    columns: &[Column::NAME, Column::string("Status", Cell::Text("status.phase", "")), Column::AGE],
    bootstrap,
    ..Rules::PLAIN
};

fn defaults(namespace: &mut Value) {
    label_with_name(namespace);
    namespace.or_set("status.phase", "Active");
}

fn label_with_name(namespace: &mut Value) {
    if !namespace.name().is_empty() {
        let name = namespace.at("metadata.name").clone();
        namespace.at_mut("metadata.labels").map_mut().insert("kubernetes.io/metadata.name", name);
    }
}

fn prepare(namespace: &mut Value, old: &Value, _: &Call<'_>) -> Result<()> {
    // A generated name was not there yet when the defaults were set.
    label_with_name(namespace);
    if old.is_set() {
        namespace.copy_from(old, "spec.finalizers");
        return Ok(());
    }
    if !namespace.at("spec.finalizers").contains("kubernetes") {
        namespace.push("spec.finalizers", "kubernetes");
    }
    namespace.set("status.phase", "Active");
    Ok(())
}

fn validate_finalizers(namespace: Field<'_>) {
    let finalizers = namespace.at("spec.finalizers");
    for (index, name) in finalizers.value().items().iter().enumerate() {
        // A create blames the list, and `finalize` the item.
        let name = if namespace.is_update() { finalizers.index(index) } else { finalizers.holding(name) };
        metadata::qualified_finalizer(name.must_be(names::qualified_name));
    }
}

fn validate_status(namespace: Field<'_>) {
    let blamed = namespace.at("status.Phase").holding(namespace.value().at("status.phase"));
    match (namespace.is_terminating(), blamed.str()) {
        (false, "Active") | (true, "Terminating") => {}
        (false, _) => blamed.invalid("may only be 'Active' if `deletionTimestamp` is empty"),
        (true, _) => blamed.invalid("may only be 'Terminating' if `deletionTimestamp` is not empty"),
    }
}

fn bootstrap(_: &Cluster) -> Vec<Value> {
    FIRST_NAMESPACES.map(|name| value!({"metadata": {"name": name}, "spec": {"finalizers": ["kubernetes"]}})).into()
}
