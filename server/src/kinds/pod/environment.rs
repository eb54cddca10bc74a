//! A container's environment, and the downward API, which volumes use too.

use crate::{
    Value,
    go::quote,
    quantity::Quantity,
    validation::{Field, names, resources::HUGE_PAGES},
};

const SOURCES: &[&str] = &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
const ONE_SOURCE: &str = "may not have more than one field specified at a time";

const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
/// Fields that the downward API knows of, beyond those that a variable can hold.
const OTHER_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "spec.restartPolicy", "spec.schedulerName", "status.phase"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &str = "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei";

/// Whether any variable has a `valueFrom`. Where none has, a long list need not be edited, and so stays shared.
pub(super) fn has_sources(container: &Value) -> bool {
    container.get("env").items().iter().any(|variable| variable.get("valueFrom").is_set())
}

pub(super) fn validate(container: Field<'_>) {
    container.with_each("env", |variable| {
        variable.at("name").required_as(variable_name);
        variable.with("valueFrom", |source| value_source(source, variable.get("value").is_set()));
    });
    container.with_each("envFrom", |source| {
        source.with("prefix", |prefix| prefix.must_be(variable_name));
        let references = source.those_given(&["configMapRef", "secretRef"]);
        match references.inspect(|reference| _ = reference.at("name").required_as(prefix_of_name)).count() {
            0 => container.at("envFrom").invalid_as("\"\"", "must specify one of: `configMapRef` or `secretRef`"),
            1 => {}
            _ => container.at("envFrom").invalid_as("\"\"", ONE_SOURCE),
        }
    });
}

fn variable_name(text: &str) -> Vec<String> {
    names::unless(
        text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        "a valid environment variable name must consist only of printable ASCII characters other than '='",
    )
}

/// Here the real server lets a name end in a dash, as it does a `generateName`.
fn prefix_of_name(text: &str) -> Vec<String> {
    match text.strip_suffix('-').filter(|stem| !stem.is_empty()) {
        Some(stem) => names::dns_subdomain(&format!("{stem}a")),
        None => names::dns_subdomain(text),
    }
}

fn value_source(source: Field<'_>, has_value: bool) {
    source.with("fieldRef", |reference| downward_field(reference, VARIABLE_FIELDS));
    source.with("resourceFieldRef", downward_resource);
    for reference in source.those_given(&["configMapKeyRef", "secretKeyRef"]) {
        reference.at("name").must_be(names::dns_subdomain);
        reference.at("key").required_as(names::config_key);
    }
    let fault = match source.those_given(SOURCES).count() {
        0 => "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
        _ if has_value => "may not be specified when `value` is not empty",
        1 => return,
        _ => ONE_SOURCE,
    };
    source.invalid_as("\"\"", fault);
}

/// An `ObjectFieldSelector`. Besides the `supported` fields, it can name one label or annotation.
pub(in crate::kinds) fn downward_field(reference: Field<'_>, supported: &[&str]) {
    let Some(path) = reference.at("fieldPath").required() else { return };
    let unknown = |why: &str, what: &str| path.invalid(format_args!("error converting fieldPath: {why}: {what}"));
    let version = reference.get("apiVersion").str();
    let subscript = path.str().strip_suffix("']").and_then(|rest| rest.split_once("['"));
    let key_faults = match (subscript, path.str()) {
        _ if version != "v1" => return unknown("unsupported pod version", version),
        (Some(("metadata.labels", key)), _) => names::qualified_name(key),
        (Some(("metadata.annotations", key)), _) => names::qualified_name(&key.to_lowercase()),
        (Some(_), whole) => return unknown("field label does not support subscript", whole),
        (None, "spec.host") if supported.contains(&"spec.nodeName") => return,
        (None, name) if name == "spec.host" || VARIABLE_FIELDS.contains(&name) || OTHER_FIELDS.contains(&name) => {
            path.one_of(supported);
            return;
        }
        (None, name) => return unknown("field label not supported", name),
    };
    key_faults.iter().for_each(|fault| reference.invalid_as(quote(subscript.unwrap_or_default().1), fault));
}

/// A `ResourceFieldSelector`.
pub(in crate::kinds) fn downward_resource(reference: Field<'_>) {
    let Some(resource) = reference.at("resource").required() else { return };
    let name = resource.str().strip_prefix("limits.").or(resource.str().strip_prefix("requests."));
    let (noun, divisors) = match name.unwrap_or_default() {
        "cpu" => ("cpu", "1m and 1"),
        "memory" => ("memory", BYTE_DIVISORS),
        "ephemeral-storage" => ("local ephemeral storage", BYTE_DIVISORS),
        name if name.starts_with(HUGE_PAGES) => ("hugepages", BYTE_DIVISORS),
        _ => return resource.unsupported(RESOURCES),
    };
    let divisor = reference.at("divisor");
    if !Quantity::of(&divisor).is_zero() && !divisors.split([',', ' ']).any(|allowed| allowed == divisor.str()) {
        let detail = format_args!("only divisor's values {divisors} are supported with the {noun} resource");
        divisor.invalid_as(quote(resource.str()), detail);
    }
}
