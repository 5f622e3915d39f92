//! The findings that a project knows of and does not want its builds to fail on.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tapfuzz_search::Finding;

use crate::VERSION;
use crate::text::label;

pub(crate) const FILE: &str = "baseline.txt";
const HEADER: &str = "tapfuzz baseline";

/// By id, the words that follow it on its line.
#[derive(Clone, Default)]
pub struct Baseline(BTreeMap<String, String>);

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline> {
        let text = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        text.and_then(|text| Baseline::parse(&text))
            .with_context(|| {
                let path = path.display();
                format!("cannot read {path} (a baseline is a copy of a run's {FILE})")
            })
    }

    fn parse(text: &str) -> Result<Baseline> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut lines =
            (lines.zip(1..)).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        // An empty file accepts nothing, which is how a project may start.
        if let Some((first, number)) = lines.next() {
            let version = first.strip_prefix(HEADER).map(str::trim);
            let version = version
                .with_context(|| format!("line {number} has to read `{HEADER} {VERSION}`"))?;
            ensure!(
                version == VERSION.to_string(),
                "it has version {version:?}, and this tapfuzz reads version {VERSION}"
            );
        }
        let entry = |(line, number): (&str, u32)| {
            let (id, words) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            ensure!(
                id.len() >= 8 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'),
                "line {number} does not start with the id of a finding"
            );
            Ok((id.to_owned(), words.trim().to_owned()))
        };
        lines.map(entry).collect::<Result<_>>().map(Baseline)
    }

    /// A fault that has spread to a further operation is still known.
    pub(crate) fn knows(&self, finding: &Finding) -> bool {
        finding.ids.iter().any(|id| self.0.contains_key(id))
    }

    /// The file with these findings added. Nothing is taken out, since a search may miss a fault.
    pub(crate) fn with<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> String {
        let mut entries = self.0.clone();
        for finding in findings {
            for id in &finding.ids {
                entries.entry(id.clone()).or_insert_with(|| label(finding));
            }
        }
        let mut lines: Vec<_> = entries.iter().map(|(id, words)| (words, id)).collect();
        lines.sort();
        let mut text = format!("{HEADER} {VERSION}\n");
        for (words, id) in lines {
            let _ = writeln!(text, "{id}  {words}");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_may_be_edited_by_hand_but_a_mistake_names_its_line() {
        let text = "\u{feff}# ours\r\ntapfuzz baseline 1\r\n\r\n0123abcd-2\tany words\r\n";
        assert_eq!(Baseline::parse(text).unwrap().0["0123abcd-2"], "any words");
        let error = |text| Baseline::parse(text).err().unwrap().to_string();
        assert!(error("tapfuzz baseline 1\n<<<<<<< HEAD").contains("line 2"));
        assert!(error("tapfuzz baseline 2").contains("version"));
        assert!(error("{}").contains("line 1"));
    }
}
