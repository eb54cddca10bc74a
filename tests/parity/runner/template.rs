//! The JSON of a step. Members keep the order in which they were written, since some messages follow it.

use std::{collections::HashMap, fmt, sync::LazyLock};

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^}]+)\}").unwrap());

#[derive(Clone)]
pub enum Template {
    Scalar(Value),
    List(Vec<Template>),
    Map(Vec<(String, Template)>),
}

/// What `$ns` and `${name.path}` stand for.
pub struct Variables {
    pub namespace: String,
    pub saved: HashMap<String, Value>,
}

impl Template {
    pub fn get(&self, name: &str) -> Option<&Template> {
        self.members().iter().find(|(key, _)| key == name).map(|(_, member)| member)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Template::Scalar(scalar) = self { scalar.as_str() } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.to_value().as_f64()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Template::Scalar(Value::Null))
    }

    pub fn items(&self) -> &[Template] {
        if let Template::List(items) = self { items } else { &[] }
    }

    pub fn members(&self) -> &[(String, Template)] {
        if let Template::Map(members) = self { members } else { &[] }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Template::Scalar(scalar) => scalar.clone(),
            Template::List(items) => items.iter().map(Template::to_value).collect(),
            Template::Map(members) => members.iter().map(|(name, member)| (name, member.to_value())).collect(),
        }
    }

    /// JSON with a space after each comma and colon. Some recorded messages quote the body as it was sent.
    pub fn to_json(&self) -> String {
        let member = |(name, member): &(String, Template)| format!("{}: {}", Value::from(&**name), member.to_json());
        match self {
            Template::Scalar(scalar) => scalar.to_string(),
            Template::List(items) => {
                format!("[{}]", items.iter().map(Template::to_json).collect::<Vec<_>>().join(", "))
            }
            Template::Map(members) => format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", ")),
        }
    }

    /// Sets what a JSON Pointer names, making the maps on the way. Null removes it.
    pub fn set(&mut self, pointer: &str, value: Template) -> Result<()> {
        let pointer = pointer.trim_matches('/');
        let (head, rest) = pointer.split_once('/').map_or((pointer, None), |(head, rest)| (head, Some(rest)));
        let (name, removing) = (head.replace("~1", "/"), rest.is_none() && value.is_null());
        let slot = match self {
            Template::Scalar(scalar) => bail!("cannot set {pointer} in {scalar}"),
            Template::List(items) => {
                let index = name.parse().ok().filter(|index| *index < items.len());
                let index = index.with_context(|| format!("there is no item {name}"))?;
                if removing {
                    items.remove(index);
                    return Ok(());
                }
                &mut items[index]
            }
            Template::Map(members) if removing => {
                members.retain(|(key, _)| *key != name);
                return Ok(());
            }
            Template::Map(members) => {
                let index = members.iter().position(|(key, _)| *key == name).unwrap_or(members.len());
                if index == members.len() {
                    members.push((name, Template::Map(Vec::new())));
                }
                &mut members[index].1
            }
        };
        match rest {
            Some(rest) => slot.set(rest, value)?,
            None => *slot = value,
        }
        Ok(())
    }
}

impl Variables {
    pub fn fill(&self, template: &Template) -> Result<Template> {
        Ok(match template {
            Template::List(items) => Template::List(items.iter().map(|item| self.fill(item)).collect::<Result<_>>()?),
            Template::Map(members) => {
                let member = |(name, member): &(String, _)| Ok((self.interpolate(name)?, self.fill(member)?));
                Template::Map(members.iter().map(member).collect::<Result<_>>()?)
            }
            Template::Scalar(Value::String(text)) => {
                let whole = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
                match whole.filter(|path| !path.contains('}')).and_then(|path| self.lookup(path)) {
                    Some(value) => value?.into(),
                    None => Template::Scalar(self.interpolate(text)?.into()),
                }
            }
            Template::Scalar(_) => template.clone(),
        })
    }

    fn interpolate(&self, text: &str) -> Result<String> {
        if !text.contains('$') {
            return Ok(text.into());
        }
        let text = text.replace("$ns", &self.namespace);
        let mut filled = text.clone();
        for (reference, [path]) in REFERENCE.captures_iter(&text).map(|found| found.extract()) {
            if let Some(value) = self.lookup(path).transpose()? {
                filled = filled.replace(reference, &value.as_str().map_or_else(|| value.to_string(), String::from));
            }
        }
        Ok(filled)
    }

    /// Nothing if the path does not start with a saved name, for then it is ordinary text.
    fn lookup(&self, path: &str) -> Option<Result<&Value>> {
        let path = path.replace("$ns", &self.namespace);
        let mut parts = path.split('.');
        let saved = self.saved.get(parts.next()?)?;
        Some(parts.try_fold(saved, child).with_context(|| format!("there is no {path}")))
    }
}

/// A map's member or a list's item.
pub fn child<'a>(value: &'a Value, part: &str) -> Option<&'a Value> {
    if value.is_array() { value.get(part.parse::<usize>().ok()?) } else { value.get(part) }
}

impl From<&Value> for Template {
    fn from(value: &Value) -> Template {
        match value {
            Value::Array(items) => Template::List(items.iter().map(Template::from).collect()),
            Value::Object(members) => {
                Template::Map(members.iter().map(|(name, member)| (name.clone(), member.into())).collect())
            }
            scalar => Template::Scalar(scalar.clone()),
        }
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Template, D::Error> {
        deserializer.deserialize_any(InOrder)
    }
}

struct InOrder;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, scalar: $type) -> Result<Template, E> {
            Ok(Template::Scalar(scalar.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for InOrder {
    type Value = Template;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Template, E> {
        Ok(Template::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Template, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Template::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Template, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Template::Map)
    }
}
