//! Running the tests of a plan: to see what they really cover, and then in other orders and states
//! to see what stays the same.

use std::collections::{HashMap, HashSet, VecDeque};

use rand::SeedableRng;
use rand::rngs::StdRng;
use tapfuzz_infer::{Api, Part};
use tapfuzz_jvm_agent::TargetKind;
use tapfuzz_traffic::Limits;

use super::checks::{Member, Run, Setting};
use super::plan::Candidate;
use super::stock::Goal;
use super::{Case, Plan, Purpose, Status, Suite, Unique, cover, links};
use crate::difference::differences;
use crate::execution::Runner;
use crate::replies::blame::mask_replies;
use crate::{Executor, Step, Stop, Test, replies};

/// How many tests with no known goals are tried for what the others have failed to reach.
const LONG_SHOTS: usize = 150;
/// How much of the time may go into choosing tests, once those that seemed best have run.
const CHOOSING: f64 = 0.5;

struct Rehearsal<'a> {
    api: &'a Api,
    runner: &'a mut Runner,
    limits: Limits,
    rng: StdRng,
    members: Vec<Member>,
    /// Those that have been chosen, and have yet to run.
    untried: VecDeque<Candidate>,
    /// All that the run has reached, and a suite should.
    wanted: HashSet<Goal>,
    has_met_new_app: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    /// As any test starts: with the database restored, where it is at all.
    Prepared,
    /// On what the earlier tests have left, as against an app that runs by itself.
    AsLeft,
}

impl Plan {
    /// No test of a search can follow.
    pub fn rehearse(mut self, api: &Api, runner: &mut Runner) -> anyhow::Result<Suite> {
        let pioneers = runner.open_stage().items.into_iter();
        self.candidates.extend(pioneers.map(Candidate::of_pioneer));
        let items = self.candidates.iter().filter_map(|c| c.item.as_ref());
        let goals = items.flat_map(|item| item.goals.iter().copied());
        let covered = (0..self.covered.len()).filter(|&index| self.covered[index]);
        let mut wanted: HashSet<_> = goals.chain(covered.map(Goal::Target)).collect();
        let kind = |index: usize| runner.targets().get(index).map(|target| target.kind);
        wanted.retain(|goal| match *goal {
            Goal::Target(index) => kind(index).is_some_and(|kind| kind != TargetKind::Check),
            _ => true,
        });
        let mut rehearsal = Rehearsal {
            api,
            limits: runner.limits(),
            runner,
            rng: StdRng::seed_from_u64(self.seed),
            members: Vec::new(),
            untried: VecDeque::new(),
            wanted,
            has_met_new_app: false,
        };
        let is_cut_short = match rehearsal.perform(self.candidates) {
            Err(Stop::Failed(error)) => return Err(error),
            outcome => outcome.is_err(),
        };
        Ok(Suite {
            is_cut_short,
            ..rehearsal.into_suite()
        })
    }
}

