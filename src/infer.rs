//! `tapfuzz infer`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use tapfuzz_infer::{Api, Inference, Operation, Part, Segment, Shape, is_routine_header};
use tapfuzz_report::printable;
use tapfuzz_traffic::{HostFilter, har};

use crate::config::Config;
use crate::display::print;

/// Show the API that recordings reveal
#[derive(clap::Args)]
pub struct Args {
    /// HAR files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only the hosts that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// How to show the API
    #[arg(long, value_enum, default_value = "table")]
    format: Output,
}

#[derive(Clone, clap::ValueEnum)]
enum Output {
    Table,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    let apis = read(&args.files, &args.host, config)?;
    let text = match args.format {
        Output::Table => apis.iter().map(table).collect::<Vec<_>>().join("\n"),
    };
    print(&text)?;
    Ok(0)
}

/// The API of each origin that the files hold and the globs pick.
pub fn read(files: &[PathBuf], hosts: &[String], config: &Config) -> Result<Vec<Api>> {
    let mut inference = Inference::new(config.limits);
    har::read_all(
        files,
        &HostFilter::new(hosts)?,
        &config.limits,
        &mut |exchange| inference.add(&exchange),
        &mut |warning| eprintln!("warning: {}", printable(&warning)),
    )?;
    Ok(inference.finish())
}

fn table(api: &Api) -> String {
    let mut text = format!(
        "{}  operations: {}, calls: {}",
        api.origin,
        api.operations.len(),
        api.examples.len()
    );
    if api.set_aside > 0 {
        let _ = write!(
            text,
            ", set aside (static files and the like): {}",
            api.set_aside
        );
    }
    text.push('\n');
    for operation in &api.operations {
        let statuses: Vec<_> = operation.replies.keys().map(u16::to_string).collect();
        let logs_in = operation.examples.iter().any(|&id| api.logs_in(id));
        let _ = writeln!(
            text,
            "\n{}  calls: {}, status: {}{}",
            printable(&operation.to_string()),
            operation.examples.len(),
            if statuses.is_empty() {
                "none".into()
            } else {
                statuses.join(" ")
            },
            if logs_in { ", part of the login" } else { "" },
        );
        let rows = rows(operation);
        let width = rows
            .iter()
            .map(|row| row.name.chars().count())
            .max()
            .unwrap_or(0);
        for Row { part, name, kind } in rows {
            let _ = writeln!(text, "  {part:<7} {name:<width$}  {kind}");
        }
    }
    text
}

struct Row {
    part: String,
    name: String,
    kind: String,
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
        if part == Part::Body {
            flatten(part.name(), "", shape, always, &mut rows);
            continue;
        }
        for (name, field) in &shape.fields {
            if part != Part::Header || !is_routine_header(name) {
                flatten(
                    part.name(),
                    name,
                    field,
                    always && shape.requires(name),
                    &mut rows,
                );
            }
        }
    }
    for (status, shape) in &operation.replies {
        flatten(&format!("-> {status}"), "", shape, true, &mut rows);
    }
    rows
}

/// One row for each leaf of `shape`.
fn flatten(part: &str, name: &str, shape: &Shape, required: bool, rows: &mut Vec<Row>) {
    let has_parts = |kind: &&str| match *kind {
        "object" => !shape.fields.is_empty(),
        "array" => shape.items.is_some(),
        _ => false,
    };
    let format = shape.format();
    let kinds = shape
        .types
        .iter()
        .filter(|kind| !has_parts(kind))
        .map(|&kind| match kind {
            "number" if format.is("number") => format.to_string(),
            "string" if !format.is_wordlike() => format!("string ({format})"),
            other => other.to_owned(),
        });
    let kind = kinds.collect::<Vec<_>>().join(" or ");
    if !kind.is_empty() {
        rows.push(Row {
            part: part.to_owned(),
            name: if name.is_empty() {
                "(whole)".into()
            } else {
                printable(name)
            },
            kind: if required {
                kind
            } else {
                format!("{kind}, optional")
            },
        });
    }
    if let Some(items) = &shape.items {
        flatten(part, &format!("{name}[]"), items, required, rows);
    }
    for (key, field) in &shape.fields {
        let dot = if name.is_empty() { "" } else { "." };
        flatten(
            part,
            &format!("{name}{dot}{key}"),
            field,
            required && shape.requires(key),
            rows,
        );
    }
}
