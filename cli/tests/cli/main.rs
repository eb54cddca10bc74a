//! Black-box tests of the `kubefake` binary.
#![cfg(unix)]

mod control;
mod process;
mod run;
mod serve;
