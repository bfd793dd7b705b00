//! Fits that are too wide for the automatic solver to hold a Hessian.

use gradfit::ndarray::Array2;
use gradfit::{Dataset, Device, Family, FitOptions};

use crate::fitting::{assert_close, parameters};

#[test]
fn over_2500_parameters_are_fitted_without_a_penalty() {
    // One row for each indicator and many for none, so each coefficient is a difference of means.
    let (columns, rows) = (2600, 4000);
    let x = Array2::from_shape_fn((rows, columns), |(row, j)| f32::from(row == j));
    let effect = |j: usize| 1.0 + (j % 7) as f64;
    let target = |row| match row < columns {
        true => 3.0 + effect(row),
        false => [2.0, 4.0][row % 2],
    };
    let y: Vec<f64> = (0..rows).map(target).collect();
    let data = Dataset::new(&x).on(Device::cpu());
    let fit = FitOptions::new(Family::Linear).fit(data, y).unwrap();

    assert!(fit.report.converged(), "{:?}", fit.report.warnings);
    let expected = Vec::from_iter([3.0].into_iter().chain((0..columns).map(effect)));
    assert_close(&parameters(&fit), &expected, 1e-6, "parameters");
}
