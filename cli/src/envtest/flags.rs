//! A Go program's flags, read without knowing them all: suites pass whichever they like.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use anyhow::{Result, anyhow, bail};

/// Every value of each flag, in order. Reading a flag takes it out, so what is left has been ignored.
pub struct Flags(BTreeMap<String, Vec<String>>);

impl Flags {
    /// Reads `--name=value`, `--name value`, and `--name`, which means `true`.
    pub fn parse(words: impl Iterator<Item = String>) -> Flags {
        let (mut words, mut flags) = (words.peekable(), BTreeMap::<String, Vec<String>>::new());
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { continue };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value.into()),
                None => {
                    (flag, words.next_if(|next| !next.is_empty() && !next.starts_with('-')).unwrap_or("true".into()))
                }
            };
            flags.entry(name.replace('_', "-")).or_default().push(value);
        }
        Flags(flags)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The last value, unless it is empty.
    pub fn one<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let text = self.0.remove(name).and_then(|mut values| values.pop()).filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|error| anyhow!("--{name}={text}: {error}"))).transpose()
    }

    pub fn switch(&mut self, name: &str) -> Result<Option<bool>> {
        self.one::<String>(name)?.map(|text| boolean(name, &text)).transpose()
    }

    /// The items of every value, split at commas.
    pub fn list(&mut self, name: &str) -> Vec<String> {
        let values = self.0.remove(name).unwrap_or_default();
        let items = values.iter().flat_map(|value| value.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(String::from).collect()
    }

    /// The names of the flags that nobody has read.
    pub fn unread(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// The spellings that Go accepts.
pub fn boolean(flag: &str, text: &str) -> Result<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => bail!("--{flag}: {text:?} is neither true nor false"),
    }
}
