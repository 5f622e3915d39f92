//! The calls that the lattice's dictionaries need, against one dictionary for each JSON type.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use regex::bytes::Regex;
use tapfuzz_infer::{Api, Call, Inference, Operation, Part, Segment, Shape};
use tapfuzz_traffic::{Body, Exchange, Limits, Place, Request, Response, Value};
use url::Url;

use crate::harness::app::App;
use crate::harness::namespace;
use crate::harness::session::{self, Sender};

/// Send each parameter its format's dictionary, and then a type-only one, and count calls and faults
#[derive(clap::Args)]
pub struct Args {
    /// A session with an app that needs no login
    #[arg(long, value_name = "HAR")]
    recording: PathBuf,
    /// A JSON array of strings. A JSON number gets those that are numbers, any other value all
    #[arg(long, value_name = "FILE")]
    dictionary: PathBuf,
    #[command(flatten)]
    app: App,
}

/// What one pass over all parameters found.
#[derive(Default)]
struct Walk {
    /// How many calls each parameter took.
    calls: Vec<usize>,
    /// Each fault, with the place and the text of the first word that showed it.
    faults: BTreeMap<String, (usize, String)>,
}

impl Walk {
    fn all_calls(&self) -> usize {
        self.calls.iter().sum()
    }

    fn compare(&self, name: &str, types: &Walk) {
        let share = |ours: usize, theirs: usize| 100.0 * ours as f64 / theirs.max(1) as f64;
        let shared = self.faults.keys().filter(|f| types.faults.contains_key(*f));
        let shared: Vec<_> = shared.collect();
        let (ours, theirs) = (self.calls_for(&shared), types.calls_for(&shared));
        println!(
            "| {name} | {} | {:.1}% | {} | {} | {ours} | {theirs} | {:.1}% |",
            self.all_calls(),
            share(self.all_calls(), types.all_calls()),
            self.faults.len(),
            shared.len(),
            share(ours, theirs),
        );
    }

    fn list_beyond(&self, name: &str, other: &Walk) {
        for (fault, (_, word)) in &self.faults {
            if !other.faults.contains_key(fault) {
                println!("only {name}: {fault}, by {:.60}", format!("{word:?}"));
            }
        }
    }

    /// The calls until all of `faults` have shown, if the parameters take turns word by word.
    fn calls_for(&self, faults: &[&String]) -> usize {
        let rounds = faults.iter().map(|&fault| self.faults[fault].0 + 1).max();
        self.calls
            .iter()
            .map(|&calls| calls.min(rounds.unwrap_or(0)))
            .sum()
    }
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&args.dictionary)?)?);
    let strings: Vec<String> =
        read().with_context(|| format!("cannot read {}", args.dictionary.display()))?;
    let is_number = |word: &&String| serde_json::from_str::<serde_json::Number>(word).is_ok();
    let numbers: Vec<String> = strings.iter().filter(is_number).cloned().collect();

    let mut inference = Inference::new(Limits::default());
    session::read(std::slice::from_ref(&args.recording))?
        .iter()
        .for_each(|it| inference.add(it));
    let api = inference
        .finish()
        .into_iter()
        .next()
        .context("the recording shows no API")?;

    let types = walk(&args.app, &api, |_, value| match value {
        Value::Number(_) => numbers.clone(),
        _ => strings.clone(),
    })?;
    let first = walk(&args.app, &api, |shape, _| shape.evidence().dictionary())?;
    let both = walk(&args.app, &api, |shape, _| {
        [shape.evidence().dictionary(), shape.evidence().reserve()].concat()
    })?;

    println!(
        "{} parameters. The type-only dictionary finds {} faults in {} calls.\n",
        types.calls.len(),
        types.faults.len(),
        types.all_calls()
    );
    println!(
        "| Formats | Calls | Share | Faults | Shared | Calls to those | Type-only calls to those | Share |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    first.compare("dictionaries", &types);
    both.compare("with the reserve", &types);
    println!();
    first.list_beyond("formats", &types);
    types.list_beyond("type-only", &first);
    Ok(())
}

