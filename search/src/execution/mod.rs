//! Running tests against a real app: its process, its agent, its login and the wire.

mod app;
mod auth;
mod client;
mod copies;
mod database;
mod drift;
mod host;
mod line;
mod log;
mod manners;
mod meter;
mod outbound;
mod ownership;
mod process;
mod runner;
mod scope;
mod session;
mod shell;
mod stage;
mod together;
mod wire;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tapfuzz_traffic::Limits;

pub use auth::{Auth, User, header, read_users};
pub use copies::Copies;
pub use host::Host;
pub use meter::Budget;
pub use outbound::Mocks;
pub use runner::Runner;
pub use scope::Scope;
pub use wire::request;

/// Where an agent listens, and what lets us in.
pub struct Listening {
    pub place: Scope,
    pub token: String,
}

/// How to reach the app.
pub struct Setup {
    pub target: Scope,
    /// PEM files with further roots for an HTTPS target.
    pub trust: Vec<PathBuf>,
    /// What starts the app. If it is empty, the app is running already.
    pub command: Vec<OsString>,
    /// Where the command's output goes.
    pub log: PathBuf,
    /// Start the command without the agent.
    pub black_box: bool,
    /// The agent of an app that the user has started.
    pub listening: Option<Listening>,
    /// The packages of the app's own code. If there are none, the agent finds them.
    pub packages: Vec<String>,
    pub agent: tapfuzz_jvm_agent::Settings,
    /// The app is ready when this answers below 400. Otherwise any answer of the target will do.
    pub ready: Option<Scope>,
    pub ready_timeout: Duration,
    /// A call that takes longer is a hang.
    pub call_timeout: Duration,
    /// The least time from one call to the next.
    pub pace: Duration,
    /// The rest of a longer reply is not read.
    pub max_reply: usize,
    /// How many tests may be in flight.
    pub jobs: usize,
    /// A shell command that puts the app's state back.
    pub reset: Option<String>,
    /// Databases that outlive the app may be restored and given rows too.
    pub reset_db: bool,
    /// Our directory among the user's files, where those are saved.
    pub home: Option<PathBuf>,
    /// None if the app's third parties are not to be answered.
    pub mocks: Option<Mocks>,
    pub auth: Auth,
    pub limits: Limits,
    /// Set to end the run, with the call in flight.
    pub interrupt: Arc<AtomicBool>,
}
