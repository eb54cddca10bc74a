//! The two webhook configurations, as objects, and the ways to match requests that policies share with them.

use super::{Cell, Column, Generation, Rules, admission_policy};
use crate::{
    Value,
    go::quote,
    validation::{Field, labels, names},
    value,
};

const URL_FORM: &str = "; desired format: https://host[/path]";

pub(super) const VALIDATING: Rules = Rules {
    qualified_finalizers: false,
    update_needs_version: true,
    generation: Generation::Tracks(&["webhooks"]),
    defaults: |configuration| configuration.items_mut("webhooks").iter_mut().for_each(defaults),
    validate: |configuration| configuration.at("webhooks").unique_by("name").each().for_each(validate),
    columns: &[Column::NAME, Column::integer("Webhooks", Cell::Length("webhooks")), Column::AGE],
    ..Rules::PLAIN
};

pub(super) static MUTATING: Rules = Rules {
    defaults: |configuration| {
        configuration
            .items_mut("webhooks")
            .iter_mut()
            .for_each(|hook| defaults(hook.or_set("reinvocationPolicy", "Never")))
    },
    ..VALIDATING
};

fn defaults(hook: &mut Value) {
    match_defaults(hook.or_set("failurePolicy", "Fail").or_set("timeoutSeconds", 10), &["rules"]);
    hook.existing("clientConfig.service").map(|service| service.or_set("port", 443));
}

/// For a webhook or a policy's `MatchResources`, with the paths of its lists of rules.
pub(super) fn match_defaults(matcher: &mut Value, lists: &[&str]) {
    matcher
        .or_set("matchPolicy", "Equivalent")
        .or_set("namespaceSelector", value!({}))
        .or_set("objectSelector", value!({}));
    for list in lists {
        matcher.items_mut(list).iter_mut().for_each(|rule| _ = rule.or_set("scope", "*"));
    }
}

fn validate(hook: Field<'_>) {
    let name = hook.at("name").required_as(names::dns_subdomain);
    let is_short = names::is_subdomain(name.str()) && name.str().len() <= 253 && name.str().split('.').count() < 3;
    name.invalid_if(is_short, "should be a domain with at least three segments separated by dots");
    validate_match(hook, &["rules"]);
    hook.at("failurePolicy").enumerated();
    hook.with("reinvocationPolicy", Field::enumerated);
    let effects = hook.at("sideEffects");
    effects
        .missing_if(effects.is_null(), "must specify one of None, NoneOnDryRun")
        .may_be_one_of(&["None", "NoneOnDryRun"]);
    let timeout = hook.at("timeoutSeconds");
    timeout.invalid_if(!(1..=30).contains(&timeout.int()), "the timeout value must be between 1 and 30 seconds");
    review_versions(hook.at("admissionReviewVersions"));
    client_config(hook.at("clientConfig"));
    admission_policy::match_conditions(hook.at("matchConditions"), false);
}

fn review_versions(versions: Field<'_>) {
    let Some(versions) = versions.needed("must specify one of v1, v1beta1") else { return };
    versions.repeats("").for_each(|version| version.invalid("duplicate version"));
    versions.all_must_be(names::dns_1035_label);
    versions.invalid_if(
        !versions.contains("v1") && !versions.contains("v1beta1"),
        "must include at least one of v1, v1beta1",
    );
}

/// How to reach an admission or a conversion webhook.
pub(crate) fn client_config(config: Field<'_>) {
    match (config.at("url").present(), config.at("service").present()) {
        (Some(address), None) => url(address),
        (None, Some(service)) => service_path(service_port(service).at("path")),
        _ => config.missing("exactly one of url or service is required"),
    }
}

