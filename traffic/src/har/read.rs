//! Streaming the entries of HAR files and archives.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::entry::to_exchange;
use super::lenient::Entry;
use super::payload::Loader;
use super::scan::{Scanner, Stop, cause, first_value};
use super::side_files::SideFiles;
use crate::{Exchange, HostFilter, Limits};

/// Past this many, one file's warnings about entries are only counted.
const MOST_WARNINGS: usize = 20;
const MOST_HOSTS_LISTED: usize = 50;

/// Gives each usable entry of a HAR file, plain or in a zip or gzip archive, in the file's order.
///
/// An entry that cannot be used gets a warning, as does a file that ends early or is damaged after
/// its first entry.
pub fn read(
    path: &Path,
    limits: &Limits,
    on_exchange: &mut dyn FnMut(Exchange),
    on_warning: &mut dyn FnMut(String),
) -> Result<()> {
    let mut reader = Reader {
        name: path.display().to_string(),
        limits,
        on_exchange,
        on_warning,
        entries: 0,
        warnings: 0,
    };
    let outcome = reader.file(path);
    if reader.warnings > MOST_WARNINGS {
        let more = reader.warnings - MOST_WARNINGS;
        (reader.on_warning)(format!("{}: {more} more warnings", path.display()));
    }
    outcome.with_context(|| format!("cannot read {}", reader.name))
}

/// Reads each file in turn, and gives the exchanges that `hosts` picks. It is an error if there is
/// none at all.
pub fn read_all(
    paths: &[PathBuf],
    hosts: &HostFilter,
    limits: &Limits,
    on_exchange: &mut dyn FnMut(Exchange),
    on_warning: &mut dyn FnMut(String),
) -> Result<()> {
    let (mut picked, mut others) = (false, BTreeSet::new());
    let mut filter = |exchange: Exchange| {
        let url = &exchange.request.url;
        if hosts.picks_url(url) {
            picked = true;
            on_exchange(exchange);
        } else if !picked {
            others.insert(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned());
        }
    };
    for path in paths {
        read(path, limits, &mut filter, on_warning)?;
    }
    if picked {
        return Ok(());
    }
    ensure!(!others.is_empty(), "no usable entry in {}", list(paths));
    bail!(no_host_matches(paths, others))
}

fn list(paths: &[PathBuf]) -> String {
    let files: Vec<_> = paths.iter().map(|p| p.display().to_string()).collect();
    files.join(", ")
}

/// The error for a `--host` that picks none of the `hosts` that the files hold.
pub fn no_host_matches(paths: &[PathBuf], hosts: BTreeSet<String>) -> String {
    let mut listed: Vec<_> = hosts.iter().take(MOST_HOSTS_LISTED).cloned().collect();
    if hosts.len() > listed.len() {
        listed.push(format!("and {} more", hosts.len() - listed.len()));
    }
    let (files, listed) = (list(paths), listed.join(", "));
    format!("--host matches nothing in {files}; the hosts there are {listed}")
}

/// Whether this is a plain HAR file that tapfuzz wrote, and so holds nothing that reading drops.
pub fn is_ours(path: &Path) -> Result<bool> {
    fn creator(scanner: &mut Scanner<File>) -> Result<Option<String>, Stop> {
        for field in ["log", "creator", "name"] {
            if !(scanner.eat(b'{')? && scanner.find_field(field)?) {
                return Ok(None);
            }
        }
        scanner.measure()?;
        Ok(first_value(scanner.window()).ok().map(|(name, _)| name))
    }
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let creator = creator(&mut Scanner::new(file, Limits::default().har_entry));
    Ok(creator.is_ok_and(|name| name.as_deref() == Some("tapfuzz")))
}

