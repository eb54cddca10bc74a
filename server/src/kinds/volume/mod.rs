//! Storage: a Pod's volumes, PersistentVolumeClaims and PersistentVolumes.

pub(super) mod claim;
mod files;
mod mounts;
pub(super) mod persistent;
mod plugins;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use mounts::validate_uses;

use crate::{
    Value,
    go::quote,
    quantity::Quantity,
    validation::{Field, labels, names},
    value,
};

/// The sources of a Pod's volume. Of several, the first in this order counts.
const SOURCES: &str = "emptyDir hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs iscsi glusterfs \
    flocker persistentVolumeClaim rbd cinder cephfs quobyte downwardAPI fc flexVolume configMap azureFile \
    vsphereVolume photonPersistentDisk portworxVolume azureDisk storageos projected scaleIO csi ephemeral image";

/// Takes one of a Pod's volumes.
pub(super) fn defaults(volume: &mut Value) {
    if volume.map().keys().all(|key| key == "name") {
        volume.set("emptyDir", value!({}));
    }
    for (name, source) in volume.map_mut().iter_mut() {
        match name.as_str() {
            "configMap" | "downwardAPI" | "projected" | "secret" => files::defaults(source),
            "ephemeral" => _ = source.existing("volumeClaimTemplate").map(claim::defaults),
            _ => plugins::defaults(name, source),
        }
    }
}

/// Checks a Pod's volumes, and returns the valid ones by name. A template has no `pod_name`.
pub(super) fn validate_all<'a>(volumes: Field<'a>, pod_name: Option<&str>) -> BTreeMap<&'a str, &'a Value> {
    let claim_for = |volume: &Value| {
        let pod_name = pod_name.filter(|name| !name.is_empty() && volume.get("ephemeral").is_set())?;
        Some(format!("{pod_name}-{}", volume.get("name").str()))
    };
    let generated: BTreeSet<String> = volumes.items().iter().filter_map(claim_for).collect();
    let mut valid = BTreeMap::new();
    for volume in volumes.each() {
        let (faults_before, name) = (volume.fault_count(), volume.at("name"));
        if let Some(source) = plugins::the_source(volume, SOURCES) {
            validate_source(volume, source);
        }
        if let Some(claim) = claim_for(&volume).filter(|_| !name.is_empty()) {
            for fault in names::dns_subdomain(&claim) {
                name.invalid(format_args!("PVC name {}: {fault}", quote(&claim)));
            }
        }
        if valid.contains_key(name.required_as(names::dns_label).str()) {
            name.duplicate();
        }
        if volume.fault_count() == faults_before {
            valid.insert(name.str(), volume.value());
        }
        volume.with("persistentVolumeClaim.claimName", |claim| {
            let detail = "must not reference a PVC that gets created for an ephemeral volume";
            claim.invalid_if(generated.contains(claim.str()), detail)
        });
    }
    valid
}

fn validate_source(volume: Field<'_>, name: &'static str) {
    let source = volume.at(name);
    match name {
        "emptyDir" => {
            let limit = source.at("sizeLimit");
            limit.forbidden_if(Quantity::of(&limit).is_negative(), "SizeLimit field must be a valid resource quantity");
        }
        "configMap" => files::keyed(source.requires(&["name"])),
        "secret" => files::keyed(source.requires(&["secretName"])),
        "downwardAPI" => files::downward(source),
        "projected" => files::projected(source),
        "gitRepo" => _ = source.requires(&["repository"]).at("directory").must_be(relative_path),
        "persistentVolumeClaim" => _ = source.requires(&["claimName"]),
        "ephemeral" => _ = source.at("volumeClaimTemplate").required().map(claim_template),
        _ => plugins::validate(volume, name, Some(volume.get("name").str())),
    }
}

fn claim_template(template: Field<'_>) {
    let metadata = template.at("metadata");
    metadata.with("annotations", labels::annotations).with("labels", labels::labels);
    for name in metadata.map().keys().filter(|name| *name != "labels" && *name != "annotations") {
        metadata.child(name).forbidden_if(metadata.get(name).is_set(), "cannot be set");
    }
    claim::validate_spec(template.at("spec"));
}

/// Takes one of a Pod's volumes.
pub(super) fn warn(volume: Field<'_>) {
    plugins::warn_of_removed(volume);
    files::warn_of_overlaps(volume);
    volume.with("ephemeral.volumeClaimTemplate.spec", claim::warn_of_spec);
}

fn no_backsteps(path: &str) -> Vec<String> {
    names::unless(path.split('/').all(|part| part != ".."), "must not contain '..'")
}

/// A path that stays below where it starts.
pub(super) fn relative_path(path: &str) -> Vec<String> {
    [names::unless(!path.starts_with('/'), "must be a relative path"), no_backsteps(path)].concat()
}
