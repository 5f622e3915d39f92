//! An app in a closure, for the tests that need no JVM.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::support::Bench;

#[derive(Clone, Debug)]
pub struct Request {
    /// As in `GET /items?page=1`.
    pub line: String,
    headers: Vec<String>,
    pub body: String,
    pub bytes: Vec<u8>,
}

pub struct Reply {
    /// The status, and any headers on lines of their own.
    head: String,
    body: String,
}

/// The requests so far.
#[derive(Clone, Default)]
pub struct Seen(Arc<Mutex<Vec<Request>>>);

impl Request {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        let mut fields = self.headers.iter().filter_map(|line| line.split_once(": "));
        fields
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    }

    /// The line without the query.
    pub fn route(&self) -> &str {
        self.line.split('?').next().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

pub fn reply(status: u16, body: impl ToString) -> Reply {
    Reply {
        head: format!("{status} X\r\nContent-Type: application/json"),
        body: body.to_string(),
    }
}

impl Reply {
    pub fn with(mut self, name: &str, value: &str) -> Reply {
        self.head += &format!("\r\n{name}: {value}");
        self
    }
}

impl Seen {
    pub fn all(&self) -> Vec<Request> {
        self.0.lock().unwrap().clone()
    }

    pub fn count(&self, is_wanted: impl Fn(&Request) -> bool) -> usize {
        self.all().into_iter().filter(is_wanted).count()
    }
}

impl Bench {
    /// Answers on the app's port, one request at a time.
    pub fn serve(&self, app: impl FnMut(&Request) -> Reply + Send + 'static) -> Seen {
        let app = Mutex::new(app);
        serve(self.listen(), move |request| app.lock().unwrap()(request))
    }

    pub fn listen(&self) -> TcpListener {
        TcpListener::bind(("127.0.0.1", self.port)).unwrap()
    }
}

pub fn serve(
    listener: TcpListener,
    app: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Seen {
    let (seen, app) = (Seen::default(), Arc::new(app));
    let log = seen.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (app, log) = (app.clone(), log.clone());
            std::thread::spawn(move || converse(stream, &*app, &log));
        }
    });
    seen
}

fn converse(stream: TcpStream, app: &dyn Fn(&Request) -> Reply, log: &Seen) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let mut lines = lines.take_while(|line| !line.is_empty());
        let mut request = Request {
            line: lines.next()?.strip_suffix(" HTTP/1.1")?.to_owned(),
            headers: lines.collect(),
            body: String::new(),
            bytes: Vec::new(),
        };
        let mut body = vec![0; request.header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body).ok()?;
        request.body = String::from_utf8_lossy(&body).into();
        request.bytes = body;
        log.0.lock().unwrap().push(request.clone());
        let Reply { head, body } = app(&request);
        let text = match head.contains("chunked") {
            // The last chunk never comes.
            true => format!("HTTP/1.1 {head}\r\n\r\n{:x}\r\n{body}\r\n", body.len()),
            false => format!(
                "HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            ),
        };
        stream.get_mut().write_all(text.as_bytes()).ok()?;
    }
}
