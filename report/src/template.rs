//! A call with holes for what is known only when it is sent: credentials, and parts of replies.
//!
//! Each hole is a word that no encoding changes, so the call goes on the wire as any other does,
//! and the holes are found again in the result.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tapfuzz_infer::Call;
use tapfuzz_traffic::{Link, Value};

#[derive(Clone, PartialEq)]
pub(crate) enum Variable {
    Environment(String),
    Reply(Link),
}

pub(crate) struct Template {
    pub call: Call,
    pub variables: Vec<Variable>,
    hole: regex::bytes::Regex,
}

pub(crate) enum Piece<'a> {
    Bytes(&'a [u8]),
    Variable(usize),
}

impl Template {
    /// Of a call whose credentials are hidden. A link that `is_live` becomes a variable.
    pub fn new(call: &Call, is_live: impl Fn(&Link) -> bool) -> Template {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$\{(TAPFUZZ_(?:SECRET|USER[0-9]+)_([A-Z0-9_]*))\}")
                .expect("the pattern is valid")
        });
        let (mut call, mut variables) = (call.clone(), Vec::new());
        let (text, mut mark) = (call.input.to_json(), "tapfuzzhole".to_owned());
        while text.contains(&mark) {
            mark.push('x');
        }
        let mut hole = |variable| {
            variables.push(variable);
            format!("{mark}{}e", variables.len() - 1)
        };
        call.input.for_each_leaf_mut(&mut |_, leaf| match leaf {
            Value::Link(link) if is_live(link) => {
                let text = link.prefix.clone() + &hole(Variable::Reply(Link::clone(link)));
                *leaf = match link.recorded {
                    Value::Number(_) | Value::Bool(_) => Value::Number(text),
                    _ => Value::String(text),
                };
            }
            Value::Link(link) => *leaf = std::mem::take(&mut link.recorded),
            Value::String(text) => {
                let fill = |found: &Captures| match found.extract() {
                    // This is how a text that only looks like a reference is kept.
                    (_, [name, ""]) => format!("${{{name}"),
                    (_, [name, _]) => hole(Variable::Environment(name.into())),
                };
                *text = REFERENCE.replace_all(text, fill).into();
            }
            _ => {}
        });
        Template {
            call,
            variables,
            hole: regex::bytes::Regex::new(&format!("{mark}([0-9]+)e")).expect("it is a word"),
        }
    }

    /// Part of the encoded call, cut at its holes.
    pub fn split<'a>(&self, bytes: &'a [u8]) -> Vec<Piece<'a>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.hole.captures_iter(bytes) {
            let number = String::from_utf8_lossy(&found[1]).parse().ok();
            if let Some(number) = number.filter(|&number| number < self.variables.len()) {
                let hole = found.get_match();
                pieces.push(Piece::Bytes(&bytes[done..hole.start()]));
                pieces.push(Piece::Variable(number));
                done = hole.end();
            }
        }
        pieces.push(Piece::Bytes(&bytes[done..]));
        pieces.retain(|piece| !matches!(piece, Piece::Bytes([])));
        pieces
    }
}
