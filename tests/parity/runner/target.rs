//! The server that a scenario talks to.

use anyhow::Result;
use axum::body::Body;
use http::{Request, Response};
use kubefake_server::{
    Cluster, Controllers, Options,
    serve::{Handler, Token, guarded},
};
use kubefake_tests::{Protocol, Remote};
use tower::ServiceExt;

use crate::clock::Clock;

pub enum Target {
    /// All that `kubefake serve` serves, authentication included, without the socket.
    Fake {
        handler: Handler,
        token: Token,
        clock: Clock,
    },
    Real(Box<Remote>),
}

impl Target {
    pub fn fake(controllers: Controllers) -> Result<Target> {
        let cluster = Cluster::new(Options { controllers, seed: Some(1), ..Options::default() });
        let token = Token::random()?;
        Ok(Target::Fake { handler: guarded(cluster, Some(token.clone())), token, clock: Clock::skippable() })
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Target::Real(_))
    }

    pub fn clock(&self) -> Clock {
        match self {
            Target::Fake { clock, .. } => clock.clone(),
            Target::Real(_) => Clock::REAL,
        }
    }

    pub fn token(&self) -> Option<&str> {
        match self {
            Target::Fake { token, .. } => Some(token.as_str()),
            Target::Real(remote) => remote.token.as_deref(),
        }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>> {
        match self {
            // In a task of its own, so that a panic costs one answer and not the whole report.
            Target::Fake { handler, .. } => Ok(tokio::spawn(handler.clone().oneshot(request)).await??),
            Target::Real(remote) => remote.connect(Protocol::Http1).await?.send(request).await,
        }
    }
}
