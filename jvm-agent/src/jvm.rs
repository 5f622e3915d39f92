//! One JVM whose agent has connected. The other end of the socket is `Link.java`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::feedback::{Feedback, Thrown};
use crate::journal::{Catalog, Journal};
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
const LARGEST_FRAME: usize = 64 << 20;
const THROWN: u8 = 1;
const ROUTES: u8 = 2;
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
}

impl Jvm {
    /// Reads an agent's greeting. None for a peer that does not know the token.
    pub fn greet(socket: TcpStream, token: &str, directory: &Path) -> Result<Option<Jvm>> {
        socket.set_nodelay(true).ok();
        let mut link = Link {
            socket,
            received: Vec::new(),
        };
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
        Ok(Some(Jvm {
            link,
            shared,
            journal: Journal::default(),
            call: START_UP,
            in_flight: true,
            overdue: None,
        }))
    }

    pub fn is_alive(&mut self) -> bool {
        match self.link.fill(Duration::ZERO) {
            Ok(()) => true,
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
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
        self.shared.set_call(self.call);
    }

    pub fn bookmark(&self) -> Bookmark {
        self.shared.bookmark(self.call)
    }

    pub fn end(&mut self, catalog: &mut Catalog) -> Feedback {
        if !std::mem::take(&mut self.in_flight) {
            return Feedback::default();
        }
        self.await_handlers(HANDLER_WAIT);
        self.shared.set_call(IDLE);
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
        self.shared.is_busy(self.call) && self.await_handlers(STOP_WAIT)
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
        let length = u32::try_from(json.len()).ok()?.to_be_bytes();
        let question = [
            &[DATABASES][..],
            &self.call.to_be_bytes(),
            &length,
            json.as_bytes(),
        ];
        self.link.socket.write_all(&question.concat()).ok()?;
        self.overdue = Some(self.call);
        self.answer_for(self.call, wait)?.pop()?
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
        let mut question = vec![question];
        question.extend(self.call.to_be_bytes());
        self.link.socket.write_all(&question).ok()?;
        self.overdue = Some(self.call);
        Some(self.answer_for(self.call, wait)?.into_iter().skip(1))
    }

    fn answer_for(&mut self, call: u64, wait: Duration) -> Option<Vec<Option<String>>> {
        let answer = self.link.receive(wait).ok()?;
        self.overdue = None;
        (answer.first()? == &Some(call.to_string())).then_some(answer)
    }

    /// Only requests that began in this call are counted, so one that never ends is waited for once.
    fn await_handlers(&mut self, wait: Duration) -> bool {
        let start = Instant::now();
        while self.shared.is_busy(self.call) {
            match start.elapsed() {
                waited if waited < YIELDING => thread::yield_now(),
                waited if waited < wait && self.is_alive() => thread::sleep(NAP),
                _ => return false,
            }
        }
        true
    }
}

struct Link {
    socket: TcpStream,
    received: Vec<u8>,
}

impl Link {
    /// The texts of the next frame. What has come of it is kept if the wait runs out.
    fn receive(&mut self, wait: Duration) -> io::Result<Vec<Option<String>>> {
        loop {
            if let Some((size, rest)) = self.received.split_first_chunk() {
                let size = u32::from_be_bytes(*size) as usize;
                if size > LARGEST_FRAME {
                    return Err(ErrorKind::InvalidData.into());
                }
                if let Some(frame) = rest.get(..size) {
                    let texts = texts(frame).ok_or(ErrorKind::InvalidData)?;
                    self.received.drain(..4 + size);
                    return Ok(texts);
                }
            }
            match self.fill(wait) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                other => other?,
            }
        }
    }

    fn fill(&mut self, wait: Duration) -> io::Result<()> {
        self.socket.set_nonblocking(wait.is_zero())?;
        if !wait.is_zero() {
            // macOS refuses this once the peer has gone, and then the read does not block.
            self.socket.set_read_timeout(Some(wait)).ok();
        }
        let mut buffer = [0; 4096];
        match self.socket.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => self.received.extend(&buffer[..count]),
        }
        Ok(())
    }
}

pub(crate) fn texts(mut frame: &[u8]) -> Option<Vec<Option<String>>> {
    let mut texts = Vec::new();
    while let Some((length, rest)) = frame.split_first_chunk() {
        frame = rest;
        texts.push(match usize::try_from(i32::from_be_bytes(*length)) {
            Ok(length) => Some(String::from_utf8_lossy(frame.split_off(..length)?).into_owned()),
            Err(_) => None,
        });
    }
    Some(texts)
}
