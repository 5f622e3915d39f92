//! A folder to work in, a recorder running in it, and the programs that tests need.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rustls::ServerConfig;
use tapfuzz_proxy::Ca;
use tapfuzz_traffic::{Exchange, Limits};
use tempfile::TempDir;

use crate::origin::Origin;

pub const TAPFUZZ: &str = env!("CARGO_BIN_EXE_tapfuzz");
pub const PATIENCE: Duration = Duration::from_secs(90);
pub const HAR: &str = "out.har";
/// The root of our HTTPS origins, and of the proxy.
pub const ORIGIN_CA: &str = "origin.pem";
pub const PROXY_CA: &str = "proxy.pem";

pub struct Folder {
    directory: TempDir,
    origin_ca: Ca,
}

/// How a program ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub log: String,
}

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder {
            directory: TempDir::with_prefix("tapfuzz test ").unwrap(),
            origin_ca: Ca::ephemeral().unwrap(),
        };
        folder.write(ORIGIN_CA, folder.origin_ca.certificate_pem());
        fs::create_dir(folder.path("tmp")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    /// TLS settings for an origin that speaks these protocols.
    pub fn tls(&self, alpn: &[&str]) -> Arc<ServerConfig> {
        let mut tls = (*self.origin_ca.server_tls("localhost").unwrap()).clone();
        tls.alpn_protocols = alpn.iter().map(|&name| name.into()).collect();
        tls.into()
    }

    pub fn https_origin(&self) -> Origin {
        Origin::start(Some(self.tls(&["h2", "http/1.1"])))
    }

    /// A program that knows nothing of the user's home and proxies.
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.directory);
        command.env("TAPFUZZ_HOME", self.path("home"));
        command.env("TMPDIR", self.path("tmp"));
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.stdin(Stdio::null());
        command
    }

    pub fn tapfuzz(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(TAPFUZZ, arguments))
    }

    /// `tapfuzz record` on a free port, trusting our origins.
    pub fn recorder(&self, flags: &[&str]) -> Command {
        let mut command = self.command(TAPFUZZ, &["record", "-o", HAR, "--trust", ORIGIN_CA]);
        command.args(["--listen", "0"]).args(flags);
        command
    }

    pub fn record(&self, flags: &[&str]) -> Proxy<'_> {
        self.start(&mut self.recorder(flags))
    }

    pub fn start(&self, command: &mut Command) -> Proxy<'_> {
        let log = File::create(self.path("log")).unwrap();
        let mut proxy = Proxy {
            child: command.stderr(log).spawn().unwrap(),
            folder: self,
            port: 0,
        };
        proxy.port = wait_for("the proxy to start", || {
            let log = self.read("log");
            assert!(!log.contains("error:"), "{log}");
            log.split_once('\n')?.0.rsplit_once(':')?.1.parse().ok()
        });
        self.write(PROXY_CA, self.tapfuzz(&["ca"]).out);
        proxy
    }

    /// The recording, once the `har` crate has accepted it.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let (path, mut exchanges) = (self.path(HAR), Vec::new());
        har::from_path(&path).expect("a valid HAR");
        let (limits, mut keep) = (Limits::default(), |exchange| exchanges.push(exchange));
        tapfuzz_traffic::har::read(&path, &limits, &mut keep, &mut |text| panic!("{text}"))
            .unwrap();
        exchanges
    }

    pub fn paths(&self) -> Vec<String> {
        let exchanges = self.exchanges().into_iter();
        exchanges.map(|e| e.request.url.path().into()).collect()
    }
}

pub struct Proxy<'a> {
    folder: &'a Folder,
    child: Child,
    pub port: u16,
}

impl Proxy<'_> {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn curl_command(&self, arguments: &[&str]) -> Command {
        let flags = [
            "-qsS",
            "-m",
            "90",
            "--cacert",
            PROXY_CA,
            "-x",
            &self.url(""),
        ];
        let mut command = self.folder.command("curl", &flags);
        command.args(arguments);
        command
    }

    /// What curl prints, through the proxy.
    pub fn curl(&self, arguments: &[&str]) -> String {
        let ran = run(&mut self.curl_command(arguments));
        assert_eq!(ran.code, 0, "{ran:?}\n{}", self.log());
        ran.out
    }

    pub fn send(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    pub fn get(&self, url: &str) -> TcpStream {
        self.send(&format!("GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
    }

    pub fn tunnel(&self, port: u16) -> TcpStream {
        let mut stream = self.send(&format!("CONNECT localhost:{port} HTTP/1.1\r\n\r\n"));
        assert!(read_until(&mut stream, "\r\n\r\n").starts_with("HTTP/1.1 200"));
        stream
    }

    pub fn log(&self) -> String {
        self.folder.read("log")
    }

    pub fn await_log(&self, text: &str) {
        wait_for(text, || self.log().contains(text).then_some(()));
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("the proxy to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Proxy<'_> {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output();
    let output = output.unwrap_or_else(|e| panic!("cannot run {:?}: {e}", command.get_program()));
    Ran {
        code: output.status.code().unwrap_or(-1),
        out: String::from_utf8_lossy(&output.stdout).into(),
        log: String::from_utf8_lossy(&output.stderr).into(),
    }
}

pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(outcome) = poll() {
            return outcome;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Reads no byte past `end`.
pub fn read_until(stream: &mut impl Read, end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes()) {
        let mut byte = [0];
        let outcome = stream.read_exact(&mut byte);
        outcome.unwrap_or_else(|e| panic!("{e} after {:?}", String::from_utf8_lossy(&bytes)));
        bytes.extend(byte);
    }
    String::from_utf8_lossy(&bytes).into()
}

pub fn reply(exchange: &Exchange) -> &tapfuzz_traffic::Response {
    exchange.response.as_ref().expect("a response")
}

/// Whether `probe` runs. In CI it must.
pub fn works(probe: &[&str]) -> bool {
    let output = Command::new(probe[0]).args(&probe[1..]).output();
    let works = output.is_ok_and(|output| output.status.success());
    if !works {
        let complaint = format!("this test needs `{}` to work", probe.join(" "));
        assert!(env::var("CI").as_deref() != Ok("true"), "{complaint}");
        // Unlike `eprintln!`, this is shown for a test that passes.
        writeln!(std::io::stderr(), "skipped: {complaint}").ok();
    }
    works
}

/// Runs the calling test again with mounts of its own, and a network of loopback alone that also
/// has the addresses 192.0.2.1 to 192.0.2.254. It is true in that second run.
pub fn is_isolated() -> bool {
    const INSIDE: &str = "TAPFUZZ_TEST_IS_ISOLATED";
    const SET_UP: &str = r#"PATH="$PATH:/usr/sbin:/sbin"
        ip link set lo up && ip address add 192.0.2.1/24 dev lo && exec "$0" "$@""#;
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    if cfg!(target_os = "linux") && works(&["unshare", "-rmn", "true"]) {
        let mut again = Command::new("unshare");
        again.args(["-rmn", "sh", "-c", SET_UP]).env(INSIDE, "1");
        again
            .arg(env::current_exe().unwrap())
            .args(["--include-ignored", "--exact"]);
        let ran = run(again.arg(std::thread::current().name().unwrap()));
        assert!(ran.out.contains(" 1 passed"), "{}{}", ran.out, ran.log);
    }
    false
}
