//! An in-memory Kubernetes API server: the real server's answers at a fake's speed.
//!
//! A [`Cluster`] answers [`Request`]s, and [`router`] puts the same answers behind HTTP. Rust tests will want the
//! `kubefake` crate, which adds types and assertions.

mod access;
mod admission;
mod catalog;
mod cel;
mod clock;
mod cluster;
mod codec;
pub mod control;
mod controllers;
mod crd;
mod error;
mod go;
mod http;
mod ids;
mod kinds;
mod openapi;
mod ownership;
mod patch;
mod pattern;
mod pod_rules;
mod quantity;
mod request;
mod resource;
mod schema;
mod selector;
#[cfg(feature = "tls")]
pub mod serve;
mod store;
mod url;
mod user;
mod validation;
pub mod value;
mod verbs;
mod version;
mod webhook;

pub use admission::is_admission_plugin;
pub use catalog::is_built_in_group;
pub use cluster::{Cluster, Controllers, Difference, Options, Snapshot};
pub use crd::schemaless_definition;
pub use error::{ApiError, Cause, Details, Qualified, Result};
pub use pod_rules::{Output, PodRule};
pub use request::{Answer, Body, Media, Origin, Payload, Query, Reply, Request};
pub use resource::Verb;
pub use selector::LabelSelector;
pub use store::{Revision, Stored, Watcher};
pub use user::User;
pub use value::{Map, Str, Value};
pub use verbs::{Event, Page, Remark, Seed, Seeded, Watch};
pub use version::{KubernetesVersion, UnknownVersion};
pub use webhook::WebhookBackend;

pub use self::http::{Caller, router, serve_upgrade};
