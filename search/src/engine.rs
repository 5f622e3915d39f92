//! The search loop, which shares the calls among the strategies.

use rand::SeedableRng;
use rand::rngs::StdRng;
use tapfuzz_infer::Api;

use crate::lab::{Event, Lab};
use crate::model::Model;
use crate::oracles::{self, Examiner};
use crate::pairs::Pairs;
use crate::solve::{self, Substitution};
use crate::suite::Plan;
use crate::walk::Walk;
use crate::{
    Executor, Finding, Progress, Rules, Shard, Stop, Survey, Technique, Test, explore, messages,
    rows, seed, sequel,
};

/// After this many turns without a call, nothing is left that may be sent.
const IDLE_TURNS: u32 = 10_000;
/// How many calls the hints may take beyond those that all other work has had. A large API has
/// hints enough to starve the rest.
const HEAD_START: u64 = 600;

pub struct Options {
    pub seed: u64,
    /// The target is not on loopback, so phone numbers and the paths of writes stay as recorded.
    pub is_remote: bool,
    pub off: Vec<Technique>,
    pub agent: tapfuzz_jvm_agent::Settings,
    /// The users of the auth file beside the first.
    pub other_users: Vec<String>,
    /// What recordings show of the app's third parties.
    pub third_parties: Vec<Api>,
    pub resumed: Earlier,
    pub shard: Shard,
}

/// What a run carries on from.
#[derive(Default)]
pub struct Earlier {
    pub findings: Vec<Finding>,
    pub tests: Vec<Test>,
}

pub struct Summary {
    pub stop: Stop,
    pub progress: Progress,
    /// In their last form, each at the position that [`Event::Found`] gave it.
    pub findings: Vec<Finding>,
    /// The findings of the earlier run that this one has not got to.
    pub unchecked: Vec<Finding>,
    /// Each operation that never succeeded, with the last status that it got.
    pub refused: Vec<(String, Option<u16>)>,
    /// How many of those were refused for their credentials.
    pub barred: usize,
    pub corpus: Vec<Test>,
    pub survey: Survey,
    pub plan: Plan,
}

#[derive(Clone, Copy)]
enum Strategy {
    Mend,
    Walk,
    Descend,
    Explore,
    Fill,
    Examine,
    Sequel,
}

/// Searches until the executor stops it.
pub fn search(
    api: &Api,
    rules: &Rules,
    options: &Options,
    executor: &mut dyn Executor,
    listener: &mut dyn FnMut(Event) -> anyhow::Result<()>,
) -> Summary {
    let model = Model::new(api, rules, options);
    let mut lab = Lab::new(
        model,
        StdRng::seed_from_u64(options.seed),
        executor,
        listener,
    );
    let (mut resumed, mut unchecked) = (&options.resumed.tests[..], &options.resumed.findings[..]);
    let ended = evolve(&mut lab, &mut resumed, &mut unchecked);
    let stop = ended.err().unwrap_or(Stop::Spent);
    let findings = lab.close_cases(matches!(stop, Stop::Spent));
    let plan = Plan::of(&mut lab, &findings);
    lab.warn_of_barred_users();
    let usages = api.operations.iter().zip(&lab.tally.operations);
    Summary {
        plan,
        stop,
        findings,
        unchecked: unchecked.to_vec(),
        refused: usages
            .filter(|(operation, usage)| !usage.succeeded && rules.includes(api, operation))
            .map(|(operation, usage)| (operation.to_string(), usage.last_status))
            .collect(),
        barred: lab
            .tally
            .operations
            .iter()
            .filter(|usage| usage.is_barred && !usage.succeeded)
            .count(),
        corpus: [&lab.archive.corpus(), resumed].concat(),
        survey: lab.survey(),
        progress: lab.tally.progress,
    }
}

/// `resumed` and `unchecked` keep what has not had its turn.
fn evolve(lab: &mut Lab, resumed: &mut &[Test], unchecked: &mut &[Finding]) -> Result<(), Stop> {
    let (seeded, mut examiner) = (seed::run(lab), Examiner::default());
    lab.is_seeding = false;
    // However small the budget, a fault that is still there must not pass for mended.
    if matches!(seeded, Ok(()) | Err(Stop::Spent)) {
        lab.uncounted(|lab| {
            while let [finding, rest @ ..] = *unchecked {
                examiner.revisit(lab, finding)?;
                *unchecked = rest;
            }
            Ok(())
        })?;
    }
    seeded?;
    while let [test, rest @ ..] = *resumed {
        lab.run(test.clone())?;
        *resumed = rest;
    }
    let mut substitution = Substitution::default();
    let (mut walk, mut pairs) = (Walk::default(), Pairs::default());
    // The calls that each strategy has had. The one with the fewest goes next, so that none starves
    // on a large API. Hints and the first rows for a query go before them all, since they are nearly
    // always worth their one call.
    let mut spent = [
        (Strategy::Mend, 0),
        (Strategy::Sequel, 0),
        (Strategy::Walk, 0),
        (Strategy::Descend, 0),
        (Strategy::Explore, 0),
        (Strategy::Fill, 0),
        (Strategy::Examine, 0),
    ];
    let (mut idle, mut for_hints, seeded) = (0, 0, lab.calls());
    while idle < IDLE_TURNS {
        let at_start = lab.calls();
        lab.follow_scouts()?;
        lab.follow_reads()?;
        oracles::trace_files(lab)?;
        solve::fill_blanks(lab)?;
        walk.begin(lab)?;
        while rows::first(lab)? {}
        while 2 * for_hints < HEAD_START + lab.calls() - seeded
            && let Some((operation, lead)) = lab.leads.pop()
        {
            let before = lab.calls();
            substitution.follow(lab, lead)?;
            for_hints += lab.calls() - before;
            lab.leads.charge(operation, lab.calls() - before);
            while seed::adopt(lab)? {}
        }
        spent.sort_by_key(|(_, calls)| *calls);
        let before = lab.calls();
        let worked = match spent[0].0 {
            Strategy::Mend => seed::adopt(lab)? || messages::step(lab)?,
            Strategy::Sequel => {
                solve::steer_stored(lab)?
                    || sequel::step(lab)?
                    || lab.repeat_next()?
                    || pairs.step(lab)?
            }
            Strategy::Walk => walk.step(lab)?,
            Strategy::Descend => solve::descend_next(lab)?,
            Strategy::Explore => explore::step(lab)?,
            Strategy::Fill => rows::step(lab)?,
            Strategy::Examine => examiner.step(lab)?,
        };
        // A strategy with nothing to do waits its turn, and saves up no credit meanwhile.
        spent[0].1 += if worked { lab.calls() - before } else { 64 };
        idle = if lab.calls() == at_start { idle + 1 } else { 0 };
    }
    Ok(())
}
