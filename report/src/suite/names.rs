//! Names that tell what a test sends and what comes of it.

use std::collections::{HashMap, HashSet};

use tapfuzz_infer::{Call, Part, Protocol, words};
use tapfuzz_search::suite::{Case, Checked, Purpose, Status};
use tapfuzz_search::{Difference, Fault, Finding};
use tapfuzz_traffic::{Value, is_credential_name, printable};

/// How many words of one name or path go into an identifier, and how many letters of a word.
const WORDS: usize = 5;
const LETTERS: usize = 20;
/// How many changes are named.
const CHANGES: usize = 2;
const SHOWN_CHARACTERS: usize = 40;
const LONG: usize = 200;
/// More tests than this might not fit into a class file.
const TESTS_IN_CLASS: usize = 150;

pub(super) struct Names {
    pub class: String,
    pub method: String,
    /// In words, as in `POST /orders answers 400 when quantity is -1`.
    pub title: String,
    operation: String,
    rank: (u8, u16),
    /// What tells it from a namesake.
    history: String,
}

/// A way in which a test differs from the plain success, for an identifier and for a sentence.
struct Twist(String, String);

pub(super) fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    let first = letters.next().map(|c| c.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

/// As in `OrderId`, of ASCII letters and digits alone.
pub(super) fn upper_camel(text: &str) -> String {
    let all = words(text).into_iter().map(|word| {
        let letters = word.chars().filter(char::is_ascii_alphanumeric);
        capitalised(&letters.take(LETTERS).collect::<String>())
    });
    all.filter(|word| !word.is_empty()).take(WORDS).collect()
}

/// As in `orderId`. It starts with a letter.
pub(super) fn lower_camel(text: &str, otherwise: &str) -> String {
    let mut name = upper_camel(text);
    match name.get_mut(..1) {
        Some(first) if first.starts_with(char::is_alphabetic) => {
            first.make_ascii_lowercase();
            name
        }
        _ => format!("{otherwise}{name}"),
    }
}

/// The segments of the path in an operation's name.
pub(super) fn segments(operation: &str) -> Vec<&str> {
    let path = operation.split(' ').nth(1).unwrap_or_default();
    path.split('/').skip(1).collect()
}

/// The literal segments that name things, without those like `api` and `v2`.
pub(super) fn nouns(operation: &str) -> Vec<&str> {
    let is_frame = |segment: &str| {
        let version = segment.trim_start_matches(['v', 'V']);
        ["api", "rest"].contains(&segment)
            || version.chars().all(|c| c.is_ascii_digit() || c == '.')
    };
    let mut nouns = segments(operation);
    nouns.retain(|segment| !segment.contains('{') && !is_frame(segment));
    nouns
}

/// As in `postOrdersLines` or `getOrdersById`.
fn subject(checked: &Checked) -> String {
    if let Some(name) = checked.operation.splitn(3, ' ').nth(2) {
        return lower_camel(name, "call");
    }
    let nouns = nouns(&checked.operation);
    let last = nouns[nouns.len().saturating_sub(2)..].join(" ");
    let parameter = segments(&checked.operation)
        .pop()
        .filter(|s| s.contains('{'));
    let by = parameter.map(|name| match upper_camel(name) {
        name if name.ends_with("Id") => "ById".to_owned(),
        name => format!("By{name}"),
    });
    let verb = lower_camel(&checked.call.method.to_ascii_lowercase(), "call");
    verb + &upper_camel(&last) + &by.unwrap_or_default()
}

impl Names {
    /// A value appears in them only if it `is_shown`.
    pub fn of(case: &Case, finding: Option<&Finding>, is_shown: &dyn Fn(&Value) -> bool) -> Names {
        let calls =
            &case.calls[..finding.map_or(case.calls.len(), |finding| finding.failing() + 1)];
        let (last, earlier) = calls.split_last().expect("a case has calls");
        let is_faulty = finding.is_some() || case.purpose == Purpose::Failure;
        let (outcome, words) = match (last.status, finding.map(|finding| finding.fault)) {
            (_, Some(Fault::Status(_) | Fault::Internal | Fault::Dropped) | None) if is_faulty => {
                ("doesNotFail".into(), "does not fail".into())
            }
            (_, Some(fault)) => (
                format!("isFreeOf{}Fault", upper_camel(&fault.to_string())),
                format!("is free of the {fault} fault"),
            ),
            (Status::Is(..300), _) if !last.succeeded => {
                ("isRefused".into(), "is refused".to_owned())
            }
            (Status::Is(status), _) => (format!("answers{status}"), format!("answers {status}")),
            _ => ("isAnswered".into(), "is answered".into()),
        };
        let mut twists = set_up(calls);
        if case.purpose != Purpose::Success {
            let differences = finding.and_then(Finding::differences);
            let differences = differences.as_ref().unwrap_or(&case.differences).iter();
            // A link stands for an ordinary value.
            let differences = differences.filter(|one| !matches!(one.sent, Some(Value::Link(_))));
            twists.extend(differences.map(|one| change(one, &last.operation, is_shown)));
        }
        let more = if twists.len() > CHANGES {
            ", and more"
        } else {
            ""
        };
        twists.truncate(CHANGES);
        let (mut tags, clauses): (Vec<_>, Vec<_>) = twists.into_iter().map(|t| (t.0, t.1)).unzip();
        if tags.concat().len() > SHOWN_CHARACTERS {
            tags.truncate(1);
        }
        let (with, when) = match tags.is_empty() {
            true => Default::default(),
            false => (
                format!("_with{}", tags.join("And")),
                format!(" when {}{more}", clauses.join(" and ")),
            ),
        };
        let group = match Protocol::of(&last.call)
            .name()
            .and_then(|n| n.split_once('.'))
        {
            Some((service, _)) => upper_camel(service),
            None => upper_camel(nouns(&last.operation).first().unwrap_or(&"")),
        };
        let group = Some(group).filter(|group| group.starts_with(char::is_alphabetic));
        let status = match last.status {
            Status::Is(status) => status,
            _ => u16::MAX,
        };
        Names {
            class: group.unwrap_or("Root".into()) + "ApiTest",
            method: format!("{}{with}_{outcome}", subject(last)),
            title: printable(&format!("{} {words}{when}", last.operation)),
            operation: segments(&last.operation).join("/") + " " + &last.operation,
            rank: match case.purpose {
                Purpose::Success => (0, status),
                Purpose::Coverage => (1, status),
                Purpose::Finding(_) => (2, status),
                Purpose::Failure => (3, status),
            },
            history: (earlier.last().map(subject)).map_or(String::new(), |name| {
                format!("_after{}", capitalised(&name))
            }),
        }
    }

    pub fn order(&self) -> impl Ord + '_ {
        (&self.class, &self.operation, self.rank, &self.method)
    }
}

