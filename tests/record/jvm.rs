//! What a JVM serves is recorded together with what it calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Stdio;

use tapfuzz_traffic::Exchange;

use crate::support::{Folder, HAR, read_until, run, works};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record");

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn clients_from_outside_are_recorded_and_other_protocols_pass() {
    if !works(&["javac", "-version"]) {
        return;
    }
    let (folder, source) = (Folder::new(), format!("{HERE}/clients/Servers.java"));
    let mut javac = folder.command("javac", &["--release", "8", "-d", ".", &source]);
    assert_eq!(run(javac.arg("-J-XX:TieredStopAtLevel=1")).code, 0);
    let homes = std::env::var_os("TAPFUZZ_TEST_JDKS");
    let homes = homes.iter().flat_map(std::env::split_paths);
    for java in homes
        .map(|home| home.join("bin/java"))
        .chain([PathBuf::from("java")])
    {
        let mut command = folder.recorder(&["--force", "--"]);
        command.arg(java).arg("Servers");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut recorder = command.stderr(Stdio::null()).spawn().unwrap();
        let mut ports = BufReader::new(recorder.stdout.take().unwrap()).lines();
        let ways = ["socket", "channel", "timed"];
        for way in ways {
            let address = format!("127.0.0.1:{}", ports.next().unwrap().unwrap());
            let (mut client, mut reply) = (TcpStream::connect(&address).unwrap(), String::new());
            write!(client, "GET /{way} HTTP/1.0\r\nHost: shop.test\r\n\r\n").unwrap();
            client.read_to_string(&mut reply).unwrap();
            assert!(reply.ends_with(way), "{reply}");

            let mut client = TcpStream::connect(&address).unwrap();
            assert_eq!(read_until(&mut client, "\n"), "hello\n");
            client.write_all(b"!").unwrap();
            assert_eq!(read_until(&mut client, "!"), "!");
        }
        assert!(recorder.wait().unwrap().success());
        let exchanges = folder.exchanges();
        assert!(exchanges.iter().all(|exchange| exchange.served));
        let urls = exchanges.iter().map(|e| e.request.url.to_string());
        let expected = ways.map(|way| format!("http://localhost/{way}"));
        assert_eq!(urls.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_maven_suite_becomes_one_origin_and_its_third_parties() {
    if !works(&["mvn", "--version"]) {
        return;
    }
    let (folder, pom) = (Folder::new(), format!("{HERE}/suite/pom.xml"));
    let mut command = folder.recorder(&["--", "mvn", "-B", "-q", "-f", &pom, "test"]);
    let ran = run(command.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1"));
    assert_eq!(ran.code, 0, "{ran:?}");

    let (served, called): (Vec<_>, Vec<_>) = folder.exchanges().into_iter().partition(|e| e.served);
    let line = |exchange: &Exchange| {
        let reply = text(&exchange.response.as_ref().unwrap().body.bytes);
        let request = &exchange.request;
        format!("{} {} {reply}", request.method, request.url)
    };
    assert_eq!(
        served.iter().map(line).collect::<Vec<_>>(),
        [
            "GET http://localhost/notes?a=1%20%26&b=2+%26 now",
            "POST http://localhost/notes?c=3 now",
            "POST http://localhost/notes now",
            "POST http://localhost/notes now",
            "GET http://localhost/later later",
            "GET http://localhost/prices 7",
            "GET http://localhost/prices 7",
        ]
    );
    let body = |index: usize| text(&served[index].request.body.bytes);
    assert_eq!(served[0].request.headers.get("cookie"), Some("s=t"));
    assert_eq!([body(1), body(2)], ["{}", "d=4"]);
    assert_eq!(served[5].request.headers.get("host"), Some("localhost"));
    let location = served[5].response.as_ref().unwrap().headers.get("location");
    assert_eq!(location, Some("http://localhost/prices/1"));
    let paths: Vec<_> = called.iter().map(|e| e.request.url.path()).collect();
    assert_eq!(paths, ["/rates", "/rates"]);

    // The app is told from its third parties, and the upload can be read.
    let api = folder.tapfuzz(&["infer", HAR, "--format", "openapi"]);
    let api: serde_json::Value = serde_json::from_str(&api.out).expect(&api.log);
    assert_eq!(api["servers"][0]["url"], "http://localhost");
    let upload = &api["paths"]["/notes"]["post"]["requestBody"]["content"]["multipart/form-data"];
    let upload = upload.to_string();
    assert!(
        upload.contains("\"file\"") && upload.contains("\"e\""),
        "{api}"
    );
}
