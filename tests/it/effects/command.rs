use gradfit::Model;
use serde_json::json;

use crate::command::Sandbox;

/// `y` is `2 x`, plus 10 for worker b, plus 1 in the second half of 2021. One row is alone.
const ROWS: &str = "y,x,worker,year,half\n2,1,a,2020,1\n6,3,a,2020,1\n5,2,a,2021,2\n\
    12,1,b,2020,1\n19,4,b,2021,2\n11,0,b,2021,2\n7,7,c,2020,1\n3,1,,2020,1\n";
const NEW: &str = "half,year,worker,x\n2,2021.0,b,10\n1,2020,c,1\n2,2020,a,1\n";

#[test]
fn effects_are_reported_saved_listed_and_used() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", ROWS).write("new.csv", NEW);
    let fit = "fit rows.csv --formula y~x|worker+year^half --family linear -o m.json";
    let text = sandbox
        .run(fit)
        .exits(0)
        .prints("worker: 2 groups, 1 removed");
    text.prints("1 alone in a group").prints("Within R²");
    let listed = sandbox.run("effects m.json").exits(0).stdout;
    let rows = Vec::from_iter(listed.lines().map(|line| line.rsplit_once(',').unwrap()));
    let labels = [
        "effect,group",
        "worker,a",
        "worker,b",
        "year^half,2020^1",
        "year^half,2021^2",
    ];
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.0)), labels);
    for (row, value) in rows[1..].iter().zip([0.5, 10.5, -0.5, 0.5]) {
        assert!(
            (row.1.parse::<f64>().unwrap() - value).abs() < 1e-9,
            "{listed}"
        );
    }

    sandbox.copy("tests/fixtures/model-v2-effects.json");
    for model in ["m.json", "model-v2-effects.json"] {
        let outcome = sandbox
            .run(&format!("predict {model} new.csv --json"))
            .exits(0);
        let means = &outcome.says("the group \"c\"").json()["columns"]["prediction"];
        assert!((means[0].as_f64().unwrap() - 31.0).abs() < 1e-9);
        assert_eq!((&means[1], &means[2]), (&json!(null), &json!(null)));
    }
    let score = sandbox.run("score m.json rows.csv --json").exits(0).json();
    assert_eq!(score["rows_used"], 6);
}

#[test]
fn a_damaged_effect_is_refused() {
    let text = include_str!("../../fixtures/model-v2-effects.json");
    let mut file: serde_json::Value = serde_json::from_str(text).unwrap();
    assert!(
        file["requires"]
            .as_array()
            .unwrap()
            .contains(&json!("effects"))
    );
    file["effects"][0]["values"] = json!([1.0]);
    let fault = Model::from_json(&file.to_string()).unwrap_err().to_string();
    assert!(fault.contains("one value for each group"), "{fault}");
}

#[test]
fn keys_that_differ_only_in_case_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", ROWS.replace("19,4,b", "19,4,B"));
    for roles in ["y~x|worker", "y~x --cluster worker"] {
        let outcome = sandbox.run(&format!("fit rows.csv --family linear --formula {roles}"));
        outcome.exits(0).says("has \"B\" beside \"b\"");
    }
}
