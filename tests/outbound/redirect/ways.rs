//! What becomes of connections, datagrams and look-ups below the HTTP clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use tapfuzz_jvm_agent::Agent;
use tapfuzz_proxy::outbound::ThirdParties;

use super::Echo;
use super::isolation::{REMOTE, is_isolated, jdks, packets_that_left};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outbound/redirect");

/// A real server, which answers whatever comes with one word.
fn serve(host: &str, port: u16) {
    let listener = TcpListener::bind((host, port)).unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if client.read(&mut [0; 100]).is_ok_and(|count| count > 0) {
                client.write_all(b"real\n").ok();
            }
        }
    });
}

#[test]
fn only_what_is_left_alone_or_let_through_is_reached() {
    if !is_isolated() {
        return;
    }
    let classes = tempfile::tempdir().unwrap();
    let mut javac = Command::new("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "--release", "8", "-nowarn"]);
    javac.args([
        "-sourcepath",
        SOURCES,
        &format!("{SOURCES}/Ways.java"),
        "-d",
    ]);
    assert!(javac.arg(classes.path()).status().unwrap().success());
    for port in [5672, 5673, 6379, 6380, 25] {
        serve(REMOTE, port);
    }
    for port in [9000, 9001, 9002] {
        serve("127.0.0.1", port);
    }
    for (java, _) in jdks() {
        check(&java, classes.path());
    }
}

fn check(java: &Path, classes: &Path) {
    let table = toml::toml! {
        "192.0.2.1:5672" = "pass"
        "192.0.2.1:8125" = "pass"
        "192.0.2.1:6380" = "mock"
        "localhost:9001" = "mock"
        "localhost:9002" = "pass"
        "*" = "mock"
    };
    let (table, echo) = (table.try_into().unwrap(), Arc::new(Echo::default()));
    let server = ThirdParties::start(table, echo, Default::default(), &[]).unwrap();
    let agent = Agent::new(&[], &Default::default()).unwrap();
    let options = format!("{} {}", agent.java_tool_options(), server.java_options());
    let mut command = Command::new(java);
    command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"]);
    command.arg(classes);
    // Name services other than the system's: one for JDK 8, and one for those after it.
    let hosts = classes.join("hosts");
    std::fs::write(&hosts, "# ours\n127.0.0.1 other ALIAS.test # too\n").unwrap();
    command.arg(format!("-Djdk.net.hosts.file={}", hosts.display()));
    command.args(["-Dsun.net.spi.nameservice.provider.1=dns,sun", "Ways"]);
    command.env("JAVA_TOOL_OPTIONS", options);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut go = |way: &str, result: &str, notice: &str| {
        writeln!(input, "{way}").unwrap();
        let line = output.next().unwrap().unwrap();
        assert!(line.contains(result), "{java:?} {way}: {line}");
        let notices = server.notices().concat();
        let is_right = notices.contains(notice) && notices.is_empty() == notice.is_empty();
        assert!(is_right, "{java:?} {way}: {notices}");
    };
    let before = packets_that_left();

    for way in ["socket", "channel", "async", "by-address"] {
        go(&format!("{way} API.test 81"), "http://api.test:81/raw", "");
    }
    go("no-roots api.test 443", "https://api.test/raw", "");
    go("peer api.test 81", "api.test:81", "");
    go("socket nowhere.test 80", "UnknownHostException", "");
    go("socket a/b 80", "UnknownHostException", "");
    go("look-back api.test 0", "api.test", "");
    go("look-back 203.0.113.7 0", "203.0.113.7", "");
    go("machine - 0", "true", "");
    go("ping 203.0.113.7 0", "true", "");

    go("own localhost 0", "true", "");
    go("own 192.0.2.1 0", "true", "");
    go("own alias.test 0", "true", "");
    go("socket localhost 9000", "real", "service at localhost:9000");
    go("socket localhost 9000", "real", "");
    go("socket 127.0.0.1 9001", "http://127.0.0.1:9001/raw", "");
    go("socket localhost 9002", "real", "");
    go("socket localhost 9003", "Connection refused", "");

    go("database 192.0.2.1 6379", "real", "");
    go("database 192.0.2.1 6380", "closed", "192.0.2.1:6380");
    go("binary 192.0.2.1 5672", "real", "");
    let setting = r#""192.0.2.1:5673" = "pass""#;
    go("binary 192.0.2.1 5673", "closed", setting);
    go("silent 192.0.2.1 25", "closed", "192.0.2.1:25");

    let refused = "refused by tapfuzz";
    go("datagram stats.test 8125", refused, "stats.test:8125");
    go("connected-datagram 203.0.113.7 9", refused, "113.7:9");
    go("jndi 127.0.0.1 53", refused, "127.0.0.1:53");
    assert_eq!(packets_that_left(), before, "{java:?}");

    let statistics = UdpSocket::bind((REMOTE, 8125)).unwrap();
    go("datagram 192.0.2.1 8125", "sent", "");
    assert_eq!(statistics.recv(&mut [0; 10]).unwrap(), 1);
    drop(input);
    assert!(child.wait().unwrap().success());
}
