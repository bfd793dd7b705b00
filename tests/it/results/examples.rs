//! The commands of the manual's examples run, and print what the pages show.

use std::fs;

use super::run;
use crate::command::Sandbox;

/// Each `$` of a `console` block starts a command, and `...` stands for lines that are left out.
fn follow(page: &str) {
    let folder = Sandbox::new();
    fs::create_dir(folder.path("data")).unwrap();
    for name in ["anes96", "motor", "motor_new", "trial", "wages"] {
        let name = &format!("{name}.csv");
        folder.copy(&format!("data/{name}"));
        fs::rename(folder.path(name), folder.path(&format!("data/{name}"))).unwrap();
    }
    let blocks = page
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let steps = String::from_iter(blocks).replace(" \\\n", " ");
    let steps = Vec::from_iter(steps.split("\n$ gradfit ").skip(1));
    assert!(!steps.is_empty());
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let outcome = run(&folder, command).exits(0);
        let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let mut printed = outcome
            .stdout
            .lines()
            .chain(outcome.stderr.lines())
            .map(words);
        for line in shown
            .lines()
            .map(words)
            .filter(|line| !["", "..."].contains(&&**line))
        {
            assert!(
                printed.any(|own| own == line),
                "{command}\nprints no {line:?}:\n{}{}",
                outcome.stdout,
                outcome.stderr
            );
        }
    }
}

#[test]
fn the_three_jobs_go_from_a_file_to_a_table() {
    follow(include_str!("../../../docs/examples.md"));
}

#[test]
fn the_readme_runs() {
    follow(include_str!("../../../README.md"));
}

#[test]
fn the_page_of_results_is_true() {
    follow(include_str!("../../../docs/results.md"));
}
