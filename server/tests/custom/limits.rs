//! No schema or rule can overflow a test's stack or use up its memory.

use kubefake_server::{Value, value};

use crate::{create, definition, install};

fn with_rule(rule: &str) -> Value {
    definition(value!({"type": "string", "maxLength": 8, "x-kubernetes-validations": [{"rule": rule}]}))
}

#[test]
fn expressions_that_are_too_deep_or_too_long_are_refused() {
    let rules = [
        format!("{}true{}", "(".repeat(40_000), ")".repeat(40_000)),
        format!("{}1{} == 1", "int(".repeat(10_000), ")".repeat(10_000)),
        format!("{}1 > 0", "1 + ".repeat(5_000)),
        format!("self{} == ''", ".trim()".repeat(5_000)),
        format!("{}true", "true ? true : ".repeat(5_000)),
        format!("'{}' != ''", "a".repeat(100_000)),
    ];
    for rule in rules {
        let error = install(with_rule(&rule)).err().expect("the rule is refused");
        assert!(error.message.contains("compilation failed"), "{rule:.40}");
    }
}

#[test]
fn a_deep_expression_within_the_limit_is_evaluated() {
    let rule = format!("{}self{} == 'a'", "[".repeat(60), "][0]".repeat(60));
    let cluster = install(with_rule(&rule)).unwrap();
    assert!(create(&cluster, "b".into()).unwrap_err().message.contains("failed rule"));
    create(&cluster, "a".into()).unwrap();
}

#[test]
fn a_value_that_doubles_at_each_step_runs_out_of_budget() {
    let rule = format!("[[self]]{}.size() == 1", ".map(x, [x, x])".repeat(60));
    let error = create(&install(with_rule(&rule)).unwrap(), "a".into()).unwrap_err();
    assert!(error.message.contains("cost limit exceeded"), "{error}");
}

#[test]
fn the_deepest_schemas_are_compiled_and_enforced() {
    let leaf = value!({"type": "integer", "default": 1, "x-kubernetes-validations": [{"rule": "self > 0"}]});
    let nest = |inner: Value, wrap: fn(Value) -> Value| (0..500).fold(inner, |inner, _| wrap(inner));
    let lists = nest(leaf, |items| value!({"type": "array", "maxItems": 1, "items": items}));
    let cluster = install(definition(lists)).unwrap();
    assert!(create(&cluster, nest(0.into(), |item| value!([item]))).unwrap_err().message.contains("failed rule"));
    create(&cluster, nest(Value::Null, |item| value!([item]))).unwrap();

    let mut negations = nest(value!({"minimum": 1}), |inner| value!({"not": inner}));
    negations.set("type", "integer");
    assert_eq!(create(&install(definition(negations)).unwrap(), 0.into()).unwrap_err().code, 422);
}

#[test]
fn a_column_with_a_hostile_path_is_left_out() {
    for path in [format!(".a{}", "[?(@.a".repeat(50_000)), format!(".a{}", "['['".repeat(50_000))] {
        let mut crd = definition(value!({"type": "integer"}));
        let columns = value!([{"name": "A", "type": "string", "jsonPath": path}]);
        crd.items_mut("spec.versions")[0].set("additionalPrinterColumns", columns);
        create(&install(crd).unwrap(), 1.into()).unwrap();
    }
}
