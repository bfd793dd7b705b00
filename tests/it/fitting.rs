//! What the tests of the library's fits share.

use gradfit::ndarray::{Array2, Axis, concatenate};
use gradfit::{Device, Family, Fit, Synthetic, WarningKind};
use serde_json::Value;

pub const FAMILIES: [Family; 4] = [
    Family::Linear,
    Family::Logistic,
    Family::Poisson,
    Family::Multinomial,
];

pub fn devices() -> [Device; 2] {
    [Device::cpu(), Device::gpu()]
}

pub fn generate(recipe: Synthetic) -> (Array2<f64>, Vec<f64>) {
    let (features, response) = recipe.generate().unwrap();
    let values = (0..features.rows()).flat_map(|row| features.row(row).unwrap());
    let shape = (features.rows(), features.columns());
    let x = Array2::from_shape_vec(shape, values.collect()).unwrap();
    (x, response.target().to_vec())
}

/// Each output's intercept and coefficients, in a row.
pub fn parameters(fit: &Fit) -> Vec<f64> {
    let intercepts = fit.model.intercepts().insert_axis(Axis(1));
    let all = concatenate(Axis(1), &[intercepts, fit.model.coefficients()]).unwrap();
    all.iter().copied().collect()
}

/// The error in the measure that `tol` promises, for a family other than linear or a target of
/// spread near 1.
pub fn error(fit: &Fit, optimum: &Fit) -> f64 {
    let (found, best) = (&fit.report.standardized, &optimum.report.standardized);
    let largest = |values: Array2<f64>| values.fold(0.0, |top, v| v.abs().max(top));
    largest(found - best) / largest(best.clone()).max(1.0)
}

/// Every entry within a relative tolerance, so an expected 0 must be exactly 0.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * expected.abs();
        assert!(close, "{what}[{index}] is {found}, not {expected}");
    }
}

pub fn warning(fit: &Fit, kind: WarningKind) -> Option<&str> {
    let found = fit.report.warnings.iter().find(|w| w.kind == kind);
    found.map(|warning| &*warning.message)
}

pub fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}
