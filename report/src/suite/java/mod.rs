//! The Maven project: classes of tests, the login, and the code that they stand on.

mod literal;
mod method;

use std::fmt::Write;

use tapfuzz_infer::{Call, Part};
use tapfuzz_search::suite::{Need, Source};

use self::literal::{Literals, Term, string};
use self::method::{Method, Scope, Shared, extraction, respelled};
use super::message::{Hole, Message, Piece, Text, plain, recorded};
use super::{Files, Script};

pub(super) const RESOURCES: &str = "src/test/resources";
const SOURCES: &str = "src/test/java/api";
const BASE: &str = "Base";

macro_rules! support {
    ($($class:literal)*) => {
        [$(($class, include_str!(concat!("../../../suite/src/test/java/api/support/", $class, ".java")))),*]
    };
}

const SUPPORT: [(&str, &str); 8] =
    support!("ApiTest" "KnownFault" "Links" "NeedsTapfuzz" "Settings" "Tapfuzz" "Text" "Wire");

/// What a class may import from, with the names. A name is followed by `(` if it is a method's.
const IMPORTS: [(&str, &str); 8] = [
    (
        "static api.support.Links",
        "cookie decoded field header lastSegment locatedId orElse pageValue redirectParameter",
    ),
    (
        "static api.support.Text",
        "asNumber bytes hex inForm inJson inUrl inXml json path randomCapitals randomDigits \
         randomLetters resource resourceBytes",
    ),
    (
        "static org.hamcrest.Matchers",
        "containsString equalTo lessThan not",
    ),
    (
        "static org.junit.jupiter.api.Assertions",
        "assertThrows fail",
    ),
    ("api.support", "ApiTest KnownFault NeedsTapfuzz"),
    ("io.restassured.response", "Response"),
    ("io.restassured.specification", "RequestSpecification"),
    (
        "org.junit.jupiter.api",
        "BeforeEach Disabled DisplayName Test",
    ),
];

/// `login` has a message for each of `login_calls`.
pub(super) fn project(scripts: &[Script], login: &[Message], login_calls: &[Call]) -> Files {
    let mut files = Files::new();
    // A newer compiler may know more to warn of, and that must not stop the user's tests.
    let pom = include_str!("../../../suite/pom.xml").split_inclusive('\n');
    let pom: String = pom.filter(|line| !line.contains("-Werror")).collect();
    files.insert("pom.xml".into(), pom.into());
    files.insert(".gitignore".into(), "target/\n".into());
    for (class, text) in SUPPORT {
        files.insert(format!("{SOURCES}/support/{class}.java"), text.into());
    }
    let mut shared = Shared {
        headers: usual_headers(scripts),
        ..Shared::default()
    };
    for class in scripts.chunk_by(|a, b| a.names.class == b.names.class) {
        let tests = class
            .iter()
            .map(|script| test(script, &mut files, &mut shared));
        let (name, tests) = (&class[0].names.class, tests.collect::<Vec<_>>());
        let text = source(&format!("class {name} extends {BASE}"), &tests);
        files.insert(format!("{SOURCES}/{name}.java"), text.into());
    }
    let starter = starter(&mut files, &mut shared);
    let mut members = log_in(login, login_calls, &mut files, &shared.session);
    members.extend(starter);
    let head =
        format!("/** What the tests of this API share. */\nabstract class {BASE} extends ApiTest");
    files.insert(
        format!("{SOURCES}/{BASE}.java"),
        source(&head, &members).into(),
    );
    files
}

/// Those that most requests have, and that draw on no call of a test.
fn usual_headers(scripts: &[Script]) -> Vec<(String, Text)> {
    let messages = || {
        scripts
            .iter()
            .flat_map(|s| &s.steps)
            .map(|step| &step.message)
    };
    let is_general = |piece: &Piece| match piece {
        Piece::Hole(Hole::Link(_, source)) => *source == Source::Login,
        _ => true,
    };
    let mut counts: Vec<(&(String, Text), usize)> = Vec::new();
    for header in messages().flat_map(|message| &message.headers) {
        match counts.iter_mut().find(|(known, _)| *known == header) {
            Some((_, count)) => *count += 1,
            None => counts.push((header, 1)),
        }
    }
    let all = messages().count();
    counts.retain(|((name, value), count)| {
        // A request that lacks one of them has to spell out the others too.
        let share = if plain(value).is_some() { 80 } else { 50 };
        100 * count > share * all && name != "Content-Type" && value.iter().all(is_general)
    });
    counts
        .into_iter()
        .map(|(header, _)| header.clone())
        .collect()
}

