//! Finding the app's own classes, however it is packed and started.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tapfuzz_jvm_agent::Agent;

use crate::harness::{App, JDKS, Jdk, MAIN, SOURCES, Server, library, on_each_jdk, run};

const CHECKS: &str = "org.demo.logic.Checks";

/// The packages that are measured once the app has used its own code and a library's.
fn measured(command: &mut Command, packages: &[String]) -> Vec<String> {
    let mut app = App::start(command, packages);
    assert_eq!(app.call("/Loading/helper?x").reply.1, "helped x");
    assert_eq!(app.call("/Loading/library?x").reply.1, "X");
    let classes = app.agent.targets().iter();
    let packages = classes.map(|t| t.class.rsplit_once('.').map_or("", |(package, _)| package));
    let packages: BTreeSet<_> = packages.map(String::from).collect();
    packages.into_iter().collect()
}

/// Writes `app.jar` from a copy of `base`, if given, and the contents of a directory.
fn pack(jdk: &Jdk, to: &Path, base: Option<&Path>, contents: &Path, manifest: &str) -> Command {
    let (jar, manifest_file) = (to.join("the app.jar"), to.join("manifest"));
    fs::write(&manifest_file, manifest).unwrap();
    let mode = base.map_or("c0fm", |base| {
        fs::write(&jar, fs::read(base).unwrap()).unwrap();
        "u0fm"
    });
    run(jdk
        .tool("jar")
        .arg(mode)
        .args([&jar, &manifest_file])
        .arg("-C")
        .arg(contents)
        .arg("."));
    let mut java = jdk.tool("java");
    java.arg("-jar").arg(jar);
    java
}

/// A directory with the app's classes and one library in the given folders.
fn lay_out(jdk: &Jdk, root: &Path, classes: &str, libraries: &str) -> PathBuf {
    let contents = root.join(classes.replace('/', "-"));
    for folder in [classes, libraries] {
        fs::create_dir_all(contents.join(folder)).unwrap();
    }
    run(Command::new("cp")
        .arg("-R")
        .arg(jdk.classes.join("."))
        .arg(contents.join(classes)));
    fs::copy(library("h2-"), contents.join(libraries).join("h2.jar")).unwrap();
    contents
}

#[test]
fn each_layout_gives_the_app_and_no_library() {
    let jdk = &JDKS[0];
    let directory = tempfile::tempdir().unwrap();
    let (root, h2) = (directory.path(), library("h2-"));
    let all = ["extra", "org.demo.boot", "org.demo.logic"];
    assert_eq!(measured(&mut jdk.java(MAIN), &[]), all);

    fs::copy(&h2, root.join("h2.jar")).unwrap();
    let thin = format!("Main-Class: {MAIN}\nClass-Path: h2.jar\n");
    assert_eq!(
        measured(&mut pack(jdk, root, None, &jdk.classes, &thin), &[]),
        all
    );

    let mut shaded = pack(
        jdk,
        root,
        Some(&h2),
        &jdk.classes,
        &format!("Main-Class: {MAIN}\n"),
    );
    assert_eq!(measured(&mut shaded, &[]), all[1..]);
    assert_eq!(measured(&mut shaded, &["extra.*".into()]), all[..1]);

    let mut unnamed = pack(jdk, root, Some(&h2), &jdk.classes, "Main-Class: Start\n");
    assert_eq!(
        measured(&mut unnamed, &[]),
        ["", "org.demo.boot", "org.demo.logic"]
    );

    let loader = library("spring-boot-loader-");
    for (launcher, folder) in [("JarLauncher", "BOOT-INF"), ("WarLauncher", "WEB-INF")] {
        let contents = lay_out(
            jdk,
            root,
            &format!("{folder}/classes"),
            &format!("{folder}/lib"),
        );
        let manifest = format!(
            "Main-Class: org.springframework.boot.loader.{launcher}\nStart-Class: {MAIN}\n"
        );
        assert_eq!(
            measured(
                &mut pack(jdk, root, Some(&loader), &contents, &manifest),
                &[]
            ),
            all
        );
    }
}

#[test]
fn a_class_loader_with_no_parent_reports_coverage() {
    on_each_jdk(|app| {
        assert_eq!(app.call("/Loading/orphan?271828").reply.1, "hit");
        assert!(app.covered(CHECKS, "hit"));
        // The copy that the app's own loader makes has the same targets.
        let known = app.agent.targets().len();
        assert!(app.call("/Checks/ints?271828").covered(CHECKS, "hit"));
        assert_eq!(app.agent.targets().len(), known);
    });
}

#[test]
fn a_named_module_reports_coverage() {
    let has_modules = |jdk: &&Jdk| {
        jdk.tool("java")
            .arg("--list-modules")
            .output()
            .unwrap()
            .status
            .success()
    };
    for jdk in JDKS.iter().filter(has_modules) {
        let directory = tempfile::tempdir().unwrap();
        let [descriptor, classes, jar] =
            ["module-info.java", "classes", "demo.jar"].map(|name| directory.path().join(name));
        fs::write(&descriptor, "module demo { requires jdk.httpserver; }").unwrap();
        let sources =
            ["boot/Main", "logic/Checks"].map(|name| format!("{SOURCES}/org/demo/{name}.java"));
        run(jdk
            .tool("javac")
            .arg("-d")
            .args([&classes, &descriptor])
            .args(sources));
        run(jdk
            .tool("jar")
            .arg("cfe")
            .arg(&jar)
            .args([MAIN, "-C"])
            .arg(classes)
            .arg("."));

        let mut app = App::start(
            jdk.tool("java").arg("-p").arg(jar).args(["-m", "demo"]),
            &[],
        );
        assert!(app.call("/Checks/ints?271828").covered(CHECKS, "hit"));
    }
}

#[test]
fn a_package_that_is_wrong_is_an_error() {
    let mut agent = Agent::new(&["org.absent".into()], &Default::default()).unwrap();
    let server = Server::start(&mut JDKS[0].java(MAIN), &agent.java_tool_options());
    assert_eq!(
        agent.attach(server.port).unwrap_err().to_string(),
        "the agent found no classes in org.absent; check --package"
    );
    assert_eq!(
        Agent::new(&["a\nb".into()], &Default::default())
            .err()
            .unwrap()
            .to_string(),
        r#"--package "a\nb" is not a package name such as org.shop"#
    );
}
