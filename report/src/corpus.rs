//! The tests worth keeping, saved as the run goes and read by the run that resumes it.
//!
//! The first line names the operation of each call id, since ids change when the API does.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tapfuzz_infer::Api;
use tapfuzz_search::suite::is_echo;
use tapfuzz_search::{Earlier, Finding, Test};
use tapfuzz_traffic::{Value, create_private};

use crate::saved::{check_version, parse_versioned};
use crate::{CORPUS, FINDINGS, VERSION, load};

const FILE: &str = "tests.jsonl";
/// The findings that the next run has to look for, with the call ids of [`FILE`].
const SUSPECTS: &str = "findings.json";

#[derive(Serialize, Deserialize)]
struct Suspects {
    version: u32,
    findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    operations: Vec<String>,
}

pub(crate) struct Writer {
    path: PathBuf,
    header: Header,
    file: Option<File>,
}

fn operations(api: &Api) -> Vec<String> {
    let examples = api.examples.iter();
    examples
        .map(|e| api.operations[e.operation].to_string())
        .collect()
}

fn line(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(line)
}

impl Writer {
    pub fn new(root: &Path, api: &Api) -> Writer {
        Writer::of(root, operations(api))
    }

    fn of(root: &Path, operations: Vec<String>) -> Writer {
        Writer {
            path: root.join(CORPUS).join(FILE),
            header: Header {
                version: VERSION,
                operations,
            },
            file: None,
        }
    }

    /// Puts these tests in place of all so far, in one step.
    pub fn replace(&mut self, tests: &[Test]) -> Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = BufWriter::new(create_private(&draft)?);
        file.write_all(&line(&self.header)?)?;
        for test in tests {
            file.write_all(&line(test)?)?;
        }
        self.file = Some(file.into_inner()?);
        Ok(fs::rename(draft, &self.path)?)
    }

    pub fn replace_findings(&self, findings: Vec<Finding>) -> Result<()> {
        let (path, version) = (self.path.with_file_name(SUSPECTS), VERSION);
        let draft = path.with_extension("new");
        create_private(&draft)?.write_all(&line(&Suspects { version, findings })?)?;
        Ok(fs::rename(draft, path)?)
    }

    pub fn add(&mut self, test: &Test) -> Result<()> {
        let file = self.file.as_mut().context("the corpus is not open")?;
        Ok(file.write_all(&line(test)?)?)
    }
}

/// The tests of a file, and what their ids mean.
pub(crate) struct Corpus {
    operations: Vec<String>,
    tests: Vec<Test>,
}

impl Corpus {
    fn open(directory: &Path) -> Result<Option<Corpus>> {
        let path = directory.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let place = |number: usize| format!("cannot read {}, line {number}", path.display());
        let bytes = fs::read(&path).with_context(|| place(1))?;
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let first = lines.next().unwrap_or_default();
        let header =
            check_version(first).and_then(|()| Ok(serde_json::from_slice::<Header>(first)?));
        let operations = header.with_context(|| place(1))?.operations;
        // A run that was killed may have left half a line.
        let whole = lines.zip(2..).filter(|(line, _)| line.ends_with(b"\n"));
        let parse = |(line, number)| serde_json::from_slice(line).with_context(|| place(number));
        let tests = whole.map(parse).collect::<Result<_>>()?;
        Ok(Some(Corpus { operations, tests }))
    }

    /// Its tests with the ids of other `operations`, and without the calls that those lack.
    fn translate(self, operations: &[String]) -> Vec<Test> {
        let (ids, mut tests) = (new_ids(&self.operations, operations), self.tests);
        let new_id = |old: u32| ids.get(old as usize).copied().flatten();
        for test in &mut tests {
            test.calls.retain_mut(|call| {
                call.input.for_each_leaf_mut(&mut |_, leaf| {
                    if let Value::Link(link) = leaf
                        && !is_echo(link)
                    {
                        match new_id(link.call) {
                            Some(id) => link.call = id,
                            None => *leaf = std::mem::take(&mut link.recorded),
                        }
                    }
                });
                new_id(call.id).map(|id| call.id = id).is_some()
            });
        }
        tests.retain(|test| !test.calls.is_empty());
        tests
    }

