//! `record -- CMD` and `mock -- CMD` with real clients, none of them set up for a proxy.

use std::io::Write;
use std::net::TcpListener;

use nix::sys::signal::Signal;

use crate::origin::Origin;
use crate::support::{Folder, HAR, TAPFUZZ, is_isolated, read_until, run, works};

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/clients");

/// `client` is given two origins, and prints what each says to `paths`. It is recorded, and then
/// mocked, and in neither run may a request slip past.
fn is_caught(client: &[&str], paths: &[&str]) {
    let folder = Folder::new();
    let (plain, secure) = (Origin::start(None), folder.https_origin());
    let origins = [format!("http://127.0.0.1:{}", plain.port), secure.url("")];
    let expected = [paths, paths].concat();
    for mut command in [
        folder.recorder(&[]),
        folder.command(TAPFUZZ, &["mock", HAR]),
    ] {
        command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1")));
        let ran = run(command.arg("--").args(client).args(&origins));
        assert!(ran.code == 0 && !ran.log.contains("warning"), "{ran:?}");
        assert_eq!(ran.out.lines().collect::<Vec<_>>(), expected);
        assert_eq!(plain.seen().len() + secure.seen().len(), expected.len());
    }
    let urls = origins
        .iter()
        .flat_map(|origin| paths.iter().map(move |path| format!("{origin}{path}")));
    let recorded = folder
        .exchanges()
        .into_iter()
        .map(|e| String::from(e.request.url));
    assert_eq!(recorded.collect::<Vec<_>>(), urls.collect::<Vec<_>>());
}

#[test]
fn curl_is_caught() {
    is_caught(
        &["sh", "-c", r#"curl -qsSw '\n' "$0/curl" "$1/curl""#],
        &["/curl"],
    );
}

fn python_is_caught(module: &str, text_of_url: &str) {
    let script = format!(
        "import sys, {module}\nfor o in sys.argv[1:]: url = o + '/py'; print({text_of_url})"
    );
    if works(&["python3", "-c", &format!("import {module}")]) {
        is_caught(&["python3", "-c", &script], &["/py"]);
    }
}

#[test]
fn urllib_is_caught() {
    python_is_caught(
        "urllib.request",
        "urllib.request.urlopen(url).read().decode()",
    );
}

#[test]
fn requests_is_caught() {
    python_is_caught("requests", "requests.get(url).text");
}

#[test]
#[ignore = "needs httpx for python3"]
fn httpx_is_caught() {
    python_is_caught("httpx", "httpx.get(url).text");
}

#[test]
fn python_that_ignores_proxy_variables_is_caught() {
    if works(&["python3", "--version"]) {
        let paths = ["/connection", "/asyncio"];
        is_caught(&["python3", &format!("{CLIENTS}/client.py")], &paths);
    }
}

#[test]
fn python_keeps_its_own_start_up_file_and_mocks_a_name_that_has_no_address() {
    if !works(&["python3", "--version"]) || !is_isolated() {
        return;
    }
    let folder = Folder::new();
    folder.write("sitecustomize.py", "print('mine')");
    let entry = serde_json::json!({
        "request": {"method": "GET", "url": "https://api.shop.test/a"},
        "response": {"status": 200, "content": {"text": "mocked"}},
    });
    folder.write(
        HAR,
        serde_json::json!({"log": {"entries": [entry]}}).to_string(),
    );
    let script = "import http.client as h; c = h.HTTPSConnection('api.shop.test'); \
                  c.request('GET', '/a'); print(c.getresponse().read().decode())";
    let mut mock = folder.command(TAPFUZZ, &["mock", HAR, "--", "python3", "-c", script]);
    let ran = run(mock.env("PYTHONPATH", folder.path("")));
    assert_eq!((ran.code, &*ran.out), (0, "mine\nmocked\n"), "{ran:?}");
}

#[test]
fn node_is_caught() {
    if works(&["node", "--version"]) {
        let paths = ["/plain", "/agent", "/fetch", "/http2"];
        is_caught(&["node", &format!("{CLIENTS}/node.cjs")], &paths);
    }
}

#[test]
fn java_is_caught() {
    if works(&["javac", "-version"]) {
        let paths = ["/connection", "/client", "/socket"];
        is_caught(&["java", &format!("{CLIENTS}/Client.java")], &paths);
    }
}

#[test]
fn node_still_reaches_a_database_and_still_finds_a_port_closed() {
    if !works(&["node", "--version"]) {
        return;
    }
    let (folder, database) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let script = format!(
        "net.connect(1, '127.0.0.1').on('error', (error) => {{
           console.log(error.code);
           net.connect({}).end('QUIT').pipe(process.stdout);
         }})",
        database.local_addr().unwrap().port()
    );
    std::thread::spawn(move || {
        for mut stream in database.incoming().flatten() {
            stream.write_all(b"hello ").unwrap();
            let said = read_until(&mut stream, "QUIT");
            stream.write_all(said.as_bytes()).unwrap();
        }
    });
    for hosts in ["*", "shop.test"] {
        let ran =
            run(&mut folder.recorder(&["--force", "--host", hosts, "--", "node", "-e", &script]));
        assert_eq!(ran.out, "ECONNREFUSED\nhello QUIT", "{ran:?}");
    }
}

