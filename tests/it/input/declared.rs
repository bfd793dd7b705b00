//! What Parquet, Excel and Stata files declare. `fixtures/make.py` wrote them.

use serde_json::json;

use super::{assert_coefficients, predictions};
use crate::command::Sandbox;

fn with(fixtures: &[&str]) -> Sandbox {
    let folder = Sandbox::new();
    for name in fixtures {
        folder.copy(&format!("tests/fixtures/{name}"));
    }
    folder
}

mod parquet {
    use super::*;

    const LABELLED: [(&str, f64); 5] = [
        ("x", 2.0),
        ("postcode=10001", 3.0),
        ("postcode=94110", 0.0),
        ("region=NA", 3.0),
        ("store=7", 3.0),
    ];

    #[test]
    fn text_and_categories_are_labels_and_the_index_is_left_out() {
        let folder = with(&["declared.parquet"]);
        let outcome = folder.run("fit declared.parquet -o m --json");
        assert_coefficients(outcome.says("\"customer\" is the index"), &LABELLED);
        folder.write(
            "new",
            "x,postcode,region,store\n1,02134,NA,7\n1,10001,EU,30\n",
        );
        assert_eq!(predictions(folder.run("predict m new --json")), [8.0, 5.0]);
        (folder.run("predict m declared.parquet --keep customer")).prints("\n101,");
        (folder.run("fit declared.parquet --na NA")).says("\"region\" (12)");
    }

    #[test]
    fn a_folder_is_one_table_with_the_columns_that_its_names_hold() {
        let parts = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/parts.parquet");
        let mut command = Sandbox::new().command("fit --json");
        let outcome = crate::command::Outcome::of(command.current_dir(parts).arg("."));
        assert_eq!(outcome.json()["rows_used"], 24);
        assert_coefficients(outcome, &LABELLED);
        let unlike = with(&["declared.parquet", "wait-s.parquet"]);
        unlike.run("fit .").exits(1).says("not one table");
    }

    #[test]
    fn lists_of_one_length_are_blocks_of_columns() {
        let folder = with(&["embedding.parquet"]);
        for name in ["embedding", "loose"] {
            let outcome = folder.run(&format!(
                "fit embedding.parquet --features {name} --ignore digits --json"
            ));
            let (first, second) = (format!("{name}[0]"), format!("{name}[1]"));
            assert_coefficients(
                outcome.says("dropped 1 of 24"),
                &[(&first, 2.0), (&second, -1.0)],
            );
        }
    }

    #[test]
    fn text_that_is_plainly_a_quantity_is_read_aloud_as_numbers() {
        let folder = with(&["embedding.parquet"]);
        let outcome = folder.run("fit embedding.parquet --target y --features digits --json");
        assert!(outcome.says("stored as text").json()["coefficients"]["digits"].is_f64());
    }

    #[test]
    fn durations_are_brought_to_the_unit_of_the_fit() {
        let folder = with(&["wait-s.parquet", "wait-ms.parquet"]);
        assert_coefficients(
            folder.run("fit wait-s.parquet -o m --json"),
            &[("wait", 2.0)],
        );
        assert_eq!(
            predictions(folder.run("predict m wait-ms.parquet --json"))[5],
            10.0
        );
        assert_coefficients(folder.run("fit wait-ms.parquet --json"), &[("wait", 0.002)]);
        (folder.write("new", "wait\n5\n").run("predict m new")).says("taken to be in s");
    }
}

#[test]
fn a_sheet_is_read_with_its_types() {
    for name in ["sales.xlsx", "sales.xls"] {
        let run = |options: &str| with(&[name]).run(&format!("fit {name} --json {options}"));
        for sheet in ["data", "2"] {
            let outcome = run(&format!("--sheet {sheet} --ignore day")).says("line 1 (\"Sales\")");
            assert_coefficients(
                outcome.says("so they are labels"),
                &[("x", 2.0), ("postcode=10001", 3.0), ("postcode=94110", 0.0)],
            );
        }
        run("--sheet Data")
            .exits(1)
            .says("\"2024-01-01\" on line 4");
        run("--sheet Costs").exits(1).says("\"Notes\", \"Data\"");
        run("").exits(1).says("sheet \"Notes\"").says("--sheet");
    }
    super::fit(super::HOUSES, "--sheet 1").exits(2);
}

#[test]
fn a_sheet_of_nothing_but_text_is_read_as_text_is() {
    let outcome = with(&["all-text.xlsx"]).run("fit all-text.xlsx --json");
    assert_coefficients(outcome, &[("rooms", 1200.5)]);
}

#[test]
fn a_small_workbook_cannot_claim_all_memory() {
    let folder = with(&["far-cell.xlsx", "swollen.xlsx"]);
    (folder.run("fit far-cell.xlsx --sheet Data").exits(1)).says("1048576 rows x 16383 columns");
    (folder.run("fit swollen.xlsx").exits(1)).says("limit of 64 MiB");
}

#[test]
fn stata_codes_become_their_labels_in_their_own_order() {
    for name in ["survey-114.dta", "survey-118.dta"] {
        let folder = with(&[name]);
        let run = |options: &str| folder.run(&format!("fit {name} --json {options}"));
        let outcome = run("--ignore died -o m")
            .says("99 is \"Refused\"")
            .says("days since 1960");
        let expected = [
            ("x", 2.0),
            ("postcode=10001", 3.0),
            ("postcode=94110", 0.0),
            ("region=EU", 3.0),
            ("age", 0.0),
            ("day", 0.0),
        ];
        assert_coefficients(outcome.says("\"x\" (1)"), &expected);
        let scored = folder.run(&format!("score m {name} --json")).json();
        assert!(scored["metrics"]["rmse"].as_f64().unwrap() < 1e-9);
        run("--na Refused").says("\"age\" (1)");
        let classes = &run("--target died --features x").json()["classes"];
        assert_eq!(*classes, json!(["survived", "died"]));
        run("--target died --features x --family linear").exits(0);
    }
}
