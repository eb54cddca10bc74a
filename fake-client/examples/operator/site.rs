//! The custom resource.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A web site, served by a Deployment.
#[derive(CustomResource, KubeSchema, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "example.com", version = "v1", kind = "Site", namespaced, status = "SiteStatus")]
pub struct SiteSpec {
    #[x_kube(validation = Rule::new("!self.endsWith(':latest')").message("pin the image's version"))]
    pub image: String,
    pub replicas: i32,
}

#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SiteStatus {
    pub observed_generation: Option<i64>,
    pub ready_replicas: i32,
}

impl Site {
    /// Whether the operator has seen the current spec, and all of its replicas run.
    pub fn is_ready(&self) -> bool {
        let ready = SiteStatus { observed_generation: self.metadata.generation, ready_replicas: self.spec.replicas };
        self.status == Some(ready)
    }
}
