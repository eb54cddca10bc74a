//! One POST over TLS. It uses no proxy and follows no redirect.

use std::{net::SocketAddr, sync::Arc};

use axum::{BoxError, body::Body};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hyper_util::rt::TokioIo;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{read, request};
use crate::{Value, serve::provider, url::Url};

const UNTRUSTED: &str = "tls: failed to verify certificate: x509: certificate signed by unknown authority";

/// Returns the status and the body. It connects to `address` if there is one, and still expects the URL's host.
pub(super) async fn post(
    url: &Url,
    address: Option<SocketAddr>,
    bundle: &str,
    review: &Value,
) -> Result<(u16, Bytes), BoxError> {
    let (host, port) = url.hostname_and_port();
    let port = if port.is_empty() { 443 } else { port.parse()? };
    let connector = connector(bundle)?;
    let socket = match address {
        Some(address) => TcpStream::connect(address).await,
        None => TcpStream::connect((host, port)).await,
    };
    let socket = socket.map_err(|error| format!("dial tcp {}: connect: {}", url.host, error.kind()))?;
    socket.set_nodelay(true)?;
    let stream =
        connector.connect(ServerName::try_from(host.to_owned())?, socket).await.map_err(|error| {
            match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(
                    CertificateError::UnknownIssuer | CertificateError::BadSignature,
                )) => UNTRUSTED.into(),
                _ => format!("tls: {error}"),
            }
        })?;

    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let answer = async move { read(sender.send_request(request(url, review)?).await?.map(Body::new)).await };
    // The connection is driven here, so that it ends with the call. Its failure reaches the answer too.
    let driven = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        answer = answer => answer,
        never = driven => never,
    }
}

fn connector(bundle: &str) -> Result<TlsConnector, BoxError> {
    let pem = BASE64_STANDARD.decode(bundle)?;
    let bundle: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().collect();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(bundle.iter().cloned());
    let chains =
        WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().map_err(|_| UNTRUSTED)?;
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Trust { chains, bundle }))
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

/// Trusts what the bundle has signed and, as Go does, a certificate that is itself in the bundle.
#[derive(Debug)]
struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    bundle: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{BadSignature, Other, UnknownIssuer};
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The dates are checked before the chain, so they hold by now. `Other` is a CA that serves as a leaf.
            Err(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature | Other(_)))
                if self.bundle.contains(leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
