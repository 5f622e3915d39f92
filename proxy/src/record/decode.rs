//! Undoing the content coding of a body that may be cut short.

use std::io::Read;

use anyhow::{Result, ensure};
use tapfuzz_traffic::{Body, Headers, codings, decoder};

/// Gives as much as can be decoded of a cut body, and never more than `limit` bytes.
pub fn decode(headers: &Headers, body: &Body, limit: usize) -> Result<Body> {
    let mut body = body.clone();
    for coding in codings(headers).iter().rev() {
        if body.bytes.is_empty() {
            break;
        }
        let mut plain = Vec::new();
        let outcome = decoder(coding, &body.bytes)?
            .take((limit as u64).saturating_add(1))
            .read_to_end(&mut plain);
        ensure!(
            outcome.is_ok() || body.truncated,
            "it is not valid {coding}"
        );
        let truncated = body.truncated || plain.len() > limit;
        plain.truncate(limit);
        let bytes = plain.into();
        body = Body { bytes, truncated };
    }
    Ok(body)
}
