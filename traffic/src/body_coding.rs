//! Undoing `Content-Encoding`.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use crate::{Headers, Limits};

const BROTLI_BUFFER: usize = 1 << 14;

/// The codings that `headers` name, in the order in which they were applied.
pub fn codings(headers: &Headers) -> Vec<String> {
    let names = headers.all("content-encoding").flat_map(|v| v.split(','));
    names
        .map(|name| name.trim().to_ascii_lowercase())
        .filter(|name| !name.is_empty() && name != "identity")
        .collect()
}

/// The error for a body that grows past its limit, as against one that is damaged.
#[derive(Debug)]
pub(crate) struct TooLarge(usize);

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let limit = self.0;
        write!(
            f,
            "it decompresses past {limit} bytes (limits.decompressed_body)"
        )
    }
}

/// Undoes the gzip, deflate, brotli and zstd codings that `headers` name.
pub fn decompress(headers: &Headers, bytes: &[u8], limits: &Limits) -> Result<Vec<u8>> {
    let mut plain = bytes.to_vec();
    for coding in codings(headers).iter().rev() {
        plain = undo(coding, &plain, limits.decompressed_body)?;
    }
    Ok(plain)
}

/// Reads `bytes` with one coding undone, and with no limit.
pub fn decoder<'a>(coding: &str, bytes: &'a [u8]) -> Result<Box<dyn Read + 'a>> {
    Ok(match (coding, bytes) {
        ("gzip" | "x-gzip", _) => Box::new(MultiGzDecoder::new(bytes)),
        ("deflate", &[a, b, ..]) if a & 0x0f == 8 && u16::from_be_bytes([a, b]) % 31 == 0 => {
            Box::new(ZlibDecoder::new(bytes))
        }
        // Some servers leave out the zlib wrapper that the name calls for.
        ("deflate", _) => Box::new(DeflateDecoder::new(bytes)),
        ("br", _) => Box::new(brotli::Decompressor::new(bytes, BROTLI_BUFFER)),
        ("zstd", _) => Box::new(zstd::Decoder::with_buffer(bytes)?),
        _ => bail!("its coding {coding:?} is unknown"),
    })
}

fn undo(coding: &str, bytes: &[u8], limit: usize) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    let mut bounded = decoder(coding, bytes)?.take((limit as u64).saturating_add(1));
    let outcome = bounded.read_to_end(&mut plain);
    outcome.with_context(|| format!("it is damaged {coding}"))?;
    ensure!(plain.len() <= limit, TooLarge(limit));
    Ok(plain)
}
