//! The Events that controllers record.

use super::Api;
use crate::{Value, clock, value};

impl Api {
    /// Records an Event about an object. Like the real recorder, it gives up quietly if it is refused.
    pub async fn record(&self, component: &str, object: &Value, reason: &str, message: String) {
        let now = self.now();
        // The revision tells apart the Events of one instant, and keeps their names in order.
        let suffix = format!(".{:x}", now.as_nanosecond() + i128::from(self.revision()));
        let stem = object.name()[..object.name().len().min(253 - suffix.len())].trim_end_matches(['.', '-']);
        let mut involved = value!({"apiVersion": object.get("apiVersion"), "kind": object.get("kind")});
        for field in ["namespace", "name", "uid", "resourceVersion"] {
            involved.copy_from(object.get("metadata"), field);
        }
        let is_trouble = ["Fail", "BackOff", "Exceeded"].iter().any(|word| reason.contains(word));
        let event = value!({
            "metadata": {"name": format!("{stem}{suffix}"), "namespace": object.namespace()},
            "involvedObject": involved,
            "type": if is_trouble { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "source": {"component": component},
            "reportingComponent": component,
            "count": 1,
            "firstTimestamp": clock::format(now),
            "lastTimestamp": clock::format(now),
        });
        let _ = self.create("events", event).await;
    }
}
