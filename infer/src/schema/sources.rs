//! A schema's file with the files that it refers to, and the way from a `$ref` to its target.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use tapfuzz_traffic::{Limits, Value};
use url::Url;

use super::text;

const MOST_FILES: usize = 10_000;
const LONGEST_CHAIN: usize = 64;
/// An object with more fields than this is searched through an index.
const SCANNED: usize = 32;

/// Each file by its address, or why it cannot be read. The first is the one that the user named.
pub(super) struct Files(IndexMap<Url, Result<Value, String>>);

impl Files {
    pub fn load(
        root: Value,
        home: &Url,
        mut room: usize,
        limits: &Limits,
        load: &mut dyn FnMut(&Url) -> Result<Vec<u8>>,
    ) -> Files {
        let mut files = IndexMap::from([(home.clone(), Ok(root))]);
        let mut next = 0;
        while let Some((address, file)) = files.get_index(next) {
            next += 1;
            let mut wanted = Vec::new();
            if let Ok(file) = file {
                each_object(file, &mut |object| wanted.extend(references(object)));
            }
            let wanted = wanted.into_iter().filter(|text| !text.starts_with('#'));
            let wanted: Vec<_> = wanted
                .filter_map(|text| Some((address.join(text).ok()?, is_relative(text))))
                .collect();
            for (mut address, is_relative) in wanted {
                address.set_fragment(None);
                if files.contains_key(&address) {
                    continue;
                }
                let mut read = || {
                    if home.scheme() == "file" {
                        ensure!(
                            is_relative,
                            "a file may refer only to files, by relative paths"
                        );
                    } else {
                        ensure!(
                            address.origin() == home.origin(),
                            "it is not on the origin of the schema's URL"
                        );
                    }
                    ensure!(
                        files.len() < MOST_FILES,
                        "there are over {MOST_FILES} files"
                    );
                    let bytes = load(&address)?;
                    room = room.checked_sub(bytes.len()).ok_or(too_large(limits))?;
                    text::parse(&bytes, limits)
                };
                let file = read().map_err(|error: anyhow::Error| format!("{error:#}"));
                files.insert(address, file);
            }
        }
        Files(files)
    }
}

/// The error for a schema that is past the limit on size.
pub fn too_large(limits: &Limits) -> anyhow::Error {
    anyhow!(
        "the schema is larger than {} bytes (limits.schema)",
        limits.schema
    )
}

fn is_relative(reference: &str) -> bool {
    Url::parse(reference).is_err() && !reference.trim_start().starts_with(['/', '\\'])
}

/// An object's `$ref`, and those of a discriminator's mapping.
fn references(object: &Value) -> impl Iterator<Item = &str> {
    let mapping = object
        .field("propertyName")
        .and_then(|_| object.field("mapping"));
    let mapped = mapping.into_iter().flat_map(Value::fields);
    let mapped = mapped.filter_map(|(_, target)| target.text());
    let own = object.field("$ref").and_then(Value::text);
    own.into_iter()
        .chain(mapped.filter(|target| target.contains(['/', '#'])))
}

fn each_object<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_object(item, visit)),
        Value::Object(fields) => {
            visit(value);
            fields.iter().for_each(|(_, v)| each_object(v, visit));
        }
        _ => {}
    }
}

/// A part of a file, with the address that its references start from.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub value: &'a Value,
    base: usize,
}

impl<'a> Spot<'a> {
    /// A field that is there and not null, as YAML makes one that is left empty.
    pub fn get(self, name: &str) -> Option<Spot<'a>> {
        let value = self.value.field(name).filter(|v| **v != Value::Null)?;
        Some(Spot { value, ..self })
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.value.field(name)?.text()
    }

    pub fn flag(self, name: &str) -> bool {
        self.text(name) == Some("true")
    }

    /// The items of the array in a field.
    pub fn list(self, name: &str) -> impl Iterator<Item = Spot<'a>> + use<'a> {
        let items = match self.value.field(name) {
            Some(Value::Array(items)) => items.as_slice(),
            _ => &[],
        };
        items.iter().map(move |value| Spot { value, ..self })
    }

    /// The strings of the array in a field.
    pub fn texts(self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.list(name).filter_map(|item| item.value.text())
    }

    /// The fields of the object in a field.
    pub fn map(self, name: &str) -> impl Iterator<Item = (&'a str, Spot<'a>)> + use<'a> {
        self.get(name).into_iter().flat_map(Spot::fields)
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a str, Spot<'a>)> {
        let fields = self.value.fields().iter();
        fields.map(move |(name, value)| (&**name, Spot { value, ..self }))
    }

    /// Equal for two spots only if they are the same place.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.value).addr()
    }
}