/// Starts the app and sends the session. Before the first successful call of each operation, it
/// sends that call with each word in each parameter. Deletions wait until the end.
fn walk(app: &App, api: &Api, words: impl Fn(&Shape, &Value) -> Vec<String>) -> Result<Walk> {
    let scratch = tempfile::tempdir()?;
    let _running = app.start("", &scratch.path().join("app.log"))?;
    let mut sender = Sender::new(&app.target);
    let mut send = |call: &Call| sender.send(&Exchange::new(request(&app.target, call)?, None));
    let exception = Regex::new(r"\w+Exception")?;
    let fault = |reply: Result<Response>| match reply {
        Ok(reply) if reply.status < 500 => None,
        Ok(reply) => {
            let name = exception
                .find(&reply.body.bytes)
                .map(|name| name.as_bytes());
            Some(format!(
                "{} {}",
                reply.status,
                name.unwrap_or_default().escape_ascii()
            ))
        }
        Err(_) => Some("no reply".into()),
    };

    let mut examples: Vec<_> = api.own_examples().collect();
    examples.sort_by_key(|example| example.call.method == "DELETE");
    let (mut walk, mut walked) = (Walk::default(), BTreeSet::new());
    for example in examples {
        let operation = &api.operations[example.operation];
        let mut call = example.call.clone();
        call.input.for_each_leaf_mut(&mut |_, value| {
            if let Value::Link(link) = value {
                *value = link.recorded.clone();
            }
        });
        let is_first = !example.failed && walked.insert(example.operation);
        for (place, shape, old) in parameters(operation, &call)
            .into_iter()
            .filter(|_| is_first)
        {
            let mut words = words(shape, old);
            // These would make it a call to another path.
            words.retain(|word| {
                Part::of(&place) != Some(Part::Path) || !["", ".", ".."].contains(&&**word)
            });
            walk.calls.push(words.len());
            for (rank, word) in words.into_iter().enumerate() {
                let mut changed = call.clone();
                *changed.input.get_mut(&place).context("a lost place")? = old.with_text(&word);
                if let Some(kind) = fault(send(&changed)) {
                    let name = format!("{operation} at {place}: {kind}");
                    walk.faults.entry(name).or_insert((rank, word));
                }
            }
        }
        send(&call)?;
    }
    Ok(walk)
}

/// The leaves of the path, the query and the body. The items of an array are one parameter.
fn parameters<'a>(operation: &'a Operation, call: &'a Call) -> Vec<(Place, &'a Shape, &'a Value)> {
    let mut found = Vec::<(Place, &Shape, &Value)>::new();
    call.input.walk(&mut |place, value| {
        let shape = match (Part::of(place), Part::segment_index(place)) {
            (_, Some(index)) => match operation.path.get(index) {
                Some(Segment::Parameter { shape, .. }) => Some(shape),
                _ => None,
            },
            (Some(Part::Query | Part::Body), _) => operation.input.at(place),
            _ => None,
        };
        if let Some(shape) = shape.filter(|_| value.text().is_some())
            && !found
                .iter()
                .any(|(_, other, _)| std::ptr::eq(*other, shape))
        {
            found.push((place.clone(), shape, value));
        }
    });
    found
}

fn request(target: &Url, call: &Call) -> Result<Request> {
    let mut url = target.clone();
    let segments = call.segments().iter().filter_map(Value::text);
    url.path_segments_mut()
        .ok()
        .context("the target is no base URL")?
        .clear()
        .extend(segments);
    url.set_path(&format!("{}{}", url.path(), call.suffix));
    if let Some(query) = call.part(Part::Query) {
        url.query_pairs_mut().extend_pairs(query.to_pairs());
    }
    let mut request = Request::new(call.method.parse()?, url);
    for (name, text) in call
        .part(Part::Header)
        .into_iter()
        .flat_map(Value::to_pairs)
    {
        request.headers.push(name, text);
    }
    if let (Some(content), Some(body)) = (call.content, call.part(Part::Body)) {
        request.body = Body::new(content.encode(body, request.headers.get("content-type")));
    }
    Ok(request)
}
