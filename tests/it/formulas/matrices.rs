//! The features of a formula, held to R's for the training rows and for new ones.

use gradfit::internal::design::{Change, NewRows, Roles, Training};
use gradfit::{Columns, Device, Family, Features, FitOptions, Model};
use serde_json::{Value, json};

use super::{file, load, source};
use crate::fitting::assert_close;

/// What `make.R` multiplies a cell by.
fn weight(row: usize, column: usize) -> f64 {
    ((row + 1) as f64 + 0.7 * ((column + 1) as f64).powi(2)).sin()
}

/// The checksum of the rows that are used, and the size that its rounding goes by.
fn checksum(rows: impl Iterator<Item = Vec<f64>>) -> (f64, f64) {
    let cells = rows.enumerate().flat_map(|(i, row)| {
        (row.into_iter().enumerate()).map(move |(j, cell)| cell * weight(i, j))
    });
    cells.fold((0.0, 1.0), |(sum, size), x| (sum + x, size + x.abs()))
}

fn fitted_rows(training: &Training, has_offset: bool) -> impl Iterator<Item = Vec<f64>> {
    let (features, response) = (training.data.features(), &training.response);
    let used = (0..features.rows()).filter(|&row| response.weight(row) > 0.0);
    used.map(move |row| {
        let mut cells = features.row(row).unwrap();
        cells.extend(has_offset.then(|| response.offset(row)));
        cells
    })
}

/// The features of new rows, from a model file with an output that picks out each.
fn new_rows(training: &Training, has_offset: bool) -> Vec<Vec<f64>> {
    let names = training.data.names();
    let mut encoding = json!(training.design());
    encoding["formula"]["targets"] = json!([]);
    let targets = Vec::from_iter((0..=names.len()).map(|output| output.to_string()));
    let picks = |output| Value::from_iter((0..names.len()).map(|j| f64::from(j == output)));
    let file = json!({
        "format": "gradfit-model", "version": 2, "family": "linear", "classes": null,
        "target": "0", "targets": targets, "converged": true, "stop_reason": "converged",
        "features": names, "intercepts": vec![0.0; targets.len()], "encoding": encoding,
        "coefficients": Value::from_iter((0..targets.len()).map(picks)),
    });
    let model = Model::from_json(&file.to_string()).unwrap();
    let new = NewRows::for_prediction(&model, source("new.csv"), &Roles::default(), &[]).unwrap();
    let outputs = new.predict(Device::cpu()).unwrap();
    let cells = |mut row: Vec<f64>| {
        let offset = row.pop().unwrap();
        row.iter_mut().for_each(|cell| *cell -= offset);
        row.extend(has_offset.then_some(offset));
        row
    };
    outputs
        .outer_iter()
        .map(|row| cells(row.to_vec()))
        .collect()
}

#[test]
fn written_and_random_formulas_give_the_columns_that_r_does() {
    let expected = std::fs::read_to_string(file("expected.tsv")).unwrap();
    assert!(expected.lines().count() > 180);
    let mut faults = Vec::new();
    for line in expected.lines() {
        let [formula, names, fitted, new] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let training = load(formula).unwrap_or_else(|error| panic!("{formula}: {error}"));
        let mut own = training.data.names();
        own.splice(..0, training.has_intercept().then(|| "(Intercept)".into()));
        let has_offset = formula.contains("offset");
        let sums = [
            (checksum(fitted_rows(&training, has_offset)), fitted),
            (checksum(new_rows(&training, has_offset).into_iter()), new),
        ];
        let agrees = |((sum, size), right): &((f64, f64), &str)| {
            (sum - right.parse::<f64>().unwrap()).abs() < 1e-11 * size
        };
        if own.join(";") != names || !sums.iter().all(agrees) {
            faults.push(format!("{formula}\n{}\n{names}\n{sums:?}", own.join(";")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn terms_know_their_features_and_what_contains_them() {
    let training = load("y ~ a*ns(x, 2) + factor(k) + I(x*z) + offset(spiky)").unwrap();
    let terms = training.design().terms();
    let found = Vec::from_iter(
        terms
            .iter()
            .map(|term| (&*term.name, term.features.clone())),
    );
    let (spline, both) = (("ns(x, 2)", 2..4), ("a:ns(x, 2)", 7..11));
    assert_eq!(
        found,
        [
            ("a", 0..2),
            spline,
            ("factor(k)", 4..6),
            ("I(x * z)", 6..7),
            both
        ]
    );
    let held = Vec::from_iter(terms.iter().map(|term| terms[4].contains(term)));
    assert_eq!(held, [true, true, false, false, false]);

    let predictors = training.design().predictors();
    let found = Vec::from_iter(predictors.iter().map(|own| (&*own.name, own.levels.len())));
    assert_eq!(found, [("a", 3), ("x", 0), ("k", 3), ("z", 0)]);
    assert_eq!(predictors[2].levels[2], ("10".into(), Change::Value(10.0)));
}

#[test]
fn rows_are_encoded_again_with_one_input_changed() {
    let training = load("y ~ a*x + I(x^2*(x > 0))").unwrap();
    let (design, inputs) = (training.design(), training.inputs().unwrap());
    let first = |features: Features<'_>| features.row(0).unwrap();
    let with = |input, change| first(design.encode(inputs.with(input, change)).unwrap().features);
    let x = inputs.values(1)[0];
    assert_eq!(with(0, Change::Level(2)), [0.0, 1.0, x, x * x, 0.0, x]);
    // The step stays where it was.
    let moved = x - 100.0;
    let nudged = design
        .encode(inputs.nudged(1, vec![-100.0; 60].into()))
        .unwrap();
    assert_eq!(first(nudged.features)[2..4], [moved, moved * moved]);
    assert_eq!(with(1, Change::Value(-3.0))[2..4], [-3.0, 0.0]);
}

#[test]
fn a_mean_that_a_formula_takes_is_that_of_the_training_rows() {
    let rows = Columns::new()
        .numbers("y", [1, 3, 8, 10])
        .numbers("x", [1, 2, 3, 4])
        .factor("g", ["unused", "z", "a"], [1, 1, 2, 2]);
    let options = FitOptions::new(Family::Linear).tol(1e-12);
    let model = options
        .fit_formula("y ~ I(x - mean(x)) + g", &rows)
        .unwrap()
        .model;
    assert_eq!(model.feature_names(), ["I(x - mean(x))", "ga"]);
    assert_close(&[model.intercepts()[0]], &[4.0], 1e-9, "the intercept");
    let new = Columns::new().text("g", ["a", "b"]).numbers("x", [100, 1]);
    let found = model.predict_columns(&new).unwrap();
    assert_close(&[found[[0, 0]]], &[202.0], 1e-9, "the prediction");
    assert!(found[[1, 0]].is_nan());
}
