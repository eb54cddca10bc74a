//! Containers of the three sorts, with their ports, probes and hooks.

use std::collections::{BTreeMap, BTreeSet};

use super::{environment, is_sidecar, resources, security};
use crate::{
    Value,
    go::quote,
    kinds::volume,
    validation::{Field, names, network},
};

const HOOKS_AND_PROBES: &[&str] = &["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];
const NOT_EPHEMERAL: &str = "cannot be set for an Ephemeral Container";

/// What a container's rules need to know of the rest of its Pod.
pub(super) struct Surroundings<'a> {
    pub spec: &'a Value,
    /// The valid volumes, by name.
    pub volumes: BTreeMap<&'a str, &'a Value>,
    pub claims: &'a BTreeSet<&'a str>,
}

pub(super) fn validate_all(spec: Field<'_>, pod: &Surroundings<'_>) {
    let mut names = BTreeSet::new();
    let mut host_ports = BTreeSet::new();
    spec.requires(&["containers"]).with_each("containers", |container| {
        common(container, pod);
        claim_name(container, &mut names);
        hooks_and_probes(container, pod);
        claim_host_ports(container, &mut host_ports);
        if spec.get("hostNetwork").is_true() {
            container.with_each("ports", same_on_host);
        }
    });
    spec.with_each("initContainers", |container| {
        common(container, pod);
        claim_name(container, &mut names);
        // They run one at a time, so they do not compete for ports.
        claim_host_ports(container, &mut BTreeSet::new());
        match is_sidecar(&container) {
            true => hooks_and_probes(container, pod),
            false => {
                _ = container
                    .forbids(HOOKS_AND_PROBES, "may not be set for init containers without restartPolicy=Always")
            }
        }
    });
    let Some(ephemeral_containers) = spec.given("ephemeralContainers") else { return };
    let targets = names.clone();
    for container in ephemeral_containers.each() {
        common(container, pod);
        claim_name(container, &mut names);
        if let Some(target) = container.given("targetContainerName").filter(|target| !targets.contains(target.str())) {
            target.not_found();
        }
        container.forbids(&["ports", "resizePolicy"], NOT_EPHEMERAL).forbids(HOOKS_AND_PROBES, NOT_EPHEMERAL);
        container.at("resources").forbidden_if(!container.get("resources").is_empty(), NOT_EPHEMERAL);
        container.with_each("volumeMounts", |mount| mount.forbids(&["subPath", "subPathExpr"], NOT_EPHEMERAL));
    }
}

fn common(container: Field<'_>, pod: &Surroundings<'_>) {
    container.at("name").required_as(names::dns_label);
    container.requires(&["image"]);
    container.at("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    container.with("ports", ports);
    environment::validate(container);
    volume::validate_uses(container, &pod.volumes);
    container.at("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    resources::validate_container(container, pod);
    container.with("securityContext", |context| security::validate_container(context, pod.spec));
}

fn claim_name<'a>(container: Field<'a>, taken: &mut BTreeSet<&'a str>) {
    if !taken.insert(container.value().get("name").str()) {
        container.at("name").duplicate();
    }
}

fn ports(ports: Field<'_>) {
    let mut names = BTreeSet::new();
    for port in ports.each() {
        if let Some(name) = port.given("name").map(|name| name.must_be(network::port_name))
            && !names.insert(name.str())
            && network::port_name(name.str()).is_empty()
        {
            name.duplicate();
        }
        if let Some(number) = port.at("containerPort").required() {
            network::port_number(number);
        }
        port.with("hostPort", network::port_number);
        port.at("protocol").one_of(network::PROTOCOLS);
    }
}

fn claim_host_ports(container: Field<'_>, taken: &mut BTreeSet<String>) {
    container.with_each("ports", |port| {
        let Some(number) = port.given("hostPort") else { return };
        let binding = format!("{}/{}/{}", port.get("protocol").str(), port.get("hostIP").str(), number.int());
        if let Some(binding) = taken.replace(binding) {
            number.duplicate_as(quote(&binding));
        }
    });
}

fn same_on_host(port: Field<'_>) {
    port.with("hostPort", |number| {
        number
            .invalid_if(*number != *port.get("containerPort"), "must match `containerPort` when `hostNetwork` is true")
    });
}

fn hooks_and_probes(container: Field<'_>, pod: &Surroundings<'_>) {
    for hook in container.those_given(&["lifecycle.postStart", "lifecycle.preStop"]) {
        handler(hook, pod);
    }
    for probe in container.those_given(&["livenessProbe", "readinessProbe", "startupProbe"]) {
        handler(probe, pod);
        probe.counts(&[
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ]);
        probe.with("terminationGracePeriodSeconds", |seconds| {
            seconds.invalid_if(seconds.int() <= 0, "must be greater than 0")
        });
    }
    for threshold in container.those_given(&["livenessProbe.successThreshold", "startupProbe.successThreshold"]) {
        threshold.invalid_if(threshold.int() != 1, "must be 1");
    }
    container.with("readinessProbe.terminationGracePeriodSeconds", |seconds| {
        seconds.invalid("must not be set for readinessProbes")
    });
}

/// What a probe or a hook does. Only its first action is looked into.
fn handler(handler: Field<'_>, pod: &Surroundings<'_>) {
    let mut actions =
        ["exec", "httpGet", "tcpSocket", "grpc", "sleep"].into_iter().filter(|name| handler.get(name).is_set());
    let Some(first) = actions.next() else { return handler.missing("must specify a handler type") };
    let action = handler.at(first);
    match first {
        "exec" => _ = action.requires(&["command"]),
        "httpGet" => http_get(action),
        "sleep" => sleep(action, pod.spec.get("terminationGracePeriodSeconds").int()),
        _ => network::port_number_or_name(action.at("port")),
    }
    actions.for_each(|extra| handler.at(extra).forbidden("may not specify more than 1 handler type"));
}

fn http_get(request: Field<'_>) {
    network::port_number_or_name(request.at("port"));
    request.at("scheme").one_of(&["HTTP", "HTTPS"]);
    for header in request.get("httpHeaders").items() {
        request.at("httpHeaders").holding(header.get("name")).must_be(header_name);
    }
}

fn header_name(text: &str) -> Vec<String> {
    let has_form = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    names::faults(text, usize::MAX, has_form, || {
        let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
        names::pattern_message(rule, "[-A-Za-z0-9]+", &["X-Header-Name"])
    })
}

fn sleep(action: Field<'_>, grace_period: i64) {
    let seconds = action.get("seconds").int();
    if !(0..=grace_period).contains(&seconds) {
        let detail = format_args!("must be non-negative and less than terminationGracePeriodSeconds ({grace_period})");
        action.invalid_as(seconds, detail);
    }
}
