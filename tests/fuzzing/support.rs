use std::collections::BTreeMap;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The compiled apps of `fixtures/guards`.
static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guards");
    let sources = fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/fixtures/guards/guards"
    ));
    let sources = sources.unwrap().map(|entry| entry.unwrap().path());
    let status = Command::new("javac")
        .arg("-d")
        .arg(&classes)
        .args(sources)
        .status();
    assert!(status.expect("javac is installed").success());
    classes
});

/// A scratch directory with a recording, and a port for the app.
pub struct Bench {
    pub dir: TempDir,
    pub port: u16,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A process that ends with the test.
pub struct Running(pub Child);

/// Whether to run what is too slow for every change: more seeds, whole budgets and rarer stacks.
#[allow(dead_code)]
pub fn is_thorough() -> bool {
    std::env::var_os("TAPFUZZ_TEST_THOROUGH").is_some()
}

/// The jar of a Maven project under `fixtures/`, built once, with this JDK if one is given.
#[allow(dead_code)]
pub fn fixture_jar(name: &str, jdk: Option<&Path>) -> String {
    static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let project = format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    let once = Arc::clone(BUILT.lock().unwrap().entry(name.into()).or_default());
    once.get_or_init(|| {
        let mut maven = Command::new("mvn");
        maven.args(["--batch-mode", "--quiet", "-Dmaven.test.skip", "package"]);
        maven.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        maven.envs(jdk.map(|home| ("JAVA_HOME", home)));
        let output = maven.current_dir(&project).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{said}");
    });
    project + "/target/app.jar"
}

/// One recorded exchange, as in `call("POST /a", json!({"b": 1}), json!({}))`.
pub fn call(line: &str, body: Value, reply: Value) -> Value {
    let (method, url) = line.split_once(' ').unwrap();
    let origin = if url.starts_with('/') {
        "https://app.example.test"
    } else {
        ""
    };
    let json_type = json!([{"name": "Content-Type", "value": "application/json"}]);
    let mut entry = json!({
        "request": {"method": method, "url": format!("{origin}{url}"), "headers": []},
        "response": {"status": 200, "headers": json_type, "content": {"text": reply.to_string()}},
    });
    if !body.is_null() {
        entry["request"]["headers"] = json_type;
        entry["request"]["postData"] =
            json!({"mimeType": "application/json", "text": body.to_string()});
    }
    entry
}

pub fn get(url: &str) -> Value {
    call(&format!("GET {url}"), Value::Null, json!({}))
}

pub fn with_header(mut entry: Value, name: &str, value: &str) -> Value {
    let headers = entry["request"]["headers"].as_array_mut().unwrap();
    headers.push(json!({"name": name, "value": value}));
    entry
}

/// A port below the range that the system hands out, so that nothing takes it while an app restarts.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 12_000 + (std::process::id() * 101 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 18_000;
    let mut ports = std::iter::repeat_with(|| next() as u16);
    ports
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Bench {
    pub fn new(entries: &[Value]) -> Bench {
        let bench = Bench {
            dir: TempDir::new().unwrap(),
            port: free_port(),
        };
        bench.write("app.har", &json!({"log": {"entries": entries}}).to_string());
        // Trying the generated tests takes long, and has tests of its own.
        bench.write("tapfuzz.toml", "fuzz.off = ['suite']");
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// The command that starts a class of `fixtures/guards`, with any further arguments after it.
    pub fn java(&self, class_and_arguments: &str) -> Vec<String> {
        let mut words = class_and_arguments.split(' ').map(str::to_owned);
        let class = format!("guards.{}", words.next().unwrap());
        let start = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            CLASSES.to_str().unwrap(),
            &class,
            &self.port.to_string(),
        ];
        start.map(str::to_owned).into_iter().chain(words).collect()
    }

    /// Starts an app as the user would, without tapfuzz.
    pub fn start(&self, class_and_arguments: &str) -> Running {
        let command = self.java(class_and_arguments);
        let app = Running(
            Command::new(&command[0])
                .args(&command[1..])
                .spawn()
                .unwrap(),
        );
        wait_until("the app listens", || self.is_listening());
        app
    }

    /// A `java` command with the agent, as the user would start it. The token is `secret`.
    pub fn with_agent(&self, options: &str, java: &[String]) -> Command {
        self.run("agent -o agent.jar", &[]).exits(0);
        let jar = self.path("agent.jar");
        let mut command = Command::new(&java[0]);
        command.arg(format!("-javaagent:{}={options}", jar.display()));
        command.arg(format!("-Djava.io.tmpdir={}", self.dir.path().display()));
        command.args(&java[1..]).current_dir(self.dir.path());
        command.env("TAPFUZZ_AGENT_TOKEN", "secret");
        command
    }

    pub fn is_listening(&self) -> bool {
        TcpStream::connect(("127.0.0.1", self.port)).is_ok()
    }

    /// `tapfuzz` with these words, where `URL` stands for the app's, and then `-- app`.
    pub fn command(&self, words: &str, app: &[String]) -> Command {
        let words = words.replace("URL", &format!("http://127.0.0.1:{}", self.port));
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapfuzz"));
        command
            .current_dir(self.dir.path())
            .args(words.split(' '))
            .stdin(Stdio::null());
        command.args((!app.is_empty()).then_some("--")).args(app);
        command
    }

    pub fn run(&self, words: &str, app: &[String]) -> Ran {
        Ran::from(self.command(words, app).output().unwrap())
    }

    /// Each saved finding's file and content, in the order of their names.
    pub fn findings(&self) -> Vec<(PathBuf, Value)> {
        let entries = fs::read_dir(self.path("tapfuzz-out/findings"))
            .into_iter()
            .flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let read = |file: &Path| serde_json::from_slice::<Value>(&fs::read(file).unwrap());
        files
            .into_iter()
            .filter_map(|file| Some((file.clone(), read(&file).ok()?["finding"].take())))
            .collect()
    }

    /// The operation of each finding.
    pub fn failing(&self) -> Vec<String> {
        let findings = self.findings().into_iter();
        let mut names: Vec<_> = findings
            .map(|(_, f)| f["operation"].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        Ran {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in:\n{}",
            self.stdout
        );
        self
    }

    /// Ended with code 2 and one error, which holds each of `words`.
    #[track_caller]
    pub fn fails(self, words: &[&str]) {
        let stderr = self.exits(2).stderr;
        assert_eq!(stderr.matches("error: ").count(), 1, "{stderr}");
        let (_, error) = stderr.split_once("error: ").unwrap();
        for word in words {
            assert!(error.contains(word), "no {word:?} in: {error}");
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
