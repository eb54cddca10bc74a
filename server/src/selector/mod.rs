//! Choosing objects by label and by field.

mod fields;
mod labels;

pub(crate) use fields::{FieldSelector, Selectable};
pub use labels::LabelSelector;