/// Makes all names distinct, also where a file system ignores case.
pub(super) fn settle(mut all: Vec<&mut Names>) {
    all.sort_by(|a, b| a.order().cmp(&b.order()));
    let (mut classes, mut taken) = (HashMap::new(), HashSet::new());
    for names in all {
        let key = names.class.to_ascii_lowercase();
        let (class, count) = classes.entry(key).or_insert((names.class.clone(), 0));
        names.class = match *count / TESTS_IN_CLASS {
            0 => class.clone(),
            full => class.replace("ApiTest", &format!("Api{}Test", full + 1)),
        };
        *count += 1;
        let (start, outcome) = names.method.rsplit_once('_').unwrap_or_default();
        let longer = format!("{start}{}_{outcome}", names.history);
        let numbered = (2..).map(|number| format!("{longer}_{number}"));
        let mut choices = [names.method.clone(), longer.clone()]
            .into_iter()
            .chain(numbered);
        let is_free =
            |name: &String| taken.insert((names.class.clone(), name.to_ascii_lowercase()));
        names.method = choices.find(is_free).unwrap_or_default();
    }
}

fn set_up(calls: &[Checked]) -> Vec<Twist> {
    let calls = || calls.iter().map(|checked| &checked.call);
    let last = calls().next_back();
    let mut twists = Vec::new();
    twists.extend(
        last.and_then(|call| call.user.as_ref())
            .map(|user| match &**user {
                "" => Twist("NoCredentials".into(), "it has no credentials".into()),
                _ => Twist(
                    format!("User{}", upper_camel(user)),
                    format!("{user} calls"),
                ),
            }),
    );
    let table = |call: &Call| match call.part(Part::Rows)? {
        Value::Array(rows) => Some(rows.last()?.field("table")?.text()?.to_owned()),
        _ => None,
    };
    twists.extend(calls().rev().find_map(table).map(|table| {
        let table = table.to_ascii_lowercase();
        let clause = format!("{table} has a given row");
        Twist(format!("{}Row", upper_camel(&table)), clause)
    }));
    let replies = last.and_then(|call| call.part(Part::Replies));
    let mishap = replies
        .into_iter()
        .flat_map(Value::fields)
        .find_map(|(_, reply)| {
            let status = reply.field("status").and_then(Value::text);
            let fault = reply.field("fault").and_then(Value::text);
            fault.or(status.filter(|status| !status.starts_with('2')))
        });
    twists.extend(mishap.map(|kind| {
        let clause = format!("a third party fails ({kind})");
        Twist(format!("ThirdParty{}", upper_camel(kind)), clause)
    }));
    twists
}

