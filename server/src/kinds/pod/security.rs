//! The security contexts of Pods and containers, and the host's namespaces.

use std::collections::BTreeSet;

use super::{each_container, windows};
use crate::{
    Value,
    kinds::{gates, volume::relative_path},
    validation::{Field, names},
};

const MAX_PROFILE_BYTES: usize = 4095;
/// The sysctls of the IPC namespace, besides those under `fs.mqueue`.
const IPC_SYSCTLS: &[&str] = &[
    "kernel.msg",
    "kernel.msgmax",
    "kernel.msgmnb",
    "kernel.msgmni",
    "kernel.sem",
    "kernel.shm",
    "kernel.shm_rmid_forced",
    "kernel.shmall",
    "kernel.shmmax",
    "kernel.shmmni",
];

pub(super) fn validate_pod(spec: Field<'_>) {
    if let Some(context) = spec.at("securityContext").non_empty() {
        common(context);
        context.with("fsGroup", id).with_each("supplementalGroups", id);
        context.with("sysctls", |given| sysctls(given, &spec));
        context.with("fsGroupChangePolicy", Field::enumerated).with("supplementalGroupsPolicy", Field::enumerated);
        context.with("seLinuxChangePolicy", |policy| {
            match gates::are_closed(policy.call()) && policy.old().is_null() {
                true => policy.one_of(&["Recursive"]),
                false => policy.one_of(&["MountOption", "Recursive"]),
            }
        });
    }
    if spec.get("shareProcessNamespace").is_true() && spec.get("hostPID").is_true() {
        spec.aliased("shareProcessNamespace", "securityContext.shareProcessNamespace")
            .invalid("ShareProcessNamespace and HostPID cannot both be enabled");
    }
    if has_user_namespace(&spec) {
        const WHEN: &str = "when `hostUsers` is false";
        for (name, blamed) in [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
            spec.at(blamed).forbidden_if(spec.get(name).is_true(), WHEN);
        }
        each_container(spec, |container| container.forbids(&["volumeDevices"], WHEN));
    }
}

pub(super) fn validate_container(context: Field<'_>, spec: &Value) {
    common(context);
    context.with("procMount", |mount| {
        let is_exposed = mount.enumerated().str() == "Unmasked" && !has_user_namespace(spec);
        mount.invalid_if(is_exposed, "`hostUsers` must be false to use `Unmasked`")
    });
    if context.get("allowPrivilegeEscalation").as_bool() == Some(false) {
        let refuse_if = |is_wrong, what| {
            context.invalid_if(is_wrong, format_args!("cannot set `allowPrivilegeEscalation` to false and {what}"))
        };
        refuse_if(context.get("privileged").is_true(), "`privileged` to true");
        refuse_if(context.value().at("capabilities.add").contains("CAP_SYS_ADMIN"), "`capabilities.Add` CAP_SYS_ADMIN");
    }
}

fn has_user_namespace(spec: &Value) -> bool {
    spec.get("hostUsers").as_bool() == Some(false)
}

fn common(context: Field<'_>) {
    context.with("runAsUser", id).with("runAsGroup", id);
    context.with("seccompProfile", seccomp).with("appArmorProfile", app_armor).with("windowsOptions", windows::options);
}

/// A user's or a group's number.
pub(super) fn id(number: Field<'_>) {
    number.between(0, i32::MAX.into());
}

fn profile_type<'a>(profile: Field<'a>, name: &str) -> &'a str {
    let given = profile.at("type").needed(format_args!("type is required when {name} is set"));
    given.map_or("", |given| given.one_of(&["Localhost", "RuntimeDefault", "Unconfined"]).str())
}

fn seccomp(profile: Field<'_>) {
    let file = profile.at("localhostProfile");
    match (profile_type(profile, "seccompProfile"), file.is_set()) {
        ("Localhost", true) => _ = file.must_be(relative_path),
        ("Localhost", false) => file.missing("must be set when seccomp type is Localhost"),
        (_, true) => file.invalid_as(profile.shown(), "can only be set when seccomp type is Localhost"),
        _ => {}
    }
}

fn app_armor(profile: Field<'_>) {
    let name = profile.at("localhostProfile");
    match profile_type(profile, "appArmorProfile") {
        "Localhost" if name.str().trim() != name.str() => name.invalid("must not be padded with whitespace"),
        "Localhost" => _ = name.max_bytes(MAX_PROFILE_BYTES).needed("must be set when AppArmor type is Localhost"),
        "RuntimeDefault" | "Unconfined" if name.is_set() => {
            name.invalid("can only be set when AppArmor type is Localhost")
        }
        _ => {}
    }
}

fn sysctls(sysctls: Field<'_>, spec: &Value) {
    const WORD: &str = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
    let mut seen = BTreeSet::new();
    for name in sysctls.each().filter_map(|sysctl| sysctl.at("name").required()) {
        if name.str().len() > 253 || !name.str().split(['.', '/']).all(names::is_word) {
            name.invalid(format_args!("must have at most 253 characters and match regex ^({WORD}[\\./])*{WORD}$"));
        } else if !seen.insert(name.str()) {
            name.duplicate();
        }
        let namespace = match name.str().replace('/', ".") {
            dotted if dotted.starts_with("net.") => "hostNetwork",
            dotted if dotted.starts_with("fs.mqueue.") || IPC_SYSCTLS.contains(&dotted.as_str()) => "hostIPC",
            _ => continue,
        };
        name.invalid_if(spec.get(namespace).is_true(), format_args!("may not be specified when '{namespace}' is true"));
    }
}
