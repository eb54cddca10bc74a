//! The admission that users configure: webhooks and validating policies.

mod expressions;
pub(super) mod policies;
mod subject;
pub(super) mod webhooks;
