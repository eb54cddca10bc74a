//! The `kubefake` command.

fn main() {}
