//! The recording survives whatever happens to us.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::origin::Origin;
use crate::support::{Folder, HAR, Proxy, TAPFUZZ, is_isolated, read_until, run, wait_for};

#[test]
fn every_finished_exchange_is_there_after_any_signal() {
    let endings = [
        (Signal::SIGINT, Some(0)),
        (Signal::SIGTERM, Some(0)),
        (Signal::SIGKILL, None),
    ];
    for (signal, code) in endings {
        let (folder, origin) = (Folder::new(), Origin::start(None));
        let mut proxy = folder.record(&[]);
        assert_eq!(folder.exchanges(), []);
        let _idle = ["/a", "/b", "/c"].map(|path| {
            let mut client = proxy.get(&origin.url(path));
            read_until(&mut client, &format!("\r\n\r\n{path}"));
            client
        });
        proxy.signal(signal);
        assert_eq!(proxy.exit_code(), code);
        assert_eq!(folder.paths(), ["/a", "/b", "/c"]);
        assert_eq!(
            folder.path(HAR).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn a_write_that_sigkill_tears_is_mended() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let mut proxy = folder.record(&[]);
    proxy.curl(&[&origin.url("/a")]);
    let whole = folder.read(HAR);
    proxy.curl(&["-d", &"x".repeat(99_000), &origin.url("/b")]);
    let longer = folder.read(HAR);
    let torn = |at: usize| [&longer[..at], whole.get(at..).unwrap_or_default()].concat();

    folder.write(HAR, torn(150_000));
    proxy.signal(Signal::SIGKILL);
    assert_eq!(proxy.exit_code(), None);
    wait_for("the mending", || (folder.read(HAR) == whole).then_some(()));

    for at in whole.len() - 5..whole.len() + 900 {
        folder.write(HAR, torn(at));
        tapfuzz_traffic::har::mend(&folder.path(HAR)).unwrap();
        assert_eq!(folder.read(HAR), whole, "torn at {at}");
    }
}

/// The proxy has 64 KiB to write to.
fn runs_out_of_room(folder: &Folder, mut proxy: Proxy, file: &str) {
    let (origin, big) = (Origin::start(None), "x".repeat(70_000));
    proxy.curl(&[&origin.url("/a")]);
    assert_eq!(proxy.curl(&["-d", &big, &origin.url("/b")]), big);
    proxy.await_log("warning: cannot write");
    har::from_path(folder.path(file)).unwrap();
    proxy.curl(&[&origin.url("/c")]);
    proxy.signal(Signal::SIGINT);
    assert_eq!(proxy.exit_code(), Some(2));
    assert!(
        proxy.log().contains("2 are in it and 1 are lost"),
        "{}",
        proxy.log()
    );
    folder.write(HAR, folder.read(file));
    assert_eq!(folder.paths(), ["/a", "/c"]);
}

#[test]
fn a_full_disk_is_reported_and_spoils_nothing() {
    if !is_isolated() {
        return;
    }
    let folder = Folder::new();
    let script = r#"mount -t tmpfs -o size=64k none tmp && exec "$0" record -o tmp/full.har"#;
    let proxy = folder.start(&mut folder.command("sh", &["-c", script, TAPFUZZ]));
    runs_out_of_room(&folder, proxy, "tmp/full.har");
    run(&mut folder.command("umount", &["tmp"]));
}

#[test]
fn a_limit_on_file_size_is_the_same() {
    let folder = Folder::new();
    let script = r#"ulimit -f 64 && exec "$0" record -o small.har --listen 0"#;
    let proxy = folder.start(&mut folder.command("sh", &["-c", script, TAPFUZZ]));
    runs_out_of_room(&folder, proxy, "small.har");
}

#[test]
fn each_mistake_gets_one_message_and_spoils_no_file() {
    let folder = Folder::new();
    let proxy = folder.record(&[]);
    folder.write("old.har", "precious");
    let busy = format!("-o old.har --force --listen {}", proxy.port);
    for (flags, message) in [
        (
            "-o old.har --listen 0",
            "old.har exists; pass --force to replace it",
        ),
        (&busy, "the port is in use; pick another with --listen"),
        (
            "-o tmp --listen 0",
            "cannot write tmp: it is not a regular file",
        ),
        ("-o old.har/x --listen 0", "cannot write old.har/x: "),
        (
            "-o x --listen 0 --trust old.har",
            "cannot trust old.har: it holds no PEM",
        ),
        (
            "-o x --listen 0 --allow-client me",
            "me is not an IP address or network",
        ),
    ] {
        let ran = run(folder.command(TAPFUZZ, &["record"]).args(flags.split(' ')));
        assert!(
            ran.log.starts_with("error: ") && ran.log.contains(message),
            "{ran:?}"
        );
        assert_eq!((ran.code, ran.log.lines().count()), (2, 1));
    }
    assert_eq!(folder.read("old.har"), "precious");
    assert!(!folder.path("x").exists());
}

/// The benchmark goes on to a million.
#[test]
#[cfg(target_os = "linux")]
fn memory_stays_flat_on_one_connection() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    let (mut client, padding) = (proxy.send(""), "x".repeat(4000));
    let request = format!(
        "GET {} HTTP/1.1\r\nX-Padding: {padding}\r\n\r\n",
        origin.url("/end")
    );
    let mut kibibytes_after = |requests| {
        for _ in 0..requests {
            client.write_all(request.as_bytes()).unwrap();
            read_until(&mut client, "/end");
        }
        let status = fs::read_to_string(format!("/proc/{}/status", proxy.id())).unwrap();
        let (_, rest) = status.split_once("RssAnon:").unwrap();
        rest.split_whitespace()
            .next()
            .unwrap()
            .parse::<i64>()
            .unwrap()
    };
    let (early, late) = (kibibytes_after(200), kibibytes_after(2000));
    assert!(late - early < 2000, "from {early} to {late} KiB");
}
