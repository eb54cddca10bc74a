//! The crate as a user sees it.

mod informers;
mod listers;
mod samples;
