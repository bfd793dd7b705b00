//! Text that could be read in two ways, at the fit and afterwards.

use super::{assert_coefficients, fit, npy, predictions};
use crate::command::{Outcome, Sandbox};

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n")
}

#[test]
fn numbers_among_text_keep_their_spelling() {
    let expected = [("release=3.10", 4.0), ("release=beta", 1.0)];
    for text_from in [0, 2000] {
        let text = table("release,y", text_from + 30, |i| {
            ["3.1,0", "3.10,4", "beta,1"][i % if i < text_from { 2 } else { 3 }].into()
        });
        assert_coefficients(fit(&text, ""), &expected);
        let folder = Sandbox::new();
        let file = std::fs::File::open(folder.write("in", text).path("in")).unwrap();
        let piped = Outcome::of(folder.command("fit - --json").stdin(file));
        match text_from {
            0 => assert_coefficients(piped, &expected),
            _ => _ = piped.says("--categorical release"),
        }
    }
    let folder = Sandbox::new();
    folder.write(
        "in",
        table("release,y", 12, |i| {
            ["3.1,0", "rc,4", "beta,1"][i % 3].into()
        }),
    );
    folder
        .write("new", "release\n3.10\nrc\n")
        .run("fit in -o m")
        .exits(0);
    folder
        .run("predict m new")
        .says("not seen, such as \"3.10\"");
}

#[test]
fn two_spellings_of_a_number_get_a_warning() {
    let of = |cells: [&str; 3]| fit(table("v,y", 12, |i| format!("{},{i}", cells[i % 3])), "");
    for cells in [["3.1", "3.10", "3.2"], ["7", "07", "8"]] {
        of(cells).says("are the same").says("--categorical v");
    }
    assert_eq!(of(["1", "1.0", "2"]).stderr, "");
}

#[test]
fn an_infinity_hides_no_other_fault() {
    let cell = |i: usize| {
        if i == 4 {
            "inf".into()
        } else {
            (i * i).to_string()
        }
    };
    let text = table("id,ratio,x,y", 12, |i| {
        format!("u{i},{},{i},{}", cell(i), 2 * i)
    });
    (fit(&text, "").exits(1).says("infinite on line 6")).says("--ignore id,ratio ");
    assert_coefficients(fit(&text, "--ignore id,ratio"), &[("x", 2.0)]);
}

#[test]
fn money_and_percentages_are_numbers() {
    let money = [
        "\"$1,234.50\",2469",
        "$12,24",
        "($3.50),-7",
        "-$1,-2",
        "0,0",
    ];
    let text = table("cost,y", 10, |i| money[i % 5].into());
    assert_coefficients(fit(text, ""), &[("cost", 2.0)]);
    let euros = "cost;y\n1.234,50 €;2469\n12,00 €;24\n3,50 €;7\n";
    assert_coefficients(fit(euros, ""), &[("cost", 2.0)]);
    fit("cost,y\n$1,1\n$2,3\n€3,2\n$4,5\n", "")
        .exits(1)
        .says("\"€3\"");
    fit("share,y\n1%,1\n2%,3\n3,2\n4%,5\n", "")
        .exits(1)
        .says("one symbol");

    let folder = Sandbox::new();
    folder.write(
        "in",
        table("share,y", 9, |i| format!("{i}.5%,{}", 2 * i + 1)),
    );
    let outcome = folder.run("fit in -o m --json").says("\"0.5%\" is 0.005");
    assert_coefficients(outcome, &[("share", 200.0)]);
    assert_eq!(
        predictions(
            folder
                .write("new", "share\n15%\n")
                .run("predict m new --json")
        ),
        [30.0]
    );
    folder
        .write("new", "share\n15\n")
        .run("predict m new")
        .says("no % signs");
    folder
        .write("new", "share\n$15\n")
        .run("predict m new")
        .exits(1);
}

