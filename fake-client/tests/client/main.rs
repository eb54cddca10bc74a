//! The crate as a user sees it.

mod listers;
mod samples;
