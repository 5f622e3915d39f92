//! One call to the app and what came of it: the reply or the failure, and what the agent saw.

use std::time::Duration;

use tapfuzz_infer::Call;
use tapfuzz_jvm_agent::{Agent, Feedback, Thrown};

use super::app::App;
use super::auth::Pass;
use super::client::{Client, Failure};
use super::meter::{Budget, Meter};
use super::{Setup, wire};
use crate::{Outcome, Step, Stop};

/// A dying process closes its connections a moment before its port.
pub(super) const LAST_BREATH: Duration = Duration::from_millis(20);
/// The time for a JVM to end once it has said that it will.
const EXIT: Duration = Duration::from_secs(10);

pub(super) struct Line {
    pub setup: Setup,
    pub app: App,
    pub client: Client,
    pub meter: Meter,
    /// The app has to be brought up before the next test.
    pub is_down: bool,
    /// What the app has covered outside tests.
    pub background: Feedback,
}

impl Line {
    pub fn new(mut setup: Setup) -> anyhow::Result<Line> {
        Ok(Line {
            app: App::new(&mut setup)?,
            client: Client::new(&setup)?,
            setup,
            meter: Meter::start(Budget::default()),
            is_down: true,
            background: Feedback::default(),
        })
    }

    pub fn bring_up(&mut self) -> Result<(), Stop> {
        self.app.bring_up(&self.setup, &self.client)?;
        self.is_down = false;
        if let Some(agent) = &mut self.app.agent {
            self.background.scores.extend(agent.end().scores);
        }
        Ok(())
    }

    pub fn notice(&mut self, text: String) {
        self.app.notices.push(text);
    }

    /// Why no further call may be made, if so.
    pub fn check_budget(&self) -> Result<(), Stop> {
        if self.client.is_interrupted() {
            Err(Stop::Interrupted)
        } else if self.meter.has_room(1) {
            Ok(())
        } else {
            Err(Stop::Spent)
        }
    }

    /// Counts one call, if one may be made.
    pub fn spend(&self) -> Result<(), Stop> {
        self.check_budget()?;
        self.meter.take(1).then_some(()).ok_or(Stop::Spent)
    }

    pub fn pause(&self, time: Duration) {
        self.client.pause(self.meter.within_time(time));
    }

    /// How the app ended, if it has or does so within `patience`.
    pub fn end(&mut self, patience: Duration) -> Option<String> {
        let how = self.app.end(&self.setup, &self.client, patience);
        self.is_down |= how.is_some();
        how
    }

    /// Sends a call whose links are resolved to the target.
    pub fn send(&mut self, sent: Call, pass: &Pass) -> Result<Step, Stop> {
        let request = wire::request(&self.setup.target, &pass.sign(&sent))?;
        self.client.block_on(self.client.turn());
        if let Some(agent) = &mut self.app.agent {
            agent.begin();
        }
        let desk = self
            .app
            .outbound
            .as_ref()
            .map(|outbound| outbound.desk.clone());
        if let Some(desk) = &desk {
            desk.begin(&sent, self.app.agent.as_ref().and_then(Agent::bookmark));
        }
        let fetch = || {
            self.client
                .fetch(&self.setup.target, &request, Some(sent.id))
        };
        let mut result = self.client.block_on(fetch());
        // A server may lose a request on a connection that is kept alive, so a hang has to come twice.
        let mut is_in_doubt = matches!(result, Err(Failure::TimedOut))
            && !desk.as_ref().is_some_and(|desk| desk.has_failed());
        if is_in_doubt && self.meter.take(1) {
            (result, is_in_doubt) = (self.client.block_on(fetch()), false);
        }
        let feedback = self.app.agent.as_mut().map(Agent::end).unwrap_or_default();
        let outcome = match result {
            Ok(reply) => Outcome::Reply(reply),
            Err(Failure::Interrupted) => return Err(Stop::Interrupted),
            Err(failure) => match (self.end(LAST_BREATH), failure) {
                (Some(how), failure) => Outcome::Crash {
                    how,
                    reached: !matches!(failure, Failure::Unreachable(_)),
                },
                (None, Failure::TimedOut) => Outcome::Hang,
                (None, _) => Outcome::Dropped,
            },
        };
        self.is_down |= matches!(outcome, Outcome::Hang)
            && !self.app.agent.as_mut().is_some_and(Agent::stops_handler);
        self.is_down |= self.app.agent.as_ref().is_some_and(Agent::is_lost);
        let mut step = Step::new(sent, outcome);
        step.feedback = feedback;
        if let Some(desk) = desk {
            desk.end(&mut step);
        }
        if is_in_doubt && matches!(step.outcome, Outcome::Hang) {
            let (method, url) = (&request.method, tapfuzz_traffic::shown_url(&request.url));
            self.notice(format!(
                "{method} {url} got no reply, and the run ended before it could be sent again"
            ));
            return Err(Stop::Spent);
        }
        if step.has_failed() || matches!(step.outcome, Outcome::Crash { reached: true, .. }) {
            step.thrown = self.app.agent.as_mut().and_then(Agent::thrown);
        }
        if step.thrown.as_ref().is_some_and(Thrown::is_exit)
            && matches!(step.outcome, Outcome::Dropped)
            && let Some(how) = self.end(EXIT)
        {
            step.outcome = Outcome::Crash { how, reached: true };
        }
        Ok(step)
    }
}
