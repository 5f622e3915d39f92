//! `tests/`: the suite as a Maven project, and as Hurl files.

mod files;
mod hurl;
mod java;
mod launch;
mod message;
mod names;

use std::collections::BTreeMap;
use std::fmt::Write;

use tapfuzz_infer::{Api, Call};
use tapfuzz_search::suite::{Case, Checked, Need, Purpose, Source, Status, Suite, Unique};
use tapfuzz_search::{Fault, Finding};
use tapfuzz_traffic::{Link, Place, Value, printable};

pub(crate) use self::files::{DIRECTORY, owned, write};
pub use self::launch::Launch;
use self::message::Message;
use self::names::Names;
use crate::entry::Scribe;
use crate::{Credentials, Entry, headline};

/// What tells a stack trace of one runtime or another, whatever its lines.
const FRAME_MARKS: [&str; 16] = [
    ".java:",
    ".kt:",
    ".scala:",
    ".groovy:",
    ".clj:",
    "lineNumber",
    ", line ",
    ".js:",
    ".mjs:",
    ".cjs:",
    ".ts:",
    "(node:",
    ":line ",
    ".go:",
    ".php(",
    ".rb:",
];
/// How many characters of a finding's evidence a test quotes.
const EVIDENCE: usize = 300;

/// By their paths under `tests/`.
type Files = BTreeMap<String, Vec<u8>>;

/// What has been written.
#[derive(Default)]
pub struct Written {
    pub tests: usize,
    /// Those of them that fail while a fault is there.
    pub faults: usize,
    pub hurl_files: usize,
    /// How many tests were left out because a credential could not be taken out of them.
    pub withheld: usize,
}

/// A case, ready to be written in any language.
struct Script<'a> {
    names: Names,
    /// Its position in the suite.
    number: usize,
    steps: Vec<Step>,
    unique: &'a [Unique],
    need: Option<Need>,
    fault: Option<KnownFault>,
}

struct Step {
    message: Message,
    /// As in `GET /orders/{orderId}`.
    operation: String,
    /// Whether its reply is.
    is_json: bool,
    expected: Expected,
}

enum Expected {
    Anything,
    Reply(u16, Vec<(Place, Value)>),
    NoServerError,
    /// Any reply but the one that showed a fault.
    Change(u16, Vec<(Place, Value)>),
    /// A body that lacks this text.
    Without(&'static str),
    /// Only the developer can say what is right. This is the evidence of what is wrong.
    Unstated(String),
}

struct KnownFault {
    title: String,
    /// The test would end the app or keep it busy.
    is_disabled: bool,
}

/// What turns calls into messages that hold no credential.
struct Author<'a> {
    scribe: &'a Scribe,
    /// The values that the run has known as credentials.
    secrets: Vec<String>,
    /// Those of them that are words of the API too, as the password `password` is, or the value of
    /// a `--header` that names a media type.
    words: Vec<String>,
}