#[test]
fn chromium_is_caught() {
    let named = |name: &&str| {
        std::process::Command::new(name)
            .arg("--version")
            .output()
            .is_ok()
    };
    let chromium = ["chromium-browser"]
        .into_iter()
        .find(named)
        .unwrap_or("chromium");
    if !works(&[chromium, "--version"]) || !is_isolated() {
        return;
    }
    let folder = Folder::new();
    let (page, api) = (Origin::start(None), folder.https_origin());
    // The page is made of a header, as our origin sends no HTML.
    let start = page.url(&format!("/start?refresh=0;{}", api.url("/arrived")));
    let hosts = ["--host", "localhost"];
    for mut command in [
        folder.recorder(&hosts),
        folder.command(TAPFUZZ, &["mock", HAR]),
    ] {
        // Whoever runs the test is root in its namespace, where the sandbox cannot start.
        command.args([
            "--",
            chromium,
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
        ]);
        command.args([
            "--disable-background-networking",
            "--user-data-dir=profile",
            "--incognito",
        ]);
        command.args(["--virtual-time-budget=5000", "--dump-dom", &start]);
        // Chromium makes a socket in TMPDIR, whose path must be short.
        let ran = run(command.env("HOME", folder.path("tmp")).env_remove("TMPDIR"));
        assert!(ran.code == 0 && ran.out.contains(">/arrived<"), "{ran:?}");
    }
    let arrivals = api
        .seen()
        .into_iter()
        .filter(|(head, _)| head.uri.path() == "/arrived");
    assert!(
        arrivals
            .map(|(head, _)| head.version)
            .eq([http::Version::HTTP_2])
    );
    assert_eq!(folder.paths()[0], "/start");
}

#[test]
fn the_exit_code_is_the_commands_and_125_when_the_failure_is_ours() {
    let folder = Folder::new();
    let ran = run(&mut folder.recorder(&["--", "./missing"]));
    assert!(
        ran.code == 125 && ran.log.contains("cannot run ./missing"),
        "{ran:?}"
    );
    assert!(!folder.path(HAR).exists());

    let ran = run(&mut folder.recorder(&["--", "sh", "-c", "exit 7"]));
    assert!(
        ran.code == 7 && ran.log.contains("warning: no request came from sh"),
        "{ran:?}"
    );
    assert_eq!(run(&mut folder.recorder(&["--", "true"])).code, 125);

    let mut proxy = folder.record(&["--force", "--", "sleep", "60"]);
    proxy.signal(Signal::SIGTERM);
    assert_eq!(proxy.exit_code(), Some(128 + 15));
    assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_old_file_stays_unless_the_command_passes_and_is_heard() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    for flags in [&["--force"][..], &["--force", "--redact"]] {
        folder.write(HAR, "old");
        let record = |script| {
            let command = ["--", "sh", "-c", script, &origin.url("/a")];
            run(folder.recorder(flags).args(command)).code
        };
        assert_eq!(
            (record(r#"curl -qs "$0"; exit 3"#), &*folder.read(HAR)),
            (3, "old")
        );
        assert_eq!((record("true"), &*folder.read(HAR)), (0, "old"));
        assert_eq!(
            (record(r#"curl -qs "$0""#), folder.paths()),
            (0, vec!["/a".into()])
        );
        // A server is stopped, and has no way to pass.
        assert_eq!(
            (record(r#"curl -qs "$0/b"; kill $$"#), folder.paths()),
            (143, vec!["/a/b".into()])
        );
    }
    let mut names = folder.path("").read_dir().unwrap().flatten();
    assert!(!names.any(|file| file.file_name().to_string_lossy().starts_with('.')));
}
