//! Serving on a socket.
//!
//! [`Endpoint`] is the usual whole: a cluster behind a fresh certificate authority and a token. Its parts serve
//! other needs: a [`Listener`] runs any service, [`Tls`] takes given certificates too, and [`authenticated`] puts
//! any choice of [`Caller`](crate::Caller) in front of the router.

mod certificate;
mod clusters;
mod control;
mod credential;
mod endpoint;
mod kubeconfig;
mod listener;
mod tls;

pub use certificate::ClientCertificate;
pub use credential::{InvalidToken, Token, authenticated, bearer_token};
pub use endpoint::{Anonymous, Endpoint, Loader, Security, Settings, certified, guarded, reachable};
pub use kubeconfig::Kubeconfig;
pub use listener::{Handler, Listener};
pub use tls::{Authority, Tls, provider};
