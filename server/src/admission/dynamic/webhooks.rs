//! Admission webhooks: mutating ones in order and again where they ask for it, validating ones all at once.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;

use super::{
    expressions::{Expression, Inputs, Scope},
    subject::{Subject, is_selected},
};
use crate::{
    ApiError, Result, Str, Value,
    admission::{Attempt, run_mutating_plugins},
    go::quote,
    patch,
    store::Objects,
    value,
    value::json,
    webhook,
};

pub(in crate::admission) const MUTATING: &str = "mutatingwebhookconfigurations.admissionregistration.k8s.io";
pub(in crate::admission) const VALIDATING: &str = "validatingwebhookconfigurations.admissionregistration.k8s.io";

struct Webhook {
    settings: Value,
    conditions: Vec<Expression>,
    configuration_uid: Str,
}

/// The webhooks of each configuration, by the configuration's name.
fn read(configurations: &Objects) -> Vec<Arc<Vec<Webhook>>> {
    let webhooks = |configuration: &Value| {
        let webhook = |settings: &Value| Webhook {
            settings: settings.clone(),
            conditions: Expression::conditions(settings, false),
            configuration_uid: configuration.uid().into(),
        };
        configuration.get("webhooks").items().iter().map(webhook).collect()
    };
    configurations.within("").map(|configuration| configuration.memo(webhooks)).collect()
}

pub(in crate::admission) async fn mutate(
    attempt: &Attempt<'_>,
    object: &mut Value,
    configurations: &Objects,
) -> Result<()> {
    let (configurations, sent) = (read(configurations), object.clone());
    // Those that asked to be called again, each with the object as it left it.
    let mut waiting: Vec<(&Webhook, Value)> = Vec::new();
    for webhook in configurations.iter().flat_map(|webhooks| webhooks.iter()) {
        if webhook.mutate(attempt, object).await? && webhook.settings.get("reinvocationPolicy") == "IfNeeded" {
            waiting.push((webhook, object.clone()));
        }
    }
    if *object != sent {
        run_mutating_plugins(attempt, object)?;
        for (webhook, left) in waiting {
            if *object != left {
                webhook.mutate(attempt, object).await?;
            }
        }
    }
    Ok(())
}

pub(in crate::admission) async fn validate(
    attempt: &Attempt<'_>,
    object: &Value,
    configurations: &Objects,
) -> Result<()> {
    let configurations = read(configurations);
    let mut reviews = Vec::new();
    for webhook in configurations.iter().flat_map(|webhooks| webhooks.iter()) {
        reviews.extend(
            webhook
                .concerns(attempt, object)
                .await?
                .map(|(_, inputs)| async move { webhook.ask(attempt, &inputs).await }),
        );
    }
    join_all(reviews).await.into_iter().try_for_each(|verdict| verdict.map(drop))
}

impl Webhook {
    fn name(&self) -> &str {
        self.settings.get("name").str()
    }

    fn ignores_failure(&self) -> bool {
        self.settings.get("failurePolicy") == "Ignore"
    }

