//! `--formula`, and the models that it saves.

use gradfit::Model;
use serde_json::{Value, json};

use crate::command::{BACKENDS, Outcome, Sandbox};
use crate::fitting::{assert_close, numbers};

fn folder() -> Sandbox {
    let folder = Sandbox::new();
    folder
        .copy("tests/data/formulas/rows.csv")
        .copy("tests/data/formulas/new.csv");
    folder
}

fn with(folder: &Sandbox, command: &str, formula: &str) -> Outcome {
    Outcome::of(folder.command(command).args(["--formula", formula]))
}

fn predictions(folder: &Sandbox, model: &str) -> Value {
    let command = format!("predict {model} new.csv --json");
    folder.run(&command).exits(0).json()["columns"]["prediction"].take()
}

#[test]
fn a_fit_and_the_file_of_an_earlier_one_predict_as_r_does() {
    const FORMULA: &str = "log(y) ~ a*ns(x, df = 2) + poly(k, 2) + bs(z, 4) + ok + offset(spiky/9)";
    // The first rows of `predict(lm(...), new)`.
    const R: [f64; 3] = [0.5823322542002, 0.3609417274761, 0.3306776902902];
    let (folder, saved) = (
        folder(),
        include_str!("../../fixtures/model-v2-formula.json"),
    );
    assert_eq!(Model::from_json(saved).unwrap().to_json(), saved);
    folder.write("old", saved);
    assert_close(
        &numbers(&predictions(&folder, "old"))[..3],
        &R,
        1e-9,
        "the saved model",
    );
    for backend in BACKENDS {
        let command =
            format!("fit rows.csv -o m --no-verify --tol 1e-4 --backend {backend} --json");
        let report = with(&folder, &command, FORMULA).exits(0).json();
        assert_eq!(
            (&report["backend"], &report["rows_used"]),
            (&json!(backend), &json!(58))
        );
        assert_close(&numbers(&predictions(&folder, "m"))[..3], &R, 1e-3, backend);
        let score = folder.run("score m rows.csv --json").exits(0).json();
        let rmse = |report: &Value| [report["metrics"]["rmse"].as_f64().unwrap()];
        assert_close(&rmse(&score), &rmse(&report), 1e-5, "the score");
    }
}

#[test]
fn plain_columns_are_saved_as_version_1() {
    let folder = folder();
    let cases = [
        ("y ~ z + x - 1", 1),
        ("y ~ x + a", 2),
        ("log(y) ~ x", 2),
        ("y ~ x + offset(z)", 2),
    ];
    for (formula, version) in cases {
        with(&folder, "fit rows.csv -o m", formula).exits(0);
        let mut file: Value = folder.read("m").parse().unwrap();
        assert_eq!(file["version"], version, "{formula}");
        if version == 1 {
            file["encoding"].as_object_mut().unwrap().remove("formula");
            folder.write("as_read", file.to_string());
            assert_eq!(predictions(&folder, "as_read"), predictions(&folder, "m"));
        }
    }
}

#[test]
fn a_new_row_without_a_value_gets_no_prediction() {
    let folder = folder();
    with(&folder, "fit rows.csv -o m", "y ~ factor(k) + log(z)").exits(0);
    folder.write("new.csv", "z,k\n1,5.0\n1,7\n-1,5\n");
    folder
        .run("predict m new.csv")
        .says("\"7\" on line 3")
        .says("\"log(z)\" (1)");
    let found = predictions(&folder, "m");
    assert!(
        found[0].is_f64() && found[1].is_null() && found[2].is_null(),
        "{found}"
    );
}

#[test]
fn a_holdout_teaches_the_formula_nothing() {
    let folder = folder();
    let knots = |options: &str| {
        with(
            &folder,
            &format!("cv rows.csv -o m {options}"),
            "y ~ ns(x, 3) + b",
        )
        .exits(0);
        let file: Value = folder.read("m").parse().unwrap();
        numbers(&file["encoding"]["formula"]["variables"][0]["knots"])
    };
    assert_ne!(knots(""), knots("--holdout 0.5"));
}

#[test]
fn a_target_may_be_a_comparison_or_several_columns() {
    let folder = folder();
    let report = with(&folder, "fit rows.csv --json -o m", "a == 'Q' ~ x")
        .exits(0)
        .json();
    assert_eq!(report["classes"], json!(["FALSE", "TRUE"]));
    let score = folder.run("score m rows.csv --json").exits(0).json();
    assert_eq!(score["metrics"]["accuracy"], report["metrics"]["accuracy"]);

    let both = with(
        &folder,
        "fit rows.csv --json -o m --family linear",
        "cbind(y, log(x)) ~ k",
    );
    let one = with(&folder, "fit rows.csv --json", "log(x) ~ k").json();
    let slope = |table: &Value| [table["k"].as_f64().unwrap()];
    let found = slope(&both.exits(0).json()["coefficients"]["log(x)"]);
    assert_close(
        &found,
        &slope(&one["coefficients"]),
        1e-9,
        "the second target",
    );
    folder.run("score m rows.csv").exits(0).prints("log(x)");
}

#[test]
fn a_power_outside_i_is_doubted() {
    with(&folder(), "fit rows.csv", "y ~ x + x^2")
        .exits(0)
        .says("the power is I(x^2)");
}

#[test]
fn one_slope_for_few_whole_numbers_earns_a_hint() {
    let folder = Sandbox::new();
    folder.copy("data/motor.csv");
    let hints = |formula| {
        with(&folder, "fit motor.csv --json", formula)
            .exits(0)
            .json()["hints"]
            .take()
    };
    let hint = hints("cost ~ age + band")[0].to_string();
    assert!(
        hint.contains("use factor(band)") && !hint.contains("age"),
        "{hint}"
    );
    for meant in [
        "cost ~ factor(band)",
        "cost ~ band + I(band^2)",
        "cost ~ log(band)",
    ] {
        assert_eq!(hints(meant), json!([]), "{meant}");
    }
    let plain = folder.run("fit motor.csv --target cost --features band");
    plain.exits(0).prints("use --categorical band");
}

#[test]
fn an_intercept_alone_is_the_mean_rate() {
    let folder = Sandbox::new();
    folder.write("d.csv", "claims,years\n0,1\n3,2\n1,4\n5,5\n");
    for backend in BACKENDS {
        let command = format!("fit d.csv --family poisson --std-errors --json --backend {backend}");
        let report = with(&folder, &command, "claims ~ 1 + offset(log(years))")
            .exits(0)
            .json();
        let found = numbers(&json!([report["intercept"], report["intercept_std_error"]]));
        assert_close(&found, &[0.75f64.ln(), 1.0 / 3.0], 1e-6, backend);
    }
}
