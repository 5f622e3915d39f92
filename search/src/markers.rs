//! New values that look like old ones, so that they pass the same validation.

use tapfuzz_lattice::Format;

/// A value like `old` whose every letter and digit may differ, to be recognised in an operand.
pub(crate) fn marker(old: &str, n: u32) -> String {
    by_format(old, n).unwrap_or_else(|| respell(old, n, usize::MAX))
}

/// A value like `old` that the app has not seen. It keeps the start, where a prefix would be.
pub(crate) fn fresh(old: &str, n: u32) -> String {
    by_format(old, n).unwrap_or_else(|| respell(old, n, 6))
}

fn by_format(old: &str, n: u32) -> Option<String> {
    let format = Format::of(old);
    let is_short = old.chars().filter(char::is_ascii_alphanumeric).count() < 3;
    let keeps_length = format.is_wordlike() || format.is_opaque();
    (!keeps_length || is_short).then(|| format.marker(n))
}

/// Moves the last `count` letters and digits along within their class, by amounts drawn from `n`.
fn respell(old: &str, n: u32, count: usize) -> String {
    let last_letter = if Format::of(old).is("hex") { 6 } else { 26 };
    let mut state = u64::from(n);
    let mut bytes = old.as_bytes().to_vec();
    for byte in bytes
        .iter_mut()
        .rev()
        .filter(|b| b.is_ascii_alphanumeric())
        .take(count)
    {
        let (first, size) = match *byte {
            b'0'..=b'9' => (b'0', 10),
            b'a'..=b'z' => (b'a', last_letter),
            _ => (b'A', last_letter),
        };
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let shift = 1 + (state >> 33) % (u64::from(size) - 1);
        *byte = first + (*byte - first + shift as u8) % size;
    }
    String::from_utf8_lossy(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_keeps_the_look_of_its_field() {
        let like = regex::Regex::new("^[A-Z]{3}-[0-9]{3}é[a-z]$").unwrap();
        let made = marker("ABC-123éx", 5);
        assert!(like.is_match(&made) && !made.starts_with('A'), "{made}");
        assert_eq!(Format::of(&marker("a@b.example", 5)).name(), "email");
    }

    #[test]
    fn fresh_values_keep_their_prefix_and_differ() {
        let values: std::collections::HashSet<_> =
            (0..100).map(|n| fresh("ord_abcdefgh", n)).collect();
        assert_eq!(values.len(), 100);
        assert!(values.iter().all(|value| value.starts_with("ord_ab")));
    }
}
