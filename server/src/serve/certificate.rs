//! Users who are known by a client certificate.

use std::{io, sync::Arc};

use ring::digest::{SHA256, digest};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    pki_types::{CertificateDer, UnixTime},
    server::{
        WebPkiClientVerifier,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
};

use super::provider;
use crate::{User, validation::pem::Subject, value};

/// What came of the certificate that a client presented, in the extensions of each of its requests.
#[derive(Clone, Debug)]
pub enum ClientCertificate {
    /// The authority signed it. Its common name is the user, and each of its organizations a group.
    Of(User),
    /// Another authority signed it, it is out of date, or it names nobody.
    Invalid,
}

/// The authority of client certificates. Its handshake only proves that a client holds the key, since the real
/// server answers a bad certificate with 401 and not by hanging up.
#[derive(Debug)]
pub(super) struct ClientAuthority(Arc<dyn ClientCertVerifier>);

impl ClientAuthority {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> io::Result<ClientAuthority> {
        let mut roots = RootCertStore::empty();
        certificates.into_iter().try_for_each(|certificate| roots.add(certificate)).map_err(io::Error::other)?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build();
        verifier.map(ClientAuthority).map_err(io::Error::other)
    }

    pub fn judge(&self, chain: &[CertificateDer<'_>]) -> ClientCertificate {
        let signed =
            chain.split_first().filter(|(leaf, rest)| self.0.verify_client_cert(leaf, rest, UnixTime::now()).is_ok());
        let user = signed.and_then(|(leaf, _)| user_of(leaf));
        user.map_or(ClientCertificate::Invalid, ClientCertificate::Of)
    }
}

fn user_of(certificate: &[u8]) -> Option<User> {
    let subject = Subject::of_certificate(certificate)?;
    let mut user = User::new(subject.common_name?, &subject.organizations);
    let hash: String = digest(&SHA256, certificate).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    user.extra.insert("authentication.kubernetes.io/credential-id", value!([format!("X509SHA256={hash}")]));
    Some(user)
}

impl ClientCertVerifier for ClientAuthority {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.0.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        signed: &[u8],
        leaf: &CertificateDer<'_>,
        proof: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(signed, leaf, proof)
    }

    fn verify_tls13_signature(
        &self,
        signed: &[u8],
        leaf: &CertificateDer<'_>,
        proof: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(signed, leaf, proof)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
