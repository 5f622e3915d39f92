//! Reading HAR files that are odd, damaged, large or packed.

use std::io::{Cursor, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};
use tapfuzz_traffic::{Exchange, HostFilter, Limits, har};

#[derive(Debug, Default)]
struct Loaded {
    exchanges: Vec<Exchange>,
    warnings: Vec<String>,
    error: String,
}

impl Loaded {
    fn body(&self, index: usize) -> &[u8] {
        &self.exchanges[index].response.as_ref().unwrap().body.bytes
    }
}

fn load_path(path: &Path, limits: &Limits) -> Loaded {
    let mut loaded = Loaded::default();
    let short = |text: String| text.replace(&format!("{}/", path.parent().unwrap().display()), "");
    let outcome = har::read(path, limits, &mut |e| loaded.exchanges.push(e), &mut |w| {
        loaded.warnings.push(short(w))
    });
    loaded.error = outcome
        .err()
        .map(|error| short(format!("{error:#}")))
        .unwrap_or_default();
    loaded
}

fn load_with(bytes: impl AsRef<[u8]>, limits: &Limits) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.har");
    std::fs::write(&path, bytes).unwrap();
    load_path(&path, limits)
}

fn load(bytes: impl AsRef<[u8]>) -> Loaded {
    load_with(bytes, &Limits::default())
}

fn file(entries: impl Into<Json>) -> String {
    format!(
        "{:#}",
        json!({"log": {"entries": entries.into(), "version": 1.25}})
    )
}

fn entry(content: Json) -> Json {
    json!({
        "request": {"method": "GET", "url": "http://shop.test/"},
        "response": {"status": 200, "content": content},
    })
}

