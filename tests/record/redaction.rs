//! `redact` and `record --redact`, from the file to the mock.

use std::path::Path;

use nix::sys::signal::Signal;

use crate::origin::Origin;
use crate::support::{Folder, HAR, Ran, reply, run};

/// Logs in, and follows the token that it is given under a harmless name.
const SESSION: &str = r#"set -e
    token=$(curl -qfsS -c jar -d 'user=buyer&password=CANARY-7' "$0/login" | cut -d '"' -f 4)
    curl -qfsS -b jar -H "Authorization: Bearer $token" -F note=hi "$0/orders/$token?api_key=CANARY-8" > /dev/null
    echo "$token""#;

fn record(folder: &Folder, origin: &Origin, flags: &[&str]) -> Ran {
    let session = ["--", "sh", "-c", SESSION, &origin.url("")];
    let ran = run(folder.recorder(flags).args(session));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran
}

#[test]
fn a_redacted_session_is_the_same_each_time_and_can_be_mocked() {
    let folder = Folder::new();
    let origin = folder.https_origin();
    let ran = record(&folder, &origin, &["--redact"]);
    let first = folder.read(HAR);
    let cookie = origin.last().headers["cookie"].to_str().unwrap()[2..].to_owned();
    for secret in [ran.out.trim(), &cookie, "CANARY"] {
        assert!(
            !first.contains(secret) && !ran.log.contains(secret),
            "{secret}"
        );
    }
    record(&folder, &origin, &["--redact", "--force"]);
    assert_eq!(folder.read(HAR), first);

    record(&folder, &origin, &["--force"]);
    assert!(folder.read(HAR).contains("CANARY"));
    assert_eq!(
        folder.tapfuzz(&["redact", HAR, "-o", HAR, "--force"]).code,
        0
    );
    assert_eq!(folder.read(HAR), first);

    let mocked = folder.tapfuzz(&["mock", HAR, "--", "sh", "-c", SESSION, &origin.url("")]);
    assert_eq!((mocked.code, origin.seen().len()), (0, 6), "{mocked:?}");
}

#[test]
fn without_a_command_the_file_is_redacted_after_every_exchange() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    folder.write("tapfuzz.toml", "[redact]\nfields = ['email']");
    let mut proxy = folder.record(&["--redact"]);
    let login = proxy.curl(&[
        "-d",
        "email=buyer%40shop.test&pin=CANARY",
        &origin.url("/login"),
    ]);
    assert!(!folder.read(HAR).contains("CANARY") && !folder.read(HAR).contains("shop.test"));
    let token = login.split('"').nth(3).unwrap();
    proxy.curl(&["-H", &format!("X-Api-Key: {token}"), &origin.url("/a")]);
    proxy.curl(&[&origin.url("/b")]);
    proxy.signal(Signal::SIGKILL);
    assert_eq!(proxy.exit_code(), None);

    assert!(!folder.read(HAR).contains(token));
    let exchanges = folder.exchanges();
    let stand_in = exchanges[1].request.headers.get("x-api-key").unwrap();
    assert_eq!(
        reply(&exchanges[0]).body.bytes,
        login.replace(token, stand_in)
    );
    assert_eq!(folder.paths(), ["/login", "/a", "/b"]);
}

#[test]
fn with_a_command_nothing_is_written_until_every_secret_is_known() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let script = r#"curl -qsS -o /dev/null "$0" && cat out.har"#;
    let ran =
        run(&mut folder.recorder(&["--redact", "--", "sh", "-c", script, &origin.url("/login")]));
    assert!(
        ran.out.contains("entries") && !ran.out.contains("login"),
        "{ran:?}"
    );
    assert_eq!(folder.paths(), ["/login"]);
}

#[test]
fn redact_replaces_nothing_unasked_and_leaves_nothing_after_an_error() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    record(&folder, &origin, &[]);
    folder.write("bad.har", "[]");
    let before = folder.read(HAR);
    for (arguments, message) in [
        (&[HAR, "-o", HAR][..], "pass --force"),
        (&["bad.har", "-o", HAR, "--force"], "not a HAR file"),
        (&["none.har", "-o", "new.har"], "cannot read none.har"),
        (
            &[HAR, "-o", "new.har", "--host", "x"],
            "--host matches nothing",
        ),
    ] {
        let ran = folder.tapfuzz(&[&["redact"], arguments].concat());
        assert!(ran.code == 2 && ran.log.contains(message), "{ran:?}");
    }
    assert!(folder.read(HAR) == before && !folder.path("new.har").exists());
}

#[test]
fn real_exports_come_out_valid_with_their_calls_and_without_their_cookies() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/har");
    let Ok(samples) = samples.read_dir() else {
        return eprintln!("skipped: there is no {}", samples.display());
    };
    let (folder, mut cookies) = (Folder::new(), 0);
    for path in samples.flatten().map(|sample| sample.path()) {
        let mut before = Vec::new();
        let mut keep = |exchange| before.push(exchange);
        let read = tapfuzz_traffic::har::read(&path, &Default::default(), &mut keep, &mut |_| {});
        if read.is_err() || before.is_empty() {
            continue;
        }
        let ran = folder.tapfuzz(&["redact", path.to_str().unwrap(), "-o", HAR, "--force"]);
        assert_eq!(ran.code, 0, "{ran:?}");
        let paths: Vec<_> = before.iter().map(|e| e.request.url.path()).collect();
        assert_eq!(folder.paths(), paths);
        let (text, replies) = (folder.read(HAR), before.iter().flat_map(|e| &e.response));
        for (name, value) in replies.flat_map(|reply| reply.headers.set_cookies()) {
            assert!(
                value.len() < 6 || !text.contains(value),
                "{name} in {path:?}"
            );
            cookies += usize::from(value.len() >= 6);
        }
    }
    assert!(cookies > 0);
}
