//! Converting custom objects between the versions of their CRD.

use std::time::Duration;

use parking_lot::Mutex;

use super::Custom;
use crate::{
    ApiError, Cluster, Result, Str, Value, go::quote, kinds::Kind, resource::split_api_version, schema::conform, value,
    verbs::Call, webhook,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// The most conversions that one write asks for on behalf of field ownership.
const MAX_RESTATEMENTS: usize = 64;

/// Converts objects, each from the version that it names. As on the real server, an object gets the defaults of the
/// version that it comes from, and is pruned by both.
pub(crate) async fn convert(call: &Call<'_>, mut objects: Vec<Value>, target: &Kind) -> Result<Vec<Value>> {
    let registry = call.cluster.registry();
    let is_foreign = |object: &Value| object.get("apiVersion").str() != target.form.api_version;
    for object in &mut objects {
        let mut versions = registry.versions_of(&target.collection);
        if let Some(source) = versions.find(|kind| object.get("apiVersion").str() == kind.form.api_version) {
            source.form.normalize(object).map_err(ApiError::internal)?;
        }
    }
    let mut foreign: Vec<_> = objects.iter_mut().filter(|object| is_foreign(object)).collect();
    if let Some(source) = with_webhook(target).filter(|_| !foreign.is_empty() && !is_inert(call.cluster, target)) {
        call.before_webhook(&target.collection).await?;
        let (group, version) = split_api_version(foreign[0].get("apiVersion").str());
        let subject = format!("conversion webhook for {group}/{version}, Kind={}", target.kind);
        let converted = ask_webhook(call, source, &mut foreign, target).await;
        converted.map_err(|why| ApiError::plain(format_args!("{subject} {why}")))?;
    }
    foreign.into_iter().try_for_each(|object| relabel(object, target)).map_err(ApiError::internal)?;
    Ok(objects)
}

/// What a kind was made from, if that has a conversion webhook.
fn with_webhook(kind: &Kind) -> Option<&Value> {
    kind.custom
        .as_ref()
        .map(|custom| &custom.source)
        .filter(|source| source.at("spec.conversion.strategy") == "Webhook")
}

/// All that the strategy `None` does.
fn relabel(object: &mut Value, target: &Kind) -> Result<(), String> {
    target.form.stamp(object);
    conform(object, &target.form.schema, target.form.version).map(drop)
}

/// The conversions that field ownership asks for, to compare a write with the managers of other versions.
///
/// Ownership cannot wait for a webhook. So it gets a relabelled object at first, and the write is worked out again
/// once the webhook has answered.
#[derive(Default)]
pub(crate) struct Restated(Mutex<Vec<Restatement>>);

struct Restatement {
    object: Value,
    api_version: Str,
    is_asked: bool,
    /// `None` if the webhook has not answered, or has failed.
    answer: Option<Value>,
}

impl Restated {
    pub fn get(&self, object: &Value, target: &Kind) -> Value {
        let (mut object, api_version) = (object.clone(), target.form.api_version.clone());
        object.remove("metadata.managedFields");
        if with_webhook(target).is_some() {
            let mut all = self.0.lock();
            match all.iter().find(|known| known.api_version == api_version && known.object == object) {
                Some(Restatement { answer: Some(answer), .. }) => return answer.clone(),
                None if all.len() < MAX_RESTATEMENTS => {
                    all.push(Restatement { object: object.clone(), api_version, is_asked: false, answer: None });
                }
                _ => {}
            }
        }
        // What cannot be pruned is compared as it is.
        let _ = relabel(&mut object, target);
        object
    }

    pub fn is_incomplete(&self) -> bool {
        self.0.lock().iter().any(|known| !known.is_asked)
    }

    pub async fn complete(&self, call: &Call<'_>) {
        let (mut all, registry) = (std::mem::take(&mut *self.0.lock()), call.cluster.registry());
        for wanted in all.iter_mut().filter(|known| !known.is_asked) {
            wanted.is_asked = true;
            let target =
                registry.versions_of(&call.kind.collection).find(|kind| kind.form.api_version == wanted.api_version);
            if let Some(target) = target {
                wanted.answer =
                    convert(call, vec![wanted.object.clone()], target).await.ok().and_then(|mut one| one.pop());
            }
        }
        *self.0.lock() = all;
    }
}

/// Whether a kind's conversion webhook came from another cluster. Its versions then differ in name alone.
pub(crate) fn is_inert(cluster: &Cluster, kind: &Kind) -> bool {
    kind.custom.as_ref().is_some_and(|Custom { source, .. }| {
        cluster.is_inert(source.get("uid").str(), source.at("spec.conversion.webhook.clientConfig"))
    })
}

/// Replaces each object by what the webhook makes of it, in one call.
async fn ask_webhook(call: &Call<'_>, source: &Value, objects: &mut [&mut Value], target: &Kind) -> Result<(), String> {
    let settings = source.at("spec.conversion.webhook");
    let versions = settings.get("conversionReviewVersions").items().iter().map(Value::str);
    let version = versions.into_iter().find(|version| matches!(*version, "v1" | "v1beta1")).unwrap_or("v1");
    let (api_version, uid) = (format!("apiextensions.k8s.io/{version}"), call.cluster.new_uid());
    let sent: Value = objects.iter().map(|object| &**object).collect();
    let request = value!({"uid": &uid, "desiredAPIVersion": &target.form.api_version, "objects": sent});
    let review = value!({"apiVersion": &api_version, "kind": "ConversionReview", "request": request});
    let answer = webhook::post(call.cluster, settings.get("clientConfig"), TIMEOUT, review).await;
    let answer = answer.map_err(|error| format!("failed: {error}"))?;
    check_review(&answer, &api_version, &uid).map_err(|why| format!("failed: {why}"))?;

    let converted = answer.at("response.convertedObjects").items();
    if converted.len() != objects.len() {
        return Err(format!("returned {} objects, expected {}", converted.len(), objects.len()));
    }
    for (object, converted) in objects.iter_mut().zip(converted) {
        **object = accept(object, converted, target).map_err(|why| format!("returned invalid {why}"))?;
    }
    Ok(())
}

fn check_review(answer: &Value, api_version: &str, uid: &str) -> Result<(), String> {
    let (response, is_strict) = (answer.get("response"), api_version.ends_with("/v1"));
    let (found, kind) = (answer.get("apiVersion").str(), answer.get("kind").str());
    if is_strict && (found, kind) != (api_version, "ConversionReview") {
        return Err(format!(
            "expected webhook response of {api_version}, Kind=ConversionReview, got {found}, Kind={kind}"
        ));
    }
    match (response.at("result.status").str(), response.at("result.message").str()) {
        _ if response.is_null() => Err("no response provided".into()),
        _ if is_strict && response.get("uid") != uid => {
            Err(format!("expected response.uid={}, got {}", quote(uid), quote(response.get("uid").str())))
        }
        ("Success", _) => Ok(()),
        (status, "") => Err(format!("response.result.status was '{status}', not 'Success'")),
        (_, message) => Err(message.into()),
    }
}

/// Of the metadata, a webhook may change only the labels and the annotations.
fn accept(original: &Value, converted: &Value, target: &Kind) -> Result<Value, String> {
    for (field, title, wanted) in
        [("apiVersion", "groupVersion", &target.form.api_version), ("kind", "kind", &target.kind)]
    {
        let found = converted.get(field).str();
        if found != wanted {
            return Err(format!("object at index 0: invalid {title} (expected {wanted}, received {found})"));
        }
    }
    for (path, title) in [("metadata.name", "name"), ("metadata.namespace", "namespace"), ("metadata.uid", "UID")] {
        let (before, after) = (original.at(path).str(), converted.at(path).str());
        if before != after {
            return Err(format!("object: must have the same {title}: {after} != {before}"));
        }
    }
    let mut accepted = converted.clone();
    accepted.copy_from(original, "metadata");
    accepted.copy_from(converted, "metadata.labels").copy_from(converted, "metadata.annotations");
    Ok(accepted)
}
