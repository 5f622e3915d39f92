//! A network of loopback alone, and what to run in it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{fixture_jar, is_thorough};

/// A documentation address that loopback has there too, to stand for another host.
pub const REMOTE: &str = "192.0.2.1";
const INSIDE: &str = "TAPFUZZ_TEST_IS_ISOLATED";

/// Runs the calling test again in a network namespace. It is true in that second run.
pub fn is_isolated() -> bool {
    const SET_UP: &str = r#"PATH="$PATH:/usr/sbin:/sbin"
        ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$0" "$@""#;
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["-rn", "sh", "-c", SET_UP]).env(INSIDE, "1");
        command
    };
    if !unshare().arg("true").status().is_ok_and(|s| s.success()) {
        eprintln!("skipped: this test needs unshare, ip and user namespaces");
        return false;
    }
    let thread = std::thread::current();
    let mut again = unshare();
    again.arg(env::current_exe().unwrap());
    let output = again.args(["--exact", thread.name().unwrap()]).output();
    let output = output.unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

/// The kernel's count of what was bound for another host, and of datagrams to anywhere.
pub fn packets_that_left() -> u64 {
    let table = std::fs::read_to_string("/proc/net/snmp").unwrap();
    let lines: Vec<_> = table.lines().collect();
    let v4 = lines
        .chunks(2)
        .flat_map(|pair| pair[0].split(' ').zip(pair[1].split(' ')));
    let table = std::fs::read_to_string("/proc/net/snmp6").unwrap_or_default();
    let v6 = table.lines().filter_map(|line| line.split_once(' '));
    let counts = |name: &str| name.ends_with("OutNoRoutes") || name.ends_with("OutDatagrams");
    v4.chain(v6)
        .filter(|(name, _)| counts(name))
        .map(|(_, count)| count.trim().parse::<u64>().unwrap())
        .sum()
}

/// `fixtures/clients`, which has to be asked for once outside the namespace.
pub fn clients_jar() -> &'static Path {
    static JAR: LazyLock<PathBuf> = LazyLock::new(|| {
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/clients");
        if env::var_os(INSIDE).is_none() {
            fixture_jar("clients", None);
        }
        project.join("target/app.jar")
    });
    &JAR
}

/// Each `java` with its version: the default one, and in a thorough run those of `TAPFUZZ_TEST_JDKS`.
pub fn jdks() -> Vec<(PathBuf, u32)> {
    let listed = env::var_os("TAPFUZZ_TEST_JDKS").filter(|_| is_thorough());
    let others = listed.iter().flat_map(env::split_paths);
    let all = ["java".into()].into_iter();
    let with_version = |java: PathBuf| {
        let banner = Command::new(&java).arg("-version").output().unwrap().stderr;
        let banner = String::from_utf8(banner).unwrap();
        let version = banner.split('"').nth(1).unwrap().trim_start_matches("1.");
        let major = version.split(['.', '-']).next().unwrap().parse().unwrap();
        (java, major)
    };
    all.chain(others.map(|home| home.join("bin/java")))
        .map(with_version)
        .collect()
}
