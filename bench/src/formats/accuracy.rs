//! Inferred formats against those that public schemas declare for their examples.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_lattice::{Evidence, Format};
use walkdir::WalkDir;

use super::examples::{self, Case};
use super::keywords::{self, Keyword};

/// A keyword with fewer cases is shown, but left out of the average.
const FEWEST: usize = 5;

/// Infer a format from the examples of each string in some schemas, and compare it with the
/// declared one
#[derive(clap::Args)]
pub struct Args {
    /// A directory of OpenAPI or Swagger files in JSON. The first name below it is the publisher
    schemas: PathBuf,
    /// Use the half of the publishers that is for tuning, and list its misses
    #[arg(long)]
    tuning: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    /// The declared format, or one below it.
    Exact,
    /// An ancestor of the declared format.
    Wider,
    /// Another format, all of whose texts conform.
    Narrower,
    Wrong,
}

pub fn run(args: Args) -> Result<()> {
    let cases = read(&args)?;
    ensure!(
        !cases.is_empty(),
        "no examples in {}",
        args.schemas.display()
    );
    let publishers: BTreeSet<_> = cases.iter().map(|(publisher, _)| publisher).collect();
    println!(
        "{} strings with a format and examples, from {} publishers",
        cases.len(),
        publishers.len()
    );

    let keywords = keywords::all();
    let (mut valid, mut every) = (Table::default(), Table::default());
    let mut unknown = BTreeMap::<&str, usize>::new();
    for (_, (name, texts)) in &cases {
        let Some(keyword) = keywords
            .iter()
            .find(|k| k.names.contains(&&*name.to_lowercase()))
        else {
            *unknown.entry(name).or_default() += 1;
            continue;
        };
        let mut evidence = Evidence::default();
        texts.iter().for_each(|text| evidence.add(text));
        let verdict = judge(keyword, evidence.format());
        let conforms = texts.iter().all(|text| keyword.accepts(text));
        every.add(keyword, verdict);
        if conforms {
            valid.add(keyword, verdict);
        }
        if args.tuning && verdict != Verdict::Exact {
            let note = if conforms { "" } else { " (does not conform)" };
            let texts = format!("{texts:?}");
            println!(
                "{verdict:?}{note}: {name} as {}: {texts:.100}",
                evidence.format()
            );
        }
    }
    valid.print("Strings whose examples conform to their keyword");
    every.print("All strings, also those whose examples do not conform");
    let mut unknown: Vec<_> = unknown.into_iter().map(|(name, n)| (n, name)).collect();
    unknown.sort_by(|a, b| b.cmp(a));
    let total: usize = unknown.iter().map(|(n, _)| n).sum();
    let commonest: Vec<_> = unknown
        .iter()
        .take(12)
        .map(|(n, name)| format!("{name} {n}"))
        .collect();
    println!(
        "\nNot judged, as their keyword has no agreed syntax: {total} ({}, …)",
        commonest.join(", ")
    );
    Ok(())
}

fn judge(keyword: &Keyword, inferred: Format) -> Verdict {
    let declared = keyword.format.and_then(Format::named);
    if declared.is_some_and(|declared| inferred.is(declared.name())) {
        Verdict::Exact
    } else if declared.unwrap_or(Format::TEXT).is(inferred.name()) {
        Verdict::Wider
    } else if keyword.includes.iter().any(|name| inferred.is(name)) {
        Verdict::Narrower
    } else {
        Verdict::Wrong
    }
}

/// The cases of one half of the publishers. What a publisher repeats counts once.
fn read(args: &Args) -> Result<BTreeSet<(String, Case)>> {
    let mut cases = BTreeSet::new();
    for entry in WalkDir::new(&args.schemas) {
        let path = entry?.into_path();
        let publisher = publisher(path.strip_prefix(&args.schemas)?);
        if path.extension().is_none_or(|it| it != "json")
            || is_for_tuning(&publisher) != args.tuning
        {
            continue;
        }
        let parse = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        let document = parse().with_context(|| format!("cannot read {}", path.display()))?;
        cases.extend(
            examples::cases(&document)
                .into_iter()
                .map(|case| (publisher.clone(), case)),
        );
    }
    Ok(cases)
}

fn publisher(path: &Path) -> String {
    let path = path.with_extension("");
    path.to_string_lossy()
        .split(['/', ':'])
        .next()
        .unwrap_or_default()
        .into()
}

/// One bit of the name's FNV-1a hash, so that the halves never change.
fn is_for_tuning(publisher: &str) -> bool {
    let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    publisher.bytes().fold(0x811c_9dc5, mix) >> 16 & 1 == 0
}

/// How often each keyword got each verdict.
#[derive(Default)]
struct Table(BTreeMap<&'static str, [usize; 4]>);

impl Table {
    fn add(&mut self, keyword: &Keyword, verdict: Verdict) {
        self.0.entry(keyword.names[0]).or_default()[verdict as usize] += 1;
    }

    fn print(&self, title: &str) {
        let row = |name: &str, cases: usize, shares: [f64; 4]| {
            let shares = shares.map(|share| format!("{:.1}%", 100.0 * share));
            println!("| {name} | {cases} | {} |", shares.join(" | "));
        };
        println!(
            "\n{title}\n\n| Keyword | Strings | Exact | Wider | Narrower | Wrong |\n|---|--:|--:|--:|--:|--:|"
        );
        let mut averaged = Vec::new();
        for (name, counts) in &self.0 {
            let cases: usize = counts.iter().sum();
            let shares = counts.map(|count| count as f64 / cases as f64);
            row(name, cases, shares);
            averaged.extend((cases >= FEWEST).then_some((cases, shares)));
        }
        let mean = |i: usize| {
            averaged.iter().map(|(_, shares)| shares[i]).sum::<f64>() / averaged.len() as f64
        };
        let name = format!("Mean of the {} with {FEWEST} or more", averaged.len());
        row(
            &name,
            averaged.iter().map(|(cases, _)| cases).sum(),
            std::array::from_fn(mean),
        );
    }
}
