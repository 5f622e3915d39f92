//! `tapfuzz.toml`, the home of settings too rare for a flag.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use tapfuzz_traffic::Limits;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::{fuzz, mock, redact};

const DEFAULT_FILE: &str = "tapfuzz.toml";
const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    /// Where it was read from, for messages.
    #[serde(skip)]
    pub file: PathBuf,
    pub limits: Limits,
    pub redact: redact::Settings,
    pub mock: mock::Settings,
    pub fuzz: fuzz::Settings,
    pub formats: Vec<tapfuzz_lattice::Custom>,
    pub agent: tapfuzz_jvm_agent::Settings,
    pub outbound: tapfuzz_proxy::outbound::Table,
}

impl Config {
    /// Reads `path`, or else the default file if there is one.
    pub fn load(path: Option<&Path>) -> Result<Config> {
        let default = Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists());
        let Some(path) = path.or(default) else {
            return Ok(Config::default());
        };
        let text = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        let config = text.and_then(|text| Config::parse(&text));
        let config = config.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Config {
            file: path.into(),
            ..config
        })
    }

    fn parse(text: &str) -> Result<Config> {
        let mut table = DeTable::parse(text)?;
        for (_, value) in table.get_mut().iter_mut() {
            expand(value, text)?;
        }
        let config = Config::deserialize(Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(text));
            error
        })?;
        let version = config.version.unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "it has version {version}, and this tapfuzz reads version {VERSION}"
        );
        Ok(config)
    }
}

/// Replaces `${NAME}` in each string after parsing, so that a variable's text stays text.
fn expand(value: &mut toml::Spanned<DeValue>, source: &str) -> Result<()> {
    let start = value.span().start;
    match value.get_mut() {
        DeValue::String(text) => {
            let line = || source[..start].matches('\n').count() + 1;
            *text = substitute(text)
                .with_context(|| format!("line {}", line()))?
                .into();
        }
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| expand(item, source))?,
        DeValue::Table(table) => table
            .iter_mut()
            .try_for_each(|(_, item)| expand(item, source))?,
        _ => {}
    }
    Ok(())
}

/// `$${` stands for a plain `${`.
fn substitute(text: &str) -> Result<String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        done.push_str(before);
        rest = after;
        if before.ends_with('$') {
            done.push('{');
            continue;
        }
        let (name, tail) = after.split_once('}').context("a ${ is never closed")?;
        let value = std::env::var(name).map_err(|cause| anyhow!("${{{name}}}: {cause}"))?;
        done.push_str(&value);
        rest = tail;
    }
    Ok(done + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        format!("{:#}", Config::parse(text).err().expect("an error"))
    }

    #[test]
    fn variables_are_expanded_and_can_be_escaped() {
        assert_eq!(
            substitute("a ${CARGO_PKG_NAME} $x $${HOME}").unwrap(),
            "a tapfuzz $x ${HOME}"
        );
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = Config::parse("\u{feff}[limits]\r\nnesting = 300\r\n").unwrap();
        assert_eq!(config.limits.nesting, 300);
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let unknown = error("[limits]\nnestng = 1");
        assert!(unknown.contains("line 2") && unknown.contains("nestng"));
        assert_eq!(
            error("\nx = '${NO_SUCH_VARIABLE}'"),
            "line 2: ${NO_SUCH_VARIABLE}: environment variable not found"
        );
        assert!(error("version = 2").contains("version 2"));
    }
}
