//! Damaged recordings and schemas give a result or an error, and never a panic.

use std::path::{Path, PathBuf};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tapfuzz_infer::schema::{Document, Export};
use tapfuzz_infer::{Api, read_recordings};
use tapfuzz_traffic::{HostFilter, Limits, Place, Value};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// Larger files make each round slow, and hold nothing new.
const LARGEST: u64 = 100_000;
const ODD: &str = r##"[null, true, 0, -1, 1e400, 0.0000001, 18446744073709551616, "", " ", "é\u0000",
    "{", "/{a}{", "#", "#/", "//", "%", "http://", "http://[", "(", "base64", [], [[]], [null], {},
    {"$ref": "#"}, {"allOf": [{"$ref": "#"}]}, {"type": "array", "minItems": 1e18},
    {"type": "string", "minLength": 4e9}, {"type": "number", "multipleOf": 1e-300, "maximum": 1e300}]"##;

/// One of our files, and those of the shared data that are here.
fn samples(own: &str, folders: &[&str]) -> Vec<Vec<u8>> {
    let mut files = vec![Path::new(ROOT).join(own)];
    for folder in folders {
        match Path::new(ROOT)
            .join("../shared/data")
            .join(folder)
            .read_dir()
        {
            Ok(entries) => files.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => eprintln!("skipping the samples of {folder}, which are not here"),
        }
    }
    files.sort();
    let is_fit = |file: &&PathBuf| file.metadata().unwrap().len() < LARGEST;
    let files = files.iter().filter(is_fit);
    files.map(|file| std::fs::read(file).unwrap()).collect()
}

/// JSON mostly stays JSON, so that the damage gets past the syntax.
fn damage(sample: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let odd = Value::from_json(ODD.as_bytes(), 8).unwrap();
    let Value::Array(odd) = odd else { panic!() };
    let tree = Value::from_json(sample, 128).ok();
    let Some(mut tree) = tree.filter(|_| rng.random_ratio(4, 5)) else {
        let mut bytes = sample.to_vec();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..=bytes.len());
            let rest = bytes[start..].iter().position(|&byte| byte == b'\n');
            let end = start + rest.unwrap_or(bytes.len() - start);
            let word = odd.choose(rng).unwrap().to_json().into_bytes();
            bytes.splice(
                start..end,
                if rng.random() {
                    word
                } else {
                    vec![rng.random()]
                },
            );
        }
        return bytes;
    };
    let mut places: Vec<Place> = Vec::new();
    tree.walk(&mut |place, _| places.push(place.clone()));
    for _ in 0..rng.random_range(1..8) {
        let other = tree.get(places.choose(rng).unwrap());
        let new = other.filter(|_| rng.random()).or(odd.choose(rng)).cloned();
        if let Some(old) = tree.get_mut(places.choose(rng).unwrap()) {
            *old = new.unwrap();
        }
    }
    tree.to_json().into_bytes()
}

/// `read` tells whether the bytes were taken. Both outcomes have to be common.
fn withstands(samples: &[Vec<u8>], read: impl Fn(&[u8]) -> bool + std::panic::RefUnwindSafe) {
    let is_thorough = std::env::var_os("TAPFUZZ_TEST_THOROUGH").is_some();
    let rounds = if is_thorough { 20_000 } else { 60 };
    let is_taken = |&seed: &u64| {
        let rng = &mut StdRng::seed_from_u64(seed);
        let bytes = damage(samples.choose(rng).unwrap(), rng);
        std::panic::catch_unwind(|| read(&bytes)).unwrap_or_else(|_| panic!("on seed {seed}"))
    };
    let taken = (0..rounds).filter(is_taken).count() as u64;
    assert!((rounds / 4..rounds).contains(&taken), "{taken} were taken");
}

#[test]
fn a_damaged_recording_is_read_or_refused() {
    let file = PathBuf::from(concat!(env!("CARGO_TARGET_TMPDIR"), "/damaged.har"));
    withstands(&samples("fixtures/shop/shop.har", &["har"]), |bytes| {
        std::fs::write(&file, bytes).unwrap();
        let (files, hosts) = ([file.clone()], HostFilter::new(&[]).unwrap());
        let apis = read_recordings(&files, &hosts, &Limits::default(), &mut drop);
        let export = |apis: Vec<Api>| Export::openapi(&Vec::from_iter(&apis), &mut drop).to_json();
        apis.and_then(export).is_ok()
    });
}

#[test]
fn a_damaged_schema_is_read_or_refused() {
    let own = "tests/fuzzing/schemas/constraints.yaml";
    let mut samples = samples(own, &["openapi", "openrpc"]);
    let exported = samples.iter().filter_map(|sample| export(sample));
    samples.extend(exported.map(String::into_bytes).collect::<Vec<_>>());
    withstands(&samples, |bytes| export(bytes).is_some());
}

fn export(schema: &[u8]) -> Option<String> {
    let (location, limits) = ("file:///api".parse().unwrap(), Limits::default());
    let load = &mut |_: &_| anyhow::bail!("no such file");
    let document = Document::parse(schema, &location, &limits, load, &mut drop).ok()?;
    let mut api = Api::default();
    document.add_to(&mut api, None, &mut drop);
    Export::openapi(&[&api], &mut drop).to_json().ok()
}
