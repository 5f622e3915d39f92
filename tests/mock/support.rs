//! A mock in a folder of its own, and a client that shows what is on the wire.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

/// A folder with `api.har`, whose entries were recorded from [`Project::origin`].
pub struct Project {
    pub folder: TempDir,
    /// The real server, which never answers.
    real: TcpListener,
}

/// `request` is `METHOD PATH [BODY]`.
pub fn entry(request: &str, status: u16, text: &str) -> Value {
    let parts: Vec<_> = request.splitn(3, ' ').collect();
    json!({
        "request": {"method": parts[0], "url": format!("ORIGIN{}", parts[1]), "postData": {"text": parts.get(2)}},
        "response": {"status": status, "content": {"text": text}},
    })
}

pub fn with_headers(mut entry: Value, headers: &[(&str, &str)]) -> Value {
    let pairs = headers
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}));
    entry["response"]["headers"] = pairs.collect();
    entry
}

impl Project {
    pub fn new(entries: &[Value]) -> Project {
        let project = Project {
            folder: tempfile::tempdir().unwrap(),
            real: TcpListener::bind("127.0.0.1:0").unwrap(),
        };
        let har = json!({"log": {"entries": entries}}).to_string();
        project.write("api.har", &har.replace("ORIGIN", &project.origin()));
        project
    }

    pub fn origin(&self) -> String {
        format!(
            "https://localhost:{}",
            self.real.local_addr().unwrap().port()
        )
    }

    pub fn was_offline(&self) -> bool {
        self.real.set_nonblocking(true).unwrap();
        self.real.accept().is_err()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub fn tapfuzz(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapfuzz"));
        command.args(arguments).current_dir(&self.folder);
        command.env("TAPFUZZ_HOME", self.folder.path().join("home"));
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    }

    /// The exit code, stdout and stderr.
    pub fn run(&self, arguments: &[&str]) -> (i32, String, String) {
        let Output {
            status,
            stdout,
            stderr,
        } = self.tapfuzz(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (status.code().unwrap(), text(stdout), text(stderr))
    }

    pub fn start(self, flags: &[&str]) -> Mock {
        let log = File::create(self.folder.path().join("log")).unwrap();
        let mut command = self.tapfuzz(&["mock", "api.har", "--listen", "0"]);
        let child = command.args(flags).stderr(log).spawn().unwrap();
        let mut mock = Mock {
            project: self,
            child,
            address: String::new(),
        };
        let start = Instant::now();
        while mock.address.is_empty() {
            let log = mock.project.read("log");
            assert!(
                start.elapsed() < PATIENCE && !log.contains("error:"),
                "{log}"
            );
            match log
                .split_once(" on http://")
                .and_then(|(_, rest)| rest.split_once('\n'))
            {
                Some((address, _)) => mock.address = address.to_owned(),
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        mock
    }
}

pub struct Mock {
    pub project: Project,
    pub child: Child,
    pub address: String,
}

pub struct Reply {
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn status(&self) -> &str {
        &self.head[9..12]
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn headers(&self, name: &str) -> Vec<&str> {
        let fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields
            .filter(|(field, _)| field.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
            .collect()
    }
}

impl Mock {
    pub fn of(entries: &[Value]) -> Mock {
        Project::new(entries).start(&[])
    }

    /// Sends `METHOD TARGET` with `headers`, each of which ends in CRLF.
    pub fn open(&self, start: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let host = match headers.contains("Host:") {
            true => String::new(),
            false => format!("Host: {}\r\n", self.address),
        };
        let length = body.len();
        let head = format!(
            "{start} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    }

    pub fn send(&self, start: &str, headers: &str, body: &[u8]) -> Reply {
        let mut bytes = Vec::new();
        self.open(start, headers, body)
            .read_to_end(&mut bytes)
            .unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n");
        let body = bytes.split_off(end.map_or(0, |end| end + 4));
        Reply {
            head: String::from_utf8(bytes).unwrap(),
            body,
        }
    }

    /// `request` is `METHOD TARGET [BODY]`.
    pub fn ask(&self, request: &str) -> Reply {
        let parts: Vec<_> = request.splitn(3, ' ').collect();
        self.send(
            &parts[..2].join(" "),
            "",
            parts.get(2).unwrap_or(&"").as_bytes(),
        )
    }

    pub fn ask_as(&self, worker: &str, start: &str) -> Reply {
        self.send(start, &format!("X-Tapfuzz-Worker: {worker}\r\n"), b"")
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
