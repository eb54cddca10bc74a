//! Black-box tests of the `kubefake` binary.
#![cfg(unix)]

mod control;
mod fixtures;
mod process;
mod run;
mod serve;
