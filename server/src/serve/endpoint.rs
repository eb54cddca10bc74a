//! A cluster on a socket, with the credential and the kubeconfig that lead to it.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
};

use axum::extract::Request;

use super::{Authority, Handler, Kubeconfig, Listener, Token, authenticated, bearer_token};
use crate::{ApiError, Caller, Cluster, Result, Str, User, router};

/// How to serve. The default is a free port of loopback, with TLS and a random token.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where to listen.
    pub address: SocketAddr,
    /// The host name or IP address that the kubeconfig names, if clients reach the server by another than `address`.
    pub host: Option<String>,
    /// Who gets in.
    pub security: Security,
}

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
        Settings { address: (Ipv4Addr::LOCALHOST, 0).into(), host: None, security: Security::default() }
    }
}

/// A cluster being served. Dropping it stops the server at once.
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
        authority.as_ref().map(|authority| authority.cover(&host)).transpose()?;
        let kubeconfig = Kubeconfig {
            server: url(authority.is_some(), &host, address.port()),
            authority: authority.as_ref().map(Authority::pem),
            token: token.clone(),
        };
        let tls = authority.as_ref().map(Authority::tls).transpose()?;
        let listener = Listener::start(socket, tls, guarded(cluster, token))?;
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
    admin.iter().for_each(|token| cluster.accept_token(token.as_str(), User::admin()));
    authenticated(router(), move |request| identify(&cluster, admin.as_ref(), request))
}

fn identify(cluster: &Cluster, admin: Option<&Token>, request: &Request) -> Result<Caller> {
    let user = match (bearer_token(request.headers()), admin) {
        (None, None) => User::admin(),
        (None, Some(_)) => User::anonymous(),
        (Some(presented), Some(admin)) if admin.matches(presented) => User::admin(),
        (Some(presented), _) => cluster.authenticate(presented).ok_or_else(ApiError::unauthorized)?,
    };
    Ok(Caller { cluster: cluster.clone(), user, client: Str::default() })
}

/// An address of this machine at which a socket bound to `bound` answers.
fn reachable(bound: IpAddr) -> IpAddr {
    match bound {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        _ => bound,
    }
}

fn url(tls: bool, host: &str, port: u16) -> String {
    let scheme = if tls { "https" } else { "http" };
    if host.contains(':') { format!("{scheme}://[{host}]:{port}") } else { format!("{scheme}://{host}:{port}") }
}
