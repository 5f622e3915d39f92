//! `tapfuzz infer`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tapfuzz_infer::schema::Export;
use tapfuzz_infer::{Api, Protocol};

use crate::config::Config;
use crate::display::print;
use crate::inputs::{self, warn};
use crate::table::table;

/// Show or export the API that recordings and schemas describe
#[derive(clap::Args)]
pub struct Args {
    /// HAR files, and OpenAPI or OpenRPC schemas as files or URLs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only the hosts that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    host: Vec<String>,
    /// How to show the API [default: table, or with -o the kind of schema that fits]
    #[arg(long, value_enum)]
    format: Option<Output>,
    /// Write to this file, as YAML if its name ends in .yaml or .yml
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Trust this CA certificate too, for a schema's URL (repeatable)
    #[arg(long, value_name = "PEM")]
    trust: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Table,
    /// OpenAPI 3.1
    Openapi,
    /// OpenRPC 1.3
    Openrpc,
}

pub fn run(args: Args, config: &Config) -> Result<u8> {
    if let Some(output) = &args.output {
        spare_inputs(output, &args.files)?;
    }
    let apis = inputs::read(&args.files, &args.host, &args.trust, config)?;
    let text = match (args.format, &args.output) {
        (Some(Output::Table), _) | (None, None) => table(&apis),
        (format, output) => {
            let export = export(&apis, format)?;
            let extension = output.as_ref().and_then(|file| file.extension());
            match extension.unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("yaml" | "yml") => export.to_yaml()?,
                _ => export.to_json()?,
            }
        }
    };
    match &args.output {
        Some(file) => std::fs::write(file, text)
            .with_context(|| format!("cannot write {}", file.display()))?,
        None => print(&text)?,
    }
    Ok(0)
}

fn spare_inputs(output: &Path, files: &[PathBuf]) -> Result<()> {
    let Ok(existing) = output.canonicalize() else {
        return Ok(());
    };
    let is_input = files
        .iter()
        .any(|file| file.canonicalize().is_ok_and(|file| file == existing));
    let name = output.display();
    ensure!(
        !is_input,
        "-o {name} would overwrite a file that is being read"
    );
    ensure!(
        !inputs::holds_recording(output),
        "-o {name} would overwrite a recording"
    );
    Ok(())
}

/// The origins that the table shows in full, as one document.
fn export(apis: &[Api], format: Option<Output>) -> Result<Export> {
    let with_calls = || apis.iter().filter(|api| !api.operations.is_empty());
    let foremost = with_calls().map(|api| api.role).min();
    let (own, others): (Vec<_>, Vec<_>) = with_calls().partition(|api| Some(api.role) == foremost);
    if own.is_empty() {
        warn("there are no API calls, only static files and the like".into());
    }
    if !others.is_empty() {
        let origins: Vec<_> = others.iter().map(|api| &*api.origin).collect();
        warn(format!(
            "left out, unless --host picks them: {}",
            origins.join(", ")
        ));
    }
    let mut operations = own
        .iter()
        .flat_map(|api| &api.operations)
        .filter(|o| o.origin.is_none());
    let is_rpc =
        !own.is_empty() && operations.all(|o| matches!(o.protocol, Protocol::JsonRpc { .. }));
    match (format, is_rpc) {
        (Some(Output::Openrpc), _) | (None, true) => Export::openrpc(&own, &mut warn),
        _ => Ok(Export::openapi(&own, &mut warn)),
    }
}
