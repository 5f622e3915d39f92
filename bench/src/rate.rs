//! `rate`: what the search costs on an endpoint that itself costs next to nothing.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::harness::app::App;
use crate::harness::fuzzer::{Search, Tapfuzz};
use crate::harness::namespace;

const SOURCE: &str = include_str!("../apps/trivial/Trivial.java");
/// Every port is free in our own namespace.
const PORT: u16 = 8080;
const CALL: &str = "/greeting?name=world";

/// Compare the search's calls a second with those of one plain connection
#[derive(clap::Args)]
pub struct Args {
    /// The time for each of the three runs, each on a fresh JVM
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    #[command(flatten)]
    tapfuzz: Tapfuzz,
}

pub fn run(args: Args) -> Result<()> {
    namespace::enter()?;
    // The logs stay after a failure, whose message names one.
    let directory = tempfile::tempdir()?.keep();
    let app = build_app(&directory)?;
    let inputs = [directory.join("trivial.har")];
    fs::write(&inputs[0], recording(&app)?)?;

    let running = app.start("", &directory.join("app.log"))?;
    let plain = plain_rate(Duration::from_secs(args.seconds.into()))?;
    drop(running);
    let row = |client: &str, rate: f64| {
        println!(
            "| {client:16} | {rate:7.0} | {:7.0}% |",
            100.0 * rate / plain
        );
    };
    println!("| Client           | Calls/s | Of plain |");
    println!("|------------------|--------:|---------:|");
    row("plain connection", plain);

    for (name, black_box) in [("black-box", true), ("white-box", false)] {
        let search = Search {
            app: &app,
            inputs: &inputs,
            seconds: args.seconds,
            seed: 1,
            java_options: "",
            directory: &directory.join(name),
        };
        fs::create_dir(search.directory)?;
        let effort = args
            .tapfuzz
            .run(&search, black_box.then(|| "--black-box".into()).as_slice())?;
        row(name, effort.rate.context("tapfuzz gave no rate")?);
    }
    Ok(fs::remove_dir_all(directory)?)
}

fn build_app(directory: &Path) -> Result<App> {
    let (source, classes) = (directory.join("Trivial.java"), directory.join("classes"));
    fs::write(&source, SOURCE)?;
    let javac = Command::new("javac")
        .arg("-d")
        .args([&classes, &source])
        .status();
    ensure!(javac.context("cannot run javac")?.success(), "javac failed");
    Ok(App {
        target: format!("http://127.0.0.1:{PORT}").parse()?,
        command: vec![
            "java".into(),
            "-cp".into(),
            classes.into(),
            "trivial.Trivial".into(),
            PORT.to_string().into(),
        ],
    })
}

fn recording(app: &App) -> Result<String> {
    let content = json!({"mimeType": "application/json", "text": r#"{"named":true}"#});
    let entry = json!({
        "request": {"method": "GET", "url": app.target.join(CALL)?},
        "response": {"status": 200, "content": content},
    });
    Ok(json!({"log": {"version": "1.2", "entries": [entry]}}).to_string())
}

/// Calls a second, one after the other on one socket, with no client library in between.
fn plain_rate(time: Duration) -> Result<f64> {
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, PORT))?;
    socket.set_nodelay(true)?;
    let mut input = BufReader::new(socket.try_clone()?);
    let request = format!("GET {CALL} HTTP/1.1\r\nHost: 127.0.0.1:{PORT}\r\n\r\n");
    let (start, mut calls) = (Instant::now(), 0u32);
    while start.elapsed() < time {
        socket.write_all(request.as_bytes())?;
        skip_reply(&mut input)?;
        calls += 1;
    }
    Ok(f64::from(calls) / start.elapsed().as_secs_f64())
}

fn skip_reply(input: &mut BufReader<TcpStream>) -> Result<()> {
    let (mut line, mut length) = (String::new(), 0);
    input.read_line(&mut line)?;
    ensure!(line.starts_with("HTTP/1.1 200"), "the app said {line:?}");
    while line != "\r\n" {
        line.clear();
        ensure!(input.read_line(&mut line)? > 0, "the app hung up");
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("content-length")
        {
            length = value.trim().parse()?;
        }
    }
    Ok(input.read_exact(&mut vec![0; length])?)
}
