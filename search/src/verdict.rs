//! Running findings again, to see whether their faults are still there.

use std::collections::BTreeMap;

use crate::{Executor, Fault, Finding, Outcome, Reason, Stop, Test, markers};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Reproduced,
    /// The fault needs the state that this many earlier tests of its run left behind.
    ReproducedAfter(u64),
    /// The failing call now has this outcome.
    Gone(String),
    /// The failing call was turned away with this status, before it could show the fault.
    TurnedAway(u16),
    /// The failing call was not sent.
    Withheld(Reason),
}

/// The tests of one life of the app that may have changed its state, if they were kept.
pub type History<'a> = Box<dyn Iterator<Item = anyhow::Result<Test>> + 'a>;

/// The verdict on each finding of one run.
///
/// Each test runs alone first. Those that then show no fault get a newly started app, and run at
/// their place in the history of the run.
pub fn replay<'a>(
    findings: &[&Finding],
    history: impl Fn(u32) -> Option<History<'a>>,
    executor: &mut dyn Executor,
) -> Result<Vec<Verdict>, Stop> {
    let mut verdicts = Vec::new();
    let mut lives: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let verdict = alone(finding, executor)?;
        if verdict != Verdict::Reproduced {
            lives.entry(finding.moment.life).or_default().push(index);
        }
        verdicts.push(verdict);
    }
    for (life, mut waiting) in lives {
        let Some(mut tests) = history(life) else {
            continue;
        };
        waiting.sort_by_key(|&index| findings[index].moment);
        executor.reset();
        let mut done = 0;
        for index in waiting {
            let finding = findings[index];
            let missing = finding.moment.after.saturating_sub(done);
            for test in tests.by_ref().take(missing as usize) {
                executor.execute(&test?)?;
            }
            if attempt(finding, &finding.test, executor)? == Verdict::Reproduced {
                verdicts[index] = Verdict::ReproducedAfter(finding.moment.after);
            }
            // The history holds the finding's own test next, and that has just run.
            if finding.moment.after >= done {
                tests.next();
                done = finding.moment.after + 1;
            }
        }
    }
    Ok(verdicts)
}

fn alone(finding: &Finding, executor: &mut dyn Executor) -> Result<Verdict, Stop> {
    let verdict = attempt(finding, &finding.test, executor)?;
    if verdict == Verdict::Reproduced || finding.unique.is_empty() {
        return Ok(verdict);
    }
    // This may be the very app that the run used these values on.
    let mut renamed = finding.test.clone();
    for old in &finding.unique {
        renamed.rename(old, &markers::fresh(old, rand::random_range(0..1 << 30)));
    }
    attempt(finding, &renamed, executor)
}

fn attempt(finding: &Finding, test: &Test, executor: &mut dyn Executor) -> Result<Verdict, Stop> {
    let steps = executor.execute(test)?.steps;
    let Some(last) = steps.last() else {
        return Err(Stop::Interrupted);
    };
    let fault = Fault::of(last);
    let thrown = last.thrown.as_ref().map(|thrown| &thrown.class);
    let expected = finding.exception.as_ref().map(|exception| &exception.class);
    let is_same = match finding.fault {
        Fault::Crash => fault == Some(Fault::Crash) || executor.await_end().is_some(),
        // Without the agent, a dropped connection cannot be traced to the app's code.
        Fault::Dropped => matches!(last.outcome, Outcome::Dropped),
        _ => {
            fault == Some(finding.fault)
                && thrown.zip(expected).is_none_or(|(now, then)| now == then)
        }
    };
    Ok(match &last.outcome {
        _ if is_same => Verdict::Reproduced,
        Outcome::Reply(reply)
            if (last.is_unauthorised() && !last.sent.is_by_stranger())
                || matches!(reply.status, 429 | 502 | 503) =>
        {
            Verdict::TurnedAway(reply.status)
        }
        Outcome::Reply(reply) => Verdict::Gone(match thrown {
            Some(class) => format!("answers {} with {class}", reply.status),
            None => format!("answers {}", reply.status),
        }),
        Outcome::Withheld(reason) => Verdict::Withheld(*reason),
        Outcome::Dropped => Verdict::Gone("closes the connection".into()),
        Outcome::Hang => Verdict::Gone("hangs".into()),
        Outcome::Crash { how, .. } => Verdict::Gone(format!("ends the app, which {how}")),
    })
}
