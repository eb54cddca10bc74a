//! The three patch formats that edit an object without regard to who owns its fields.

pub(crate) mod json;
pub(crate) mod merge;
mod order;
pub(crate) mod strategic;

use crate::ApiError;

/// The real server's answer to a patch that does not fit the object. It does not say why.
fn rejected() -> ApiError {
    ApiError::new(422, "Invalid", "the server rejected our request due to an error in our request").with_empty_details()
}