fn coded_entry(coding: &str, bytes: &[u8]) -> Json {
    let mut entry = entry(json!({"encoding": "base64", "text": STANDARD.encode(bytes)}));
    entry["response"]["headers"] = json!([
        {"name": "Content-Encoding", "value": coding},
        {"name": "Content-Type", "value": "text/plain"},
    ]);
    entry
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn an_unusable_entry_is_skipped_and_named_with_its_field() {
    let url = "http://shop.test/";
    let loaded = load(file([
        json!({"request": {"method": "GET", "url": url}, "time": {}, "cache": 7}),
        json!({"request": {"method": "GET"}}),
        json!({"request": {"method": "GET", "url": url, "headers": [{}, "secret"]}}),
        json!({"request": {"method": "GET", "url": "data:text/plain,x"}}),
        entry(json!({"text": "?", "encoding": "base64"})),
        json!(null),
        entry(json!({"text": "last"})),
    ]));
    assert_eq!(loaded.exchanges.len(), 2);
    assert_eq!(loaded.body(1), b"last");
    assert_eq!(
        loaded.warnings,
        [
            "a.har: entry 2: request.url: missing; skipped",
            "a.har: entry 3: request.headers[1]: expected an object with a name and a value; skipped",
            "a.har: entry 4: request.url: the scheme data is not HTTP; skipped",
            "a.har: entry 5: response.content.text: not base64, though its encoding says so; skipped",
            "a.har: entry 6: expected an object; skipped",
        ]
    );
}

#[test]
fn a_flood_of_warnings_is_counted() {
    let warnings = load(file(vec![json!({}); 1000])).warnings;
    assert_eq!(
        (warnings.len(), &*warnings[20]),
        (21, "a.har: 980 more warnings")
    );
}

#[test]
fn a_file_cut_at_any_byte_gives_its_whole_entries() {
    let one = entry(json!({"text": "é\"\u{1}", "size": -1.5e3, "x": [true, null]})).to_string();
    let head = r#"{"log":{"entries":["#;
    let text = format!(r#"{head}{one},{one}],"version":1.25}}}}"#);
    for length in head.len()..text.len() {
        let loaded = load(&text.as_bytes()[..length]);
        let whole = ((length - head.len() + 1) / (one.len() + 1)).min(2);
        assert_eq!(loaded.exchanges.len(), whole, "{length}: {loaded:?}");
        assert!(
            loaded.warnings.concat().contains("cut short"),
            "{length}: {loaded:?}"
        );
    }
}

#[test]
fn entries_of_any_size_cross_the_edges_of_the_buffer() {
    let sizes = || (0..600).map(|n| n * 7).chain([3_000_000, 1]);
    let entries: Vec<_> = sizes()
        .map(|n| entry(json!({"text": "é".repeat(n)})))
        .collect();
    let loaded = load(file(entries));
    assert_eq!(loaded.warnings, [""; 0]);
    for (index, size) in sizes().enumerate() {
        assert_eq!(loaded.body(index), "é".repeat(size).as_bytes());
    }
}

#[test]
fn damage_is_placed_by_line_and_column() {
    let one = entry(json!({"text": "x".repeat(1000)})).to_string();
    let head = format!(
        "{{\"log\":{{\"entries\":[\n{}",
        format!("{one},\n").repeat(500)
    );
    let loaded = load(format!("{head}  {{\"a\": oops}}]}}}}"));
    assert_eq!(
        loaded.warnings,
        ["a.har: line 502, column 9: expected value; the rest is skipped, after 500 whole entries"]
    );
    let twice = load(file([entry(json!({}))]).repeat(2));
    assert!(twice.warnings[0].contains("text after the end of the HAR"));
}

#[test]
fn a_file_that_is_no_har_is_an_error() {
    for (text, cause) in [
        ("", "the file is empty"),
        (
            "\n <html>",
            "not a HAR file: line 2, column 2: expected a JSON object",
        ),
        (
            r#"{"openapi": "3.1.0"}"#,
            "not a HAR file: it has no log field",
        ),
        (
            r#"{"log": {}}"#,
            "not a HAR file: it has no log.entries field",
        ),
        (r#"{"log": {"#, "not a HAR file: it ends before log.entries"),
    ] {
        assert_eq!(load(text).error, format!("cannot read a.har: {cause}"));
    }
    let missing = load_path(Path::new("no/such.har"), &Limits::default());
    assert!(
        missing
            .error
            .starts_with("cannot read such.har: No such file")
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = file([entry(json!({"text": "café ☕"}))]);
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        utf16,
        gzip(text.as_bytes()),
        zip(&[("x.har", text.as_bytes()), ("__MACOSX/._x.har", b"\0")]),
    ] {
        let loaded = load(bytes);
        assert_eq!(loaded.body(0), "café ☕".as_bytes());
        assert_eq!((loaded.warnings.len(), &*loaded.error), (0, ""));
    }
    let latin1: Vec<u8> = text.replace('☕', "").chars().map(|c| c as u8).collect();
    assert!(load(latin1).warnings[0].contains("not UTF-8"));
    assert!(
        load(text.replace('☕', r"\ud83d"))
            .body(0)
            .starts_with("café \u{fffd}".as_bytes())
    );
}

#[test]
fn text_goes_back_to_the_charset_that_it_was_sent_in() {
    let sized = |size| {
        let mut entry = entry(json!({"text": "café", "size": size}));
        entry["response"]["headers"] =
            json!([{"name": "content-type", "value": "text/plain; charset=ISO-8859-1"}]);
        entry
    };
    let loaded = load(file([sized(4), sized(5)]));
    assert_eq!(
        (loaded.body(0), loaded.body(1)),
        (&b"caf\xe9"[..], "café".as_bytes())
    );
}

#[test]
fn what_only_the_parsed_lists_hold_is_put_back() {
    let loaded = load(file([json!({
        "request": {
            "method": "get",
            "url": "wss://shop.test/a#top",
            "queryString": [{"name": "q", "value": "a&b"}, {"name": "n", "value": 2}],
            "cookies": [{"name": "s", "value": "1"}],
        },
        "response": {
            "status": "302",
            "redirectURL": "/b",
            "headers": [{"name": "Set-Cookie", "value": "a=1\nb=2"}],
        },
    })]));
    let Exchange {
        request, response, ..
    } = &loaded.exchanges[0];
    assert_eq!(request.url.as_str(), "https://shop.test/a?q=a%26b&n=2");
    assert_eq!(request.headers.get("cookie"), Some("s=1"));
    let headers: Vec<_> = response.as_ref().unwrap().headers.iter().collect();
    assert_eq!(
        headers,
        [
            ("Set-Cookie", "a=1"),
            ("Set-Cookie", "b=2"),
            ("Location", "/b")
        ]
    );
}

#[test]
fn bodies_stored_as_they_were_on_the_wire_are_decompressed() {
    let text = "plain ".repeat(50);
    let mut brotli = Vec::new();
    brotli::BrotliCompress(&mut text.as_bytes(), &mut brotli, &Default::default()).unwrap();
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    zlib.write_all(text.as_bytes()).unwrap();
    let zlib = zlib.finish().unwrap();
    let loaded = load(file([
        coded_entry("gzip", &gzip(text.as_bytes())),
        coded_entry("gzip", text.as_bytes()),
        coded_entry("br", &brotli),
        coded_entry("br", text.as_bytes()),
        coded_entry("deflate", &zlib),
        coded_entry("deflate", &zlib[2..]),
        coded_entry("zstd", &zstd::encode_all(text.as_bytes(), 1).unwrap()),
        coded_entry("br, GZIP", &gzip(&brotli)),
    ]));
    for index in 0..8 {
        assert_eq!(loaded.body(index), text.as_bytes(), "{index}");
    }
}

#[test]
fn input_past_a_limit_is_refused_by_the_name_of_the_limit() {
    let limits = Limits {
        har_entry: 2000,
        decompressed_body: 5000,
        ..Limits::default()
    };
    for size in [2000, 2_000_000] {
        let long = file([entry(json!({})), entry(json!({"text": "x".repeat(size)}))]);
        assert_eq!(
            load_with(long, &limits).error,
            "cannot read a.har: entry 2 is larger than 2000 bytes (limits.har_entry)"
        );
    }
    let bomb = load_with(file([coded_entry("gzip", &gzip(&[0; 5001]))]), &limits);
    assert!(bomb.exchanges.is_empty() && bomb.warnings[0].contains("limits.decompressed_body"));
    let har = file([entry(json!({"_file": "big"}))]);
    let packed = load_with(
        zip(&[("a.har", har.as_bytes()), ("big", &[0; 5001])]),
        &limits,
    );
    assert!(packed.warnings[0].contains("limits.decompressed_body"));
}

#[test]
fn side_files_come_from_the_folder_of_the_har_and_nowhere_else() {
    let root = tempfile::tempdir().unwrap();
    let (folder, private) = (root.path().join("hars"), root.path().join("private"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(&private, "private").unwrap();
    std::fs::write(folder.join("body.bin"), b"\xff\x00").unwrap();
    std::os::unix::fs::symlink(&private, folder.join("link")).unwrap();
    let names = ["body.bin", "../private", "link", private.to_str().unwrap()];
    let text = file(names.map(|name| entry(json!({"_file": name}))));
    std::fs::write(folder.join("a.har"), &text).unwrap();

    let loaded = load_path(&folder.join("a.har"), &Limits::default());
    assert_eq!(loaded.body(0), b"\xff\x00");
    for index in 1..4 {
        assert_eq!(loaded.body(index), b"");
        assert!(loaded.warnings[index - 1].contains("outside the HAR's folder"));
    }
    let packed = load(zip(&[
        ("x/har.har", text.as_bytes()),
        ("x/body.bin", b"packed"),
    ]));
    assert_eq!(packed.body(0), b"packed");
}

#[test]
fn several_files_are_an_error_only_if_none_gives_an_exchange() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["empty.har", "shop.har"].map(|name| folder.path().join(name));
    std::fs::write(&paths[0], file([json!({})])).unwrap();
    std::fs::write(&paths[1], file([entry(json!({}))])).unwrap();
    let read = |paths, glob: &str| {
        let (hosts, mut count) = (HostFilter::new(&[glob.to_owned()]).unwrap(), 0);
        let outcome = har::read_all(
            paths,
            &hosts,
            &Limits::default(),
            &mut |_| count += 1,
            &mut drop,
        );
        outcome.map(|()| count).map_err(|error| error.to_string())
    };
    assert_eq!(read(&paths, "*.test"), Ok(1));
    assert!(
        read(&paths[..1], "*")
            .unwrap_err()
            .starts_with("no usable entry in")
    );
    assert!(
        read(&paths, "other.test")
            .unwrap_err()
            .ends_with("the hosts there are shop.test")
    );
}
