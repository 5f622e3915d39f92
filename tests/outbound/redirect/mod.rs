//! Every client of `fixtures/clients` reaches the mock server under the agent, and nothing else.

mod commands;
pub mod isolation;
mod ways;

use std::io::{Read, Write};
use std::net::TcpStream;

use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tapfuzz_jvm_agent::Agent;
use tapfuzz_proxy::mock::{Denial, Fault, Incoming, Outcome, Reply, Responder};
use tapfuzz_proxy::outbound::ThirdParties;
use tapfuzz_traffic::{Body, Response};

use isolation::{clients_jar, is_isolated, jdks, packets_that_left};

const PORT: u16 = 8080;
const CLIENTS: [&str; 7] = [
    "url", "okhttp2", "okhttp3", "apache4", "apache5", "reactor", "jdk",
];

/// Answers with the URL that it was asked, unless it is told to fail.
#[derive(Default)]
struct Echo {
    asked: Mutex<Vec<String>>,
    denial: Mutex<Option<Denial>>,
}

impl Responder for Echo {
    fn respond(&self, incoming: &Arc<Incoming>) -> Reply {
        let url = incoming.request.url.to_string();
        self.asked.lock().unwrap().push(url.clone());
        let response = Response {
            status: 200,
            body: Body::new(url),
            ..Response::default()
        };
        let mut reply = Reply::new(response, Outcome::Match);
        reply.fault = match incoming.request.url.path() {
            "/reset" => Some(Fault::Reset),
            "/cut" => Some(Fault::Cut),
            _ => None,
        };
        reply
    }

    fn resolves(&self, host: &str) -> bool {
        host != "nowhere.test"
    }

    fn admit(&self, _: &str, _: u16, _: bool) -> Option<Denial> {
        *self.denial.lock().unwrap()
    }
}

struct App(Child);

impl App {
    /// `command` ends in `java`.
    fn start(command: &mut Command) -> App {
        command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar"]);
        App::listening(command.arg(clients_jar()).arg(PORT.to_string()), PORT)
    }

    fn listening(command: &mut Command, port: u16) -> App {
        let app = App(command.stdout(Stdio::null()).spawn().unwrap());
        let start = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(start.elapsed() < Duration::from_secs(120), "no app");
            std::thread::sleep(Duration::from_millis(20));
        }
        app
    }

    fn fetch(&self, client: &str, url: &str) -> String {
        let mut socket = TcpStream::connect(("127.0.0.1", PORT)).unwrap();
        let url = url.replace('[', "%5B").replace(']', "%5D");
        let request = format!("GET /fetch?client={client}&url={url} HTTP/1.0\r\n\r\n");
        socket.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.into()
    }
}

impl Drop for App {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGTERM).ok();
        self.0.wait().ok();
    }
}

#[test]
fn every_client_reaches_us_and_nothing_else() {
    clients_jar();
    if !is_isolated() {
        return;
    }
    for (java, version) in jdks() {
        let echo = Arc::new(Echo::default());
        let server = ThirdParties::start(Default::default(), echo.clone(), Default::default(), &[]);
        let server = server.unwrap();
        let agent = Agent::new(&[], &Default::default()).unwrap();
        let options = format!("{} {}", agent.java_tool_options(), server.java_options());
        let app = App::start(Command::new(java).env("JAVA_TOOL_OPTIONS", options));
        assert_eq!(*echo.asked.lock().unwrap(), ["https://config.test/flags"]);

        for client in CLIENTS.iter().filter(|&&name| name != "jdk" || version > 8) {
            for url in [
                "http://api.test/plain",
                "https://api.test/secure?a=1",
                "https://eu.api.test:8443/port",
                "http://203.0.113.7:81/literal",
                "https://203.0.113.7/literal",
                "http://[2001:db8::7]/literal",
            ] {
                // OkHttp 2 cannot use an IPv6 address.
                if *client == "okhttp2" && url.contains('[') {
                    continue;
                }
                let reply = app.fetch(client, url);
                assert_eq!(reply, format!("200 {url}"), "{client} on {version}");
            }
            let fails = |url: &str, causes: &[&str]| {
                let reply = app.fetch(client, url);
                let is_named = causes.iter().any(|cause| reply.contains(cause));
                assert!(is_named, "{client} on {version}, {url}: {reply}");
            };
            fails("https://api.test/reset", &["Exception"]);
            // `HttpURLConnection` takes a body that ends early for the whole.
            fails("https://api.test/cut", &["Exception", "200 https://ap"]);
            // The JDK's client calls every failure to connect by one name.
            let or = |cause| [cause, if *client == "jdk" { "Connect" } else { cause }];
            fails("https://nowhere.test/", &or("UnknownHost"));
            for (denial, cause) in [
                (Denial::UnknownHost, "UnknownHost"),
                (Denial::Refused, "ConnectException"),
                (Denial::TimedOut, "Timeout"),
            ] {
                *echo.denial.lock().unwrap() = Some(denial);
                fails("https://api.test/again", &or(cause));
            }
            *echo.denial.lock().unwrap() = None;
        }
        assert_eq!(server.notices(), [""; 0]);
        assert_eq!(packets_that_left(), 0, "on {version}");
    }

    // Without the agent, the same count sees a look-up and a connection.
    let app = App::start(&mut Command::new("java"));
    let after_look_up = packets_that_left();
    app.fetch("url", "http://203.0.113.7/");
    assert!(after_look_up > 0 && packets_that_left() > after_look_up);
}
