//! Tables, tests, intervals and plots of fitted models. The numbers are R 4.5's.

mod effects;
mod examples;
mod hypotheses;
mod plots;
mod tables;

use serde_json::Value;

use crate::command::{Outcome, Sandbox};

/// With the invented data sets in it.
fn folder() -> Sandbox {
    let folder = Sandbox::new();
    folder.copy("data/trial.csv").copy("data/motor.csv");
    folder
}

/// Splits at spaces, except within single quotes.
fn run(folder: &Sandbox, line: &str) -> Outcome {
    let pieces = line.split('\'').enumerate();
    let words = pieces.flat_map(|(at, piece)| match at % 2 {
        0 => piece.split_whitespace().collect(),
        _ => vec![piece],
    });
    Outcome::of(folder.command("").args(words))
}

#[track_caller]
fn assert_near(found: &Value, wanted: f64, share: f64) {
    let is_near = |found: f64| (found - wanted).abs() <= share * wanted.abs();
    assert!(found.as_f64().is_some_and(is_near), "{found}, not {wanted}");
}

/// A table whose names would be markup, were they not escaped.
fn hostile(folder: &Sandbox) {
    let levels = [
        "0",
        "=1+1",
        "<script>alert(1)</script>",
        "x|y *z* [u](v)",
        "\\input{f} 5% $m$ &_#~^",
    ];
    let row = |row: usize| {
        format!(
            "{},{},{}\n",
            levels[row % 5],
            row % 7,
            (row * row) % 11 + row % 5
        )
    };
    folder.write(
        "hostile.csv",
        "g,@sum,y\n".to_owned() + &String::from_iter((0..60).map(row)),
    );
    folder
        .run("fit hostile.csv --family poisson --std-errors -o hostile.json")
        .exits(0);
}
