//! A fake Kubernetes clientset with a real API server's answers, and shared [informers and listers](informer).
//!
#![cfg_attr(all(doc, feature = "fake"), doc = include_str!("../docs/rust.md"))]

#[cfg(feature = "fake")]
pub mod call;
#[cfg(feature = "fake")]
mod fake;
pub mod group;
pub mod informer;

#[cfg(feature = "fake")]
pub use {
    fake::*,
    kubefake_fixtures as fixtures, kubefake_server as server,
    kubefake_server::{
        Controllers, KubernetesVersion, Media, Output, PodRule, User, Verb,
        control::{Action, Decision, Fault, Held, Outage},
    },
};

/// What most tests need: `use kubefake::prelude::*;`. Import the matchers from `kubefake::call` by name.
pub mod prelude {
    #[cfg(feature = "fake")]
    pub use crate::{Fake, Fault, Task};
    pub use crate::{
        group::Clientset,
        informer::{Change, Indexer, Informer, Informers, Lister},
    };
}

#[cfg(all(doctest, feature = "fake"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/access.md")]
#[doc = include_str!("../../docs/admission.md")]
struct Manual;
