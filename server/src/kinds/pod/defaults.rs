//! The defaults of a pod spec, and those that a Pod gets but a template does not.

use super::{CONTAINER_LISTS, environment, resources};
use crate::{Value, kinds::volume, value};

pub(super) fn pod_spec(spec: &mut Value) {
    self::spec(spec);
    spec.or_set("enableServiceLinks", true);
    if spec.get("terminationGracePeriodSeconds").int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let is_on_host = spec.get("hostNetwork").is_true();
    for list in ["initContainers", "containers"] {
        for container in spec.items_mut(list) {
            if let Some(resources) = container.existing("resources") {
                resources::request_the_limits(resources);
            }
            for port in if is_on_host { container.items_mut("ports") } else { &mut [] } {
                port.or_set("hostPort", port.get("containerPort").clone());
            }
        }
    }
    resources::pod_level_defaults(spec);
}

pub(super) fn spec(spec: &mut Value) {
    spec.or_set("dnsPolicy", "ClusterFirst").or_set("restartPolicy", "Always");
    spec.or_set("schedulerName", "default-scheduler").or_set("securityContext", value!({}));
    spec.or_set("terminationGracePeriodSeconds", 30);
    // One field under two names. The newer name wins.
    spec.or_set("serviceAccountName", spec.get("serviceAccount").clone());
    spec.set("serviceAccount", spec.get("serviceAccountName").clone());
    for list in CONTAINER_LISTS {
        spec.items_mut(list).iter_mut().for_each(container);
    }
    spec.items_mut("volumes").iter_mut().for_each(volume::defaults);
}

fn container(container: &mut Value) {
    if container.get("imagePullPolicy").is_null() {
        container
            .set("imagePullPolicy", if is_latest(container.get("image").str()) { "Always" } else { "IfNotPresent" });
    }
    container.or_set("terminationMessagePath", "/dev/termination-log").or_set("terminationMessagePolicy", "File");
    for port in container.items_mut("ports") {
        port.or_set("protocol", "TCP");
    }
    if environment::has_sources(container) {
        for variable in container.items_mut("env") {
            variable.existing("valueFrom.fieldRef").map(|reference| reference.or_set("apiVersion", "v1"));
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.existing(name) else { continue };
        probe.or_set("timeoutSeconds", 1).or_set("periodSeconds", 10);
        probe.or_set("successThreshold", 1).or_set("failureThreshold", 3);
        handler(probe);
    }
    if let Some(hooks) = container.existing("lifecycle") {
        hooks.map_mut().iter_mut().for_each(|(_, hook)| handler(hook));
    }
}

fn handler(handler: &mut Value) {
    handler.existing("httpGet").map(|request| request.or_set("path", "/").or_set("scheme", "HTTP"));
    handler.existing("grpc").map(|request| request.or_set("service", ""));
}

/// Whether an image is well formed, and has the tag `latest` or neither a tag nor a digest.
fn is_latest(image: &str) -> bool {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => tag == "latest" && is_repository(name) && digest.is_none_or(is_digest),
        None => digest.is_none() && is_repository(tagged),
    }
}

fn is_repository(name: &str) -> bool {
    let is_host = |first: &str| first.contains(['.', ':']) || first.bytes().any(|byte| byte.is_ascii_uppercase());
    let (host, path) = name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("", name));
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    let is_component =
        |part: &str| part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator);
    let port = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or("", |(_, port)| port);
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))
        && port.bytes().all(|byte| byte.is_ascii_digit())
        && path.len() <= 255
        && path.split('/').all(is_component)
        && !is_hex(name, 64)
}

fn is_digest(digest: &str) -> bool {
    let lengths = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)];
    lengths.iter().any(|(algorithm, length)| digest.strip_prefix(algorithm).is_some_and(|sum| is_hex(sum, *length)))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