type Index<'a> = HashMap<&'a str, &'a Value>;

pub(super) struct Sources<'a> {
    /// Different for each document that is read.
    pub serial: usize,
    /// The files, and the schemas inside them that have an `$id`.
    roots: IndexMap<Url, Result<&'a Value, &'a str>>,
    /// The position in `roots` of each schema with an `$id`.
    rebased: HashMap<usize, usize>,
    anchors: HashMap<&'a str, Spot<'a>>,
    indexes: RefCell<HashMap<usize, Index<'a>>>,
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a Files) -> Sources<'a> {
        static READ: AtomicUsize = AtomicUsize::new(0);
        let roots = files.0.iter();
        let mut sources = Sources {
            serial: READ.fetch_add(1, Ordering::Relaxed),
            roots: roots
                .map(|(address, file)| (address.clone(), file.as_ref().map_err(|why| &**why)))
                .collect(),
            rebased: HashMap::new(),
            anchors: HashMap::new(),
            indexes: RefCell::default(),
        };
        for (base, (address, file)) in files.0.iter().enumerate() {
            let Ok(file) = file else { continue };
            each_object(file, &mut |value| {
                let spot = Spot { value, base };
                if let Some(name) = spot.text("$anchor").or(spot.text("$dynamicAnchor")) {
                    sources.anchors.entry(name).or_insert(spot);
                }
                if let Some(Ok(id)) = spot.text("$id").map(|id| address.join(id))
                    && id.fragment().is_none()
                    && !matches!(sources.roots.get(&id), Some(Ok(_)))
                {
                    let (index, _) = sources.roots.insert_full(id, Ok(value));
                    sources.rebased.insert(spot.identity(), index);
                }
            });
        }
        sources
    }

    pub fn root(&self) -> Spot<'a> {
        let value = self.roots[0].expect("the first file has been read");
        Spot { value, base: 0 }
    }

    /// `schema`, with its references starting from its `$id` if it has one.
    pub fn enter(&self, schema: Spot<'a>) -> Spot<'a> {
        let base = self.rebased.get(&schema.identity());
        Spot {
            base: base.copied().unwrap_or(schema.base),
            ..schema
        }
    }

    /// What `spot` stands for: itself, unless it is a reference.
    pub fn follow(&self, mut spot: Spot<'a>) -> Result<Spot<'a>> {
        for _ in 0..LONGEST_CHAIN {
            match spot.text("$ref") {
                Some(reference) => spot = self.resolve(spot, reference)?,
                None => return Ok(spot),
            }
        }
        bail!("$ref {} leads in a circle", spot.text("$ref").unwrap_or(""))
    }

    pub fn resolve(&self, from: Spot<'a>, reference: &str) -> Result<Spot<'a>> {
        self.find(from.base, reference)
            // Many authors mean the whole file by `#`, also under an `$id`.
            .or_else(|error| self.find(0, reference).map_err(|_| error))
            .with_context(|| format!("$ref {reference}"))
    }

    fn find(&self, mut base: usize, reference: &str) -> Result<Spot<'a>> {
        let (file, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        if !file.is_empty() {
            let (address, _) = self.roots.get_index(base).context("no such file")?;
            let index = self.roots.get_index_of(&address.join(file)?);
            base = index.context("there is no such file")?;
        }
        let value = self.roots[base].map_err(|why| anyhow!("{why}"))?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            let anchor = self.anchors.get(&*fragment);
            return anchor.copied().context("there is no such anchor");
        }
        let mut steps = fragment.split('/').skip(1);
        steps.try_fold(Spot { value, base }, |spot, step| {
            let step = step.replace("~1", "/").replace("~0", "~");
            let value = self.child(spot, &step);
            let value = value.with_context(|| format!("there is no {step:?}"))?;
            Ok(self.enter(Spot { value, ..spot }))
        })
    }

    fn child(&self, parent: Spot<'a>, step: &str) -> Option<&'a Value> {
        match parent.value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            Value::Object(fields) if fields.len() > SCANNED => {
                let mut indexes = self.indexes.borrow_mut();
                let index = indexes
                    .entry(parent.identity())
                    .or_insert_with(|| fields.iter().map(|(k, v)| (&**k, v)).collect());
                index.get(step).copied()
            }
            other => other.field(step),
        }
    }
}
