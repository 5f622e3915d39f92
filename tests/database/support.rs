//! Empty databases, and the apps of `app/`.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};

pub use tapfuzz_jvm_agent::database::Engine;
use tempfile::TempDir;

use crate::tapfuzz::{Bench, wait_until};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/database");
const DATABASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/databases");
const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/database-apps");

static CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
    let pom = format!("{HERE}/libraries/pom.xml");
    let list = format!("{BUILT}/libraries");
    let changed = |file: &str| fs::metadata(file).and_then(|about| about.modified()).ok();
    if changed(&list) < changed(&pom) {
        fs::remove_file(&list).ok();
        let mut maven = Command::new("mvn");
        maven.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1");
        maven.args(["-B", "-q", "-f", &pom, "dependency:build-classpath"]);
        output(maven.arg(format!("-Dmdep.outputFile={list}")));
    }
    let path = format!("{BUILT}:{HERE}/app:{}", fs::read_to_string(list).unwrap());
    let sources = fs::read_dir(format!("{HERE}/app/ledger")).unwrap();
    let mut javac = Command::new("javac");
    javac.args([
        "-J-XX:TieredStopAtLevel=1",
        "-g",
        "-proc:none",
        "-cp",
        &path,
        "-d",
        BUILT,
    ]);
    output(javac.args(sources.map(|entry| entry.unwrap().path())));
    path
});

/// One empty database. Those of one engine share a server, which ends with the tests.
pub struct Server {
    pub engine: Engine,
    /// What follows the URL.
    pub settings: &'static str,
    name: String,
    port: u16,
    /// Holds an H2 database.
    directory: TempDir,
}

impl Server {
    /// An H2 database is in a file.
    pub fn start(engine: Engine) -> Server {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let mut server = Server {
            engine,
            settings: "",
            name: match engine {
                Engine::PostgreSql => "postgres".into(),
                _ => "mysql".into(),
            },
            port: port(engine),
            directory: TempDir::new().unwrap(),
        };
        let name = format!("app{}", COUNT.fetch_add(1, Ordering::Relaxed));
        if matches!(engine, Engine::PostgreSql | Engine::MariaDb) {
            server.sql(&format!("CREATE DATABASE {name}"));
        }
        server.name = name;
        server
    }

    /// With the user in it, who may do anything.
    pub fn url(&self) -> String {
        let Server { name, port, .. } = self;
        let url = match self.engine {
            Engine::H2 => format!("jdbc:h2:{}/{name}", self.directory.path().display()),
            Engine::PostgreSql => {
                format!("jdbc:postgresql://127.0.0.1:{port}/{name}?user=postgres")
            }
            Engine::MariaDb => format!("jdbc:mariadb://127.0.0.1:{port}/{name}?user=root"),
            Engine::MongoDb => format!("mongodb://127.0.0.1:{port}/{name}"),
        };
        url + self.settings
    }

    /// For PostgreSQL and MariaDB, whose own clients run it.
    pub fn sql(&self, text: &str) -> String {
        output(&mut match self.engine {
            Engine::PostgreSql => {
                self.client("psql", &["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", text])
            }
            _ => self.client("mariadb", &["-BN", "-e", text]),
        })
    }

    /// By the database's own program, where it has one.
    pub fn dump(&self) -> String {
        match self.engine {
            Engine::PostgreSql => {
                // Two lines hold a key that is new in each dump.
                let dump = output(&mut self.client("pg_dump", &[]));
                let lines = dump.lines().filter(|line| !line.contains("restrict "));
                lines.collect::<Vec<_>>().join("\n")
            }
            Engine::MariaDb => output(&mut self.client(
                "mariadb-dump",
                &["--skip-comments", "--hex-blob", "--routines"],
            )),
            _ => self.by_ledger("dump"),
        }
    }

    /// Makes the tables and rows of the engine's script, and gives a dump of them.
    pub fn load(&self) -> String {
        if matches!(self.engine, Engine::H2 | Engine::MongoDb) {
            return self.by_ledger("load");
        }
        self.sql(&section(self.engine, "schema").join(";\n"));
        self.dump()
    }

    fn by_ledger(&self, job: &str) -> String {
        let words = ledger(self.engine, &self.url(), job);
        output(Command::new(&words[0]).args(&words[1..]))
    }