pub(crate) fn render(
    api: &Api,
    suite: &Suite,
    entries: &[Entry],
    scribe: &Scribe,
    launch: &Launch,
    credentials: &mut Credentials,
) -> anyhow::Result<(Files, Written)> {
    let author = Author::new(api, scribe);
    let login = suite.login.iter().enumerate().map(|(index, call)| {
        let earlier = &suite.login[..index];
        let source = |link: &Link| earlier.iter().rposition(|call| call.id == link.call);
        // A sign-up before the last call may have been done already.
        let source = |link: &Link| source(link).map(Source::ReplyOrRecorded);
        author.message(call, &source)
    });
    let login = login.collect::<anyhow::Result<Vec<_>>>()?;

    anyhow::ensure!(
        !login.iter().any(|message| author.leaks(message)),
        "the login has a credential where no variable can stand for it"
    );

    let (mut scripts, mut written) = (Vec::new(), Written::default());
    for (number, case) in suite.cases.iter().enumerate() {
        let script = author.script(number, case, entries)?;
        match script.steps.iter().any(|step| author.leaks(&step.message)) {
            true => written.withheld += 1,
            false => scripts.push(script),
        }
    }
    names::settle(scripts.iter_mut().map(|script| &mut script.names).collect());
    scripts.sort_by(|a, b| a.names.order().cmp(&b.names.order()));
    written.tests = scripts.len();
    written.faults = scripts.iter().filter(|s| s.fault.is_some()).count();

    let mut files = java::project(&scripts, &login, &suite.login);
    let properties = launch.properties(&scribe.target, &suite.login, credentials);
    files.insert(
        format!("{}/app.properties", java::RESOURCES),
        properties.into(),
    );
    let usual = serde_json::to_string_pretty(&suite.usual_replies)?;
    let usual = author.secrets.iter().fold(usual, |text, secret| {
        text.replace(&Value::String(secret.clone()).to_json(), "\"\"")
    });
    files.insert(
        format!("{}/usual-replies.json", java::RESOURCES),
        (usual + "\n").into(),
    );

    let mut unexpressed = String::new();
    for script in &scripts {
        let Names { class, method, .. } = &script.names;
        match hurl::file(script, &login, &suite.login) {
            Ok(text) => {
                let folder = if script.fault.is_some() {
                    "hurl-faults"
                } else {
                    "hurl"
                };
                files.insert(format!("{folder}/{class}.{method}.hurl"), text.into());
                written.hurl_files += 1;
            }
            Err(reason) => drop(writeln!(unexpressed, "| `{class}.{method}` | {reason} |")),
        }
    }
    let readme = readme(&files, &unexpressed, scribe);
    files.insert("README.md".into(), readme.into());
    Ok((files, written))
}

fn readme(files: &Files, unexpressed: &str, scribe: &Scribe) -> String {
    let pattern = regex::bytes::Regex::new("TAPFUZZ_(SECRET|USER[0-9]+)_[A-Z0-9_]+");
    let pattern = pattern.expect("the pattern is valid");
    let found = files.values().flat_map(|bytes| pattern.find_iter(bytes));
    let found = found.map(|name| format!("`{}`", name.as_bytes().escape_ascii()));
    let variables = Vec::from_iter(found.collect::<std::collections::BTreeSet<_>>()).join(", ");
    let mut text = include_str!("../../suite/README.md")
        .replace(
            "ORIGIN",
            &scribe.target.url().origin().ascii_serialization(),
        )
        .replace(
            "VARIABLES",
            if variables.is_empty() {
                "none"
            } else {
                &variables
            },
        );
    if !unexpressed.is_empty() {
        text += "\nHurl cannot express these tests:\n\n| Test | It needs |\n|---|---|\n";
        text += unexpressed;
    }
    text
}