fn url(url: Field<'_>) {
    let (rest, fragment) = url.str().split_once('#').unwrap_or((url.str(), ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("", rest));
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let port = host.rsplit_once(':').map(|(_, port)| port).filter(|port| !port.ends_with(']')).unwrap_or_default();
    let malformations = [
        (
            scheme.starts_with(|first: char| !first.is_ascii_alphabetic()),
            "first path segment in URL cannot contain colon".into(),
        ),
        (host.contains(' '), "invalid character \" \" in host name".into()),
        (!port.bytes().all(|byte| byte.is_ascii_digit()), format!("invalid port \":{port}\" after host")),
    ];
    if let Some((_, why)) = malformations.iter().find(|(applies, _)| *applies) {
        return url.missing(format_args!("url must be a valid URL: parse {}: {why}{URL_FORM}", quote(url.str())));
    }
    url.invalid_as_if(
        !scheme.eq_ignore_ascii_case("https"),
        quote(scheme),
        format_args!("'https' is the only allowed URL scheme{URL_FORM}"),
    );
    url.invalid_as_if(host.is_empty(), "\"\"", format_args!("host must be specified{URL_FORM}"));
    for (part, subject) in [(user, "user information is"), (fragment, "fragments are"), (query, "query parameters are")]
    {
        url.invalid_as_if(!part.is_empty(), quote(part), format_args!("{subject} not permitted in the URL"));
    }
}

/// A reference to a port of a Service.
pub(super) fn service_port(service: Field<'_>) -> Field<'_> {
    service.at("namespace").required();
    service.at("name").required();
    let port = service.at("port");
    port.invalid_if(!(1..=65535).contains(&port.int()), "port is not valid: must be between 1 and 65535, inclusive");
    service
}

fn service_path(path: Field<'_>) {
    if matches!(path.str(), "" | "/") {
        return;
    }
    path.invalid_if(!path.str().starts_with('/'), "must start with a '/'");
    let segments = path.str().get(1..).unwrap_or_default();
    let segments = segments.strip_suffix('/').unwrap_or(segments).split('/').enumerate();
    let faults = segments.flat_map(|(index, segment)| match segment {
        "" => vec![format!("segment[{index}] may not be empty")],
        _ => names::dns_subdomain(segment).iter().map(|fault| format!("segment[{index}]: {fault}")).collect(),
    });
    // Each fault repeats the whole path, so their number is bounded.
    faults.take(16).for_each(|fault| path.invalid(fault));
}

/// The counterpart of [`match_defaults`].
pub(super) fn validate_match(matcher: Field<'_>, lists: &[&'static str]) {
    matcher.at("matchPolicy").enumerated();
    labels::selector(matcher.at("namespaceSelector"));
    labels::selector(matcher.at("objectSelector"));
    lists.iter().flat_map(|list| matcher.at(list).each()).for_each(rule);
}

fn rule(rule: Field<'_>) {
    for (path, plural) in [("operations", "operations"), ("apiGroups", "API groups"), ("apiVersions", "API versions")] {
        rule.at(path).wildcard_alone(plural).required();
    }
    rule.with_each("operations", |operation| operation.enumerated());
    rule.with_each("apiVersions", |version| version.required());
    rule.at("resourceNames").unique().all_must_be(names::path_segment);
    rule.at("scope").one_of(&["*", "Cluster", "Namespaced"]);
    rule.at("resources").required().map(resources);
}

/// No entry may come after a wildcard that covers it.
fn resources(resources: Field<'_>) {
    let (mut seen, mut last_whole) = (std::collections::HashSet::new(), "");
    for entry in resources.each().filter_map(Field::required) {
        match entry.str().split_once('/') {
            None => last_whole = entry.str(),
            Some((resource, part)) => {
                for wildcard in [format!("{resource}/*"), format!("*/{part}")] {
                    entry.invalid_if(
                        seen.contains(wildcard.as_str()),
                        format_args!("if '{wildcard}' is present, must not specify {}", entry.str()),
                    );
                }
            }
        }
        seen.insert(entry.str());
    }
    resources.invalid_if(
        seen.contains("*/*") && resources.items().len() > 1,
        "if '*/*' is present, must not specify other resources",
    );
    // The real server looks at the last entry without a subresource alone.
    resources.invalid_if(
        seen.contains("*") && last_whole != "*",
        "if '*' is present, must not specify other resources without subresources",
    );
}
