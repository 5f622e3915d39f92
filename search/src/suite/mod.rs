//! The tests that a run leaves behind: few enough to read, and sure enough to keep.
//!
//! The search fills a [`Stock`]. A [`Plan`] picks from it, and running the plan several times tells
//! what each test may assert.

mod checks;
mod cover;
mod links;
mod pioneers;
mod plan;
mod rehearsal;
mod stock;
mod telling;
mod unique;

use tapfuzz_infer::Call;
use tapfuzz_traffic::{Link, Place, Value};

pub(crate) use self::pioneers::Pioneers;
pub use self::plan::Plan;
pub(crate) use self::stock::Stock;
pub use self::unique::{Alphabet, Unique};
use crate::Difference;

#[derive(Default)]
pub struct Suite {
    pub cases: Vec<Case>,
    /// The recorded login, if it works.
    pub login: Vec<Call>,
    /// See [`crate::Finding::usual_replies`].
    pub usual_replies: Value,
    /// How many lines the run has covered and the cases do not.
    pub lost_lines: usize,
    /// The time ran out before every case had run as often as it should.
    pub is_cut_short: bool,
    /// The cases have run on a newly started app.
    pub has_met_new_app: bool,
}

pub struct Case {
    /// The last is the one that the case is about.
    pub calls: Vec<Checked>,
    pub unique: Vec<Unique>,
    pub purpose: Purpose,
    /// Why it cannot run against an app that tapfuzz has not started.
    pub need: Option<Need>,
    /// Of its last call from the plain success of that operation.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// An operation's plain success.
    Success,
    Coverage,
    /// It covers code on the way to a server error, and another case is that fault's finding.
    Failure,
    /// The finding at this position in [`crate::Summary::findings`].
    Finding(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Rows,
    Replies,
    /// It gives other results if what it or another case has written stays in the database.
    Restore,
}

/// A call, and what held each time that it was made.
pub struct Checked {
    pub call: Call,
    /// As in `GET /orders/{orderId}`.
    pub operation: String,
    pub status: Status,
    /// Whether each reply was a success, with no error inside.
    pub succeeded: bool,
    pub is_json: bool,
    /// Places in a JSON reply, with their values.
    pub fields: Vec<(Place, Value)>,
    sources: Vec<(Link, Source)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Is(u16),
    /// It varied, and was below 500.
    NoServerError,
    Unknown,
}

/// Where a link gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The reply to the call at this position of the case.
    Reply(usize),
    /// The same, or else what the link has recorded.
    ReplyOrRecorded(usize),
    Login,
    /// The value at this position of [`Case::unique`].
    Unique(usize),
}

impl Checked {
    /// There is none for a link that always gives what it has recorded.
    pub fn source(&self, link: &Link) -> Option<Source> {
        let mut sources = self.sources.iter();
        let found = sources.find(|(own, _)| (own.call, &own.place) == (link.call, &link.place));
        found.map(|(_, source)| *source)
    }
}

/// Whether a link in a third party's reply repeats part of the app's request.
pub fn is_echo(link: &Link) -> bool {
    link.call == crate::replies::echo::REQUEST
}
