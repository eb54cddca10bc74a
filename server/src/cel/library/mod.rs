//! The functions that expressions may call. One entry gives a function's signatures, its price and its code.

mod authorizer;
mod collections;
mod conversions;
mod format;
mod names;
mod network;
mod operators;
mod strings;
mod time;

use std::sync::Arc;

pub(crate) use authorizer::Authorize;
pub(super) use format::{check_format, describe};
pub(super) use names::Semver;

use super::{
    cost::Price,
    val::{Outcome, Val},
};
use crate::pattern::Pattern;

/// Gets the arguments, the receiver first. It answers `NoOverload` to types that it does not take.
type Code = for<'a> fn(&[Val<'a>]) -> Outcome<'a>;

pub(super) struct Function {
    pub name: &'static str,
    /// Joined by ` | `, each in the notation of `types::apply`.
    pub signatures: &'static str,
    pub price: Price,
    pub run: Code,
}

/// Makes a [`Function`] from a `match` over its arguments.
macro_rules! function {
    ($name:expr, $signatures:expr, $price:expr, $($arguments:pat $(if $guard:expr)? => $result:expr),+ $(,)?) => {
        $crate::cel::library::Function {
            name: $name,
            signatures: $signatures,
            price: $price,
            run: |arguments| match arguments {
                $($arguments $(if $guard)? => $result,)+
                _ => Err($crate::cel::Failure::NoOverload),
            },
        }
    };
}
use function;

const TABLES: [&[Function]; 8] = [
    operators::FUNCTIONS,
    collections::FUNCTIONS,
    strings::FUNCTIONS,
    conversions::FUNCTIONS,
    time::FUNCTIONS,
    network::FUNCTIONS,
    names::FUNCTIONS,
    authorizer::FUNCTIONS,
];

pub(super) fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    TABLES.into_iter().flatten().filter(move |function| function.name == name)
}

/// Converts a constant once, so that a bad one is found before any object is.
pub(super) fn convert_constant(functions: &[&Function], constant: &Val<'static>) -> Option<Outcome<'static>> {
    const CONVERSIONS: [&str; 8] = ["bool", "bytes", "double", "duration", "int", "string", "timestamp", "uint"];
    let only = functions.first().filter(|function| CONVERSIONS.contains(&function.name))?;
    Some((only.run)(std::slice::from_ref(constant)))
}

/// Checks a constant argument, and does the work that need not be repeated at each call.
pub(super) fn prepare_literal(function: &str, index: usize, literal: &mut Val<'static>) -> Result<(), String> {
    let Val::String(text) = literal else { return Ok(()) };
    let is_valid = match (function, index) {
        ("matches" | "find" | "findAll", 1) => {
            Pattern::new(text).map(|pattern| *literal = Val::Pattern(Arc::new(pattern))).is_ok()
        }
        ("duration", 0) => time::duration(text).is_ok(),
        ("timestamp", 0) => time::timestamp(text).is_ok(),
        _ => true,
    };
    if is_valid { Ok(()) } else { Err(format!("invalid {function} argument")) }
}
