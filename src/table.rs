//! APIs as the table that `infer` prints.

use std::fmt::Write;

use tapfuzz_infer::{Api, Operation, Part, Role, Segment, Shape, is_routine_header};
use tapfuzz_traffic::printable;
use tapfuzz_traffic::{Place, Step, Value};

/// A longer name does not widen its column.
const WIDEST: usize = 40;
/// The formats that any word may have.
const PLAIN: [&str; 4] = ["text", "identifier", "constant", "dotted-name"];

/// The app's origins in full, then one line for each of the others.
pub fn table(apis: &[Api]) -> String {
    let with_operations = apis.iter().filter(|api| !api.operations.is_empty());
    let foremost = with_operations.map(|api| api.role).min();
    let (shown, others): (Vec<_>, Vec<_>) = apis
        .iter()
        .partition(|api| Some(api.role) == foremost && !api.operations.is_empty());
    let mut sections: Vec<_> = shown.into_iter().map(origin).collect();
    if !others.is_empty() {
        let mut text = "set aside (--host picks one):\n".to_owned();
        for api in others {
            let role = match api.role {
                _ if api.operations.is_empty() => "static files and the like",
                Role::Issuer => "logs users in",
                Role::ThirdParty => "third party",
                Role::App | Role::Pages => "pages and files",
            };
            let requests = api.calls() + api.set_aside;
            let _ = writeln!(text, "  {}  {role}, requests: {requests}", api.origin);
        }
        sections.push(text);
    }
    sections.join("\n")
}

fn origin(api: &Api) -> String {
    let own = || api.operations.iter().filter(|o| o.origin.is_none());
    let (operations, calls) = (own().count(), api.calls());
    let origin = Some(&*api.origin)
        .filter(|origin| !origin.is_empty())
        .unwrap_or("(no server)");
    let mut text = format!("{origin}  operations: {operations}, calls: {calls}");
    if api.set_aside > 0 {
        let count = api.set_aside;
        let _ = write!(text, ", set aside (static files and the like): {count}");
    }
    text.push('\n');
    for (step, call) in api.login.iter().enumerate() {
        let label = if step == 0 { "login:" } else { " then:" };
        let _ = writeln!(text, "{label} {}", name_of(api, call.id));
    }
    for operation in own() {
        let statuses: Vec<_> = operation.replies.keys().map(u16::to_string).collect();
        let _ = writeln!(
            text,
            "\n{}  calls: {}, status: {}",
            printable(&operation.to_string()),
            operation.calls,
            match statuses.is_empty() {
                true => "none".into(),
                false => statuses.join(" "),
            },
        );
        let (rows, sources) = (rows(operation), sources(api, operation));
        let widths = rows.iter().map(|row| row.name.chars().count());
        let width = widths.filter(|&width| width <= WIDEST).max().unwrap_or(0);
        for Row { part, name, kind } in rows {
            let source = sources.iter().find(|s| s.part == part && s.name == name);
            let source = source.map_or("", |source| &source.kind);
            let _ = writeln!(text, "  {part:<7} {name:<width$}  {kind}{source}");
        }
    }
    text
}

/// The operation of a call, with its origin if that is another.
fn name_of(api: &Api, call: u32) -> String {
    let operation = &api.operations[api.examples[call as usize].operation];
    let origin = operation.origin.as_deref().unwrap_or_default();
    printable(
        &operation
            .to_string()
            .replacen(' ', &format!(" {origin}"), 1),
    )
}

struct Row {
    part: String,
    name: String,
    kind: String,
}

/// For each input that is a link, where it comes from.
fn sources(api: &Api, operation: &Operation) -> Vec<Row> {
    let mut sources: Vec<Row> = Vec::new();
    for &id in &operation.examples {
        let input = &api.examples[id as usize].call.input;
        input.walk(&mut |place, value| {
            let (Value::Link(link), Some(part)) = (value, Part::of(place)) else {
                return;
            };
            let name = match Part::segment_index(place).map(|at| operation.path.get(at)) {
                Some(Some(Segment::Parameter { name, .. })) => printable(name),
                Some(_) => return,
                None => row_name(
                    &Place(place.0[1..].to_vec()),
                    operation.input.fields.get(part.name()),
                ),
            };
            if !sources
                .iter()
                .any(|s| s.part == part.name() && s.name == name)
            {
                let giver = &api.operations[api.examples[link.call as usize].operation];
                let reply = api.examples[link.call as usize]
                    .status
                    .and_then(|s| giver.replies.get(&s));
                let given = match Part::of(&link.place) {
                    Some(Part::Body) if link.place.0.len() > 1 => {
                        row_name(&Place(link.place.0[1..].to_vec()), reply)
                    }
                    _ => printable(&link.place.to_string().replacen('.', " ", 1)),
                };
                sources.push(Row {
                    part: part.name().into(),
                    name,
                    kind: match api.logs_in(link.call) && !api.logs_in(id) {
                        true => format!("  <- {given} of the login"),
                        false => format!("  <- {given} of {}", name_of(api, link.call)),
                    },
                });
            }
        });
    }
    sources
}

