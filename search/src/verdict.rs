//! Running findings again, to see whether their faults are still there.

use std::collections::BTreeMap;

use anyhow::Context;
use tapfuzz_infer::Call;

use crate::{
    Executor, Expense, Fault, Finding, Outcome, Reason, Standing, Step, Stop, Test, markers,
};

/// How many more chances a flaky finding gets.
const FLAKY_TRIES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Reproduced,
    /// The fault needs the state that this many earlier tests of its run left behind.
    ReproducedAfter(u64),
    /// The failing call now has this outcome.
    Gone(String),
    /// The failing call was turned away with this status, before it could show the fault.
    TurnedAway(u16),
    /// The test could not show the fault, for this reason.
    Untried(String),
    /// The failing call was not sent.
    Withheld(Reason),
}

/// The tests of one life of the app that may have changed its state, if they were kept.
pub type History<'a> = Box<dyn Iterator<Item = anyhow::Result<Test>> + 'a>;

/// The verdict on each finding of one run.
///
/// The shortest tests run first. One may spoil the state for another, so those that then show no
/// fault get a newly started app. Those that still show none run at their place in the history.
pub fn replay<'a>(
    findings: &[&Finding],
    history: impl Fn(u32) -> Option<History<'a>>,
    executor: &mut dyn Executor,
) -> Result<Vec<Verdict>, Stop> {
    let mut verdicts = vec![Verdict::Reproduced; findings.len()];
    let mut waiting: Vec<_> = (0..findings.len()).collect();
    waiting.sort_by_key(|&index| findings[index].test.calls.len());
    let mut lives: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    let mut is_first = true;
    while !waiting.is_empty() {
        let (mut is_used, mut has_gained) = (false, std::mem::take(&mut is_first));
        for index in std::mem::take(&mut waiting) {
            let finding = findings[index];
            verdicts[index] = alone(finding, executor)?;
            match verdicts[index] {
                Verdict::Reproduced => has_gained = true,
                _ if is_used && finding.standing != Standing::NeedsHistory => waiting.push(index),
                _ => lives.entry(finding.moment.life).or_default().push(index),
            }
            is_used |= finding.test.calls.iter().any(|call| !call.is_safe());
        }
        if !(has_gained && executor.keeps_state() && executor.affords(Expense::Restart)) {
            for index in waiting.drain(..) {
                let life = findings[index].moment.life;
                lives.entry(life).or_default().push(index);
            }
        } else if !waiting.is_empty() {
            executor.reset();
        }
    }
    for (life, mut waiting) in lives {
        let Some(tests) = history(life) else {
            continue;
        };
        executor.reset();
        // The history holds each finding's test as it first ran, before it was shrunk.
        for (done, test) in (0..).zip(tests) {
            let steps = executor.execute(&test?)?.steps;
            for index in waiting.extract_if(.., |index| findings[*index].moment.after == done) {
                let finding = findings[index];
                let last = finding.test.calls.last().map(|call| call.id);
                for end in (0..steps.len()).filter(|&end| Some(steps[end].sent.id) == last) {
                    if shows(finding, &steps[..=end], executor)? {
                        verdicts[index] = Verdict::ReproducedAfter(done);
                    }
                }
            }
            if waiting.is_empty() {
                break;
            }
        }
    }
    Ok(verdicts)
}

fn alone(finding: &Finding, executor: &mut dyn Executor) -> Result<Verdict, Stop> {
    let mut verdict = attempt(finding, &finding.test, executor)?;
    let again = match finding.standing {
        Standing::Flaky if !finding.fault.is_dear() => FLAKY_TRIES,
        _ => usize::from(!finding.unique.is_empty()),
    };
    for _ in 0..again {
        if verdict == Verdict::Reproduced {
            break;
        }
        // This may be the very app that the run used these values on.
        let mut renamed = finding.test.clone();
        for old in &finding.unique {
            renamed.rename(old, &markers::fresh(old, rand::random_range(0..1 << 30)));
        }
        verdict = attempt(finding, &renamed, executor)?;
    }
    Ok(verdict)
}

