//! OpenAPI documents for what a cluster serves, in versions 2 and 3.

mod custom;
mod definitions;
mod gnostic;
mod paths;
#[cfg(test)]
mod tests;

use self::definitions::Definitions;
use crate::{KubernetesVersion, Value, resource::Resource, value};

/// A resource to describe.
pub(crate) struct Published<'a> {
    pub resource: &'a Resource,
    /// For a custom resource, its entry in the CRD's `spec.versions`.
    pub crd_version: Option<&'a Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    V2,
    V3,
}

/// Such as `api/v1` or `apis/apps/v1`.
pub(crate) fn group_version_path(resource: &Resource) -> String {
    let Resource { group, version, .. } = resource;
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

/// The version 2 document, which describes every group.
pub(crate) fn v2(resources: &[Published<'_>], version: KubernetesVersion) -> Value {
    let (paths, definitions) = describe(resources, Definitions::new(Dialect::V2, version));
    value!({"swagger": "2.0", "info": info(version), "paths": paths, "definitions": definitions})
}

/// The version 2 document as protobuf.
pub(crate) fn v2_protobuf(resources: &[Published<'_>], version: KubernetesVersion) -> Vec<u8> {
    gnostic::encode(&v2(resources, version))
}

/// The version 3 document of one group version's resources.
pub(crate) fn v3(resources: &[Published<'_>], version: KubernetesVersion) -> Value {
    let (paths, schemas) = describe(resources, Definitions::new(Dialect::V3, version));
    value!({"openapi": "3.0.0", "info": info(version), "paths": paths, "components": {"schemas": schemas}})
}

fn info(version: KubernetesVersion) -> Value {
    value!({"title": "Kubernetes", "version": version.to_string()})
}

fn describe(resources: &[Published<'_>], mut definitions: Definitions) -> (Value, Value) {
    let mut paths = Vec::new();
    for published in resources {
        paths::add(published, &mut paths, &mut definitions);
    }
    (Value::Map(paths.into_iter().collect()), definitions.finish())
}
