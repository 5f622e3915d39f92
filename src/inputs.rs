//! The `FILE` arguments of `infer` and `fuzz`: recordings, schemas and URLs of schemas, in any mix.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tapfuzz_infer::schema::Document;
use tapfuzz_infer::{Api, Role, choose_origin, read_recordings};
use tapfuzz_search::execution::Scope;
use tapfuzz_traffic::{HostFilter, Limits, Value, printable, shown_url};
use tempfile::TempPath;
use url::Url;

use crate::config::Config;
use crate::download::download;

/// How much of a file is looked at to tell what it is.
const HEAD: u64 = 64 << 10;

/// The API of each origin that the files hold. `hosts` picks among those of recordings.
pub fn read(
    files: &[PathBuf],
    hosts: &[String],
    trust: &[PathBuf],
    config: &Config,
) -> Result<Vec<Api>> {
    let reader = Reader::new(trust, config);
    let Inputs {
        mut apis,
        mut schemas,
        urls,
    } = reader.read(files, hosts)?;
    for url in &urls {
        schemas.push(reader.fetch(url)?);
    }
    for schema in schemas {
        let origin = schema.document.origin().unwrap_or_default();
        // It belongs to the origin where it was seen at work, or else to the one that it names.
        let ranks = apis.iter().map(|api| {
            let calls = schema.document.calls_in(api);
            (
                calls > 0 && api.role == Role::App,
                api.origin == origin,
                calls,
            )
        });
        let best = ranks
            .zip(0..)
            .max()
            .filter(|(rank, _)| *rank != Default::default());
        let index = best.map_or(apis.len(), |(_, index)| index);
        if index == apis.len() {
            apis.push(Api {
                origin: origin.to_owned(),
                ..Api::default()
            });
        }
        apis[index].role = Role::App;
        schema.add_to(&mut apis[index], None);
    }
    Ok(apis)
}

/// The API that stands for `target`, and what can be added to it only once the app is up.
pub fn for_target(
    files: &[PathBuf],
    hosts: &[String],
    target: &Url,
    trust: &[PathBuf],
    config: &Config,
) -> Result<(Api, Late)> {
    let reader = Reader::new(trust, config);
    let Inputs {
        mut apis,
        mut schemas,
        urls,
    } = reader.read(files, hosts)?;
    // An app may serve its schema on another port than its API.
    let is_the_apps = |url: &Url| {
        let is_local = Scope::new(&url.origin().ascii_serialization(), &[]).is_ok();
        is_local || url.host() == target.host()
    };
    let (urls, others): (Vec<_>, Vec<_>) = urls.into_iter().partition(is_the_apps);
    for url in &others {
        schemas.push(reader.fetch(url)?);
    }
    let origin = target.origin().ascii_serialization();
    let is_described = |api: &Api| schemas.iter().any(|s| s.document.calls_in(api) > 0);
    if apis.iter().any(is_described) {
        apis.retain(|api| api.origin == origin || is_described(api));
    }
    let has_schema = !schemas.is_empty() || !urls.is_empty() || files.is_empty();
    let mut api = match has_schema && apis.iter().all(|api| api.operations.is_empty()) {
        true => Api {
            origin,
            ..Api::default()
        },
        false => choose_origin(apis, target)?,
    };
    let base = Some(target.path().to_owned()).filter(|path| path != "/");
    for schema in schemas {
        schema.add_to(&mut api, base.as_deref());
    }
    Ok((api, Late { reader, urls, base }))
}

/// The schemas that the app itself may serve, and the routes that the agent reads from it.
pub struct Late {
    reader: Reader,
    urls: Vec<Url>,
    base: Option<String>,
}

impl Late {
    /// The ids of the API's calls stay as they are. The positions of its operations may change.
    pub fn add_to(self, api: &mut Api, routes: Option<String>) -> Result<()> {
        for url in &self.urls {
            self.reader.fetch(url)?.add_to(api, self.base.as_deref());
        }
        if let Some(routes) = routes {
            let base = self.base.as_deref().unwrap_or_default();
            let routes = under(base, &routes, &self.reader.limits)?;
            // Their paths are whole, so the target's path takes the place of nothing.
            let (name, location) = ("the app's routes".into(), "http://localhost/".parse()?);
            let mut schema = self.reader.parse(name, routes.as_bytes(), &location)?;
            schema.document.is_inferred = true;
            schema.add_to(api, None);
        }
        Ok(())
    }
}

/// Leaves out the routes that the target's path rules out. If it rules out all, it is the path of a
/// gateway in front of the app.
fn under(base: &str, routes: &str, limits: &Limits) -> Result<String> {
    let mut document = Value::from_json(routes.as_bytes(), limits.nesting)
        .context("cannot read the app's routes")?;
    let base = format!("{}/", base.trim_end_matches('/'));
    // What all the routes start with is in the server's URL.
    let server = match document.field("servers") {
        Some(Value::Array(servers)) => servers.first().and_then(|it| it.field("url")?.text()),
        _ => None,
    };
    let server = server.unwrap_or_default().trim_end_matches('/').to_owned();
    let is_under = |(path, _): &(String, Value)| format!("{server}{path}/").starts_with(&base);
    if let Some(Value::Object(paths)) = document.field_mut("paths")
        && paths.iter().any(is_under)
    {
        paths.retain(is_under);
    }
    Ok(document.to_json())
}

#[derive(Default)]
struct Inputs {
    apis: Vec<Api>,
    schemas: Vec<Schema>,
    urls: Vec<Url>,
}

