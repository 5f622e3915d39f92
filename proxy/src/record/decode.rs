//! Undoing the content coding of a body that may be cut short.

use std::io::Read;

use anyhow::{Result, bail};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use tapfuzz_traffic::{Body, Headers};

/// Gives as much as can be decoded of a cut body, and never more than `limit` bytes.
pub fn decode(headers: &Headers, body: &Body, limit: usize) -> Result<Body> {
    let codings = headers.all("content-encoding").flat_map(|v| v.split(','));
    let codings: Vec<_> = codings.map(|c| c.trim().to_ascii_lowercase()).collect();
    let mut body = body.clone();
    for coding in codings.iter().rev() {
        let bytes = &*body.bytes;
        let decoder: Box<dyn Read> = match &**coding {
            _ if bytes.is_empty() => break,
            "" | "identity" => continue,
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(bytes)),
            "deflate" if has_zlib_header(bytes) => Box::new(ZlibDecoder::new(bytes)),
            "deflate" => Box::new(DeflateDecoder::new(bytes)),
            "br" => Box::new(brotli::Decompressor::new(bytes, 1 << 14)),
            "zstd" => Box::new(zstd::Decoder::with_buffer(bytes)?),
            _ => bail!("the coding {coding:?} is unknown"),
        };
        let mut plain = Vec::new();
        let outcome = decoder.take(limit as u64 + 1).read_to_end(&mut plain);
        if outcome.is_err() && !body.truncated {
            bail!("it is not valid {coding}");
        }
        let truncated = body.truncated || plain.len() > limit;
        plain.truncate(limit);
        let bytes = plain.into();
        body = Body { bytes, truncated };
    }
    Ok(body)
}

/// RFC 1950, section 2.2. Some servers send `deflate` without it.
fn has_zlib_header(bytes: &[u8]) -> bool {
    let header = bytes.first_chunk().copied().map(u16::from_be_bytes);
    header.is_some_and(|header| header & 0x0f00 == 0x0800 && header % 31 == 0)
}
