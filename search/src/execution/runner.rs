//! The executor for a real app.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tapfuzz_infer::{Api, Call, Part};
use tapfuzz_jvm_agent::database::{Table, When};
use tapfuzz_jvm_agent::{Agent, Feedback, Target, TargetId};
use tapfuzz_traffic::Value;

use super::auth::Keyring;
use super::copies::Copies;
use super::database::{self, Database};
use super::drift::Witnesses;
use super::line::{LAST_BREATH, Line};
use super::manners::Manners;
use super::meter::{Budget, Meter};
use super::outbound::{Desk, Outbound};
use super::ownership::Guard;
use super::session::{Replies, resolve};
use super::{Setup, shell, together};
use crate::suite::Pioneers;
use crate::{Executor, Expense, Observation, Outcome, Reason, Rules, Step, Stop, Test};

/// An app may answer before it has seeded its users, so the first login is tried for this long.
const LOGIN_PATIENCE: Duration = Duration::from_secs(3);
/// How long after a test the app's end is still laid at its door.
const AFTERMATH: Duration = Duration::from_millis(400);

pub struct Runner {
    pub(super) line: Line,
    pub(super) keys: Keyring,
    pub(super) manners: Manners,
    pub(super) guard: Guard,
    /// A test may have changed the app's state since the reset command last ran.
    pub(super) is_dirty: bool,
    /// Those of the running test.
    replies: Replies,
    pub(super) database: Database,
    /// Only a search has them: a replay has to stay in one life of the app.
    pub(super) witnesses: Option<Witnesses>,
    /// Everybody could log in when the app started.
    login_works: bool,
    /// Somebody has logged in since the baseline, so restoring it may end their session.
    pub(super) has_new_session: bool,
    /// What a restart is taken to cost.
    pub(super) restart: Duration,
    /// The targets that have been covered outside tests.
    pub(super) background: HashSet<usize>,
    /// For as long as a suite is to follow.
    pub(super) pioneers: Option<Pioneers>,
    pub(super) copies: Copies,
}

impl Runner {
    /// Starts the app if there is a command, waits for it and logs in. Then the clock starts.
    pub fn start(setup: Setup, login: Vec<Call>, budget: Budget) -> Result<Runner, Stop> {
        let line = Line::new(setup)?;
        let mut runner = Runner {
            keys: Keyring::new(&line.setup.auth, login),
            manners: Manners::default(),
            guard: Guard::new(&line.setup.target),
            database: Database::new(&line)?,
            line,
            is_dirty: true,
            replies: Replies::default(),
            witnesses: None,
            login_works: false,
            has_new_session: false,
            restart: Duration::ZERO,
            background: HashSet::new(),
            pioneers: None,
            copies: Copies::default(),
        };
        runner.prepare()?;
        let start = runner
            .elapsed()
            .saturating_sub(runner.line.app.false_starts);
        runner.restart = start.mul_f64(1.25);
        if runner.line.setup.jobs > runner.jobs() {
            let cause = if runner.is_white_box() {
                "the agent"
            } else if runner.desk().is_some() {
                "--mock"
            } else {
                "fuzz.reset"
            };
            runner
                .line
                .notice(format!("{cause} allows one test at a time, so --jobs is 1"));
        }
        runner.line.meter = Meter::start(budget);
        Ok(runner)
    }

    /// Waits for further copies of the app, and starts the clock anew.
    pub fn add_copies(&mut self, mut copies: Copies) -> Result<(), Stop> {
        while !copies.are_ready()? {
            if self.line.client.is_interrupted() {
                return Err(Stop::Interrupted);
            }
            self.line.client.pause(LAST_BREATH);
        }
        self.copies = copies;
        self.line.meter.restart();
        Ok(())
    }

    /// Makes the calls of a search keep to its rules.
    pub fn follow(&mut self, api: &Api, rules: &Rules) {
        self.guard.follow(api, rules);
        self.witnesses = Some(Witnesses::default());
        self.desk().inspect(|desk| desk.follow(api));
        self.copies.follow(api, &self.guard);
    }

