//! Telling beforehand that a JVM would refuse to start with an agent.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

const MODULE: &str = "java.instrument";
/// Where a runtime lies, from the directory above its launcher: as jlink and jpackage lay it out.
const HOMES: [&str; 3] = [".", "lib/runtime", "runtime/Contents/Home"];

/// Why the runtime that `program` would use cannot load the agent, if so. A program that is part
/// of no runtime is taken to use that of `JAVA_HOME`, or else the `java` on the path.
pub fn unfit_runtime(program: &OsStr) -> Option<String> {
    let java = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
    let (home, release) = runtime_of(program.as_ref())
        .or_else(|| runtime_of(&java?))
        .or_else(|| runtime_of("java".as_ref()))?;
    // Java 8 has no modules, and always takes an agent.
    let modules = release.lines().find_map(|l| l.strip_prefix("MODULES="))?;
    let is_fit = modules.split(['"', ' ']).any(|module| module == MODULE);
    (!is_fit).then(|| {
        let home = home.display();
        format!("the Java runtime in {home} lacks the module {MODULE}, which the agent needs")
    })
}

/// The home of the runtime that a program belongs to, and its `release` file.
fn runtime_of(program: &Path) -> Option<(PathBuf, String)> {
    let file = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?)
            .map(|directory| directory.join(program))
            .find(|file| file.is_file())?,
        _ => program.into(),
    };
    let file = file.canonicalize().ok()?;
    let above = file.parent()?.parent()?;
    HOMES.iter().find_map(|home| {
        let home = above.join(home).canonicalize().ok()?;
        let release = fs::read_to_string(home.join("release")).ok()?;
        release.contains("JAVA_VERSION=").then_some((home, release))
    })
}
