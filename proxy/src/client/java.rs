//! A trust store that every JVM can read.

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use rustls::pki_types::CertificateDer;

/// The password of the JDK's own store, which libraries assume.
pub const PASSWORD: &str = "changeit";

/// The certificates in the JKS format, as `sun.security.provider.JavaKeyStore` describes it.
pub fn trust_store(certificates: &[CertificateDer]) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    const DIGEST_SALT: &[u8] = b"Mighty Aphrodite";

    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let header = [MAGIC, VERSION, certificates.len() as u32];
    let mut store = header.map(u32::to_be_bytes).concat();
    for (index, certificate) in certificates.iter().enumerate() {
        let (alias, created) = (format!("root-{index}"), 0_u64);
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias));
        store.extend(created.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend_from_slice(certificate);
    }
    let mut digest = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    for unit in PASSWORD.encode_utf16() {
        digest.update(&unit.to_be_bytes());
    }
    digest.update(DIGEST_SALT);
    digest.update(&store);
    store.extend_from_slice(digest.finish().as_ref());
    store
}
