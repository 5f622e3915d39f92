//! Finding the values of JSON that may be cut short, or stand in the middle of other text.

use std::ops::Range;

/// Deeper values go by the keys of the innermost levels alone.
const MOST_KEYS: usize = 16;

/// Gives each string (without its quotes) and number of the array or object at `start`, with the
/// keys that lead to it. It returns where the JSON ends, or stops being JSON.
///
/// In `{"name": N, "value": V}` the key of `V` is `N`.
pub fn walk(text: &[u8], start: usize, visit: &mut impl FnMut(&[String], Range<usize>)) -> usize {
    let mut keys: Vec<String> = Vec::new();
    // For each open array or object: how many keys lead to it, and the value of its `name`.
    let mut open: Vec<(usize, Option<String>)> = Vec::new();
    let mut at = start;
    while let Some(&byte) = text.get(at) {
        let token = at;
        at += 1;
        let value = match byte {
            b'{' | b'[' => {
                open.push((keys.len(), None));
                continue;
            }
            b'}' | b']' => {
                keys.truncate(open.pop().map_or(0, |(depth, _)| depth));
                if open.is_empty() {
                    return at;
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
                    _ => return token,
                }
            }
        };
        let Some((depth, label)) = open.last_mut() else {
            break;
        };
        let spelled = || String::from_utf8_lossy(&text[value.clone()]).into_owned();
        if text[at..].trim_ascii_start().starts_with(b":") {
            keys.truncate(*depth);
            let key = spelled();
            keys.push(label.take_if(|_| key == "value").unwrap_or(key));
        } else {
            if keys.len() > *depth && matches!(&*keys[*depth], "name" | "key") {
                *label = Some(spelled());
            }
            visit(&keys[keys.len().saturating_sub(MOST_KEYS)..], value);
        }
    }
    at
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