#[test]
fn hundreds_beside_padded_groups_show_thousands() {
    for (delimiter, mark) in [("\t", "."), (";", "."), (",", "."), ("\t", ",")] {
        let text = "area|y\n850|85\n1_250|125\n2_990|299\n640|64\n";
        let outcome = fit(text.replace('|', delimiter).replace('_', mark), "");
        assert_coefficients(outcome.says("is read as 1250"), &[("area", 0.1)]);
    }
    let beside_points = "area,y\n855,85.5\n\"1,250\",125\n\"2,995\",299.5\n";
    assert_coefficients(
        fit(beside_points, "").says("is read as 1250"),
        &[("area", 0.1)],
    );
    fit("area\ty\n850\t85\n1.251\t125\n640\t64\n", "").says("is read as 1.251");
}

#[test]
fn new_rows_are_read_with_the_marks_of_the_fit() {
    let folder = Sandbox::new();
    for (mark, group) in [(",", "."), (".", ",")] {
        let text = |text: &str| text.replace('_', group).replace('|', mark);
        folder.write(
            "in",
            text("area\trooms\ty\n1_000\t1|5\t100\n2_000\t1\t200\n500\t4\t50\n700\t2\t70\n"),
        );
        folder
            .run(&format!("fit in -o m --decimal {mark}"))
            .exits(0);
        for rooms in ["3", "3|5"] {
            folder.write("new", text(&format!("area\trooms\n1_850\t{rooms}\n")));
            let outcome = folder.run("predict m new --json");
            assert_eq!(outcome.stderr, "");
            assert_eq!(predictions(outcome), [185.0]);
        }
    }
}

#[test]
fn compact_dates_are_dates() {
    let dates = |time| table("sold,y", 30, |i| format!("2021030{}{time},{i}", 1 + i % 3));
    fit(dates("T000000"), "").exits(1).says("holds dates");
    fit(dates("_0930"), "").exits(1).says("holds dates");
    for time in ["", "0930", "093015"] {
        fit(dates(time), "").says("looks like dates");
    }
}

#[test]
fn more_headers_are_skipped_aloud() {
    let poll = table("Cycle?,Move?\nResponse,Response", 24, |i| {
        format!("{},{}", ["Yes", "No"][i % 2], ["Yes", "No", "No"][i % 3])
    });
    let report = fit(poll, "").says("line 2 (\"Response\")").json();
    assert_eq!(report["classes"], serde_json::json!(["No", "Yes"]));
    let short = "a,b\nResponse,Response\nu,Yes\nv,No\nu,No\nv,Yes\n";
    assert_eq!(fit(short, "").json()["rows_used"], 4);
    let choices = table("Colour,Buy\nRed,Response", 12, |i| {
        ["Red,Yes", "Blue,No", "Red,No"][i % 3].into()
    });
    fit(choices, "--l2 1").says("a class of this row alone");
    let survey = table("Q1,Q2\nYour age?,Your pay?\n{QID1},{QID2}", 12, |i| {
        format!("{i},{}", 2 * i)
    });
    assert_coefficients(fit(survey, "").says("line 3"), &[("Q1", 2.0)]);
}

#[test]
fn tables_of_r_and_of_old_archives() {
    for (header, name) in [("\"x\" \"z\" \"y\"", "\"r_\""), ("x z y", "_")] {
        for delimiter in [" ", "\t", ","] {
            let row = |i: usize| {
                format!(
                    "{} {i} {} {}",
                    name.replace('_', &i.to_string()),
                    i % 3,
                    2 * i
                )
            };
            let outcome = fit(table(header, 9, row).replace(' ', delimiter), "");
            assert_eq!(outcome.json()["rows_used"], 9);
            assert_coefficients(outcome, &[("x", 2.0), ("z", 0.0)]);
        }
    }
    let spaced: String = (0..9)
        .map(|i| format!("{}.0 {i}.0\t\"car {i}\"\n", 2 * i))
        .collect();
    assert_coefficients(fit(spaced, "--target 1 --ignore 3"), &[("2", 2.0)]);
    let cars: String = (0..9)
        .map(|i| format!("{}.0   {i}   {}\t\"car {i}\"\n", 2 * i, i % 3))
        .collect();
    assert_coefficients(
        fit(cars, "--target 1 --ignore 4"),
        &[("2", 2.0), ("3", 0.0)],
    );
}

