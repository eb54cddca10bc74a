//! What the readers are expected to give was asked of a real API server.

use super::*;
use crate::{value, value::MAX_DEPTH};

fn read(text: &str) -> String {
    parse_request(text.as_bytes()).map_or_else(|error| error.to_string(), |parsed| parsed.value.to_string())
}

#[test]
fn documents_mean_what_they_mean_to_the_real_server() {
    let cases = [
        ("[y, yEs, on, Off, ~, Null, nULL]", r#"[true,"yEs",true,false,null,null,"nULL"]"#),
        ("[0644, 0o17, 08, -0x1F, +12, 1_000, -0b11, _1]", r#"[420,15,8,-31,12,1000,-3,"_1"]"#),
        ("[1e3, 1., -.5, 1_0.5, ._5, 1e400, 1e, -inf]", r#"[1000,1,-0.5,10.5,"._5","1e400","1e","-inf"]"#),
        ("[2001-01-02, 1:20, '1', <<]", r#"["2001-01-02","1:20","1","<<"]"#),
        ("{yes: a, 0x10: b, 1e7: c, 3.14159265: d}", r#"{"16":"b","1e+07":"c","3.1415927":"d","true":"a"}"#),
        ("[!!str 1, !!int '1', !!float 1, !!binary aGk=, !own 1, ! 1]", r#"["1",1,1,"hi","1","1"]"#),
        ("[&a {k: 1}, &b {k: 2, z: 2}, {k: 0, <<: [*a, *b], z: 9}]", r#"[{"k":1},{"k":2,"z":2},{"k":1,"z":9}]"#),
        ("\u{feff}a: |\r\n  b\r\n  c\r\nd: |\r\n  e", r#"{"a":"b\nc\n","d":"e"}"#),
        ("a: 1\n---\nb: 2", r#"{"a":1}"#),
        ("# nothing", "null"),
        ("a: 1\nb: c: d", "yaml: line 2: mapping values are not allowed in this context"),
        ("a: !!int x", "yaml: line 1: cannot decode !!str `x` as a !!int"),
        ("a: &a [*a]", "yaml: line 1: anchor value contains itself"),
        ("a: .inf", "yaml: line 1: unsupported value: .inf"),
        ("<<: [1]", "yaml: line 1: map merge requires map or sequence of maps as the value"),
    ];
    for (text, expected) in cases {
        assert_eq!(read(text), expected, "for {text}");
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let nested = |levels, inner| "[".repeat(levels) + inner + &"]".repeat(levels);
    assert_eq!(read(&nested(MAX_DEPTH, "")), nested(MAX_DEPTH, ""));
    let through_an_alias = format!("- &a {}\n- {}", nested(300, ""), nested(300, "*a"));
    for text in [nested(MAX_DEPTH + 1, ""), "- ".repeat(100_000), through_an_alias] {
        assert!(read(&text).contains("exceeded max depth"));
    }
    let doubling: String = (0..60).map(|level| format!("- &n{} [*n{level}, *n{level}]\n", level + 1)).collect();
    assert!(read(&format!("- &n0 x\n{doubling}")).contains("excessive aliasing"));
}

#[test]
fn what_is_written_is_read_back() {
    let long = "k".repeat(2000);
    let texts = "|yes|0644|1e3|~|<<|- a|--v=2|---|a: b|a #b|a:| a|a |é|*a|{}|.|.5|a\nb|a\n|a\n\n|\n|\na| a\nb|a\n |a\n \n\tb\n|\
                 a\r\n|\0|\u{85}|\u{2028}|\u{feff}|\u{ffff}|a\n---\n# b|\"|\\";
    for text in texts.split('|').chain([long.as_str()]) {
        let value = value!({text: [text, [text], {text: {text: text}}, {}, [], null, 0.5, 1e30], "zz": text});
        for value in [value, text.into()] {
            let written = to_string(&value);
            assert_eq!(parse_request(written.as_bytes()).map(|parsed| parsed.value), Ok(value), "from {written}");
        }
    }
}

#[test]
fn a_stream_knows_the_line_of_each_field_and_fault() {
    let stream = "a: [\n---\n# note\nspec:\n  list:\n  - a: 1\n  - a: 2\n    b.c: 3\n";
    let [Err(_), Ok(second)] = &documents(stream)[..] else { panic!("expected a fault and a document") };
    let lines = second.lines(stream);
    assert_eq!(
        ["", "spec.list[1].a", "spec.list[1][b.c]", "spec.list[0].absent"].map(|path| lines.of(path)),
        [4, 7, 8, 6]
    );

    let stream = "{\"a\": 1}\n{\n\t\"b\": 2.0\n}";
    let [Ok(_), Ok(second)] = &documents(stream)[..] else { panic!("expected two documents") };
    assert_eq!(second.lines(stream).of("b"), 3);
    assert_eq!(second.value.get("b").as_int(), Some(2));
}