struct Schema {
    /// Its file or URL, as messages show it.
    name: String,
    document: Document,
}

impl Schema {
    fn add_to(self, api: &mut Api, base: Option<&str>) {
        let warn = &mut |text| warn(format!("{}: {text}", self.name));
        self.document.add_to(api, base, warn);
    }
}

pub fn warn(text: String) {
    eprintln!("warning: {}", printable(&text));
}

struct Reader {
    trust: Vec<PathBuf>,
    limits: Limits,
}

enum Content {
    /// With a copy of it, if it cannot be read twice.
    Recording(Option<TempPath>),
    Schema(Vec<u8>),
}

impl Reader {
    fn new(trust: &[PathBuf], config: &Config) -> Reader {
        Reader {
            trust: trust.to_vec(),
            limits: config.limits,
        }
    }

    fn read(&self, files: &[PathBuf], hosts: &[String]) -> Result<Inputs> {
        let hosts = HostFilter::new(hosts)?;
        let (mut inputs, mut recordings, mut copies) = (Inputs::default(), Vec::new(), Vec::new());
        for path in files {
            let name = path.display().to_string();
            if name.starts_with("http://") || name.starts_with("https://") {
                inputs.urls.push(
                    name.parse()
                        .with_context(|| format!("{name} is not a URL"))?,
                );
                continue;
            }
            match self
                .open(path)
                .with_context(|| format!("cannot read {name}"))?
            {
                Content::Recording(copy) => {
                    recordings.push(copy.as_deref().unwrap_or(path).to_owned());
                    copies.push(copy);
                }
                Content::Schema(bytes) => {
                    let location = Url::from_file_path(std::path::absolute(path)?);
                    let location = location.map_err(|()| anyhow!("{name} has no address"))?;
                    inputs.schemas.push(self.parse(name, &bytes, &location)?);
                }
            }
        }
        if !recordings.is_empty() {
            inputs.apis = read_recordings(&recordings, &hosts, &self.limits, &mut warn)?;
        }
        Ok(inputs)
    }

    fn open(&self, path: &Path) -> Result<Content> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(HEAD).read_to_end(&mut bytes)?;
        if !is_recording(path, &bytes) {
            file.take(self.limits.schema as u64)
                .read_to_end(&mut bytes)?;
            return Ok(Content::Schema(bytes));
        }
        if file.metadata()?.is_file() {
            return Ok(Content::Recording(None));
        }
        let mut copy = tempfile::NamedTempFile::new()?;
        copy.write_all(&bytes)?;
        std::io::copy(&mut file, &mut copy)?;
        Ok(Content::Recording(Some(copy.into_temp_path())))
    }

    fn fetch(&self, url: &Url) -> Result<Schema> {
        let name = shown_url(url);
        let outcome = download(url, &self.trust, &self.limits);
        let (bytes, location) = outcome.with_context(|| format!("cannot get {name}"))?;
        self.parse(name, &bytes, &location)
    }

    fn parse(&self, name: String, bytes: &[u8], location: &Url) -> Result<Schema> {
        let load = &mut |address: &Url| {
            if address.scheme() != "file" {
                return Ok(download(address, &self.trust, &self.limits)?.0);
            }
            let path = address
                .to_file_path()
                .map_err(|()| anyhow!("it is no path"))?;
            ensure!(path.metadata()?.is_file(), "it is no file");
            let mut bytes = Vec::new();
            File::open(path)?
                .take(self.limits.schema as u64 + 1)
                .read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let warn = &mut |text| warn(format!("{name}: {text}"));
        let document = Document::parse(bytes, location, &self.limits, load, warn);
        let document = document.with_context(|| format!("cannot read {name}"))?;
        Ok(Schema { name, document })
    }
}

/// Whether there is a file at `path`, and it is a recording.
pub fn holds_recording(path: &Path) -> bool {
    let mut head = Vec::new();
    let mut read = || File::open(path)?.take(HEAD).read_to_end(&mut head);
    path.is_file() && read().is_ok_and(|size| size > 0) && is_recording(path, &head)
}

/// Whether a file is named as HAR, is an archive, or is JSON that has `log` before any field that
/// marks a schema.
fn is_recording(path: &Path, head: &[u8]) -> bool {
    // Without its zeros, UTF-16 shows the same field names.
    let bytes: Vec<_> = head.iter().copied().filter(|&byte| byte != 0).collect();
    let text = String::from_utf8_lossy(&bytes);
    let marks = [
        "\"log\"",
        "openapi",
        "swagger",
        "openrpc",
        "\"components\"",
        "\"definitions\"",
        "\"methods\"",
        "\"paths\"",
    ];
    let first = marks
        .into_iter()
        .filter_map(|mark| Some((text.find(mark)?, mark)))
        .min();
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("har"))
        || matches!(head, [b'P', b'K', ..] | [0x1f, 0x8b, ..])
        || first.is_some_and(|(_, mark)| mark == marks[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_outside_the_targets_path_go_unless_all_are() {
        let routes =
            r#"{"servers":[{"url":"/api"}],"paths":{"/":{},"/api":{},"/api/a":{},"/apis":{}}}"#;
        let under = |base| under(base, routes, &Limits::default()).unwrap();
        let kept = r#"{"servers":[{"url":"/api"}],"paths":{"/api":{},"/api/a":{}}}"#;
        assert_eq!(under("/api/api/"), kept);
        for base in ["", "//", "/api", "/gateway"] {
            assert_eq!(under(base), routes);
        }
    }
}
