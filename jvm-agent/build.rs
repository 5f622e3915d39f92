//! Builds the agent's jar with Maven, for the `embed` feature.

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

const ADVICE: &str = "The JVM agent needs a JDK (8 or newer) and Maven (3.6.3 or newer) to build. \
    Install them, or pass --no-default-features to cargo for a tapfuzz that fuzzes black-box only.";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=java/pom.xml");
    println!("cargo::rerun-if-changed=java/src/main");
    if env::var_os("CARGO_FEATURE_EMBED").is_none() {
        return ExitCode::SUCCESS;
    }
    let directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("java");
    let maven = Command::new("mvn")
        .args(["--batch-mode", "--quiet", "--file", "java/pom.xml"])
        .arg("-Dmaven.test.skip=true")
        .arg(format!("-Dagent.directory={}", directory.display()))
        .arg("package")
        .output();
    match maven {
        Ok(output) if output.status.success() => {
            let jar = directory.join("tapfuzz-agent.jar");
            println!("cargo::rustc-env=TAPFUZZ_AGENT_JAR={}", jar.display());
            return ExitCode::SUCCESS;
        }
        Ok(output) => eprintln!(
            "Maven failed:\n{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        ),
        Err(cause) => eprintln!("Cannot run mvn: {cause}"),
    }
    eprintln!("{ADVICE}");
    ExitCode::FAILURE
}
