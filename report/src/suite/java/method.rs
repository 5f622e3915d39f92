//! The statements of one test, or of the login.

use std::collections::HashSet;
use std::fmt::Write;

use percent_encoding::percent_decode;
use tapfuzz_infer::noun;
use tapfuzz_search::suite::{Alphabet, Source, Unique};
use tapfuzz_traffic::{Content, Link, Place, Spelling, Step as Turn, Value};

use super::literal::{Literals, Term, string};
use crate::suite::message::{Hole, Message, Piece, plain, recorded};
use crate::suite::names::{lower_camel, nouns, segments};
use crate::suite::{Expected, Step};

/// Further parameters are written as one text, since the size of a method is limited.
const MOST_PARAMETERS: usize = 24;
const LONGEST_TEMPLATE: usize = 300;
const VERBS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// The words of Java and of Groovy, in which REST Assured reads a path into a body.
const KEYWORDS: &str = "abstract as assert boolean break byte case catch char class const continue \
    def default do double else enum extends false final finally float for goto if implements import \
    in instanceof int interface long native new null package private protected public return short \
    static strictfp super switch synchronized this threadsafe throw throws trait transient true try \
    var void volatile while yield";
/// Names that mean something else in such a path, however they are written.
const MAGIC: [&str; 3] = ["class", "properties", "empty"];

/// Where a value stands, which tells how it has to be encoded.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Plain,
    Url,
    Form,
    Json,
    Xml,
}

/// Names for variables or methods, each with the expression that it stands for.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    pub values: Vec<(Link, String)>,
}

/// What the base class gives all tests.
#[derive(Default)]
pub(super) struct Shared {
    /// What they take from the login.
    pub session: Scope,
    /// The headers that most requests have.
    pub headers: Vec<(String, Vec<Piece>)>,
}

pub(super) struct Method<'a> {
    pub literals: Literals<'a>,
    pub shared: &'a mut Shared,
    locals: Scope,
    /// The variable of each reply that a later call draws on.
    pub replies: Vec<Option<String>>,
    unique: Vec<String>,
    pub code: String,
}

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split_whitespace().any(|word| word == name)
}

impl Shared {
    /// The method that gives a request with those headers.
    pub fn starter(&self) -> &'static str {
        match self.headers.iter().all(|(_, value)| plain(value).is_some()) {
            true => "givenUsualHeaders()",
            false => "givenUser()",
        }
    }
}

impl Scope {
    fn take(&mut self, wish: String) -> String {
        let numbered = (2..).map(|number| format!("{wish}{number}"));
        let mut names = [wish.clone()].into_iter().chain(numbered);
        let name = names.find(|name| !is_keyword(name) && self.taken.insert(name.clone()));
        name.unwrap_or_default()
    }

    fn find(&self, link: &Link) -> Option<String> {
        let is_same = |own: &Link| {
            (own.call, &own.place, own.spelling) == (link.call, &link.place, link.spelling)
        };
        let found = self.values.iter().find(|(own, _)| is_same(own));
        found.map(|(_, name)| name.clone())
    }

    fn add(&mut self, link: &Link, wish: String) -> String {
        let name = self.take(wish);
        self.values.push((link.clone(), name.clone()));
        name
    }
}

/// What a link takes from the reply in this variable, before it is respelled.
pub(super) fn extraction(link: &Link, reply: &str) -> String {
    let way = link.place.0.iter().skip(1).map(|turn| match turn {
        Turn::Key(name) => format!(", {}", string(name)),
        Turn::Index(index) => format!(", {index}"),
    });
    let function = match link.place.keys().next().unwrap_or_default() {
        "header" => "header",
        "cookie" => "cookie",
        "location" => "locatedId",
        "redirect" => "redirectParameter",
        "page" => "pageValue",
        _ => "field",
    };
    format!("{function}({reply}{})", way.collect::<String>())
}

pub(super) fn respelled(link: &Link, code: String) -> String {
    match link.spelling {
        Spelling::Same => code,
        Spelling::Decoded => format!("decoded({code})"),
        Spelling::Encoded => format!("inUrl({code})"),
        Spelling::Tail => format!("lastSegment({code})"),
    }
}

