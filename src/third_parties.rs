//! The recordings that the replies of third parties start from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tapfuzz_infer::{Api, Inference};
use tapfuzz_search::execution::Mocks;
use tapfuzz_traffic::{Exchange, HostFilter, har};

use crate::config::Config;
use crate::inputs::{holds_recording, warn};

/// How much of a session is held for its third parties. A browser's has many that no app calls.
const SESSION_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 4 << 10;

/// What `--mock` gives.
pub fn given(files: &[PathBuf], config: &Config) -> Result<Mocks> {
    let mut mocks = Mocks {
        table: config.outbound.clone(),
        ..Mocks::default()
    };
    for file in files.chunks(1) {
        let before = mocks.given.len();
        let keep = &mut |exchange: Exchange| {
            mocks
                .given
                .extend(exchange.response.is_some().then_some(exchange))
        };
        har::read_all(
            file,
            &HostFilter::default(),
            &config.limits,
            keep,
            &mut warn,
        )?;
        ensure!(
            mocks.given.len() > before,
            "--mock {} holds no reply",
            file[0].display()
        );
    }
    Ok(mocks)
}

/// Adds the entries of the session that are not the `app`'s, and tells what all are like.
pub fn add_session(
    mocks: &mut Mocks,
    files: &[PathBuf],
    app: &Api,
    config: &Config,
) -> Result<Vec<Api>> {
    let is_foreign =
        |exchange: &Exchange| exchange.request.url.origin().ascii_serialization() != app.origin;
    // One recording may be given for both sides.
    mocks.given.retain(is_foreign);
    let mut room = SESSION_BYTES;
    let keep = &mut |exchange: Exchange| {
        let size = exchange
            .response
            .as_ref()
            .map(|response| response.body.bytes.len());
        let size = size.map(|size| size + exchange.request.body.bytes.len() + ENTRY_BYTES);
        if let Some(left) = size.and_then(|size| room.checked_sub(size))
            && is_foreign(&exchange)
        {
            room = left;
            mocks.session.push(exchange);
        }
    };
    let mut recordings = files.to_vec();
    recordings.retain(|file| holds_recording(file));
    if !recordings.is_empty() {
        // The warnings have been given when the files were first read.
        har::read_all(
            &recordings,
            &HostFilter::default(),
            &config.limits,
            keep,
            &mut drop,
        )?;
    }
    let mut inference = Inference::new(config.limits);
    for exchange in mocks.given.iter().chain(&mocks.session) {
        inference.add(exchange);
    }
    Ok(inference.finish())
}