    /// The write as this webhook would see it, if it is to be called.
    async fn concerns<'a>(&self, attempt: &'a Attempt<'a>, object: &Value) -> Result<Option<(Subject<'a>, Inputs)>> {
        let subject = Subject::under(attempt, object, self.settings.get("rules"), self.settings.get("matchPolicy"));
        let is_live = || !attempt.call.cluster.is_inert(&self.configuration_uid, self.settings.get("clientConfig"));
        let Some(subject) = subject.filter(|_| is_selected(&self.settings, attempt, object) && is_live()) else {
            return Ok(None);
        };
        let inputs = Inputs::of(&subject, object).await?;
        let verdict = Scope::new(&inputs, &Value::Null, &[]).meets(&self.conditions);
        match verdict {
            Err(fault) if !self.ignores_failure() => Err(attempt.forbid(object, fault)),
            verdict => Ok((verdict == Ok(true)).then_some((subject, inputs))),
        }
    }

    /// Returns whether it was called.
    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<bool> {
        let Some((subject, inputs)) = self.concerns(attempt, object).await? else { return Ok(false) };
        let operations = self.ask(attempt, &inputs).await?;
        if operations.is_empty() {
            return Ok(true);
        }
        if object.is_null() {
            let name = quote(self.name());
            return Err(ApiError::internal(format_args!(
                "admission webhook {name} attempted to modify the object, which is not supported for this operation"
            )));
        }
        let mut patched = patch::json::apply(&inputs.object, &operations).map_err(|_| {
            ApiError::internal(format_args!(
                "the patch of admission webhook {} does not apply: {operations}",
                quote(self.name())
            ))
        })?;
        subject.form().normalize(&mut patched).map_err(ApiError::internal)?;
        subject.form().stamp(&mut patched);
        *object = subject.take_back(&patched).await?;
        Ok(true)
    }

    /// Calls it. Returns the operations of its patch, which are null without one or after a failure that is ignored.
    async fn ask(&self, attempt: &Attempt<'_>, inputs: &Inputs) -> Result<Value> {
        let (call, name) = (attempt.call, quote(self.name()));
        call.before_webhook(self.name()).await?;
        let response = match self.exchange(attempt, inputs).await {
            Ok(response) => response,
            Err(_) if self.ignores_failure() => return Ok(Value::Null),
            Err(why) => return Err(ApiError::internal(format_args!("failed calling webhook {name}: {why}"))),
        };
        response.get("warnings").items().iter().for_each(|warning| call.warn(warning.str().into()));
        if response.get("allowed").is_true() {
            let patch = match response.get("patch") {
                // Go reads bytes from a list of numbers too, which is how kube's `AdmissionResponse` writes them.
                Value::List(bytes) => bytes.iter().map(|byte| byte.int() as u8).collect(),
                text => BASE64_STANDARD.decode(text.str()).map_err(ApiError::internal)?,
            };
            return if patch.is_empty() { Ok(Value::Null) } else { json::parse(&patch).map_err(ApiError::internal) };
        }
        let mut denial = ApiError::from_status(response.get("status"));
        let why = [denial.message.as_str(), &denial.reason].into_iter().find(|text| !text.is_empty());
        denial.message = format!(
            "admission webhook {name} denied the request{}",
            why.map_or(" without explanation".into(), |why| format!(": {why}"))
        );
        denial.code = denial.code.max(400);
        Err(denial)
    }

    async fn exchange(&self, attempt: &Attempt<'_>, inputs: &Inputs) -> Result<Value, String> {
        let cluster = attempt.call.cluster;
        let mut versions = self.settings.get("admissionReviewVersions").items().iter().map(Value::str);
        let version = versions.find(|version| matches!(*version, "v1" | "v1beta1")).unwrap_or("v1");
        let (api_version, uid) = (format!("admission.k8s.io/{version}"), cluster.new_uid());
        let mut request = inputs.request.clone();
        for (key, value) in
            [("uid", (&uid).into()), ("object", inputs.object.clone()), ("oldObject", inputs.old.clone())]
        {
            request.map_mut().insert(key, value);
        }
        let review = value!({"apiVersion": &api_version, "kind": "AdmissionReview", "request": request});
        let timeout = Duration::from_secs(self.settings.get("timeoutSeconds").int().unsigned_abs());
        let answer = webhook::post(cluster, self.settings.get("clientConfig"), timeout, review).await;
        let answer = answer.map_err(|error| format!("failed to call webhook: {error}"))?;
        let response = answer.get("response");
        let invalid = |why: String| format!("received invalid webhook response: {why}");
        if response.is_null() {
            return Err(invalid("webhook response was absent".into()));
        }
        if version == "v1" {
            check_v1(&answer, &uid, self.settings.get("reinvocationPolicy").is_set()).map_err(invalid)?;
        }
        Ok(response.clone())
    }
}

fn check_v1(answer: &Value, uid: &str, is_mutating: bool) -> Result<(), String> {
    let (response, api_version, kind) =
        (answer.get("response"), answer.get("apiVersion").str(), answer.get("kind").str());
    let (has_patch, has_type) = (!response.get("patch").is_empty(), response.get("patchType").is_set());
    Err(match (has_patch, has_type) {
        _ if response.get("uid") != uid => {
            format!("expected response.uid={}, got {}", quote(uid), quote(response.get("uid").str()))
        }
        _ if (api_version, kind) != ("admission.k8s.io/v1", "AdmissionReview") => {
            let slash = if api_version.contains('/') { "" } else { "/" };
            format!(
                "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {slash}{api_version}, Kind={kind}"
            )
        }
        (true, _) if !is_mutating => "validating webhook may not return response.patch".into(),
        (_, true) if !is_mutating => "validating webhook may not return response.patchType".into(),
        (true, false) => "webhook returned response.patch but not response.patchType".into(),
        (false, true) => "webhook returned response.patchType but not response.patch".into(),
        _ => return Ok(()),
    })
}
