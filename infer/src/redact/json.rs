//! Finding the values of JSON that may be cut short, or stand in the middle of other text.

use std::ops::Range;

/// Deeper values go by the keys of the innermost levels alone.
pub const MOST_KEYS: usize = 16;
const MOST_LABELS: usize = 3;

/// An array or object whose end has yet to come.
#[derive(Default)]
struct Open {
    /// How many keys lead to it.
    depth: usize,
    /// What its `name`, `key` and `type` say.
    labels: Vec<String>,
    /// What its `value` holds: the keys, the position of `value` among them, and the place.
    values: Vec<(Vec<String>, usize, Range<usize>)>,
}

/// Gives each string (without its quotes) and number of the array or object at `start`, with the
/// keys that lead to it. It returns where the JSON ends, or stops being JSON.
///
/// In `{"name": N, "value": V}`, `V` is given once more with the key `N`.
pub fn walk(text: &[u8], start: usize, visit: &mut impl FnMut(&[String], Range<usize>)) -> usize {
    let (mut keys, mut open) = (Vec::<String>::new(), Vec::<Open>::new());
    let mut at = start;
    while let Some(&byte) = text.get(at) {
        let token = at;
        at += 1;
        let value = match byte {
            b'{' | b'[' => {
                open.push(Open {
                    depth: keys.len(),
                    ..Open::default()
                });
                continue;
            }
            b'}' | b']' => {
                keys.truncate(open.pop().map_or(0, |closed| closed.close(visit)));
                if open.is_empty() {
                    break;
                }
                continue;
            }
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'"' => {
                let end = string_end(text, at);
                at = text.len().min(end + 1);
                token + 1..end
            }
            _ => {
                let is_bare = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                at = token + text[token..].iter().take_while(is_bare).count();
                match &text[token..at] {
                    b"true" | b"false" | b"null" => continue,
                    [b'-' | b'0'..=b'9', ..] => token..at,
                    _ => {
                        at = token;
                        break;
                    }
                }
            }
        };
        let Some(own) = open.last_mut() else {
            break;
        };
        let spelled = || String::from_utf8_lossy(&text[value.clone()]).into_owned();
        if text[at..].trim_ascii_start().starts_with(b":") {
            keys.truncate(own.depth);
            keys.push(spelled());
            continue;
        }
        let key = keys.get(own.depth).map_or("", |key| &**key);
        if matches!(key, "name" | "key" | "type") && own.labels.len() < MOST_LABELS {
            own.labels.push(spelled());
        }
        let skipped = keys.len().saturating_sub(MOST_KEYS);
        let near = &keys[skipped..];
        for outer in open.iter_mut().rev().take(MOST_KEYS) {
            if outer.depth >= skipped && keys.get(outer.depth).is_some_and(|key| key == "value") {
                outer
                    .values
                    .push((near.to_vec(), outer.depth - skipped, value.clone()));
            }
        }
        visit(near, value);
    }
    for unclosed in open {
        unclosed.close(visit);
    }
    at
}

impl Open {
    /// Visits its values under each label, and gives its depth.
    fn close(self, visit: &mut impl FnMut(&[String], Range<usize>)) -> usize {
        for (mut keys, place, range) in self.values {
            for label in &self.labels {
                keys[place].clone_from(label);
                visit(&keys, range.clone());
            }
        }
        self.depth
    }
}

fn string_end(text: &[u8], mut at: usize) -> usize {
    while let Some(skipped) = text
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        at += skipped;
        if text[at] == b'"' {
            return at;
        }
        at += 2;
    }
    text.len()
}
