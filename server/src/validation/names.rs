//! The forms that names take. Each check returns the real server's messages, and none for a good name.

/// Says what is wrong with a text.
pub(crate) type Check = fn(&str) -> Vec<String>;

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME_PART: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const ALPHANUMERIC_ENDS: &str = "must start and end with an alphanumeric character";

/// The real server's way of explaining a pattern.
pub(crate) fn pattern_message(rule: &str, pattern: &str, examples: &[&str]) -> String {
    let examples: Vec<_> = examples.iter().map(|example| format!("'{example}', ")).collect();
    format!("{rule} (e.g. {}regex used for validation is '{pattern}')", examples.join(" or "))
}

/// The faults of a text that has a length limit and a form.
pub(crate) fn faults(text: &str, limit: usize, has_form: bool, explain: impl FnOnce() -> String) -> Vec<String> {
    let mut faults = Vec::new();
    if text.len() > limit {
        faults.push(format!("must be no more than {limit} characters"));
    }
    if !has_form {
        faults.push(explain());
    }
    faults
}

/// One fault, unless the rule holds.
pub(crate) fn unless(holds: bool, fault: impl std::fmt::Display) -> Vec<String> {
    if holds { Vec::new() } else { vec![fault.to_string()] }
}

fn is_label(text: &[u8]) -> bool {
    let inner = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    !matches!(text, [] | [b'-', ..] | [.., b'-']) && text.iter().all(inner)
}

pub(crate) fn is_subdomain(text: &str) -> bool {
    text.as_bytes().split(|byte| *byte == b'.').all(is_label)
}

pub(crate) fn is_c_identifier(text: &str) -> bool {
    !matches!(text.as_bytes(), [] | [b'0'..=b'9', ..])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Like a DNS label of any length, with underscores allowed inside.
pub(crate) fn is_word(text: &str) -> bool {
    is_name_part(text) && !text.contains(|letter: char| letter == '.' || letter.is_ascii_uppercase())
}

fn is_name_part(text: &str) -> bool {
    let bytes = text.as_bytes();
    let inner = |byte: &u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.');
    !matches!(bytes, [] | [b'-' | b'_' | b'.', ..] | [.., b'-' | b'_' | b'.']) && bytes.iter().all(inner)
}

pub(crate) fn dns_label(text: &str) -> Vec<String> {
    faults(text, 63, is_label(text.as_bytes()), || {
        if is_subdomain(text) {
            return "must not contain dots".into();
        }
        let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and";
        pattern_message(&format!("{rule} {ALPHANUMERIC_ENDS}"), LABEL, &["my-name", "123-abc"])
    })
}

pub(crate) fn dns_subdomain(text: &str) -> Vec<String> {
    faults(text, 253, is_subdomain(text), || {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and";
        pattern_message(&format!("{rule} {ALPHANUMERIC_ENDS}"), &format!("{LABEL}(\\.{LABEL})*"), &["example.com"])
    })
}

/// A DNS label that starts with a letter.
pub(crate) fn dns_1035_label(text: &str) -> Vec<String> {
    faults(text, 63, is_label(text.as_bytes()) && text.as_bytes()[0].is_ascii_lowercase(), || {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
                    alphabetic character, and end with an alphanumeric character";
        pattern_message(rule, "[a-z]([-a-z0-9]*[a-z0-9])?", &["my-name", "abc-123"])
    })
}

/// A name with an optional domain before a slash, as label keys are.
pub(crate) fn qualified_name(text: &str) -> Vec<String> {
    let explain = |subject: &str| {
        let rule =
            format!("{subject}must consist of alphanumeric characters, '-', '_' or '.', and {ALPHANUMERIC_ENDS}");
        pattern_message(&rule, NAME_PART, &["MyName", "my.name", "123-abc"])
    };
    let (mut all, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("{} {prefix}", explain("a qualified name "))];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".into()], name),
        Some((prefix, name)) => {
            (dns_subdomain(prefix).iter().map(|fault| format!("prefix part {fault}")).collect(), name)
        }
    };
    if name.is_empty() {
        all.push("name part must be non-empty".into());
    }
    all.extend(faults(name, 63, is_name_part(name), || explain("")).iter().map(|fault| format!("name part {fault}")));
    all
}

pub(crate) fn label_value(text: &str) -> Vec<String> {
    faults(text, 63, text.is_empty() || is_name_part(text), || {
        let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and";
        pattern_message(
            &format!("{rule} {ALPHANUMERIC_ENDS}"),
            &format!("({NAME_PART})?"),
            &["MyValue", "my_value", "12345"],
        )
    })
}

/// The least that any object's name must be: something that a URL can hold as one segment.
pub(crate) fn path_segment(text: &str) -> Vec<String> {
    if matches!(text, "." | "..") {
        return vec![format!("may not be '{text}'")];
    }
    ['/', '%'].iter().filter(|sign| text.contains(**sign)).map(|sign| format!("may not contain '{sign}'")).collect()
}

/// A key of a ConfigMap or a Secret, which must do as the name of a file.
pub(crate) fn config_key(text: &str) -> Vec<String> {
    let has_form = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let mut all = faults(text, 253, has_form, || {
        let rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
        pattern_message(rule, "[-._a-zA-Z0-9]+", &["key.name", "KEY_NAME", "key-name"])
    });
    match text {
        "." | ".." => all.push(format!("must not be '{text}'")),
        _ if text.starts_with("..") => all.push("must not start with '..'".into()),
        _ => {}
    }
    all
}

/// A name in the DNS, of two labels or more, which may end in a dot.
pub(crate) fn domain_name(text: &str) -> Vec<String> {
    let text = text.strip_suffix('.').unwrap_or(text);
    match dns_subdomain(text) {
        faults if !faults.is_empty() => faults,
        _ if !text.contains('.') => vec!["should be a domain with at least two segments separated by dots".into()],
        _ => text.split('.').flat_map(dns_label).collect(),
    }
}

/// A domain, a slash and the path of a URL, such as `example.com/ingress`.
pub(crate) fn domain_prefixed_path(text: &str) -> Vec<String> {
    let Some((domain, path)) = text.split_once('/').filter(|(domain, path)| !domain.is_empty() && !path.is_empty())
    else {
        return vec!["must be a domain-prefixed path (such as \"acme.io/foo\")".into()];
    };
    let is_path = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte));
    let path_fault = r"Invalid path (regex used for validation is '[A-Za-z0-9/\-._~%!$&'()*+,;=:]+')";
    [dns_subdomain(domain), unless(is_path, path_fault)].concat()
}
