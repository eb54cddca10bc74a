//! Checking objects: a cursor that collects faults by path, and the checks that many kinds share.

pub(crate) mod changes;
pub(crate) mod conditions;
mod descent;
mod field;
pub(crate) mod formats;
pub(crate) mod internal;
pub(crate) mod labels;
pub(crate) mod metadata;
pub(crate) mod names;
pub(crate) mod network;
pub(crate) mod pem;
pub(crate) mod resources;
pub(crate) mod scheduling;
mod shorthand;

pub(crate) use field::{Field, Validation};
