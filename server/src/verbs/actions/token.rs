//! serviceaccounts/token.

use crate::{
    ApiError, Qualified, Reply, Result, Value,
    access::Claims,
    clock,
    go::quote,
    resource::split_api_version,
    validation::{Field, Validation},
    value,
    verbs::{
        Call,
        create::{admit, approve},
    },
};

pub(super) fn defaults(request: &mut Value) {
    request.or_set("spec.expirationSeconds", 3600);
}

pub(super) async fn request(call: &Call<'_>) -> Result<Reply> {
    let mut request = admit(call, &call.form()).await?;
    let account = call.current().ok_or_else(|| call.not_found())?.to_value();
    let findings = Validation::run(call, &call.form().schema, &request, &Value::Null, validate);
    if !findings.causes.is_empty() {
        return Err(ApiError::invalid(
            Qualified { group: "authentication.k8s.io", name: "TokenRequest" },
            if request.name().is_empty() { "" } else { account.name() },
            findings.causes,
        ));
    }
    if request.at("spec.audiences").is_empty() {
        request.set("spec.audiences", value!([&call.cluster.options().token_issuer]));
    }
    for path in ["metadata.name", "metadata.namespace", "metadata.uid"] {
        request.copy_from(&account, path);
    }
    approve(call, request.set("metadata.creationTimestamp", call.now())).await?;
    let mut objects = bound_objects(call, request.at("spec.boundObjectRef"))?;
    objects.set("serviceaccount", claim(&account));
    let expiry = clock::add_seconds(call.cluster.now(), request.at("spec.expirationSeconds").int());
    let (id, audiences) = (call.cluster.new_uid(), request.at("spec.audiences").texts());
    let token =
        call.cluster.issue_token(Claims { id, namespace: account.namespace().into(), audiences, expiry, objects })?;
    request.set("status", value!({"token": token, "expirationTimestamp": clock::format(expiry)}));
    Ok(Reply::value(201, request))
}

fn validate(request: Field<'_>) {
    let name = request.at("metadata.name");
    name.invalid_if(
        name.is_set() && name.str() != request.call().request.name,
        "must match the service account name if specified",
    );
    let seconds = request.at("spec.expirationSeconds");
    seconds.invalid_if(seconds.int() < 600, "may not specify a duration less than 10 minutes");
    seconds.invalid_if(seconds.int() > 1 << 32, "may not specify a duration larger than 2^32 seconds");
}

fn claim(object: &Value) -> Value {
    value!({"name": object.name(), "uid": object.uid()})
}

fn bound_objects(call: &Call<'_>, reference: &Value) -> Result<Value> {
    if reference.is_null() {
        return Ok(value!({}));
    }
    let (kind, name, uid) = (reference.get("kind").str(), reference.get("name").str(), reference.get("uid").str());
    let (group, version) = split_api_version(reference.get("apiVersion").str());
    let (collection, namespace) = match (group, kind) {
        ("", "Pod") => ("pods", call.request.namespace.as_str()),
        ("", "Secret") => ("secrets", call.request.namespace.as_str()),
        ("", "Node") => ("nodes", ""),
        _ => {
            return Err(ApiError::bad_request(format_args!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}"
            )));
        }
    };
    let missing = || ApiError::not_found(Qualified { group, name: collection }, name);
    let object = call.cluster.get(collection, namespace, name).ok_or_else(missing)?.to_value();
    if kind == "Pod" && object.at("spec.serviceAccountName").str() != call.request.name {
        let account = quote(&call.request.name);
        return Err(ApiError::bad_request(format_args!(
            "cannot bind token for serviceaccount {account} to pod running with different serviceaccount name."
        )));
    }
    if !uid.is_empty() && uid != object.uid() {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. The object might have \
             been deleted and then recreated"
        );
        return Err(ApiError::conflict(Qualified { group, name: kind }, name, why));
    }
    let mut objects = Value::Null;
    objects.set(&kind.to_lowercase(), claim(&object));
    if let Some(node) = object.at("spec.nodeName").as_str() {
        objects
            .set("node.name", node)
            .set("node.uid", call.cluster.get("nodes", "", node).map(|node| node.uid.clone()));
    }
    Ok(objects)
}
