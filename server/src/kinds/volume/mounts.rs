//! How a container uses its Pod's volumes.

use std::collections::{BTreeMap, BTreeSet};

use super::{no_backsteps, relative_path};
use crate::{Value, validation::Field};

/// Checks a container's mounts and devices against the valid volumes.
pub(in crate::kinds) fn validate_uses(container: Field<'_>, volumes: &BTreeMap<&str, &Value>) {
    container.with("volumeMounts", |given| mounts(given, &container, volumes));
    container.with("volumeDevices", |given| devices(given, &container, volumes));
}

fn values<'a>(list: &'a Value, key: &str) -> BTreeSet<&'a str> {
    list.items().iter().map(|item| item.get(key).str()).collect()
}

fn mounts(mounts: Field<'_>, container: &Value, volumes: &BTreeMap<&str, &Value>) {
    let [device_names, device_paths] = ["name", "devicePath"].map(|key| values(container.get("volumeDevices"), key));
    let mut paths = BTreeSet::new();
    for mount in mounts.each() {
        let (name, path) = (mount.requires(&["name", "mountPath"]).at("name"), mount.at("mountPath"));
        if !volumes.contains_key(name.str()) {
            name.not_found();
        }
        path.invalid_if(!paths.insert(path.str()), "must be unique");
        name.invalid_if(device_names.contains(name.str()), "must not already exist in volumeDevices");
        path.invalid_if(device_paths.contains(path.str()), "must not already exist as a path in volumeDevices");
        mount.with("subPathExpr", |given| {
            given.invalid_if(mount.get("subPath").is_set(), "subPathExpr and subPath are mutually exclusive")
        });
        // The real server leaves the index out of these paths.
        options(mounts.holding(mount.value()), container);
    }
}

fn options(mount: Field<'_>, container: &Value) {
    mount.with("subPath", |path| path.must_be(relative_path)).with("subPathExpr", |path| path.must_be(relative_path));
    mount.with("mountPropagation", |mode| {
        mode.one_of(&["Bidirectional", "HostToContainer", "None"]).forbidden_if(
            mode.str() == "Bidirectional" && !container.at("securityContext.privileged").is_true(),
            "Bidirectional mount propagation is available only to privileged containers",
        )
    });
    if let Some(mode) = mount.given("recursiveReadOnly")
        && matches!(mode.one_of(&["Disabled", "Enabled", "IfPossible"]).str(), "Enabled" | "IfPossible")
    {
        let propagates = mount.get("mountPropagation").as_str().is_some_and(|given| given != "None");
        mode.forbidden_if(mount.get("readOnly").is_null(), "may only be specified when readOnly is true");
        mode.forbidden_if(propagates, "may only be specified when mountPropagation is None or not specified");
    }
}

fn devices(devices: Field<'_>, container: &Value, volumes: &BTreeMap<&str, &Value>) {
    let [mount_names, mount_paths] = ["name", "mountPath"].map(|key| values(container.get("volumeMounts"), key));
    let (mut names, mut paths) = (BTreeSet::new(), BTreeSet::new());
    for device in devices.each() {
        let (name, path) = (device.requires(&["name", "devicePath"]).at("name"), device.at("devicePath"));
        name.invalid_if(!names.insert(name.str()), "must be unique");
        match volumes.get(name.str()) {
            None => name.not_found(),
            Some(volume) if volume.get("persistentVolumeClaim").is_set() || volume.get("ephemeral").is_set() => {}
            Some(_) => {
                name.invalid("can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
            }
        }
        path.invalid_if(!paths.insert(path.str()), "must be unique");
        path.invalid_if(!no_backsteps(path.str()).is_empty(), "can not contain backsteps ('..')");
        name.invalid_if(mount_names.contains(name.str()), "must not already exist in volumeMounts");
        path.invalid_if(mount_paths.contains(path.str()), "must not already exist as a path in volumeMounts");
    }
}
