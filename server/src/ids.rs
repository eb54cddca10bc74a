//! The UIDs and names that the server makes up. With a seed they are the same on every run.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use crate::Str;

/// No vowels, and none of the digits that pass for them, so that a name spells no word.
const NAME_CHARACTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_GENERATED_LENGTH: usize = 63;

#[derive(Clone)]
pub(crate) struct Ids {
    seed: u64,
    random: Rng,
}

impl Ids {
    pub fn new(seed: Option<u64>) -> Ids {
        let seed = seed.unwrap_or_else(|| getrandom::u64().expect("the operating system has randomness"));
        Ids { seed, random: Rng::with_seed(seed) }
    }

    /// A sequence that depends on the seed and `purpose` alone, and not on what was drawn before.
    pub fn for_purpose(&self, purpose: &str) -> Ids {
        let mut hasher = DefaultHasher::new();
        (self.seed, purpose).hash(&mut hasher);
        Ids::new(Some(hasher.finish()))
    }

    pub fn uid(&mut self) -> Str {
        let uuid = uuid::Builder::from_random_bytes(self.random.u128(..).to_le_bytes()).into_uuid();
        Str::new(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
    }

    /// Completes a `generateName`.
    pub fn name(&mut self, prefix: &str) -> String {
        let mut name = prefix[..prefix.floor_char_boundary(MAX_GENERATED_LENGTH - SUFFIX_LENGTH)].to_string();
        name.extend(
            (0..SUFFIX_LENGTH).map(|_| NAME_CHARACTERS[self.below(NAME_CHARACTERS.len() as u64) as usize] as char),
        );
        name
    }

    /// A number from 0 up to, but without, `bound`, which must not be 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.random.u64(..bound)
    }
}

/// A number's digits in the characters of generated names, as the hash of a template is written.
pub(crate) fn spell_digits(number: u32) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| NAME_CHARACTERS[usize::from(digit) % NAME_CHARACTERS.len()] as char)
        .collect()
}