fn starter(files: &mut Files, shared: &mut Shared) -> Option<String> {
    let (name, headers) = (shared.starter(), shared.headers.clone());
    let mut method = Method::new(Literals::new(files, format!("{BASE}/headers")), shared);
    let mut chain = vec!["given()".to_owned()];
    chain.extend(headers.iter().map(|header| method.header(header)));
    method.statement("return ", &chain);
    let body = indented(&method.code);
    (!headers.is_empty()).then(|| format!("RequestSpecification {name} {{\n{body}}}\n"))
}

fn indented(code: &str) -> String {
    let line = |line: &str| match line {
        "" => "\n".to_owned(),
        _ => format!("  {line}\n"),
    };
    code.split_terminator('\n').map(line).collect()
}

fn source(head: &str, members: &[String]) -> String {
    let class = format!("{head} {{\n{}}}\n", indented(&members.join("\n")));
    let words = regex::Regex::new(r#"(?s)""".*?"""|"(?:[^"\\]|\\.)*"|//[^\n]*|\.?\w+\(?"#);
    let words = words.expect("the pattern is valid");
    let used: std::collections::HashSet<_> = words.find_iter(&class).map(|w| w.as_str()).collect();
    let (mut statics, mut others) = (String::new(), String::new());
    for (from, names) in IMPORTS {
        let is_static = from.starts_with("static");
        for name in names.split_whitespace() {
            if used.contains(&*format!("{name}(")) || (!is_static && used.contains(name)) {
                let imports = if is_static { &mut statics } else { &mut others };
                let _ = writeln!(imports, "import {from}.{name};");
            }
        }
    }
    let parts = ["package api;\n", &statics, &others, &class];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("\n")
}

fn test(script: &Script, files: &mut Files, shared: &mut Shared) -> String {
    let names = &script.names;
    let literals = Literals::new(files, format!("{}/{}", names.class, names.method));
    let mut method = Method::new(literals, shared);
    method.declare(script.unique);
    method.steps(&script.steps);
    let mut text = format!("@Test\n@DisplayName({})\n", string(&names.title));
    if let Some(fault) = &script.fault {
        let mark = if fault.is_disabled {
            "Disabled"
        } else {
            "KnownFault"
        };
        let _ = writeln!(text, "@{mark}({})", string(&fault.title));
    }
    if let Some(need) = script.need {
        let _ = writeln!(text, "@NeedsTapfuzz({})", string(wording(need)));
    }
    format!(
        "{text}void {}() {{\n{}}}\n",
        names.method,
        indented(&method.code)
    )
}

pub(super) fn wording(need: Need) -> &'static str {
    match need {
        Need::Rows => "rows in the database",
        Need::Replies => "the replies of third parties",
        Need::Restore => "a restored database",
    }
}

/// What logs in before each test, with a method for each value of the `session`.
fn log_in(messages: &[Message], calls: &[Call], files: &mut Files, session: &Scope) -> Vec<String> {
    if messages.is_empty() {
        return Vec::new();
    }
    let literals = Literals::new(files, format!("{BASE}/login"));
    let mut unused = Shared::default();
    let mut method = Method::new(literals, &mut unused);
    let mut fields = String::new();
    for (index, message) in messages.iter().enumerate() {
        let mut chain = method.request(message, "");
        let name = match messages.len() - index {
            1 => "login".to_owned(),
            _ => format!("step{}", index + 1),
        };
        // An earlier step may be a sign-up, which is refused the second time.
        if index + 1 == messages.len() {
            let checks = [
                ".then()",
                ".statusCode(lessThan(400))",
                ".extract().response()",
            ];
            chain.extend(checks.map(String::from));
        }
        method.statement(&format!("{name} = "), &chain);
        let _ = writeln!(fields, "private Response {name};");
        method.replies.push(Some(name));
    }
    let body = indented(&method.code);
    let mut members = vec![fields, format!("@BeforeEach\nvoid logIn() {{\n{body}}}\n")];
    for (link, name) in &session.values {
        let index = calls.iter().rposition(|call| call.id == link.call);
        let reply = index.and_then(|index| method.replies[index].clone());
        let mut code = extraction(link, &reply.unwrap_or_default());
        if Part::of(&link.place) == Some(Part::Cookie) {
            code = format!("latestCookie({}, {code})", string(link.place.name()));
        }
        let fallback = method.literals.any(&[Term::Bytes(recorded(link).into())]);
        let code = format!("orElse(() -> {}, {fallback})", respelled(link, code));
        members.push(format!("String {name}() {{\n  return {code};\n}}\n"));
    }
    members
}
