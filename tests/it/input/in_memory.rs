//! Learning from a table that no file holds, and applying that to other rows.

use gradfit::internal::design::{Missing, NewRows, Roles, Training};
use gradfit::internal::table::{CellReader, Coded, Reader, Source, Table, Values, Wanted};
use gradfit::{Device, Family, FitOptions, Model};

use super::rows;
use crate::fitting::assert_close;

struct Held(Vec<Values<'static>>);

impl Reader for Held {
    fn read(self: Box<Self>, wanted: &[Wanted], cells: &CellReader) -> gradfit::Result<Table> {
        let chosen = Vec::from_iter(wanted.iter().map(|&(at, reading)| (&self.0[at], reading)));
        Table::of_columns(self.0[0].rows(), &chosen, cells)
    }
}

fn table(columns: Vec<(&str, Values<'static>)>) -> Source {
    let (names, values): (Vec<_>, _) = columns.into_iter().map(|(n, v)| (n.into(), v)).unzip();
    Source::in_memory(&names, &[], Held(values))
}

/// `_` is missing.
fn text(labels: &str) -> Values<'static> {
    let label = |label: &str| (label != "_").then(|| label.to_owned());
    Values::Text(Coded::of(Vec::new(), labels.split(' ').map(label)))
}

fn numbers(values: &[f64]) -> Values<'static> {
    Values::Numbers(values.to_vec().into())
}

/// The price is twice the size, with 10 more in Chur and 5 more where the town is missing.
fn houses() -> Training {
    let houses = table(vec![
        ("size", numbers(&[1.0, 2.0, f64::NAN, 4.0, 5.0, 3.0])),
        ("town", text("Bern Chur Bern Chur Bern _")),
        ("price", numbers(&[2.0, 14.0, 6.0, 18.0, 10.0, 11.0])),
    ]);
    let roles = Roles {
        missing: Missing::Impute,
        ..Roles::default()
    };
    Training::load(houses, &roles, None).unwrap()
}

#[test]
fn levels_and_means_are_learnt() {
    let training = houses();
    assert_eq!(training.family, Family::Linear);
    let names = ["size", "town=Chur", "town=(missing)"];
    assert_eq!(training.data.names(), names);
    let rows = rows(&training);
    assert_eq!(rows[1], [2.0, 1.0, 0.0, 14.0]);
    assert_eq!(rows[2], [3.0, 0.0, 0.0, 6.0]);
    assert_eq!(rows[5], [3.0, 0.0, 1.0, 11.0]);
}

#[test]
fn what_was_learnt_is_saved_and_applied_to_other_rows() {
    let training = houses();
    let options = FitOptions::new(training.family);
    let mut fit = options.fit(&training.data, &training.response).unwrap();
    training.attach(&mut fit.model);
    let model = Model::from_json(&fit.model.to_json()).unwrap();

    let others = table(vec![
        ("town", text("Chur Chur _ Sion")),
        ("size", numbers(&[100.0, f64::NAN, 1.0, 1.0])),
    ]);
    let new = NewRows::for_prediction(&model, others, &Roles::default(), &[]).unwrap();
    let prices = new.predict(Device::cpu()).unwrap().column(0).to_vec();
    assert_close(&prices[..3], &[210.0, 16.0, 7.0], 1e-9, "prices");
    assert!(prices[3].is_nan());
    let warning = &new.warnings("no prediction for")[0];
    assert!(warning.message.contains("\"Sion\" on row 4"), "{warning:?}");
}

#[test]
fn columns_of_unequal_length_are_refused() {
    let ragged = table(vec![("x", numbers(&[1.0])), ("y", text("a b"))]);
    let error = Training::load(ragged, &Roles::default(), None)
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "the columns differ in length");
}