    pub fn write(self, root: &Path, findings: Vec<Finding>) -> Result<()> {
        let mut writer = Writer::of(root, self.operations);
        writer.replace(&self.tests)?;
        writer.replace_findings(findings)
    }
}

/// An earlier run's findings and corpus, without the calls that `api` no longer has.
pub(crate) fn read(root: &Path, api: &Api) -> Result<Earlier> {
    let Some(mut corpus) = Corpus::open(&root.join(CORPUS))? else {
        return Ok(Earlier::default());
    };
    let (now, mut findings) = (operations(api), Vec::new());
    for mut finding in suspects(root)? {
        // A probe's markers are not for mutating.
        corpus
            .tests
            .extend(finding.proof.is_none().then(|| finding.test.clone()));
        let own = Corpus {
            operations: corpus.operations.clone(),
            tests: vec![std::mem::take(&mut finding.test)],
        };
        let test = own.translate(&now).pop();
        findings.extend(test.map(|test| Finding { test, ..finding }));
    }
    let tests = corpus.translate(&now);
    Ok(Earlier { findings, tests })
}

/// The findings of the run, and those that it had yet to look for. A cache may hold the corpus alone.
fn suspects(root: &Path) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if root.join(FINDINGS).is_dir() {
        let saved = load(root)?.into_iter().flat_map(|run| run.findings);
        findings.extend(saved.map(|(_, finding)| finding));
    }
    let file = root.join(CORPUS).join(SUSPECTS);
    if file.exists() {
        findings.extend(parse_versioned::<Suspects>(&file)?.findings);
    }
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(finding.id().to_owned()));
    Ok(findings)
}

/// Each test of these directories once.
pub(crate) fn join(directories: &[PathBuf]) -> Result<Option<Corpus>> {
    let all = directories
        .iter()
        .filter_map(|one| Corpus::open(one).transpose());
    let mut all = all.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(all.next().map(|mut whole| {
        whole
            .tests
            .extend(all.flat_map(|other| other.translate(&whole.operations)));
        let mut seen = HashSet::new();
        whole.tests.retain(|test| seen.insert(test.clone()));
        whole
    }))
}

/// For each old id, that of the same operation's example in the same position, or of its last.
fn new_ids(old: &[String], new: &[String]) -> Vec<Option<u32>> {
    let mut ids: HashMap<&String, Vec<u32>> = HashMap::new();
    for (id, name) in new.iter().enumerate().rev() {
        ids.entry(name).or_default().push(id as u32);
    }
    let next = |name| {
        let left = ids.get_mut(name)?;
        if left.len() > 1 {
            left.pop()
        } else {
            left.first().copied()
        }
    };
    old.iter().map(next).collect()
}

#[cfg(test)]
mod tests {
    use tapfuzz_infer::Call;
    use tapfuzz_traffic::Link;

    use super::*;

    #[test]
    fn links_follow_their_calls_to_new_ids_and_an_echo_stays() {
        let test = |id, sources: [u32; 2]| {
            let link = |call| {
                Value::Link(Box::new(Link {
                    call,
                    ..Link::default()
                }))
            };
            let input = Value::Array(sources.map(link).into());
            Test::from_iter([&Call {
                id,
                input,
                ..Call::default()
            }])
        };
        let corpus = Corpus {
            operations: vec!["a".into(), "b".into()],
            tests: vec![test(1, [0, u32::MAX])],
        };
        let translated = corpus.translate(&["b".into(), "a".into()]);
        assert_eq!(translated, [test(0, [1, u32::MAX])]);
    }
}