/// The name that [`flatten`] gives to a place in values of this shape.
fn row_name(place: &Place, mut shape: Option<&Shape>) -> String {
    let mut name = String::new();
    for step in &place.0 {
        let positions = shape.and_then(|shape| shape.positions.as_ref());
        name = match step {
            Step::Key(key) if shape.is_none_or(|s| s.fields.contains_key(key)) => join(&name, key),
            Step::Key(_) => join(&name, "*"),
            Step::Index(at) if positions.is_some_and(|p| *at < p.len()) => format!("{name}[{at}]"),
            Step::Index(_) => format!("{name}[]"),
        };
        shape = shape.and_then(|shape| shape.at(&Place(vec![step.clone()])));
    }
    printable(&name)
}

fn join(name: &str, key: &str) -> String {
    let dot = if name.is_empty() { "" } else { "." };
    format!("{name}{dot}{key}")
}

fn rows(operation: &Operation) -> Vec<Row> {
    let mut rows = Vec::new();
    for segment in &operation.path {
        if let Segment::Parameter { name, shape } = segment {
            flatten(Part::Path.name(), name, shape, true, &mut rows);
        }
    }
    for part in [Part::Query, Part::Header, Part::Cookie, Part::Body] {
        let Some(shape) = operation.input.fields.get(part.name()) else {
            continue;
        };
        let always = operation.input.requires(part.name());
        if shape.fields.is_empty() {
            flatten(part.name(), "", shape, always, &mut rows);
            continue;
        }
        let mut own = shape.clone();
        own.fields.retain(|name, _| {
            let mut place = part.place();
            place.0.push(Step::Key(name.clone()));
            // SOAP's arguments are inside its envelope, and the others' beside theirs.
            let is_frame = operation.protocol.is_envelope(&place) && !name.ends_with("Envelope");
            let is_routine = part == Part::Header && is_routine_header(name);
            !is_frame && !is_routine
        });
        if !own.fields.is_empty() {
            flatten(part.name(), "", &own, always, &mut rows);
        }
    }
    for (status, shape) in &operation.replies {
        flatten(&format!("-> {status}"), "", shape, true, &mut rows);
    }
    rows
}

/// One row for each leaf of `shape`.
fn flatten(part: &str, name: &str, shape: &Shape, required: bool, rows: &mut Vec<Row>) {
    let positions = shape.positions.as_deref().unwrap_or_default();
    let has_parts = |kind: &&str| match *kind {
        "object" => !shape.fields.is_empty() || shape.entries.is_some(),
        "array" => shape.items.is_some() || !positions.is_empty(),
        _ => false,
    };
    let format = shape.format();
    let kinds = shape.types.iter().filter(|kind| !has_parts(kind));
    let kinds = kinds.map(|&kind| match kind {
        "number" if format.is("number") => format.to_string(),
        "string" => match shape.evidence().choices() {
            Some(choices) => format!("string (one of {})", choices.len()),
            None if PLAIN.contains(&format.name()) => kind.to_owned(),
            None => format!("string ({format})"),
        },
        other => other.to_owned(),
    });
    let kind = kinds.collect::<Vec<_>>().join(" or ");
    if !kind.is_empty() {
        rows.push(Row {
            part: part.to_owned(),
            name: match name.is_empty() {
                true => "(whole)".into(),
                false => printable(name),
            },
            kind: kind + if required { "" } else { ", optional" },
        });
    }
    for (index, position) in positions.iter().enumerate() {
        let required = required && index < shape.required_positions();
        flatten(part, &format!("{name}[{index}]"), position, required, rows);
    }
    if let Some(items) = &shape.items {
        flatten(part, &format!("{name}[]"), items, required, rows);
    }
    for (key, field) in &shape.fields {
        let required = required && shape.requires(key);
        flatten(part, &join(name, key), field, required, rows);
    }
    if let Some(entries) = &shape.entries {
        flatten(part, &join(name, "*"), entries, required, rows);
    }
}
