//! The certificates that we trust when we are the client.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

/// Verifies servers against the system's roots and the PEM files in `trust`. It sets no ALPN.
pub fn client_tls(trust: &[PathBuf]) -> Result<ClientConfig> {
    let mut certificates = rustls_native_certs::load_native_certs().certs;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.iter().cloned());
    for path in trust {
        let mut add = || {
            let (pem, before) = (std::fs::read(path)?, roots.len());
            let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
            for certificate in CertificateDer::pem_slice_iter(pem) {
                let certificate = certificate?;
                roots.add(certificate.clone())?;
                certificates.push(certificate);
            }
            ensure!(roots.len() > before, "it holds no PEM certificate");
            Ok(())
        };
        add().with_context(|| format!("cannot trust {}", path.display()))?;
    }
    let provider = provider();
    let verifier = Verifier {
        certificates,
        roots,
        algorithms: provider.signature_verification_algorithms,
    };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

/// rustls's own checks, but that a server may show one of the trusted certificates itself.
/// `openssl req -x509` makes such a one, and rustls refuses it for being an authority.
#[derive(Debug)]
struct Verifier {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(shown)?;
        if self.certificates.iter().any(|trusted| trusted == shown) {
            let facts = x509_parser::parse_x509_certificate(shown);
            let (_, facts) = facts.map_err(|_| CertificateError::BadEncoding)?;
            let (validity, now) = (facts.validity(), now.as_secs().cast_signed());
            if now < validity.not_before.timestamp() {
                Err(CertificateError::NotValidYet)?;
            } else if now > validity.not_after.timestamp() {
                Err(CertificateError::Expired)?;
            }
            // As in OpenSSL, the common name counts where the certificate lists no other.
            let common = facts.subject().iter_common_name();
            let mut common = common.filter_map(|common| common.as_str().ok());
            let is_named = matches!(facts.subject_alternative_name(), Ok(None))
                && common.any(|common| common.eq_ignore_ascii_case(&name.to_str()));
            if is_named {
                return Ok(ServerCertVerified::assertion());
            }
        } else {
            let (roots, all) = (&self.roots, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