    pub(super) fn desk(&self) -> Option<&Desk> {
        self.line.app.desk()
    }

    /// See [`tapfuzz_jvm_agent::Agent::routes`].
    pub fn routes(&mut self) -> Option<String> {
        self.line.app.agent.as_mut()?.routes()
    }

    /// A call with the credentials that the user gives, each as the name of a variable.
    pub fn signer(&self) -> impl Fn(&Call) -> Call + use<> {
        self.keys.signer()
    }

    pub fn is_white_box(&self) -> bool {
        self.line.app.agent.is_some()
    }

    pub fn elapsed(&self) -> Duration {
        self.line.meter.elapsed()
    }

    /// Why the latest login failed, if it did.
    pub fn login_failure(&self) -> Option<&str> {
        self.keys.failure()
    }

    /// Makes `login` the way to log in from now on, and logs in if it is new.
    pub fn use_login(&mut self, login: &[Call]) -> Result<(), Stop> {
        if self.keys.login != login {
            self.keys.login = login.to_vec();
            self.keys.log_in_all(&mut self.line)?;
            self.has_new_session = self.restores();
        }
        Ok(())
    }

    /// Puts back the databases that `reset_db` has let the run change, and tells if there were any.
    /// No test can follow.
    pub fn put_back(&mut self) -> anyhow::Result<bool> {
        self.database.put_back(&mut self.line)
    }

    /// Makes the app ready for a test.
    pub(super) fn prepare(&mut self) -> Result<(), Stop> {
        if !self.line.is_down {
            self.database.restore(&mut self.line)?;
        }
        if std::mem::take(&mut self.has_new_session) && !self.line.is_down {
            if !self.keys.log_in_all(&mut self.line)? && self.login_works {
                self.reset();
            }
            self.database.take_baseline(&mut self.line)?;
        }
        let was_down = self.line.is_down;
        if was_down {
            self.line.bring_up()?;
            self.database.save(&mut self.line)?;
        }
        if let Some(script) = self.line.setup.reset.as_ref().filter(|_| self.is_dirty) {
            shell::run("fuzz.reset", script, &self.line.client)?;
            self.is_dirty = false;
        }
        if was_down {
            let deadline = Instant::now() + LOGIN_PATIENCE;
            while !self.keys.log_in_all(&mut self.line)?
                && !self.line.setup.command.is_empty()
                && Instant::now() < deadline
            {
                self.line.client.pause(LOGIN_PATIENCE / 3);
            }
            if let Some(failure) = self.keys.failure() {
                self.line.notice(format!("the login failed: {failure}"));
            }
            self.login_works = self.keys.failure().is_none();
            self.database.take_baseline(&mut self.line)?;
        }
        Ok(())
    }

    pub(super) fn run(&mut self, test: &Test) -> Result<Observation, Stop> {
        self.line.check_budget()?;
        if self.desk().is_some_and(Desk::begin_test) && self.affords(Expense::Restart) {
            let news = "the app has kept a reply of a third party that its calls fail on, so it is \
                        restarted to be given a better one";
            self.line.notice(news.into());
            self.reset();
        }
        self.prepare()?;
        if self.database.awaits_connection(&self.line, test) {
            self.run(&database::without_rows(test))?;
            self.prepare()?;
        }
        self.run_as_left(test)
    }

    /// Makes the calls of a test on the app as it is.
    pub(super) fn run_as_left(&mut self, test: &Test) -> Result<Observation, Stop> {
        let mut observation = Observation {
            life: self.line.app.life,
            steps: Vec::new(),
        };
        self.replies = Replies::default();
        for end in 1..=test.calls.len() {
            let Some(step) = self.advance(&test.calls[..end])? else {
                break;
            };
            let has_ended = self.line.is_down || matches!(step.outcome, Outcome::Crash { .. });
            observation.steps.push(step);
            if has_ended {
                break;
            }
        }
        Ok(observation)
    }