impl Rehearsal<'_> {
    fn perform(&mut self, mut waiting: Vec<Candidate>) -> Result<(), Stop> {
        let findings = waiting.extract_if(.., |c| matches!(c.purpose, Purpose::Finding(_)));
        self.members = findings.map(|c| Member::new(c, Vec::new())).collect();
        for goal in self.runner.covered_outside_tests() {
            self.wanted.remove(&Goal::Target(goal));
        }

        let mut first: Vec<_> =
            (waiting.extract_if(.., |c| c.purpose == Purpose::Success)).collect();
        let mut missing = self.wanted.clone();
        for goal in first.iter().flat_map(|c| &c.item).flat_map(|i| &i.goals) {
            missing.remove(goal);
        }
        first.extend(take_cover(&mut waiting, &missing));
        // A test that only reads thus meets the app both before and after all that write.
        if !self.restores() {
            first.sort_by_key(Candidate::writes);
        }
        self.untried = first.into();
        self.has_met_new_app = self.runner.renew_app()?;
        while let Some(candidate) = self.untried.front() {
            self.audition(candidate.clone())?;
            self.untried.pop_front();
        }
        for index in 0..self.members.len() {
            if self.members[index].is_finding() {
                self.repeat(index)?;
            }
        }
        self.fill_gaps(waiting)?;
        self.prune();

        self.runner.renew_login();
        (0..self.members.len())
            .rev()
            .try_for_each(|index| self.repeat(index))?;
        if self.restores() {
            self.do_without_restoring()
        } else {
            (0..self.members.len()).try_for_each(|index| self.repeat(index))
        }
    }

    fn run(&mut self, candidate: &mut Candidate, ground: Ground) -> Result<Option<Run>, Stop> {
        let secrets = self.runner.secrets();
        mask(&mut candidate.test, &secrets);
        let test = Unique::renew(&candidate.unique, &candidate.test, &mut self.rng);
        let steps = match ground {
            Ground::Prepared => self.runner.execute(&test)?.steps,
            Ground::AsLeft => self.runner.execute_unrestored(&test)?.steps,
        };
        if steps.len() < test.calls.len() && steps.last().is_none_or(|s| s.reply().is_some()) {
            return Err(Stop::Spent);
        }
        // The suite has neither the recording nor what the search has learned, so the test has to
        // bring each reply itself.
        let is_new = |step: &Step| {
            step.replies
                .iter()
                .any(|served| !served.is_own && !served.is_kept)
        };
        if steps.iter().any(is_new) {
            replies::adopt(&mut candidate.test, &steps);
            mask(&mut candidate.test, &self.runner.secrets());
        }
        Ok(Run::of(self.api, &candidate.test, &steps, &self.limits))
    }

    /// Whether each test finds the app's data as it was at the start.
    fn restores(&self) -> bool {
        self.runner.restores() || !self.runner.keeps_state()
    }

    fn missing(&self) -> HashSet<Goal> {
        let mut missing = self.wanted.clone();
        let runs = self.members.iter().filter_map(|member| member.runs.first());
        for goal in runs.flat_map(|run| &run.goals) {
            missing.remove(goal);
        }
        missing
    }

    /// Runs a test for the first time, and takes it in if it gets its answers.
    fn audition(&mut self, mut candidate: Candidate) -> Result<(), Stop> {
        let mut run = None;
        // Where state lasts, a call may seem needless only because another test has made it.
        if let Some(test) = candidate.essentials.take().filter(|_| self.restores())
            && let Some(item) = candidate.item.clone()
        {
            let mut short = Candidate {
                test,
                ..candidate.clone()
            };
            short.unique.retain(|unique| unique.is_in(&short.test));
            run = self.run(&mut short, Ground::Prepared)?.filter(|run| {
                let mut goals = item.goals.iter().filter(|goal| self.wanted.contains(goal));
                goals.all(|goal| run.goals.contains(goal))
            });
            if run.is_some() {
                candidate = short;
            }
        }
        if run.is_none() {
            run = self.run(&mut candidate, Ground::Prepared)?;
        }
        let Some(mut run) = run else {
            return Ok(());
        };
        if let Some(item) = (candidate.item.as_ref()).filter(|i| run.status() == Some(i.status)) {
            let goals = item.goals.iter();
            run.goals
                .extend(goals.filter(|goal| matches!(goal, Goal::Unusual(..))));
        }
        run.goals.retain(|goal| self.wanted.contains(goal));
        self.members.push(Member::new(candidate, vec![run]));
        Ok(())
    }

    /// A test may not reach what it did in the search, where it met other state or had more calls.
    fn fill_gaps(&mut self, mut waiting: Vec<Candidate>) -> Result<(), Stop> {
        let has_time = |own: &Self| own.runner.stage_used() < CHOOSING;
        while let next @ [_, ..] = &take_cover(&mut waiting, &self.missing())[..] {
            for candidate in next {
                if !has_time(self) {
                    return Ok(());
                }
                self.audition(candidate.clone())?;
            }
        }
        // The longer a test, the likelier it is to make all that it needs.
        waiting.retain(|candidate| candidate.item.is_none());
        waiting.sort_by_key(|candidate| std::cmp::Reverse(candidate.test.calls.len()));
        for candidate in waiting.into_iter().take(LONG_SHOTS) {
            let is_code = |goal: &Goal| matches!(goal, Goal::Target(_));
            if !has_time(self) || !self.missing().iter().any(is_code) {
                break;
            }
            self.audition(candidate)?;
        }
        Ok(())
    }

    fn prune(&mut self) {
        self.members.sort_by_key(|member| {
            let calls = member.candidate.test.calls.len();
            (member.burden(), member.candidate.item.is_none(), calls)
        });
        // What a failing test reaches on its way is no longer reached once the fault is mended.
        for counts_failures in [false, true] {
            let (members, none) = (&self.members, HashSet::new());
            let sets = members.iter().map(|member| match member.runs.first() {
                Some(run) if counts_failures || !(run.fails() || member.is_finding()) => &run.goals,
                _ => &none,
            });
            let needed = cover::needed(&sets.collect::<Vec<_>>(), |index| {
                let member = &members[index];
                let is_success = member.candidate.purpose == Purpose::Success
                    && member.runs.iter().all(Run::succeeded);
                !(is_success || member.is_finding()) && member.burden().fails == counts_failures
            });
            let mut needed = needed.into_iter();
            self.members.retain(|_| needed.next() == Some(true));
        }
    }

    /// Runs a member once more. One that gets no answer loses its runs, and so its place.
    fn repeat(&mut self, index: usize) -> Result<(), Stop> {
        let member = &self.members[index];
        let is_slow = member.burden().stalls && !member.runs.is_empty();
        let is_out = member.runs.is_empty() && !member.is_finding();
        if member.candidate.is_harmful || is_slow || is_out {
            return Ok(());
        }
        let mut candidate = member.candidate.clone();
        let run = self.run(&mut candidate, Ground::Prepared)?;
        let member = &mut self.members[index];
        // The links of the earlier runs would not fit a test with other replies.
        let mut calls = candidate
            .test
            .calls
            .iter()
            .zip(&member.candidate.test.calls);
        if run.is_none() || calls.any(|(new, old)| links::of(new) != links::of(old)) {
            member.runs.clear();
        }
        member.candidate = candidate;
        member.runs.extend(run);
        Ok(())
    }

    /// Finds the members that also pass where nothing restores the database.
    fn do_without_restoring(&mut self) -> Result<(), Stop> {
        let is_open = |member: &Member| member.need().is_none() && !member.runs.is_empty();
        let mut open: Vec<_> = (0..self.members.len()).collect();
        open.retain(|&index| is_open(&self.members[index]));
        // Should the time run out, only those that change nothing are known to do no harm.
        for &index in &open {
            let member = &mut self.members[index];
            member.needs_restore = member.runs[0].has_written;
        }
        let mut repeatable = Vec::new();
        for index in open {
            let member = &self.members[index];
            if !member.needs_restore || (!member.uses_up_data() && self.make_repeatable(index)?) {
                repeatable.push(index);
            }
        }
        let mut spoiled = HashSet::new();
        self.runner.restore()?;
        for &index in repeatable.iter().rev().chain(&repeatable) {
            let mut candidate = self.members[index].candidate.clone();
            let run = self.run(&mut candidate, Ground::AsLeft)?;
            let member = &mut self.members[index];
            match run.filter(|run| run.parts_from(&member.runs[0]).is_none()) {
                Some(run) => member.unrestored.push(run),
                None => drop(spoiled.insert(index)),
            }
        }
        for index in repeatable {
            self.members[index].needs_restore = spoiled.contains(&index);
        }
        Ok(())
    }

    /// Whether a member goes the same way twice running, if need be with values that are made anew.
    fn make_repeatable(&mut self, index: usize) -> Result<bool, Stop> {
        let mut candidate = self.members[index].candidate.clone();
        let mut reached: Option<usize> = None;
        loop {
            let mut trials = vec![candidate.clone()];
            if let Some(stuck) = reached {
                let call = &candidate.test.calls[stuck];
                let names = candidate.names.get(&call.id).map_or(&[][..], |names| names);
                let all = Some(names).filter(|names| names.len() > 1);
                let with = |names: &[String]| {
                    let mut trial = candidate.clone();
                    trial.add_unique(names.iter().map(String::as_str));
                    (trial.unique != candidate.unique).then_some(trial)
                };
                trials = names.chunks(1).chain(all).filter_map(with).collect();
                trials.retain(|_| call.method != "DELETE");
            }
            let mut advance = None;
            for mut trial in trials {
                let first = self.run(&mut trial, Ground::Prepared)?;
                let old = &self.members[index].runs[0];
                let is_same =
                    |run: &Run| run.parts_from(old).is_none() && old.goals.is_subset(&run.goals);
                let Some(first) = first.filter(is_same) else {
                    continue;
                };
                let Some(second) = self.run(&mut trial, Ground::AsLeft)? else {
                    continue;
                };
                match second.parts_from(&first) {
                    None => {
                        let member = &mut self.members[index];
                        member.candidate = trial;
                        member.runs.push(first);
                        member.unrestored.push(second);
                        return Ok(true);
                    }
                    stuck if stuck > reached => {
                        advance = Some((trial, stuck));
                        break;
                    }
                    Some(_) => {}
                }
            }
            let Some(next) = advance else {
                return Ok(false);
            };
            (candidate, reached) = next;
        }
    }

    fn into_suite(mut self) -> Suite {
        self.members
            .retain(|member| member.is_finding() || !member.runs.is_empty());
        self.prune();
        let untried = self.untried.drain(..);
        self.members
            .extend(untried.map(|c| Member::new(c, Vec::new())));
        let restores = self.restores();
        for member in self.members.iter_mut().filter(|m| m.unrestored.is_empty()) {
            member.needs_restore |= restores && member.candidate.writes();
        }
        let is_line = |index: &usize| {
            let target = self.runner.targets().get(*index);
            target.is_some_and(|target| target.kind == TargetKind::Line)
        };
        let missing = self.missing().into_iter();
        let missing = missing.filter(|goal| matches!(goal, Goal::Target(index) if is_line(index)));
        let lost_lines = missing.count();
        let login = self.runner.working_login();
        let setting = Setting {
            login: &login,
            api: self.api,
            restores,
            has_met_new_app: self.has_met_new_app,
            limits: self.limits,
        };
        let mut plain = HashMap::new();
        for Member { candidate, .. } in &self.members {
            if candidate.purpose == Purpose::Success {
                let call = candidate.test.last();
                plain.insert(self.api.operation_of(call), call.clone());
            }
        }
        let cases = self.members.into_iter().map(|member| {
            let call = member.candidate.test.last();
            let example = &self.api.examples[call.id as usize];
            let valid = plain.get(&example.operation).unwrap_or(&example.call);
            let differences = differences(call, valid);
            Case {
                differences,
                ..member.into_case(&setting)
            }
        });
        let asserts = |case: &Case| {
            let is_plain = matches!(case.purpose, Purpose::Success | Purpose::Coverage);
            !is_plain
                || case
                    .calls
                    .last()
                    .is_some_and(|c| c.status != Status::Unknown)
        };
        let cases = cases.filter(asserts).collect();
        let mut usual_replies = self.runner.usual_replies();
        mask_replies(&mut usual_replies, &self.runner.secrets());
        Suite {
            cases,
            login,
            usual_replies,
            lost_lines,
            is_cut_short: false,
            has_met_new_app: self.has_met_new_app,
        }
    }
}

/// Takes out the candidates that cover the `missing` goals, as far as the search has seen.
fn take_cover(waiting: &mut Vec<Candidate>, missing: &HashSet<Goal>) -> Vec<Candidate> {
    let (known, others): (Vec<_>, _) = waiting.drain(..).partition(|c| c.item.is_some());
    let items = known.iter().flat_map(|candidate| &candidate.item);
    let offers: Vec<_> = items
        .map(|item| (item.burden, item.test.calls.len(), &item.goals[..]))
        .collect();
    let chosen = cover::choose(&offers, missing);
    let mut known: Vec<_> = known.into_iter().map(Some).collect();
    let taken = chosen.into_iter().filter_map(|index| known[index].take());
    let taken = taken.collect();
    waiting.extend(known.into_iter().flatten().chain(others));
    taken
}

fn mask(test: &mut Test, secrets: &[String]) {
    let calls = test.calls.iter_mut();
    for replies in calls.filter_map(|call| call.part_mut(Part::Replies)) {
        mask_replies(replies, secrets);
    }
}
