//! The app's own classes, which are all that a score counts.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use zip::ZipArchive;

/// Where Spring Boot's jars and web archives keep the app, apart from launcher and libraries.
const APP_FOLDERS: [&str; 2] = ["BOOT-INF/classes", "WEB-INF/classes"];

/// Copies the classes of a jar or directory to `copy`: those in `packages`, or all if that is
/// empty. Gives the patterns that make JaCoCo's agent instrument them.
pub fn gather(source: &Path, packages: &[String], copy: &Path) -> Result<BTreeSet<String>> {
    let unpacked = tempfile::tempdir()?;
    let mut root = source;
    if !source.is_dir() {
        root = unpacked.path();
        let unpack = || anyhow::Ok(ZipArchive::new(File::open(source)?)?.extract(root)?);
        unpack().with_context(|| format!("cannot read the jar {}", source.display()))?;
    }
    let mut folders = APP_FOLDERS.iter().map(|folder| root.join(folder));
    let root = folders.find(|it| it.is_dir()).unwrap_or(root.to_owned());

    let mut patterns = BTreeSet::new();
    for entry in WalkDir::new(&root) {
        let entry = entry?;
        let path = entry.path().strip_prefix(&root)?;
        let is_in = |package: &String| path.starts_with(package.replace('.', "/"));
        let wanted = packages.is_empty() || packages.iter().any(is_in);
        let name = path.to_string_lossy().replace('/', ".");
        let Some(class) = name.strip_suffix(".class").filter(|_| wanted) else {
            continue;
        };
        patterns.insert(match class.rsplit_once('.') {
            Some((package, _)) => format!("{package}.*"),
            None => class.to_owned(),
        });
        let destination = copy.join(path);
        fs::create_dir_all(destination.parent().unwrap_or(copy))?;
        fs::copy(entry.path(), destination)?;
    }
    ensure!(
        !patterns.is_empty(),
        "{} has no classes to score; check --classes and --package",
        source.display()
    );
    Ok(patterns)
}

#[cfg(test)]
mod tests {
    use zip::write::{SimpleFileOptions, ZipWriter};

    use super::*;

    #[test]
    fn a_boot_jar_gives_the_app_without_launcher_or_libraries() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let (jar, copy) = (directory.path().join("a.jar"), directory.path().join("c"));
        let mut zip = ZipWriter::new(File::create(&jar)?);
        for name in [
            "org/boot/Launcher.class",
            "BOOT-INF/lib/library.jar",
            "BOOT-INF/classes/data.sql",
            "BOOT-INF/classes/org/app/Main.class",
            "BOOT-INF/classes/org/apple/Tree.class",
        ] {
            zip.start_file(name, SimpleFileOptions::default())?;
        }
        zip.finish()?;

        let patterns = |packages: &[String]| gather(&jar, packages, &copy).map(Vec::from_iter);
        assert_eq!(patterns(&["org.app".into()])?, ["org.app.*"]);
        assert!(copy.join("org/app/Main.class").exists() && !copy.join("org/apple").exists());
        assert_eq!(patterns(&[])?, ["org.app.*", "org.apple.*"]);
        assert!(patterns(&["org.boot".into()]).is_err());
        Ok(())
    }
}
