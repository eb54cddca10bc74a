//! The built-in resources and types of every covered Kubernetes version, read from generated text on first use.
//!
//! `docs/catalog.md` describes the format and the generator.

mod resources;
#[cfg(test)]
mod tests;
mod types;

pub use resources::is_built_in_group;
pub(crate) use resources::{Listing, listings, optional_listings, priorities, storage_version_hash};
pub(crate) use types::{kind_schema, schema};

use crate::schema::VersionRange;

/// Reads the `35-`, `-34` or `34-35` that follows an `@`.
fn version_range(text: &str) -> VersionRange {
    let (first, last) = cut(text, b'-');
    let VersionRange { first: earliest, last: latest } = VersionRange::ALL;
    VersionRange { first: first.parse().unwrap_or(earliest), last: last.parse().unwrap_or(latest) }
}

/// What precedes and what follows the first `separator`. A plain loop, since `str`'s searchers are slow unoptimised.
fn cut(text: &str, separator: u8) -> (&str, &str) {
    let bytes = text.as_bytes();
    let mut index = 0;
    while index < bytes.len() {
        if bytes[index] == separator {
            return (text.split_at(index).0, text.split_at(index + 1).1);
        }
        index += 1;
    }
    (text, "")
}

/// The parts of a text between separators.
struct Parts {
    rest: &'static str,
    separator: u8,
}

fn parts(text: &'static str, separator: u8) -> Parts {
    Parts { rest: text, separator }
}

impl Parts {
    /// The next part, or `""`.
    fn word(&mut self) -> &'static str {
        let (word, rest) = cut(self.rest, self.separator);
        self.rest = rest;
        word
    }
}

impl Iterator for Parts {
    type Item = &'static str;

    fn next(&mut self) -> Option<&'static str> {
        if self.rest.is_empty() { None } else { Some(self.word()) }
    }
}
