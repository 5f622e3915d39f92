//! Further copies of the app, each with a thread that runs the tests which it is handed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use tapfuzz_infer::{Api, Call};
use tapfuzz_jvm_agent::{Agent, TargetId, TargetName};

use super::outbound::Desk;
use super::ownership::Guard;
use super::{Budget, Runner, Setup};
use crate::{Executor, Step, Stop, Test};

/// How many tests wait for each copy, so that it is not idle while the search is busy.
const QUEUE: usize = 32;

#[derive(Default)]
pub struct Copies(Vec<Copy>);

struct Copy {
    orders: Option<Sender<Order>>,
    reports: Receiver<Result<Report, Stop>>,
    interrupt: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    desk: Option<Arc<Desk>>,
    /// How many tests it has yet to report on, and how many calls they have.
    waiting: usize,
    owed: usize,
    /// The first copy's id for each of this one's.
    ids: Vec<TargetId>,
}

enum Order {
    Follow(Guard),
    /// A test as it is kept, and as it is to be sent.
    Run(Test, Test),
}

enum Report {
    Ready(Option<Arc<Desk>>),
    /// With the names of the targets that are new to the copy.
    Ran(Test, Vec<Step>, Vec<TargetName>),
}

impl Copies {
    /// Starts the apps, and does not wait for them.
    pub fn start(setups: Vec<Setup>, login: &[Call]) -> Copies {
        let start = |mut setup: Setup| {
            setup.interrupt = Arc::default();
            let (interrupt, login) = (setup.interrupt.clone(), login.to_vec());
            let ((orders, inbox), (outbox, reports)) = (mpsc::channel(), mpsc::channel());
            let thread = thread::spawn(move || {
                if let Err(stop) = work(setup, login, &inbox, &outbox) {
                    outbox.send(Err(stop)).ok();
                }
            });
            Copy {
                orders: Some(orders),
                reports,
                interrupt,
                thread: Some(thread),
                desk: None,
                // For its start.
                waiting: 1,
                owed: 0,
                ids: Vec::new(),
            }
        };
        Copies(setups.into_iter().map(start).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether all have started.
    pub(super) fn are_ready(&mut self) -> Result<bool, Stop> {
        for (copy, number) in self.0.iter_mut().zip(2..) {
            match copy.reports.try_recv() {
                Ok(Ok(Report::Ready(desk))) => (copy.desk, copy.waiting) = (desk, 0),
                Ok(Err(Stop::Failed(error))) => {
                    return Err(error.context(format!("copy {number} of the app")).into());
                }
                Err(mpsc::TryRecvError::Empty) => {}
                _ => return Err(anyhow!("copy {number} of the app did not start").into()),
            }
        }
        Ok(self.0.iter().all(|copy| copy.waiting == 0))
    }

    pub(super) fn follow(&self, api: &Api, guard: &Guard) {
        for copy in &self.0 {
            copy.desk.as_ref().inspect(|desk| desk.follow(api));
            copy.order(Order::Follow(guard.clone()));
        }
    }

    pub(super) fn room(&self) -> usize {
        let working = self.0.iter().filter(|copy| copy.orders.is_some());
        working.map(|copy| QUEUE.saturating_sub(copy.waiting)).sum()
    }

    /// The calls that the budget has paid for, and that are not known to have been made.
    pub(super) fn owed(&self) -> u64 {
        self.0.iter().map(|copy| copy.owed as u64).sum()
    }

    pub(super) fn hand_over(&mut self, kept: Test, sent: Test) {
        let working = self.0.iter_mut().filter(|copy| copy.orders.is_some());
        if let Some(copy) = working.min_by_key(|copy| copy.waiting) {
            copy.waiting += 1;
            copy.owed += kept.calls.len();
            copy.order(Order::Run(kept, sent));
        }
    }

    /// The tests that have run since the last asking, with their scores under the `agent`'s ids.
    pub(super) fn collect(
        &mut self,
        mut agent: Option<&mut Agent>,
        notices: &mut Vec<String>,
    ) -> Vec<(Test, Vec<Step>)> {
        let mut all = Vec::new();
        for (copy, number) in self.0.iter_mut().zip(2..) {
            while let Ok(report) = copy.reports.try_recv() {
                match report {
                    Ok(Report::Ran(test, mut steps, names)) => {
                        copy.waiting -= 1;
                        copy.owed -= test.calls.len();
                        let ids = names.into_iter();
                        copy.ids
                            .extend(ids.filter_map(|name| Some(agent.as_mut()?.adopt(name))));
                        steps.iter_mut().for_each(|step| copy.translate(step));
                        all.push((test, steps));
                    }
                    Err(Stop::Failed(error)) => {
                        notices.push(format!("copy {number} of the app is given up: {error:#}"));
                        copy.orders = None;
                    }
                    _ => {}
                }
            }
        }
        all
    }

    /// Has the apps end, and does not wait for them.
    pub(super) fn dismiss(&mut self) {
        for copy in &mut self.0 {
            copy.orders = None;
            copy.interrupt.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        self.dismiss();
        for thread in self.0.iter_mut().filter_map(|copy| copy.thread.take()) {
            thread.join().ok();
        }
    }
}

impl Copy {
    /// A thread that has gone has said why.
    fn order(&self, order: Order) {
        self.orders.as_ref().map(|orders| orders.send(order));
    }

    fn translate(&self, step: &mut Step) {
        step.feedback.scores.retain_mut(|score| {
            let id = self.ids.get(score.target.0 as usize);
            id.map(|&id| score.target = id).is_some()
        });
    }
}

fn work(
    setup: Setup,
    login: Vec<Call>,
    orders: &Receiver<Order>,
    reports: &Sender<Result<Report, Stop>>,
) -> Result<(), Stop> {
    let mut runner = Runner::start(setup, login, Budget::default())?;
    let desk = runner.line.app.outbound.as_ref().map(|o| o.desk.clone());
    reports.send(Ok(Report::Ready(desk))).ok();
    let mut named = 0;
    for order in orders {
        match order {
            Order::Follow(guard) => {
                runner.guard = guard;
                runner.witnesses = Some(Default::default());
            }
            Order::Run(kept, sent) => {
                let mut steps = runner.execute(&sent)?.steps;
                for Step { feedback, .. } in &mut steps {
                    *feedback = tapfuzz_jvm_agent::Feedback {
                        scores: std::mem::take(&mut feedback.scores),
                        ..Default::default()
                    };
                }
                let agent = runner.line.app.agent.as_ref();
                let names = agent.map_or(Vec::new(), |agent| agent.names_from(named));
                named += names.len();
                // The first copy has the same to say.
                runner.take_notices();
                runner.take_background();
                reports.send(Ok(Report::Ran(kept, steps, names))).ok();
            }
        }
    }
    Ok(())
}
