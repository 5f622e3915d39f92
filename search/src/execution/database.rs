//! The app's databases through a run: saved, restored between tests, given rows, and put back.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::value::RawValue;
use tapfuzz_infer::{Call, Part};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_jvm_agent::database::{Answer, Question, Table, Terms, When};
use tapfuzz_traffic::Value;

use super::client::is_listening;
use super::line::Line;
use super::{Setup, wire};
use crate::Test;

const MAX_DATABASE: u64 = 256 << 20;
/// Every table is compared after this many tests, and then after twice as many each time.
const FIRST_AUDIT: u64 = 64;
/// A database that cannot be restored may cost this many restarts, and then one in so many tests.
const FREE_DRIFTS: u64 = 3;
const TESTS_PER_DRIFT: u64 = 200;

pub(super) struct Database {
    terms: Terms,
    pub tables: Rc<[Table]>,
    is_restored: bool,
    /// The agent's count of writes when the databases were last at their baseline.
    writes: usize,
    tests: u64,
    drifts: u64,
    has_given_up: bool,
    /// A call that has written, with its credentials.
    pub latest_write: Option<Call>,
    /// The latest life in which a test ran without its rows, to have the app connect.
    awaited_in: u32,
}

impl Database {
    pub fn new(line: &Line) -> Result<Database> {
        let Setup {
            reset_db, agent, ..
        } = &line.setup;
        let directory = line.setup.home.as_ref().map(|home| home.join("databases"));
        // The app may start in another directory.
        let directory = directory.map(std::path::absolute).transpose()?;
        ensure!(
            !reset_db || directory.is_some(),
            "--reset-db saves the database under your home directory, and you have none; \
             set TAPFUZZ_HOME"
        );
        ensure!(
            !reset_db || agent.is_on(tapfuzz_jvm_agent::Feature::Database),
            "--reset-db needs the agent's feature \"database\", which agent.off switches off"
        );
        let terms = Terms::new(
            *reset_db,
            directory,
            agent.max_database.unwrap_or(MAX_DATABASE),
        );
        if let Some(agent) = &line.app.agent {
            agent.set_terms(&terms)?;
        }
        Ok(Database {
            terms,
            tables: Rc::default(),
            is_restored: false,
            writes: 0,
            tests: 0,
            drifts: 0,
            has_given_up: false,
            latest_write: None,
            awaited_in: 0,
        })
    }

    pub fn is_restored(&self) -> bool {
        self.is_restored
    }

    /// For an app that has just started, before anything is sent that could write.
    pub fn save(&mut self, line: &mut Line) -> Result<()> {
        let is_saved = self.ask(line, &Question::Save)?.is_some();
        ensure!(
            is_saved || !line.setup.reset_db,
            "--reset-db cannot save the database, since only the agent can, in a JVM app; \
             for another app, set fuzz.reset"
        );
        Ok(())
    }

    pub fn take_baseline(&mut self, line: &mut Line) -> Result<()> {
        self.writes = Database::writes(line);
        self.ask(line, &Question::Baseline).map(drop)
    }

    /// Undoes what was written since the baseline. If that fails, the app is marked as down.
    pub fn restore(&mut self, line: &mut Line) -> Result<()> {
        self.tests += 1;
        let writes = Database::writes(line);
        let everything =
            self.is_restored() && self.tests >= FIRST_AUDIT && self.tests.is_power_of_two();
        if self.has_given_up || (writes == self.writes && !everything) {
            return Ok(());
        }
        self.writes = writes;
        let answer = self.ask(line, &Question::Restore { everything })?;
        let Some(drift) = answer.and_then(|answer| answer.drift) else {
            return Ok(());
        };
        self.drifts += 1;
        line.is_down = true;
        self.has_given_up = line.setup.command.is_empty()
            || self.drifts > FREE_DRIFTS + self.tests / TESTS_PER_DRIFT;
        line.notice(if self.has_given_up {
            format!("{drift}; the database is no longer restored between tests")
        } else {
            format!("{drift}, so the app is restarted")
        });
        Ok(())
    }

    /// Whether a test has rows for a database that the app may only connect to when it is called.
    /// That is so once in each life.
    pub fn awaits_connection(&mut self, line: &Line, test: &Test) -> bool {
        !self.is_restored()
            && line.app.agent.is_some()
            && test.calls.iter().any(|call| rows_of(call).is_some())
            && std::mem::replace(&mut self.awaited_in, line.app.life) != line.app.life
    }

