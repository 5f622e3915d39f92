//! JSON as a flat list that borrows its text. Most replies are only ever counted, and building a
//! `Value` for each would take a third of the time of inference.

use std::borrow::Cow;

use serde::de::IgnoredAny;

pub(crate) enum Token<'a> {
    Object,
    Array,
    End,
    /// A string or a key.
    Text(Cow<'a, str>),
    /// A number, `true`, `false` or `null`.
    Bare(&'a str),
}

/// Gives nothing unless `bytes` are JSON that nests at most `nesting` deep.
pub(crate) fn tokens(bytes: &[u8], nesting: usize) -> Option<Vec<Token<'_>>> {
    let text = str::from_utf8(bytes).ok()?;
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let (mut tokens, mut at, mut depth) = (Vec::with_capacity(bytes.len() / 8), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        tokens.push(match byte {
            b'{' | b'[' if depth == nesting => return None,
            b'{' | b'[' => {
                depth += 1;
                if byte == b'{' {
                    Token::Object
                } else {
                    Token::Array
                }
            }
            b'}' | b']' => {
                depth -= 1;
                Token::End
            }
            b'"' => {
                let mut is_escaped = false;
                loop {
                    at += 1 + memchr::memchr2(b'"', b'\\', &bytes[at..])?;
                    if bytes[at - 1] == b'"' {
                        break;
                    }
                    (at, is_escaped) = (at + 1, true);
                }
                Token::Text(match is_escaped {
                    true => Cow::Owned(serde_json::from_str(&text[start..at]).ok()?),
                    false => Cow::Borrowed(&text[start + 1..at - 1]),
                })
            }
            b',' | b':' | ..=b' ' => continue,
            _ => {
                let is_inside = |byte: &&u8| !matches!(byte, b',' | b'}' | b']' | ..=b' ');
                at += bytes[at..].iter().take_while(is_inside).count();
                Token::Bare(&text[start..at])
            }
        });
    }
    Some(tokens)
}

#[cfg(test)]
mod tests {
    use tapfuzz_traffic::Value;

    use super::*;
    use crate::Shape;

    #[test]
    fn tokens_give_the_same_shape_as_values() {
        let (mut direct, mut by_value) = (Shape::default(), Shape::default());
        for text in [
            r#" { "a" : [1, -2.50e+3 ,true,null,[],{}], "b\"\u00e9":"x\\","":"é,]"} "#,
            r#"{"b":{"7":false,"8":"\ud83d\ude00"},"a":18446744073709551616,"a":""}"#,
            "[[[1.10]]]",
            "7",
            "\"\"",
        ] {
            direct.add_tokens(&mut &*tokens(text.as_bytes(), 3).unwrap());
            by_value.add(&Value::from_json(text.as_bytes(), 3).unwrap());
            assert_eq!(format!("{direct:?}"), format!("{by_value:?}"), "{text}");
        }
        for text in ["", "{\"a\":1", "[1] 2", "[[[[]]]]", r#""\ud83d""#, "[01]"] {
            assert!(tokens(text.as_bytes(), 3).is_none(), "{text}");
        }
    }
}
