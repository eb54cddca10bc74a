//! Rules that fit one line, for what many kinds ask of their fields.

use std::{collections::HashSet, fmt::Display};

use super::{Field, names::Check};
use crate::KubernetesVersion;

/// Faults that depend on a condition.
impl<'a> Field<'a> {
    pub fn invalid_if(self, is_wrong: bool, detail: impl Display) -> Field<'a> {
        if is_wrong {
            self.invalid(detail);
        }
        self
    }

    pub fn invalid_as_if(self, is_wrong: bool, shown: impl Display, detail: impl Display) -> Field<'a> {
        if is_wrong {
            self.invalid_as(shown, detail);
        }
        self
    }

    pub fn forbidden_if(self, is_wrong: bool, detail: impl Display) -> Field<'a> {
        if is_wrong {
            self.forbidden(detail);
        }
        self
    }

    pub fn missing_if(self, is_wrong: bool, detail: impl Display) -> Field<'a> {
        if is_wrong {
            self.missing(detail);
        }
        self
    }

    pub fn warn_if(self, is_odd: bool, text: impl Display) -> Field<'a> {
        if is_odd {
            self.warn(text);
        }
        self
    }

    /// Forbids an update to change the field.
    pub fn unchanged(self, detail: impl Display) -> Field<'a> {
        self.forbidden_if(self.is_changed(), detail)
    }

    /// Like `required`, where zero or empty will do.
    pub fn stated(self) -> Option<Field<'a>> {
        self.missing_if(self.is_null(), "").present()
    }

    /// Runs rules that the real server runs twice on an update, so that clients see each cause twice.
    pub fn twice_on_update(self, rules: impl Fn(Field<'a>)) {
        let before = self.fault_count();
        rules(self);
        if self.is_update() && self.fault_count() > before {
            rules(self);
        }
    }

    /// Like `required`, with a detail.
    pub fn needed(self, detail: impl Display) -> Option<Field<'a>> {
        self.missing_if(self.is_empty(), detail).non_empty()
    }
}

/// Strings.
impl<'a> Field<'a> {
    /// Wants a string, and checks its form.
    pub fn required_as(self, check: Check) -> Field<'a> {
        self.required().map_or(self, |given| given.must_be(check))
    }

    /// Checks the form of a string, unless it is absent.
    pub fn may_be(self, check: Check) -> Field<'a> {
        if self.is_set() { self.must_be(check) } else { self }
    }

    /// Wants a string from a closed set.
    pub fn required_one_of(self, supported: &[&str]) -> Field<'a> {
        self.required().map_or(self, |given| given.one_of(supported))
    }

    /// Checks a string against a closed set, unless it is absent.
    pub fn may_be_one_of(self, supported: &[&str]) -> Field<'a> {
        if self.is_set() { self.one_of(supported) } else { self }
    }

    /// Checks the form of each string of a list.
    pub fn all_must_be(self, check: Check) -> Field<'a> {
        for item in self.each() {
            item.must_be(check);
        }
        self
    }

    /// Checks a string, even an absent one, against the catalog's enum. A newer version's own values pass too.
    pub fn enumerated(self) -> Field<'a> {
        let allowed = self.declaration().and_then(|(_, property)| property).map_or(&[][..], |found| &found.allowed);
        let version = self.call().version().max(KubernetesVersion::REFERENCE);
        let values = allowed.iter().filter(|(value, versions)| !value.is_empty() && versions.contains(version));
        self.one_of(&values.map(|(value, _)| value.as_str()).collect::<Vec<_>>())
    }
}

/// Lists and maps.
impl<'a> Field<'a> {
    /// Each item of a list, or none if it is blamed for having too many.
    pub fn each_of_at_most(self, limit: usize) -> impl Iterator<Item = Field<'a>> {
        self.max_items(limit).each().take(if self.items().len() > limit { 0 } else { limit })
    }

    /// Limits the keys and strings of a map, taken together.
    pub fn max_map_bytes(self, limit: usize) -> Field<'a> {
        if self.map().iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > limit {
            self.too_long(limit);
        }
        self
    }

    /// A list that holds `*` can hold nothing else.
    pub fn wildcard_alone(self, plural: &str) -> Field<'a> {
        self.invalid_if(
            self.items().len() > 1 && self.contains("*"),
            format_args!("if '*' is present, must not specify other {plural}"),
        )
    }

    /// The items of a list whose string at `path` an earlier item has too. An empty path means the items themselves.
    pub fn repeats(self, path: &'static str) -> impl Iterator<Item = Field<'a>> {
        let mut seen = HashSet::new();
        let is_repeat = move |item: &Field<'a>| {
            !seen.insert(if path.is_empty() { item.str() } else { item.value().at(path).str() })
        };
        self.each().filter(is_repeat)
    }

    /// Blames each string of a list that it holds already.
    pub fn unique(self) -> Field<'a> {
        self.repeats("").for_each(Field::duplicate);
        self
    }

    /// Blames the string at `path` of each item where an earlier item has the same.
    pub fn unique_by(self, path: &'static str) -> Field<'a> {
        self.repeats(path).for_each(|item| item.at(path).duplicate());
        self
    }
}
