//! Bad input gets one message, which says where and what to do.

use std::fmt::Write;

use super::{HOUSES, fit, gzip};
use crate::command::Sandbox;

#[track_caller]
fn refuses(contents: impl AsRef<[u8]>, options: &str, phrases: &[&str]) {
    let outcome = fit(contents, options).exits(1);
    assert_eq!(outcome.stdout, "");
    phrases
        .iter()
        .fold(outcome, |outcome, phrase| outcome.says(phrase));
}

#[test]
fn files_that_hold_no_table() {
    Sandbox::new()
        .run("fit nowhere.csv")
        .exits(1)
        .says("nowhere.csv");
    refuses("", "", &["empty"]);
    refuses("\n \n", "", &["empty"]);
    refuses("a,b\n", "", &["no rows"]);
    refuses("a:b\n1:x\n", "", &["--delimiter"]);
    refuses(b"PK\x03\x04....", "", &[".xlsx", "CSV"]);
    refuses([0, 1, 2, 3, 200, 0, 0, 7], "", &["not a text table"]);
    refuses(&gzip(HOUSES.as_bytes())[..80], "", &["data: "]);
}

#[test]
fn broken_rows_are_named_by_line() {
    let with = |from, to| HOUSES.replace(from, to);
    refuses(with("1,Zürich,", ""), "", &["line 5", "3 fields", "has 5"]);
    refuses(
        with("2100", "2100,7"),
        "",
        &["line 3", "6 fields", "quotes"],
    );
    refuses(with("Chur,0", "\"Chur,0"), "", &["line 7", "never closed"]);
    refuses(
        with("640.5", "big"),
        "",
        &["\"size\"", "\"big\" on line 5", "--na big"],
    );
    refuses(with("640.5", "TRUE"), "", &["\"TRUE\" on line 5"]);
    refuses(with("640.5", "640 m2x"), "", &["line 5"]);
    refuses(
        with("1800", "tbd"),
        "",
        &["target \"price\"", "line 5", "--target"],
    );
    refuses(with("price\n", "price\nm2,,,,\n"), "", &["line 2", "units"]);
    for infinity in ["inf", "-Infinity", "1e999"] {
        refuses(
            with("640.5", infinity),
            "--missing impute",
            &["line 5", "\"size\"", "infinite"],
        );
    }
    refuses(
        with("640.5", "NaN"),
        "--missing error",
        &["line 5", "\"size\"", "missing"],
    );
    let totals = format!("{HOUSES}8266.75,24,Total,4,17593\n");
    refuses(totals, "", &["line 10", "totals"]);
}

#[test]
fn values_that_a_role_forbids_are_named_by_line() {
    refuses(
        HOUSES,
        "--target rooms --weights price",
        &["line 7", "negative"],
    );
    refuses(HOUSES, "--family poisson", &["line 7", "count"]);
    refuses(
        HOUSES,
        "--target rooms --exposure garden",
        &["line 3", "positive"],
    );
    refuses(
        HOUSES,
        "--target town --family linear",
        &["line 2", "needs numbers"],
    );
    refuses(
        HOUSES,
        "--target rooms --family logistic",
        &["5 values", "multinomial"],
    );
    refuses("x,sold\n1,no\n2,no\n", "", &["\"sold\"", "one class"]);
    refuses(HOUSES, "--target garden --positive 2", &["\"0\", \"1\""]);
    refuses(HOUSES, "--reference town=Genf", &["\"Genf\"", "\"Bern\""]);
    refuses(
        HOUSES,
        "--target cost",
        &["\"cost\"", "\"size\", \"rooms\""],
    );
    fit(HOUSES, "--features size,price")
        .exits(2)
        .says("last column");
    fit(HOUSES, "--family linear --exposure rooms")
        .exits(2)
        .says("Poisson");
    fit(HOUSES, "--positive 2100").exits(2).says("logistic");
}

#[test]
fn one_message_names_every_troublesome_column() {
    let mut text = "name,day,cost,cabin,age,y\n".to_owned();
    for i in 0..40 {
        let (cabin, day) = (if i % 4 == 0 { "7" } else { "" }, i % 3 + 1);
        writeln!(
            text,
            "P{i},0{day}/02/2024,{i}.50 kg,{cabin},{},{}",
            i % 9,
            i % 5
        )
        .unwrap();
    }
    let causes = ["unique", "dates", "plain number", "missing in 30 of 40"];
    refuses(&text, "", &causes);
    refuses(&text, "", &["--ignore name,day,cost,cabin "]);
    refuses(
        &text,
        "--ignore name,day,cost",
        &["over half", "--ignore cabin"],
    );
    fit(&text, "--ignore name,day,cost,cabin").exits(0);
    fit(&text, "--features day --categorical day")
        .exits(0)
        .prints("day=02/02/2024");
}

#[test]
fn limits_are_refused_before_they_cost_anything() {
    refuses(
        "1 3:1\n0 4000000000:1\n",
        "",
        &["line 2", "limit of 20000000"],
    );
    let gaps: String = (1..=40_000)
        .map(|index| format!("1 {index}:nan\n"))
        .collect();
    refuses(gaps, "", &["40000 rows", "limit"]);
    refuses(
        format!("a,y\n{},1\n", "x".repeat(2 << 20)),
        "",
        &["line 2", "limit"],
    );
    refuses(vec!["1"; 1_000_001].join(","), "", &["1000001 columns"]);
    let numbered: String = (0..10_001).map(|i| format!("{i},{i}\n")).collect();
    refuses(&numbered, "--family multinomial", &["1000 classes"]);
    let endless = [b"a,y\n1,2\n3,4\n\"".to_vec(), vec![b'x'; 65 << 20]].concat();
    refuses(endless, "", &["line 4", "64 MiB"]);
}

#[test]
fn a_quantity_is_no_set_of_classes() {
    let mut table = String::from("x,y\n");
    (0..90).for_each(|row| writeln!(table, "{},{}.5", row % 7, row % 30).unwrap());
    refuses(
        &table,
        "--family multinomial",
        &["30 different", "--family linear"],
    );
    fit(&table, "--family multinomial --categorical y --l2 1").exits(0);
}

#[test]
fn the_option_in_one_message_gets_past_every_fault() {
    let mut text = "x,name,answer,a,b,y\n".to_owned();
    for i in 0..40 {
        // Neither of a and b is missing in half of the rows, but one of them is in most.
        let cell = |gap| {
            if i % 3 == gap {
                String::new()
            } else {
                (i % 7).to_string()
            }
        };
        let answer = ["Yes", "yes", "No", "No"][i % 4];
        writeln!(
            text,
            "{},P{i},{answer},{},{},{}",
            i % 9,
            cell(0),
            cell(1),
            i % 5
        )
        .unwrap();
    }
    refuses(&text, "", &["3 columns", "--ignore name,answer,a "]);
    fit(&text, "--ignore name,answer,a").exits(0);
    refuses(
        text + "1,Q,No,1,1,tbd\n",
        "",
        &["target \"y\"", "--ignore name,answer,a "],
    );
}
