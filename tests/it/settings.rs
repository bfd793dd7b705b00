//! Messages advise settings in the words of the front end.

use std::path::Path;

use gradfit::{Dataset, Family, FitOptions, Synthetic, WarningKind};

use crate::command::Sandbox;
use crate::fitting::{generate, warning};

fn find_flags(path: &Path, found: &mut Vec<String>) {
    if path.ends_with("src/bin") {
        return;
    }
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        return entries.for_each(|entry| find_flags(&entry.unwrap().path(), found));
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.lines().filter(|l| !l.trim_start().starts_with("//"));
    let is_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_lowercase() || c == '{');
    let lines = code.filter(|line| line.split("--").skip(1).any(is_name));
    found.extend(lines.map(|line| format!("{}: {line}", path.display())));
}

#[test]
fn the_library_names_no_flag() {
    let mut found = Vec::new();
    find_flags(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &mut found,
    );
    assert!(found.is_empty(), "use base::settings in {found:#?}");
}

#[test]
fn rust_is_advised_in_neutral_words_and_names_are_left_alone() {
    let (x, _) = generate(Synthetic::new(50, 1));
    let y: Vec<f64> = x.iter().map(|&x| f64::from(x > 0.0)).collect();
    let data = Dataset::new(&x).with_names(["--l2"]);
    let fit = FitOptions::new(Family::Logistic).fit(data, y).unwrap();
    let message = warning(&fit, WarningKind::Separation).unwrap();
    assert!(message.contains("by --l2, so"), "{message}");
    assert!(message.contains("such as `l2(0.001)`, or"), "{message}");
}

#[test]
fn the_command_is_advised_in_flags_and_names_are_left_alone() {
    let folder = Sandbox::new();
    folder.write("data", "`l2`,y\n1,0\n2,0\n3,1\n4,1\n");
    let outcome = folder.run("fit data").exits(3);
    outcome.says("by `l2`, so").says("such as --l2 0.001, or");
}
