//! A pod spec as a whole.

use std::collections::BTreeSet;

use super::{CONTAINER_LISTS, container, environment, is_sidecar, placement, resources, security, windows};
use crate::{
    Str, Value,
    go::quote,
    kinds::{gates, volume},
    validation::{self, Field, labels, names, network, scheduling},
    verbs::Call,
};

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCHES: usize = 32;
const MAX_SEARCH_BYTES: usize = 2048;

pub(super) fn drop_gated(spec: &mut Value, call: &Call<'_>) {
    if !gates::are_closed(call) {
        return;
    }
    spec.remove("hostnameOverride");
    let images = drop_gated_volumes(spec, call);
    for list in CONTAINER_LISTS {
        for container in spec.items_mut(list) {
            if container.remove("lifecycle.stopSignal").is_set() && container.get("lifecycle").is_empty() {
                container.remove("lifecycle");
            }
            container.remove("restartPolicyRules");
            if environment::has_sources(container) {
                gates::drop_disabled(container, call, &["env.*.valueFrom.fileKeyRef"]);
            }
            if *list != "initContainers" || !is_sidecar(container) {
                container.remove("restartPolicy");
            }
            if !images.is_empty() {
                container.retain_items("volumeMounts", |mount| !images.contains(mount.get("name").str()));
            }
        }
    }
}

/// Returns the names of the image volumes, which go altogether.
fn drop_gated_volumes(spec: &mut Value, call: &Call<'_>) -> BTreeSet<Str> {
    let mut images = BTreeSet::new();
    for volume in spec.items_mut("volumes") {
        gates::drop_disabled(
            volume,
            call,
            &["projected.sources.*.clusterTrustBundle", "projected.sources.*.podCertificate"],
        );
        images.extend(volume.get("image").is_set().then(|| volume.get("name").to_str()));
    }
    if !images.is_empty() {
        spec.retain_items("volumes", |volume| volume.get("image").is_null());
    }
    images
}

/// A template has no `pod_name`.
pub(super) fn validate(spec: Field<'_>, pod_name: Option<&str>) {
    let volumes = spec.given("volumes").map(|volumes| volume::validate_all(volumes, pod_name)).unwrap_or_default();
    let claims = resources::claim_names(spec);
    container::validate_all(spec, &container::Surroundings { spec: spec.value(), volumes, claims: &claims });
    resources::validate_pod_level(spec, &claims);
    spec.at("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    spec.at("dnsPolicy").one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    spec.with("nodeSelector", labels::labels);
    security::validate_pod(spec);
    placement::validate(spec);
    dns(spec);
    spec.with_each("readinessGates", |gate| gate.at("conditionType").must_be(names::qualified_name));
    spec.with("schedulingGates", scheduling_gates);
    windows::validate_pod(spec);
    for name in spec.those_given(&["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"]) {
        name.must_be(names::dns_subdomain);
    }
    spec.with("hostname", |name| name.must_be(names::dns_label))
        .with("subdomain", |name| name.must_be(names::dns_label));
    spec.with("activeDeadlineSeconds", |seconds| seconds.between(1, i32::MAX.into()));
    spec.with_each("tolerations", scheduling::toleration);
    spec.with_each("hostAliases", |alias| {
        alias.at("ip").must_be(network::ip);
        alias.at("hostnames").all_must_be(names::dns_subdomain);
    });
    spec.with("preemptionPolicy", |policy| policy.required_one_of(&["PreemptLowerPriority", "Never"]));
    spec.with("overhead", |overhead| validation::resources::overhead(overhead, &overhead));
}

fn scheduling_gates(gates: Field<'_>) {
    let name_of = |gate: Field<'_>| quote(gate.get("name").str());
    for gate in gates.each() {
        gate.holding(gate.get("name")).must_be(names::qualified_name);
    }
    gates.repeats("name").for_each(|gate| gate.duplicate_as(name_of(gate)));
}

fn dns(spec: Field<'_>) {
    if spec.get("dnsPolicy") == "None" {
        match spec.given("dnsConfig") {
            None => spec.at("dnsConfig").missing("must provide `dnsConfig` when `dnsPolicy` is None"),
            Some(config) => {
                config.at("nameservers").needed("must provide at least one DNS nameserver when `dnsPolicy` is None");
            }
        }
    }
    let Some(config) = spec.given("dnsConfig") else { return };
    let (servers, searches) = (config.at("nameservers"), config.at("searches"));
    let too_many = servers.items().len() > MAX_NAMESERVERS;
    servers.invalid_if(too_many, format_args!("must not have more than {MAX_NAMESERVERS} nameservers"));
    servers.all_must_be(network::ip);
    let too_many = searches.items().len() > MAX_SEARCHES;
    searches.invalid_if(too_many, format_args!("must not have more than {MAX_SEARCHES} search paths"));
    searches.invalid_if(
        searches.each().map(|search| search.str().len() + 1).sum::<usize>() > MAX_SEARCH_BYTES + 1,
        format_args!("must not have more than {MAX_SEARCH_BYTES} characters (including spaces) in the search list"),
    );
    searches.all_must_be(search_path);
    config.with_each("options", |option| option.missing_if(option.get("name").is_null(), "must not be empty"));
}

/// A domain that may have underscores and a final dot, or that dot alone.
fn search_path(text: &str) -> Vec<String> {
    const LABEL: &str = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
    let domain = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| names::is_word(label.strip_prefix('_').unwrap_or(label));
    names::faults(domain, 253, text == "." || domain.split('.').all(is_label), || {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', \
                    and must start and end with an alphanumeric character";
        names::pattern_message(rule, &format!("{LABEL}(\\.{LABEL})*"), &["example.com"])
    })
}

#[cfg(test)]
mod tests {
    use crate::{Cluster, KubernetesVersion, Options, Request, Verb, value};

    #[test]
    fn a_newer_version_keeps_gated_fields_and_new_enum_values() {
        let cluster = Cluster::new(Options { version: KubernetesVersion::NEWEST, ..Options::default() });
        let variable = value!({"name": "A", "valueFrom": {"fileKeyRef": {"volumeName": "v", "path": "p", "key": "k"}}});
        let container = value!({
            "name": "c",
            "image": "i",
            "restartPolicy": "Never",
            "env": [&variable],
            "volumeMounts": [{"name": "v", "mountPath": "/v"}],
        });
        let spec = value!({
            "containers": [container],
            "hostnameOverride": "h",
            "tolerations": [{"key": "tier", "operator": "Gt", "value": "1"}],
            "volumes": [{"name": "v", "image": {"reference": "r"}}],
        });
        let request = Request::new(Verb::Create, "v1", "podtemplates").within("default");
        let template = value!({"metadata": {"name": "a"}, "template": {"spec": &spec}});
        let made = cluster.handle_now(request.sending(template)).unwrap().to_value();

        let kept = made.at("template.spec");
        for field in ["hostnameOverride", "tolerations", "volumes"] {
            assert_eq!(kept.get(field), spec.get(field));
        }
        assert_eq!(kept.get("containers").items()[0].get("env").items(), [variable]);
        assert_eq!(kept.get("containers").items()[0].get("restartPolicy"), "Never");
    }
}
