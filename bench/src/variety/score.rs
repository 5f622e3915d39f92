//! What a recording of a run shows. It shares no code with the search's own measure of replies.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;
use tapfuzz_traffic::{Exchange, Limits, har};

/// The operations of the OpenAPI files, each with a pattern for a request's method and path.
pub struct Routes(Vec<(String, Regex)>);

#[derive(Default)]
pub struct Score {
    pub calls: usize,
    span: Option<(Timestamp, Timestamp)>,
    /// Operation, status, error code and shape.
    pub kinds: HashSet<(String, u16, String, BTreeSet<String>)>,
    pub successes: HashSet<String>,
    /// Status and operation.
    pub faults: BTreeSet<String>,
}

impl Routes {
    pub fn read(inputs: &[PathBuf]) -> Result<Routes> {
        let parameter = Regex::new(r"\\\{.*?\\\}")?;
        let mut routes = Vec::new();
        for file in inputs
            .iter()
            .filter(|file| file.extension().is_some_and(|it| it == "json"))
        {
            let read = || anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(file)?)?);
            let schema = read().with_context(|| format!("cannot read {}", file.display()))?;
            for (path, item) in schema["paths"].as_object().into_iter().flatten() {
                let pattern = parameter
                    .replace_all(&regex::escape(path), "[^/]+")
                    .into_owned();
                for method in item.as_object().into_iter().flat_map(|item| item.keys()) {
                    let method = method.to_uppercase();
                    let pattern = Regex::new(&format!("^{} .*{pattern}$", regex::escape(&method)))?;
                    routes.push((format!("{method} {path}"), pattern));
                }
            }
        }
        routes.sort_by_key(|(path, _)| {
            (
                -(path.matches('/').count() as isize),
                path.matches('{').count(),
            )
        });
        Ok(Routes(routes))
    }

    /// A JSON-RPC method, or a method and path of the schema. All else counts as one operation.
    fn operation(&self, exchange: &Exchange) -> String {
        let request = &exchange.request;
        let body: Value = serde_json::from_slice(&request.body.bytes).unwrap_or_default();
        let line = format!("{} {}", request.method, request.url.path());
        let name = self.find(&line).or(body["method"].as_str());
        name.unwrap_or("other").to_owned()
    }

    /// The operation of a method and a path.
    pub fn find(&self, line: &str) -> Option<&str> {
        let route = self.0.iter().find(|(_, pattern)| pattern.is_match(line));
        route.map(|(name, _)| name.as_str())
    }
}

impl Score {
    pub fn of(recording: &Path, routes: &Routes) -> Result<Score> {
        let mut score = Score::default();
        let warn = &mut |warning| eprintln!("warning: {warning}");
        har::read(
            recording,
            &Limits::default(),
            &mut |exchange| score.add(&exchange, routes),
            warn,
        )?;
        Ok(score)
    }

    fn add(&mut self, exchange: &Exchange, routes: &Routes) {
        self.calls += 1;
        let (first, last) = self
            .span
            .get_or_insert((exchange.started, exchange.started));
        (*first, *last) = (exchange.started.min(*first), exchange.started.max(*last));
        let Some(reply) = &exchange.response else {
            return;
        };
        let operation = routes.operation(exchange);
        let body: Value = serde_json::from_slice(&reply.body.bytes).unwrap_or_default();
        let codes = ["/error/code", "/errno", "/code"].into_iter();
        let code = codes.filter_map(|pointer| body.pointer(pointer)).next();
        let mut shape = BTreeSet::new();
        outline(&body, "", &mut shape);
        if reply.status >= 500 {
            self.faults.insert(format!("{} {operation}", reply.status));
        } else if reply.status < 300 && code.is_none() {
            self.successes.insert(operation.clone());
        }
        self.kinds.insert((
            operation,
            reply.status,
            code.map(Value::to_string).unwrap_or_default(),
            shape,
        ));
    }

    pub fn rate(&self) -> f64 {
        let seconds = self
            .span
            .map(|(first, last)| last.duration_since(first).as_secs_f64());
        self.calls as f64 / seconds.unwrap_or(f64::INFINITY)
    }
}

/// The path and type of each value. The id of a JSON-RPC reply is only an echo, and is left out.
fn outline(value: &Value, path: &str, shape: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items
                .iter()
                .for_each(|item| outline(item, &format!("{path}[]"), shape));
            "array"
        }
        Value::Object(fields) => {
            let is_echo = |key: &str| key == "id" && fields.contains_key("jsonrpc");
            for (key, field) in fields.iter().filter(|(key, _)| !is_echo(key)) {
                outline(field, &format!("{path}.{key}"), shape);
            }
            "object"
        }
    };
    shape.insert(format!("{path}: {kind}"));
}
