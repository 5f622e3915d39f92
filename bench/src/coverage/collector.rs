//! The server that JaCoCo's agents connect to in `tcpclient` mode. It asks each for its data
//! several times a second, so a JVM that is killed loses only its last moment.
//!
//! The socket and an `.exec` file share one format: a row of blocks that each start with a tag.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const PERIOD: Duration = Duration::from_millis(250);

const HEADER: u8 = 0x01;
const SESSION: u8 = 0x10;
const CLASS: u8 = 0x11;
const DONE: u8 = 0x20;
/// The header's tag, the magic number and the format's version.
const GREETING: [u8; 5] = [HEADER, 0xc0, 0xc0, 0x10, 0x07];
/// Dump, but do not reset: that would lose what ran between the two.
const DUMP: [u8; 3] = [0x40, 1, 0];

/// The bits of each class's probes, keyed by the start of its block: id, name and probe count.
#[derive(Default)]
struct Probes(BTreeMap<Vec<u8>, Vec<u8>>);

/// The classes that changed in each dump, and when it came.
#[derive(Default)]
pub struct History(Vec<(Instant, Probes)>);

pub struct Collector {
    port: u16,
    stop: mpsc::Sender<()>,
    server: JoinHandle<Result<History>>,
}

impl Collector {
    pub fn start() -> Result<Collector> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (stop, stopped) = mpsc::channel();
        Ok(Collector {
            port: listener.local_addr()?.port(),
            stop,
            server: thread::spawn(move || serve(&listener, &stopped)),
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// What all JVMs covered. Call it once they have ended.
    pub fn finish(self) -> Result<History> {
        drop(self.stop);
        let history = self.server.join().expect("the collector does not panic")?;
        ensure!(
            !history.0.is_empty(),
            "JaCoCo saw none of the app's classes run; check --classes and the command"
        );
        Ok(history)
    }
}

fn serve(listener: &TcpListener, stopped: &mpsc::Receiver<()>) -> Result<History> {
    let mut agents: Vec<(TcpStream, JoinHandle<History>)> = Vec::new();
    // Writes fail once a JVM has gone, which its reader notices too.
    loop {
        let last_round = stopped.recv_timeout(PERIOD) != Err(RecvTimeoutError::Timeout);
        while let Ok((mut socket, _)) = listener.accept() {
            socket.set_nonblocking(false)?;
            let _ = socket.write_all(&GREETING);
            let input = BufReader::new(socket.try_clone()?);
            agents.push((socket, thread::spawn(|| History::read(input))));
        }
        if last_round {
            break;
        }
        for (socket, _) in &mut agents {
            let _ = socket.write_all(&DUMP);
        }
    }
    let mut all = History::default();
    for (socket, reader) in agents {
        // What has arrived is still read.
        let _ = socket.shutdown(std::net::Shutdown::Read);
        all.0
            .extend(reader.join().expect("a reader does not panic").0);
    }
    Ok(all)
}

impl History {
    /// All the whole dumps of a stream. The last may be cut short by a kill, or be garbled, since
    /// the dump at exit does not wait for the last byte of one that we asked for.
    fn read(mut input: impl Read) -> History {
        let (mut history, mut all) = (History::default(), Probes::default());
        while let Ok(mut dump) = Probes::read_dump(&mut input) {
            dump.0.retain(|class, bits| all.0.get(class) != Some(bits));
            all.add(&dump);
            let change = (!dump.0.is_empty()).then(|| (Instant::now(), dump));
            history.0.extend(change);
        }
        history
    }

    /// An `.exec` file of what had been covered by `moment`.
    pub fn until(&self, moment: Instant) -> Vec<u8> {
        let mut all = Probes::default();
        let dumps = self.0.iter().filter(|(when, _)| *when <= moment);
        dumps.for_each(|(_, dump)| all.add(dump));
        let mut file = GREETING.to_vec();
        for (class, bits) in all.0 {
            file.extend([vec![CLASS], class, bits].concat());
        }
        file
    }
}

impl Probes {
    fn read_dump(input: &mut impl Read) -> io::Result<Probes> {
        let mut dump = Probes::default();
        loop {
            match bytes(input, 1)?[0] {
                HEADER => drop(bytes(input, GREETING.len() - 1)?),
                SESSION => drop((text(input)?, bytes(input, 16)?)),
                CLASS => dump.0.extend([class(input)?]),
                DONE => return Ok(dump),
                _ => return Err(io::ErrorKind::InvalidData.into()),
            }
        }
    }

    fn add(&mut self, other: &Probes) {
        for (class, bits) in &other.0 {
            let known = self
                .0
                .entry(class.clone())
                .or_insert_with(|| vec![0; bits.len()]);
            known
                .iter_mut()
                .zip(bits)
                .for_each(|(old, new)| *old |= new);
        }
    }
}

/// The key and the bits of a class. Its count of probes takes seven bits a byte, lowest first.
fn class(input: &mut impl Read) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut key = [bytes(input, 8)?, text(input)?].concat();
    let mut count = 0;
    for shift in (0..28).step_by(7) {
        let byte = bytes(input, 1)?[0];
        key.push(byte);
        count |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Ok((key, bytes(input, count.div_ceil(8))?))
}

fn bytes(input: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// A string, with the two bytes of its length.
fn text(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = bytes(input, 2)?;
    let text = bytes(input, u16::from_be_bytes([length[0], length[1]]).into())?;
    Ok([length, text].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dumps_add_up_and_one_cut_short_is_left_out() {
        // 130 probes take two bytes to count and 17 to hold.
        let class = [&[7; 8][..], &[0, 1, b'A', 0x82, 0x01]].concat();
        let block = |bits| [&[CLASS][..], &class, &[bits; 17]].concat();
        let session = [&[SESSION, 0, 1, b's'][..], &[0; 16]].concat();
        let stream = [
            GREETING.to_vec(),
            session,
            block(0b001),
            vec![DONE],
            block(0b010),
            vec![DONE],
            block(0b100),
            block(0b100),
        ]
        .concat();
        let history = History::read(&stream[..stream.len() - 1]);
        let file = |bits| [GREETING.to_vec(), block(bits)].concat();
        assert_eq!(history.until(Instant::now()), file(0b011));
        let before = history.0[0].0 - PERIOD;
        assert_eq!(history.until(before), GREETING);
    }
}
