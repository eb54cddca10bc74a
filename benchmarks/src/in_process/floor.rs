//! The least that any fake behind a `kube::Client` can cost: a service that has kubefake's replies ready.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Context;
use bytes::Bytes;
use http::{Request, Response};
use kube::{Client, client::Body};

/// The replies to one run of some work, in their order.
#[derive(Clone, Default)]
pub struct Replies(Arc<Mutex<VecDeque<Bytes>>>);

impl Replies {
    fn with<T>(&self, act: impl FnOnce(&mut VecDeque<Bytes>) -> T) -> T {
        act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A client that asks `source`, and keeps each reply.
    pub fn recording(&self, source: Client) -> Client {
        let replies = self.clone();
        let record = move |request: Request<Body>| {
            let (source, replies) = (source.clone(), replies.clone());
            async move {
                let reply = source.send(request).await?.into_body().collect_bytes().await?;
                replies.with(|all| all.push_back(reply.clone()));
                anyhow::Ok(Response::new(Body::from(reply)))
            }
        };
        Client::new(tower::service_fn(record), "default")
    }

    /// A client that gives the replies again.
    pub fn replaying(&self) -> Client {
        let replies = self.clone();
        let replay = move |_: Request<Body>| {
            let reply = replies.with(VecDeque::pop_front).context("the work made more calls than were recorded");
            std::future::ready(reply.map(|reply| Response::new(Body::from(reply))))
        };
        Client::new(tower::service_fn(replay), "default")
    }
}
