//! An in-memory Kubernetes API server.

mod catalog;
mod clock;
mod codec;
mod error;
mod go;
mod openapi;
mod ownership;
mod patch;
mod quantity;
mod resource;
mod schema;
pub mod value;
mod version;

pub use error::{ApiError, Cause, Details, Qualified, Result};
pub use resource::Verb;
pub use value::{Map, Str, Value};
pub use version::{KubernetesVersion, UnknownVersion};
