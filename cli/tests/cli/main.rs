//! Black-box tests of the `kubefake` binary.
#![cfg(unix)]

mod control;
mod envtest;
mod fixtures;
mod process;
mod run;
mod serve;
