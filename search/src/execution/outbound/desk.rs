//! Answering the app's requests from the call in flight, and noting what was served.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use tapfuzz_infer::{Api, Call, Part};
use tapfuzz_jvm_agent::{Bookmark, Feedback};
use tapfuzz_proxy::mock::{Denial, Fault, Incoming, Outcome, Reply, Responder};
use tapfuzz_traffic::{Limits, Request, Response, Value};

use super::endpoints::{Caller, Endpoints};
use super::habits::Habits;
use super::kept::Kept;
use super::start_up::StartUp;
use super::streams::Given;
use super::usual::{Known, Usual};
use super::{Mocks, streams};
use crate::Step;
use crate::execution::Setup;
use crate::replies::echo::{self, Echoes};
use crate::replies::name::NUMBERED;
use crate::replies::{self, BODY, Failure, Served, Standing, name};

/// After this many requests to one endpoint in a call, the app is taken to be following a chain of pages that we have made endless.
const MOST_REPEATS: usize = 20;
/// How long a request goes unanswered that is to time out.
const STALL: Duration = Duration::from_millis(1500);

pub(in crate::execution) struct Desk(Mutex<State>);

struct State {
    limits: Limits,
    stall: Duration,
    endpoints: Endpoints,
    usual: Usual,
    echoes: Echoes,
    habits: Habits,
    kept: Kept,
    /// Until the app is first ready.
    start_up: Option<StartUp>,
    /// A finding is being run again, so its test gets just the replies that it has.
    is_checking: bool,
    shift: Option<Shift>,
}

/// The call in flight.
#[derive(Default)]
struct Shift {
    caller: Caller,
    script: Vec<(String, Value)>,
    bookmark: Option<Bookmark>,
    served: Vec<Served>,
    /// Each of those with its links resolved.
    sent: Vec<(String, Value)>,
    bodies: Vec<Given>,
    /// By endpoint: how often it was asked, the latest request and its reply.
    asked: HashMap<String, (usize, Value, Value)>,
    has_stalled: bool,
}

