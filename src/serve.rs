//! What `record` and `mock` share: a port, and serving on it until a signal or a command's end.

use std::ffi::OsString;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use tapfuzz_jvm_agent::{Redirection, unfit_runtime};
use tapfuzz_proxy::{Answerer, Ca, ClientSetup, Listener, Log, Options, Server, Upstream};
use tapfuzz_traffic::HostFilter;

const DEFAULT_PORT: u16 = 7878;
/// The most that macOS allows. Its default is 256, and each client takes two.
const OPEN_FILES: u64 = 10_240;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Listen here [default: 127.0.0.1:7878, or a free port with CMD]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Let this address or network connect, when listening off loopback
    #[arg(long, value_name = "IP", value_delimiter = ',')]
    allow_client: Vec<String>,
    /// Trust this root certificate too when connecting to real hosts
    #[arg(long, value_name = "PEM")]
    trust: Vec<PathBuf>,
}

/// A port that is ours, but not yet served.
pub struct Port {
    pub listener: Listener,
    pub upstream: Upstream,
    ca: Ca,
    trust: Vec<PathBuf>,
    command: Vec<OsString>,
    signals: SignalsInfo<WithOrigin>,
}

impl Args {
    pub fn bind(self, command: Vec<OsString>) -> Result<Port> {
        let port = if command.is_empty() { DEFAULT_PORT } else { 0 };
        let address = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into());
        // With SIGXFSZ caught, a file size limit is an error to report, like a full disk.
        let signals = SignalsInfo::new([SIGINT, SIGTERM, SIGCHLD, SIGXFSZ])?;
        let listener = Listener::bind(address, &self.allow_client)?;
        Ok(Port {
            upstream: Upstream::new(&listener, &self.trust)?,
            ca: crate::ca::open()?,
            trust: self.trust,
            listener,
            command,
            signals,
        })
    }
}

impl Port {
    /// Serves until the command ends, or without one until SIGINT or SIGTERM, and gives the
    /// command's exit code or 0. The first line for the user is `doing`, then our address.
    ///
    /// Hosts that `hosts` does not pick are passed on untouched.
    pub fn serve(
        mut self,
        doing: &str,
        hosts: HostFilter,
        answerer: Arc<dyn Answerer>,
    ) -> Result<u8> {
        let address = self.listener.address();
        let options = Options {
            ca: self.ca.clone(),
            hosts,
            upstream: self.upstream,
            log: log(),
        };
        raise_open_files();
        let server = Server::start(self.listener, options, answerer)?;
        log().line(&format!("{doing} on http://{address}"));
        let Some((program, arguments)) = self.command.split_first() else {
            let mut signals = self.signals.forever();
            signals.find(|origin| matches!(origin.signal, SIGINT | SIGTERM));
            return Ok(0);
        };
        let mut setup = ClientSetup::new(&server, &self.ca, &self.trust)?;
        // Where there can be no agent, proxy properties still catch most clients of a JVM.
        let mut agent = Redirection::new().ok();
        if let Some(cause) = agent.as_ref().and_then(|_| unfit_runtime(program)) {
            log().line(&format!(
                "warning: {cause}; proxy properties are set instead, which miss Netty and all \
                 that a JVM serves"
            ));
            agent = None;
        }
        if let Some(agent) = &agent {
            setup.use_agent(&server, &agent.java_tool_options())?;
        }
        let mut command = Command::new(program);
        setup.apply(command.args(arguments));
        let code = run(command, &mut self.signals)
            .with_context(|| format!("cannot run {}", program.display()))?;
        if server.calls() == 0 {
            log().line(&format!(
                "warning: no request came from {}; if it made some, they were outside --host or \
                 it ignores proxy settings, and needs pointing at $TAPFUZZ_URL",
                program.display()
            ));
        }
        Ok(code)
    }
}

/// Lines on stderr. Serving goes on when nobody reads them any more.
pub fn log() -> Log {
    Log::new(|line| _ = std::io::stderr().write_all([line, "\n"].concat().as_bytes()))
}

/// Passes signals on to the command, and gives its exit code as a shell would.
fn run(mut command: Command, signals: &mut SignalsInfo<WithOrigin>) -> Result<u8> {
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(code.unwrap_or(1) as u8);
        }
        for origin in signals.wait() {
            // Ctrl-C comes from no process, and the terminal gives it to the command as well.
            if matches!(origin.signal, SIGINT | SIGTERM) && origin.process.is_some() {
                let signal = Signal::try_from(origin.signal)?;
                kill(Pid::from_raw(child.id().cast_signed()), signal).ok();
            }
        }
    }
}

fn raise_open_files() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        setrlimit(Resource::RLIMIT_NOFILE, OPEN_FILES.clamp(soft, hard), hard).ok();
    }
}

/// `HOST:PORT`, or a port alone for loopback.
fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let addresses = text.to_socket_addrs().ok();
    let first = addresses.and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    first.context("expected a port, or an address such as 127.0.0.1:7878")
}
