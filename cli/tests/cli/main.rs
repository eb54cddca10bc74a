//! Black-box tests of the `kubefake` binary.
#![cfg(unix)]

mod control;
mod envtest;
mod fixtures;
mod limits;
mod process;
mod run;
mod serve;
