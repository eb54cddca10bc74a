//! What logs, exec, attach and port-forward share: finding the container, and the way to its node.

use crate::{ApiError, Controllers, Result, Value, kinds::pod, verbs::Call};

pub(super) fn pod(call: &Call<'_>) -> Result<Value> {
    call.current().map(|pod| pod.to_value()).ok_or_else(|| call.not_found())
}

/// The container that the request names, which it need not if there is only one.
pub(super) fn named<'a>(call: &Call<'_>, pod: &'a Value) -> Result<&'a Value> {
    match (call.request.query.text("container"), pod.at("spec.containers").items()) {
        ("", [only]) => Ok(only),
        ("", _) => {
            let names: Vec<_> = pod::containers(pod).map(|container| container.get("name").str()).collect();
            Err(ApiError::bad_request(format_args!(
                "a container name must be specified for pod {}, choose one of: [{}]",
                pod.name(),
                names.join(" ")
            )))
        }
        (name, _) => pod::containers(pod)
            .find(|container| container.get("name") == name)
            .ok_or_else(|| ApiError::bad_request(format_args!("container {name} is not valid for pod {}", pod.name()))),
    }
}

/// Whether the Pod is on a node. Where no nodes are simulated, a script stands in for one.
pub(super) fn is_hosted(call: &Call<'_>, pod: &Value, is_scripted: bool) -> Result<bool> {
    match pod.at("spec.nodeName").str() {
        _ if is_scripted && call.cluster.options().controllers < Controllers::Workloads => Ok(true),
        "" => Ok(false),
        node if call.cluster.get("nodes", "", node).is_some() => Ok(true),
        // The real server takes the missing Node for a Pod.
        node => Err(ApiError::not_found(call.kind.group_resource(), node)),
    }
}

/// What the Pod's status says of a container, or null.
pub(super) fn status<'a>(pod: &'a Value, container: &Value) -> &'a Value {
    let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
    let found = lists.map(|list| pod.get("status").get(list).find("name", container.get("name").str()));
    found.into_iter().find(|status| status.is_set()).unwrap_or(found[0])
}
