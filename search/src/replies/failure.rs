//! The ways in which a third party can fail.

use tapfuzz_traffic::Value;

use super::reply::{self, BODY, HEADER, STATUS};

const FAULT: &str = "fault";
const STATUSES: [u16; 16] = [
    500, 200, 201, 202, 204, 404, 400, 401, 403, 409, 422, 429, 502, 503, 504, 302,
];

/// A failure below HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Refusal,
    UnknownHost,
    ConnectTimeout,
    Reset,
    Cut,
    Timeout,
}

/// Each with its name in a test, and with how a finding puts it.
const FAILURES: [(Failure, &str, &str); 6] = [
    (Failure::Refusal, "refusal", "was refused a connection"),
    (Failure::UnknownHost, "unknown host", "met an unknown host"),
    (
        Failure::ConnectTimeout,
        "connect timeout",
        "timed out in connecting",
    ),
    (Failure::Reset, "reset", "had its connection reset"),
    (Failure::Cut, "cut", "got a body that was cut short"),
    (Failure::Timeout, "timeout", "got no answer"),
];

impl Failure {
    pub fn of(reply: &Value) -> Option<Failure> {
        let name = reply.field(FAULT)?.text()?;
        Some(FAILURES.iter().find(|(_, own, _)| *own == name)?.0)
    }

    pub fn wording(self) -> &'static str {
        FAILURES[self as usize].2
    }

    /// `reply`, but for this failure.
    pub fn spoil(self, reply: &Value) -> Value {
        changed(
            reply,
            FAULT,
            Value::String(FAILURES[self as usize].1.into()),
        )
    }

    /// Whether it comes before there is a connection, so that it takes the agent to bring it about.
    pub fn is_early(self) -> bool {
        matches!(
            self,
            Failure::Refusal | Failure::UnknownHost | Failure::ConnectTimeout
        )
    }
}

pub(crate) fn is_failure(reply: &Value) -> bool {
    Failure::of(reply).is_some() || reply::status(reply) >= Some(400)
}

/// All that may come in place of `reply`, whatever its endpoint. The likeliest is first.
pub(crate) fn mishaps(reply: &Value, has_agent: bool) -> Vec<Value> {
    let statuses = STATUSES.map(|status| changed(reply, STATUS, Value::Number(status.to_string())));
    let failures = FAILURES.iter().map(|(failure, ..)| *failure);
    let failures = failures.filter(|failure| has_agent || !failure.is_early());
    let whole = reply::payload(reply);
    let half = String::from_utf8_lossy(&whole[..whole.len() / 2]).into_owned();
    let malformed = [half, String::new(), "null".into(), "[]".into()];
    let page = |status| {
        let html = Value::String("<html><body>Down for maintenance</body></html>".into());
        reply::new(status, reply::typed("text/html"), html)
    };
    let mut all = Vec::from(statuses);
    all.extend(failures.map(|failure| failure.spoil(reply)));
    all.extend(malformed.map(|text| changed(reply, BODY, Value::String(text))));
    all.extend([page(200), page(502)]);
    all.push(changed(reply, HEADER, Value::Object(Vec::new())));
    all.retain(|other| other != reply);
    all
}

fn changed(reply: &Value, key: &str, value: Value) -> Value {
    let mut fields = reply.fields().to_vec();
    match fields.iter_mut().find(|(own, _)| own == key) {
        Some((_, old)) => *old = value,
        None => fields.push((key.into(), value)),
    }
    Value::Object(fields)
}
