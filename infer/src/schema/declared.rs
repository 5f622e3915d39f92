//! What a schema says of one value.

use tapfuzz_lattice::Format;

#[derive(Debug)]
pub struct Declared {
    format: Option<Format>,
    required: Vec<String>,
}

impl Declared {
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    pub fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|known| known == name)
    }
}
