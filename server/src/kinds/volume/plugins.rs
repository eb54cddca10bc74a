//! The storage systems that both a Pod's volume and a PersistentVolume can name.

use super::no_backsteps;
use crate::{
    Value,
    go::quote,
    validation::{Field, names},
};

/// The fields that each plugin cannot do without.
const REQUIRED: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("csi", &["driver"]),
    ("flexVolume", &["driver"]),
    ("gcePersistentDisk", &["pdName"]),
    ("glusterfs", &["endpoints", "path"]),
    ("hostPath", &["path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("local", &["path"]),
    ("nfs", &["server", "path"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];
const HOST_PATH_TYPES: &[&str] =
    &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
const CSI_SECRETS: &[&str] =
    &["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];

pub(super) fn defaults(name: &str, source: &mut Value) {
    match name {
        "azureDisk" => source
            .or_set("cachingMode", "ReadWrite")
            .or_set("fsType", "ext4")
            .or_set("readOnly", false)
            .or_set("kind", "Shared"),
        "hostPath" => source.or_set("type", ""),
        "iscsi" => source.or_set("iscsiInterface", "default"),
        "rbd" => source.or_set("pool", "rbd").or_set("user", "admin").or_set("keyring", "/etc/ceph/keyring"),
        "scaleIO" => source.or_set("storageMode", "ThinProvisioned").or_set("fsType", "xfs"),
        _ => source,
    };
}

/// Wants one of the `sources`, which are separated by spaces, and returns the first that is there.
pub(super) fn the_source(volume: Field<'_>, sources: &'static str) -> Option<&'static str> {
    // A Pod's volume has its name and one source as a rule, and then the search can stop at that.
    let most = volume.map().len() - usize::from(volume.get("name").is_set());
    let mut given = sources.split(' ').filter(|name| volume.get(name).is_set()).take(most);
    let first = given.next();
    volume.missing_if(first.is_none(), "must specify a volume type");
    for extra in given {
        let blamed = match extra {
            // The real server lets a PersistentVolume have this one besides another.
            "flexVolume" if volume.get("name").is_null() => {
                volume.at(extra).requires(&["driver"]);
                continue;
            }
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            _ => extra,
        };
        volume.at(blamed).forbidden("may not specify more than 1 volume type");
    }
    first
}

/// Checks the source `name` of a Pod's volume, which has an `inline_name`, or of a PersistentVolume's spec.
pub(super) fn validate(volume: Field<'_>, name: &'static str, inline_name: Option<&str>) {
    let source = volume.aliased(name, if name == "gcePersistentDisk" { "persistentDisk" } else { name });
    let is_inline = inline_name.is_some();
    source.requires(REQUIRED.iter().find(|(plugin, _)| *plugin == name).map_or(&[], |(_, fields)| fields));
    let secret_fields: &[&str] = if is_inline { &["name"] } else { &["name", "namespace"] };
    match name {
        "awsElasticBlockStore" | "gcePersistentDisk" => _ = source.with("partition", |number| number.between(1, 255)),
        "azureDisk" => azure_disk(source),
        "azureFile" => _ = source.with("secretNamespace", Field::required),
        "cinder" => _ = source.with("secretRef", |secret| secret.requires(secret_fields)),
        "csi" => csi(source, is_inline),
        "fc" => fibre_channel(source),
        "flexVolume" => flex_options(source.at("options")),
        "flocker" => flocker(source),
        "glusterfs" => _ = source.with("endpointsNamespace", endpoints_namespace),
        "hostPath" | "local" => {
            source.at("path").must_be(no_backsteps);
            source.with("type", |sort| sort.one_of(HOST_PATH_TYPES));
        }
        "iscsi" => iscsi(volume, inline_name),
        "nfs" => _ = source.at("path").must_be(|path| names::unless(path.starts_with('/'), "must be an absolute path")),
        "quobyte" => quobyte(source),
        "storageos" => {
            source.at("volumeName").non_empty().map(|name| name.must_be(names::dns_label));
            source.at("volumeNamespace").may_be(names::dns_label);
            source.with("secretRef", |secret| secret.requires(secret_fields));
        }
        _ => {}
    }
}

fn azure_disk(source: Field<'_>) {
    source.with("cachingMode", Field::enumerated).with("kind", Field::enumerated);
    let (start, form) = match source.get("kind").str() {
        "Managed" => {
            ("/subscriptions/", "{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}")
        }
        _ => ("https://", "{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    if !source.get("diskURI").str().starts_with(start) {
        source.at("diskURI").unsupported(&[&format!("{start}{form}")]);
    }
}

fn csi(source: Field<'_>, is_inline: bool) {
    let driver = source.at("driver").max_bytes(63);
    names::dns_subdomain(&driver.str().to_lowercase()).iter().for_each(|fault| driver.invalid(fault));
    if is_inline {
        // The real server leaves the reference out of the path of a malformed name.
        source.with("nodePublishSecretRef", |secret| {
            source.holding(secret.requires(&["name"]).value()).at("name").may_be(names::dns_subdomain)
        });
        return;
    }
    source.requires(&["volumeHandle"]);
    for secret in source.those_given(CSI_SECRETS) {
        secret.at("name").required_as(names::dns_subdomain);
        secret.at("namespace").required_as(names::dns_label);
    }
}

fn fibre_channel(source: Field<'_>) {
    let (targets, has_ids) = (source.at("targetWWNs"), source.get("wwids").is_set());
    targets.missing_if(targets.is_null() && !has_ids, "must specify either targetWWNs or wwids, but not both");
    targets.invalid_if(targets.is_set() && has_ids, "targetWWNs and wwids can not be specified simultaneously");
    if targets.is_set() {
        source
            .at("lun")
            .missing_if(source.get("lun").is_null(), "lun is required if targetWWNs is specified")
            .between(0, 255);
    }
}

fn flex_options(options: Field<'_>) {
    for key in options.map().keys() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            options.key(key).invalid_as(quote(key), "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn flocker(source: Field<'_>) {
    match source.those_given(&["datasetName", "datasetUUID"]).count() {
        0 => source.missing("one of datasetName and datasetUUID is required"),
        1 => {}
        _ => source.invalid_as("\"resource\"", "datasetName and datasetUUID can not be specified simultaneously"),
    }
    source.with("datasetName", |name| name.invalid_if(name.str().contains('/'), "must not contain '/'"));
}

fn endpoints_namespace(name: Field<'_>) {
    match name.str() {
        "" => name.invalid("if the endpointnamespace is set, it must be a valid namespace name"),
        _ => _ = name.must_be(names::dns_label),
    }
}

fn iscsi(volume: Field<'_>, inline_name: Option<&str>) {
    let source = volume.at("iscsi");
    let names = [source.at("iqn").non_empty(), source.aliased("initiatorName", "initiatorname").present()];
    for name in names.into_iter().flatten() {
        let has_sort = ["iqn", "eui", "naa"].iter().any(|start| name.str().starts_with(start));
        let hint = if inline_name.is_some() && !has_sort { " starting with iqn, eui, or naa" } else { "" };
        name.invalid_if(!is_iscsi_name(name.str()), format_args!("must be valid format{hint}"));
    }
    source.at("lun").between(0, 255);
    let uses_chap = source.get("chapAuthDiscovery").is_true() || source.get("chapAuthSession").is_true();
    source.at("secretRef").missing_if(uses_chap && source.get("secretRef").is_null(), "");
    let (name, blamed) = match inline_name {
        Some(name) => (name, volume.at("name")),
        None => ("", source.aliased("targetPortal", "targetportal")),
    };
    blamed.invalid_if(
        source.get("initiatorName").is_set() && name.len() + 1 + source.get("targetPortal").str().len() > 64,
        "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.",
    );
    source.given("secretRef").filter(|_| inline_name.is_none()).map(|secret| secret.requires(&["name"]));
}

/// `iqn.2001-04.com.example:disk`, or `eui.` or `naa.` and a fixed number of letters and digits.
fn is_iscsi_name(text: &str) -> bool {
    let is_serial = |rest: &str, length| rest.len() == length && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match text.split_at_checked(4) {
        Some(("eui.", rest)) => is_serial(rest, 16),
        Some(("naa.", rest)) => is_serial(rest, 32),
        Some(("iqn.", rest)) => {
            let shape: String =
                rest.chars().take(8).map(|sign| if sign.is_ascii_digit() { '0' } else { sign }).collect();
            let is_reserved = |sign: char| sign.is_whitespace() || ",;*&$|".contains(sign);
            shape == "0000-00."
                && rest[8..].split_once(':').is_some_and(|(authority, name)| {
                    let is_plain = authority.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
                    is_plain && !authority.is_empty() && !name.is_empty() && !name.contains(is_reserved)
                })
        }
        _ => false,
    }
}

fn quobyte(source: Field<'_>) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    let Some(registry) = source.at("registry").needed(PAIRS) else { return };
    if source.get("tenant").str().len() > 64 {
        return source.at("tenant").missing("must be a UUID and may not exceed a length of 64 characters");
    }
    let is_pair =
        |pair: &str| pair.rsplit_once(':').is_some_and(|(host, _)| !host.contains(':') || host.ends_with(']'));
    registry.invalid_if(!registry.str().split(',').all(is_pair), PAIRS);
}

/// Warns of a plugin that no longer works.
pub(super) fn warn_of_removed(volume: Field<'_>) {
    let is_inline = volume.get("name").is_set();
    for name in volume.map().keys() {
        let (deprecated, gone) = match name.as_str() {
            "cephfs" | "rbd" => (28, 31),
            "flocker" | "quobyte" if is_inline => (22, 25),
            "gitRepo" => return volume.at("gitRepo").warn("deprecated in v1.11, and disabled by default in v1.33+"),
            "glusterfs" => (25, 26),
            "photonPersistentDisk" => (11, 16),
            "scaleIO" => (16, 22),
            "storageos" => (22, 25),
            _ => continue,
        };
        let blamed = volume.child(if name == "storageos" { "storageOS" } else { name });
        blamed.warn(format_args!("deprecated in v1.{deprecated}, non-functional in v1.{gone}+"));
    }
}