impl<'s> Author<'s> {
    fn new(api: &Api, scribe: &'s Scribe) -> Author<'s> {
        let secrets = scribe.credentials.findable(&scribe.secrets);
        let mut words = secrets.clone();
        words.retain(|secret| !secret.contains(|c: char| c.is_ascii_digit()));
        let shown = |call| {
            (scribe.sign)(&scribe.credentials.hide(call))
                .input
                .to_json()
        };
        let examples = api.examples.iter().take_while(|_| !words.is_empty());
        let known: String = examples.map(|example| shown(&example.call)).collect();
        words.retain(|word| known.contains(word));
        Author {
            scribe,
            secrets,
            words,
        }
    }

    fn message(
        &self,
        call: &Call,
        source: &dyn Fn(&Link) -> Option<Source>,
    ) -> anyhow::Result<Message> {
        let hidden = self.scribe.credentials.hide(call);
        // What the user gave for the app is not for another host to see.
        let signed = match call.origin {
            Some(_) => hidden,
            None => (self.scribe.sign)(&hidden),
        };
        Message::new(&signed, &self.scribe.target, source)
    }

    fn holds_secret(&self, text: &[u8]) -> bool {
        self.secrets.iter().any(|secret| holds(text, secret))
    }

    /// The solver may have copied a credential to a place where we cannot put a variable.
    fn leaks(&self, message: &Message) -> bool {
        let (texts, mut secrets) = (message.texts(), self.secrets.iter());
        secrets.any(|secret| {
            !self.words.contains(secret) && texts.iter().any(|text| holds(text, secret))
        })
    }

    fn script<'a>(
        &self,
        number: usize,
        case: &'a Case,
        entries: &[Entry],
    ) -> anyhow::Result<Script<'a>> {
        let finding = match case.purpose {
            Purpose::Finding(number) => entries.get(number).map(|entry| &entry.finding),
            _ => None,
        };
        let is_faulty = finding.is_some() || case.purpose == Purpose::Failure;
        // The owner's read after another user's write is the same once that is refused.
        let telling = match finding {
            Some(finding) if finding.fault == Fault::OtherUser => finding.failing(),
            _ => case.calls.len() - 1,
        };
        let step = |(index, checked): (usize, &Checked)| {
            let mut fields = checked.fields.clone();
            fields.retain(|(_, value)| !self.holds_secret(value.to_json().as_bytes()));
            let expected = match checked.status {
                status if is_faulty && index == telling => {
                    match once_mended(finding, status, fields) {
                        Expected::Unstated(words) if self.holds_secret(words.as_bytes()) => {
                            Expected::Unstated(String::new())
                        }
                        expected => expected,
                    }
                }
                // What the call at fault answers may change when that is mended.
                _ if finding.is_some_and(|finding| index >= finding.failing()) => {
                    Expected::Anything
                }
                Status::Is(status) => Expected::Reply(status, fields),
                Status::NoServerError => Expected::NoServerError,
                Status::Unknown => Expected::Anything,
            };
            Ok(Step {
                message: self.message(&checked.call, &|link| checked.source(link))?,
                operation: checked.operation.clone(),
                is_json: checked.is_json,
                expected,
            })
        };
        let steps = case.calls.iter().enumerate().map(step);

        let is_shown = |value: &Value| !self.holds_secret(value.to_json().as_bytes());
        let names = Names::of(case, finding, &is_shown);
        let fault = is_faulty.then(|| KnownFault {
            title: match finding {
                Some(finding) => format!("{} [{}]", headline(finding), finding.id()),
                None => "a server error".into(),
            },
            is_disabled: finding.is_some_and(|f| matches!(f.fault, Fault::Hang | Fault::Crash)),
        });
        Ok(Script {
            names,
            number,
            steps: steps.collect::<anyhow::Result<_>>()?,
            unique: &case.unique,
            need: case.need,
            fault,
        })
    }
}

fn holds(text: &[u8], secret: &str) -> bool {
    text.windows(secret.len()).any(|at| at == secret.as_bytes())
}

/// What the telling call of a failing test has to get for the fault to count as gone.
fn once_mended(finding: Option<&Finding>, status: Status, fields: Vec<(Place, Value)>) -> Expected {
    let proof = finding.and_then(|finding| finding.proof.as_ref());
    let evidence = proof
        .map(|proof| proof.words.join("; "))
        .unwrap_or_default();
    let frame = FRAME_MARKS.into_iter().find(|mark| evidence.contains(mark));
    match (finding.map(|finding| finding.fault), status, frame) {
        (None | Some(Fault::Internal), Status::Is(status @ ..500), _) if !fields.is_empty() => {
            Expected::Change(status, fields)
        }
        (None | Some(Fault::Status(_) | Fault::Dropped | Fault::Hang | Fault::Crash), ..)
        | (Some(Fault::Internal), Status::Is(500..), _) => Expected::NoServerError,
        (
            Some(Fault::Deletion | Fault::Creation | Fault::NoCredentials | Fault::OtherUser),
            Status::Is(status),
            _,
        ) => Expected::Change(status, Vec::new()),
        (Some(Fault::StackTrace), _, Some(mark)) => Expected::Without(mark),
        _ => Expected::Unstated(printable(&evidence).chars().take(EVIDENCE).collect()),
    }
}
