//! The crate as a user sees it.

mod actions;
mod clients;
mod informers;
mod listers;
mod reactors;
mod samples;
mod seeding;
mod snapshots;
mod tracker;
mod waits;
mod watches;
