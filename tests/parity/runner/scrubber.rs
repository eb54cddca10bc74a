//! Placeholders for what a server picks freely. They are numbered, so which values are equal is still compared.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!("(?-u)", $pattern)).unwrap());)*
    };
}

patterns! {
    UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z";
    SERVICE_IP = r"\b10\.0\.\d+\.\d+\b";
    ABOUT_VERSIONS = r"(?i)resource ?version";
    NUMBER = r"\b\d+\b";
    NODE_PORT = r":3[0-2]\d{3}/";
    AGE = r"^\d+s\b";
}

/// A time this close to the present was read off a clock.
const RECENT: SignedDuration = SignedDuration::from_hours(2);

/// The random end of a generated name.
const SUFFIX_LENGTH: usize = 5;

pub struct Scrubber<'a> {
    source: &'a str,
    /// The numbers and addresses that the scenario spells out.
    written: HashSet<&'a str>,
    literals: Vec<(String, String)>,
    seen: HashMap<&'static str, HashMap<String, usize>>,
}

impl<'a> Scrubber<'a> {
    pub fn new(source: &'a str) -> Scrubber<'a> {
        let numbers = source.split(|character: char| !character.is_ascii_digit());
        let addresses = SERVICE_IP.find_iter(source).map(|found| found.as_str());
        let written = numbers.chain(addresses).chain(["10.0.0.0"]).collect();
        Scrubber { source, written, literals: Vec::new(), seen: HashMap::new() }
    }

    /// From now on, replaces `literal` wherever it occurs.
    pub fn hide(&mut self, literal: &str, placeholder: &str) {
        self.literals.push((literal.into(), placeholder.into()));
    }

    /// Hides the generated names in `value`.
    pub fn learn_names(&mut self, value: &Value) {
        if let (Some(prefix), Some(name)) = (value["generateName"].as_str(), value["name"].as_str())
            && !prefix.is_empty()
            && !self.source.contains(name)
            && self.literals.iter().all(|(literal, _)| literal != name)
        {
            let stem = &name[..name.floor_char_boundary(name.len().saturating_sub(SUFFIX_LENGTH))];
            let placeholder = stem.to_owned() + &self.alias("suffix", name);
            self.hide(name, &placeholder);
        }
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.learn_names(item)),
            Value::Object(members) => members.values().for_each(|member| self.learn_names(member)),
            _ => {}
        }
    }

    /// Scrubs the member `key` of a map. `identified` says whether that map names an object, as metadata does.
    pub fn scrub(&mut self, value: Value, key: &str, identified: bool) -> Value {
        match value {
            Value::Object(members) => self.map(members).into(),
            Value::Array(items) => {
                steady(items, key).into_iter().map(|item| self.scrub(item, key, identified)).collect()
            }
            Value::String(text) => self.string(&text, key, identified).into(),
            Value::Number(port)
                if matches!(key, "nodePort" | "healthCheckNodePort") && !self.written.contains(&*port.to_string()) =>
            {
                self.alias("port", &port.to_string()).into()
            }
            other => other,
        }
    }

    fn map(&mut self, mut members: Map<String, Value>) -> Map<String, Value> {
        let causes = members.get("details").and_then(|details| details["causes"].as_array()).map_or(0, Vec::len);
        if causes > 1 && members.get("kind").is_some_and(|kind| kind == "Status") {
            // The rest of the message repeats the causes, in any order.
            let message = members.get("message").and_then(Value::as_str).unwrap_or_default();
            members.insert("message".into(), message.split(": [").next().into());
        }
        let identified = members.contains_key("name") || members.contains_key("uid");
        members.sort_keys();
        members.into_iter().map(|(name, member)| (self.text(&name), self.scrub(member, &name, identified))).collect()
    }

    fn string(&mut self, text: &str, key: &str, identified: bool) -> String {
        match key {
            "resourceVersion" if !text.is_empty() && identified => self.alias("rv", text),
            "resourceVersion" if !text.is_empty() => "<list rv>".into(),
            "continue" | "token" if text.len() > 20 && !self.source.contains(text) => format!("<{key}>"),
            "message" if ABOUT_VERSIONS.is_match(text) => NUMBER.replace_all(&self.text(text), "<n>").into_owned(),
            "cells" => self.text(&AGE.replace(&NODE_PORT.replace_all(text, ":<port>/"), "<age>")),
            _ => self.text(text),
        }
    }

    fn text(&mut self, text: &str) -> String {
        let text = self.literals.iter().fold(text.to_owned(), |text, (literal, name)| text.replace(literal, name));
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            return text;
        }
        let text = UID.replace_all(&text, |uid: &Captures<'_>| match &uid[0] {
            uid if self.source.contains(uid) => uid.into(),
            uid => self.alias("uid", uid),
        });
        let text = SERVICE_IP.replace_all(&text, |ip: &Captures<'_>| match &ip[0] {
            ip if self.written.contains(ip) => ip.into(),
            ip => self.alias("ip", ip),
        });
        let recent = |time: &str| time.parse().is_ok_and(|time| Timestamp::now().duration_since(time).abs() < RECENT);
        let text = TIME.replace_all(&text, |time: &Captures<'_>| match &time[0] {
            time if !self.source.contains(time) && recent(time) => "<now>".to_owned(),
            time => time.into(),
        });
        text.into_owned()
    }

    fn alias(&mut self, sort: &'static str, value: &str) -> String {
        let seen = self.seen.entry(sort).or_default();
        let next = seen.len() + 1;
        format!("<{sort} {}>", seen.entry(value.into()).or_insert(next))
    }
}

/// Takes out of a list what varies from run to run, or is upstream's prose.
fn steady(mut items: Vec<Value>, key: &str) -> Vec<Value> {
    let order: &[&str] = match key {
        // The real server sorts them by time, so their order changes as a second ticks over.
        "managedFields" => &["manager", "operation", "subresource", "apiVersion"],
        "causes" => &["field", "reason", "message"],
        _ => &[],
    };
    items.sort_by_cached_key(|item| {
        order.iter().map(|field| item[field].as_str().unwrap_or_default().to_owned()).collect::<Vec<_>>()
    });
    if key == "columnDefinitions" {
        items.iter_mut().filter(|column| column.is_object()).for_each(|column| column["description"] = "".into());
    }
    items
}
