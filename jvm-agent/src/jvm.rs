//! One JVM whose agent has connected. The other end of the socket is `Link.java`.

use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail};

use crate::feedback::{Feedback, Thrown};
use crate::journal::{Catalog, Journal};
use crate::link::{Link, Texts, piece, pieces};
use crate::records;
use crate::shared::{Bookmark, IDLE, RECORD_SIZE, START_UP, Shared};

/// How long a handler may run on after its reply and still count for its call.
const HANDLER_WAIT: Duration = Duration::from_millis(250);
/// `Runaway.java` gives a handler a second.
const STOP_WAIT: Duration = Duration::from_secs(3);
/// Nearly all handlers end within this. After it we stop competing with them for the CPU.
const YIELDING: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(200);
const ANSWER_WAIT: Duration = Duration::from_secs(2);
const ROUTES_WAIT: Duration = Duration::from_secs(60);
/// An agent that listens may be on another machine, and in a JVM that pauses.
const MIRROR_WAIT: Duration = Duration::from_secs(20);
/// See `Porter.java`.
const PROTOCOL: &str = "1";
const THROWN: u8 = 1;
const ROUTES: u8 = 2;
const MIRROR: u8 = 3;
const ENTITIES: u8 = 9;
const DATABASES: u8 = 6;

pub struct Jvm {
    link: Link,
    shared: Shared,
    pub journal: Journal,
    /// The number of the latest call, and whether it is still in flight.
    call: u64,
    in_flight: bool,
    /// The call whose question went unanswered. No more is asked until that answer has come.
    overdue: Option<u64>,
    sight: Sight,
}

/// How we get at the shared file.
#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Mapped,
    /// Its parts come over the link.
    Mirrored,
    /// They have stopped coming.
    Lost,
}

impl Jvm {
    /// Reads an agent's greeting. None for a peer that does not know the token.
    pub fn greet(socket: TcpStream, token: &str, directory: &Path) -> Result<Option<Jvm>> {
        let mut link = Link::new(socket);
        let greeting = link.receive(ANSWER_WAIT).unwrap_or_default();
        let [Some(given), Some(file)] = &greeting[..] else {
            return Ok(None);
        };
        if given != token {
            return Ok(None);
        }
        let path = directory.join(file);
        let shared = Shared::open(&path)
            .with_context(|| format!("cannot map the agent's file {}", path.display()))?;
        // The mappings keep it alive, and its space is freed with the last of them.
        fs::remove_file(&path).ok();
        Ok(Some(Jvm::new(link, shared, Sight::Mapped)))
    }

    /// Greets an agent that listens.
    pub fn dial(socket: TcpStream, token: &str, resets: bool) -> Result<Jvm> {
        let mut link = Link::new(socket);
        let hello = [PROTOCOL, token, &resets.to_string()].map(piece).concat();
        let greeting = link
            .send(&[&hello])
            .and_then(|()| link.receive(MIRROR_WAIT));
        let latest_call = match &greeting.unwrap_or_default()[..] {
            [Some(refusal)] => bail!("{}", refusal.replace(char::is_control, " ")),
            [None, Some(call)] => call.parse::<u32>().ok(),
            _ => None,
        };
        let mut jvm = Jvm::new(link, Shared::mirror()?, Sight::Mirrored);
        jvm.call =
            (latest_call.map(u64::from)).context("what answers there is no agent of ours")?;
        // What an earlier run has left in the file is not the app's start-up.
        jvm.in_flight = jvm.call == START_UP;
        jvm.reflect(Duration::ZERO, IDLE);
        Ok(jvm)
    }

    fn new(link: Link, shared: Shared, sight: Sight) -> Jvm {
        Jvm {
            link,
            shared,
            journal: Journal::default(),
            call: START_UP,
            in_flight: true,
            overdue: None,
            sight,
        }
    }

    pub fn is_alive(&mut self) -> bool {
        !self.is_lost() && self.link.is_open()
    }

    pub fn is_lost(&self) -> bool {
        self.sight == Sight::Lost
    }

    pub fn catch_up(&mut self) {
        self.journal.catch_up(&self.shared);
    }

    /// How likely it is that this JVM serves the port, where a proxy may stand in between. None
    /// for one that serves nothing.
    pub fn claim_to(&self, port: u16) -> Option<impl Ord + use<>> {
        let ports = &self.journal.ports;
        let has_served = self.shared.has_served();
        (has_served || !ports.is_empty()).then(|| (ports.contains(&port.into()), has_served))
    }

    pub fn begin(&mut self) {
        self.call += 1;
        self.in_flight = true;
        match self.sight {
            Sight::Mapped => self.shared.set_call(self.call),
            _ => self.reflect(Duration::ZERO, self.call),
        }
    }

    pub fn bookmark(&self) -> Bookmark {
        self.shared.bookmark(self.call)
    }

    pub fn end(&mut self, catalog: &mut Catalog) -> Feedback {
        if !std::mem::take(&mut self.in_flight) {
            return Feedback::default();
        }
        self.finish(HANDLER_WAIT);
        // Records first: a target is in the journal before any record of it is written.
        let records = self.shared.records(self.call);
        self.catch_up();
        self.journal.enter_targets(catalog);
        records::feedback(&records, &self.journal, &self.shared)
    }

