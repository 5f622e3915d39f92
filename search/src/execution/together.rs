//! Several tests in flight.
//!
//! Only the plain course is followed here. At anything that calls for a wait, a login or a
//! restart, the tests in flight end, no further one starts, and the rest are left to run alone.

use std::cell::Cell;

use futures_util::{StreamExt, stream};

use super::client::Failure;
use super::line::LAST_BREATH;
use super::manners::Objection;
use super::session::{Replies, resolve};
use super::{Runner, wire};
use crate::{Executor, Observation, Outcome, Step, Stop, Test};

/// The steps of a test, and whether the last of them broke off the plain course.
struct Course {
    steps: Vec<Step>,
    is_plain: bool,
}

pub(super) fn run(runner: &mut Runner, tests: &[&Test]) -> Result<Vec<Option<Observation>>, Stop> {
    runner.line.check_budget()?;
    runner.prepare()?;
    let halted = Cell::new(false);
    let started = stream::iter(tests.iter().enumerate())
        .map(async |(index, test)| (index, follow(runner, test, &halted).await));
    let all = started.buffer_unordered(runner.jobs()).collect::<Vec<_>>();
    let mut courses = runner.line.client.block_on(all);
    courses.sort_by_key(|(index, _)| *index);
    let courses = courses.into_iter().map(|(_, course)| course);
    let courses = courses.collect::<Result<Vec<_>, Stop>>()?;

    let last_steps = || courses.iter().filter_map(|course| course.steps.last());
    let waits = last_steps().filter_map(|step| match runner.manners.objection(step)? {
        Objection::Wait(wait) => Some(wait),
        Objection::Gateway => None,
    });
    if let Some(wait) = waits.max() {
        runner.manners.wait(&mut runner.line, wait);
    }
    let has_lost = last_steps().any(|step| matches!(step.outcome, Outcome::Dropped));
    let end = has_lost.then(|| runner.line.end(LAST_BREATH)).flatten();
    // One call may have held up all the others. On a new app, each shows alone whether it hangs. An
    // app that we cannot restart may never answer again, so there the first is taken to be the cause.
    let has_hung = last_steps().any(|step| matches!(step.outcome, Outcome::Hang));
    runner.line.is_down |= has_hung;
    let mut blames_hang = runner.line.setup.command.is_empty();
    let life = runner.line.app.life;
    let observe = |Course {
                       mut steps,
                       is_plain,
                   }| {
        match (steps.last_mut(), &end) {
            (
                Some(Step {
                    outcome: outcome @ Outcome::Dropped,
                    ..
                }),
                Some(how),
            ) => {
                *outcome = Outcome::Crash {
                    how: how.clone(),
                    reached: true,
                };
            }
            (
                Some(Step {
                    outcome: Outcome::Dropped,
                    ..
                }),
                None,
            ) => {}
            (
                Some(Step {
                    outcome: Outcome::Hang,
                    ..
                }),
                _,
            ) if blames_hang => blames_hang = false,
            _ if is_plain => {}
            _ => return None,
        }
        Some(Observation { life, steps })
    };
    Ok(courses.into_iter().map(observe).collect())
}

async fn follow(runner: &Runner, test: &Test, halted: &Cell<bool>) -> Result<Course, Stop> {
    let Runner { line, keys, .. } = runner;
    let (target, limits) = (&line.setup.target, &line.setup.limits);
    let (mut steps, mut replies) = (Vec::new(), Replies::default());
    for (index, call) in test.calls.iter().enumerate() {
        line.client.turn().await;
        if halted.get() || runner.manners.is_resting(call) {
            return Ok(Course {
                steps,
                is_plain: false,
            });
        }
        if line.spend().is_err() {
            break;
        }
        let user = keys.user(call)?;
        let sent = resolve(call, &[&replies, &keys.session], limits);
        let calls = &test.calls[..=index];
        let outcome = match runner
            .guard
            .objection(calls, &replies, &keys.session, limits)
        {
            Some(reason) => Outcome::Withheld(reason),
            None => {
                let request = wire::request(target, &keys.pass(user).sign(&sent))?;
                match line.client.fetch(target, &request, Some(sent.id)).await {
                    Ok(reply) => Outcome::Reply(reply),
                    Err(Failure::Interrupted) => break,
                    Err(Failure::TimedOut) => Outcome::Hang,
                    Err(_) => Outcome::Dropped,
                }
            }
        };
        let step = Step::new(sent, outcome);
        if matches!(step.outcome, Outcome::Hang | Outcome::Dropped)
            || runner.manners.objection(&step).is_some()
            || keys.deserves_login(user, call, &step, &replies)
        {
            halted.set(true);
            steps.push(step);
            return Ok(Course {
                steps,
                is_plain: false,
            });
        }
        keys.note(user, &step, false);
        if let Some(reply) = step.reply() {
            replies.add(call.id, reply);
        }
        steps.push(step);
    }
    Ok(Course {
        steps,
        is_plain: true,
    })
}
