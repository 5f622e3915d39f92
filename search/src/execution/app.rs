//! The app's life: starting it, waiting for it, attaching the agent, and telling when it is gone.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::Method;
use tapfuzz_jvm_agent::{Agent, unfit_runtime};
use tapfuzz_traffic::Request;

use super::client::{Client, Failure, is_listening};
use super::log::Log;
use super::outbound::{Desk, Outbound};
use super::process::{Process, names_jvm};
use super::{Listening, Scope, Setup};
use crate::Stop;

const POLL: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(2);
/// How long an app that we did not start gets to come back.
const COMEBACK: Duration = Duration::from_secs(15);

pub(super) struct App {
    // The process goes first, while the agent's files are still there.
    process: Option<Process>,
    pub agent: Option<Agent>,
    pub outbound: Option<Outbound>,
    log: Log,
    /// How many times the app has become ready.
    pub life: u32,
    /// The time that went into finding replies which the app starts on.
    pub false_starts: Duration,
    pub notices: Vec<String>,
}

impl App {
    pub fn new(setup: &mut Setup) -> Result<App> {
        let mut notices = Vec::new();
        let mut wants_agent = !setup.command.is_empty() && !setup.black_box;
        if wants_agent && tapfuzz_jvm_agent::jar().is_none() {
            notices.push(
                "this tapfuzz was built without the JVM agent, so the run is black-box".into(),
            );
            wants_agent = false;
        }
        if wants_agent && let Some(cause) = unfit_runtime(&setup.command[0]) {
            ensure!(
                !names_jvm(&setup.command),
                "{cause}; run the app on a full JDK, or pass --black-box"
            );
            notices.push(format!("{cause}, so the run is black-box"));
            wants_agent = false;
        }
        let outbound = setup
            .mocks
            .take()
            .map(|mocks| Outbound::start(setup, mocks, wants_agent));
        let agent = match &setup.listening {
            Some(Listening { place, token }) => {
                let addresses = place.url().socket_addrs(|| None);
                let addresses = addresses.with_context(|| agent_at(place))?;
                Some(Agent::listening(addresses, token.clone(), setup.reset_db))
            }
            None if wants_agent => Some(Agent::new(&setup.packages, &setup.agent)?),
            None => None,
        };
        Ok(App {
            process: None,
            outbound: outbound.transpose()?.flatten(),
            agent,
            log: Log::new(&setup.log),
            life: 0,
            false_starts: Duration::ZERO,
            notices,
        })
    }

    pub fn desk(&self) -> Option<&Desk> {
        Some(&self.outbound.as_ref()?.desk)
    }

    /// Starts the app afresh if it is ours to start, and waits until it is ready.
    pub fn bring_up(&mut self, setup: &Setup, client: &Client) -> Result<(), Stop> {
        let (began, mut timeouts) = (Instant::now(), 0);
        loop {
            self.relaunch(setup, client)?;
            match self.await_ready(setup, client) {
                Ok(()) if !self.mends_start_up(true) => break,
                Ok(()) => {}
                Err(Stop::Failed(error)) if self.process.is_some() => {
                    timeouts += u32::from(self.process_end(Duration::ZERO).is_none());
                    if timeouts > 1 || !self.mends_start_up(false) {
                        return Err(anyhow!("{error}{}", self.last_words()).into());
                    }
                }
                Err(stop) => return Err(stop),
            }
            self.false_starts = began.elapsed();
        }
        self.attach(setup)?;
        self.life += 1;
        Ok(())
    }

    /// Whether the app is to start again, on better replies than those that we made up for it.
    fn mends_start_up(&mut self, is_ready: bool) -> bool {
        match (&mut self.agent, &self.outbound) {
            (Some(agent), Some(outbound)) if self.life == 0 => {
                (outbound.desk).mend_start_up(is_ready, || agent.start_up_hints())
            }
            _ => false,
        }
    }

    /// Ends the app and starts it again, if it is ours to start.
    pub fn relaunch(&mut self, setup: &Setup, client: &Client) -> Result<()> {
        self.process = None;
        self.desk().inspect(|desk| desk.begin_life());
        if !setup.command.is_empty() {
            self.launch(setup, client)?;
        }
        Ok(())
    }

    /// How the command ended, if it does so within `patience`.
    pub fn process_end(&mut self, patience: Duration) -> Option<String> {
        self.process.as_mut()?.end(patience)
    }

    /// How the app ended, if it no longer takes connections or ends within `patience`.
    pub fn end(&mut self, setup: &Setup, client: &Client, patience: Duration) -> Option<String> {
        match &mut self.process {
            Some(process) => {
                if let Some(how) = process.end(patience) {
                    return Some(how);
                }
            }
            None => client.pause(patience),
        }
        if is_listening(&setup.target) {
            return None;
        }
        if setup.target.is_remote() {
            // A network may falter.
            client.pause(GRACE);
            if is_listening(&setup.target) {
                return None;
            }
        }
        // An orderly shutdown closes the port before the process ends.
        let how = self.process.as_mut().and_then(|process| process.end(GRACE));
        Some(how.unwrap_or_else(|| "stopped taking connections".into()))
    }

