//! Waiting when the app asks us to, and while a gateway stands in for an app that is down.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use http::Method;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use tapfuzz_infer::Call;
use tapfuzz_traffic::{Request, Response};

use super::auth::Pass;
use super::line::Line;
use super::wire;
use crate::{Outcome, Reason, Step, Stop};

/// The wait after a 429 that names no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(1);
/// A longer wait is taken to be meant for one operation, and the others go on.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How long a gateway may answer for the app before the run gives up.
const LONGEST_OUTAGE: Duration = Duration::from_secs(120);
const FIRST_PROBE: Duration = Duration::from_millis(100);
const SLOWEST_PROBE: Duration = Duration::from_secs(2);

/// Calls are known by their id.
#[derive(Default)]
pub(super) struct Manners {
    /// Calls that are not sent before a time.
    resting: HashMap<u32, Instant>,
    /// Calls whose 502 or 503 is the app's own, with that status.
    own_errors: HashSet<(u32, Option<u16>)>,
    /// A request that changes nothing and has succeeded.
    probe: Option<Request>,
    has_waited: bool,
}

pub(super) enum Objection {
    Wait(Duration),
    Gateway,
}

impl Manners {
    pub fn is_resting(&self, call: &Call) -> bool {
        let until = self.resting.get(&call.id);
        until.is_some_and(|&until| Instant::now() < until)
    }

    /// Why a step may not be the app's answer to its call.
    pub fn objection(&self, step: &Step) -> Option<Objection> {
        // The app may be passing on what we have made a third party say.
        let reply = step.reply().filter(|_| !step.was_upset())?;
        match (reply.status, retry_after(reply)) {
            (429 | 503, Some(wait)) => Some(Objection::Wait(wait)),
            (429, None) => Some(Objection::Wait(UNSTATED_WAIT)),
            // The agent has seen the app at work.
            (502 | 503, _) if !step.feedback.scores.is_empty() => None,
            (502 | 503, _) if !self.own_errors.contains(&(step.sent.id, step.status())) => {
                Some(Objection::Gateway)
            }
            _ => None,
        }
    }

    /// Makes a call that has been counted, and once more if its answer was put off.
    pub fn send(&mut self, line: &mut Line, sent: Call, pass: &Pass) -> Result<Step, Stop> {
        if self.is_resting(&sent) {
            return Ok(Step::new(sent, Outcome::Withheld(Reason::Resting)));
        }
        let step = line.send(sent, pass)?;
        match self.objection(&step) {
            Some(Objection::Wait(wait)) => self.wait_out(line, step, pass, wait),
            Some(Objection::Gateway) => self.sit_out(line, step, pass),
            None => {
                if self.probe.is_none() && step.succeeded() && step.sent.is_safe() {
                    self.probe = Some(wire::request(&line.setup.target, &pass.sign(&step.sent))?);
                }
                Ok(step)
            }
        }
    }

    /// Pauses the whole run, unless the wait is too long for that. Tells whether it did.
    pub fn wait(&mut self, line: &mut Line, wait: Duration) -> bool {
        if !std::mem::replace(&mut self.has_waited, true) {
            line.notice("the app asks us to slow down, so we wait; --rate would avoid that".into());
        }
        if wait <= LONGEST_WAIT {
            line.pause(wait);
        }
        wait <= LONGEST_WAIT
    }

    fn wait_out(
        &mut self,
        line: &mut Line,
        mut step: Step,
        pass: &Pass,
        mut wait: Duration,
    ) -> Result<Step, Stop> {
        if self.wait(line, wait) {
            line.spend()?;
            step = line.send(step.sent, pass)?;
            let Some(Objection::Wait(again)) = self.objection(&step) else {
                return Ok(step);
            };
            // Waiting does not help this call, so it must not hold the others up for good.
            self.wait(line, again);
            wait = again.max(again.min(LONGEST_WAIT) * 20);
        }
        self.resting.insert(step.sent.id, Instant::now() + wait);
        Ok(step)
    }

    /// A 502 or 503 is the call's own if it comes again while other calls are answered. If the
    /// whole app goes away after the call twice running, the call has ended it.
    fn sit_out(&mut self, line: &mut Line, step: Step, pass: &Pass) -> Result<Step, Stop> {
        self.await_app(line)?;
        line.spend()?;
        let mut step = line.send(step.sent, pass)?;
        if matches!(self.objection(&step), Some(Objection::Gateway)) {
            if self.await_app(line)? {
                let how = "went away behind its gateway".into();
                step.outcome = Outcome::Crash { how, reached: true };
            } else {
                self.own_errors.insert((step.sent.id, step.status()));
            }
        }
        Ok(step)
    }

    /// Waits until the app itself answers, and tells whether it had to.
    fn await_app(&mut self, line: &mut Line) -> Result<bool, Stop> {
        let target = line.setup.target.clone();
        let root = Request::new(Method::GET, target.url().clone());
        let probe = self.probe.as_ref().unwrap_or(&root);
        let (began, mut wait) = (Instant::now(), FIRST_PROBE);
        loop {
            line.spend()?;
            line.client.block_on(line.client.turn());
            let status = line.client.send(&target, probe).map(|reply| reply.status);
            let Ok(status @ (502 | 503)) = status else {
                return Ok(wait > FIRST_PROBE);
            };
            if wait == FIRST_PROBE {
                line.notice(format!(
                    "{target} answers {status} to all calls, so we pause"
                ));
            } else if began.elapsed() > LONGEST_OUTAGE {
                let seconds = LONGEST_OUTAGE.as_secs();
                return Err(anyhow!("{target} has answered {status} for {seconds} s").into());
            }
            line.pause(wait);
            wait = SLOWEST_PROBE.min(wait * 2);
        }
    }
}

/// `Retry-After`, which gives seconds or a date.
fn retry_after(reply: &Response) -> Option<Duration> {
    const DAY: f64 = 24.0 * 3600.0;
    let text = reply.headers.get("retry-after")?.trim();
    let seconds = text.parse().ok().or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64())
    })?;
    Duration::try_from_secs_f64(f64::clamp(seconds, 0.0, DAY)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_gives_seconds_or_a_date() {
        let wait = |text: &str| {
            let mut reply = Response::default();
            reply.headers.push("Retry-After", text);
            retry_after(&reply).map(|wait| wait.as_secs())
        };
        assert_eq!(wait(" 7"), Some(7));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(0));
        assert_eq!(wait("Fri, 01 Jan 2100 00:00:00 GMT"), Some(24 * 3600));
        assert_eq!((wait("soon"), wait("NaN")), (None, None));
    }
}
