//! Checks of the standard `Condition`, which the newer kinds share.

use super::{Field, names};

pub(crate) const STATUSES: &[&str] = &["False", "True", "Unknown"];

/// A list of conditions.
pub(crate) fn validate(conditions: Field<'_>) {
    for condition in conditions.unique_by("type").each() {
        condition.at("type").must_be(names::qualified_name);
        condition.at("status").one_of(STATUSES);
        let generation = condition.at("observedGeneration");
        generation.invalid_if(generation.int() < 0, "must be greater than or equal to zero");
        condition.at("lastTransitionTime").required();
        condition.at("reason").required_as(reason).max_bytes(1024);
        condition.at("message").max_bytes(32 * 1024);
    }
}

fn reason(text: &str) -> Vec<String> {
    let has_form = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte));
    names::faults(text, usize::MAX, has_form, || {
        names::pattern_message(
            "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric \
             characters or '_,:', and must end with an alphanumeric character or '_'",
            "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
            &["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"],
        )
    })
}
