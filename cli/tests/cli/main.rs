//! Black-box tests of the `kubefake` binary.
#![cfg(unix)]

mod process;
mod run;
mod serve;
