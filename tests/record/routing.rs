//! Where requests go, and who may send them.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use crate::origin::Origin;
use crate::support::{Folder, HAR, ORIGIN_CA, TAPFUZZ, is_isolated, read_until, reply, run};

#[test]
fn upstream_makes_us_the_server_and_keeps_the_client_with_us() {
    let folder = Folder::new();
    let origin = folder.https_origin();
    let proxy = folder.record(&["--upstream", &origin.url("/api/")]);
    let query = format!(
        "?location={}&set-cookie=s%3D1;Domain%3Dshop.test",
        origin.url("/api/b")
    );
    let from = format!("Origin: {}", proxy.url(""));
    let answer = proxy.curl(&["-ix", "", "-H", &from, &proxy.url(&format!("/a{query}"))]);
    assert!(
        answer.contains(&format!("location: {}\r\n", proxy.url("/api/b"))),
        "{answer}"
    );
    assert!(answer.contains("set-cookie: s=1\r\n") && answer.ends_with("/api/a"));
    let headers = origin.last().headers;
    assert_eq!(headers["host"], format!("localhost:{}", origin.port));
    assert_eq!(headers["origin"], origin.url(""));

    // A command that is given our URL also has us as its proxy.
    assert_eq!(proxy.curl(&[&proxy.url("/api/b")]), "/api/b");
    let exchanges = folder.exchanges();
    assert_eq!(exchanges[1].request.url.as_str(), origin.url("/api/b"));
    assert_eq!(
        reply(&exchanges[0]).headers.get("location"),
        Some(&*origin.url("/api/b"))
    );
}

#[test]
fn plain_http_in_a_tunnel_is_recorded_whatever_its_method() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&[]);
    assert_eq!(
        proxy.curl(&["--proxytunnel", "-XPUT", &origin.url("/a")]),
        "/a"
    );
    assert_eq!(folder.exchanges()[0].request.url.as_str(), origin.url("/a"));
}

#[test]
fn hosts_outside_the_filter_pass_untouched() {
    let folder = Folder::new();
    let (picked, plain, secure) = (
        Origin::start(None),
        Origin::start(None),
        folder.https_origin(),
    );
    let proxy = folder.record(&["--host", &format!("local*:{}", picked.port)]);
    assert_eq!(
        proxy.curl(&["--cacert", ORIGIN_CA, &secure.url("/a")]),
        "/a"
    );
    assert_eq!(proxy.curl(&[&plain.url("/b"), &picked.url("/c")]), "/b/c");
    assert_eq!(folder.paths(), ["/c"]);
}

#[test]
fn asking_the_proxy_for_its_own_address_is_an_error_and_no_loop() {
    let folder = Folder::new();
    let proxy = folder.record(&[]);
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "127.1"] {
        let mut client = proxy.get(&format!("http://{host}:{}/", proxy.port));
        let status = read_until(&mut client, "\r\n");
        assert!(
            status.contains(" 400 ") || status.contains(" 502 "),
            "{host}: {status}"
        );
    }
    assert!(
        proxy
            .curl(&["--proxytunnel", &proxy.url("/")])
            .contains("this is a proxy")
    );
    assert!(folder.exchanges().len() <= 1);
}

#[test]
fn a_malformed_target_leads_to_no_other_port() {
    if !is_isolated() {
        return;
    }
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let proxy = folder.record(&["--upstream", &origin.url("")]);
    for start in ["OPTIONS *", "GET http://localhost:99999/"] {
        let mut client = proxy.send(&format!("{start} HTTP/1.1\r\nHost: a.test\r\n\r\n"));
        assert!(read_until(&mut client, "\r\n").contains(" 400 "), "{start}");
    }
}

#[test]
fn a_wildcard_in_no_proxy_covers_addresses() {
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let settings = [("http_proxy", "http://127.0.0.1:1"), ("no_proxy", "*")];
    let proxy = folder.start(folder.recorder(&[]).envs(settings));
    assert_eq!(
        proxy.curl(&[&format!("http://127.0.0.1:{}/a", origin.port)]),
        "/a"
    );
}

/// A proxy that tells of the head of each connection's first request.
fn corporate_proxy() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://staff:p%40ss@{}", listener.local_addr().unwrap());
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = read_until(&mut client, "\r\n\r\n");
            sender.send(head.clone()).unwrap();
            let Some(target) = head.strip_prefix("CONNECT ") else {
                client
                    .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\ncached")
                    .unwrap();
                continue;
            };
            let Ok(server) = TcpStream::connect(target.split(' ').next().unwrap()) else {
                client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
                continue;
            };
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, heads)
}

