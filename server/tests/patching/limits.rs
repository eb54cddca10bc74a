//! The deepest and the longest that a patch may be, on a test's 2 MiB stack, and what lies just beyond.

use kubefake_server::{Media, Request, Value, Verb, value, value::MAX_DEPTH};

use crate::{Widget, fields_of};

const ITEMS: usize = 3_000;

/// An object that nests as deep as one may, with `leaf` at the bottom of its `free` field.
fn deepest(leaf: &str) -> Value {
    let free = (1..MAX_DEPTH).fold(Value::from(leaf), |inner, _| value!({"a": inner}));
    value!({"free": free})
}

fn bottom() -> String {
    format!("/free{}", "/a".repeat(MAX_DEPTH - 1))
}

fn config_map(verb: Verb) -> Request {
    Request::new(verb, "v1", "configmaps").within("default")
}

#[test]
fn the_deepest_object_is_applied_contested_taken_and_pruned() {
    let widget = Widget::new();
    widget.apply("one", &deepest("x"), false).unwrap();
    let conflict = widget.apply("two", &deepest("y"), false).unwrap_err();
    assert_eq!(conflict.causes()[0].field, bottom().replace('/', "."));
    assert_eq!(widget.apply("two", &deepest("y"), true).unwrap().get("free"), deepest("y").get("free"));
    widget.apply("two", &value!({}), false).unwrap();
    assert!(widget.apply("one", &value!({}), false).unwrap().get("free").is_null());
}

#[test]
fn the_deepest_object_is_merged_and_patched_at_its_bottom() {
    let widget = Widget::new();
    widget.apply("one", &deepest("x"), false).unwrap();
    widget.patch(Media::MergePatch, deepest("y")).unwrap();
    let operations = value!([
        {"op": "test", "path": "/free", "value": deepest("y").get("free")},
        {"op": "replace", "path": bottom(), "value": "z"},
        {"op": "move", "from": "/free", "path": "/free"},
        {"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "renamed"},
    ]);
    let patched = widget.patch(Media::JsonPatch, operations).unwrap();
    assert_eq!(patched.get("free"), deepest("z").get("free"));
    assert!(fields_of(&patched, "renamed").is_deeper_than(MAX_DEPTH - 2));
}

#[test]
fn a_deep_field_that_a_kind_lacks_is_refused_by_every_patch_type() {
    let widget = Widget::new();
    widget.send(config_map(Verb::Create).sending(value!({"metadata": {"name": "a"}}))).unwrap();
    let mut body = deepest("x");
    body.set("apiVersion", "v1").set("kind", "ConfigMap");
    body.set("metadata.generateName", deepest("x").at("free.a"));
    for (media, code) in [(Media::MergePatch, 422), (Media::StrategicPatch, 422), (Media::Apply, 500)] {
        let request = Request { media, ..config_map(Verb::Patch) }.named("a").with("fieldManager", "one");
        assert_eq!(widget.send(request.sending(body.clone())).unwrap_err().code, code, "{media:?}");
    }
}

#[test]
fn a_json_patch_cannot_nest_an_object_past_the_limit() {
    let widget = Widget::new();
    let before = widget.patch(Media::MergePatch, deepest("x")).unwrap();
    for operations in [
        value!([{"op": "add", "path": bottom(), "value": {}}]),
        value!([{"op": "copy", "from": "/free", "path": "/free/b"}]),
        value!([{"op": "add", "path": "/spec", "value": {}}, {"op": "move", "from": "/free", "path": "/spec/b"}]),
    ] {
        assert_eq!(widget.patch(Media::JsonPatch, operations).unwrap_err().code, 422);
    }
    assert_eq!(widget.get(), before);
}

#[test]
fn a_json_patch_may_have_ten_thousand_operations_and_no_more() {
    let widget = Widget::new();
    let adds = |count| (0..count).map(|index: usize| value!({"op": "add", "path": "/free", "value": index})).collect();
    assert_eq!(widget.patch(Media::JsonPatch, adds(10_000)).unwrap().get("free").int(), 9_999);
    assert_eq!(widget.patch(Media::JsonPatch, adds(10_001)).unwrap_err().code, 413);
}

#[test]
fn copies_that_double_an_object_again_and_again_are_refused() {
    let widget = Widget::new();
    widget.patch(Media::MergePatch, value!({"free": ["x".repeat(1000)]})).unwrap();
    let doublings = |count| vec![value!({"op": "copy", "from": "/free", "path": "/free/-"}); count].into();
    assert_eq!(widget.patch(Media::JsonPatch, doublings(100)).unwrap_err().code, 422);
    assert_eq!(widget.patch(Media::JsonPatch, doublings(3)).unwrap().get("free").items().len(), 4);
}

#[test]
fn two_appliers_share_and_prune_a_long_keyed_list() {
    let keyed = |indexes: &mut dyn Iterator<Item = usize>| value!({"spec": {"keyed": indexes.map(|index| value!({"name": index.to_string()})).collect::<Value>()}});
    let widget = Widget::new();
    widget.apply("one", &keyed(&mut (0..ITEMS)), false).unwrap();
    let evens_reversed = keyed(&mut (0..ITEMS).step_by(2).rev());
    let shared = widget.apply("two", &evens_reversed, false).unwrap();
    assert_eq!(fields_of(&shared, "one").at("f:spec.f:keyed").map().len(), ITEMS);
    assert_eq!(widget.apply("one", &value!({}), false).unwrap().get("spec"), evens_reversed.get("spec"));
}

#[test]
fn a_strategic_patch_reverses_and_thins_a_long_list() {
    let finalizers = |indexes: &mut dyn Iterator<Item = usize>| -> Value {
        indexes.map(|index| format!("example.com/{index}")).collect()
    };
    let widget = Widget::new();
    let long = value!({"metadata": {"name": "a", "finalizers": finalizers(&mut (0..ITEMS))}});
    widget.send(config_map(Verb::Create).sending(long)).unwrap();
    let evens_reversed = finalizers(&mut (0..ITEMS).step_by(2).rev());
    let patch = value!({"metadata": {
        "$setElementOrder/finalizers": &evens_reversed,
        "$deleteFromPrimitiveList/finalizers": finalizers(&mut (1..ITEMS).step_by(2)),
    }});
    let request = Request { media: Media::StrategicPatch, ..config_map(Verb::Patch) }.named("a").sending(patch);
    assert_eq!(widget.send(request).unwrap().at("metadata.finalizers"), &evens_reversed);
}