fn shows(finding: &Finding, steps: &[Step], executor: &mut dyn Executor) -> Result<bool, Stop> {
    if let Some(proof) = &finding.proof {
        let outcome = proof.holds(finding.fault, steps);
        let unreadable = || format!("cannot read the schema in the finding {}", finding.id());
        return Ok(outcome.with_context(unreadable)?);
    }
    let step = &steps[steps.len() - 1];
    let fault = Fault::of(step);
    let thrown = step.thrown.as_ref().map(|thrown| &thrown.class);
    let expected = finding.exception.as_ref().map(|exception| &exception.class);
    Ok(match finding.fault {
        Fault::Crash => fault == Some(Fault::Crash) || executor.await_end().is_some(),
        // Without the agent, a dropped connection cannot be traced to the app's code.
        Fault::Dropped => matches!(step.outcome, Outcome::Dropped),
        // The run knew which replies are the usual ones, and a replay may not.
        Fault::Status(status) if step.is_excused() => step.status() == Some(status),
        _ => {
            fault == Some(finding.fault)
                && thrown.zip(expected).is_none_or(|(now, then)| now == then)
        }
    })
}

fn attempt(finding: &Finding, test: &Test, executor: &mut dyn Executor) -> Result<Verdict, Stop> {
    let steps = executor.execute(test)?.steps;
    let Some(last) = steps.last() else {
        return Err(Stop::Interrupted);
    };
    let thrown = last.thrown.as_ref().map(|thrown| &thrown.class);
    let failing = steps.get(finding.failing()).unwrap_or(last);
    Ok(match &failing.outcome {
        _ if shows(finding, &steps, executor)? => Verdict::Reproduced,
        _ if let Some(step) = spoiled_preparation(finding, &steps) => match step.status() {
            Some(status) if step.is_unauthorised() => Verdict::TurnedAway(status),
            _ => Verdict::Untried(format!("an earlier {} now fails", step.sent.method)),
        },
        Outcome::Reply(reply)
            if finding.fault.takes_probe()
                && !finding.fault.is_injection()
                && reply.status >= 500 =>
        {
            Verdict::Untried(format!("it now answers {}", reply.status))
        }
        // To refuse the other user is the cure, so long as the app knows them.
        Outcome::Reply(reply)
            if finding.fault == Fault::OtherUser
                && (reply.status != 401 || is_let_in(test, &failing.sent, executor)?) =>
        {
            Verdict::Gone(format!("answers {}", reply.status))
        }
        Outcome::Reply(reply)
            if (failing.is_unauthorised() && !failing.sent.is_by_stranger())
                || (matches!(reply.status, 429 | 502 | 503) && !failing.was_upset()) =>
        {
            Verdict::TurnedAway(reply.status)
        }
        Outcome::Reply(reply) => Verdict::Gone(match thrown {
            Some(class) => format!("answers {} with {class}", reply.status),
            None if finding.proof.is_some() => {
                format!("answers {}, and the fault does not show", reply.status)
            }
            None => format!("answers {}", reply.status),
        }),
        Outcome::Withheld(reason) => Verdict::Withheld(*reason),
        Outcome::Dropped => Verdict::Gone("closes the connection".into()),
        // This may be an earlier call, after which the failing one was never made.
        Outcome::Hang => Verdict::Untried(format!("a {} now hangs", failing.sent.method)),
        Outcome::Crash { how, .. } => Verdict::Untried(format!(
            "a {} now ends the app, which {how}",
            failing.sent.method
        )),
    })
}

/// An earlier call that no longer works. To refuse one that was odd may be the cure.
fn spoiled_preparation<'s>(finding: &Finding, steps: &'s [Step]) -> Option<&'s Step> {
    let mut earlier = steps.iter().take(finding.failing()).enumerate();
    let (index, step) = earlier.find(|(_, step)| {
        let was_sent = !matches!(step.outcome, Outcome::Withheld(_));
        finding.prepared_by.contains(&step.sent.id) && was_sent && !step.succeeded()
    })?;
    let was_odd = finding.valid_earlier.iter().any(|(odd, _)| *odd == index);
    (!(was_odd && step.is_refused()) || step.is_unauthorised()).then_some(step)
}

/// Whether the user of `call` gets past 401 with the first call of `test`.
fn is_let_in(test: &Test, call: &Call, executor: &mut dyn Executor) -> Result<bool, Stop> {
    let first: Test = test.calls.iter().take(1).collect();
    let steps = executor.execute(&first.made_by(call.user.as_ref()))?.steps;
    Ok(steps.iter().all(|step| step.status() != Some(401)))
}