    /// Puts a call's rows in, and gives those that the database refused. None if we may not.
    pub fn apply(&mut self, line: &mut Line, call: &Call) -> Result<Option<Vec<(usize, String)>>> {
        let Some(rows) = rows_of(call) else {
            return Ok(Some(Vec::new()));
        };
        if !self.is_restored() {
            return Ok(None);
        }
        let rows = RawValue::from_string(rows.to_json())?;
        let answer = self.ask(line, &Question::Apply { rows: &rows })?;
        Ok(Some(answer.unwrap_or_default().refused))
    }

    pub fn rows(&mut self, line: &mut Line, table: &str, when: When, limit: usize) -> Vec<Value> {
        let answer = self.ask(line, &Question::Rows { table, when, limit });
        let rows = answer.ok().flatten().unwrap_or_default().rows;
        let nesting = line.setup.limits.nesting;
        rows.iter()
            .filter_map(|row| Value::from_json(row.as_bytes(), nesting).ok())
            .collect()
    }

    /// Puts back all that this run has saved, and tells if there was any. The app can then write no more.
    pub fn put_back(&mut self, line: &mut Line) -> Result<bool> {
        if !line.setup.reset_db || std::mem::replace(&mut self.terms.is_ending, true) {
            return Ok(false);
        }
        let has_saved = !self.terms.saved().is_empty();
        let answer = self.ask(line, &Question::PutBack);
        line.is_down = true;
        if line.setup.listening.is_some() {
            ensure!(
                answer?.is_some(),
                "the agent was gone before it could be asked to put the database back; if its \
                 reset-db directory still has a .saved file, start the app in the same way again"
            );
            return Ok(self.is_restored);
        }
        if self.terms.saved().is_empty() {
            // The last test may have been the first to connect, and to find that saving fails.
            return answer.map(|_| has_saved);
        }
        let cause = answer.err().or(self.put_back_by_new_app(line).err());
        match self.terms.saved().first() {
            None => Ok(true),
            Some(file) => bail!(
                "the database could not be put back ({:#}); its contents are safe in {}, and the \
                 next run with --reset-db tries again",
                cause.unwrap_or(anyhow!("no cause is known")),
                file.display()
            ),
        }
    }

    /// Only the app has the driver and the password. Its agent acts when it first connects.
    fn put_back_by_new_app(&mut self, line: &mut Line) -> Result<()> {
        if let Some(agent) = &line.app.agent {
            agent.set_terms(&self.terms)?;
        }
        line.app.relaunch(&line.setup, &line.client)?;
        let deadline = Instant::now() + line.setup.ready_timeout;
        while !self.terms.saved().is_empty() {
            let target = &line.setup.target;
            if let Some(call) = self.latest_write.take_if(|_| is_listening(target)) {
                // A lazy pool connects only when it is called. The agent then refuses the write.
                line.client
                    .send(target, &wire::request(target, &call)?)
                    .ok();
            }
            if let Some(how) = line.app.process_end(Duration::from_millis(50)) {
                bail!("the app was started for that, and {how}");
            }
            ensure!(
                Instant::now() < deadline,
                "the app was started for that, and did not connect to it"
            );
        }
        Ok(())
    }

    pub fn writes(line: &mut Line) -> usize {
        line.app.agent.as_mut().map_or(0, Agent::database_writes)
    }

    fn ask(&mut self, line: &mut Line, question: &Question) -> Result<Option<Answer>> {
        let agent = line.app.agent.as_mut();
        let Some(mut answer) = agent.and_then(|agent| agent.ask_databases(question)) else {
            return Ok(None);
        };
        if let Some(error) = answer.error {
            bail!("{}", error.replace(char::is_control, " "));
        }
        if self.has_given_up {
            (self.tables, self.is_restored) = Default::default();
        } else if let Some(tables) = answer.tables.take() {
            self.tables = tables.into();
            self.is_restored = answer.restores;
        }
        Ok(Some(answer))
    }
}

fn rows_of(call: &Call) -> Option<&Value> {
    call.part(Part::Rows)
        .filter(|rows| matches!(rows, Value::Array(items) if !items.is_empty()))
}

pub(super) fn without_rows(test: &Test) -> Test {
    let mut test = test.clone();
    for call in &mut test.calls {
        if let Value::Object(parts) = &mut call.input {
            parts.retain(|(name, _)| name != Part::Rows.name());
        }
    }
    test
}
