//! The accept loop: HTTP/1.1 with upgrades, and HTTP/2.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{body::Body, extract::Request, response::Response};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Notify,
    task::{AbortHandle, JoinSet},
};
use tokio_rustls::TlsAcceptor;
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

use super::{ClientCertificate, Tls};
use crate::http::HangUp;

/// A controller holds one stream open for each kind that it watches.
const MAX_STREAMS: u32 = 1000;

/// The real server's limit. hyper's 16 KiB would refuse a long label selector.
const MAX_HEADER_BYTES: u32 = 1 << 20;

/// How long to wait when `accept` fails, which lasts for as long as file descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Any service that a [`Listener`] can serve.
pub type Handler = BoxCloneSyncService<Request, Response, Infallible>;

/// A service being served on a socket. Dropping it closes the socket and its connections, open watches included.
/// Only a connection that has become a WebSocket lasts until its client or the runtime ends it.
#[derive(Debug)]
#[must_use = "serving stops when the listener is dropped"]
pub struct Listener {
    address: SocketAddr,
    task: AbortHandle,
}

impl Listener {
    /// Serves `service`, such as an axum `Router`, on the current tokio runtime. Without `tls` it is plain HTTP.
    pub fn start<S>(socket: std::net::TcpListener, tls: Option<Tls>, service: S) -> io::Result<Listener>
    where
        S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static,
    {
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        let accepting = accept(TcpListener::from_std(socket)?, tls, Handler::new(service));
        Ok(Listener { address, task: tokio::spawn(accepting).abort_handle() })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(socket: TcpListener, tls: Option<Tls>, handler: Handler) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = socket.accept() => match accepted {
                Ok((stream, peer)) => {
                    let connection = connect(stream, tls.clone(), handler.clone());
                    connections.spawn(async move {
                        if let Err(error) = connection.await {
                            tracing::debug!("the connection from {peer} failed: {error}");
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn connect(stream: TcpStream, tls: Option<Tls>, handler: Handler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    match tls {
        None => converse(stream, None, handler).await,
        Some(tls) => {
            let stream = TlsAcceptor::from(tls.config).accept(stream).await?;
            let presented = tls.clients.zip(stream.get_ref().1.peer_certificates());
            let certificate = presented.map(|(authority, chain)| authority.judge(chain));
            converse(stream, certificate, handler).await;
        }
    }
    Ok(())
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    certificate: Option<ClientCertificate>,
    handler: Handler,
) {
    let hang_up = Arc::new(Notify::new());
    let hung_up = hang_up.clone().notified_owned();
    let service = service_fn(move |mut request: Request<Incoming>| {
        if let Some(certificate) = &certificate {
            request.extensions_mut().insert(certificate.clone());
        }
        let (response, hang_up) = (handler.clone().oneshot(request.map(Body::new)), hang_up.clone());
        async move {
            let Ok(response) = response.await;
            if response.extensions().get::<HangUp>().is_some() {
                hang_up.notify_one();
                return std::future::pending().await;
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http2().max_concurrent_streams(MAX_STREAMS).max_header_list_size(MAX_HEADER_BYTES);
    tokio::select! {
        // Its errors say no more than that a client went away, as they do in the middle of every watch.
        _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service) => {}
        () = hung_up => {}
    }
}
