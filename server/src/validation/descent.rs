//! Stepping into only what an object has. Most of a large type is absent, and then costs a lookup and no more.

use std::fmt::Display;

use super::Field;
use crate::Verb;

impl<'a> Field<'a> {
    /// The field at a path, unless it is null or absent.
    pub fn given(self, path: &'static str) -> Option<Field<'a>> {
        if self.value().at(path).is_null() { None } else { Some(self.at(path)) }
    }

    /// Applies a rule to the field at a path, if it is there.
    pub fn with<R>(self, path: &'static str, rule: impl FnOnce(Field<'a>) -> R) -> Field<'a> {
        if let Some(field) = self.given(path) {
            rule(field);
        }
        self
    }

    /// Applies a rule to each item of the list at a path.
    pub fn with_each<R>(self, path: &'static str, mut rule: impl FnMut(Field<'a>) -> R) -> Field<'a> {
        if let Some(list) = self.given(path) {
            for item in list.each() {
                rule(item);
            }
        }
        self
    }

    /// Applies a rule that reads nothing but this field, unless an update leaves that as it is stored, and so valid.
    pub fn unless_stored(self, rule: impl FnOnce(Field<'a>)) {
        // A dump is checked as a create, though against itself.
        if self.call().request.verb == Verb::Create || !self.value().is_shared_with(self.old()) {
            rule(self);
        }
    }

    /// The value under `key`, blamed as `alias`. The real server has a few paths that name no field.
    pub fn aliased(self, key: &str, alias: &'static str) -> Field<'a> {
        self.at(alias).holding(self.value().get(key))
    }

    /// Those of some fields that are there.
    pub fn those_given(self, paths: &'static [&'static str]) -> impl Iterator<Item = Field<'a>> {
        paths.iter().filter_map(move |path| self.given(path))
    }

    /// Wants each of some fields.
    pub fn requires(self, paths: &[&'static str]) -> Field<'a> {
        for path in paths.iter().filter(|path| self.value().at(path).is_empty()) {
            self.at(path).missing("");
        }
        self
    }

    /// Forbids each of some fields.
    pub fn forbids(self, paths: &'static [&'static str], detail: impl Display) -> Field<'a> {
        self.those_given(paths).for_each(|field| field.forbidden(&detail));
        self
    }

    /// Wants none of some integers to be negative.
    pub fn counts(self, paths: &[&'static str]) -> Field<'a> {
        for path in paths.iter().filter(|path| self.value().at(path).int() < 0) {
            self.at(path).non_negative();
        }
        self
    }
}
