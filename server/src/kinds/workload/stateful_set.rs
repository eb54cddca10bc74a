//! StatefulSet.

use std::collections::BTreeSet;

use super::{BASE, CONTAINERS, IMAGES, READY};
use crate::{
    Value,
    kinds::{Column, Part, Rules, ScalePaths, gates, pod::template, volume::claim},
    validation::{Field, changes, names},
    value,
};

const MUTABLE: &[&str] = &[
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];
const RETENTION: &[&str] =
    &["persistentVolumeClaimRetentionPolicy.whenDeleted", "persistentVolumeClaimRetentionPolicy.whenScaled"];

pub(in crate::kinds) const RULES: Rules = Rules {
    name: names::dns_label,
    spec_defaults: Some(defaults),
    prepare: |set, old, call| {
        gates::drop_disabled(set, call, &["spec.updateStrategy.rollingUpdate.maxUnavailable"]);
        super::prepare(set, old, call)
    },
    validate,
    status: Part { validate: validate_status, ..Part::STATUS },
    scale: Some(&ScalePaths::WORKLOAD),
    columns: &[Column::NAME, READY, Column::AGE, CONTAINERS, IMAGES],
    ..BASE
};

fn defaults(spec: &mut Value) {
    spec.or_set("replicas", 1).or_set("revisionHistoryLimit", 10).or_set("podManagementPolicy", "OrderedReady");
    spec.or_set(RETENTION[0], "Retain").or_set(RETENTION[1], "Retain");
    let strategy = spec.at_mut("updateStrategy");
    if strategy.get("type").is_null() {
        strategy.set("type", "RollingUpdate").or_set("rollingUpdate", value!({}));
    }
    if strategy.get("type") == "RollingUpdate" {
        strategy.existing("rollingUpdate").map(|rolling| rolling.or_set("partition", 0));
    }
    for claim in spec.items_mut("volumeClaimTemplates") {
        claim::defaults_with_status(claim.set("apiVersion", "v1").set("kind", "PersistentVolumeClaim"));
    }
    template::defaults(spec.at_mut("template"));
}

fn validate(set: Field<'_>) {
    let spec = set.at("spec").counts(&["replicas", "minReadySeconds", "ordinals.start"]);
    let policy = spec.at("podManagementPolicy");
    policy.invalid_if(!matches!(policy.str(), "OrderedReady" | "Parallel"), "must be 'OrderedReady' or 'Parallel'");
    strategy(spec.at("updateStrategy"));
    spec.those_given(RETENTION).for_each(|policy| _ = policy.one_of(&["Retain", "Delete"]));
    if let Some(selector) = spec.at("selector").stated() {
        super::selector(selector, "statefulset");
    }
    let is_readable = super::selects_template(spec);
    spec.at("selector").invalid_if(!is_readable, "");
    super::lasting_template(spec.at("template").holding(&as_its_pods_get_it(&spec)), "StatefulSet");
    if set.is_update() {
        spec.forbidden_if(
            !changes::are_alike(spec.old(), &changes::reverted(&spec, spec.old(), MUTABLE)),
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
             'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        );
    } else {
        spec.at("serviceName").non_empty().map(|name| name.must_be(names::dns_label));
        spec.with_each("volumeClaimTemplates", |claim| claim::validate_spec(claim.at("spec")));
    }

    template::warn(set, "spec.template");
    // The real server leaves `spec` out of these paths.
    spec.with_each("volumeClaimTemplates", |claim| claim::warn_of_spec(claim.holding(claim.get("spec"))));
    let history = spec.at("revisionHistoryLimit");
    history
        .warn_if(history.int() < 0, "a negative value retains all historical revisions; a value >= 0 is recommended");
}

/// The template with a volume for each claim, and without the names that the controller overwrites.
fn as_its_pods_get_it(spec: &Value) -> Value {
    let mut template = changes::without(spec.get("template"), &["spec.hostname", "spec.subdomain"]);
    let claims: BTreeSet<&str> = spec.get("volumeClaimTemplates").items().iter().map(Value::name).collect();
    let own =
        spec.at("template.spec.volumes").items().iter().filter(|volume| !claims.contains(volume.get("name").str()));
    let claimed = claims.iter().map(|name| value!({"name": *name, "persistentVolumeClaim": {"claimName": *name}}));
    template.set("spec.volumes", claimed.chain(own.cloned()).collect::<Value>());
    template
}

fn strategy(strategy: Field<'_>) {
    let rolling = strategy.at("rollingUpdate");
    match strategy.get("type").str() {
        "OnDelete" => rolling.invalid_if(rolling.is_set(), "only allowed for updateStrategy 'RollingUpdate'"),
        "RollingUpdate" => rolling.counts(&["partition"]),
        _ => strategy
            .invalid_if(!strategy.passes(|it| _ = it.at("type").enumerated()), "must be 'RollingUpdate' or 'OnDelete'"),
    };
}

fn validate_status(set: Field<'_>) {
    let parts = &["readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"];
    super::replica_counts(set.at("status"), parts, "status.readyReplicas");
    super::collision_count(set.at("status"));
}
