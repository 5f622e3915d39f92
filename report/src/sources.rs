//! Finding the source file of a class under the working directory.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const EXTENSIONS: [&str; 4] = ["java", "kt", "scala", "groovy"];
/// How deep a module may lie, and how many entries are looked at in all.
const DEPTH: usize = 5;
const PATIENCE: usize = 5000;

/// The directories in which packages start.
pub(crate) struct Sources(Vec<PathBuf>);

impl Sources {
    pub fn find() -> Sources {
        let walk = WalkDir::new(".").max_depth(DEPTH).into_iter();
        let walk = walk.filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_made = ["target", "build", "node_modules", "src"].contains(&&*name);
            entry.depth() == 0 || (entry.file_type().is_dir() && !is_made && !name.starts_with('.'))
        });
        let modules = walk.take(PATIENCE).flatten().map(|entry| entry.into_path());
        let ways = [
            "src/main/java",
            "src/main/kotlin",
            "src/main/scala",
            "src/main/groovy",
            "src",
        ];
        let roots = modules.flat_map(|module| ways.map(|way| module.join(way)));
        let mut roots: Vec<_> = roots.filter(|root| root.is_dir()).collect();
        roots.sort();
        roots.push(".".into());
        Sources(roots)
    }

    /// The file, if it is there. Otherwise the error holds where Maven would have it.
    pub fn of_class(&self, class: &str) -> Result<String, String> {
        let stem = class
            .split('$')
            .next()
            .unwrap_or_default()
            .replace('.', "/");
        let names = EXTENSIONS.map(|extension| format!("{stem}.{extension}"));
        let facade = stem.strip_suffix("Kt").map(|stem| format!("{stem}.kt"));
        let found = names
            .iter()
            .chain(&facade)
            .find_map(|name| self.locate(name));
        found.ok_or_else(|| format!("src/main/java/{stem}.java"))
    }

    /// The file and line of a frame such as `org.shop.Cart.total(Cart.java:42)`.
    pub fn of_frame(&self, frame: &str) -> Option<(String, u32)> {
        let (method, place) = frame.trim_end_matches(')').split_once('(')?;
        let (file, line) = place.rsplit_once(':')?;
        let package = method.rsplitn(3, '.').nth(2);
        let folder = package.map(|name| name.replace('.', "/") + "/");
        let name = folder.unwrap_or_default() + file;
        let path = self
            .locate(&name)
            .unwrap_or(format!("src/main/java/{name}"));
        Some((path, line.parse().ok().filter(|&line| line > 0)?))
    }

    fn locate(&self, name: &str) -> Option<String> {
        let path = self
            .0
            .iter()
            .map(|root| root.join(name))
            .find(|path| path.is_file())?;
        Some(
            path.strip_prefix(Path::new("."))
                .ok()?
                .display()
                .to_string(),
        )
    }
}
