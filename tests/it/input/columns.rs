//! What becomes of each column: features, labels, weights and missing values.

use gradfit::internal::design::{Missing, Roles};
use gradfit::{Family, WarningKind};
use serde_json::json;

use super::{HOUSES, fit, load, model, rows, strings};
use crate::command::Sandbox;

const GAPS: &str = "x,w,town,y\n1,1,b,5\n?,1,a,6\n4,3,,7\n9,0,z,8\n6,1,c,NA\n2,1,a,9\n3,1,b,4\n";

fn weighted() -> Roles {
    Roles {
        weights: Some("w".into()),
        ..Roles::default()
    }
}

#[test]
fn text_becomes_indicators_in_place() {
    let training = load(HOUSES, &Roles::default()).unwrap();
    let names = ["size", "rooms", "town=Chur", "town=Zürich", "garden"];
    assert_eq!(training.data.names(), names);
    assert_eq!(rows(&training)[0], [1204.5, 3.0, 0.0, 1.0, 1.0, 3500.25]);

    let roles = Roles {
        features: strings(&["town", "garden"]),
        references: strings(&["town=Zürich", "garden=1.0"]),
        ..Roles::default()
    };
    let training = load(HOUSES, &roles).unwrap();
    assert_eq!(
        training.data.names(),
        ["town=Bern", "town=Chur", "garden=0"]
    );
    assert_eq!(rows(&training)[1], [1.0, 0.0, 1.0, 2100.0]);
}

#[test]
fn declared_labels_keep_their_spelling() {
    let text = "zip,y\n02134,1\n10001,2\n02134,3\n00501,5\n";
    fit(text, "--categorical zip").exits(0).prints("zip=02134");
}

#[test]
fn dropped_rows_leave_no_level_behind() {
    let training = load(GAPS, &weighted()).unwrap();
    assert_eq!(training.data.names(), ["x", "town=b"]);
    assert_eq!(rows(&training), [[1., 1., 5.], [2., 0., 9.], [3., 1., 4.]]);
    let warning = &training.warnings[0];
    assert_eq!(warning.kind, WarningKind::RowsDropped);
    let counts = r#"3 of 6 rows for missing values in "y" (1), "x" (1), "town" (1)"#;
    assert!(warning.message.contains(counts), "{warning:?}");
    assert_eq!(fit(GAPS, "--weights w --l2 1").json()["rows_dropped"], 4);
}

#[test]
fn imputing_uses_the_weighted_mean_and_a_level_of_its_own() {
    let roles = Roles {
        missing: Missing::Impute,
        ..weighted()
    };
    let training = load(GAPS, &roles).unwrap();
    assert_eq!(training.data.names(), ["x", "town=b", "town=(missing)"]);
    let rows = rows(&training);
    assert_eq!(rows.len(), 5, "a target is never imputed");
    assert!((rows[1][0] - 18.0 / 6.0).abs() < 1e-15);
    assert_eq!(rows[2], [4.0, 0.0, 1.0, 7.0]);
}

#[test]
fn more_markers_can_mean_missing() {
    let expected = model(fit(HOUSES.replace("640.5", ""), ""));
    for (cell, marker) in [("-", "-"), ("-999.0", "-999"), ("#DIV/0!", "#DIV/0!")] {
        let outcome = fit(HOUSES.replace("640.5", cell), &format!("--na {marker}"));
        assert_eq!(model(outcome), expected, "{marker}");
    }
}

#[test]
fn the_target_decides_the_family_and_keeps_its_labels() {
    let cases = [
        (["10", "9", "9"], Family::Logistic, json!(["9", "10"])),
        (["yes", "no", "no"], Family::Logistic, json!(["no", "yes"])),
        (
            ["TRUE", "FALSE", "False"],
            Family::Logistic,
            json!(["FALSE", "TRUE"]),
        ),
        (["b", "C", "a"], Family::Multinomial, json!(["C", "a", "b"])),
        (["0", "1", "2"], Family::Linear, json!(null)),
    ];
    for (labels, family, classes) in cases {
        let body = (0..12).map(|i| format!("{},{}\n", i * i % 5, labels[i % 3]));
        let report = fit(format!("x,y\n{}", body.collect::<String>()), "--l2 1").json();
        assert_eq!(report["family"], json!(family));
        assert_eq!(report["classes"], classes);
    }
    let report = fit(HOUSES, "--target garden --features size --exposure rooms").json();
    assert_eq!(report["family"], "poisson");
}

