//! What the benchmarks of the search share: apps, recorded sessions and runs of tapfuzz.

pub mod app;
pub mod fuzzer;
pub mod namespace;
pub mod peer;
pub mod process;
pub mod recorder;
pub mod session;

pub fn median<T: PartialOrd + Copy>(figures: &[T]) -> T {
    let mut sorted = figures.to_vec();
    sorted.sort_by(|a, b| a.partial_cmp(b).expect("a figure is a number"));
    sorted[sorted.len() / 2]
}
