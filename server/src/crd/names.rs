//! A CRD's names: their form, who in a group gets which, and the approval that some groups need.

use super::definition::{condition, holds};
use crate::{
    Cluster, Str, Value,
    error::aggregate,
    go::quote,
    url::Url,
    validation::{Field, names::dns_1035_label},
};

pub(super) const APPROVAL: &str = "api-approved.kubernetes.io";

/// Checks the names that are there.
pub(super) fn validate(names: Field<'_>) {
    let label = |name: Field<'_>, text: &str, lead: &str| {
        let faults = dns_1035_label(text);
        name.invalid_if(!faults.is_empty(), format_args!("{lead}{}", faults.join(",")));
    };
    let present = |fields: [&'static str; 2]| fields.into_iter().filter_map(|field| names.at(field).non_empty());
    let listed = ["shortNames", "categories"].into_iter().flat_map(|list| names.at(list).each());
    present(["plural", "singular"]).chain(listed).for_each(|name| label(name, name.str(), ""));
    for kind in present(["kind", "listKind"]) {
        label(kind, &kind.str().to_lowercase(), "may have mixed case, but should otherwise match: ");
    }
    let is_same = !names.get("kind").is_empty() && names.get("kind") == names.get("listKind");
    names.at("listKind").invalid_if(is_same, "kind and listKind may not be the same");
}

/// Each name field, the set within a group that its values must be unique in, and the reason for a clash.
const CONTESTED: [(&str, &str, &str); 5] = [
    ("plural", "resource", "PluralConflict"),
    ("singular", "resource", "SingularConflict"),
    ("shortNames", "resource", "ShortNamesConflict"),
    ("kind", "kind", "KindConflict"),
    ("listKind", "kind", "ListKindConflict"),
];

fn each(names: &Value) -> impl Iterator<Item = &str> {
    names.as_str().into_iter().chain(names.items().iter().map(Value::str)).filter(|name| !name.is_empty())
}

fn token(crd: &Value, set: &str, name: &str) -> Str {
    format!("crd-{set}/{}/{name}", crd.at("spec.group").str()).into()
}

/// The index token of a group's CRDs that want a name that is taken.
pub(super) fn waiting_in(group: &str) -> Str {
    format!("crd-waiting/{group}").into()
}

/// A CRD's index tokens, which spare reading the others to find a clash.
pub(super) fn tokens(crd: &Value) -> Vec<Str> {
    let accepted = crd.at("status.acceptedNames");
    let held = CONTESTED.iter().flat_map(|(field, set, _)| each(accepted.get(field)).map(|name| token(crd, set, name)));
    held.chain((!holds(crd, "NamesAccepted")).then(|| waiting_in(crd.at("spec.group").str()))).collect()
}

/// Moves the names that are free into `status.acceptedNames`, and returns the `NamesAccepted` condition.
pub(super) fn accept(cluster: &Cluster, crd: &mut Value) -> Value {
    let mut outcome = condition("NamesAccepted", true, "NoConflicts", "no conflicts found");
    let (wanted, mut accepted) = (crd.at("spec.names"), crd.at("status.acceptedNames").clone());
    for (field, set, reason) in CONTESTED {
        let new = each(wanted.get(field)).filter(|name| each(accepted.get(field)).all(|held| held != *name));
        let taken = new.filter(|name| cluster.is_indexed(&token(crd, set, name)));
        match taken.map(|name| format!("{} is already in use", quote(name))).collect::<Vec<_>>().as_slice() {
            [] => drop(accepted.copy_from(wanted, field)),
            clashes => outcome = condition("NamesAccepted", false, reason, &aggregate(clashes)),
        }
    }
    accepted.copy_from(wanted, "categories");
    crd.set("status.acceptedNames", accepted);
    outcome
}

/// Whether a group is one of Kubernetes' own.
pub(super) fn is_protected(group: &str) -> bool {
    let is_within =
        |domain: &str| group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    is_within("k8s.io") || is_within("kubernetes.io")
}

/// The condition that tells what the approval annotation says, if the group needs one.
pub(super) fn approval(crd: &Value) -> Option<Value> {
    const SEE: &str = "see https://github.com/kubernetes/enhancements/pull/1111";
    let needs = || format!("protected groups must have approval annotation \"{APPROVAL}\"");
    let is_link = |text: &str| Url::parse_request(text).is_ok_and(|url| !url.scheme.is_empty() && !url.host.is_empty());
    let (reason, message) = match crd.at("metadata.annotations").get(APPROVAL).str() {
        _ if !is_protected(crd.at("spec.group").str()) => return None,
        "" => ("MissingAnnotation", format!("{}, {SEE}", needs())),
        text if text.starts_with("unapproved") => ("UnapprovedAnnotation", format!("not approved: {}", quote(text))),
        text if is_link(text) => ("ApprovedAnnotation", format!("approved in {text}")),
        _ => (
            "InvalidAnnotation",
            format!("{} with either a URL or a reason starting with \"unapproved\", {SEE}", needs()),
        ),
    };
    Some(condition("KubernetesAPIApprovalPolicyConformant", reason == "ApprovedAnnotation", reason, &message))
}

pub(super) fn validate_approval(crd: Field<'_>) {
    let Some(verdict) = approval(&crd) else { return };
    let (annotation, message) = (crd.at("metadata.annotations").key(APPROVAL), verdict.get("message").str());
    match verdict.get("reason").str() {
        reason if approval(crd.old()).is_some_and(|before| before.get("reason") == reason) => {}
        "MissingAnnotation" => annotation.missing(message),
        "InvalidAnnotation" => annotation.invalid(message),
        _ => {}
    }
}
