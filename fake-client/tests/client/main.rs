//! The crate as a user sees it.

mod access;
mod actions;
mod clients;
mod informers;
mod listers;
mod reactors;
mod replay;
mod samples;
mod seeding;
#[cfg(feature = "tls")]
mod serving;
mod snapshots;
mod tracker;
mod waits;
mod watches;
mod workloads;
