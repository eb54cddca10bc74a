//! What the black-box tests and the benchmarks share.

mod remote;

pub use remote::{Connection, Protocol, Remote};
