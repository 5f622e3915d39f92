//! The text of a schema, JSON or YAML, as a tree.

use std::fmt;
use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use tapfuzz_traffic::{Limits, Value};

pub(super) fn parse(bytes: &[u8], limits: &Limits) -> Result<Value> {
    let mut text = String::new();
    DecodeReaderBytes::new(bytes)
        .read_to_string(&mut text)
        .context("it is neither UTF-8 nor UTF-16 text")?;
    let text = text.trim_start_matches('\u{feff}');
    ensure!(!text.trim().is_empty(), "the file is empty");
    ensure!(
        !text.trim_start().starts_with('<'),
        "it is HTML or XML, where JSON or YAML is wanted; a page that shows a schema links to the schema itself"
    );
    if text.trim_start().starts_with(['{', '[', '/']) {
        // YAML may start with a bracket too, and a comment before JSON is an error of JSON.
        Value::from_json(text.as_bytes(), limits.nesting)
            .or_else(|error| yaml(text, limits).map_err(|_| error))
    } else {
        yaml(text, limits)
    }
}

fn yaml(text: &str, limits: &Limits) -> Result<Value> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: limits.nesting,
            flow_nesting_limit: limits.nesting + 1,
            max_events: limits.schema,
            max_nodes: limits.schema / 2,
            max_total_scalar_bytes: limits.schema,
            max_merge_keys: limits.schema,
            max_aliases: limits.schema,
            max_anchors: limits.schema,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        emit_comments: false,
        with_snippet: false,
    };
    let outcome = serde_saphyr::from_str_with_options(text, options);
    outcome.map(|Tree(value)| value).map_err(|error| {
        let message = error.to_string();
        let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        if says(&["Depth", "recursion limit"]) {
            anyhow!(
                "YAML nests deeper than {} levels (limits.nesting)",
                limits.nesting
            )
        } else if says(&["RecordedAnchor", "replay"]) {
            anyhow!("its YAML aliases stand for too much text; $ref has no such limit")
        } else {
            anyhow!(message)
        }
    })
}

/// Any YAML, with each key as text: status codes are rarely quoted.
struct Tree(Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Tree, D::Error> {
        input.deserialize_any(TreeVisitor).map(Tree)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON could hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, n: i64) -> Result<Value, E> {
        Ok(Value::Number(n.to_string()))
    }

    fn visit_u64<E>(self, n: u64) -> Result<Value, E> {
        Ok(Value::Number(n.to_string()))
    }

    fn visit_i128<E>(self, n: i128) -> Result<Value, E> {
        Ok(Value::Number(n.to_string()))
    }

    fn visit_u128<E>(self, n: u128) -> Result<Value, E> {
        Ok(Value::Number(n.to_string()))
    }

    fn visit_f64<E>(self, n: f64) -> Result<Value, E> {
        Ok(Value::Number(format!("{n:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::String(text.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(bytes.to_vec().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Tree(item)) = input.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut fields = IndexMap::new();
        while let Some((Tree(key), Tree(value))) = input.next_entry()? {
            let name = key.text().map_or_else(|| key.to_json(), str::to_owned);
            fields.insert(name, value);
        }
        Ok(Value::Object(fields.into_iter().collect()))
    }
}
