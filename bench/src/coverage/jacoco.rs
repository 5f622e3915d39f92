//! JaCoCo's agent and its report tool.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;

const VERSION: &str = "0.8.15";
const COPY_GOAL: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy";

pub struct Jacoco {
    agent: PathBuf,
    cli: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counter {
    pub covered: u32,
    pub total: u32,
}

pub struct Score {
    pub lines: Counter,
    pub branches: Counter,
}

impl Jacoco {
    /// Gets the jars through Maven, unless they are beside this program already.
    pub fn fetch() -> Result<Jacoco> {
        Ok(Jacoco {
            agent: fetch("org.jacoco.agent", "runtime")?,
            cli: fetch("org.jacoco.cli", "nodeps")?,
        })
    }

    /// The JVM option that sends the coverage of the classes in `patterns` to a collector.
    pub fn java_option(&self, patterns: &BTreeSet<String>, port: u16) -> String {
        let includes = Vec::from_iter(patterns.iter().map(String::as_str)).join(":");
        format!(
            "\"-javaagent:{}=output=tcpclient,address=127.0.0.1,port={port},includes={includes}\"",
            self.agent.display()
        )
    }

    /// Scores an `.exec` file, and writes XML and HTML reports beside it.
    pub fn report(&self, exec: &Path, classes: &Path, sources: &[PathBuf]) -> Result<Score> {
        let xml = exec.with_extension("xml");
        let mut command = Command::new("java");
        command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
        command.arg("-jar").arg(&self.cli).arg("report").arg(exec);
        command.arg("--classfiles").arg(classes);
        command.arg("--xml").arg(&xml);
        command.arg("--html").arg(exec.with_extension(""));
        for source in sources {
            command.arg("--sourcefiles").arg(source);
        }
        let printed = run(&mut command)?;
        ensure!(
            !printed.contains("do not match"),
            "the classes that ran are not those of --classes:\n{printed}"
        );
        let xml = fs::read_to_string(xml)?;
        Ok(Score {
            lines: total(&xml, "LINE")?,
            branches: total(&xml, "BRANCH")?,
        })
    }
}

fn fetch(artifact: &str, classifier: &str) -> Result<PathBuf> {
    let directory = std::env::current_exe()?.with_file_name("jacoco");
    let jar = directory.join(format!("{artifact}-{VERSION}-{classifier}.jar"));
    if !jar.exists() {
        let coordinates = format!("org.jacoco:{artifact}:{VERSION}:jar:{classifier}");
        eprintln!("fetching {coordinates}");
        run(Command::new("mvn")
            .args(["--batch-mode", "--quiet", COPY_GOAL])
            .arg(format!("-Dartifact={coordinates}"))
            .arg(format!("-DoutputDirectory={}", directory.display())))?;
    }
    Ok(jar)
}

/// Gives what the command printed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{program} failed:\n{printed}");
    Ok(printed)
}

/// A report ends with its totals, and leaves out a kind of which the classes have none.
fn total(xml: &str, kind: &str) -> Result<Counter> {
    let pattern = format!(r#"<counter type="{kind}" missed="(\d+)" covered="(\d+)"/>"#);
    let Some(counter) = Regex::new(&pattern)?.captures_iter(xml).last() else {
        return Ok(Counter::default());
    };
    let (missed, covered): (u32, u32) = (counter[1].parse()?, counter[2].parse()?);
    Ok(Counter {
        covered,
        total: missed + covered,
    })
}
