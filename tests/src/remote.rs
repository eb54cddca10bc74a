//! A bare HTTPS client for the server of a kubeconfig. Unlike kube's, it sends exactly the request that it is given.

use std::{
    fs,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, Response, Uri, header::HOST};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

/// A server on loopback, and the credential for it.
#[derive(Clone)]
pub struct Remote {
    /// Where it listens.
    pub address: SocketAddr,
    /// The bearer token of the kubeconfig. Requests do not carry it unless the caller adds it.
    pub token: Option<String>,
    tls: ClientConfig,
}

/// An HTTP version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP/1.1.
    Http1,
    /// HTTP/2.
    Http2,
}

/// One open connection.
pub struct Connection {
    authority: String,
    sender: Sender,
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Remote {
    /// The first cluster and user of a kubeconfig file whose certificates are inline.
    pub fn read(kubeconfig: &Path) -> Result<Remote> {
        Remote::parse(&fs::read_to_string(kubeconfig).with_context(|| format!("cannot read {}", kubeconfig.display()))?)
    }

    /// Like [`Remote::read`], from the file's text.
    pub fn parse(kubeconfig: &str) -> Result<Remote> {
        let config: Value = serde_saphyr::from_str(kubeconfig)?;
        let (cluster, user) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]);
        let address = loopback_address(&cluster["server"].as_str().context("the kubeconfig has no server")?.parse()?)?;
        let identity = match user.get("client-certificate-data") {
            Some(_) => Some([inline(user, "client-certificate-data")?, inline(user, "client-key-data")?].join(&b'\n')),
            None => None,
        };
        let remote = Remote::new(address, &inline(cluster, "certificate-authority-data")?, identity.as_deref())?;
        Ok(Remote { token: user["token"].as_str().map(String::from), ..remote })
    }

    /// A server that `authority` vouches for. `identity` holds a client certificate and its key. Both are PEM.
    pub fn new(address: SocketAddr, authority: &[u8], identity: Option<&[u8]>) -> Result<Remote> {
        ensure!(address.ip().is_loopback(), "{address} is not on loopback");
        let certificates = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(authority)?);
        let builder = ClientConfig::builder_with_provider(kubefake_server::serve::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let tls = match identity {
            Some(pem) => builder.with_client_auth_cert(certificates(pem)?, PrivateKeyDer::from_pem_slice(pem)?)?,
            None => builder.with_no_client_auth(),
        };
        Ok(Remote { address, token: None, tls })
    }

    /// Opens a connection, and fails unless the server agrees to `protocol`.
    pub async fn connect(&self, protocol: Protocol) -> Result<Connection> {
        let name: &[u8] = if protocol == Protocol::Http2 { b"h2" } else { b"http/1.1" };
        let mut tls = self.tls.clone();
        tls.alpn_protocols = vec![name.into()];
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let stream = TlsConnector::from(Arc::new(tls)).connect(self.address.ip().into(), stream).await?;
        ensure!(stream.get_ref().1.alpn_protocol() == Some(name), "the server does not offer {protocol:?}");
        let sender = match protocol {
            Protocol::Http1 => {
                let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
                tokio::spawn(connection.with_upgrades());
                Sender::Http1(sender)
            }
            Protocol::Http2 => {
                let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
                tokio::spawn(connection);
                Sender::Http2(sender)
            }
        };
        Ok(Connection { authority: self.address.to_string(), sender })
    }
}

impl Connection {
    /// Sends a request whose URI is a path and a query.
    pub async fn send(&mut self, mut request: Request<Body>) -> Result<Response<Body>> {
        let response = match &mut self.sender {
            Sender::Http1(sender) => {
                request.headers_mut().entry(HOST).or_insert(self.authority.parse()?);
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Sender::Http2(sender) => {
                *request.uri_mut() = format!("https://{}{}", self.authority, request.uri()).parse()?;
                sender.send_request(request).await?
            }
        };
        Ok(response.map(Body::new))
    }
}

fn loopback_address(server: &Uri) -> Result<SocketAddr> {
    let ip = match server.host().unwrap_or_default() {
        "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        host => host.trim_matches(['[', ']']).parse().ok().filter(IpAddr::is_loopback),
    };
    let ip = ip.with_context(|| format!("{server} is not a throw-away server on loopback"))?;
    Ok(SocketAddr::new(ip, server.port_u16().unwrap_or(443)))
}

fn inline(section: &Value, field: &str) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(section[field].as_str().with_context(|| format!("the kubeconfig has no {field}"))?)?)
}
