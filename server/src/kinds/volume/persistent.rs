//! PersistentVolume.

use super::{claim, plugins};
use crate::{
    Result, Value,
    kinds::{Cell, Column, Deletion, Part, Rules},
    validation::{Field, changes, names, resources, scheduling},
    value,
    verbs::Call,
};

/// The sources of a PersistentVolume. Of several, the first in this order counts.
const SOURCES: &str = "hostPath gcePersistentDisk awsElasticBlockStore nfs glusterfs flocker rbd quobyte cephfs iscsi \
    cinder fc flexVolume azureFile vsphereVolume photonPersistentDisk portworxVolume azureDisk scaleIO local storageos csi";
const RECLAIM_POLICY: &str = "spec.persistentVolumeReclaimPolicy";

pub(in crate::kinds) const RULES: Rules = Rules {
    defaults: |volume| spec_defaults(volume.or_set("status.phase", "Pending").at_mut("spec")),
    prepare: |volume, old, call| {
        if old.is_null() {
            volume.set("status", value!({"phase": "Pending", "lastPhaseTransitionTime": call.now()}));
        }
        Ok(())
    },
    validate,
    status: Part { prepare: time_the_phase, ..Part::STATUS },
    deletion: Deletion::RETURNS_OBJECT,
    columns: &[
        Column::NAME,
        Column::string("Capacity", Cell::Text("spec.capacity.storage", "0")),
        Column::string(
            "Access Modes",
            Cell::Computed(|volume, _| claim::short_modes(volume.at("spec.accessModes")).into()),
        ),
        Column::string("Reclaim Policy", Cell::Text(RECLAIM_POLICY, "")),
        claim::PHASE,
        Column::string("Claim", Cell::Computed(|volume, _| claim_name(volume.at("spec.claimRef")).into())),
        claim::CLASS,
        claim::ATTRIBUTES_CLASS,
        Column::string("Reason", Cell::Text("status.reason", "")),
        Column::AGE,
        claim::VOLUME_MODE,
    ],
    ..Rules::PLAIN
};

fn claim_name(claim: &Value) -> String {
    if claim.is_null() {
        String::new()
    } else {
        format!("{}/{}", claim.get("namespace").str(), claim.get("name").str())
    }
}

fn spec_defaults(spec: &mut Value) {
    spec.or_set("persistentVolumeReclaimPolicy", "Retain").or_set("volumeMode", "Filesystem");
    source_defaults(spec);
}

pub(in crate::kinds) fn source_defaults(spec: &mut Value) {
    spec.map_mut().iter_mut().for_each(|(name, source)| plugins::defaults(name, source));
}

/// A new phase gets the present time, unless the client gave one of its own.
fn time_the_phase(volume: &mut Value, old: &Value, call: &Call<'_>) -> Result<()> {
    const TIME: &str = "status.lastPhaseTransitionTime";
    if volume.at("status.phase") == old.at("status.phase") {
        volume.or_set(TIME, old.at(TIME));
    } else if volume.at(TIME).is_null() || volume.at(TIME) == old.at(TIME) {
        volume.set(TIME, call.now());
    }
    Ok(())
}

fn validate_spec(spec: Field<'_>) {
    let policy = spec.at("persistentVolumeReclaimPolicy").enumerated();
    if let Some(modes) = spec.at("accessModes").required() {
        claim::access_modes(modes);
    }
    capacity(spec.at("capacity"));
    spec.with("nodeAffinity", |affinity| {
        let required = affinity.with("required", scheduling::node_selector).at("required");
        required.missing_if(required.is_null(), "must specify required node constraints");
    });
    validate_source(spec);
    let is_root = spec.value().at("hostPath.path").as_str().is_some_and(is_root);
    policy.forbidden_if(is_root && policy.str() == "Recycle", "may not be 'recycle' for a hostPath mount of '/'");
    spec.at("storageClassName").may_be(names::dns_subdomain);
    spec.with("volumeMode", Field::enumerated).with("volumeAttributesClassName", |class| {
        class.needed("an empty string is disallowed").map(|name| name.must_be(names::dns_subdomain));
        spec.at("csi").needed("has to be specified when using volumeAttributesClassName");
    });
}

