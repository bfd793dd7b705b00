//! Files are written whole or not at all, and never over an input.

use std::fs::{self, File};
use std::process::Stdio;

use crate::command::{Outcome, Sandbox};

const ROWS: &str = "x,y\n1,2\n2,5\n3,5\n4,9\n";

#[test]
fn a_closed_pipe_ends_only_its_own_output() {
    let folder = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder
        .write("in", ROWS)
        .command("fit in -o - --table late.csv");
    Outcome::of(command.stdout(writer)).exits(0);
    assert!(folder.read("late.csv").contains("x,2.1"));
}

#[test]
fn the_file_behind_standard_input_is_an_input() {
    let folder = Sandbox::new();
    folder.write("in", ROWS).run("fit in -o m").exits(0);
    for arguments in ["fit - -o in", "predict m - -o in"] {
        let input = File::open(folder.path("in")).unwrap();
        Outcome::of(folder.command(arguments).stdin(input))
            .exits(2)
            .says("is an input");
        assert_eq!(folder.read("in"), ROWS);
    }
}

#[test]
fn an_extension_gives_its_format_or_a_refusal() {
    let folder = Sandbox::new();
    let fit = |name| {
        folder
            .run(&format!(
                "synth --rows 50 --cols 3 --family linear -o {name}"
            ))
            .exits(0);
        folder.run(&format!("fit {name} -o m --json")).json()["intercept"].clone()
    };
    assert_eq!(fit("x.csv"), fit("x.svm"));
    assert!(folder.read("x.svm").contains(" 3:"));
    for arguments in [
        "synth -o x.dta",
        "synth -o x.csv.zst",
        "predict m x.svm -o p.svm",
    ] {
        folder.run(arguments).exits(2).says("cannot be written");
    }
}

#[test]
fn control_characters_in_a_name_are_never_printed() {
    let folder = Sandbox::new();
    let name = "a\x1b[2J\u{9b}\x7f\u{202e}b";
    folder.write(
        "in",
        format!("x,{name},c{name},y{name}\n1,1,u,2\n2,2,v,5\n3,3,u,5\n4,4,v,9\n5,5,u,9\n"),
    );
    for arguments in [
        "fit in -o m",
        "fit in --json",
        "cv in --folds 2",
        "score m in",
        "rates in",
        "fit in --target z",
    ] {
        let outcome = folder.run(arguments);
        let shown = outcome.stdout + &outcome.stderr;
        assert!(shown.contains("[2J") || arguments == "rates in", "{shown}");
        assert!(
            !shown.contains(['\x1b', '\u{9b}', '\x7f', '\u{202e}']),
            "{shown:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_leads_to_an_ordinary_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Sandbox::new();
    symlink("target.json", folder.path("link")).unwrap();
    folder.write("in", ROWS).run("fit in -o link").exits(0);
    assert!(folder.path("link").is_symlink());
    let mode = |name| {
        fs::metadata(folder.path(name))
            .unwrap()
            .permissions()
            .mode()
    };
    assert_eq!(mode("target.json"), mode("in"));
    folder.run("fit in -o link --table target.json").exits(2);
}

#[cfg(unix)]
#[test]
fn an_interrupted_write_leaves_nothing() {
    use std::os::unix::process::ExitStatusExt;

    for signal in [2, 15] {
        let folder = Sandbox::new();
        let mut command = folder.command("synth --rows 100M --cols 4 -o big.csv");
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let files = || fs::read_dir(folder.path("")).unwrap().flatten();
        while !files().any(|file| file.metadata().is_ok_and(|found| found.len() > 0)) {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let kill = format!("kill -{signal} {}", child.id());
        Outcome::of(std::process::Command::new("sh").args(["-c", &kill])).exits(0);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(files().count(), 0);
    }
}