/// As in `order`, for the reply to `POST /orders`.
fn thing(operation: &str) -> String {
    let name = operation.splitn(3, ' ').nth(2).map(str::to_owned);
    let name = name.or_else(|| nouns(operation).pop().map(noun));
    lower_camel(&name.unwrap_or_default(), "reply")
}

fn indented(code: &str, indent: &str) -> String {
    code.replace('\n', &format!("\n{indent}"))
}

impl<'a> Method<'a> {
    pub fn new(literals: Literals<'a>, shared: &'a mut Shared) -> Method<'a> {
        Method {
            literals,
            shared,
            locals: Scope::default(),
            replies: Vec::new(),
            unique: Vec::new(),
            code: String::new(),
        }
    }

    pub fn declare(&mut self, unique: &[Unique]) {
        for Unique {
            head,
            alphabet,
            tail,
            ..
        } in unique
        {
            let function = match alphabet {
                Alphabet::Letters => "randomLetters",
                Alphabet::Capitals => "randomCapitals",
                Alphabet::Digits => "randomDigits",
            };
            let terms = [
                Term::Bytes(head.as_bytes().into()),
                Term::Code(format!("{function}({})", Unique::LENGTH)),
                Term::Bytes(tail.as_bytes().into()),
            ];
            let name = self.locals.take("unique".into());
            let _ = writeln!(self.code, "String {name} = {};", self.literals.any(&terms));
            self.unique.push(name);
        }
    }

    pub fn steps(&mut self, steps: &[Step]) {
        for (index, step) in steps.iter().enumerate() {
            let later = steps[index + 1..].iter().flat_map(|s| s.message.holes());
            let is_source = { later }.any(|hole| {
                matches!(hole, Hole::Link(_, Source::Reply(i) | Source::ReplyOrRecorded(i)) if *i == index)
            });
            let mut chain = self.request(&step.message, &step.operation);
            let is_compared =
                matches!(&step.expected, Expected::Change(_, fields) if !fields.is_empty());
            let name = (is_source || is_compared).then(|| self.locals.take(thing(&step.operation)));
            let checks = match &step.expected {
                Expected::Change(status, _) if !is_compared => {
                    vec![format!(".statusCode(not({status}))")]
                }
                Expected::Without(text) => {
                    vec![format!(".body(not(containsString({})))", string(text))]
                }
                Expected::Anything | Expected::Change(..) | Expected::Unstated(_) => Vec::new(),
                Expected::NoServerError => vec![".statusCode(lessThan(500))".into()],
                Expected::Reply(status, fields) => checks(*status, fields),
            };
            if !checks.is_empty() {
                chain.push(".then()".into());
                chain.extend(checks);
                chain.extend(name.as_ref().map(|_| ".extract().response()".into()));
            }
            let start = name.as_ref().map(|name| format!("Response {name} = "));
            self.statement(&start.unwrap_or_default(), &chain);
            if let (Expected::Change(status, fields), Some(name)) = (&step.expected, &name)
                && is_compared
            {
                self.code += "// This is the reply that showed the fault. Assert the right one in its place.\n";
                let mut chain = vec![format!("{name}.then()")];
                chain.extend(self::checks(*status, fields));
                let chain = indented(&chain.join("\n"), "    ");
                let _ = writeln!(
                    self.code,
                    "assertThrows(AssertionError.class, () -> {chain});"
                );
            }
            if let Expected::Unstated(evidence) = &step.expected {
                self.code += "// Assert the right reply in place of this. `tapfuzz replay` tells whether the fault is there.\n";
                let _ = writeln!(self.code, "fail({});", string(evidence));
            }
            self.replies.push(name);
            self.code.extend((index + 1 < steps.len()).then_some('\n'));
        }
    }

    pub fn statement(&mut self, start: &str, chain: &[String]) {
        let _ = writeln!(self.code, "{start}{};", indented(&chain.join("\n"), "    "));
    }

    /// Writes what has to come before a request, and gives the calls that make it.
    pub fn request(&mut self, message: &Message, operation: &str) -> Vec<String> {
        for (function, text) in [("rows", &message.rows), ("replies", &message.replies)] {
            if let Some(text) = text {
                let terms = self.terms(text, Context::Json);
                let json = self.literals.json(&terms);
                let json = json.unwrap_or_else(|| self.literals.any(&terms));
                let _ = writeln!(self.code, "{function}({json});");
            }
        }
        let usual = self.shared.headers.clone();
        let has_usual = !usual.is_empty() && usual.iter().all(|one| message.headers.contains(one));
        let mut chain = vec![String::from(match () {
            _ if message.is_for_issuer => "givenIssuer()",
            _ if has_usual => self.shared.starter(),
            _ => "given()",
        })];
        for header in &message.headers {
            if !(has_usual && usual.contains(header)) {
                chain.push(self.header(header));
            }
        }
        let mut path = self.path(&message.segments, operation);
        let is_usual = |(name, _): &(Vec<Piece>, _)| !name.is_empty();
        if message.query.len() <= MOST_PARAMETERS && message.query.iter().all(is_usual) {
            for (name, value) in &message.query {
                let (name, value) = (self.in_query(name), self.in_query(value));
                chain.push(format!(".queryParam({name}, {value})"));
            }
        } else {
            let mut query = Vec::new();
            for (name, value) in &message.query {
                let sign = |sign: &str| vec![Piece::Bytes(sign.into())];
                let first = sign(if query.is_empty() { "?" } else { "&" });
                query.extend([first, name.clone(), sign("="), value.clone()].concat());
            }
            path = format!("{path} + {}", self.expression(&query, Context::Url));
        }
        if !message.body.is_empty() {
            chain.push(format!(".body({})", self.body(message)));
        }
        chain.push(match VERBS.contains(&&*message.method) {
            true => format!(".{}({path})", message.method.to_ascii_lowercase()),
            false => format!(".request({}, {path})", string(&message.method)),
        });
        chain
    }

    pub fn header(&mut self, (name, value): &(String, Vec<Piece>)) -> String {
        let value = self.expression(value, Context::Plain);
        format!(".header({}, {value})", string(name))
    }

    fn body(&mut self, message: &Message) -> String {
        let context = match message.content {
            Some(Content::Json) => Context::Json,
            Some(Content::Form) => Context::Form,
            Some(Content::Xml) => Context::Xml,
            _ => Context::Plain,
        };
        let terms = self.terms(&message.body, context);
        let json = (context == Context::Json).then(|| self.literals.json(&terms));
        match json.flatten() {
            Some(block) => format!("json({block})"),
            None => self.literals.any(&terms),
        }
    }

    /// The value as it reads, and not as it is encoded.
    fn decoded(&mut self, text: &[Piece]) -> String {
        let decode = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => Piece::Bytes(percent_decode(bytes).collect()),
            hole => hole.clone(),
        };
        let text: Vec<_> = text.iter().map(decode).collect();
        self.expression(&text, Context::Plain)
    }

    fn in_query(&mut self, text: &[Piece]) -> String {
        match plain(text).is_some_and(|text| !text.contains('%')) {
            true => self.decoded(text),
            false => format!("inUrl({})", self.decoded(text)),
        }
    }

    fn path(&mut self, all: &[Vec<Piece>], operation: &str) -> String {
        // The target's own path may have come before the operation's.
        let mut names = segments(operation);
        let names = std::iter::repeat_with(|| names.pop()).take(all.len());
        let mut names: Vec<_> = names.collect();
        let (mut template, mut values) = (String::new(), String::new());
        for segment in all {
            let name = names.pop().flatten().and_then(|name| name.split_once('{'));
            let name = name.and_then(|(_, rest)| Some(rest.split_once('}')?.0));
            let is_short = |text: &&str| template.len() + text.len() <= LONGEST_TEMPLATE;
            // What the path had before a value was put in may hold more than a value can.
            let is_literal =
                |text: &&str| !text.contains('%') || text.contains([';', '+', '*', '!', '\'', '&']);
            match plain(segment).filter(is_short).filter(is_literal) {
                Some(text) => template += &format!("/{text}"),
                None => {
                    template += &format!("/{{{}}}", lower_camel(name.unwrap_or_default(), "value"));
                    values += &format!(", {}", self.decoded(segment));
                }
            }
        }
        match values.is_empty() {
            true => string(&template),
            false => format!("path({}{values})", string(&template)),
        }
    }

    fn expression(&mut self, text: &[Piece], context: Context) -> String {
        let terms = self.terms(text, context);
        self.literals.any(&terms)
    }

    fn terms(&mut self, text: &[Piece], context: Context) -> Vec<Term> {
        let mut terms = Vec::new();
        for piece in text {
            match (piece, terms.last_mut()) {
                (Piece::Bytes(bytes), Some(Term::Bytes(before))) => before.extend(bytes),
                (Piece::Bytes(bytes), _) => terms.push(Term::Bytes(bytes.clone())),
                (Piece::Hole(hole), _) => {
                    let value = self.value(hole);
                    let is_bare =
                        |link: &Link| matches!(link.recorded, Value::Number(_) | Value::Bool(_));
                    terms.push(Term::Code(match (context, hole) {
                        (Context::Plain, _) => value,
                        (Context::Url, _) => format!("inUrl({value})"),
                        (Context::Form, _) => format!("inForm({value})"),
                        (Context::Xml, _) => format!("inXml({value})"),
                        (Context::Json, Hole::Link(link, _)) if is_bare(link) => {
                            format!("asNumber({value})")
                        }
                        (Context::Json, _) => format!("inJson({value})"),
                    }));
                }
            }
        }
        terms
    }

    /// An expression for a hole. What comes from a reply gets a variable first.
    fn value(&mut self, hole: &Hole) -> String {
        let (link, source) = match hole {
            Hole::Credential(name) => return format!("credential({})", string(name)),
            Hole::Link(link, source) => (link, *source),
        };
        let field = match link.place.name() {
            "location" | "href" if link.spelling == Spelling::Tail => "id",
            "location" if link.place.0.len() == 1 => "id",
            "body" if link.place.keys().count() == 1 => "value",
            name => name,
        };
        let index = match source {
            Source::Unique(index) => return self.unique[index].clone(),
            Source::Login => {
                let known = self.shared.session.find(link);
                let wish = || lower_camel(&format!("session {field}"), "");
                return known.unwrap_or_else(|| self.shared.session.add(link, wish())) + "()";
            }
            Source::Reply(index) | Source::ReplyOrRecorded(index) => index,
        };
        // Two calls of a test may have one id, so the variable goes by the position.
        let key = Link {
            call: index as u32,
            ..link.clone()
        };
        if let Some(name) = self.locals.find(&key) {
            return name;
        }
        let reply = self.replies[index].clone().unwrap_or_default();
        let mut code = extraction(link, &reply);
        // An issuer that no longer asks for consent gives its code in an earlier step.
        if link.place.keys().next() == Some("redirect") && source != Source::Reply(index) {
            let all = self.replies.iter().rev().flatten();
            let others: String = all
                .filter(|other| **other != reply)
                .map(|other| format!(", {other}"))
                .collect();
            code.insert_str(code.len() - 1, &others);
        }
        code = respelled(link, code);
        if let Source::ReplyOrRecorded(_) = source {
            let recorded = self.literals.any(&[Term::Bytes(recorded(link).into())]);
            code = format!("orElse(() -> {code}, {recorded})");
        }
        let wish = match field
            .to_ascii_lowercase()
            .starts_with(&reply.to_ascii_lowercase())
        {
            true => lower_camel(field, "value"),
            false => lower_camel(&format!("{reply} {field}"), "value"),
        };
        let name = self.locals.add(&key, wish);
        let _ = writeln!(self.code, "String {name} = {code};");
        name
    }
}

fn checks(status: u16, fields: &[(Place, Value)]) -> Vec<String> {
    let is_plain = |name: &str| !is_keyword(name) && !MAGIC.contains(&name);
    let fields = fields
        .iter()
        .filter(|(place, _)| place.keys().all(is_plain));
    let fields = fields.map(|(place, value)| {
        let literal = match value {
            Value::String(text) => string(text),
            _ => value.to_json(),
        };
        format!(".body({}, equalTo({literal}))", string(&place.to_string()))
    });
    let status = format!(".statusCode({status})");
    [status].into_iter().chain(fields).collect()
}
