//! Bounds on input, which `[limits]` in `tapfuzz.toml` can raise.

use serde::Deserialize;

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How deep arrays and objects may nest.
    pub nesting: usize,
    /// The size of one HAR entry, in bytes.
    pub har_entry: usize,
    /// The size of a body after decompression, in bytes.
    pub decompressed_body: usize,
    /// How many bytes of a body are kept. The rest is forwarded, but not recorded.
    pub recorded_body: usize,
    /// How many operations are inferred from recordings.
    pub operations: usize,
    /// The size of a schema with the files that it refers to, in bytes.
    pub schema: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            nesting: 128,
            har_entry: 256 * MIB,
            decompressed_body: 256 * MIB,
            recorded_body: 16 * MIB,
            operations: 4000,
            schema: 64 * MIB,
        }
    }
}
