//! The flags by which `fuzz`, `replay` and `host` reach the app.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tapfuzz_report::Launch;
use tapfuzz_search::Technique;
use tapfuzz_search::execution::{Auth, Listening, Scope, Setup, header, read_users};

use crate::config::Config;
use crate::third_parties;

const READY_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// From one call to the next, for a target that is not on loopback.
const REMOTE_PACE: Duration = Duration::from_millis(100);
const MAX_REPLY: usize = 16 << 20;
const PORT: &str = "{port}";
const TOKEN: &str = "TAPFUZZ_AGENT_TOKEN";

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("watched").args(["command", "agent"]))]
pub struct Args {
    /// Where the app answers. A path here goes before recorded paths that lack it. {port} here and in CMD is a free port
    #[arg(long, value_name = "URL")]
    target: String,
    /// Allow a target that is not on loopback
    #[arg(long, value_name = "HOST")]
    allow_remote: Vec<String>,
    /// Trust this CA certificate too (repeatable)
    #[arg(long, value_name = "PEM")]
    pub trust: Vec<PathBuf>,
    /// Send this header with every call, in place of a recorded one (repeatable)
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A shell command that prints such headers. It runs again when they are refused
    #[arg(long, value_name = "SCRIPT")]
    header_command: Option<String>,
    /// A Web Fuzzing Commons auth file, whose users replace the recorded login
    #[arg(long, value_name = "FILE")]
    auth: Option<PathBuf>,
    /// Let a recorded login go to this other host, or to this URL in its place (repeatable)
    #[arg(long, value_name = "HOST|URL")]
    login_host: Vec<String>,
    /// Make at most this many calls a second [default: 10 for a remote target, else no limit]
    #[arg(long, value_name = "N", value_parser = pace)]
    rate: Option<Duration>,
    /// Wait until this URL or path answers below 400 [default: any answer of the target]
    #[arg(long, value_name = "URL")]
    ready: Option<String>,
    /// How long to wait for the app [default: 2m with CMD, --agent or --ready, else not at all]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    ready_timeout: Option<Duration>,
    /// A package of the app's own code (repeatable) [default: found from the main class]
    #[arg(
        long,
        value_name = "NAME",
        requires = "command",
        conflicts_with = "black_box"
    )]
    package: Vec<String>,
    /// Restore and fill a database that is not in memory too. It is saved first, and put back at the end
    #[arg(long, requires = "watched", conflicts_with = "black_box")]
    reset_db: bool,
    /// Answer the app's calls to third parties from this recording, and vary the replies (repeatable)
    #[arg(long, value_name = "FILE", requires = "command")]
    mock: Vec<PathBuf>,
    /// Use the agent of an app that you have started, with the secret in TAPFUZZ_AGENT_TOKEN; see `agent`
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["black_box", "package", "mock"])]
    agent: Option<String>,
    /// Start CMD without the JVM agent
    #[arg(long)]
    black_box: bool,
    /// The command that starts the app
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    /// These flags for one copy of the app, with a free port for each `{port}`.
    pub fn placed(&self) -> Result<Args> {
        static TAKEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
        let mut placed = self.clone();
        if !self.has_free_port() {
            return Ok(placed);
        }
        let has_port = |word: &OsString| word.to_string_lossy().contains(PORT);
        ensure!(
            self.command.iter().any(has_port),
            "--target has {PORT}, so the command after -- needs it too, as in --server.port={PORT}"
        );
        let mut taken = TAKEN.lock().expect("nothing panics with it");
        let port = &loop {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
            let port = listener.context("no port is free")?.local_addr()?.port();
            if !taken.contains(&port) {
                taken.push(port);
                break port.to_string();
            }
        };
        for text in placed.ready.iter_mut().chain([&mut placed.target]) {
            *text = text.replace(PORT, port);
        }
        for word in &mut placed.command {
            if let Some(text) = word.to_str() {
                *word = text.replace(PORT, port).into();
            }
        }
        Ok(placed)
    }

    pub fn has_free_port(&self) -> bool {
        self.target.contains(PORT)
    }

    fn listening(&self) -> Result<Option<Listening>> {
        let Some(address) = &self.agent else {
            return Ok(None);
        };
        let (host, port) = address.rsplit_once(':').unwrap_or(("127.0.0.1", address));
        ensure!(
            port.parse::<u16>().is_ok() && !host.contains('/'),
            "--agent {address} is neither PORT nor HOST:PORT"
        );
        let token = std::env::var(TOKEN).ok().filter(|token| !token.is_empty());
        Ok(Some(Listening {
            place: Scope::new(&format!("http://{host}:{port}"), &self.allow_remote)?,
            token: token.with_context(|| {
                format!("--agent needs {TOKEN}, set to the secret that the app was started with")
            })?,
        }))
    }

    pub fn target(&self) -> Result<Scope> {
        Scope::new(&self.target, &self.allow_remote)
    }

    pub fn starts_app(&self) -> bool {
        !self.command.is_empty()
    }

    /// The same for a suite, as far as that holds no credential.
    pub fn launch(&self) -> Launch {
        let flags = |name: &str, values: Vec<OsString>| {
            let name = OsString::from(format!("--{name}"));
            let pairs = values
                .into_iter()
                .flat_map(move |value| [name.clone(), value]);
            pairs.collect::<Vec<_>>()
        };
        let texts = |values: &[String]| values.iter().map(OsString::from).collect();
        let switch = |name: &str, is_on: bool| Vec::from_iter(is_on.then(|| name.into()));
        let timeout = self
            .ready_timeout
            .map(|time| format!("{}ms", time.as_millis()));
        Launch {
            command: self.command.clone(),
            options: [
                flags("allow-remote", texts(&self.allow_remote)),
                flags("trust", self.trust.iter().map(OsString::from).collect()),
            ]
            .concat(),
            app_options: [
                flags("ready", texts(self.ready.as_slice())),
                flags("ready-timeout", texts(timeout.as_slice())),
                flags("package", texts(&self.package)),
                switch("--reset-db", self.reset_db),
                switch("--black-box", self.black_box),
            ]
            .concat(),
            auth: self.auth.clone(),
            trust: self.trust.clone(),
            issuer: (self.login_host.iter().find(|text| text.contains("://"))).cloned(),
            ..Launch::default()
        }
    }

    fn auth(&self) -> Result<Auth> {
        // The text is not repeated, since it may hold a credential.
        let headers = self
            .header
            .iter()
            .map(|line| header(line).context("--header"));
        Ok(Auth {
            headers: headers.collect::<Result<_>>()?,
            command: self.header_command.clone(),
            users: self
                .auth
                .as_deref()
                .map(read_users)
                .transpose()?
                .unwrap_or_default(),
            login_hosts: self.login_host.clone(),
        })
    }

    /// From here on, a first signal ends the run in good order and a second ends it at once.
    pub fn setup(self, config: &Config, log: PathBuf) -> Result<Setup> {
        let target = self.target()?;
        let ready = self.ready.as_ref().map(|text| {
            let url = target
                .url()
                .join(text)
                .with_context(|| format!("--ready {text}"))?;
            Scope::new(url.as_str(), &self.allow_remote)
        });
        let waits = self.starts_app() || self.agent.is_some() || ready.is_some();
        let call_timeout = config
            .fuzz
            .call_timeout
            .as_deref()
            .map(duration)
            .transpose();
        let pace = self.rate.or(target.is_remote().then_some(REMOTE_PACE));

        let port = target
            .url()
            .port_or_known_default()
            .unwrap_or_default()
            .to_string();
        let mocks = third_parties::given(&self.mock, config)?;
        let answers = !config.fuzz.off.contains(&Technique::Replies);

        let interrupt = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register_conditional_default(signal, interrupt.clone())?;
            signal_hook::flag::register(signal, interrupt.clone())?;
        }
        Ok(Setup {
            ready: ready.transpose()?,
            ready_timeout: self.ready_timeout.unwrap_or(if waits {
                READY_TIMEOUT
            } else {
                Duration::ZERO
            }),
            call_timeout: call_timeout
                .context("fuzz.call_timeout")?
                .unwrap_or(CALL_TIMEOUT),
            pace: pace.unwrap_or_default(),
            max_reply: config.fuzz.max_reply.unwrap_or(MAX_REPLY),
            jobs: 1,
            reset: (config.fuzz.reset.as_ref()).map(|script| script.replace(PORT, &port)),
            listening: self.listening()?,
            reset_db: self.reset_db,
            home: crate::ca::home(),
            mocks: (answers && self.starts_app()).then_some(mocks),
            auth: self.auth()?,
            target,
            trust: self.trust,
            command: self.command,
            log,
            black_box: self.black_box,
            packages: self.package,
            agent: config.agent.clone(),
            limits: config.limits,
            interrupt,
        })
    }
}

/// The time from one call to the next, at a rate of `text` calls a second.
fn pace(text: &str) -> Result<Duration> {
    let rate = text.parse::<f64>().ok().filter(|&rate| rate >= 0.001);
    let rate = rate.context("a rate has to be a number of at least 0.001")?;
    Ok(Duration::from_secs_f64(1.0 / rate))
}

/// `90`, `90s`, `5m` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let signed = text
        .parse()
        .or_else(|_| format!("{text}s").parse::<SignedDuration>());
    let time = signed.ok().and_then(|time| Duration::try_from(time).ok());
    let time = time.with_context(|| format!("{text:?} is not a time such as 90s, 5m or 1h30m"))?;
    ensure!(
        !time.is_zero() && time <= YEAR,
        "a time has to be above zero and at most a year"
    );
    Ok(time)
}
