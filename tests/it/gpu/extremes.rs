//! Values at the edges of float32.

use gradfit::internal::backend::gpu::DeviceRows;
use gradfit::internal::backend::{Gram, Query, Sample, View};
use gradfit::internal::data::Frame;
use gradfit::{Family, Response};
use ndarray::{Array2, array};

use super::{Setup, gpu};
use crate::cases::{Case, Recipe, normal, recipe};

fn check_sums(case: &Case) {
    Setup::default().check_losses(case, 0..1, Sample::ALL);
    Setup::default().check_losses(case, 0..3, Sample::ALL);
    Setup::default().check_gram(case, Gram::Hessian, 1, Sample::ALL);
}

#[test]
fn rows_of_no_weight_reach_no_sum_whatever_they_hold() {
    let mut case = Case::new(recipe((300, 14), Family::Poisson));
    let mut x = normal((300, 14), 0);
    let junk = [1e30, -1e29, 1e300, f64::NEG_INFINITY, f64::NAN, 1e4].into_iter();
    for (row, value) in (0..300)
        .filter(|&row| case.response.weight(row) == 0.0)
        .zip(junk.cycle())
    {
        x.row_mut(row).fill(value);
    }
    case.features = x.into();
    check_sums(&case);
}

#[test]
fn weights_of_any_size_keep_their_digits() {
    let mut case = Case::new(recipe((300, 14), Family::Poisson));
    case.features = normal((300, 14), 0).into();
    for size in [1.0, 1e100] {
        let weights = (0..300).map(|row| size * 10f64.powi(row % 21 - 10));
        case.response = Response::new(vec![2.0; 300]).with_weights(weights.collect::<Vec<_>>());
        check_sums(&case);
    }
    let losses = [1.0, 1e-100].map(|weight| {
        case.response = Response::new(vec![2.0; 300]).with_weights(vec![weight; 300]);
        let rows = Setup::default().upload(&case);
        let bound = rows.bind(case.problem()).unwrap();
        bound.losses(&[case.query(0)], Sample::ALL).unwrap()[0].loss / weight
    });
    assert!((losses[1] / losses[0] - 1.0).abs() < 1e-6);
}

#[test]
fn a_column_far_from_zero_keeps_its_digits() {
    let mut case = Case::new(recipe((300, 14), Family::Poisson));
    case.features = (normal((300, 14), 0) + 1.7e12).into();
    case.frame.center.fill(1.7e12);
    check_sums(&case);

    let rows = DeviceRows::upload(&gpu(), &case.features, &case.frame).unwrap();
    let changed = |shift: f64, stretch: f64| {
        let mut frame = case.frame.clone();
        frame.center[3] += shift * frame.scale[3];
        frame.scale[3] *= stretch;
        rows.suits(&frame)
    };
    assert!(changed(0.0, 1.0) && changed(0.5, 0.5) && changed(0.0, 1e3));
    assert!(!changed(10.0, 1.0) && !changed(0.5, 1e-3) && !changed(0.0, 1e20));
}

/// One row, whose only feature is 1.
fn one_row(family: Family, y: f64) -> Case {
    let mut case = Case::new(Recipe {
        classes: 3,
        ..recipe((1, 1), family)
    });
    (case.features, case.frame) = (array![[1.0]].into(), Frame::identity(1));
    case.response = Response::new(vec![y]);
    case
}

/// Sets the last output's linear predictor.
fn at(case: &Case, eta: f64) -> [Query; 1] {
    let mut theta = Array2::zeros(case.problem().shape());
    theta[[case.problem().outputs - 1, 1]] = eta;
    let view = View::ALL;
    [Query { theta, view }]
}

#[test]
fn both_tails_of_a_log_loss_are_accurate() {
    for case in [
        one_row(Family::Logistic, 1.0),
        one_row(Family::Multinomial, 2.0),
    ] {
        Setup::default().compare(&case, |both| {
            for eta in [-200.0, -15.0, -0.25, 0.0, 0.25, 3.0, 15.0, 30.0] {
                let sums = both.map(|side| side.losses(&at(&case, eta), Sample::ALL).unwrap());
                let [got, wanted] = sums.map(|sums| [sums[0].loss, sums[0].gradient[[0, 1]]]);
                for (got, wanted) in got.into_iter().zip(wanted) {
                    assert!(
                        (got / wanted - 1.0).abs() < 1e-5,
                        "{got}, not {wanted}, at {eta}"
                    );
                }
            }
        });
    }
}

#[test]
fn overflow_never_looks_like_a_small_loss() {
    for (family, etas) in [
        (Family::Poisson, [89.0, 1e4, 1e29, 1e300]),
        (Family::Linear, [1e20, -1e29, 1e39, f64::NAN]),
        (
            Family::Logistic,
            [-1e29, -1e39, f64::NEG_INFINITY, f64::NAN],
        ),
        (Family::Multinomial, [1e29, 1e39, f64::INFINITY, f64::NAN]),
    ] {
        let case = one_row(family, 1.0);
        Setup::default().compare(&case, |[gpu, _]| {
            for eta in etas {
                let loss = gpu.losses(&at(&case, eta), Sample::ALL).unwrap()[0].loss;
                assert!(
                    loss.is_nan() || loss > 1e28,
                    "{family} gives {loss} at {eta}"
                );
            }
        });
    }
}

#[test]
fn no_rows_and_no_columns_are_no_trouble() {
    for shape in [(0, 3), (5, 0)] {
        let mut case = one_row(Family::Logistic, 1.0);
        (case.features, case.frame) = (Array2::<f64>::ones(shape).into(), Frame::identity(shape.1));
        (case.response, case.folds) = (Response::new(vec![1.0; shape.0]), vec![0; shape.0]);
        Setup::default().check_losses(&case, 0..1, Sample::ALL);
        Setup::default().check_gram(&case, Gram::Hessian, 0, Sample::ALL);
    }
}
