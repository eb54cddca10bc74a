//! Custom resources: the CustomResourceDefinition kind, and the kinds that it defines.

mod columns;
pub(crate) mod controller;
pub(crate) mod conversion;
pub(crate) mod definition;
mod instance;
mod json_path;
mod names;
mod schema;
mod served;
mod versions;

pub(crate) use served::Custom;

use crate::{Value, resource::split_api_version, value};

pub(crate) const COLLECTION: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// A CustomResourceDefinition that takes any object, for a kind whose schema is not at hand. It has the status
/// subresource.
///
/// ```
/// use kubefake_server::{Cluster, Request, Verb, schemaless_definition, value};
///
/// let cluster = Cluster::default();
/// let definition = schemaless_definition("example.com/v1", "Widget", "widgets", true);
/// cluster.seed(vec![definition.into()]).unwrap();
///
/// let widget = value!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "size": 3});
/// let create = Request::new(Verb::Create, "example.com/v1", "widgets").within("default").sending(widget);
/// assert_eq!(cluster.handle_now(create).unwrap().to_value().get("size").int(), 3);
/// ```
pub fn schemaless_definition(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Value {
    let (group, version) = split_api_version(api_version);
    let mut definition = value!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": if namespaced { "Namespaced" } else { "Cluster" },
            "names": {"plural": plural, "kind": kind},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    });
    if names::is_protected(group) {
        definition.at_mut("metadata.annotations").map_mut().insert(names::APPROVAL, "unapproved, a stand-in");
    }
    definition
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/custom-resources.md")]
struct Manual;
