//! The app in `tests/app`, built and run with each JDK.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tapfuzz_jvm_agent::{Agent, Feedback, Need, TargetId, TargetKind};

pub const MAIN: &str = "org.demo.boot.Main";
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/app");

pub struct Jdk {
    /// Empty for the JDK on the `PATH`.
    bin: PathBuf,
    /// The app, as this JDK compiles it.
    pub classes: PathBuf,
}

pub static JDKS: LazyLock<Vec<Jdk>> = LazyLock::new(|| {
    let listed = env::var("TAPFUZZ_TEST_JDKS").unwrap_or_default();
    let homes = listed.split(':').filter(|home| !home.is_empty());
    let bins = homes.map(|home| Path::new(home).join("bin"));
    let bins = [PathBuf::new()].into_iter().chain(bins);
    bins.enumerate().map(Jdk::build).collect()
});

impl Jdk {
    fn build((number, bin): (usize, PathBuf)) -> Jdk {
        let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("agent-app-{number}"));
        fs::remove_dir_all(&classes).ok();
        fs::create_dir_all(&classes).unwrap();
        let jdk = Jdk { bin, classes };
        let mut javac = jdk.tool("javac");
        javac.args(["-g", "-Xlint:all", "-Werror", "-d"]);
        run(javac.arg(&jdk.classes).args(files(Path::new(SOURCES))));
        jdk
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }

    pub fn java(&self, main: &str) -> Command {
        let mut java = self.tool("java");
        java.arg("-cp").arg(&self.classes).arg(main);
        java
    }
}

pub fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

pub fn files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path());
    let below = |path: PathBuf| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    };
    paths.flat_map(below).collect()
}

/// The line of a class that ends with the given comment.
pub fn line(class: &str, comment: &str) -> u32 {
    let file = format!("{SOURCES}/{}.java", class.replace('.', "/"));
    let (source, ending) = (fs::read_to_string(file).unwrap(), format!("// {comment}"));
    let index = source.lines().position(|line| line.ends_with(&ending));
    index.expect("a line with that comment") as u32 + 1
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A process that has printed the port it serves.
pub struct Server {
    pub child: Child,
    pub port: u16,
}

impl Server {
    pub fn start(command: &mut Command, options: &str) -> Server {
        eprintln!("starting {command:?}");
        let command = command.env("JAVA_TOOL_OPTIONS", options);
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Server { child, port: 0 };
        let mut lines = BufReader::new(server.child.stdout.as_mut().unwrap()).lines();
        let port = lines.find_map(|line| line.unwrap().parse().ok());
        server.port = port.expect("the app prints its port");
        server.get("/Timing/nothing");
        server
    }

    /// The status and the first line of the body, without waiting for the connection to close.
    pub fn get(&self, target: &str) -> (u16, String) {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        let request = format!("GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n");
        socket.write_all(request.as_bytes()).unwrap();
        let mut lines = BufReader::new(Read::by_ref(&mut socket))
            .lines()
            .map_while(Result::ok);
        let status = lines.next().map_or(0, |line| line[9..12].parse().unwrap());
        let body = lines.skip_while(|line| !line.is_empty()).nth(1);
        (status, body.unwrap_or_default())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The app under the agent.
pub struct App {
    pub server: Server,
    pub agent: Agent,
    pub start_up: Feedback,
    /// Of the latest call.
    pub reply: (u16, String),
    pub feedback: Feedback,
}

/// Runs a test against a fresh app on each JDK.
pub fn on_each_jdk(test: impl Fn(&mut App)) {
    for jdk in JDKS.iter() {
        test(&mut App::start(&mut jdk.java(MAIN), &[]));
    }
}

impl App {
    pub fn start(command: &mut Command, packages: &[String]) -> App {
        App::under(Agent::new(packages).unwrap(), command)
    }

    pub fn under(mut agent: Agent, command: &mut Command) -> App {
        let server = Server::start(command, &agent.java_tool_options());
        assert!(agent.attach(server.port).unwrap());
        App {
            start_up: agent.end(),
            server,
            agent,
            reply: Default::default(),
            feedback: Feedback::default(),
        }
    }

    pub fn call(&mut self, target: &str) -> &mut App {
        self.agent.begin();
        self.reply = self.server.get(target);
        self.feedback = self.agent.end();
        self
    }

    /// The targets of one kind on the line with the given comment.
    pub fn targets(&self, kind: TargetKind, class: &str, comment: &str) -> Vec<TargetId> {
        let place = (kind, class, line(class, comment));
        let all = (0..).zip(self.agent.targets());
        let found = all.filter(|(_, t)| (t.kind, t.class.as_str(), t.line) == place);
        found.map(|(id, _)| TargetId(id)).collect()
    }

    /// The latest call's distances to those targets, where it has any.
    pub fn distances(&self, kind: TargetKind, class: &str, comment: &str) -> Vec<f64> {
        let targets = self.targets(kind, class, comment);
        let scores = self.feedback.scores.iter();
        let scores = scores.filter(|score| targets.contains(&score.target));
        scores.map(|score| score.distance).collect()
    }

    pub fn needs(&self, kind: TargetKind, class: &str, comment: &str) -> Vec<Need> {
        let targets = self.targets(kind, class, comment);
        let hints = self.feedback.hints.iter();
        let hints = hints.filter(|hint| targets.contains(&hint.target));
        hints.map(|hint| hint.need.clone()).collect()
    }

    pub fn covered(&self, class: &str, comment: &str) -> bool {
        self.distances(TargetKind::Line, class, comment) == [0.0]
    }
}
