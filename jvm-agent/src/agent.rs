//! The agent as a run sees it: one source of feedback, through all restarts of the app.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::feedback::{Feedback, Target, TargetId, Thrown};
use crate::journal::{Catalog, TargetName};
use crate::jvm::Jvm;
use crate::settings::Settings;

const JAR: &str = "tapfuzz-agent.jar";
const SETTINGS: &str = "settings";
const SETTINGS_VERSION: u32 = 1;
/// Hot exceptions keep their frames, and methods that probes have lengthened are still compiled.
pub const JIT_OPTIONS: &str = "-XX:-OmitStackTraceInFastThrow -XX:-DontCompileHugeMethods";
const CONNECT_WAIT: Duration = Duration::from_secs(5);

/// Dropping it ends every JVM that we have put the agent in.
pub struct Agent {
    road: Road,
    token: String,
    packages: Vec<String>,
    /// The JVM that serves the target.
    app: Option<Jvm>,
    /// The command's other JVMs, which would exit if we hung up on them.
    others: Vec<Jvm>,
    catalog: Catalog,
    notices: Vec<String>,
    noticed: HashSet<String>,
}

/// How we and the JVMs meet.
enum Road {
    /// They load the agent from this directory, and connect to us.
    Ours(TempDir, TcpListener),
    /// The user has started one, whose agent listens at one of these addresses.
    Theirs {
        addresses: Vec<SocketAddr>,
        resets: bool,
    },
}

impl Agent {
    /// Prepares a run. `packages` names the app's code; with none, the agent finds it.
    pub fn new(packages: &[String], settings: &Settings) -> Result<Agent> {
        let packages = packages.iter().map(|name| package(name));
        let packages = packages.collect::<Result<Vec<_>>>()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .context("cannot listen on loopback for the agent")?;
        listener.set_nonblocking(true)?;

        let port = listener.local_addr()?.port();
        let token = format!("{:032x}", rand::random::<u128>());
        let mut lines = format!("port={port}\ntoken={token}\n");
        lines.extend(settings.off.iter().map(|part| format!("off={part:?}\n")));
        lines.extend(packages.iter().map(|name| format!("package={name}\n")));
        let road = Road::Ours(unpack(&lines)?, listener);
        Ok(Agent::on(road, token, packages))
    }

    /// Prepares a run on an app whose agent listens. `resets` is whether it has `--reset-db`.
    pub fn listening(addresses: Vec<SocketAddr>, token: String, resets: bool) -> Agent {
        Agent::on(Road::Theirs { addresses, resets }, token, Vec::new())
    }

    fn on(road: Road, token: String, packages: Vec<String>) -> Agent {
        Agent {
            road,
            token,
            packages,
            app: None,
            others: Vec::new(),
            catalog: Catalog::default(),
            notices: Vec::new(),
            noticed: HashSet::new(),
        }
    }

    /// What to append to `JAVA_TOOL_OPTIONS`, after a space.
    pub fn java_tool_options(&self) -> String {
        let agent = self.directory().map(java_option).unwrap_or_default();
        format!("{agent} {JIT_OPTIONS}")
    }

    /// Picks the JVM that serves `port`, once the app has answered there. False if the agent is in
    /// no JVM that serves anything.
    pub fn attach(&mut self, port: u16) -> Result<bool> {
        if matches!(self.road, Road::Theirs { .. }) {
            return self.dial().map(|()| true);
        }
        self.collect_notices()?;
        // The old app goes first, so that a JVM that started later wins a tie.
        self.others.splice(..0, self.app.take());
        self.others.retain_mut(Jvm::is_alive);
        let claims = self.others.iter().enumerate();
        let claims = claims.filter_map(|(index, jvm)| Some((jvm.claim_to(port)?, index)));
        let Some((_, best)) = claims.max() else {
            return Ok(false);
        };
        let app = self.app.insert(self.others.remove(best));
        app.journal.enter_targets(&mut self.catalog);
        match (app.journal.has_app, &self.packages[..]) {
            (true, _) => Ok(true),
            (false, []) => bail!(
                "the agent found none of the app's own classes; name their package with --package"
            ),
            (false, packages) => bail!(
                "the agent found no classes in {}; check --package",
                packages.join(" or ")
            ),
        }
    }

    fn dial(&mut self) -> Result<()> {
        self.app.take_if(|app| !app.is_alive());
        let (Road::Theirs { addresses, resets }, None) = (&self.road, &self.app) else {
            return Ok(());
        };
        let connect = |address| TcpStream::connect_timeout(address, CONNECT_WAIT).ok();
        let socket = (addresses.iter().find_map(connect))
            .context("nothing listens there; `tapfuzz agent --help` tells how to start it")?;
        let app = self.app.insert(Jvm::dial(socket, &self.token, *resets)?);
        app.catch_up();
        app.journal.enter_targets(&mut self.catalog);
        ensure!(
            app.journal.has_app,
            "it found none of the app's own classes; give it the option package=NAME"
        );
        Ok(())
    }

    /// Whether an agent that listens has stopped answering, so that it has to be attached anew.
    pub fn is_lost(&self) -> bool {
        self.app.as_ref().is_some_and(Jvm::is_lost)
    }

    /// Starts a call. What the app did since the last `end` is not reported.
    pub fn begin(&mut self) {
        if let Some(app) = &mut self.app {
            app.begin();
        }
    }

