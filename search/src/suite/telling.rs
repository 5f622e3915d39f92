//! The few fields of a reply that are worth asserting, and safe to.

use tapfuzz_infer::{Call, Part, words};
use tapfuzz_traffic::{Place, Step, Value, is_credential_name};

use crate::rules::risk::mentions;

const MOST_FIELDS: usize = 4;
const DEEPEST: usize = 3;
const LONGEST_TEXT: usize = 80;
/// A larger number may be a time or a serial number.
const LARGEST_NUMBER: u64 = 100_000_000;

/// Words in the names of what the app makes up, or takes from the clock or from the machine.
const FLEETING: &str = "id ids uuid guid key ref reference serial sequence nonce hash etag version \
    revision href url uri link links path instance trace time timestamp date day days month year \
    age hour hours minute minutes second seconds ms millis nanos duration elapsed took uptime at \
    created updated modified expires expiry ttl now today random host hostname port pid memory";
/// Words in the names of what a reply has come to.
const VERDICTS: &str =
    "status state code error title type kind classification result success ok valid reason";

/// What is known of a call's replies.
pub(super) struct Evidence<'a> {
    pub call: &'a Call,
    /// One for each run.
    pub bodies: &'a [&'a Value],
    pub status: u16,
    pub succeeded: bool,
    pub breadth: Breadth,
}

/// What the runs would have shown a field to depend on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breadth {
    Nothing,
    /// What other tests have written.
    State,
    /// That, and what the app makes up as it starts.
    Start,
}

impl Evidence<'_> {
    pub fn fields(&self) -> Vec<(Place, Value)> {
        let [first, others @ ..] = self.bodies else {
            return Vec::new();
        };
        let (mut steady, mut is_restless) = (Vec::new(), false);
        first.walk(&mut |place, value| {
            if value.text().is_none() || !self.is_reachable(place) || is_fleeting(place) {
                return;
            }
            match others.iter().all(|other| other.get(place) == Some(value)) {
                true => steady.push((place.clone(), value)),
                // Beside a field that changes, one with few values may have stayed by chance.
                false => is_restless = true,
            }
        });
        let breadth = if is_restless {
            Breadth::Nothing
        } else {
            self.breadth
        };
        let ranked = steady.into_iter().filter_map(|(place, value)| {
            let rank = self.rank(&place, value, breadth)?;
            Some((rank, place, value.clone()))
        });
        let mut ranked: Vec<_> = ranked.filter(|_| !others.is_empty()).collect();
        ranked.sort_by_key(|(rank, place, _)| (*rank, place.0.len()));
        let best = ranked.into_iter().take(MOST_FIELDS);
        best.map(|(_, place, value)| (place, value)).collect()
    }

    /// Lists are passed over, since their order and length depend on what else is stored. Those
    /// of errors are not, but for what is listed in an order of chance: what validation has found.
    fn is_reachable(&self, place: &Place) -> bool {
        let is_plain = |step: &Step| match step {
            Step::Key(name) => {
                name.starts_with(|c: char| c.is_ascii_alphabetic())
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            }
            Step::Index(index) => *index == 0 && !self.succeeded && self.status < 400,
        };
        (1..=DEEPEST + usize::from(!self.succeeded)).contains(&place.0.len())
            && place.0.iter().all(is_plain)
    }

    /// A lower one tells more.
    fn rank(&self, place: &Place, value: &Value, breadth: Breadth) -> Option<u8> {
        let is_trusted = breadth == Breadth::Start;
        let text = value.text()?;
        let is_plain = |c: char| c.is_ascii_alphabetic() || " _-".contains(c);
        let is_label = text.chars().all(is_plain) && text.split(' ').count() <= 4;
        let is_simple = match value {
            Value::Number(_) => (text.parse::<i64>())
                .is_ok_and(|n| n.unsigned_abs() < LARGEST_NUMBER && n.to_string() == text),
            _ => !text.is_empty() && text.len() <= LONGEST_TEXT,
        };
        if !is_simple || text == self.status.to_string() || place.name() == "jsonrpc" {
            return None;
        }
        let is_word = is_label || !matches!(value, Value::String(_));
        let is_verdict = is_word && mentions(&words(place.name()), VERDICTS);
        if !self.succeeded {
            // Which of several faults of a request is named first may be left to chance.
            let may_list = matches!(self.status, 400 | 422) || self.status < 400;
            let is_sentence = text.chars().all(|c| is_plain(c) || ".'".contains(c));
            return match value {
                Value::String(_) if may_list && !is_verdict => None,
                Value::String(text) if may_list && text.contains(' ') => {
                    text.starts_with(char::is_uppercase).then_some(0)
                }
                _ if is_verdict => Some(0),
                _ => (is_sentence && is_trusted).then_some(2),
            };
        }
        match () {
            _ if is_verdict && breadth >= Breadth::State => Some(0),
            _ if self.was_sent(place.name(), text) => Some(1),
            _ => (is_word && is_trusted).then_some(2),
        }
    }

    fn was_sent(&self, name: &str, text: &str) -> bool {
        let mut was_sent = false;
        self.call.input.walk(&mut |place, value| {
            let is_named = match Part::of(place) {
                Some(Part::Path) => text.parse::<i64>().is_err(),
                Some(Part::Query | Part::Body) => place.name() == name,
                _ => false,
            };
            was_sent |= is_named && !matches!(value, Value::Link(_)) && value.text() == Some(text);
        });
        was_sent
    }
}

fn is_fleeting(place: &Place) -> bool {
    let mut names = place.keys();
    names.any(|name| is_credential_name(name) || mentions(&words(name), FLEETING))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Value {
        Value::from_json(text.as_bytes(), 9).unwrap()
    }

    fn fields(status: u16, is_varied: bool, bodies: [&str; 2]) -> Vec<String> {
        let bodies = bodies.map(json);
        let evidence = Evidence {
            call: &Call {
                input: json(r#"{"body":{"name":"Rex 2"}}"#),
                ..Call::default()
            },
            bodies: &[&bodies[0], &bodies[1]],
            status,
            succeeded: status < 400,
            breadth: if is_varied {
                Breadth::Start
            } else {
                Breadth::Nothing
            },
        };
        let fields = evidence.fields().into_iter();
        fields.map(|(place, _)| place.to_string()).collect()
    }

    #[test]
    fn ids_times_credentials_and_lists_are_never_asserted() {
        let body = r#"{"id":7,"ownerId":3,"createdAt":"noon","born":"2020-01-01","token":"abc",
            "tags":["a"],"stamp":1700000000,"name":"Rex 2","state":"NEW","legs":4}"#;
        assert_eq!(fields(200, true, [body; 2]), ["state", "name", "legs"]);
    }

    #[test]
    fn only_echoes_are_asserted_where_chance_or_state_may_play_a_part() {
        let body = r#"{"name":"Rex 2","lucky":true,"seen":1}"#;
        assert_eq!(fields(200, false, [body; 2]), ["name"]);
        assert_eq!(fields(200, true, [body, &body.replace('1', "2")]), ["name"]);
    }

    #[test]
    fn what_validation_names_first_is_not_asserted() {
        let body = r#"{"status":400,"title":"Bad Request","field":"name","error":"is blank"}"#;
        assert_eq!(fields(400, true, [body; 2]), ["title"]);
    }
}