    fn client(&self, program: &str, arguments: &[&str]) -> Command {
        let path = output(Command::new(DATABASES).args(["which", program]));
        let mut client = Command::new(path.trim());
        match self.engine {
            Engine::PostgreSql => client.args(["-U", "postgres"]),
            _ => client.args(["--no-defaults", "-u", "root"]),
        };
        client.args(["-h", "127.0.0.1", &format!("--port={}", self.port)]);
        client.args(arguments).arg(&self.name);
        client
    }
}

/// Starts the engine's server if this is the first test to need it.
fn port(engine: Engine) -> u16 {
    static SERVERS: [OnceLock<(u16, Child)>; 4] = [const { OnceLock::new() }; 4];
    if engine == Engine::H2 {
        return 0;
    }
    let (port, _) = SERVERS[engine as usize].get_or_init(|| {
        let port = Bench::new(&[]).port;
        fs::create_dir_all(BUILT).unwrap();
        let log = Path::new(BUILT).join(format!("{}.log", name(engine)));
        let file = fs::File::create(&log).unwrap();
        let mut serve = Command::new(DATABASES);
        serve.args(["serve", &name(engine), &port.to_string()]);
        serve
            .stdin(Stdio::piped())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        let mut server = serve.spawn().unwrap();
        wait_until("the database server is ready", || {
            let said = fs::read_to_string(&log).unwrap_or_default();
            assert!(server.try_wait().unwrap().is_none(), "{said}");
            [
                "ready to accept",
                "ready for connections",
                "Waiting for connections",
            ]
            .iter()
            .any(|words| said.contains(words))
        });
        (port, server)
    });
    *port
}

fn name(engine: Engine) -> String {
    format!("{engine:?}").to_lowercase()
}

/// The engine's script. A line `@shared` stands for that section of `shared.sql`.
fn script(engine: Engine) -> String {
    let read = |file: &str| fs::read_to_string(format!("{HERE}/scripts/{file}")).unwrap();
    let own = match engine {
        Engine::MongoDb => read("mongodb.txt"),
        _ => read(&format!("{}.sql", name(engine))),
    };
    let shared = read("shared.sql");
    let sections = own.split("\n\n").map(|section| {
        let heading = section.lines().next().unwrap();
        section.replace("@shared", &under(&shared, heading).join("\n"))
    });
    sections.collect::<Vec<_>>().join("\n\n")
}

fn under(script: &str, heading: &str) -> Vec<String> {
    let lines = script.lines().skip_while(|line| *line != heading).skip(1);
    let lines = lines.take_while(|line| !line.is_empty());
    lines.map(str::to_owned).collect()
}

/// The statements under one heading of the engine's script.
pub fn section(engine: Engine, heading: &str) -> Vec<String> {
    under(&script(engine), &format!("-- {heading}"))
}

/// The command that runs a class of `app/ledger`.
pub fn java(class: &str, arguments: &[&str]) -> Vec<String> {
    let class = format!("ledger.{class}");
    let start = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        &CLASS_PATH,
        &class,
    ];
    start
        .iter()
        .chain(arguments)
        .map(|&word| word.to_owned())
        .collect()
}

/// See `Ledger.java` for the words of a job.
pub fn ledger(engine: Engine, url: &str, job: &str) -> Vec<String> {
    let script = script(engine);
    let words: Vec<_> = [url, &script].into_iter().chain(job.split(' ')).collect();
    let mut command = java("Ledger", &words);
    if engine == Engine::MongoDb {
        // An app of named modules has no `java.sql` unless it asks for it.
        let modules = "java.instrument,java.management,java.naming,jdk.httpserver";
        command.insert(1, format!("--limit-modules={modules}"));
    }
    command
}

/// The body of the reply, as an error unless its status is 200.
pub fn request(port: u16, line: &str, body: &str) -> Result<String, String> {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let head = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n\r\n", body.len());
    socket.write_all((head + body).as_bytes()).unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    let body = reply.split_once("\r\n\r\n").unwrap().1.to_owned();
    if reply.starts_with("HTTP/1.1 200") {
        Ok(body)
    } else {
        Err(body)
    }
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout).into_owned();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}\n{complaint}");
    said
}