#[test]
fn the_positive_class_flips_the_signs() {
    let slope = |options: &str| {
        let report = fit(
            HOUSES,
            &format!("--target garden --features size {options}"),
        )
        .json();
        (
            report["coefficients"]["size"].as_f64().unwrap(),
            report["classes"].clone(),
        )
    };
    let (usual, flipped) = (slope(""), slope("--positive 0"));
    assert!((usual.0 + flipped.0).abs() < 1e-9 && usual.0 > 1e-4);
    assert_eq!(flipped.1, json!(["1", "0"]));
}

#[test]
fn a_row_counter_gets_a_warning() {
    let body: String = (0..30)
        .map(|i| format!("{i},{},{}\n", 1990 + i, i % 4))
        .collect();
    let warnings = load(format!("id,year,y\n{body}"), &Roles::default())
        .unwrap()
        .warnings;
    assert_eq!(warnings.len(), 1);
    assert_eq!(warnings[0].kind, WarningKind::RowCounter);
    assert!(warnings[0].message.contains(r#"`ignore(["id"])`"#));
}

#[test]
fn an_unnamed_index_gets_a_warning() {
    fit(",x,y\n7,1,2\n3,2,1\n9,4,7\n1,3,3\n", "").says("--ignore 1");
}

#[test]
fn a_row_of_weight_zero_may_hold_anything() {
    let junk = load(
        "x,w,y\n1,1,5\nabc,0,def\ninf,0,\n2,1,6\n3,1,8\n",
        &weighted(),
    )
    .unwrap();
    assert_eq!(junk.family, Family::Linear);
    assert_eq!(rows(&junk), [[1., 5.], [2., 6.], [3., 8.]]);
}

#[test]
fn long_group_identifiers_stay_apart() {
    let text = "g,x,y\n90071992547409921,1,1\n90071992547409922,2,2\n90071992547409921,4,3\n";
    let roles = Roles {
        group: Some(("g".into(), gradfit::internal::base::settings::GROUP)),
        ..Roles::default()
    };
    let training = load(text, &roles).unwrap();
    assert_eq!(training.groups, Some(vec![0, 1, 0]));
    assert_eq!(training.data.names(), ["x"]);
}

#[test]
fn names_may_hold_commas_or_differ_in_case() {
    let text = HOUSES.replace("size", "\"size,m2\"");
    fit(text, "--features size,m2,ROOMS")
        .exits(0)
        .prints("\"size,m2\"")
        .prints("\"rooms\"");
}

#[test]
fn a_target_file_pairs_with_the_rows() {
    let folder = Sandbox::new();
    folder.write("x", "  1.0  4\n  2.0  1\n  3.0  5\n  4.0  2\n");
    folder.write("both", "1,4,3\n2,1,1\n3,5,6\n4,2,4\n");
    folder
        .write("y", "3\n1\n6\n4\n")
        .write("short", "3\n1\n6\n");
    let paired = folder.run("fit x --target-file y --json");
    assert_eq!(model(paired), model(folder.run("fit both --json")));
    folder
        .run("fit x --target-file short")
        .exits(1)
        .says("4 rows")
        .says("has 3");
    folder.write("labels", "not spam\nspam\nspam\nnot spam\n");
    let report = folder
        .run("fit x --target-file labels --l2 1 --json")
        .json();
    assert_eq!(report["classes"], json!(["not spam", "spam"]));
}

#[test]
fn a_reference_level_without_an_intercept_gets_a_warning() {
    let outcome = fit(HOUSES, "--no-intercept").exits(0);
    outcome.says("\"town=Bern\" is held at 0");
}

#[test]
fn the_target_takes_a_reference_class() {
    // With one indicator, each coefficient is a logarithm of ratios of counts.
    let rows = "x,n,by\n0,1,bus\n0,2,car\n0,4,rail\n1,3,bus\n1,2,car\n1,2,rail\n";
    let slopes = |options: &str| model(fit(rows, &format!("--weights n --tol 1e-10 {options}")));
    let found = &slopes("--reference by=car")["coefficients"];
    for (class, ratio) in [("bus", 3.0), ("car", 1.0), ("rail", 0.5f64)] {
        assert!(
            (found[class]["x"].as_f64().unwrap() - ratio.ln()).abs() < 1e-8,
            "{found}"
        );
    }
    assert_eq!(
        slopes("--na rail --reference by=car")["classes"],
        json!(["car", "bus"])
    );
    fit(rows, "--reference by=ship")
        .exits(1)
        .says("\"bus\", \"car\"");
}
