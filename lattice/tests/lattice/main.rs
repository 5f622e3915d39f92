//! The built-in formats, through the crate's interface.

mod catalog;
mod inference;
mod learning;
mod safety;

use proptest::test_runner::{Config, RngSeed};
use tapfuzz_lattice::{Evidence, Format};

fn evidence<T: AsRef<str>>(samples: impl IntoIterator<Item = T>) -> Evidence {
    let mut evidence = Evidence::default();
    samples
        .into_iter()
        .for_each(|sample| evidence.add(sample.as_ref()));
    evidence
}

fn named(name: &str) -> Format {
    Format::named(name).expect(name)
}

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
