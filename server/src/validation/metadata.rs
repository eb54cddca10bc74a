//! Checks of `metadata`, which every kind has.

use std::collections::{BTreeSet, HashSet};

use super::{
    Field, labels,
    names::{self, Check},
};
use crate::{
    go::{self, quote, quote_all},
    resource::split_api_version,
};

pub(crate) const ORPHAN: &str = "orphan";
pub(crate) const FOREGROUND_DELETION: &str = "foregroundDeletion";

/// What holds for any metadata, given the form of its names.
pub(crate) fn validate(metadata: Field<'_>, form: Check, namespaced: bool) {
    name(metadata, form);
    if namespaced && let Some(namespace) = metadata.at("namespace").required() {
        namespace.must_be(names::dns_label);
    }
    metadata.at("generation").non_negative();
    labels::labels(metadata.at("labels"));
    labels::annotations(metadata.at("annotations"));
    owner_references(metadata.at("ownerReferences"));
    finalizers(metadata.at("finalizers"));
    metadata.at("managedFields").each().for_each(|entry| field_manager(entry.at("manager")));
}

/// The name, and the prefix that it may be generated from.
pub(crate) fn name(metadata: Field<'_>, form: Check) {
    if let Some(prefix) = metadata.at("generateName").non_empty() {
        // A prefix may end in a dash, since more will follow.
        let completed = prefix.str().strip_suffix('-').filter(|stem| !stem.is_empty()).map(|stem| format!("{stem}a"));
        form(completed.as_deref().unwrap_or(prefix.str())).iter().for_each(|fault| prefix.invalid(fault));
    }
    match metadata.at("name") {
        missing if missing.is_empty() => missing.missing("name or generateName is required"),
        given => drop(given.must_be(form)),
    }
}

/// What an update may not change.
pub(crate) fn validate_update(metadata: Field<'_>) {
    let old = metadata.old();
    if old.get("deletionTimestamp").is_set() {
        let finalizers = metadata.at("finalizers");
        let known: HashSet<&str> = old.get("finalizers").items().iter().map(|name| name.str()).collect();
        let added: BTreeSet<&str> = finalizers.each().map(Field::str).filter(|name| !known.contains(name)).collect();
        if !added.is_empty() {
            finalizers.forbidden(format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
                quote_all(added)
            ));
        }
    }
    for field in ["name", "namespace", "uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        if metadata.get(field) != old.get(field) {
            metadata.at(field).invalid("field is immutable");
        }
    }
}

pub(crate) fn field_manager(manager: Field<'_>) {
    manager.max_bytes(128);
    for (position, character) in manager.str().char_indices().filter(|(_, character)| !go::is_printable(*character)) {
        manager.invalid(format_args!("invalid character U+{:04X} (at position {position})", character as u32));
    }
}

fn owner_references(references: Field<'_>) {
    let mut first_controller = None;
    for reference in references.value().items() {
        // The real server leaves the index out of these paths.
        let unindexed = references.holding(reference);
        let (api_version, kind) = (reference.get("apiVersion").str(), reference.get("kind").str());
        let (group, version) = split_api_version(api_version);
        if version.is_empty() || version.contains('/') {
            unindexed.at("apiVersion").invalid("version must not be empty");
        }
        for field in ["kind", "name", "uid"].into_iter().filter(|field| reference.get(field).is_empty()) {
            unindexed.at(field).invalid("must not be empty");
        }
        if (group, version, kind) == ("", "v1", "Event") {
            unindexed.invalid("/v1, Kind=Event is disallowed from being an owner");
        }
        if reference.get("controller").is_true() {
            let this = format!("{kind}/{}", reference.get("name").str());
            match &first_controller {
                None => first_controller = Some(this),
                Some(first) => references.invalid(format_args!(
                    "Only one reference can have Controller set to true. Found \"true\" in references for {first} and {this}"
                )),
            }
        }
    }
}

fn finalizers(finalizers: Field<'_>) {
    for name in finalizers.value().items() {
        finalizers.holding(name).must_be(names::qualified_name);
    }
    if finalizers.contains(ORPHAN) && finalizers.contains(FOREGROUND_DELETION) {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
}

/// The older built-in kinds want a domain in every finalizer that is not Kubernetes' own.
pub(crate) fn qualified_finalizer(name: Field<'_>) {
    if !name.str().contains('/') && !["kubernetes", ORPHAN, FOREGROUND_DELETION].contains(&name.str()) {
        name.invalid_as(quote(name.str()), "name is neither a standard finalizer name nor is it fully qualified");
    }
}