#[test]
fn the_proxy_that_the_environment_names_is_used_with_its_credentials() {
    let folder = Folder::new();
    let (plain, secure, tunnelled) = (
        Origin::start(None),
        folder.https_origin(),
        folder.https_origin(),
    );
    let (corporate, heads) = corporate_proxy();
    let hosts = [plain.port, secure.port, 1].map(|port| format!("--host=*:{port}"));
    let mut command = folder.recorder(&hosts.each_ref().map(String::as_str));
    command
        .env("http_proxy", &corporate)
        .env("HTTPS_PROXY", &corporate);
    let proxy = folder.start(command.env("NO_PROXY", "127.0.0.1"));

    assert_eq!(
        proxy.curl(&[&plain.url("/a"), &secure.url("/b")]),
        "cached/b"
    );
    assert_eq!(
        proxy.curl(&["--cacert", ORIGIN_CA, &tunnelled.url("/c")]),
        "/c"
    );
    assert_eq!(
        proxy.curl(&[&format!("http://127.0.0.1:{}/d", plain.port)]),
        "/d"
    );
    assert!(
        proxy
            .curl(&["https://localhost:1/"])
            .contains("answered 403 Forbidden")
    );
    let heads: Vec<_> = heads.try_iter().collect();
    assert!(heads[0].starts_with(&format!("GET {} ", plain.url("/a"))));
    for port in [secure.port, tunnelled.port] {
        assert!(
            heads
                .iter()
                .any(|head| head.starts_with(&format!("CONNECT localhost:{port} ")))
        );
    }
    assert!(
        heads
            .iter()
            .all(|head| head.contains("Proxy-Authorization: Basic c3RhZmY6cEBzcw=="))
    );
    assert!(!secure.last().headers.contains_key("proxy-authorization"));
    let told = folder.read(HAR) + &proxy.log();
    assert!(!told.contains("c3RhZmY") && !told.contains("staff"));
}

#[test]
fn a_shell_whose_proxy_is_us_makes_no_loop() {
    if !is_isolated() {
        return;
    }
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let mut command = folder.command(TAPFUZZ, &["record", "-o", HAR]);
    let proxy = folder.start(command.env("http_proxy", "http://localhost:7878"));
    assert_eq!(
        (proxy.port, &*proxy.curl(&[&origin.url("/a")])),
        (7878, "/a")
    );
    let ran = folder.tapfuzz(&[
        "record",
        "-o",
        "x",
        "--listen",
        "81",
        "--upstream",
        "http://localhost:81",
    ]);
    assert!(
        ran.code == 2 && ran.log.contains("is where we listen"),
        "{ran:?}"
    );
}

#[test]
fn off_loopback_only_the_named_clients_are_served() {
    if !is_isolated() {
        return;
    }
    let (folder, origin) = (Folder::new(), Origin::start(None));
    let mut command = folder.command(TAPFUZZ, &["record", "-o", HAR, "--listen", "0.0.0.0:0"]);
    let ran = run(&mut command);
    assert!(
        ran.code == 2 && ran.log.contains("--allow-client"),
        "{ran:?}"
    );

    let proxy = folder.start(command.args(["--allow-client", "192.0.2.8/30"]));
    let ours = format!("http://192.0.2.1:{}", proxy.port);
    let ask = |from, url: &str| proxy.curl(&["-x", &ours, "--interface", from, url]);
    assert_eq!(ask("192.0.2.9", &origin.url("/a")), "/a");
    assert!(ask("192.0.2.9", &format!("{ours}/__tapfuzz/ca.pem")).contains("CERTIFICATE"));
    assert!(ask("192.0.2.7", &origin.url("/b")).contains("192.0.2.7 may not"));
    let tunnel = ["-px", &ours, "--interface", "192.0.2.7", &origin.url("/c")];
    assert!(run(&mut proxy.curl_command(&tunnel)).log.contains("403"));
    assert_eq!(
        (folder.paths(), origin.seen().len()),
        (vec!["/a".to_owned()], 1)
    );
    assert_eq!(proxy.log().matches("--allow-client 192.0.2.7").count(), 1);
}