    /// Takes the running test on to the last of `calls`.
    fn advance(&mut self, calls: &[Call]) -> Result<Option<Step>, Stop> {
        let replies = std::mem::take(&mut self.replies);
        let step = self.call(calls, &replies);
        self.replies = replies;
        let step = match step {
            Ok(step) => step,
            // What has been seen counts, and the next test meets the same stop.
            Err(Stop::Spent | Stop::Interrupted) => return Ok(None),
            Err(failed) => return Err(failed),
        };
        if let Some(reply) = step.reply() {
            self.replies.add(step.sent.id, reply);
        }
        self.is_dirty |= step.may_have_written();
        Ok(Some(step))
    }

    /// Makes the last of `calls`, and again after a new login if the session seems to have ended.
    fn call(&mut self, calls: &[Call], replies: &Replies) -> Result<Step, Stop> {
        let call = calls.last().expect("there is a call to make");
        let (user, limits) = (self.keys.user(call)?, self.line.setup.limits);
        self.line.spend()?;
        let sent = resolve(call, &[replies, &self.keys.session], &limits);
        if let Some(reason) = self
            .guard
            .objection(calls, replies, &self.keys.session, &limits)
        {
            return Ok(Step::new(sent, Outcome::Withheld(reason)));
        }
        let writes = Database::writes(&mut self.line);
        let Some(refused_rows) = self.database.apply(&mut self.line, &sent)? else {
            return Ok(Step::new(sent, Outcome::Withheld(Reason::Rows)));
        };
        let mut step = self
            .manners
            .send(&mut self.line, sent, self.keys.pass(user))?;
        let renews = self.keys.deserves_login(user, call, &step, replies)
            && self.line.meter.take(self.keys.cost(user) + 1);
        if renews && self.keys.log_in(&mut self.line, user)? {
            let sent = resolve(call, &[replies, &self.keys.session], &limits);
            step = self
                .manners
                .send(&mut self.line, sent, self.keys.pass(user))?;
        } else if renews {
            let failure = self.keys.failure().unwrap_or_default();
            self.line
                .notice(format!("the login no longer works: {failure}"));
            // A test has spoiled the account, and a restore or else a restart may bring it back.
            if !self.restores() {
                self.reset();
            }
        }
        self.has_new_session |= renews && self.restores();
        step.wrote = Database::writes(&mut self.line) != writes;
        step.refused_rows = refused_rows;
        if step.wrote && self.line.setup.reset_db && step.sent.part(Part::Rows).is_none() {
            self.database.latest_write = Some(self.keys.pass(user).sign(&step.sent).into_owned());
        }
        self.keys.note(user, &step, renews);
        if call.user.is_none() && self.keys.login.iter().all(|login| login.id != call.id) {
            self.keys.session.follow_cookies(&step);
        }
        Ok(step)
    }
}

impl Drop for Runner {
    /// For a run that an error cuts short. If this fails too, the next run finds the saved file.
    fn drop(&mut self) {
        let _ = self.put_back();
    }
}

impl Executor for Runner {
    fn execute(&mut self, test: &Test) -> Result<Observation, Stop> {
        self.check_drift()?;
        let observation = self.run(test)?;
        if let Some(pioneers) = &mut self.pioneers {
            for (position, step) in observation.steps.iter().enumerate() {
                pioneers.note(test, position, step);
            }
        }
        if let Some(witnesses) = self
            .witnesses
            .as_mut()
            .filter(|_| self.database.is_restored())
        {
            witnesses.note(test, &observation, &self.keys.login);
        }
        Ok(observation)
    }

    fn execute_last(&mut self, test: &Test) -> Result<Option<Step>, Stop> {
        let step = self.advance(&test.calls)?;
        if let Some((pioneers, step)) = self.pioneers.as_mut().zip(step.as_ref()) {
            pioneers.note(test, test.calls.len() - 1, step);
        }
        Ok(step)
    }

