//! Builds the agent's jar with Maven, around its native library from Cargo, for the `embed` feature.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const ADVICE: &str = "The JVM agent needs a JDK (8 or newer) and Maven (3.6.3 or newer) to build. \
    Install them, or pass --no-default-features to cargo for a tapfuzz that fuzzes black-box only.";
/// Names a native library that is built already, for those who package tapfuzz.
const PREBUILT: &str = "TAPFUZZ_NATIVE_LIBRARY";

fn main() -> ExitCode {
    for source in [
        "java/pom.xml",
        "java/src/main",
        "native/Cargo.toml",
        "native/src",
        "regular/src",
    ] {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    if env::var_os("CARGO_FEATURE_EMBED").is_none() {
        return ExitCode::SUCCESS;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    match native_library(&out).and_then(|library| jar(&out, &library)) {
        Ok(jar) => {
            println!("cargo::rustc-env=TAPFUZZ_AGENT_JAR={}", jar.display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}\n{ADVICE}");
            ExitCode::FAILURE
        }
    }
}

fn jar(out: &Path, library: &Path) -> Result<PathBuf, String> {
    let directory = out.join("java");
    let resources = directory.join("native");
    fs::create_dir_all(&resources)
        .and_then(|()| fs::write(resources.join("native-library"), fs::read(library)?))
        .map_err(|cause| format!("Cannot copy {}: {cause}", library.display()))?;
    run(Command::new("mvn")
        .args(["--batch-mode", "--quiet", "--file", "java/pom.xml"])
        .arg("-Dmaven.test.skip=true")
        .arg(format!("-Dagent.directory={}", directory.display()))
        .arg("package"))?;
    Ok(directory.join("tapfuzz-agent.jar"))
}

fn native_library(out: &Path) -> Result<PathBuf, String> {
    if let Some(prebuilt) = env::var_os(PREBUILT) {
        return Ok(prebuilt.into());
    }
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let directory = out.join("native");
    run(
        Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
            .args(["build", "--release", "--locked", "--target", &target])
            .args(["--manifest-path", "native/Cargo.toml", "--target-dir"])
            .arg(&directory)
            // A library cannot be linked statically, and Clippy need not see it twice.
            .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=-crt-static")
            .env_remove("RUSTC_WORKSPACE_WRAPPER"),
    )?;
    let extension = if target.contains("apple") {
        "dylib"
    } else {
        "so"
    };
    Ok(directory.join(format!("{target}/release/libtapfuzz_native.{extension}")))
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "{program} failed:\n{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        )),
        Err(cause) => Err(format!("Cannot run {program}: {cause}")),
    }
}
