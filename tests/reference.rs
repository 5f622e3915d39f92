//! `docs/commands.md` is the output of `--help`.

use std::process::Command;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
/// What comes before this is written by hand.
const START: &str = "## tapfuzz\n";

fn help(command: Option<&str>) -> String {
    let mut tapfuzz = Command::new(env!("CARGO_BIN_EXE_tapfuzz"));
    let output = tapfuzz.args(command).arg("--help").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

#[test]
fn the_command_reference_equals_the_help() {
    let overview = help(None);
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    let commands = listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (introduction, _) = page.split_once(START).unwrap();
    let mut expected = format!("{introduction}{START}\n```text\n{overview}```\n");
    for command in commands {
        expected += &format!(
            "\n## tapfuzz {command}\n\n```text\n{}```\n",
            help(Some(command))
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, &expected).unwrap();
    }
    assert!(
        page == expected,
        "run UPDATE_DOCS=1 cargo test --test reference"
    );
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(tapfuzz fuzz --tar) COMP_CWORD=2
        _tapfuzz tapfuzz --tar fuzz && echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    let output = bash
        .args(["-c", script, env!("CARGO_BIN_EXE_tapfuzz")])
        .output();
    assert_eq!(output.unwrap().stdout, b"--target\n");
}
