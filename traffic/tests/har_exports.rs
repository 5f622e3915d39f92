//! Files that real tools exported. They are kept beside the checkout, in `../shared/data/har`.

use std::path::{Path, PathBuf};

use tapfuzz_traffic::{Content, Direction, Exchange, Limits, har};

fn exports() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/har");
    if !folder.is_dir() {
        eprintln!("skipped: there is no {}", folder.display());
    }
    folder.canonicalize().ok()
}

fn load(path: &Path) -> (Vec<Exchange>, Vec<String>) {
    let (mut exchanges, mut warnings) = (Vec::new(), Vec::new());
    let limits = Limits::default();
    har::read(path, &limits, &mut |e| exchanges.push(e), &mut |w| {
        warnings.push(w)
    })
    .unwrap();
    (exchanges, warnings)
}

#[test]
fn every_export_gives_all_its_entries() {
    let Some(folder) = exports() else { return };
    let expected_warnings = [
        (
            "fiddler-connect.har",
            "CONNECT only opens a tunnel; skipped",
        ),
        (
            "mitmproxy-bad-gzip.har",
            "response.content: it is damaged gzip",
        ),
        ("playwright-external-body.har", "response.content._file"),
    ];
    let sources = std::fs::read_to_string(folder.join("SOURCES.tsv")).unwrap();
    for row in sources.lines().skip(1) {
        let columns: Vec<_> = row.split('\t').collect();
        let (exchanges, warnings) = load(&folder.join(columns[0]));
        let skipped = warnings.iter().filter(|w| w.ends_with("skipped")).count();
        assert_eq!((exchanges.len() + skipped).to_string(), columns[6], "{row}");
        match expected_warnings
            .iter()
            .find(|(file, _)| *file == columns[0])
        {
            Some((_, words)) => assert!(warnings.concat().contains(words), "{warnings:?}"),
            None => assert_eq!(warnings, [""; 0]),
        }
        for exchange in exchanges {
            assert!(
                exchange
                    .request
                    .headers
                    .iter()
                    .all(|(name, _)| !name.starts_with(':'))
            );
        }
    }
}

#[test]
fn quirks_give_the_request_that_was_sent() {
    let Some(folder) = exports() else { return };
    let entry = |file: &str, index: usize| load(&folder.join(file)).0.remove(index);
    let body = |file, index| {
        let request = entry(file, index).request;
        let (content, value) = Content::parse(&request.headers, &request.body, &Limits::default());
        format!("{content:?} {}", value.to_json())
    };
    assert_eq!(
        body("arc-form-params-only.har", 0),
        r#"Form {"user":"test","password":"test"}"#
    );
    assert_eq!(
        body("charles-v13.har", 2),
        r#"Multipart {"param1":"hello world\n"}"#
    );
    assert_eq!(body("optic-books-api.har", 7), r#"Json {"name":"mr-man"}"#);
    assert!(
        body("k6-multipart.har", 1).contains(r#""content_type":"image/jpeg","content":"/9j/4AAQ"#)
    );
    assert!(
        body("chrome-multipart.har", 0)
            .starts_with(r#"Multipart {"upfile":{"filename":"Small.gif""#)
    );
    assert!(body("proxyman-graphql.har", 0).starts_with(r#"Json {"query":"query film"#));

    let url = |file, index| entry(file, index).request.url.to_string();
    assert!(url("chrome-relative-url.har", 1).contains("://stevesouders.com/selenium/"));
    assert!(url("proxyman-query-params.har", 0).ends_with("/?hello=world&userId=abc-123"));
}

#[test]
fn quirks_give_the_response_that_came() {
    let Some(folder) = exports() else { return };
    let first = |file: &str| load(&folder.join(file)).0.remove(0);
    let body = |file| first(file).response.unwrap().body;
    assert_eq!(
        body("chrome-compressed-json.har").bytes,
        r#"{"id":"abc-123","firstName":"John"}"#
    );
    assert!(
        body("browsermob-no-version.har")
            .bytes
            .starts_with(b"Lorem ipsum")
    );
    assert!(body("webpagetest-v11-h2.har").truncated);
    assert!(!body("firefox-head.har").truncated);

    let message = first("pcap2har-websocket-text.har").messages.remove(1);
    assert_eq!(
        (message.direction, &*message.body.bytes),
        (Direction::Send, &b"test message"[..])
    );
    assert_eq!(message.time.to_string(), "2016-09-29T13:32:26.89231Z");

    let failed = first("mitmproxy-errors.har");
    assert!(failed.response.is_none() && failed.error.is_some());
    assert_eq!(
        first("insomnia-json-post.har").started.to_string(),
        "2018-03-31T18:45:23.457Z"
    );
}
