//! The executor for a real app.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tapfuzz_infer::{Api, Call};
use tapfuzz_jvm_agent::{Agent, Feedback, Target};
use tapfuzz_traffic::Link;

use super::app::App;
use super::client::{Client, Failure};
use super::session::{Replies, resolve};
use super::{Setup, ownership, wire};
use crate::{Executor, Observation, Outcome, Step, Stop, Test};

/// An app may answer before it has seeded its users, so the first login is tried for this long.
const LOGIN_PATIENCE: Duration = Duration::from_secs(3);
/// How long after a test the app's end is still laid at its door.
const AFTERMATH: Duration = Duration::from_millis(400);

/// The run stops at the first of these that is spent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub time: Option<Duration>,
    pub calls: Option<u64>,
}

pub struct Runner {
    setup: Setup,
    app: App,
    client: Client,
    /// The app has to be brought up before the next test.
    is_down: bool,
    login: Vec<Call>,
    session: Replies,
    login_failure: Option<String>,
    /// How often each call has been refused although we had just logged in.
    refusals: HashMap<u32, u64>,
    /// Calls that a remote target is spared, whatever they look like.
    spared: Vec<u32>,
    budget: Budget,
    started: Instant,
    last_call: Instant,
    calls: u64,
    background: Feedback,
}

impl Runner {
    /// Starts the app if there is a command, waits for it and logs in. Then the clock starts.
    pub fn start(setup: Setup, login: Vec<Call>, budget: Budget) -> Result<Runner, Stop> {
        let mut runner = Runner {
            app: App::new(&setup)?,
            client: Client::new(&setup)?,
            setup,
            is_down: true,
            login,
            session: Replies::default(),
            login_failure: None,
            refusals: HashMap::new(),
            spared: Vec::new(),
            budget,
            started: Instant::now(),
            last_call: Instant::now(),
            calls: 0,
            background: Feedback::default(),
        };
        runner.bring_up()?;
        runner.started = Instant::now();
        Ok(runner)
    }

    /// Like [`Runner::start`], for a search of `api`.
    pub fn start_for(setup: Setup, api: &Api, budget: Budget) -> Result<Runner, Stop> {
        let mut runner = Runner::start(setup, api.login.clone(), budget)?;
        runner.spared = ownership::writes_by_name(api);
        Ok(runner)
    }

