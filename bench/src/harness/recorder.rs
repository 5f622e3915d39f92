//! A recorder before the app, so that a fuzzer is scored by what passes and not by what it reports.

use std::net::{Ipv4Addr, SocketAddrV4, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use url::Url;

use super::app::App;
use super::fuzzer::Tapfuzz;
use super::process::{POLL, Process};

/// Every port is free in our own namespace.
const ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 7878);

/// The file is whole once this is dropped.
pub struct Recorder {
    /// The app's target, by way of the recorder.
    pub target: Url,
    _process: Process,
}

impl Recorder {
    pub fn target(app: &App) -> Result<Url> {
        Ok(format!("http://{ADDRESS}{}", app.target.path()).parse()?)
    }

    pub fn start(tapfuzz: &Tapfuzz, app: &App, file: &Path) -> Result<Recorder> {
        let mut command = Command::new(tapfuzz.binary()?);
        command.args(["record", "--listen", &ADDRESS.to_string(), "--upstream"]);
        command.arg(app.target.origin().ascii_serialization());
        let log = file.with_extension("recorder.log");
        let mut process = Process::start(command.arg("-o").arg(file), &log)?;
        while TcpStream::connect(ADDRESS).is_err() {
            let has_ended = process.wait(POLL)?.is_some();
            ensure!(!has_ended, "the recorder ended; see {}", log.display());
        }
        Ok(Recorder {
            target: Recorder::target(app)?,
            _process: process,
        })
    }
}