    fn launch(&mut self, setup: &Setup, client: &Client) -> Result<()> {
        // The port of an app that we have just ended may take a moment to close.
        let deadline = Instant::now() + GRACE;
        while self.life > 0 && is_listening(&setup.target) && Instant::now() < deadline {
            client.pause(POLL);
        }
        ensure!(
            setup.target.is_remote() || !is_listening(&setup.target),
            "port {} is in use already, so the app cannot start there; stop what is on it, \
             or leave out the command to fuzz that",
            setup.target.port()
        );
        let mut java_options = self.agent.as_ref().map(Agent::java_tool_options);
        let outbound = self.outbound.as_ref();
        if let Some((options, outbound)) = java_options.as_mut().zip(outbound) {
            *options = format!("{options} {}", outbound.java_options());
        }
        self.process = Some(Process::start(
            &setup.command,
            java_options,
            outbound,
            &mut self.log,
        )?);
        Ok(())
    }

    fn await_ready(&mut self, setup: &Setup, client: &Client) -> Result<(), Stop> {
        let scope = setup.ready.as_ref().unwrap_or(&setup.target);
        let request = Request::new(Method::GET, scope.url().clone());
        let is_comeback = self.process.is_none() && self.life > 0;
        let timeout = if is_comeback {
            setup.ready_timeout.max(COMEBACK)
        } else {
            setup.ready_timeout
        };
        let deadline = Instant::now() + timeout;
        loop {
            if let (Some(agent), Some(outbound), 0) = (&mut self.agent, &self.outbound, self.life) {
                outbound.desk.follow_start_up(agent.start_up_bookmark());
            }
            let cause = match client.send(scope, &request) {
                Ok(reply) if setup.ready.is_none() || reply.status < 400 => return Ok(()),
                Ok(reply) => format!("it answers {}", reply.status),
                Err(Failure::Unreachable(cause)) if cause.contains("certificate") => {
                    return Err(anyhow!(
                        "{scope} is not trusted: {cause}; add its CA with --trust"
                    )
                    .into());
                }
                Err(Failure::Unreachable(cause) | Failure::Broken(cause)) => cause,
                Err(Failure::TimedOut | Failure::Interrupted) => "no reply came".into(),
            };
            if client.is_interrupted() {
                return Err(Stop::Interrupted);
            }
            let seconds = timeout.as_secs_f64();
            let error = match self
                .process
                .as_mut()
                .map(|process| process.end(Duration::ZERO))
            {
                Some(Some(how)) => anyhow!("the command {how} before {scope} answered"),
                _ if Instant::now() < deadline => {
                    client.pause(POLL);
                    continue;
                }
                Some(None) => anyhow!(
                    "{scope} was not ready {seconds} s after the command started ({cause}); \
                     check the port, or raise --ready-timeout"
                ),
                None if is_comeback => anyhow!(
                    "{scope} did not come back within {seconds} s; give the app's command \
                     after -- to have it restarted"
                ),
                None => anyhow!(
                    "cannot reach {scope}: {cause}; start the app, or give its command after --"
                ),
            };
            return Err(error.into());
        }
    }

    /// The end of the app's output, and anything of the agent's that may explain it.
    fn last_words(&mut self) -> String {
        let mut notices = self.agent.as_mut().map(Agent::notices).unwrap_or_default();
        notices.extend(self.outbound.iter().flat_map(Outbound::notices));
        notices.iter().fold(self.log.tail(), |text, notice| {
            format!("{text}\n  agent: {notice}")
        })
    }

    fn attach(&mut self, setup: &Setup) -> Result<()> {
        if let Some((agent, listening)) = self.agent.as_mut().zip(setup.listening.as_ref()) {
            let attached = agent.attach(setup.target.port());
            return attached
                .map(drop)
                .with_context(|| agent_at(&listening.place));
        }
        let (Some(agent), Some(process)) = (&mut self.agent, &self.process) else {
            return Ok(());
        };
        if agent.attach(setup.target.port())? {
            return Ok(());
        }
        if self.life > 0 || names_jvm(&setup.command) || process.runs_jvm() {
            bail!(
                "the app answers, but its agent never connected; the command has to pass \
                 JAVA_TOOL_OPTIONS on to the app's JVM, or pass --black-box to do without"
            );
        }
        self.notices.push(
            "no agent connected, so the run is black-box; a JVM app gets the agent only if \
             the command passes JAVA_TOOL_OPTIONS on to it"
                .into(),
        );
        self.agent = None;
        self.outbound.take_if(|outbound| !outbound.sets_variables());
        Ok(())
    }
}

fn agent_at(place: &Scope) -> String {
    let host = place.url().host_str().unwrap_or_default();
    format!("the agent at {host}:{}", place.port())
}
