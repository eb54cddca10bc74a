//! Checking objects: a cursor that collects faults by path, and the checks that many kinds share.

pub(crate) mod conditions;
mod field;
pub(crate) mod formats;
mod internal;
pub(crate) mod labels;
pub(crate) mod metadata;
pub(crate) mod names;
pub(crate) mod network;
pub(crate) mod pem;
mod shorthand;

pub(crate) use field::{Field, Findings, Validation};
