//! The annotation of client-side apply, which lets kubectl move an object to server-side apply and back.

use super::{
    Writer,
    check::{Duplicates, check},
    diff::{Changes, claimed_by},
    layout::Layout,
    set::FieldSet,
};
use crate::{
    go,
    schema::ANY,
    value::{Value, json},
};

/// The only manager that gets this treatment.
pub(super) const KUBECTL: &str = "kubectl";

const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const ANNOTATIONS: &str = "metadata.annotations";
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The fields that still are as client-side apply left them, which kubectl may take without force.
pub(super) fn unchanged_fields(writer: &Writer<'_>, live: &Value) -> FieldSet {
    let last = json::parse(live.at(ANNOTATIONS).get(ANNOTATION).str().as_bytes()).unwrap_or_default();
    if last.get("apiVersion") != writer.api_version
        || last.get("kind").is_empty()
        || check(&last, writer.schema, Duplicates::Refused).is_err()
    {
        return FieldSet::default();
    }
    let layout = Layout::of(writer.schema);
    let changes = Changes::between(&last, live, layout);
    claimed_by(&last, layout).difference(&changes.written).difference(&changes.removed)
}

/// Makes the annotation, if `object` has it, say what was just applied. It goes if that would be too large.
pub(super) fn refresh(object: &mut Value, applied: &Value) {
    if object.at(ANNOTATIONS).get(ANNOTATION).is_empty() {
        return;
    }
    let mut applied = applied.clone();
    if let Some(annotations) = applied.existing(ANNOTATIONS) {
        annotations.map_mut().remove(ANNOTATION);
    } else {
        applied.remove(ANNOTATIONS);
    }
    let annotations = object.at_mut(ANNOTATIONS).map_mut();
    annotations.insert(ANNOTATION, go::marshal(&applied, &ANY) + "\n");
    if annotations.iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        annotations.remove(ANNOTATION);
    }
}
