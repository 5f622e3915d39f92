//! `mock`: the mock server against WireMock, which runs without its journal and logging.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::load::{Load, REPLY_BYTES, Until};
use super::subject::Subject;
use crate::harness::median;
use crate::harness::namespace;

const SMALL: usize = 1_000;
const LARGE: usize = 10_000;
/// Every port is free in our own namespace.
const FIRST_PORT: u16 = 7878;
/// A prime, so that stepping by it visits every entry, and not in the recorded order.
const STRIDE: usize = 7919;
const HEADERS: [(&str, &str); 3] = [
    ("User-Agent", "bench/1.0"),
    ("Content-Type", "application/json"),
    ("Authorization", "Bearer 0123456789abcdef"),
];

/// Compare the mock server's speed and start-up with WireMock's
#[derive(clap::Args)]
pub struct Args {
    /// The jar of org.wiremock:wiremock-standalone
    #[arg(long, value_name = "JAR")]
    wiremock: PathBuf,
    /// The binary to measure [default: the tapfuzz beside this program]
    #[arg(long, value_name = "FILE")]
    tapfuzz: Option<PathBuf>,
    /// The time for each run
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// How many runs, and how many starts, each median is taken from
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The seconds of load that WireMock's JVM gets before it is measured
    #[arg(long, default_value_t = 30)]
    warm_up: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    WireMock,
    Tapfuzz,
}

/// What tells one entry from the next.
#[derive(Clone, Copy)]
enum Workload {
    Path,
    JsonBody,
}

impl Workload {
    /// The method, path and body of one entry.
    fn request(self, n: usize) -> (&'static str, String, String) {
        match self {
            Workload::Path => ("GET", format!("/v1/items/{n}?currency=eur"), String::new()),
            Workload::JsonBody => {
                let body = json!({"item": n, "currency": "eur", "ship": {"country": "DE"}});
                ("POST", "/v1/quotes".to_owned(), body.to_string())
            }
        }
    }

    fn wire(self, n: usize) -> Vec<u8> {
        let (method, path, body) = self.request(n);
        let headers = HEADERS
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .concat();
        let length = body.len();
        format!("{method} {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {length}\r\n\r\n{body}").into()
    }

    fn har_entry(self, n: usize) -> Value {
        let (method, path, body) = self.request(n);
        let headers = HEADERS.map(|(name, value)| json!({"name": name, "value": value}));
        json!({
            "startedDateTime": "2025-01-01T00:00:00Z",
            "request": {"method": method, "url": format!("https://api.test{path}"), "headers": headers, "postData": {"text": body}},
            "response": {
                "status": 200,
                "headers": [{"name": "Content-Type", "value": "application/json"}],
                "content": {"text": reply(n)},
            },
        })
    }

    fn stub(self, n: usize) -> Value {
        let (method, path, body) = self.request(n);
        let mut request = json!({"method": method, "url": path});
        if !body.is_empty() {
            request["bodyPatterns"] = json!([{"equalToJson": body}]);
        }
        let headers = json!({"Content-Type": "application/json"});
        json!({"request": request, "response": {"status": 200, "headers": headers, "body": reply(n)}})
    }
}

fn reply(n: usize) -> String {
    let offer = |id| json!({"id": id, "item": n, "price": 12.5, "inStock": true});
    let body = Value::from_iter((100..119).map(offer)).to_string();
    format!("{body:REPLY_BYTES$}")
}

