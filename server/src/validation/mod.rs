//! Checking objects: a cursor that collects faults by path, and the checks that many kinds share.

mod field;
pub(crate) mod labels;
pub(crate) mod metadata;
pub(crate) mod names;

pub(crate) use field::{Field, Findings, Validation};
