//! A cluster on a socket, with the credential and the kubeconfig that lead to it.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    sync::Arc,
};

use axum::{extract::Request, routing::any};
use http::uri;

use super::{
    Authority, ClientCertificate, Handler, Kubeconfig, Listener, Token, authenticated, clusters::Clusters, control,
};
use crate::{ApiError, Caller, Cluster, Str, User, router};

/// How to serve. The default is a free port of loopback, with TLS and a random token.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where to listen.
    pub address: SocketAddr,
    /// The host name or IP address that the kubeconfig names, if clients reach the server by another than `address`.
    pub host: Option<String>,
    /// Who gets in.
    pub security: Security,
    /// How the control API loads fixtures.
    pub loader: Option<Loader>,
}

/// Stores manifests in a cluster, and gives their number and the warnings, or else the faults.
pub type Loader = fn(&Cluster, &[u8]) -> Result<(usize, Vec<String>), String>;

/// How an [`Endpoint`] is protected.
#[derive(Clone, Debug, Default)]
pub enum Security {
    /// TLS, and a random token for the administrator.
    #[default]
    RandomToken,
    /// TLS, and this token for the administrator.
    Token(Token),
    /// Plain HTTP, where a request without a token is the administrator's.
    None,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { address: (Ipv4Addr::LOCALHOST, 0).into(), host: None, security: Security::default(), loader: None }
    }
}

/// A cluster being served, with the control API and the clusters made through it. Dropping it stops the server.
///
/// ```
/// use kubefake_server::{Cluster, Options, serve::{Endpoint, Settings}};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let endpoint = Endpoint::start(Cluster::new(Options::default()), Settings::default())?;
/// assert!(endpoint.kubeconfig().server.starts_with("https://127.0.0.1:"));
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "serving stops when the endpoint is dropped"]
pub struct Endpoint {
    listener: Listener,
    kubeconfig: Kubeconfig,
}

impl Endpoint {
    /// Serves `cluster` on the current tokio runtime. It is ready when this returns.
    pub fn start(cluster: Cluster, settings: Settings) -> io::Result<Endpoint> {
        let socket = TcpListener::bind(settings.address)?;
        let address = socket.local_addr()?;
        let host = settings.host.unwrap_or_else(|| reachable(address.ip()).to_string());
        let token = match settings.security {
            Security::RandomToken => Some(Token::random()?),
            Security::Token(token) => Some(token),
            Security::None => None,
        };
        let authority = token.is_some().then(Authority::generate).transpose()?;
        let tls = authority.as_ref().map(Authority::tls).transpose()?;
        authority.iter().for_each(|authority| cluster.publish_root_certificate(&authority.pem()));
        let site = Site { clusters: Clusters::new(cluster, token.clone()), authority, loader: settings.loader };
        let kubeconfig = Kubeconfig { token, ..site.kubeconfig(&join(&host, address.port())?)? };
        let listener = Listener::start(socket, tls, site.into_handler(Anonymous::Allowed))?;
        Ok(Endpoint { listener, kubeconfig })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Kubeconfig {
        &self.kubeconfig
    }
}

/// What an [`Endpoint`] serves, without the socket: `cluster`, with `admin` as its administrator's token.
pub fn guarded(cluster: Cluster, admin: Option<Token>) -> Handler {
    Site { clusters: Clusters::new(cluster, admin), authority: None, loader: None }.into_handler(Anonymous::Allowed)
}

/// Like [`guarded`], for a [`Tls`](super::Tls) with an authority of clients, and with no administrator's token.
pub fn certified(cluster: Cluster, anonymous: Anonymous, loader: Option<Loader>) -> io::Result<Handler> {
    let clusters = Clusters::new(cluster, Some(Token::random()?));
    Ok(Site { clusters, authority: None, loader }.into_handler(anonymous))
}

/// What becomes of a request without credentials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anonymous {
    /// It is `system:anonymous`.
    Allowed,
    /// It gets 401, unless it is for `/healthz`.
    HealthOnly,
}

/// All that is behind one socket.
pub(super) struct Site {
    pub clusters: Clusters,
    pub loader: Option<Loader>,
    authority: Option<Authority>,
}

impl Site {
    fn into_handler(self, anonymous: Anonymous) -> Handler {
        let site = Arc::new(self);
        let controlled = site.clone();
        let control = any(async move |request| control::serve(&controlled, request).await);
        let router = router().route(&format!("{}{{*path}}", control::PREFIX), control);
        authenticated(router, move |request| site.identify(request, anonymous))
    }

    /// A good certificate outranks a token, and a good token makes up for a bad certificate.
    fn identify(&self, request: &Request, anonymous: Anonymous) -> crate::Result<Caller> {
        let certificate = request.extensions().get();
        if let Some(ClientCertificate::Of(user)) = certificate {
            return Ok(Caller {
                cluster: self.clusters.first.cluster.clone(),
                user: user.clone(),
                client: Str::default(),
            });
        }
        let caller = self.clusters.identify(request.headers())?;
        let is_closed =
            certificate.is_some() || (anonymous == Anonymous::HealthOnly && request.uri().path() != "/healthz");
        if is_closed && caller.user == User::anonymous() { Err(ApiError::unauthorized()) } else { Ok(caller) }
    }

    /// A kubeconfig without a token for clients that know the server as `reached`. The certificate then names that too.
    pub fn kubeconfig(&self, reached: &uri::Authority) -> io::Result<Kubeconfig> {
        let Some(authority) = &self.authority else {
            return Ok(Kubeconfig { server: format!("http://{reached}"), authority: None, token: None });
        };
        authority.cover(reached.host().trim_matches(['[', ']']))?;
        Ok(Kubeconfig { server: format!("https://{reached}"), authority: Some(authority.pem()), token: None })
    }
}

/// An address of this machine at which a socket bound to `bound` answers.
pub fn reachable(bound: IpAddr) -> IpAddr {
    match bound {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        _ => bound,
    }
}

fn join(host: &str, port: u16) -> io::Result<uri::Authority> {
    let joined = host.parse().map_or_else(|_| format!("{host}:{port}"), |ip| SocketAddr::new(ip, port).to_string());
    joined.parse().map_err(|_| io::Error::other(format!("{host:?} is neither a host name nor an IP address")))
}