    /// For the call that has begun.
    pub fn bookmark(&self) -> Option<crate::Bookmark> {
        self.app.as_ref().map(Jvm::bookmark)
    }

    /// For the start-up of the JVM that has connected last, before `attach`.
    pub fn start_up_bookmark(&mut self) -> Option<crate::Bookmark> {
        self.hear_notices();
        self.others.last().map(Jvm::bookmark)
    }

    /// The hints that this JVM has given, in their order, even if it has ended.
    pub fn start_up_hints(&mut self) -> Feedback {
        self.hear_notices();
        let jvm = self.others.last_mut();
        jvm.map(|jvm| jvm.start_up_hints(&mut self.catalog))
            .unwrap_or_default()
    }

    /// What the app did since `begin`, or since it started if there was no `begin`.
    pub fn end(&mut self) -> Feedback {
        let app = self.app.as_mut();
        app.map(|app| app.end(&mut self.catalog))
            .unwrap_or_default()
    }

    /// The exception that best explains why the latest call failed, or why the app has ended.
    pub fn thrown(&mut self) -> Option<Thrown> {
        self.app.as_mut()?.thrown()
    }

    /// Waits for the agent to stop the handler of a call that got no reply, and tells if it did.
    pub fn stops_handler(&mut self) -> bool {
        self.app.as_mut().is_some_and(Jvm::stops_handler)
    }

    /// The routes that the app's own classes declare, as an OpenAPI document, if there are any.
    pub fn routes(&mut self) -> Option<String> {
        self.app.as_mut()?.routes()
    }

    /// The app's classes that are mapped to tables and collections, as `Entities.java` gives them.
    pub fn entities(&mut self) -> Option<String> {
        self.app.as_mut()?.entities()
    }

    /// Adds a target that the agent itself knows nothing of.
    pub fn declare(&mut self, name: &str) -> TargetId {
        self.catalog.declare(name)
    }

    /// The targets of the classes loaded so far, indexed by their ids.
    pub fn targets(&self) -> &[Target] {
        &self.catalog.targets
    }

    /// The names of the targets from this position on.
    pub fn names_from(&self, start: usize) -> Vec<TargetName> {
        self.catalog.names[start..].iter().cloned().collect()
    }

    /// Our id for a target that another copy of the app has.
    pub fn adopt(&mut self, name: TargetName) -> TargetId {
        self.catalog.intern(name)
    }

    /// Warnings that have not been given before. They can be had before `attach` too, where they
    /// may explain why the app did not start.
    pub fn notices(&mut self) -> Vec<String> {
        self.hear_notices();
        std::mem::take(&mut self.notices)
    }

    fn hear_notices(&mut self) {
        if let Err(error) = self.collect_notices() {
            self.notices.push(format!("{error:#}"));
        }
    }

    pub(crate) fn directory(&self) -> Option<&Path> {
        match &self.road {
            Road::Ours(directory, _) => Some(directory.path()),
            Road::Theirs { .. } => None,
        }
    }

    pub(crate) fn app(&mut self) -> Option<&mut Jvm> {
        self.app.as_mut()
    }

    /// Greets the agents that have connected, and reads the journals of all.
    fn collect_notices(&mut self) -> Result<()> {
        while let Road::Ours(directory, listener) = &self.road
            && let Ok((socket, _)) = listener.accept()
        {
            let jvm = Jvm::greet(socket, &self.token, directory.path())?;
            self.others.extend(jvm);
        }
        for jvm in self.app.iter_mut().chain(&mut self.others) {
            jvm.catch_up();
            let notices = jvm.journal.notices.drain(..);
            let new = notices.filter(|notice| self.noticed.insert(notice.clone()));
            // They quote names that the app chose, and go to a terminal.
            self.notices
                .extend(new.map(|notice| notice.replace(char::is_control, " ")));
        }
        Ok(())
    }
}

/// A private directory with the jar and these lines of settings.
pub(crate) fn unpack(settings: &str) -> Result<TempDir> {
    let jar = crate::jar().context("this tapfuzz was built without the JVM agent")?;
    let directory = tempfile::Builder::new()
        .prefix("tapfuzz-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot create a temporary directory for the agent")?;
    let path = directory.path();
    ensure!(
        path.to_str().is_some_and(|path| !path.contains(['=', ':'])),
        "a JVM cannot load an agent from {}; set TMPDIR to a path without = or :",
        path.display()
    );
    let settings = format!("version={SETTINGS_VERSION}\n{settings}");
    fs::write(path.join(JAR), jar)
        .and_then(|()| fs::write(path.join(SETTINGS), settings))
        .with_context(|| format!("cannot write the agent to {}", path.display()))?;
    Ok(directory)
}

pub(crate) fn java_option(directory: &Path) -> String {
    let directory = directory.display();
    let agent = format!("-javaagent:{directory}/{JAR}={directory}/{SETTINGS}");
    // The JVM knows both kinds of quotes, but no escapes.
    format!("\"{}\"", agent.replace('"', r#""'"'""#))
}

/// A package as the agent wants it, from the ways in which people write one.
fn package(given: &str) -> Result<String> {
    let name = given
        .trim()
        .trim_end_matches(['*', '.', '/'])
        .replace('/', ".");
    let is_letter = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let is_word = |part: &str| !part.is_empty() && part.chars().all(is_letter);
    ensure!(
        name.split('.').all(is_word),
        "--package {given:?} is not a package name such as org.shop"
    );
    Ok(name)
}
