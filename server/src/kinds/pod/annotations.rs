//! The annotations of a Pod that mean something to the server.

use std::{cell::LazyCell, collections::BTreeSet};

use super::{CONTAINER_LISTS, containers_in, each_container};
use crate::{
    Value,
    go::{json_fault, quote},
    kinds::volume::relative_path,
    validation::{Field, scheduling},
    value,
    verbs::Call,
};

pub(crate) const MIRROR: &str = "kubernetes.io/config.mirror";
pub(crate) const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// These two end in a container's name.
const SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const APP_ARMOR_FIELD: &str = "securityContext.appArmorProfile";
const APP_ARMOR_ADVICE: &str = "deprecated since v1.30; use the \"appArmorProfile\" field instead";

/// The profile that an annotation's text stands for, or null.
fn profile(text: &str) -> Value {
    match (text, text.strip_prefix("localhost/")) {
        ("runtime/default", _) => value!({"type": "RuntimeDefault"}),
        ("unconfined", _) => value!({"type": "Unconfined"}),
        (_, Some(name)) => value!({"type": "Localhost", "localhostProfile": name}),
        _ => Value::Null,
    }
}

fn for_container<'a>(annotations: &'a Value, prefix: &str, container: &Value) -> &'a Value {
    annotations.get(&format!("{prefix}{}", container.get("name").str()))
}

/// Gives a new Pod's containers the AppArmor profiles that only annotations name.
pub(super) fn copy_app_armor_to_fields(pod: &mut Value, call: &Call<'_>) {
    let (annotations, of_pod) = (pod.at("metadata.annotations").clone(), pod.get("spec").at(APP_ARMOR_FIELD).clone());
    if !annotations.map().keys().any(|key| key.starts_with(APP_ARMOR)) || pod.at("spec.os.name") == "windows" {
        return;
    }
    for list in CONTAINER_LISTS {
        for container in pod.at_mut("spec").items_mut(list) {
            let named = profile(for_container(&annotations, APP_ARMOR, container).str());
            let is_usable =
                named.get("localhostProfile").as_str().is_none_or(|name| !name.is_empty() && name.trim() == name);
            if named.is_set() && is_usable && named != of_pod && container.at(APP_ARMOR_FIELD).is_null() {
                call.warn(format!(
                    "metadata.annotations[{APP_ARMOR}{}]: {APP_ARMOR_ADVICE}",
                    container.get("name").str()
                ));
                container.set(APP_ARMOR_FIELD, named);
            }
        }
    }
}

pub(super) fn validate(annotations: Field<'_>, spec: &Value) {
    let names =
        LazyCell::new(|| containers_in(spec).map(|container| container.get("name").str()).collect::<BTreeSet<_>>());
    for (key, text) in annotations.entries() {
        match key.as_str() {
            MIRROR if spec.get("nodeName").is_null() => {
                text.invalid("must set spec.nodeName if mirror pod annotation is set")
            }
            DELETION_COST => _ = text.invalid_if(!is_cost(text.str()), "must be a 32bit integer"),
            TOLERATIONS if !text.is_empty() => tolerations(annotations, text.str()),
            _ if key == POD_SECCOMP || key.starts_with(SECCOMP) => seccomp(annotations.child(key)),
            _ => {}
        }
        if let Some(container) = key.strip_prefix(APP_ARMOR) {
            text.holding(&container.into()).invalid_if(!names.contains(container), "container not found");
            let is_known = text.is_empty() || profile(text.str()).is_set();
            text.invalid_if(!is_known, format_args!("invalid AppArmor profile name: {}", quote(text.str())));
        }
    }
}

fn is_cost(text: &str) -> bool {
    text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok())
}

fn tolerations(annotations: Field<'_>, text: &str) {
    match serde_json::from_str::<Value>(text) {
        Ok(list) => annotations.child(TOLERATIONS).holding(&list).each().for_each(scheduling::toleration),
        Err(error) => annotations.invalid_as(quote(TOLERATIONS), json_fault(text.as_bytes(), &error)),
    }
}

