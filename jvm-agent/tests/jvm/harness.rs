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
pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/app");
const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/agent-app");
/// Set in a test that another test runs, which finds everything built.
const RERUN: &str = "TAPFUZZ_TEST_RERUN";

/// The class path of the libraries in `tests/libraries`.
static LIBRARIES: LazyLock<String> = LazyLock::new(|| {
    let file = format!("{BUILT}/libraries");
    if env::var_os(RERUN).is_none() {
        fs::remove_dir_all(BUILT).ok();
        let mut maven = Command::new("mvn");
        maven.args(["-B", "-q", "-f", &format!("{SOURCES}/../libraries/pom.xml")]);
        run(maven.args([
            "dependency:build-classpath",
            &format!("-Dmdep.outputFile={file}"),
        ]));
    }
    fs::read_to_string(file).unwrap()
});

pub fn library(prefix: &str) -> PathBuf {
    let is_it = |jar: &PathBuf| {
        jar.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(prefix)
    };
    env::split_paths(&*LIBRARIES).find(is_it).expect(prefix)
}

/// Runs one test in a process of its own, under a command that changes its surroundings.
pub fn rerun(mut wrapper: Command, test: &str) {
    LazyLock::force(&JDKS);
    wrapper
        .arg(env::current_exe().unwrap())
        .args(["--exact", test]);
    let output = wrapper.env(RERUN, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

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
        let libraries = LIBRARIES.as_str();
        let classes = Path::new(BUILT).join(number.to_string());
        let jdk = Jdk { bin, classes };
        if env::var_os(RERUN).is_none() {
            fs::create_dir(&jdk.classes).unwrap();
            let mut javac = jdk.tool("javac");
            javac.arg("-J-XX:TieredStopAtLevel=1");
            javac.args(["-g", "-Xlint:all", "-Werror", "-cp", libraries, "-d"]);
            run(javac.arg(&jdk.classes).args(files(Path::new(SOURCES))));
        }
        jdk
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }

    /// Runs the app, with only the quick compiler so that it starts cheaply.
    pub fn java(&self, main: &str) -> Command {
        let mut java = self.tool("java");
        java.arg("-XX:TieredStopAtLevel=1");
        java.args([
            "-cp",
            &format!("{}:{}", self.classes.display(), *LIBRARIES),
            main,
        ]);
        java
    }
}

pub fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

fn files(directory: &Path) -> Vec<PathBuf> {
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
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // Through `eprintln`, the app's log is shown only for a test that fails.
        let log = BufReader::new(child.stderr.take().unwrap()).lines();
        thread::spawn(|| {
            log.map_while(Result::ok)
                .for_each(|line| eprintln!("{line}"))
        });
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
        App::under(Agent::new(packages, &Default::default()).unwrap(), command)
    }

    pub fn under(agent: Agent, command: &mut Command) -> App {
        let server = Server::start(command, &agent.java_tool_options());
        App::attach(agent, server)
    }

    pub fn attach(mut agent: Agent, server: Server) -> App {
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

    /// The wait for a handler is brief, so a loaded machine gets several tries.
    pub fn assert_awaits_handlers(&mut self) {
        let mut tries = (0..10).map(|_| {
            self.call("/Timing/late")
                .covered("org.demo.logic.Timing", "late")
        });
        assert!(tries.any(|covered| covered), "work after the reply is lost");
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