    fn execute_together(&mut self, tests: &[&Test]) -> Result<Vec<Option<Observation>>, Stop> {
        together::run(self, tests)
    }

    fn jobs(&self) -> usize {
        let is_alone =
            self.is_white_box() || self.desk().is_some() || self.line.setup.reset.is_some();
        if is_alone { 1 } else { self.line.setup.jobs }
    }

    fn room_on_copies(&self) -> usize {
        match self.copies.room() {
            room @ 1.. if self.line.meter.search_has_room(1) => room,
            _ => 0,
        }
    }

    fn give_to_copy(&mut self, test: Test, sent: Test) {
        if self.line.meter.lend(sent.calls.len() as u64) {
            self.copies.hand_over(test, sent);
        }
    }

    fn take_from_copies(&mut self) -> Vec<(Test, Vec<Step>)> {
        let app = &mut self.line.app;
        self.copies.collect(app.agent.as_mut(), &mut app.notices)
    }

    fn dismiss_copies(&mut self) {
        self.copies.dismiss();
    }

    fn keeps_state(&self) -> bool {
        self.line.setup.reset.is_none()
    }

    fn restores(&self) -> bool {
        self.database.is_restored()
    }

    fn tables(&self) -> Rc<[Table]> {
        self.database.tables.clone()
    }

    fn rows(&mut self, table: &str, when: When, limit: usize) -> Vec<Value> {
        self.database.rows(&mut self.line, table, when, limit)
    }

    fn await_end(&mut self) -> Option<String> {
        self.line.end(AFTERMATH)
    }

    fn reset(&mut self) {
        self.line.is_down |= !self.line.setup.command.is_empty();
    }

    fn set_checking(&mut self, is_on: bool) {
        self.line.meter.set_checking(is_on);
        self.desk().inspect(|desk| desk.set_checking(is_on));
        self.line.client.deadline = self.line.meter.deadline().filter(|_| is_on);
    }

    fn affords(&self, expense: Expense) -> bool {
        let Line { setup, meter, .. } = &self.line;
        match expense {
            Expense::Calls => meter.affords(Duration::ZERO),
            Expense::SpareRestart if meter.deadline().is_none() => false,
            _ if setup.command.is_empty() => false,
            Expense::Restart | Expense::SpareRestart => meter.affords(self.restart),
            Expense::Hang => meter.affords(self.restart + 2 * setup.call_timeout),
        }
    }

    fn reserve(&mut self, restarts: u32) {
        if !self.line.setup.command.is_empty() {
            self.line.meter.reserve(self.restart, restarts);
        }
    }

    fn calls(&self) -> u64 {
        self.line.meter.calls() - self.copies.owed()
    }

    fn targets(&self) -> &[Target] {
        self.line.app.agent.as_ref().map_or(&[], Agent::targets)
    }

    fn declare(&mut self, name: &str) -> Option<TargetId> {
        Some(self.line.app.agent.as_mut()?.declare(name))
    }

    fn entities(&mut self) -> Option<String> {
        self.line.app.agent.as_mut()?.entities()
    }

    fn secrets(&self) -> Vec<String> {
        let theirs = self.desk().map(Desk::secrets).unwrap_or_default();
        [self.keys.secrets(), theirs].concat()
    }

    fn usual_replies(&self) -> Value {
        self.desk().map(Desk::usual_replies).unwrap_or_default()
    }

    fn take_background(&mut self) -> Feedback {
        let feedback = std::mem::take(&mut self.line.background);
        let covered = feedback.scores.iter().filter(|score| score.distance == 0.0);
        self.background
            .extend(covered.map(|score| score.target.0 as usize));
        feedback
    }

    fn take_notices(&mut self) -> Vec<String> {
        let mut notices = std::mem::take(&mut self.line.app.notices);
        notices.extend(self.line.app.agent.iter_mut().flat_map(Agent::notices));
        notices.extend(self.line.app.outbound.iter().flat_map(Outbound::notices));
        notices
    }
}