fn change(difference: &Difference, operation: &str, is_shown: &dyn Fn(&Value) -> bool) -> Twist {
    let segment =
        Part::segment_index(&difference.place).and_then(|i| segments(operation).get(i).copied());
    let name = segment.unwrap_or(difference.place.name());
    let name =
        Some(name.trim_matches(['{', '}'])).filter(|name| is_shown(&Value::String((*name).into())));
    let name: String = name
        .unwrap_or("value")
        .chars()
        .take(SHOWN_CHARACTERS)
        .collect();
    let is_private = is_credential_name(&name) || Part::of(&difference.place) == Some(Part::Cookie);
    let same = |word: &str| (capitalised(word), word.to_owned());
    let (adjective, state) = match &difference.sent {
        None => ("No".into(), "missing".into()),
        Some(Value::Null) => same("null"),

        Some(_) if difference.place == Part::Path.place() => ("Unknown".into(), "unknown".into()),
        Some(Value::Array(items)) if items.is_empty() => same("empty"),
        Some(Value::Array(items)) => ("Other".into(), format!("a list of {}", items.len())),
        Some(value @ Value::Object(_)) if value.fields().is_empty() => same("empty"),
        Some(Value::Object(_)) => ("Other".into(), "another object".into()),
        Some(Value::Bytes(_)) => same("binary"),
        Some(value) => {
            let text = value.text().unwrap_or_default();
            let length = text.chars().count();
            let adjective = match value {
                _ if text.is_empty() => "Empty",
                _ if text.trim().is_empty() => "Blank",
                _ if length > LONG => "Long",
                _ if is_private => "Other",
                _ if text == "0" => "Zero",
                Value::Bool(flag) => ["False", "True"][usize::from(*flag)],
                _ if text.parse::<f64>().is_ok_and(|n| n < 0.0) => "Negative",
                _ if text.parse::<f64>().is_ok_and(|n| n >= 1e9) => "Huge",
                _ if difference.valid.is_none() => "",
                _ => "Other",
            };
            let is_hidden = is_private || !is_shown(value) || text.contains("${TAPFUZZ_");
            let is_word = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            if matches!(adjective, "Other" | "")
                && !is_hidden
                && length <= 16
                && text.chars().all(is_word)
            {
                let tag = upper_camel(&name) + &upper_camel(text);
                return Twist(tag, format!("{name} is {}", value.to_json()));
            }
            let state = match length {
                _ if is_hidden => "different".into(),
                _ if length <= SHOWN_CHARACTERS => value.to_json(),
                ..=LONG => "different".into(),
                _ => format!("{length} characters long"),
            };
            (adjective.into(), state)
        }
    };
    Twist(
        adjective + &upper_camel(&name),
        format!("{name} is {state}"),
    )
}
