//! The results as a Markdown table.

use super::jacoco::{Counter, Score};
use crate::harness::fuzzer::Effort;

pub const HEAD: &str = "\
| Mode             | Seed |               Lines |            Branches | Calls/s | Findings |
|------------------|-----:|--------------------:|--------------------:|--------:|---------:|";

pub struct Run {
    pub score: Score,
    pub effort: Effort,
}

/// One row, with the mean of `runs`.
pub fn row(mode: &str, seed: &str, runs: &[Run]) -> String {
    let mean = |figure: &dyn Fn(&Run) -> Option<f64>| {
        let sum: Option<f64> = runs.iter().map(figure).sum();
        sum.map(|sum| sum / runs.len() as f64)
    };
    let decimals = usize::from(runs.len() > 1);
    let share = |counter: fn(&Score) -> Counter| {
        let covered = mean(&|run| Some(counter(&run.score).covered.into()))?;
        let total = mean(&|run| Some(counter(&run.score).total.into())).filter(|&it| it > 0.0)?;
        let percent = 100.0 * covered / total;
        Some(format!("{covered:.decimals$}/{total} {percent:5.1}%"))
    };
    let [lines, branches, rate, findings] = [
        share(|score| score.lines),
        share(|score| score.branches),
        mean(&|run| run.effort.rate).map(|rate| format!("{rate:.0}")),
        mean(&|run| Some(run.effort.findings? as f64)).map(|count| format!("{count:.decimals$}")),
    ]
    .map(|cell| cell.unwrap_or("-".into()));
    format!("| {mode:16} | {seed:>4} | {lines:>19} | {branches:>19} | {rate:>7} | {findings:>8} |")
}
