//! Binding a Pod to a node, through `pods/binding` or the older `bindings`.

use crate::{
    ApiError, Qualified, Reply, Request, Result, Value, Verb,
    error::aggregate,
    go::quote,
    value,
    verbs::{Call, commit, update::failed_precondition},
};

pub(super) async fn bind(call: &Call<'_>) -> Result<Reply> {
    let binding = super::admitted(call).await?;
    check_target(binding.get("target"))?;
    let (namespace, name) = (&call.request.namespace, binding.name());
    let request = Request::new(Verb::Update, "v1", "pods").within(namespace).named(name);
    let on_pod = call.turned_to(&request)?;
    commit::rewrite(&on_pod, &|pod| assign(&on_pod, pod, &binding)).await?;
    Ok(Reply::value(201, Reply::success(201)))
}

/// The real server reports these faults as a plain error, not as an invalid object.
fn check_target(target: &Value) -> Result<()> {
    let mut faults = Vec::new();
    if let Some(kind) = target.get("kind").as_str().filter(|kind| *kind != "Node") {
        faults
            .push(format!("target.kind: Unsupported value: {}: supported values: \"Node\", \"<empty>\"", quote(kind)));
    }
    if target.get("name").is_empty() {
        faults.push("target.name: Required value".into());
    }
    if faults.is_empty() { Ok(()) } else { Err(ApiError::plain(aggregate(&faults))) }
}

fn assign(call: &Call<'_>, pod: &mut Value, binding: &Value) -> Result<()> {
    for (path, noun) in [("metadata.uid", "UID"), ("metadata.resourceVersion", "ResourceVersion")] {
        if binding.at(path).is_set() && binding.at(path) != pod.at(path) {
            return Err(failed_precondition(call, noun, binding.at(path).str(), pod.at(path).str()));
        }
    }
    let obstacle = match pod.at("spec.nodeName").as_str() {
        _ if pod.is_terminating() => Some("is being deleted, cannot be assigned to a host".into()),
        Some(node) => Some(format!("is already assigned to node {}", quote(node))),
        None => pod.at("spec.schedulingGates").is_set().then(|| "has non-empty .spec.schedulingGates".into()),
    };
    if let Some(obstacle) = obstacle {
        let resource = Qualified { group: "", name: "pods/binding" };
        return Err(ApiError::conflict(resource, pod.name(), format_args!("pod {} {obstacle}", pod.name())));
    }
    let annotations = pod.at("metadata.annotations").map().iter().chain(binding.at("metadata.annotations").map());
    pod.set("metadata.annotations", annotations.cloned().collect::<crate::Map>());
    pod.set("spec.nodeName", binding.at("target.name"));
    pod.set_condition(value!({"type": "PodScheduled", "status": "True"}), &call.now());
    Ok(())
}
