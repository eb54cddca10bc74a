//! FlowSchema and PriorityLevelConfiguration, as objects. No request is ever queued.

mod standard;

use super::{Cell, Column, Generation, Part, Rules};
use crate::{
    Value,
    validation::{Field, names},
    value,
};

const VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
const NAMESPACE_RULE: &str = "each member of this list must be '*' or a DNS-1123 label; ";
const ANY: Rules = Rules {
    generation: Generation::Tracks(&["spec"]),
    status: Part { validate: validate_status, ..Part::STATUS_ALONE },
    ..Rules::PLAIN
};

pub(super) static SCHEMA: Rules = Rules {
    defaults: |schema| default_zero(schema, "spec.matchingPrecedence", 1000),
    validate: validate_schema,
    columns: &[
        Column::NAME,
        Column::string("PriorityLevel", Cell::Text("spec.priorityLevelConfiguration.name", "")),
        Column::string("MatchingPrecedence", Cell::Count("spec.matchingPrecedence")),
        Column::string("DistinguisherMethod", Cell::Text("spec.distinguisherMethod.type", "<none>")),
        Column::AGE,
        Column::string(
            "MissingPL",
            Cell::Computed(|schema, _| {
                schema.at("status.conditions").find("type", "Dangling").get("status").as_str().unwrap_or("?").into()
            }),
        ),
    ],
    bootstrap: standard::schemas,
    ..ANY
};

pub(super) static LEVEL: Rules = Rules {
    defaults: level_defaults,
    validate: validate_level,
    columns: &[
        Column::NAME,
        Column::string("Type", Cell::Text("spec.type", "")),
        Column::string(
            "NominalConcurrencyShares",
            Cell::Computed(|level, _| setting(level, "nominalConcurrencyShares")),
        ),
        Column::string("Queues", Cell::Computed(|level, _| setting(level, "limitResponse.queuing.queues"))),
        Column::string("HandSize", Cell::Computed(|level, _| setting(level, "limitResponse.queuing.handSize"))),
        Column::string(
            "QueueLengthLimit",
            Cell::Computed(|level, _| setting(level, "limitResponse.queuing.queueLengthLimit")),
        ),
        Column::AGE,
    ],
    bootstrap: standard::levels,
    ..ANY
};

fn default_zero(object: &mut Value, path: &str, default: i64) {
    if object.at(path).is_empty() {
        object.set(path, default);
    }
}

fn validate_schema(schema: Field<'_>) {
    if matches!(schema.name(), "catch-all" | "exempt") {
        mandatory(schema);
    }
    let precedence = schema.at("spec.matchingPrecedence");
    precedence.invalid_if(precedence.int() <= 0, "must be a positive value");
    precedence.invalid_if(precedence.int() > 10000, "must not be greater than 10000");
    precedence.invalid_if(
        precedence.int() == 1 && schema.name() != "exempt",
        "only the schema named 'exempt' may have matchingPrecedence 1",
    );
    if let Some(method) = schema
        .at("spec.distinguisherMethod")
        .present()
        .filter(|method| !matches!(method.get("type").str(), "ByNamespace" | "ByUser"))
    {
        method.at("type").holding(&value!({"Type": method.get("type")})).unsupported(&["ByNamespace", "ByUser"]);
    }
    schema
        .at("spec.priorityLevelConfiguration.name")
        .needed("must reference a priority level")
        .map(|name| name.must_be(names::dns_subdomain));
    for rule in schema.at("spec.rules").each() {
        rule.at("subjects").needed("subjects must contain at least one value");
        let is_idle = rule.get("resourceRules").is_empty() && rule.get("nonResourceRules").is_empty();
        rule.missing_if(is_idle, "at least one of resourceRules and nonResourceRules has to be non-empty");
        rule.at("subjects").each().for_each(subject);
        rule.at("resourceRules").each().for_each(resource_rule);
        rule.at("nonResourceRules").each().for_each(url_rule);
    }
}

fn mandatory(object: Field<'_>) {
    let spec = object.at("spec");
    spec.invalid_if(spec.is_changed(), format_args!("spec of '{}' must equal the fixed value", object.name()));
}

fn subject(subject: Field<'_>) {
    const KINDS: [(&str, &str); 3] = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];
    let kind = subject.at("kind").one_of(&KINDS.map(|(kind, _)| kind)).str();
    for (owner, name) in KINDS.into_iter().filter(|_| KINDS.iter().any(|(known, _)| *known == kind)) {
        let member = subject.at(name);
        member.forbidden_if(
            owner != kind && member.is_set(),
            format_args!("{name} is forbidden when subject kind is not '{owner}'"),
        );
        member.missing_if(
            owner == kind && member.is_null(),
            format_args!("{name} is required when subject kind is '{owner}'"),
        );
        let Some(member) = member.present().filter(|_| owner == kind) else { continue };
        let given = member.at("name").required();
        if kind == "ServiceAccount" {
            given.filter(|name| name.str() != "*").map(|name| name.must_be(names::dns_subdomain));
            member
                .at("namespace")
                .needed("must specify namespace for service account")
                .map(|name| name.must_be(names::dns_label));
        }
    }
}

/// Hands on a list that names its members rather than all of them with `*`.
fn members<'a>(list: Field<'a>, plural: &str, if_empty: &str) -> Option<Field<'a>> {
    list.needed(if_empty)?.wildcard_alone(plural);
    (!list.contains("*")).then_some(list)
}