    /// The hints of start-up so far, in the order in which they came. Start-up goes on.
    pub fn start_up_hints(&mut self, catalog: &mut Catalog) -> Feedback {
        let records = self.shared.records(START_UP);
        self.catch_up();
        self.journal.enter_targets(catalog);
        let mut all = Feedback::default();
        for (position, record) in records.chunks(RECORD_SIZE).enumerate() {
            let one = records::feedback(record, &self.journal, &self.shared);
            let read = one.reads.first().map(|_| (position, all.hints.len()));
            all.reads.extend(read);
            all.hints.extend(one.hints);
        }
        all
    }

    pub fn thrown(&mut self) -> Option<Thrown> {
        self.catch_up();
        if let Some(last_words) = &self.journal.last_words {
            return Some(last_words.clone());
        }
        let mut texts = self.ask(THROWN, ANSWER_WAIT)?;
        Some(Thrown {
            class: texts.next()??,
            message: texts.next()?,
            frame: texts.next()?,
        })
    }

    pub fn stops_handler(&mut self) -> bool {
        // On a server whose requests are not counted, nothing is known of the handler.
        self.shared.is_busy(self.call) && self.finish(STOP_WAIT)
    }

    pub fn entities(&mut self) -> Option<String> {
        self.ask(ENTITIES, ROUTES_WAIT)?.next()?
    }

    pub fn routes(&mut self) -> Option<String> {
        self.ask(ROUTES, ROUTES_WAIT)?.next()?
    }

    pub fn ask_databases(&mut self, json: &str, wait: Duration) -> Option<String> {
        // Its answer must not be lost for the sake of an earlier one that is late.
        if let Some(call) = self.overdue {
            self.answer_for(call, wait)?;
        }
        let question: [&[u8]; 3] = [&[DATABASES], &self.call.to_be_bytes(), &piece(json)];
        self.link.send(&question).ok()?;
        self.overdue = Some(self.call);
        let answer = self.answer_for(self.call, wait)?.pop()?;
        // The count of writes may have moved.
        if self.sight == Sight::Mirrored && !self.in_flight {
            self.reflect(Duration::ZERO, IDLE);
        }
        answer
    }

    pub fn database_writes(&self) -> usize {
        self.shared.database_writes()
    }

    fn ask(
        &mut self,
        question: u8,
        wait: Duration,
    ) -> Option<impl Iterator<Item = Option<String>> + use<>> {
        if let Some(call) = self.overdue {
            self.answer_for(call, Duration::ZERO)?;
        }
        let question: [&[u8]; 2] = [&[question], &self.call.to_be_bytes()];
        self.link.send(&question).ok()?;
        self.overdue = Some(self.call);
        Some(self.answer_for(self.call, wait)?.into_iter().skip(1))
    }

    fn answer_for(&mut self, call: u64, wait: Duration) -> Option<Texts> {
        let answer = self.link.receive(wait).ok()?;
        self.overdue = None;
        (answer.first()? == &Some(call.to_string())).then_some(answer)
    }

    /// Ends the call once its handlers have ended, and tells if they did so in time.
    fn finish(&mut self, wait: Duration) -> bool {
        if self.sight == Sight::Mapped {
            self.await_handlers(wait);
            self.shared.set_call(IDLE);
        } else {
            self.reflect(wait, IDLE);
        }
        !self.shared.is_busy(self.call)
    }

    /// Only requests that began in this call are counted, so one that never ends is waited for once.
    fn await_handlers(&mut self, wait: Duration) {
        let start = Instant::now();
        while self.shared.is_busy(self.call) {
            match start.elapsed() {
                waited if waited < YIELDING => thread::yield_now(),
                waited if waited < wait && self.is_alive() => thread::sleep(NAP),
                _ => return,
            }
        }
    }

    /// Has the agent wait for the call's handlers and turn to `next`, and updates our copy.
    fn reflect(&mut self, wait: Duration, next: u64) {
        if self.is_lost() || self.ask_for_copy(wait, next).is_none() {
            self.sight = Sight::Lost;
        }
    }

    fn ask_for_copy(&mut self, wait: Duration, next: u64) -> Option<()> {
        if let Some(call) = self.overdue {
            self.answer_for(call, MIRROR_WAIT)?;
        }
        let from = self.shared.journal_length();
        let question: [&[u8]; 5] = [
            &[MIRROR],
            &self.call.to_be_bytes(),
            &u32::try_from(wait.as_millis()).ok()?.to_be_bytes(),
            &next.to_be_bytes(),
            &u32::try_from(from).ok()?.to_be_bytes(),
        ];
        self.link.send(&question).ok()?;
        let frame = self.link.frame(wait + MIRROR_WAIT).ok()?;
        let [header, records, texts, journal] = pieces(&frame)?.try_into().ok()?;
        self.shared
            .reflect([header?, records?, texts?], from, journal?)
    }
}
