//! `gradfit predict` and `gradfit score`.

use crate::command::{BACKENDS, Outcome, Sandbox};

fn with_model(family: &str, rows: &str) -> Sandbox {
    let folder = Sandbox::new();
    let name = format!("model-v1-{family}.json");
    folder.copy(&format!("tests/fixtures/{name}"));
    folder
        .write("model", folder.read(&name))
        .write("rows", rows);
    folder
}

/// Compares the output with `expected`, where numbers may differ by float32's rounding.
#[track_caller]
fn assert_table(outcome: Outcome, expected: &str) {
    let found = outcome.exits(0).stdout;
    let cells = |text: &str| Vec::from_iter(text.split([',', '\n']).map(String::from));
    let same = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => (a - b).abs() <= 1e-5 * b.abs(),
        _ => a == b,
    };
    let (a, b) = (cells(&found), cells(expected));
    assert!(a.len() == b.len() && a.iter().zip(&b).all(same), "{found}");
}

#[test]
fn each_family_writes_its_columns_on_both_backends() {
    let rows = "days,town,other,size\n10,Bern,x,2\n3,Chur,y,6\n";
    let expected = [
        ("linear", "prediction\n114\n222\n"),
        (
            "logistic",
            "prediction,probability\nyes,0.7310586\nyes,0.5\n",
        ),
        ("poisson", "prediction\n10\n1.1036383\n"),
        (
            "multinomial",
            "prediction,probability_barn,probability_flat,probability_house\n\
             flat,0.331499,0.5465494,0.1219517\nhouse,0.0460998,0.0279609,0.9259393\n",
        ),
    ];
    for (family, expected) in expected {
        for backend in BACKENDS {
            let threshold = if family == "logistic" {
                "--threshold 0.49"
            } else {
                ""
            };
            let command = format!("predict model rows --backend {backend} {threshold}");
            assert_table(with_model(family, rows).run(&command), expected);
        }
    }
}

#[test]
fn rows_that_cannot_be_predicted_stay_in_place_and_are_counted() {
    let rows = "id,size,town\n007,2,Bern\nNA,,Bern\n,,\n4,2,Genf\n5,0,Basel\n";
    for backend in BACKENDS {
        let command = format!("predict model rows --keep id --threshold 0.8 --backend {backend}");
        let outcome = with_model("logistic", rows).run(&command);
        let outcome = outcome
            .says("3 of 5 rows")
            .says("\"Genf\" on line 5")
            .prints("007,");
        let expected = "id,prediction,probability\n7,no,0.7310586\nNA,,\n,,\n4,,\n5,no,0.2689414\n";
        assert_table(outcome, expected);
    }
}

#[test]
fn the_stored_encoding_applies_to_new_rows() {
    let folder = with_model("linear", "size,town\n-999,BERN\n1,?\n");
    assert_table(folder.run("predict model rows"), "prediction\n118\n312\n");
}

