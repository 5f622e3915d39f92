//! The results so far, one line of JSON for each run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub app: String,
    pub entrant: String,
    pub seed: u64,
    /// How many the app has.
    pub lines: u32,
    pub branches: u32,
    /// Seconds since the app first answered, and the lines and branches covered by then.
    pub curve: Vec<[u32; 3]>,
    pub calls_a_second: Option<u32>,
    /// The operations of the schema that answered 500.
    pub failing: BTreeSet<String>,
}

impl Outcome {
    /// The shares of lines and of branches, in percent.
    pub fn at(&self, seconds: u32) -> Option<[f64; 2]> {
        let &[_, lines, branches] = self.curve.iter().find(|point| point[0] == seconds)?;
        let share = |part, all: u32| 100.0 * f64::from(part) / f64::from(all.max(1));
        Some([share(lines, self.lines), share(branches, self.branches)])
    }

    pub fn append_to(&self, file: &Path) -> Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        let opened = File::options().create(true).append(true).open(file);
        (opened.and_then(|mut file| file.write_all(line.as_bytes())))
            .with_context(|| format!("cannot write {}", file.display()))
    }
}

pub struct Results(pub Vec<Outcome>);

impl Results {
    pub fn read(file: &Path) -> Result<Results> {
        if !file.exists() {
            return Ok(Results(Vec::new()));
        }
        let read = || {
            let text = fs::read_to_string(file)?;
            let outcomes = serde_json::Deserializer::from_str(&text).into_iter();
            anyhow::Ok(Results(outcomes.collect::<Result<_, _>>()?))
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn only(&self, is_wanted: impl Fn(&Outcome) -> bool) -> Results {
        Results(
            self.0
                .iter()
                .filter(|run| is_wanted(run))
                .cloned()
                .collect(),
        )
    }

    pub fn of(&self, app: &str, entrant: &str) -> impl Iterator<Item = &Outcome> {
        let is_wanted = move |outcome: &&Outcome| outcome.app == app && outcome.entrant == entrant;
        self.0.iter().filter(is_wanted)
    }

    /// The mean of a figure over the seeds that have it.
    pub fn mean(
        &self,
        app: &str,
        entrant: &str,
        figure: impl Fn(&Outcome) -> Option<f64>,
    ) -> Option<f64> {
        mean(self.of(app, entrant).filter_map(figure))
    }
}

pub fn mean(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = figures.fold((0.0, 0_u32), |(sum, count), x| (sum + x, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
