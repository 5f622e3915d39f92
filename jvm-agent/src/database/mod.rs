//! What the agent is asked about the app's databases. The other end is `Databases.java`.

mod schema;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use schema::{Column, Engine, ForeignKey, Kind, Table};

use crate::Agent;

/// The agent's own waits for locks are far shorter. This is for a database that is merely large.
const PATIENCE: Duration = Duration::from_secs(300);

/// What the agent may do with databases. It reads this as the app starts.
#[derive(Serialize)]
pub struct Terms {
    /// Databases that outlive the app may be changed too.
    reset: bool,
    /// Where those are saved.
    directory: Option<PathBuf>,
    /// Tells this run's saved files from those of others.
    run: String,
    /// How many bytes of the app's heap a copy of a database may take.
    largest: u64,
    /// The app is only started to have the saved files put back.
    pub is_ending: bool,
}

#[derive(Serialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
pub enum Question<'a> {
    /// The app has started, so save what it would lose.
    Save,
    /// Make the present state the one that tests start from.
    Baseline,
    /// Undo the writes that were seen, or else compare every table.
    Restore {
        everything: bool,
    },
    Apply {
        rows: &'a RawValue,
    },
    Rows {
        table: &'a str,
        when: When,
        limit: usize,
    },
    /// Put back what was saved, and allow no more writes.
    PutBack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    /// As every test finds it.
    Baseline,
    /// As the latest test has left it.
    Now,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// Why the run must not go on.
    pub error: Option<String>,
    /// Why only a restart brings the baseline back.
    pub drift: Option<String>,
    /// All tables, if that is news.
    pub tables: Option<Vec<Table>>,
    /// Whether any database is restored between tests. It comes with `tables`.
    pub restores: bool,
    /// The position of each row that the database refused, and its words.
    pub refused: Vec<(usize, String)>,
    /// Each is the JSON text of an object.
    pub rows: Vec<String>,
}

impl Terms {
    pub fn new(reset: bool, directory: Option<PathBuf>, largest: u64) -> Terms {
        Terms {
            reset,
            directory,
            run: format!("{:032x}", rand::random::<u128>()),
            largest,
            is_ending: false,
        }
    }

    /// The files that this run has saved and not yet put back.
    pub fn saved(&self) -> Vec<PathBuf> {
        let entries = self.directory.iter().flat_map(fs::read_dir).flatten();
        let is_ours = |file: &PathBuf| {
            let first = fs::File::open(file).map(|file| BufReader::new(file).lines().next());
            matches!(first, Ok(Some(Ok(line))) if line.contains(&self.run))
        };
        entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| file.extension().is_some_and(|end| end == "saved") && is_ours(file))
            .collect()
    }
}

impl Agent {
    /// Holds for the JVMs that we start from now on. Without terms, databases are only watched.
    pub fn set_terms(&self, terms: &Terms) -> Result<()> {
        let Some(file) = self.directory().map(|own| own.join("databases")) else {
            return Ok(());
        };
        fs::write(&file, serde_json::to_vec(terms)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// None if the app's JVM is gone or silent.
    pub fn ask_databases(&mut self, question: &Question) -> Option<Answer> {
        let question = serde_json::to_string(question).ok()?;
        let answer = self.app()?.ask_databases(&question, PATIENCE)?;
        Some(
            serde_json::from_str(&answer).unwrap_or_else(|error| Answer {
                error: Some(format!("the agent's answer cannot be read: {error}")),
                ..Answer::default()
            }),
        )
    }

    /// A count that moves whenever the app writes to a database. Reading it costs no round trip.
    pub fn database_writes(&mut self) -> usize {
        self.app().map_or(0, |app| app.database_writes())
    }
}
