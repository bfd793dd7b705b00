//! `gradfit rates`, from the outside.

use serde_json::Value;

use crate::command::{BACKENDS, Sandbox};

/// With one z-scored feature the largest curvature is the intercept's, 1, so the limit is 2.
fn with_line() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("line.csv", "x,y\n1,2\n2,3\n3,5\n4,6\n");
    sandbox
}

#[test]
fn a_diverging_rate_is_marked_and_the_run_goes_on() {
    for backend in BACKENDS {
        let rates = "--learning-rates 1e6,2.01,0.01,1,1.9";
        let arguments = format!("rates line.csv {rates} --json --backend {backend}");
        let report = with_line().run(&arguments).exits(0).json();
        let runs = report["rates"].as_array().unwrap();
        let diverged: Vec<&Value> = runs.iter().map(|run| &run["diverged"]).collect();
        assert_eq!(diverged, [true, true, false, false, false]);
        assert_eq!(report["best_rate"], 1.0);
        assert!((report["stability_limit"].as_f64().unwrap() - 2.0).abs() < 1e-3);
    }
}

#[test]
fn a_diverging_rate_does_not_stretch_the_plot() {
    let sandbox = with_line();
    (sandbox
        .run("rates line.csv --learning-rates 0.01,30 --plot rates.svg")
        .exits(0))
    .prints("<- best")
    .prints("diverged");
    let svg = sandbox.read("rates.svg");
    assert!(svg.contains("rate 30 (diverged)"));
    // The losses start at 9.25, and the iterations end at 50.
    let ticks = svg
        .split(['>', '<'])
        .filter_map(|text| text.parse::<f64>().ok());
    assert_eq!(ticks.fold(0.0, f64::max), 50.0);
}

#[test]
fn the_limit_is_given_even_if_every_rate_diverges() {
    let outcome = with_line().run("rates line.csv --learning-rates 5,50 --plot rates.png");
    assert!(
        !outcome
            .exits(0)
            .prints("The stability limit is 2.0")
            .stdout
            .contains("best")
    );
}

#[test]
fn a_rate_must_be_positive() {
    Sandbox::new()
        .run("rates absent.csv --learning-rates 1,0")
        .exits(2)
        .says("positive");
}
