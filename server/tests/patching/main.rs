//! Patches and field ownership, where recorded scenarios cannot reach: laws over random histories, and limits.

mod laws;
mod limits;

use kubefake_server::{Cluster, Media, Request, Result, Value, Verb, value};

/// A cluster with one custom object, whose schema has every sort of list and map.
struct Widget(Cluster);

impl Widget {
    fn new() -> Widget {
        let text = value!({"type": "string"});
        let spec = value!({"type": "object", "properties": {
            "map": {"type": "object", "additionalProperties": &text},
            "atomicMap": {"type": "object", "additionalProperties": &text, "x-kubernetes-map-type": "atomic"},
            "atomicList": {"type": "array", "items": &text},
            "set": {"type": "array", "items": &text, "x-kubernetes-list-type": "set"},
            "keyed": {
                "type": "array",
                "items": {"type": "object", "required": ["name"], "properties": {"name": &text, "a": &text, "b": &text}},
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["name"],
            },
        }});
        let free = value!({"x-kubernetes-preserve-unknown-fields": true});
        let schema = value!({"type": "object", "properties": {"spec": spec, "free": free}});
        let definition = value!({"metadata": {"name": "widgets.example.com"}, "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        }});
        let widget = Widget(Cluster::default());
        let create = Request::new(Verb::Create, "apiextensions.k8s.io/v1", "customresourcedefinitions");
        widget.send(create.sending(definition)).unwrap();
        widget.apply("creator", &value!({}), false).unwrap();
        widget
    }

    fn send(&self, request: Request) -> Result<Value> {
        self.0.handle_now(request).map(|reply| reply.to_value())
    }

    fn get(&self) -> Value {
        self.send(Widget::request(Verb::Get)).unwrap()
    }

    fn patch(&self, media: Media, patch: Value) -> Result<Value> {
        self.send(Request { media, ..Widget::request(Verb::Patch) }.sending(patch))
    }

    fn apply(&self, manager: &str, content: &Value, force: bool) -> Result<Value> {
        let mut body = content.clone();
        body.set("apiVersion", "example.com/v1").set("kind", "Widget").set("metadata.name", "w");
        let request = Widget::request(Verb::Patch).with("fieldManager", manager).with("force", &force.to_string());
        self.send(Request { media: Media::Apply, ..request }.sending(body))
    }

    fn request(verb: Verb) -> Request {
        Request::new(verb, "example.com/v1", "widgets").named("w")
    }
}

/// The fieldsV1 of one manager.
fn fields_of<'a>(object: &'a Value, manager: &str) -> &'a Value {
    object.at("metadata.managedFields").find("manager", manager).get("fieldsV1")
}