fn verbs(rule: Field<'_>) {
    let verbs = members(rule.at("verbs"), "verbs", "verbs must contain at least one value");
    if let Some(verbs) = verbs.filter(|verbs| verbs.items().iter().any(|verb| !VERBS.contains(&verb.str()))) {
        verbs.unsupported(VERBS);
    }
}

fn resource_rule(rule: Field<'_>) {
    verbs(rule);
    members(rule.at("apiGroups"), "api groups", "resource rules must supply at least one api group");
    members(rule.at("resources"), "resources", "resource rules must supply at least one resource");
    if rule.get("namespaces").is_empty() && rule.get("clusterScope").is_true() {
        return;
    }
    let namespaces = members(
        rule.at("namespaces"),
        "namespaces",
        "resource rules that are not cluster scoped must supply at least one namespace",
    );
    namespaces.map(|list| {
        list.all_must_be(|name| names::dns_label(name).iter().map(|fault| format!("{NAMESPACE_RULE}{fault}")).collect())
    });
}

fn url_rule(rule: Field<'_>) {
    verbs(rule);
    let urls =
        members(rule.at("nonResourceURLs"), "non-resource URLs", "nonResourceURLs must contain at least one value");
    urls.map(|urls| urls.all_must_be(url));
}

fn url(text: &str) -> Vec<String> {
    let rules = [
        (!text.is_empty(), "must not be empty"),
        (text.starts_with('/'), "must start with slash"),
        (!text.contains(' '), "must not contain white-space"),
        (!text.contains("//"), "must not contain double slash"),
        (!text.strip_suffix("/*").unwrap_or(text).contains('*'), "wildcard can only do suffix matching"),
    ];
    rules.iter().find(|(holds, _)| !holds).map(|(_, fault)| fault.to_string()).into_iter().collect()
}

fn level_defaults(level: &mut Value) {
    for (path, shares) in [("spec.exempt", 0), ("spec.limited", 30)] {
        level
            .existing(path)
            .map(|settings| settings.or_set("nominalConcurrencyShares", shares).or_set("lendablePercent", 0));
    }
    if let Some(queuing) = level.existing("spec.limited.limitResponse.queuing") {
        [("handSize", 8), ("queues", 64), ("queueLengthLimit", 50)]
            .iter()
            .for_each(|(name, size)| default_zero(queuing, name, *size));
    }
}

fn validate_level(level: Field<'_>) {
    if level.name() == "catch-all" {
        mandatory(level);
    }
    let (sort, limited, exempt) = (level.at("spec.type"), level.at("spec.limited"), level.at("spec.exempt"));
    sort.invalid_if(
        (level.name() == "exempt") != (sort.str() == "Exempt"),
        "must be 'Exempt' if and only if `name` is 'exempt'",
    );
    match sort.one_of(&["Exempt", "Limited"]).str() {
        "Exempt" => {
            limited.forbidden_if(limited.is_set(), "must be nil if the type is not Limited");
            shares(exempt);
        }
        "Limited" => {
            exempt.forbidden_if(exempt.is_set(), "must be nil if the type is Limited");
            limited.needed("must not be empty when type is Limited").map(shares).map(limit_response);
        }
        _ => {}
    }
}

fn shares(settings: Field<'_>) -> Field<'_> {
    let (nominal, borrowed) = (settings.at("nominalConcurrencyShares"), settings.at("borrowingLimitPercent"));
    nominal.invalid_if(nominal.int() < 0, "must be a non-negative integer");
    borrowed.invalid_if(borrowed.int() < 0, "if specified, must be a non-negative integer");
    settings.at("lendablePercent").between(0, 100);
    settings
}

fn limit_response(limited: Field<'_>) {
    let queuing = limited.at("limitResponse.queuing");
    match limited.at("limitResponse.type").one_of(&["Queue", "Reject"]).str() {
        "Reject" => {
            _ = queuing.forbidden_if(queuing.is_set(), "must be nil if limited.limitResponse.type is not Limited")
        }
        "Queue" => _ = queuing.needed("must not be empty if limited.limitResponse.type is Limited").map(queues),
        _ => {}
    }
}

fn queues(queuing: Field<'_>) {
    let (queues, hand) = (queuing.at("queues"), queuing.at("handSize"));
    for size in [queuing.at("queueLengthLimit"), queues, hand] {
        size.invalid_if(size.int() <= 0, "must be positive");
    }
    queues.invalid_if(queues.int() > 10_000_000, "must not be greater than 10000000");
    let entropy = ((queues.int() as f64).log2() * hand.int() as f64).ceil();
    if hand.int() > queues.int().max(0) {
        hand.invalid(format_args!("should not be greater than queues ({})", queues.int()));
    } else if hand.int() > 0 && entropy > 60.0 {
        let sizes = format_args!("deckSize {} and handSize {}", queues.int(), hand.int());
        hand.invalid(format_args!("required entropy bits of {sizes} should not be greater than 60"));
    }
}

fn validate_status(object: Field<'_>) {
    object.at("status.conditions").unique_by("type").each().for_each(|condition| _ = condition.at("type").required());
}

fn setting(level: &Value, path: &str) -> Value {
    level.at("spec.limited").at(path).as_int().map_or("<none>".into(), Value::from)
}
