//! The reviews: who a caller or a token is, and what they may do.

use super::receive;
use crate::{
    ApiError, Qualified, Reply, Result, Value,
    access::{self, Grants},
    error::aggregate,
    validation::{Field, Validation, labels},
    value,
    verbs::Call,
};

pub(super) async fn self_subject(call: &Call<'_>) -> Result<Reply> {
    receive(call).await?;
    let mut review = call.kind.form.empty().clone();
    review.set("metadata.creationTimestamp", call.now()).set("status.userInfo", call.request.user.to_value());
    Ok(Reply::value(201, review))
}

pub(super) async fn token(call: &Call<'_>) -> Result<Reply> {
    let mut review = receive(call).await?;
    let Some(token) = review.at("spec.token").as_str() else {
        return Err(ApiError::bad_request("token is required for TokenReview in authentication"));
    };
    let status = match call.cluster.review_token(token, &review.at("spec.audiences").texts()) {
        Ok((user, audiences)) => value!({"authenticated": true, "user": user.to_value(), "audiences": audiences}),
        Err(error) => value!({"error": error, "user": {}}),
    };
    review.set("status", status);
    Ok(Reply::value(201, review))
}

/// SubjectAccessReview, and its local and self forms.
pub(super) async fn access(call: &Call<'_>) -> Result<Reply> {
    let mut review = receive(call).await?;
    let findings = Validation::run(call, &call.kind.form.schema, &review, &Value::Null, validate_access);
    if !findings.causes.is_empty() {
        return Err(ApiError::invalid(Qualified { group: &call.kind.group, name: "" }, "", findings.causes));
    }
    let status = access::review(call.cluster, &call.request.user, review.get("spec"));
    review.set("status", status);
    call.kind.form.tidy(&mut review)?;
    Ok(Reply::value(201, review))
}

fn is_about_self(call: &Call<'_>) -> bool {
    call.kind.schema.property("spec").is_some_and(|spec| spec.schema.property("user").is_none())
}

fn validate_access(review: Field<'_>) {
    let (call, spec) = (review.call(), review.at("spec"));
    let (resource, url) = (spec.at("resourceAttributes"), spec.at("nonResourceAttributes"));
    url.invalid_if(url.is_set() && resource.is_set(), "cannot be specified in combination with resourceAttributes");
    resource.invalid_if(
        url.is_null() && resource.is_null(),
        "exactly one of nonResourceAttributes or resourceAttributes must be specified",
    );
    for name in ["fieldSelector", "labelSelector"].into_iter().filter(|name| resource.get(name).is_set()) {
        let [raw, parsed] = ["rawSelector", "requirements"].map(|form| resource.at(name).at(form));
        raw.invalid_if(!raw.is_empty() && !parsed.is_empty(), "may not specified at the same time as requirements");
        parsed.missing_if(
            raw.is_empty() && parsed.is_empty(),
            format_args!("when spec.resourceAttributes.{name} is specified, requirements or rawSelector is required"),
        );
    }
    resource.at("labelSelector.requirements").each().for_each(labels::requirement);
    let names_nobody = !is_about_self(call) && spec.get("user").is_empty() && spec.get("groups").is_empty();
    spec.at("user").invalid_if(names_nobody, "at least one of user or group must be specified");
    let (metadata, is_local) = (review.at("metadata"), call.kind.namespaced);
    let has_more = metadata.map().keys().any(|field| field != "managedFields" && field != "namespace");
    metadata.invalid_if(has_more, if is_local { "must be empty except for namespace" } else { "must be empty" });
    if is_local {
        let namespace = resource.at("namespace");
        namespace
            .invalid_if(resource.is_set() && namespace.str() != review.namespace(), "must match metadata.namespace");
        url.invalid_if(url.is_set(), "disallowed on this kind of request");
    }
}

pub(super) async fn rules(call: &Call<'_>) -> Result<Reply> {
    let sent = receive(call).await?;
    let namespace =
        sent.at("spec.namespace").as_str().ok_or_else(|| ApiError::bad_request("no namespace on request"))?;
    let grants = Grants::of(call.cluster, &call.request.user, namespace);
    let having = |field: &str| grants.rules().filter(|rule| rule.get(field).is_set()).collect::<Value>();
    let mut review = call.kind.form.empty().clone();
    review.set("status.resourceRules", having("resources")).set("status.nonResourceRules", having("nonResourceURLs"));
    review.set("status.evaluationError", (!grants.faults.is_empty()).then(|| aggregate(&grants.faults)));
    Ok(Reply::value(201, review))
}
