//! ComponentStatus. The real server probes each component when asked; here they are stored, so a test can seed them.

use super::{Cell, Column, Rules};
use crate::{Cluster, Value, value};

pub(super) static RULES: Rules = Rules {
    deprecation: "v1 ComponentStatus is deprecated in v1.19+",
    columns: &[
        Column::NAME,
        Column::string("Status", Cell::Computed(|component, _| state(component))),
        Column::string("Message", Cell::Computed(|component, _| health(component).get("message").str().into())),
        Column::string("Error", Cell::Computed(|component, _| health(component).get("error").str().into())),
    ],
    bootstrap,
    ..Rules::PLAIN
};

fn bootstrap(_: &Cluster) -> Vec<Value> {
    let conditions = value!([{"type": "Healthy", "status": "True", "message": "ok"}]);
    let healthy = |name| value!({"metadata": {"name": name}, "conditions": &conditions});
    ["controller-manager", "etcd-0", "scheduler"].map(healthy).into()
}

fn health(component: &Value) -> &Value {
    component.get("conditions").find("type", "Healthy")
}

fn state(component: &Value) -> Value {
    match health(component).get("status").as_str() {
        None => "Unknown".into(),
        Some("True") => "Healthy".into(),
        Some(_) => "Unhealthy".into(),
    }
}
