//! Other tools load what we write. Run these with `--ignored`.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Folder, HAR, is_isolated, run};

/// Records a page, a compressed reply, a binary one and a failure, and gives their origin.
fn record(folder: &Folder, flags: &[&str]) -> String {
    let (origin, proxy) = (folder.https_origin(), folder.record(flags));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all("déjà vu".as_bytes()).unwrap();
    folder.write("gzip", gzip.finish().unwrap());
    folder.write("blob", b"\xff\x00\xfe\x80");
    proxy.curl(&[&origin.url("/page?content-type=text/html&set-cookie=s%3Dabcdef")]);
    for (file, path) in [
        (
            "@gzip",
            "/text?content-encoding=gzip&content-type=application/json",
        ),
        ("@blob", "/blob"),
    ] {
        proxy.curl(&["-XGET", "--data-binary", file, &origin.url(path)]);
    }
    proxy.curl(&["http://127.0.0.1:1/down"]);
    origin.url("")
}

#[test]
#[ignore = "needs mitmdump"]
fn mitmproxy_reads_every_entry() {
    if !is_isolated() {
        return;
    }
    for flags in [&[][..], &["--redact"]] {
        let folder = Folder::new();
        record(&folder, flags);
        let arguments = ["-nr", HAR, "--flow-detail", "3", "--set", "confdir=tmp"];
        let ran = run(&mut folder.command("mitmdump", &arguments));
        for part in ["/page", "déjà vu", "ff 00 fe 80", "/down"] {
            assert!(ran.code == 0 && ran.out.contains(part), "{part}: {ran:?}");
        }
    }
}

#[test]
#[ignore = "needs chromium, and playwright-core in NODE_PATH"]
fn playwright_replays_it() {
    const SCRIPT: &str = "(async () => {
        const executablePath = child_process.execSync('command -v chromium').toString().trim();
        const browser = await require('playwright-core').chromium.launch({ executablePath });
        const page = await browser.newPage();
        await page.routeFromHAR('out.har');
        await page.goto(process.argv[1] + '/page?content-type=text/html&set-cookie=s%3Dabcdef');
        console.log(await page.evaluate(async () => [
            await (await fetch('/text?content-encoding=gzip&content-type=application/json')).text(),
            await (await fetch('/blob')).bytes(),
        ].join(' ')));
        await browser.close();
    })()";
    if !is_isolated() {
        return;
    }
    let folder = Folder::new();
    let origin = record(&folder, &[]);
    let mut node = folder.command("node", &["-e", SCRIPT, &origin]);
    let ran = run(node.env("HOME", folder.path("tmp")).env_remove("TMPDIR"));
    assert_eq!(ran.out, "déjà vu 255,0,254,128\n", "{ran:?}");
}
