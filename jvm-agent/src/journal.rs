//! What holds for the life of a JVM: its targets, ports and warnings. Written by `Journal.java`.

use indexmap::IndexSet;

use crate::feedback::{Target, TargetId, TargetKind, Thrown};
use crate::shared::{REGION, Shared, utf16};

const TARGETS: u32 = 1;
const NOTICE: u32 = 2;
const LISTENS: u32 = 3;
const AWAITS_CLASSES: u32 = 4;
const LAST_WORDS: u32 = 5;

/// The targets of all the JVMs of a run, by names that a restart does not change.
#[derive(Default)]
pub struct Catalog {
    pub targets: Vec<Target>,
    pub names: IndexSet<TargetName>,
}

/// What a target is called in every JVM of the app.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TargetName {
    class: String,
    kind: u32,
    line: u32,
    name: String,
}

/// A target as one JVM announced it.
struct Announced {
    number: usize,
    kind: u32,
    line: u32,
    name: String,
}

#[derive(Default)]
pub struct Journal {
    read: usize,
    new_classes: Vec<(String, Vec<Announced>)>,
    /// Our id for each of the JVM's own numbers.
    ids: Vec<Option<TargetId>>,
    pub notices: Vec<String>,
    pub ports: Vec<u32>,
    /// Whether the app's classes were found, be they loaded or not.
    pub has_app: bool,
    /// Why the JVM has ended, or is about to.
    pub last_words: Option<Thrown>,
}

impl Journal {
    /// Reads what the JVM has appended since the last time.
    pub fn catch_up(&mut self, shared: &Shared) {
        let bytes = shared.journal_from(self.read);
        self.read += bytes.len();
        let mut reader = Reader(&bytes);
        while self.read_entry(&mut reader).is_some() {}
    }

    /// Gives ids to the targets read so far. Classes are taken by name, because threads load them
    /// in no fixed order.
    pub fn enter_targets(&mut self, catalog: &mut Catalog) {
        self.new_classes.sort_by(|a, b| a.0.cmp(&b.0));
        for (class, targets) in self.new_classes.drain(..) {
            for target in targets {
                if self.ids.len() <= target.number {
                    self.ids.resize(target.number + 1, None);
                }
                self.ids[target.number] = Some(catalog.intern(TargetName {
                    class: class.clone(),
                    kind: target.kind,
                    line: target.line,
                    name: target.name,
                }));
            }
        }
    }

    pub fn id(&self, number: u32) -> Option<TargetId> {
        *self.ids.get(number as usize)?
    }

    fn read_entry(&mut self, reader: &mut Reader) -> Option<()> {
        match reader.int()? {
            TARGETS => {
                let class = reader.text()?;
                let targets = (0..reader.int()?).map(|_| reader.target());
                self.new_classes
                    .push((class, targets.collect::<Option<_>>()?));
                self.has_app = true;
            }
            NOTICE => self.notices.push(reader.text()?),
            LISTENS => self.ports.push(reader.int()?),
            AWAITS_CLASSES => self.has_app = true,
            LAST_WORDS => {
                self.last_words = Some(Thrown {
                    class: reader.text()?,
                    message: Some(reader.text()?).filter(|text| !text.is_empty()),
                    frame: Some(reader.text()?).filter(|text| !text.is_empty()),
                });
            }
            _ => return None,
        }
        Some(())
    }
}

impl Catalog {
    pub fn declare(&mut self, name: &str) -> TargetId {
        self.intern(TargetName {
            class: String::new(),
            kind: TargetKind::Check as u32,
            line: 0,
            name: name.to_owned(),
        })
    }

    pub fn intern(&mut self, name: TargetName) -> TargetId {
        let (index, is_new) = self.names.insert_full(name);
        if is_new {
            let name = &self.names[index];
            self.targets.push(Target {
                kind: match name.kind {
                    0 => TargetKind::Line,
                    1 => TargetKind::Branch,
                    _ => TargetKind::Check,
                },
                class: name.class.clone(),
                line: name.line,
            });
        }
        TargetId(index as u32)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn int(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn text(&mut self) -> Option<String> {
        let length = self.int()? as usize;
        self.0.split_off(..2 * length).map(utf16)
    }

    fn target(&mut self) -> Option<Announced> {
        Some(Announced {
            // Numbers are dense, and each target takes room in the journal.
            number: Some(self.int()? as usize).filter(|&number| number < REGION / 4)?,
            kind: self.int()?,
            line: self.int()?,
            name: self.text()?,
        })
    }
}