fn validate(volume: Field<'_>) {
    let (spec, policy) = (volume.at("spec"), volume.at(RECLAIM_POLICY));
    spec.twice_on_update(validate_spec);
    if volume.is_update() {
        validate_update(spec);
    }

    claim::warn_of_class_annotation(volume);
    let advice =
        "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.";
    policy.warn_if(policy.str() == "Recycle", advice);
    spec.with_each("nodeAffinity.required.nodeSelectorTerms", scheduling::warn_of_term);
    plugins::warn_of_removed(spec);
}

/// The spec that a VolumeAttachment gives in place of a volume's name.
pub(in crate::kinds) fn validate_inline(spec: Field<'_>) {
    const CONTEXT: &str = "in the context of inline volumes";
    if let Some(modes) = spec.at("accessModes").required() {
        claim::access_modes(modes);
    }
    spec.at("csi").missing_if(spec.get("csi").is_null(), format_args!("has to be specified {CONTEXT}"));
    spec.forbids(
        &["capacity", "claimRef", "nodeAffinity", "storageClassName"],
        format_args!("may not be specified {CONTEXT}"),
    );
    let (policy, mode) = (spec.at("persistentVolumeReclaimPolicy"), spec.at("volumeMode"));
    policy.forbidden_if(policy.is_set() && policy.str() != "Retain", format_args!("may only be Retain {CONTEXT}"));
    mode.forbidden_if(
        mode.is_set() && mode.str() != "Filesystem",
        format_args!("may not specify volumeMode other than Filesystem {CONTEXT}"),
    );
    validate_source(spec);
}

/// Checks that a PersistentVolume's spec has one source, and that source.
fn validate_source(spec: Field<'_>) {
    let Some(source) = plugins::the_source(spec, SOURCES) else { return };
    plugins::validate(spec, source, None);
    spec.at("nodeAffinity")
        .missing_if(source == "local" && spec.get("nodeAffinity").is_null(), "Local volume requires node affinity");
}

fn is_root(path: &str) -> bool {
    let depth = path.split('/').fold(0_usize, |depth, part| match part {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    });
    path.starts_with('/') && depth == 0
}

fn capacity(capacity: Field<'_>) {
    capacity.required();
    if !capacity.map().keys().eq(["storage"]) {
        capacity.unsupported(&["storage"]);
    }
    for (_, amount) in capacity.entries() {
        resources::valid_quantity(amount, &amount);
        resources::positive(amount, "must be greater than zero");
    }
}

fn validate_update(spec: Field<'_>) {
    const EXPAND_SECRET: &str = "csi.controllerExpandSecretRef";
    let old = spec.old();
    let source_of = |spec: &Value| {
        let mut source = changes::without(spec, if old.at(EXPAND_SECRET).is_null() { &[EXPAND_SECRET] } else { &[] });
        source.map_mut().retain(|name, _| SOURCES.split(' ').any(|known| known == name));
        source
    };
    let detail = "spec.persistentvolumesource is immutable after creation";
    spec.at("persistentvolumesource").forbid_changes(&source_of(old), &source_of(&spec), detail);

    // The real server leaves `spec` out of these two paths.
    let [mode, affinity] = ["volumeMode", "nodeAffinity"].map(|name| (spec.at(name), spec.root().at(name)));
    if mode.0.is_changed() {
        mode.1.invalid_as(mode.0.shown(), "field is immutable");
    }
    if affinity.0.old().is_set() && !is_same_affinity(affinity.0.old(), &affinity.0) {
        affinity.1.invalid_as(affinity.0.shown(), "field is immutable, except for updating from beta label to GA");
    }
    let class = spec.at("volumeAttributesClassName");
    class.forbidden_if(class.is_null() && class.old().is_set(), "update from non-nil value to nil is forbidden");
}

/// Whether two node affinities differ in no more than deprecated labels that gave way to their successors.
fn is_same_affinity(old: &Value, new: &Value) -> bool {
    const TERMS: &str = "required.nodeSelectorTerms";
    let mut renamed = old.clone();
    for (term, new) in renamed.items_mut(TERMS).iter_mut().zip(new.at(TERMS).items()) {
        for (requirement, new) in term.items_mut("matchExpressions").iter_mut().zip(new.get("matchExpressions").items())
        {
            if new.get("key") == scheduling::successor(requirement.get("key").str()).unwrap_or_default().0 {
                requirement.copy_from(new, "key");
            }
        }
    }
    renamed == *new
}