    pub fn is_white_box(&self) -> bool {
        self.app.agent.is_some()
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Why the latest login failed, if it did.
    pub fn login_failure(&self) -> Option<&str> {
        self.login_failure.as_deref()
    }

    /// Makes `login` the way to log in from now on, and logs in if it is new.
    pub fn use_login(&mut self, login: &[Call]) -> Result<(), Stop> {
        if self.login != login {
            self.login = login.to_vec();
            self.log_in()?;
        }
        Ok(())
    }

    fn bring_up(&mut self) -> Result<(), Stop> {
        self.app.bring_up(&self.setup, &self.client)?;
        self.is_down = false;
        if let Some(agent) = &mut self.app.agent {
            self.background.scores.extend(agent.end().scores);
        }
        let deadline = Instant::now() + LOGIN_PATIENCE;
        while !self.log_in()?
            && !self.setup.command.is_empty()
            && !self.is_down
            && Instant::now() < deadline
        {
            self.client.pause(LOGIN_PATIENCE / 3);
        }
        if let Some(failure) = &self.login_failure {
            self.app
                .notices
                .push(format!("the login failed: {failure}"));
        }
        Ok(())
    }

    /// Only the last call has to succeed, since a sign-up before it may have been done already.
    fn log_in(&mut self) -> Result<bool, Stop> {
        let mut session = Replies::default();
        self.login_failure = None;
        for call in self.login.clone() {
            let step = self.send(resolve(&call, &[&session], &self.setup.limits))?;
            if let Outcome::Reply(reply) = &step.outcome {
                session.add(call.id, reply);
            }
            let path = wire::request(&self.setup.target, &call)?
                .url
                .path()
                .to_owned();
            let got = step
                .status()
                .map_or("no reply".into(), |status| status.to_string());
            self.login_failure =
                (!step.succeeded()).then(|| format!("{} {path} got {got}", call.method));
            self.background.scores.extend(step.feedback.scores);
        }
        self.session = session;
        Ok(self.login_failure.is_none())
    }

    fn check_budget(&self) -> Result<(), Stop> {
        if self.client.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        let is_spent = self.budget.calls.is_some_and(|calls| self.calls >= calls)
            || self.budget.time.is_some_and(|time| self.elapsed() >= time);
        if is_spent { Err(Stop::Spent) } else { Ok(()) }
    }

    /// Makes the last of `calls`, and again after a new login if the session seems to have ended.
    fn call(&mut self, calls: &[Call], replies: &Replies) -> Result<Step, Stop> {
        let (call, earlier) = calls.split_last().expect("there is a call to make");
        let limits = self.setup.limits;
        self.check_budget()?;
        self.calls += 1;
        let sent = resolve(call, &[replies, &self.session], &limits);
        let is_ours = |link: &Link| {
            !self.session.has(link.call)
                && replies.follow(link, &limits).is_some()
                && ownership::points_to_creation(link, earlier)
        };
        let is_harmless =
            || ownership::is_harmless(call, is_ours) && !self.spared.contains(&call.id);
        if self.setup.target.is_remote() && !is_harmless() {
            return Ok(Step {
                sent,
                outcome: Outcome::Withheld,
                feedback: Feedback::default(),
                thrown: None,
            });
        }
        let step = self.send(sent)?;
        let is_refusal = |step: &Step| matches!(step.status(), Some(401 | 403));
        let uses_session =
            |id: &u32| !replies.has(*id) && self.login.iter().any(|call| call.id == *id);
        if !is_refusal(&step) || !call.sources().iter().any(uses_session) {
            return Ok(step);
        }
        // A call may be refused in any session, so we give it ever fewer logins.
        let refusals = self.refusals.entry(call.id).or_default();
        *refusals += 1;
        let cost = self.login.len() as u64 + 1;
        if !refusals.is_power_of_two()
            || self
                .budget
                .calls
                .is_some_and(|most| self.calls + cost > most)
        {
            return Ok(step);
        }
        self.calls += cost;
        let worked_before = self.login_failure.is_none();
        if !self.log_in()? && worked_before {
            // A test has spoiled the account, and a restart may bring it back.
            self.reset();
            return Ok(step);
        }
        let step = self.send(resolve(call, &[replies, &self.session], &limits))?;
        if !is_refusal(&step) {
            self.refusals.remove(&call.id);
        }
        Ok(step)
    }

    fn send(&mut self, sent: Call) -> Result<Step, Stop> {
        let request = wire::request(&self.setup.target, &sent)?;
        if !self.setup.pace.is_zero() {
            self.client
                .pause(self.setup.pace.saturating_sub(self.last_call.elapsed()));
            self.last_call = Instant::now();
        }
        if let Some(agent) = &mut self.app.agent {
            agent.begin();
        }
        let result = self.client.send(&self.setup.target, &request);
        let feedback = self.app.agent.as_mut().map(Agent::end).unwrap_or_default();
        let outcome = match result {
            Ok(reply) => Outcome::Reply(reply),
            Err(Failure::Interrupted) => return Err(Stop::Interrupted),
            Err(failure) => match (
                self.app.end(&self.setup, &self.client, Duration::ZERO),
                failure,
            ) {
                (Some(how), failure) => Outcome::Crash {
                    how,
                    reached: !matches!(failure, Failure::Unreachable(_)),
                },
                (None, Failure::TimedOut) => Outcome::Hang,
                (None, _) => Outcome::Dropped,
            },
        };
        self.is_down |= matches!(outcome, Outcome::Crash { .. } | Outcome::Hang);
        let has_failed = match &outcome {
            Outcome::Reply(reply) => reply.status >= 500,
            other => matches!(other, Outcome::Dropped),
        };
        let thrown = self
            .app
            .agent
            .as_mut()
            .filter(|_| has_failed)
            .and_then(Agent::thrown);
        Ok(Step {
            sent,
            outcome,
            feedback,
            thrown,
        })
    }
}

impl Executor for Runner {
    fn execute(&mut self, test: &Test) -> Result<Observation, Stop> {
        self.check_budget()?;
        if self.is_down {
            self.bring_up()?;
        }
        let mut observation = Observation {
            life: self.app.life,
            steps: Vec::new(),
        };
        let mut replies = Replies::default();
        for end in 1..=test.calls.len() {
            let step = match self.call(&test.calls[..end], &replies) {
                Ok(step) => step,
                // What has been seen counts, and the next test meets the same stop.
                Err(Stop::Spent | Stop::Interrupted) => break,
                Err(failed) => return Err(failed),
            };
            if let Outcome::Reply(reply) = &step.outcome {
                replies.add(step.sent.id, reply);
            }
            observation.steps.push(step);
            if self.is_down {
                break;
            }
        }
        Ok(observation)
    }

    fn await_end(&mut self) -> Option<String> {
        let how = self.app.end(&self.setup, &self.client, AFTERMATH);
        self.is_down |= how.is_some();
        how
    }

    fn reset(&mut self) {
        self.is_down |= !self.setup.command.is_empty();
    }

    fn calls(&self) -> u64 {
        self.calls
    }

    fn targets(&self) -> &[Target] {
        self.app.agent.as_ref().map_or(&[], Agent::targets)
    }

    fn take_background(&mut self) -> Feedback {
        std::mem::take(&mut self.background)
    }

    fn take_notices(&mut self) -> Vec<String> {
        let mut notices = std::mem::take(&mut self.app.notices);
        notices.extend(self.app.agent.iter_mut().flat_map(Agent::notices));
        notices
    }
}
