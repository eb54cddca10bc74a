//! Serving certificates: given ones, or those of an authority made on the spot.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier},
    sign::{CertifiedKey, SingleCertAndKey},
};

use super::certificate::ClientAuthority;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// The most host names and addresses in one serving certificate.
const MAX_HOSTS: usize = 64;

/// What a [`Listener`](super::Listener) needs to speak TLS.
#[derive(Clone, Debug)]
pub struct Tls {
    pub(super) config: Arc<ServerConfig>,
    pub(super) clients: Option<Arc<ClientAuthority>>,
}

impl Tls {
    /// Serves a given certificate chain and key. With `client_authority`, a client may present a certificate, and
    /// its requests then carry a [`ClientCertificate`](super::ClientCertificate).
    pub fn from_pem(chain: &[u8], key: &[u8], client_authority: Option<&[u8]>) -> io::Result<Tls> {
        let key = PrivateKeyDer::from_pem_slice(key).map_err(io::Error::other)?;
        let identity = CertifiedKey::from_der(certificates(chain)?, key, &provider()).map_err(io::Error::other)?;
        let clients = client_authority.map(|pem| ClientAuthority::new(certificates(pem)?).map(Arc::new)).transpose()?;
        Tls::new(Arc::new(SingleCertAndKey::from(identity)), clients)
    }

    fn new(identity: Arc<dyn ResolvesServerCert>, clients: Option<Arc<ClientAuthority>>) -> io::Result<Tls> {
        let verifier = match &clients {
            Some(authority) => authority.clone(),
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(identity);
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Tls { config: Arc::new(config), clients })
    }
}

/// A fresh certificate authority and the one serving certificate that it signs. Its keys never leave memory.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    leaf: Arc<Leaf>,
    hosts: Mutex<Vec<String>>,
}

#[derive(Debug)]
struct Leaf(Mutex<Arc<CertifiedKey>>);

impl Authority {
    /// An authority whose serving certificate is valid for loopback.
    pub fn generate() -> io::Result<Authority> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "kubefake-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let issuer =
            KeyPair::generate().and_then(|key| CertifiedIssuer::self_signed(params, key)).map_err(io::Error::other)?;
        let hosts = LOOPBACK.map(String::from).to_vec();
        let leaf = Arc::new(Leaf(Mutex::new(issue(&issuer, &hosts)?)));
        Ok(Authority { issuer, leaf, hosts: Mutex::new(hosts) })
    }

    /// The certificate that clients must trust.
    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    /// Serves its certificate.
    pub fn tls(&self) -> io::Result<Tls> {
        Tls::new(self.leaf.clone(), None)
    }

    /// Makes the serving certificate valid for one more host name or IP address, from the next connection on.
    pub fn cover(&self, host: &str) -> io::Result<()> {
        let mut hosts = self.hosts.lock();
        if hosts.iter().any(|covered| covered == host) {
            return Ok(());
        }
        if ServerName::try_from(host).is_err() {
            return Err(io::Error::other(format!("{host:?} is neither a host name nor an IP address")));
        }
        if hosts.len() == MAX_HOSTS {
            return Err(io::Error::other(format!("the serving certificate already names {MAX_HOSTS} hosts")));
        }
        let wider = [hosts.as_slice(), &[host.to_owned()]].concat();
        *self.leaf.0.lock() = issue(&self.issuer, &wider)?;
        *hosts = wider;
        Ok(())
    }
}

impl ResolvesServerCert for Leaf {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.lock().clone())
    }
}

fn issue(issuer: &CertifiedIssuer<'_, KeyPair>, hosts: &[String]) -> io::Result<Arc<CertifiedKey>> {
    let mut params = CertificateParams::new(hosts).map_err(io::Error::other)?;
    params.distinguished_name.push(DnType::CommonName, "kubefake");
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python verifies strictly from 3.13 on, and then insists on it.
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate().map_err(io::Error::other)?;
    let certificate = params.signed_by(&key, issuer).map_err(io::Error::other)?;
    let identity = CertifiedKey::from_der(vec![certificate.into()], key.into(), &provider());
    identity.map(Arc::new).map_err(io::Error::other)
}

fn certificates(pem: &[u8]) -> io::Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(io::Error::other)
}

/// The cryptography of every connection. rustls has no default once a user's build enables a second provider.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, which a test server's throw-away keys do not need")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