#[test]
fn users_text_cannot_become_a_formula() {
    let rows = "=id,size,town\n=1+1,1,Bern\n@x,1,Bern\n-5,1,Bern\n\"a,\"\"b\",1,Bern\n";
    let outcome = with_model("linear", rows).run("predict model rows --keep =id");
    let expected = "'=id,prediction\n'=1+1,112\n'@x,112\n-5,112\n\"a,\"\"b\",112\n";
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn faults_are_named_and_leave_the_output_alone() {
    let folder = with_model("poisson", "size,days\n1,2\n");
    folder.write("out.csv", "old");
    for (rows, phrase) in [
        ("size\n1\n", "\"days\" for the model's exposure"),
        ("days,area\n1,2\n", "no column \"size\""),
        ("size,days\n1,2\n2,3\nbig,2\n", "line 4"),
        ("size,days\n1,2\n1,0\n", "line 3"),
    ] {
        folder
            .write("rows", rows)
            .run("predict model rows -o out.csv")
            .exits(1)
            .says(phrase);
    }
    folder
        .run("predict rows model")
        .exits(1)
        .says("not a gradfit model");
    folder.run("predict model rows --threshold 0.2").exits(2);
    assert_eq!(folder.read("out.csv"), "old");
    let unsettled = with_model("multinomial", "size\n1\n");
    unsettled
        .run("predict model rows")
        .exits(0)
        .says("did not converge");
    unsettled
        .run("predict model rows -o out.npy")
        .exits(1)
        .says("cannot hold the text");
}

#[test]
fn libsvm_rows_may_leave_out_the_last_features() {
    let folder = Sandbox::new();
    folder
        .write("train", "1 1:1\n2 2:1\n3 3:1\n0\n")
        .write("rows", "2:2\n1:1 2:1\n");
    folder.run("fit train -o model").exits(0);
    assert_table(folder.run("predict model rows"), "prediction\n4\n3\n");
}

#[test]
fn scoring_the_training_rows_repeats_the_fit() {
    let folder = Sandbox::new();
    folder.copy("data/anes96.csv");
    for (options, shared) in [
        (
            "--target vote --positive 0 --categorical educ",
            "--weights TVnews",
        ),
        (
            "--target PID --family multinomial --features age,selfLR",
            "",
        ),
        ("--target TVnews --exposure age", ""),
        ("--target income --offset educ", ""),
    ] {
        let fit = folder.run(&format!(
            "fit anes96.csv {options} {shared} -o model --json"
        ));
        let fit = fit.exits(0).json();
        let score = folder.run(&format!("score model anes96.csv {shared} --json"));
        let score = score.exits(0).json();
        assert_eq!(score["rows_used"], fit["rows_used"]);
        let deviance = |report: &serde_json::Value| report["metrics"]["deviance"].as_f64().unwrap();
        assert!(
            (deviance(&score) / deviance(&fit) - 1.0).abs() < 1e-9,
            "{options}"
        );
    }
}

#[test]
fn score_drops_what_it_cannot_predict_and_refuses_unknown_classes() {
    let rows = "size,town,sold\n2,Bern,yes\n0,Basel,yes\n2,Genf,no\n2,Bern,\n";
    let folder = with_model("logistic", rows);
    let report = folder
        .run("score model rows --json")
        .says("2 of 4 rows")
        .json();
    assert_eq!(report["metrics"]["accuracy"], 0.5);
    folder.write("rows", rows.replace("Basel,yes", "Basel,maybe"));
    folder
        .run("score model rows")
        .exits(1)
        .says("line 3")
        .says("\"maybe\"");
}

#[test]
fn json_holds_the_same_columns_with_null_for_gaps() {
    let folder = with_model("logistic", "id,size,town\n=a,0,Bern\nb,,Bern\n");
    let outcome = folder.run("predict model rows --keep id --threshold 0.4 --json -o out.csv");
    let report = outcome.exits(0).json();
    let columns = serde_json::json!({
        "id": ["=a", "b"],
        "prediction": ["yes", null],
        "probability": [0.5, null],
    });
    assert_eq!(report["columns"], columns);
    assert_eq!(report["warnings"][0]["kind"], "rows_dropped");
    assert_eq!(folder.read("out.csv").lines().count(), 3);
    folder.run("predict model rows --json -o -").exits(2);
}

#[test]
fn an_exposure_is_not_taken_for_an_offset_in_silence() {
    let rows = "size,town,days,log_days\n1,Bern,2,0.7\n";
    let folder = with_model("poisson", rows);
    let run = |options| folder.run(&format!("predict model rows {options}"));
    run("--offset days").exits(2).says("--exposure days");
    run("--offset log_days").exits(0).says("logarithm");
    assert_eq!(run("--exposure days").exits(0).stderr, "");
    let outcome = with_model("linear", rows).run("predict model rows --offset days");
    outcome.exits(0).says("no offset");
}

#[test]
fn unnamed_columns_that_may_have_moved_are_refused() {
    let folder = Sandbox::new();
    folder.write("train", "2,1,9\n4,2,5\n6,3,7\n");
    folder
        .run("fit train --target 1 --features 2 -o model")
        .exits(0);
    assert_table(folder.run("predict model train"), "prediction\n2\n4\n6\n");
    folder.write("rows", "5,1\n6,1\n");
    folder
        .run("predict model rows")
        .exits(1)
        .says("--names")
        .says("2,3");
    let renamed = folder.run("predict model rows --names 2,3");
    assert_table(renamed, "prediction\n10\n12\n");
}
