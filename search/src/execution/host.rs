//! The app around tests that another program runs: we restore its database, put rows in and answer
//! for its third parties, and the tests make their own calls.

use std::time::Duration;

use anyhow::anyhow;
use tapfuzz_infer::{Call, Part};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_traffic::Value;

use super::{Budget, Runner, Setup};
use crate::{Outcome, Reason, Step, Stop};

pub struct Host {
    pub runner: Runner,
    /// The set-up of the call in flight.
    call: Option<Call>,
}

impl Host {
    pub fn start(setup: Setup) -> Result<Host, Stop> {
        let runner = Runner::start(setup, Vec::new(), Budget::default())?;
        Ok(Host { runner, call: None })
    }

    /// Makes the app ready for a test. Gives the credentials that were passed to us or that we have
    /// logged in for, each under the name that [`Runner::signer`] has for it.
    pub fn begin_test(&mut self) -> Result<Vec<(String, String)>, Stop> {
        self.end_call();
        let runner = &mut self.runner;
        if !runner.line.setup.command.is_empty() {
            runner.line.end(Duration::ZERO);
        }
        runner.is_dirty = true;
        runner.prepare()?;
        runner.desk().inspect(|desk| desk.begin_errand());
        runner.keys.log_in_all(&mut runner.line)?;
        if let Some(failure) = runner.keys.failure() {
            return Err(anyhow!("the login failed: {failure}").into());
        }
        let mut credentials = Vec::new();
        for user in 0..runner.line.setup.auth.users.len().max(1) {
            let pass = runner.keys.pass(user);
            let variables = pass.masked(user + 1);
            let names = variables.values();
            let names = names.map(|name| name.trim_matches(['$', '{', '}']).to_owned());
            credentials.extend(names.zip(pass.values().map(str::to_owned)));
        }
        Ok(credentials)
    }

    /// For the call that the test is about to make. `set_up` may have its rows and its replies.
    pub fn begin_call(&mut self, set_up: Value) -> Result<(), Stop> {
        self.end_call();
        let Runner { line, database, .. } = &mut self.runner;
        let call = Call {
            input: set_up,
            ..Call::default()
        };
        if database.apply(line, &call)?.is_none() {
            // The app may connect to its database only now that it has been called.
            database.take_baseline(line)?;
            let applied = database.apply(line, &call)?;
            applied.ok_or_else(|| anyhow!("the call cannot be made: {}", Reason::Rows))?;
        }
        line.app.agent.iter_mut().for_each(Agent::begin);
        match line.app.desk() {
            Some(desk) => desk.begin(&call, None),
            None if call.part(Part::Replies).is_some() => {
                let cause = "the call has replies of third parties, and nothing answers for those";
                return Err(anyhow!(cause).into());
            }
            None => {}
        }
        self.call = Some(call);
        Ok(())
    }

    /// Waits until the app is done with the call in flight.
    pub fn end_call(&mut self) {
        let Some(call) = self.call.take() else {
            return;
        };
        let app = &mut self.runner.line.app;
        app.agent.as_mut().map(Agent::end);
        if let Some(desk) = app.desk() {
            desk.end(&mut Step::new(call, Outcome::Dropped));
        }
    }
}