fn seccomp(text: Field<'_>) {
    let named = profile(text.str());
    text.invalid_if(named.is_null() && text.str() != "docker/default", "must be a valid seccomp profile");
    text.holding(named.get("localhostProfile")).may_be(relative_path);
}

/// Where a Pod or a template names a profile both by annotation and by field, the two must agree.
pub(super) fn agree_with_fields(pod: Field<'_>) {
    let annotations = pod.value().at("metadata.annotations");
    if !annotations.map().keys().any(|key| key.contains(".security.")) {
        return;
    }
    let spec = pod.at("spec");
    agree("seccomp", annotations.get(POD_SECCOMP), spec.at("securityContext.seccompProfile"));
    each_container(spec, |container| {
        agree(
            "seccomp",
            for_container(annotations, SECCOMP, &container),
            container.at("securityContext.seccompProfile"),
        );
        let own = container.at(APP_ARMOR_FIELD);
        let effective = own.present().unwrap_or(own.holding(spec.value().at(APP_ARMOR_FIELD)));
        if spec.value().at("os.name") != "windows" {
            agree("apparmor", for_container(annotations, APP_ARMOR, &container), effective);
        }
    });
}

fn agree(subject: &str, text: &Value, field: Field<'_>) {
    let named = profile(if subject == "seccomp" && text == "docker/default" { "runtime/default" } else { text.str() });
    let differing = [("type", "type"), ("localhostProfile", "profile")]
        .into_iter()
        .find(|(key, _)| named.get(key) != field.get(key));
    if let Some((key, noun)) = differing.filter(|_| text.is_set() && field.is_set()) {
        field.at(key).forbidden(format_args!("{subject} {noun} in annotation and field must match"));
    }
}

/// The annotations that a Pod keeps for life.
pub(super) fn validate_update(pod: Field<'_>) {
    let annotations = pod.at("metadata.annotations");
    for (key, old, new) in annotations.old().map().join(annotations.map()) {
        let noun = match key.as_str() {
            _ if old == new => continue,
            MIRROR => "mirror pod annotation",
            _ if key.starts_with(APP_ARMOR) => "AppArmor annotations",
            _ => continue,
        };
        let verb = if old.is_some() { "remove or update" } else { "add" };
        annotations.key(key).forbidden(format_args!("may not {verb} {noun}"));
    }
}

pub(super) fn warn(annotations: Field<'_>, spec: &Value) {
    let is_dead = |text: Field<'_>, since, field| {
        text.warn(format_args!("non-functional in {since}+; use the \"{field}\" field instead"))
    };

    for (key, text) in annotations.entries() {
        match key.as_str() {
            "scheduler.alpha.kubernetes.io/critical-pod" => is_dead(text, "v1.16", "priorityClassName"),
            "security.alpha.kubernetes.io/sysctls" | "security.alpha.kubernetes.io/unsafe-sysctls" => {
                is_dead(text, "v1.11", "sysctls")
            }
            POD_SECCOMP if spec.at("securityContext.seccompProfile").is_null() => {
                is_dead(text, "v1.27", "seccompProfile")
            }
            _ => {}
        }
    }
    if !annotations.map().keys().any(|key| key.starts_with("container.")) {
        return;
    }
    for container in containers_in(spec) {
        let about = |prefix: &str| annotations.key(&format!("{prefix}{}", container.get("name").str())).present();
        if let Some(text) = about(SECCOMP).filter(|_| container.at("securityContext.seccompProfile").is_null()) {
            is_dead(text, "v1.27", "seccompProfile");
        }
        if [container, spec].iter().all(|holder| holder.at(APP_ARMOR_FIELD).is_null())
            && let Some(text) = about(APP_ARMOR)
        {
            text.warn(APP_ARMOR_ADVICE);
        }
    }
}
