//! Learning from a table that no file holds, and applying that to other rows.

use gradfit::internal::design::{Missing, NewRows, Roles, Training};
use gradfit::{Columns, Device, Family, FitOptions, Model};

use super::rows;
use crate::fitting::assert_close;

/// The price is twice the size, with 10 more in Chur and 5 more where the town is missing.
fn houses() -> Training {
    let houses = Columns::new()
        .numbers("size", [1.0, 2.0, f64::NAN, 4.0, 5.0, 3.0])
        .text("town", ["Bern", "Chur", "Bern", "Chur", "Bern", ""])
        .numbers("price", [2, 14, 6, 18, 10, 11]);
    let roles = Roles {
        missing: Missing::Impute,
        ..Roles::default()
    };
    Training::load(houses.source(&[]), &roles, None).unwrap()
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

    let others = Columns::new()
        .text("town", ["Chur", "Chur", "", "Sion"])
        .numbers("size", [100.0, f64::NAN, 1.0, 1.0])
        .source(&[]);
    let new = NewRows::for_prediction(&model, others, &Roles::default(), &[]).unwrap();
    let prices = new.predict(Device::cpu()).unwrap().column(0).to_vec();
    assert_close(&prices[..3], &[210.0, 16.0, 7.0], 1e-9, "prices");
    assert!(prices[3].is_nan());
    let warning = &new.warnings("no prediction for")[0];
    assert!(warning.message.contains("\"Sion\" on row 4"), "{warning:?}");
}

#[test]
fn columns_of_unequal_length_are_refused() {
    let ragged = Columns::new()
        .numbers("x", [1])
        .text("y", ["a", "b"])
        .source(&[]);
    let error = Training::load(ragged, &Roles::default(), None)
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "the columns differ in length");
}
