//! HTTP over a pipe in memory, for the in-process requests that change protocol.

use axum::{Extension, Router, body::Body, extract::Request, response::Response};
use hyper::{client, server};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tower::Layer;

use super::Caller;

const BUFFER_BYTES: usize = 64 << 10;

/// Answers a request that asks for an upgrade, such as an exec, without a socket. An upgrade needs a connection to
/// take over, so this makes one in memory.
pub async fn serve_upgrade(router: Router, caller: Caller, request: Request) -> Result<Response, hyper::Error> {
    let (near, far) = tokio::io::duplex(BUFFER_BYTES);
    let service = TowerToHyperService::new(Extension(caller).layer(router));
    tokio::spawn(server::conn::http1::Builder::new().serve_connection(TokioIo::new(far), service).with_upgrades());
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(near)).await?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender.send_request(request).await?.map(Body::new))
}
