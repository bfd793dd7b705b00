//! `gradfit fit`, from the outside: its report, its files and its exit status.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::command::{BACKENDS, Outcome, Sandbox};

/// y = 0.5 + 1.4 x, with residuals 0.1, -0.3, 0.3 and -0.1.
const LINE: &str = "x,y\n1,2\n2,3\n3,5\n4,6\n";

fn with_line() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("line.csv", LINE);
    sandbox
}

fn with_votes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("data/anes96.csv");
    sandbox
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    let value = value.as_f64().unwrap();
    assert!((value - expected).abs() < 1e-5, "{value} is not {expected}");
}

/// Three overlapping classes, with this many features.
fn flowers(features: usize) -> String {
    let row = |i: usize| {
        let cells = (0..features).map(|j| format!("{},", (i % 3) * (j + 1) + i * (7 + 4 * j) % 13));
        format!(
            "{}{}\n",
            cells.collect::<String>(),
            ["iris", "lily", "rose"][i % 3]
        )
    };
    let names: String = (0..features).map(|j| format!("x{j},")).collect();
    format!("{names}kind\n{}", (0..90).map(row).collect::<String>())
}

#[test]
fn the_json_has_every_promised_key_on_both_backends() {
    let promised = "family solver backend device target rows_used rows_dropped classes intercept \
        coefficients standardized intercept_std_error std_errors objective loss_history metrics \
        holdout_metrics converged stop_reason iterations passes verification warnings seconds";
    let sandbox = with_line();
    for backend in BACKENDS {
        let arguments = format!("fit line.csv --std-errors --json --backend {backend}");
        let report = sandbox.run(&arguments).exits(0).json();
        for key in promised.split_whitespace() {
            assert!(report.get(key).is_some(), "no {key}");
        }
        assert_eq!(report["backend"], backend);
        assert_eq!(report["device"]["name"].is_string(), backend == "gpu");
        assert_eq!(report["device"]["type"].is_string(), backend == "gpu");
        assert_eq!(report["stop_reason"], "converged");
        assert_near(&report["intercept"], 0.5);
        assert_near(&report["coefficients"]["x"], 1.4);
        assert_near(&report["standardized"]["intercept"], 4.0);
        assert_near(&report["std_errors"]["x"], 0.02f64.sqrt());
        assert_near(&report["metrics"]["r2"], 0.98);
        assert!(report["seconds"]["read"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn the_report_says_what_was_assumed_and_how_the_fit_went() {
    (with_votes()
        .run("fit anes96.csv --std-errors --holdout 0.25")
        .exits(0))
    .prints("Logistic regression of vote: 1 against 0")
    .prints("vote (the last column;")
    .prints("logistic (the target has two values")
    .prints("708 used, 236 held out")
    .prints("converged")
    .prints("in float64, estimated error")
    .prints("P>|z|")
    .prints("Holdout");
}

#[test]
fn multinomial_results_are_keyed_by_class_first() {
    let sandbox = Sandbox::new();
    sandbox.write("flowers.csv", flowers(2));
    let report = sandbox
        .run("fit flowers.csv --std-errors --json")
        .exits(0)
        .json();
    assert_eq!(report["classes"], json!(["iris", "lily", "rose"]));
    assert_eq!(report["intercept"]["iris"], 0.0);
    assert!(report["coefficients"]["rose"]["x1"].as_f64().unwrap() > 0.0);
    assert!(report["std_errors"]["iris"]["x0"].is_null());
    assert!(report["std_errors"]["lily"]["x0"].is_f64());
}

#[test]
fn the_table_has_odds_ratios_and_keeps_formulas_as_text() {
    let sandbox = Sandbox::new();
    // The odds are 1 to 2 without the indicator, and 2 to 1 with it.
    sandbox.write(
        "odds.csv",
        "\"=SUM(1,2)\",y\n0,0\n0,0\n0,1\n1,0\n1,1\n1,1\n",
    );
    let table = sandbox
        .run("fit odds.csv --std-errors --table -")
        .exits(0)
        .stdout;
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let ratio = reader
        .headers()
        .unwrap()
        .iter()
        .position(|name| name == "odds_ratio");
    let row = reader.records().nth(1).unwrap().unwrap();
    assert_eq!(&row[0], "'=SUM(1,2)");
    assert_near(&row[ratio.unwrap()].parse().unwrap(), 4.0);
}

#[test]
fn a_long_table_is_abridged_in_the_report_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.csv", flowers(60));
    let outcome = sandbox.run("fit wide.csv --l2 1 --table all.csv").exits(0);
    assert!(
        outcome
            .prints("150 smaller effects are not shown. All are in --show-all, --table")
            .stdout
            .lines()
            .count()
            < 70
    );
    assert_eq!(sandbox.read("all.csv").lines().count(), 184);
}

#[test]
fn names_stay_text_in_the_report_and_the_plots() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "odd.csv",
        LINE.replace("x,y", "\"a<b & \"\"c\"\"\",y\x1b[2J"),
    );
    let outcome = sandbox.run("fit odd.csv --plot-data data.svg").exits(0);
    assert!(!outcome.prints("a<b & \"c\"").stdout.contains('\x1b'));
    let svg = sandbox.read("data.svg");
    assert!(svg.contains("a&lt;b &amp; &quot;c&quot;") && !svg.contains('\x1b'));
}

#[test]
fn the_loss_is_drawn_as_svg_as_png_and_in_the_terminal() {
    let sandbox = with_votes();
    sandbox
        .run("fit anes96.csv --solver newton --plot loss.svg --curve")
        .exits(0)
        .prints("█");
    assert!(sandbox.read("loss.svg").contains("Loss by iteration"));
    sandbox.run("fit anes96.csv --plot loss.PNG").exits(0);
    assert!(
        std::fs::read(sandbox.path("loss.PNG"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn the_data_plot_suits_the_model() {
    let sandbox = with_votes();
    sandbox
        .write("two.csv", flowers(2))
        .write("three.csv", flowers(3));
    let cases = [
        ("anes96.csv --target income --features age", "fitted line"),
        (
            "anes96.csv --target TVnews --features age --family poisson",
            "fitted mean",
        ),
        ("anes96.csv --features PID", "fitted probability"),
        ("anes96.csv --features PID,age", "decision boundary"),
        ("anes96.csv", "Predicted log odds"),
        (
            "anes96.csv --target income --features age --offset educ",
            "Predicted income",
        ),
        ("two.csv", "decision boundary"),
        ("three.csv", "true class"),
    ];
    for (arguments, expected) in cases {
        sandbox
            .run(&format!("fit {arguments} --plot-data data.svg"))
            .exits(0);
        assert!(sandbox.read("data.svg").contains(expected), "{arguments}");
    }
}

#[test]
fn large_data_are_sampled_for_drawing() {
    let sandbox = Sandbox::new();
    let rows: String = (0..30_000)
        .map(|i| format!("{},{}\n", i % 101, i % 7))
        .collect();
    sandbox.write("large.csv", format!("x,y\n{rows}"));
    sandbox.run("fit large.csv --plot-data data.svg").exits(0);
    let svg = sandbox.read("data.svg");
    assert!(svg.contains("of 30,000 rows"));
    assert!((1900..2100).contains(&svg.matches("<circle").count()));
}

#[test]
fn a_fit_that_falls_short_exits_3_and_still_reports() {
    let sandbox = with_votes();
    let arguments = "fit anes96.csv --solver gd --max-iter 2 -o model.json";
    sandbox
        .run(arguments)
        .exits(3)
        .prints("iteration limit")
        .says("warning:");
    assert!(sandbox.read("model.json").contains("iteration_limit"));
    sandbox.run(&format!("{arguments} --tol 0")).exits(0);

    sandbox.write("apart.csv", "x,y\n1,0\n2,0\n3,1\n4,1\n");
    sandbox
        .run("fit apart.csv --tol 0")
        .exits(3)
        .prints("separation");
}

#[test]
fn divergence_is_an_error_that_spares_the_old_model() {
    let sandbox = with_line();
    sandbox.write("model.json", "old");
    let arguments = "fit line.csv --solver gd --learning-rate 50 -o model.json";
    assert_eq!(sandbox.run(arguments).exits(1).says("diverged").stdout, "");
    assert_eq!(sandbox.read("model.json"), "old");
}

#[test]
fn options_and_outputs_are_checked_before_the_data_are_read() {
    let cases = [
        ("--l2 -1", 2, "l2 must be"),
        ("--solver lbfgs --l1 1", 2, "lbfgs"),
        ("--std-errors --l2 1", 2, "penalised"),
        ("--holdout 1.5", 2, "holdout"),
        ("--family cauchy", 2, "linear, logistic"),
        ("--gpu-memory lots", 2, "512MiB"),
        ("--threads 0", 2, "--threads"),
        ("--backend cpu --device any", 2, "--device"),
        ("--plot loss.jpg", 2, ".svg or .png"),
        ("-o same --table ./same", 2, "two outputs"),
        ("--json --table -", 2, "standard output"),
        ("-o nowhere/model.json", 1, "folder does not exist"),
        ("--table .", 1, "is a folder"),
    ];
    let sandbox = Sandbox::new();
    for (arguments, status, message) in cases {
        sandbox
            .run(&format!("fit absent.csv {arguments}"))
            .exits(status)
            .says(message);
    }
    sandbox.run("fit absent.csv").exits(1).says("absent.csv");
}

#[test]
fn an_output_never_replaces_the_input() {
    let sandbox = with_line();
    sandbox
        .run("fit line.csv --table ./line.csv")
        .exits(2)
        .says("is an input");
    assert_eq!(sandbox.read("line.csv"), LINE);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = with_line();
    for arguments in ["fit line.csv", "fit line.csv --table -"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = Outcome::of(sandbox.command(arguments).stdout(Stdio::from(writer)));
        assert!(!outcome.exits(0).stderr.contains("pipe"));
    }
}

#[test]
fn devices_lists_an_adapter_that_fit_takes_by_name() {
    let sandbox = with_line();
    let listed = sandbox.run("devices --json").exits(0).json();
    let name = listed["adapters"][0]["name"].as_str().expect("no adapter");
    sandbox
        .run("devices")
        .exits(0)
        .prints(name)
        .prints("Workgroup");
    let mut named = sandbox.command("fit line.csv --device");
    Outcome::of(named.arg(name)).exits(0).prints(name);
    sandbox
        .run("fit line.csv --device no-such-card")
        .exits(1)
        .says("no-such-card");
    sandbox.run("fit line.csv --device 0").exits(0).prints(name);
    let refused = sandbox.run("devices --check --device no-such-card");
    refused.exits(1).says("no-such-card");
}
