//! Reading files, as users save them.

mod columns;
#[cfg(all(feature = "excel", feature = "parquet", feature = "stata"))]
mod declared;
mod formats;
mod in_memory;
mod mangled;
mod refusals;
mod saved_forms;
mod sparse;
mod spellings;

use gradfit::internal::design::{Roles, Training};
use gradfit::internal::io::{ReadOptions, open};
use serde_json::Value;

use crate::command::{Outcome, Sandbox};

const HOUSES: &str = "\
size,rooms,town,garden,price
1204.5,3,Zürich,1,3500.25
880.25,2,Bern,0,2100
1020.75,4,Bern,1,2950.5
640.5,1,Zürich,0,1800
1500,5,Chur,1,3100.75
990.25,3,Chur,0,-1999
720.5,2,Bern,1,2240
1310,4,Zürich,0,3900.5
";

/// Runs `gradfit fit` on a file with these contents.
fn fit(contents: impl AsRef<[u8]>, options: &str) -> Outcome {
    let command = format!("fit data --json {options}");
    Sandbox::new().write("data", contents).run(&command)
}

/// The parts of a report that say which model was found.
fn model(outcome: Outcome) -> Value {
    let report = outcome.exits(0).json();
    let keys = ["intercept", "coefficients", "rows_used", "classes"];
    keys.iter().map(|&key| (key, report[key].clone())).collect()
}

/// Asserts that a fit has these coefficients, and no others.
#[track_caller]
fn assert_coefficients(outcome: Outcome, expected: &[(&str, f64)]) {
    let found = &model(outcome)["coefficients"];
    assert_eq!(found.as_object().unwrap().len(), expected.len(), "{found}");
    for (name, value) in expected {
        let is_near = found[name]
            .as_f64()
            .is_some_and(|x| (x - value).abs() < 1e-9);
        assert!(is_near, "{name} is not {value} in {found}");
    }
}

/// What `predict --json` gave, to nine places.
#[track_caller]
fn predictions(outcome: Outcome) -> Vec<f64> {
    let found = outcome.exits(0).json()["columns"]["prediction"].take();
    let rounded = |x: &Value| (x.as_f64().unwrap() * 1e9).round() / 1e9;
    found.as_array().unwrap().iter().map(rounded).collect()
}

fn load(contents: impl AsRef<[u8]>, roles: &Roles) -> gradfit::Result<Training> {
    let folder = Sandbox::new();
    folder.write("data", contents);
    let source = open(&folder.path("data"), &ReadOptions::default(), None)?;
    Training::load(source, roles, None)
}

/// The features of each row that is used, then its target.
fn rows(training: &Training) -> Vec<Vec<f64>> {
    let (features, response) = (training.data.features(), &training.response);
    let used = (0..features.rows()).filter(|&row| response.weight(row) > 0.0);
    let row = |row| [features.row(row).unwrap(), vec![response.target()[row]]].concat();
    used.map(row).collect()
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}

/// The bytes of a `.npy` file.
fn npy(array: &impl ndarray_npy::WriteNpyExt) -> Vec<u8> {
    let mut bytes = Vec::new();
    array.write_npy(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
