//! Where the lines for the user go.

use std::sync::Arc;

use tapfuzz_traffic::printable;

/// Takes lines one at a time, with their control characters escaped.
#[derive(Clone)]
pub struct Log(Arc<dyn Fn(&str) + Send + Sync>);

impl Log {
    pub fn new(write: impl Fn(&str) + Send + Sync + 'static) -> Log {
        Log(Arc::new(write))
    }

    pub fn line(&self, text: &str) {
        (self.0)(&printable(text));
    }
}

/// Drops every line.
impl Default for Log {
    fn default() -> Log {
        Log::new(|_| {})
    }
}
