//! CONNECT: exec, attach, port-forward and proxy, whose options admission sees as their object.

use super::{Attempt, Operation};
use crate::{Result, Value, verbs::Call};

/// Whether a call opens a connection, whatever its HTTP method.
pub(crate) fn is_connection(call: &Call<'_>) -> bool {
    matches!(call.request.subresource.as_str(), "exec" | "attach" | "portforward" | "proxy")
}

/// It comes before any look at the object, which need not exist.
pub(crate) async fn admit_connection(call: &Call<'_>) -> Result<()> {
    let (form, query) = (call.form(), &call.request.query);
    let mut options = Value::Null;
    for flag in ["stdin", "stdout", "stderr", "tty"] {
        options.set(flag, query.flag(flag));
    }
    let ports = query.all("ports").flat_map(|list| list.split(',')).filter_map(|port| port.parse::<i32>().ok());
    options.set("container", query.get("container")).set("command", query.all("command").collect::<Value>());
    options.set("ports", ports.map(i64::from).collect::<Value>());
    options.map_mut().retain(|key, value| !value.is_empty() && form.schema.property(key).is_some());
    options.set("apiVersion", &form.api_version).set("kind", &form.kind);

    let attempt = Attempt::new(call, Operation::Connect, &form, &Value::Null);
    super::mutate(&attempt, &mut options).await?;
    super::validate(&attempt, &options).await
}