struct Reader<'a> {
    /// The file, or the member of an archive, that is being read.
    name: String,
    limits: &'a Limits,
    on_exchange: &'a mut dyn FnMut(Exchange),
    on_warning: &'a mut dyn FnMut(String),
    /// How many whole entries the document has had so far, usable or not.
    entries: usize,
    warnings: usize,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let mut file = BufReader::new(File::open(path)?);
        match file.fill_buf()? {
            [] => bail!("the file is empty"),
            [b'P', b'K', ..] => self.archive(path, ZipArchive::new(file)?),
            [0x1f, 0x8b, ..] => self.document(MultiGzDecoder::new(file), SideFiles::Beside(path)),
            _ => self.document(file, SideFiles::Beside(path)),
        }
    }

    fn archive(&mut self, path: &Path, mut archive: ZipArchive<BufReader<File>>) -> Result<()> {
        let members: Vec<String> = archive
            .file_names()
            .flatten()
            .filter(|name| name.to_lowercase().ends_with(".har") && !name.starts_with("__MACOSX/"))
            .map(String::from)
            .collect();
        ensure!(!members.is_empty(), "the archive holds no .har file");
        // A second handle, since bodies are read while the HAR is being streamed.
        let mut bodies = ZipArchive::new(BufReader::new(File::open(path)?))?;
        for member in members {
            self.name = format!("{} in {}", member.escape_debug(), path.display());
            let folder = member.trim_end_matches(|c| c != '/');
            let side_files = SideFiles::Archive(&mut bodies, folder);
            self.document(archive.by_name(&member)?, side_files)?;
        }
        Ok(())
    }

    fn document(&mut self, input: impl Read, side_files: SideFiles) -> Result<()> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        let text = decoder.utf8_passthru(true).strip_bom(true).build(input);
        let mut scanner = Scanner::new(text, self.limits.har_entry);
        let mut loader = Loader::new(side_files, self.limits);
        self.entries = 0;

        let start = open_entries(&mut scanner);
        let is_har = start.is_ok();
        let Err(stop) = start.and_then(|()| self.entries(&mut scanner, &mut loader)) else {
            return Ok(());
        };
        let whole = self.entries;
        let warning = match stop {
            Stop::Io(error) => return Err(error.into()),
            Stop::TooLong => bail!(
                "{} is larger than {} bytes (limits.har_entry)",
                if is_har {
                    format!("entry {}", whole + 1)
                } else {
                    "a value before the entries".to_owned()
                },
                self.limits.har_entry
            ),
            Stop::CutShort if !is_har => bail!("not a HAR file: it ends before log.entries"),
            Stop::Malformed(why) if !is_har => bail!("not a HAR file: {why}"),
            Stop::Malformed(why) if whole == 0 => bail!("entry 1: {why}"),
            Stop::CutShort => "the file is cut short".to_owned(),
            Stop::Malformed(why) => format!("{why}; the rest is skipped"),
        };
        let entries = if whole == 1 { "entry" } else { "entries" };
        (self.on_warning)(format!(
            "{}: {warning}, after {whole} whole {entries}",
            self.name
        ));
        Ok(())
    }

    fn entries(
        &mut self,
        scanner: &mut Scanner<impl Read>,
        loader: &mut Loader,
    ) -> Result<(), Stop> {
        while !scanner.eat(b']')? {
            let (outcome, length) = next_entry(scanner, loader)?;
            scanner.advance(length);
            self.entries += 1;
            for note in loader.notes.drain(..) {
                self.warn(&note);
            }
            match outcome {
                Ok(exchange) => (self.on_exchange)(exchange),
                Err(error) => self.warn(&format!("{error:#}; skipped")),
            }
            if scanner.peek()? != b']' {
                scanner.expect(b',', "`,` or `]`")?;
            }
        }
        // Reading on to the end shows whether the file is whole, and that nothing follows.
        for _ in ["log", "document"] {
            scanner.eat(b',')?;
            if scanner.find_field("entries")? {
                return Err(scanner.malformed(0, "a second list of entries"));
            }
        }
        match scanner.peek() {
            Err(Stop::CutShort) => Ok(()),
            other => Err(other.map_or_else(
                |stop| stop,
                |_| scanner.malformed(0, "text after the end of the HAR"),
            )),
        }
    }

    fn warn(&mut self, text: &str) {
        self.warnings += 1;
        if self.warnings <= MOST_WARNINGS {
            (self.on_warning)(format!("{}: entry {}: {text}", self.name, self.entries));
        }
    }
}

fn open_entries(scanner: &mut Scanner<impl Read>) -> Result<(), Stop> {
    for (field, missing) in [("log", "log"), ("entries", "log.entries")] {
        scanner.expect(b'{', "a JSON object")?;
        if !scanner.find_field(field)? {
            return Err(Stop::Malformed(format!("it has no {missing} field")));
        }
    }
    scanner.expect(b'[', "log.entries to be an array")
}

/// The entry at the start of the window, or why it is of no use, and its length.
fn next_entry(
    scanner: &mut Scanner<impl Read>,
    loader: &mut Loader,
) -> Result<(Result<Exchange>, usize), Stop> {
    // Most entries are sound and lie whole in the window, so that one pass is enough.
    if let Ok((entry, length)) = first_value::<Entry>(scanner.window())
        && length <= loader.limits.har_entry
        && str::from_utf8(&scanner.window()[..length]).is_ok()
    {
        return Ok((to_exchange(entry, loader), length));
    }
    let length = scanner.measure()?;
    let entry = parse_naming_the_field(&scanner.window()[..length]);
    Ok((entry.and_then(|entry| to_exchange(entry, loader)), length))
}

fn parse_naming_the_field(bytes: &[u8]) -> Result<Entry<'_>> {
    let text = str::from_utf8(bytes);
    let text = text.map_err(|_| anyhow!("its text is not UTF-8, so save the file as UTF-8"))?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(
        |error| {
            // The cause quotes the value, which may be long or secret.
            let cause = cause(error.inner());
            let cause = cause
                .rfind(", expected ")
                .map_or(&*cause, |at| &cause[at + 2..]);
            match error.path().iter().next() {
                Some(_) => anyhow!("{}: {cause}", error.path().to_string().escape_debug()),
                None => anyhow!("{cause}"),
            }
        },
    )
}