impl Desk {
    pub fn new(setup: &Setup, mocks: Mocks) -> Result<Desk> {
        Ok(Desk(Mutex::new(State {
            limits: setup.limits,
            stall: STALL.min(setup.call_timeout / 4),
            endpoints: Endpoints::default(),
            usual: Usual::new(setup, mocks)?,
            echoes: Echoes::default(),
            habits: Habits::default(),
            kept: Kept::default(),
            start_up: Some(StartUp::default()),
            is_checking: false,
            shift: None,
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From here on the calls are those of a search, and what they show is learned.
    pub fn follow(&self, api: &Api) {
        let mut state = self.state();
        state.endpoints.follow(api);
        state.usual.is_learning = true;
    }

    /// Starts the recorded order afresh. Tells whether the app should start afresh too, because it
    /// has kept a reply that its calls fail on, and we know a better one.
    pub fn begin_test(&self) -> bool {
        let state = &mut *self.state();
        state.usual.rewind();
        let forms = state
            .is_searching()
            .then(|| state.kept.take_restart())
            .flatten();
        for (endpoint, schema) in forms.iter().flatten() {
            state.usual.give_form(endpoint, schema);
        }
        forms.is_some()
    }

    pub fn set_checking(&self, is_on: bool) {
        self.state().is_checking = is_on;
    }

    /// The app is about to start.
    pub fn begin_life(&self) {
        let mut state = self.state();
        state.kept.begin_life();
        state.habits.begin_life();
    }

    /// The log of the JVM that is starting, once there is one.
    pub fn follow_start_up(&self, bookmark: Option<Bookmark>) {
        if let Some(start_up) = &mut self.state().start_up {
            start_up.bookmark = bookmark;
        }
    }

    /// Tells whether the app should be started again, since its `hints` have led to better replies.
    pub fn mend_start_up(&self, is_ready: bool, hints: impl FnOnce() -> Feedback) -> bool {
        let State {
            start_up, usual, ..
        } = &mut *self.state();
        start_up.take_if(|start_up| !start_up.mend(usual, is_ready, hints));
        usual.rewind();
        start_up.is_some()
    }

    /// What the app asks from now on is for its start-up or a login.
    pub fn begin_errand(&self) {
        self.state().habits.is_idle = false;
    }

    pub fn begin(&self, call: &Call, bookmark: Option<Bookmark>) {
        let mut state = self.state();
        state.habits.begin_call();
        state.start_up = None;
        state.shift = Some(Shift {
            caller: state.endpoints.caller(call),
            script: replies::of(call).to_vec(),
            bookmark,
            ..Shift::default()
        });
    }

    /// Whether a request of the call in flight has been made to fail.
    pub fn has_failed(&self) -> bool {
        let state = self.state();
        let mut served = state.shift.iter().flat_map(|shift| &shift.served);
        served.any(|served| replies::is_failure(&served.reply))
    }

    /// Adds what was served to the step that the call has become.
    pub fn end(&self, step: &mut Step) {
        let mut state = self.state();
        let shift = state.shift.take().unwrap_or_default();
        replies::set_all(&mut step.sent, shift.sent);
        step.replies = shift.served;
        let State {
            usual,
            habits,
            kept,
            is_checking,
            ..
        } = &mut *state;
        let blamed = kept.note_call(step, &shift.script, *is_checking);
        let has_body = step.sent.part(Part::Body).is_some();
        streams::trace(
            &mut step.feedback,
            has_body,
            &shift.bodies,
            |body, schema| {
                if usual.is_blank(&body.endpoint) {
                    kept.note_blank_read(&body.endpoint, schema.into());
                }
            },
        );
        usual.learn(step);
        habits.is_idle = !step.met_failure();
        step.replies.splice(..0, blamed);
    }

    pub fn usual_replies(&self) -> Value {
        self.state().usual.all()
    }

    pub fn secrets(&self) -> Vec<String> {
        self.state().usual.secrets()
    }

    pub fn notices(&self) -> Vec<String> {
        self.state().usual.take_notices()
    }

    /// The failure of the next request that the call has for a host, if it comes that early. From
    /// then on the host stays down.
    fn early_failure(&self, host: &str, port: Option<u16>) -> Option<Failure> {
        let mut state = self.state();
        let State { shift, usual, .. } = &mut *state;
        let shift = shift.as_mut()?;
        let early = |reply| Failure::of(reply).filter(|failure| failure.is_early());
        let mut entries = shift.script.iter();
        let (name, reply) = entries.find(|(name, reply)| {
            let is_served = shift.served.iter().any(|served| served.name == *name);
            (!is_served || early(reply).is_some()) && name::leads_to(name, host, port)
        })?;
        let failure =
            early(reply).filter(|&kind| port.is_some() || kind == Failure::UnknownHost)?;
        let known = usual.remembered(shift.caller.id, name);
        let served = Served {
            name: name.clone(),
            reply: reply.clone(),
            is_own: true,
            is_kept: false,
            standing: known.standing_of(reply, &Value::Null),
        };
        let sent = served.reply.clone();
        shift.note(served, sent);
        Some(failure)
    }
}

impl Shift {
    fn note(&mut self, served: Served, sent: Value) {
        if self.served.iter().all(|known| known.name != served.name) {
            self.sent.push((served.name.clone(), sent));
            self.served.push(served);
        }
    }
}

impl State {
    fn answer(&mut self, incoming: &Incoming) -> Reply {
        let in_call = self.shift.is_some();
        let mut shift = self.shift.take().unwrap_or_default();
        if let Some(start_up) = &mut self.start_up {
            shift.bookmark = start_up.bookmark.take();
        }
        let reply = self.serve(&mut shift, &incoming.request);
        match &mut self.start_up {
            Some(start_up) => {
                start_up.bookmark = shift.bookmark;
                start_up.note(shift.bodies);
            }
            None => self.shift = in_call.then_some(shift),
        }
        reply
    }

    fn is_searching(&self) -> bool {
        self.usual.is_learning && !self.is_checking
    }

    fn serve(&mut self, shift: &mut Shift, request: &Request) -> Reply {
        let asked = echo::value_of(request, &self.limits);
        self.echoes.note(&asked);
        let names = shift.script.iter().map(|(name, _)| &**name);
        let endpoint =
            (self.endpoints).name(request, &shift.caller, names.chain(self.usual.given()));
        self.kept.note_request(&endpoint);
        let mut apart = Shift::default();
        let is_in_step = self.start_up.is_some() || self.habits.is_in_step(&endpoint, request);
        let shift = if is_in_step { shift } else { &mut apart };
        let earlier = shift.asked.remove(&endpoint);
        let count = earlier.as_ref().map_or(1, |(count, ..)| count + 1);
        let name = name::numbered(&endpoint, count.min(NUMBERED));
        let is_provoked = shift.served.iter().any(Served::is_changed);
        let mut known = (self.usual).find(shift.caller.id, &endpoint, request, &asked, is_provoked);
        // The pages that an app fetches as it starts have to end too, and it may not survive a reset.
        if !matches!(known, Known::Recorded(..))
            && self.habits.count_at_start(&endpoint) > MOST_REPEATS
        {
            known = Known::Guess(replies::blank(request));
        }

        let own = shift.script.iter().find(|(own, _)| *own == name);
        // A blank reply was never chosen, so it gives way to what has been learned since.
        let own = own.filter(|(_, reply)| {
            !(self.is_searching() && (replies::is_blank(reply) || self.kept.is_pinned(&endpoint)))
        });
        let is_recorded = matches!(known, Known::Recorded(..));
        let mut reply = match (own, earlier) {
            (Some((_, own)), _) if count <= NUMBERED || !is_recorded => own.clone(),
            (_, Some((_, last, reply)))
                if !is_recorded || (last == asked && replies::is_failure(&reply)) =>
            {
                reply
            }
            _ => known.reply().clone(),
        };
        self.echoes.link_stale(&mut reply, &asked);
        grow_tree(&mut reply, &self.limits);
        let mut served = Served {
            name,
            is_own: own.is_some_and(|(_, own)| *own == reply),
            is_kept: false,
            standing: known.standing_of(&reply, &asked),
            reply: reply.clone(),
        };

        if count > MOST_REPEATS && !(is_recorded && served.standing == Standing::Usual) {
            served.name = name::numbered(&endpoint, MOST_REPEATS + 1);
            served.reply = Failure::Reset.spoil(&reply);
            served.standing = Standing::Excess;
        }

        let sent = echo::resolve(&served.reply, &asked);
        let response = match known {
            Known::Recorded(_, response) if served.standing == Standing::Usual => response,
            _ => Arc::new(replies::to_response(&sent)),
        };
        let position = shift.bookmark.as_ref().map_or(0, Bookmark::position);
        shift.bodies.push(Given {
            endpoint: endpoint.clone(),
            bytes: response.body.bytes.clone(),
            position,
        });
        let answer = self.on_the_wire(shift, response, Failure::of(&sent));
        shift.note(served, sent);
        shift.asked.insert(endpoint, (count, asked, reply));
        answer
    }

    fn on_the_wire(
        &self,
        shift: &mut Shift,
        response: Arc<Response>,
        failure: Option<Failure>,
    ) -> Reply {
        let mut reply = Reply::new(response, Outcome::Rule);
        reply.fault = failure.map(|failure| match failure {
            Failure::Cut => Fault::Cut,
            _ => Fault::Reset,
        });
        // An app that tries again does not wait again.
        if failure == Some(Failure::Timeout) && !std::mem::replace(&mut shift.has_stalled, true) {
            reply.delay = self.stall;
        }
        reply
    }
}

/// Holds a body as a tree once the solver has put JSON into its text, so that it can be mutated.
fn grow_tree(reply: &mut Value, limits: &Limits) {
    if let Some(Value::String(text)) = reply.field(BODY)
        && text.starts_with(['{', '['])
        && text.len() > 2
        && let Ok(tree) = Value::from_json(text.as_bytes(), limits.nesting)
    {
        let mut grown = reply.clone();
        grown
            .field_mut(BODY)
            .into_iter()
            .for_each(|body| body.clone_from(&tree));
        if replies::payload(&grown) == text.as_bytes() {
            *reply = grown;
        }
    }
}

impl Responder for Desk {
    fn respond(&self, incoming: &Arc<Incoming>) -> Reply {
        self.state().answer(incoming)
    }

    fn resolves(&self, host: &str) -> bool {
        self.early_failure(host, None).is_none()
    }

    fn admit(&self, host: &str, port: u16, is_late: bool) -> Option<Denial> {
        self.state().habits.note_connection(host, is_late);
        if is_late {
            return None;
        }
        Some(match self.early_failure(host, Some(port))? {
            Failure::UnknownHost => Denial::UnknownHost,
            Failure::ConnectTimeout => Denial::TimedOut,
            _ => Denial::Refused,
        })
    }
}
