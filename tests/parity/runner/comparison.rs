//! What counts as the same answer.

use std::{collections::BTreeSet, fmt};

use serde_json::{Value, json};

use crate::{conversation::action, scenario::Scenario};

const MAX_DIFFERENCES_SHOWN: usize = 6;
const MAX_CHARACTERS_SHOWN: usize = 300;

/// How a scenario's answers compare with the real server's, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Differs,
    /// The same, apart from messages and warnings.
    Wording,
    WordForWord,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["differs", "wording", "word for word"][*self as usize])
    }
}

/// The verdict, and a description of the first step that earned it.
pub fn compare(scenario: &Scenario, real: &[Value], ours: &[Value]) -> (Verdict, String) {
    let first_difference = |view: fn(&Value) -> Value| {
        scenario.steps.iter().zip(real.iter().zip(ours)).enumerate().find_map(|(index, (step, (real, ours)))| {
            let mut found = Vec::new();
            differences(&view(real), &view(ours), "", &mut found);
            found.truncate(MAX_DIFFERENCES_SHOWN);
            let (verb, subject) = action(step).map_or(("", None), |(verb, subject)| (verb, subject.as_str()));
            let label = format!("step {} ({verb} {})", index + 1, subject.unwrap_or_default());
            (!found.is_empty()).then(|| format!("{label}\n    {}", found.join("\n    ")))
        })
    };
    let Some(wording) = first_difference(Value::clone) else { return (Verdict::WordForWord, String::new()) };
    first_difference(behaviour).map_or((Verdict::Wording, wording), |report| (Verdict::Differs, report))
}

/// An answer without its prose: a failure keeps its code, its reason and the fields that it blames.
fn behaviour(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(behaviour).collect(),
        Value::Object(_) if value["kind"] == "Status" && value["status"] == "Failure" => {
            let mut details = value["details"].as_object().cloned().unwrap_or_default();
            let causes = details.remove("causes").unwrap_or_default();
            let blame =
                |cause: &Value| ["field", "reason"].map(|part| cause[part].as_str().unwrap_or_default()).join(" ");
            let blamed: BTreeSet<_> = causes.as_array().into_iter().flatten().map(blame).collect();
            json!({"code": value["code"], "reason": value["reason"], "details": details, "blamed": blamed})
        }
        Value::Object(members) => members
            .iter()
            .filter(|(name, _)| !(*name == "warnings" && members.contains_key("code")))
            .map(|(name, member)| (name, behaviour(member)))
            .collect(),
        _ => value.clone(),
    }
}

fn differences(real: &Value, ours: &Value, path: &str, found: &mut Vec<String>) {
    match (real, ours) {
        _ if real == ours => {}
        (Value::Object(real), Value::Object(ours)) => {
            let names: BTreeSet<_> = real.keys().chain(ours.keys()).map(|name| (name != "code", name)).collect();
            for (_, name) in names {
                let path = format!("{path}.{name}");
                match (real.get(name), ours.get(name)) {
                    (Some(real), Some(ours)) => differences(real, ours, &path, found),
                    (real, ours) => found.push(mismatch(&path, real, ours)),
                }
            }
        }
        (Value::Array(real), Value::Array(ours)) if real.len() == ours.len() => {
            for (index, (real, ours)) in real.iter().zip(ours).enumerate() {
                differences(real, ours, &format!("{path}[{index}]"), found);
            }
        }
        // 1 and 1.0 are one number, but two large integers may share a float.
        (Value::Number(real), Value::Number(ours))
            if (real.is_f64() || ours.is_f64()) && real.as_f64() == ours.as_f64() => {}
        _ => found.push(mismatch(path, Some(real), Some(ours))),
    }
}

/// Long values are shown from a little before where they part.
fn mismatch(path: &str, real: Option<&Value>, ours: Option<&Value>) -> String {
    let [real, ours] = [real, ours].map(|value| value.map_or("none".into(), Value::to_string));
    let common = real.chars().zip(ours.chars()).take_while(|(real, ours)| real == ours).count();
    let skipped = common.saturating_sub(MAX_CHARACTERS_SHOWN / 3);
    let [real, ours] =
        [real, ours].map(|text| text.chars().skip(skipped).take(MAX_CHARACTERS_SHOWN).collect::<String>());
    let gap = if skipped > 0 { "..." } else { "" };
    format!("{path}: real has {gap}{real}, got {gap}{ours}")
}
