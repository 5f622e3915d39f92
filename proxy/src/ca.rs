//! The certificate authority that vouches for the hosts we intercept.

use std::collections::HashMap;
use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use http::uri::Authority;
use hudsucker::certificate_authority::CertificateAuthority;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData, SerialNumber,
};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

use crate::trust::provider;

/// Key and certificate share a file, so that they come into being in one step.
const FILE: &str = "ca-key.pem";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const CA_DAYS: u32 = 3650;
/// Under the 398 days that Apple's systems and Chrome allow.
const LEAF_DAYS: u32 = 365;
const MOST_CACHED_HOSTS: usize = 1000;

#[derive(Clone)]
pub struct Ca(Arc<Inner>);

struct Inner {
    issuer: Issuer<'static, KeyPair>,
    certificate: CertificateDer<'static>,
    hosts: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Ca {
    /// The authority kept in `directory`. It is created on first use, for its owner's eyes only.
    pub fn open(directory: &Path) -> Result<Ca> {
        let path = directory.join(FILE);
        if !path.exists() {
            create(directory, &path)
                .with_context(|| format!("cannot create {}", path.display()))?;
        }
        let pem = std::fs::read_to_string(&path);
        let pem = pem.with_context(|| format!("cannot read {}", path.display()))?;
        Ca::from_pem(&pem).with_context(|| {
            let path = path.display();
            format!("{path} is damaged (delete it to get a new certificate authority)")
        })
    }

    /// A new authority that lives in memory alone.
    pub fn ephemeral() -> Result<Ca> {
        Ca::from_pem(&generate()?)
    }

    fn from_pem(pem: &str) -> Result<Ca> {
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes())?;
        let key = KeyPair::try_from(&PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes())?)?;
        Ok(Ca(Arc::new(Inner {
            issuer: Issuer::from_ca_cert_der(&certificate, key)?,
            certificate,
            hosts: Mutex::default(),
        })))
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        &self.0.certificate
    }

    pub fn certificate_pem(&self) -> String {
        to_pem(self.certificate())
    }

    /// The public key as a DER `SubjectPublicKeyInfo`.
    pub fn public_key(&self) -> Vec<u8> {
        self.0.issuer.key().subject_public_key_info()
    }

    /// TLS settings for a server that is `host`, a name or an IP address. They offer HTTP/2.
    pub fn server_tls(&self, host: &str) -> Result<Arc<ServerConfig>> {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        let mut hosts = self.0.hosts.lock().expect("no holder panics");
        if let Some(config) = hosts.get(host) {
            return Ok(config.clone());
        }
        let key = KeyPair::generate()?;
        let mut leaf = params(&[host], &format!("{host:.64}"), LEAF_DAYS)?;
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let leaf = leaf.signed_by(&key, &self.0.issuer)?;
        // Chromium can be told to trust a public key, but only one that is in the chain it gets.
        let chain = vec![leaf.into(), self.certificate().clone()];
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into(), b"http/1.0".into()];
        if hosts.len() >= MOST_CACHED_HOSTS {
            hosts.clear();
        }
        Ok(hosts.entry(host.into()).or_insert(config.into()).clone())
    }
}

impl CertificateAuthority for Ca {
    async fn gen_server_config(&self, authority: &Authority) -> Arc<ServerConfig> {
        let config = self.server_tls(authority.host());
        config.expect("an authority is ASCII, which is all that a certificate asks")
    }
}

pub(crate) fn to_pem(certificate: &CertificateDer) -> String {
    let unix = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate.to_vec()), unix)
}

/// When two processes race, the first file stays and both use it.
fn create(directory: &Path, path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(generate()?.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error)?,
        _ => Ok(()),
    }
}

fn generate() -> Result<String> {
    let key = KeyPair::generate()?;
    // Clients look roots up by name, so two of ours in one store must not share theirs.
    let name = format!("tapfuzz CA {:08x}", rand::random::<u32>());
    let mut root = params(&[], &name, CA_DAYS)?;
    root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    root.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(root.self_signed(&key)?.pem() + &key.serialize_pem())
}

fn params(hosts: &[&str], name: &str, days: u32) -> Result<CertificateParams> {
    let hosts: Vec<String> = hosts.iter().map(|&host| host.into()).collect();
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(SerialNumber::from_slice(&rand::random::<[u8; 16]>()));
    // A client's clock may be behind ours.
    let start = SystemTime::now() - 2 * DAY;
    params.not_before = start.into();
    params.not_after = (start + days * DAY).into();
    Ok(params)
}
