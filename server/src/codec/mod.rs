//! The formats of requests and replies.

pub(crate) mod protobuf;