#[test]
fn a_marker_matches_in_the_precision_of_the_file() {
    let mut x = ndarray::Array2::from_shape_fn((9, 2), |(i, j)| (i * (j + 1)) as f32);
    for marker in ["-9999.9", "-9999999999"] {
        x[[4, 0]] = marker.parse().unwrap();
        assert_coefficients(fit(npy(&x), &format!("--na={marker}")), &[("1", 2.0)]);
    }
    x[[4, 0]] = -9999.9;
    assert_coefficients(fit(npy(&x.mapv(f64::from)), "--na=-9999.9"), &[("1", 2.0)]);
    let mut halves = npy(&x.mapv(|x| half::f16::from_f32(x).to_bits()));
    let kind = halves.windows(3).position(|three| three == b"<u2").unwrap();
    halves[kind + 1] = b'f';
    assert_coefficients(fit(halves, "--na=-9999.9"), &[("1", 2.0)]);
}

#[test]
fn columns_named_from_zero_are_not_taken_for_positions() {
    let folder = Sandbox::new();
    let rows = "1,0,2\n2,1,4\n3,5,6\n4,2,8\n";
    folder
        .write("bare", rows)
        .write("numbered", format!("0,1,2\n{rows}"));
    for (fitted, new) in [("bare", "numbered --header"), ("numbered --header", "bare")] {
        folder.run(&format!("fit {fitted} -o m")).exits(0);
        let outcome = folder
            .run(&format!("predict m {new} --json"))
            .says("in order");
        assert_eq!(predictions(outcome), [2.0, 4.0, 6.0, 8.0]);
        let scored = folder.run(&format!("score m {new} --json")).json();
        assert!(scored["metrics"]["rmse"].as_f64().unwrap() < 1e-9, "{new}");
    }
}

#[test]
fn an_offset_stands_beside_an_exposure() {
    let folder = Sandbox::new();
    let count = |i: usize| (i % 3 + 1) as f64 * (0.5 * (i % 4) as f64 + (i % 5) as f64).exp();
    folder.write(
        "in",
        table("x,years,shift,n", 20, |i| {
            format!("{},{},{},{}", i % 4, i % 3 + 1, i % 5, count(i))
        }),
    );
    let outcome = folder.run("fit in --exposure years --offset shift -o m --json --tol 1e-10");
    assert_coefficients(outcome, &[("x", 0.5)]);
    for options in ["", "--offset shift", "--exposure years --offset shift"] {
        let found = predictions(folder.run(&format!("predict m in --json {options}")));
        assert!((found[7] / count(7) - 1.0).abs() < 1e-6, "{options}");
    }
    folder
        .run("predict m in --offset years")
        .exits(2)
        .says("--exposure years");
}

#[test]
fn nothing_is_learnt_from_the_holdout() {
    // Each row has a town of its own, so the model's levels show which rows were fitted.
    let text = table("x,town,y", 20, |i| {
        format!(
            "{},{i:02},{}",
            if i % 4 == 0 {
                String::new()
            } else {
                i.to_string()
            },
            i % 7
        )
    });
    let folder = Sandbox::new();
    let options = "--missing impute --categorical town --holdout 0.3 -o m";
    for command in ["fit in --l2 1", "cv in --folds 2"] {
        folder
            .write("in", &text)
            .run(&format!("{command} {options}"))
            .says("6 such rows");
        let model: serde_json::Value = folder.read("m").parse().unwrap();
        let (x, town) = (
            &model["encoding"]["inputs"][0],
            &model["encoding"]["inputs"][1],
        );
        let towns = town["levels"]
            .as_array()
            .unwrap()
            .iter()
            .chain([&town["reference"]]);
        let mut fitted: Vec<f64> = towns
            .map(|t| t.as_str().unwrap().parse().unwrap())
            .collect();
        assert_eq!(fitted.len(), 14);
        fitted.retain(|i| i % 4.0 != 0.0);
        let mean = fitted.iter().sum::<f64>() / fitted.len() as f64;
        assert!((x["impute"].as_f64().unwrap() - mean).abs() < 1e-12);
    }
}
