//! What parity scenarios cannot show of custom resources: hostile schemas, and the ways to reach a webhook.

mod limits;
mod webhooks;

use kubefake_server::{Cluster, Request, Result, Value, Verb, schemaless_definition, value};

fn definition(spec_schema: Value) -> Value {
    let mut crd = schemaless_definition("example.com/v1", "Widget", "widgets", true);
    let root = value!({"type": "object", "properties": {"spec": spec_schema}});
    crd.items_mut("spec.versions")[0].set("schema.openAPIV3Schema", root);
    crd
}

fn install(crd: Value) -> Result<Cluster> {
    let cluster = Cluster::default();
    let create = Request::new(Verb::Create, "apiextensions.k8s.io/v1", "customresourcedefinitions");
    cluster.handle_now(create.sending(crd)).map(|_| cluster)
}

fn create(cluster: &Cluster, spec: Value) -> Result<Value> {
    let widget = value!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
    let request = Request::new(Verb::Create, "example.com/v1", "widgets").within("default");
    cluster.handle_now(request.sending(widget)).map(|reply| reply.to_value())
}
