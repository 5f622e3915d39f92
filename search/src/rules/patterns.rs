//! The user's names for operations and fields.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Regex, RegexBuilder};
use tapfuzz_infer::{Call, Operation, Part, Protocol, Segment};
use tapfuzz_traffic::{Place, Value};

/// `DELETE /users/*`, `/admin/*` or the name of a JSON-RPC method or GraphQL operation.
pub(super) struct OperationPattern(Regex);

/// `tenant`, `user.email` or `header.x-tenant`: the end of the way to a field.
pub(super) struct FieldPattern(Vec<String>);

impl OperationPattern {
    pub fn new(text: &str) -> Result<OperationPattern> {
        static WILDCARDS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(\\\*)+|(\\\{[^/]*?\\\})").expect("the pattern is valid")
        });
        let escaped = regex::escape(text.trim());
        let body = WILDCARDS.replace_all(&escaped, |found: &regex::Captures| match found.get(1) {
            Some(_) => ".*",
            None => "[^/]+",
        });
        let mut builder = RegexBuilder::new(&format!("^{body}$"));
        Ok(OperationPattern(builder.case_insensitive(true).build()?))
    }

    fn fits(&self, method: &str, path: &str, name: Option<&str>) -> bool {
        let route = format!("{method} {path}");
        let whole = name.map(|name| format!("{route} {name}"));
        let spellings = [Some(&*route), Some(path), name, whole.as_deref()];
        spellings
            .into_iter()
            .flatten()
            .any(|text| self.0.is_match(text))
    }

    pub fn names(&self, operation: &Operation) -> bool {
        let path = operation.template(|_| false);
        self.fits(&operation.method, &path, operation.protocol.name())
    }

    /// A changed path may lead to another operation than the one that the call came from.
    pub fn reaches(&self, call: &Call) -> bool {
        let segments = call.segments().iter().filter_map(Value::text);
        let path: String = segments.map(|text| format!("/{text}")).collect();
        self.fits(
            &call.method,
            &(path + &call.suffix),
            Protocol::of(call).name(),
        )
    }
}

impl FieldPattern {
    pub fn new(text: &str) -> FieldPattern {
        FieldPattern(
            text.replace("[]", "")
                .split('.')
                .map(str::to_owned)
                .collect(),
        )
    }

    /// Whether it names this place, or one above it.
    pub fn covers(&self, operation: &Operation, place: &Place) -> bool {
        let mut keys: Vec<_> = place.keys().flat_map(|key| key.split('.')).collect();
        if let Some(index) = Part::segment_index(place)
            && let Some(Segment::Parameter { name, .. }) = operation.path.get(index)
        {
            keys.push(name);
        }
        let is_same = |keys: &[&str]| {
            keys.iter()
                .zip(&self.0)
                .all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        keys.windows(self.0.len()).any(is_same)
    }
}