/// A running server with what has been measured of it.
struct Contestant {
    tool: Tool,
    entries: usize,
    subject: Subject,
    load: Load,
    ready_millis: f64,
    rates: Vec<f64>,
    cpu_micros: Vec<f64>,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    // The logs stay after a failure, whose message names one.
    let directory = tempfile::tempdir()?.keep();
    println!(
        "| Matched by | Tool     | Entries | Ready ms | Requests/s | CPU µs each | Times WireMock | By CPU | Of 1,000 |"
    );
    println!(
        "|------------|----------|--------:|---------:|-----------:|------------:|---------------:|-------:|---------:|"
    );
    for (label, workload) in [("path", Workload::Path), ("JSON body", Workload::JsonBody)] {
        let field = [
            (Tool::Tapfuzz, SMALL),
            (Tool::Tapfuzz, LARGE),
            (Tool::WireMock, SMALL),
        ];
        let starts = field.into_iter().zip(FIRST_PORT..);
        let started = starts.map(|((tool, entries), port)| {
            Contestant::start(&args, &directory, workload, tool, entries, port)
        });
        let mut contestants = started.collect::<Result<Vec<_>>>()?;
        for _ in 0..args.rounds {
            for contestant in &mut contestants {
                contestant.measure(Duration::from_secs(args.seconds))?;
            }
        }
        let (small, peer) = (&contestants[0], &contestants[2]);
        for row in &contestants {
            let (rate, cpu) = (median(&row.rates), median(&row.cpu_micros));
            let (faster, cheaper) = (rate / median(&peer.rates), median(&peer.cpu_micros) / cpu);
            let (tool, share) = match row.tool {
                Tool::WireMock => ("WireMock", String::new()),
                Tool::Tapfuzz => (
                    "tapfuzz",
                    format!("{:.0}%", 100.0 * rate / median(&small.rates)),
                ),
            };
            println!(
                "| {label:10} | {tool:8} | {:7} | {:8.0} | {rate:10.0} | {cpu:11.1} | {faster:14.1} | {cheaper:6.1} | {share:>8} |",
                row.entries, row.ready_millis
            );
        }
    }
    Ok(fs::remove_dir_all(directory)?)
}

impl Contestant {
    /// A server is ready when it has answered its first request.
    fn start(
        args: &Args,
        directory: &Path,
        workload: Workload,
        tool: Tool,
        entries: usize,
        port: u16,
    ) -> Result<Contestant> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let command = command(args, directory, workload, tool, entries, port)?;
        let load = Load {
            address,
            tunnel: None,
            requests: (0..entries)
                .map(|n| workload.wire(n * STRIDE % entries))
                .collect(),
        };
        let mut times = Vec::new();
        let subject = loop {
            let start = Instant::now();
            let subject =
                Subject::start(&command, address, &directory.join(format!("{port}.log")))?;
            load.run(Until::Requests(1))?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
            if times.len() == usize::from(args.rounds) {
                break subject;
            }
        };
        let warm_up = if tool == Tool::WireMock {
            args.warm_up
        } else {
            1
        };
        load.run(Until::Time(Duration::from_secs(warm_up)))?;
        Ok(Contestant {
            tool,
            entries,
            subject,
            load,
            ready_millis: median(&times),
            rates: Vec::new(),
            cpu_micros: Vec::new(),
        })
    }

    fn measure(&mut self, time: Duration) -> Result<()> {
        let before = self.subject.cpu_time()?;
        let tally = self.load.run(Until::Time(time))?;
        let spent = self.subject.cpu_time()? - before;
        self.rates.push(tally.rate());
        self.cpu_micros
            .push(spent.as_micros() as f64 / tally.replies as f64);
        Ok(())
    }
}

/// Writes the entries in the tool's own format.
fn command(
    args: &Args,
    directory: &Path,
    workload: Workload,
    tool: Tool,
    entries: usize,
    port: u16,
) -> Result<Command> {
    let mut command;
    if tool == Tool::Tapfuzz {
        let har = directory.join(format!("{entries}.har"));
        let entries = Value::from_iter((0..entries).map(|n| workload.har_entry(n)));
        fs::write(&har, format!("{:#}", json!({"log": {"entries": entries}})))?;
        let beside = std::env::current_exe()?.with_file_name("tapfuzz");
        command = Command::new(args.tapfuzz.as_ref().unwrap_or(&beside));
        command
            .arg("mock")
            .arg(har)
            .args(["--listen", &port.to_string()]);
        command.env("TAPFUZZ_HOME", directory);
    } else {
        let stubs = Value::from_iter((0..entries).map(|n| workload.stub(n)));
        fs::create_dir_all(directory.join("mappings"))?;
        fs::write(
            directory.join("mappings/all.json"),
            json!({"mappings": stubs}).to_string(),
        )?;
        command = Command::new("java");
        command
            .arg("-jar")
            .arg(&args.wiremock)
            .arg("--root-dir")
            .arg(directory);
        command.args(["--bind-address", "127.0.0.1", "--port", &port.to_string()]);
        command.args(["--no-request-journal", "--disable-request-logging"]);
    }
    Ok(command)
}
