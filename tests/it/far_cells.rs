//! One cell such as -9999999999 changes no more than it should, and is named.

use gradfit::{
    CrossValidation, Dataset, Family, FitOptions, Response, StopReason, Synthetic, WarningKind,
};
use ndarray::Array2;

use crate::fitting::{assert_close, devices, generate, parameters, warning};

const ROWS: usize = 2000;

/// Rows, and the sign of the first column that favours the first class, or a count of 0.
fn rows(family: Family) -> (Array2<f64>, Vec<f64>, f64) {
    let (x, mut y) = generate(Synthetic::new(ROWS, 3).family(family));
    let fit = FitOptions::new(family).fit(&x, &y).unwrap();
    let slopes = fit.model.coefficients().column(0).to_vec();
    let steepest = (0..slopes.len()).max_by(|&a, &b| slopes[a].total_cmp(&slopes[b]));
    y[5] = steepest.unwrap() as f64;
    let side = if slopes.len() > 1 {
        1.0
    } else {
        -slopes[0].signum()
    };
    (x, y, side)
}

#[test]
fn a_cell_far_on_its_own_side_counts_for_nothing() {
    for family in [Family::Logistic, Family::Poisson, Family::Multinomial] {
        let (mut x, y, side) = rows(family);
        let others: Vec<f64> = (0..ROWS).map(|row| f64::from(row != 5)).collect();
        for (l1, l2) in [(0.0, 0.0), (1e-3, 0.0), (0.0, 1e-2)] {
            // The row still counts in the mean that the penalties stand beside.
            let more = ROWS as f64 / (ROWS - 1) as f64;
            let without = FitOptions::new(family)
                .l1(l1 * more)
                .l2(l2 * more)
                .tol(1e-10);
            let wanted = without
                .fit(&x, Response::new(&y).with_weights(&others))
                .unwrap();
            for (size, device) in [1e6, 9999999999.0, 1e15, 3.4e38]
                .into_iter()
                .zip(devices().into_iter().cycle())
            {
                x[[5, 0]] = side * size;
                let fit = FitOptions::new(family)
                    .l1(l1)
                    .l2(l2)
                    .fit(Dataset::new(&x).on(device), &y)
                    .unwrap();
                let what = format!("{family} at {size}, l1 {l1}, l2 {l2}");
                assert_eq!(fit.report.stop_reason, StopReason::Converged, "{what}");
                assert_close(&parameters(&fit), &parameters(&wanted), 1e-6, &what);
                let named = warning(&fit, WarningKind::ExtremeValue).unwrap();
                assert!(
                    named.starts_with(&format!("1 is {:?} in row 6,", side * size)),
                    "{named}"
                );
            }
        }
    }
}

#[test]
fn a_cell_far_on_the_wrong_side_pins_its_coefficient() {
    let (mut x, y, side) = rows(Family::Logistic);
    let others: Vec<f64> = (0..ROWS).map(|row| f64::from(row != 5)).collect();
    let options = FitOptions::new(Family::Logistic);
    let rest = x.slice(ndarray::s![.., 1..]).to_owned();
    let wanted = parameters(
        &options
            .fit(&rest, Response::new(&y).with_weights(others))
            .unwrap(),
    );
    for size in [9999999999.0, 1e20] {
        x[[5, 0]] = -side * size;
        let fit = options.fit(&x, &y).unwrap();
        let mut found = parameters(&fit);
        assert!(
            fit.report.converged() && (found.remove(1) * size).abs() < 100.0,
            "{size}"
        );
        assert_close(&found, &wanted, 1e-6, "the other parameters");
    }
}

#[test]
fn separation_beside_a_far_cell_is_still_named() {
    let (mut x, mut y, side) = rows(Family::Logistic);
    x[[5, 0]] = side * 9999999999.0;
    x.column_mut(2).fill(0.0);
    for row in [10, 20, 30] {
        (x[[row, 2]], y[row]) = (1.0, 1.0);
    }
    let fit = FitOptions::new(Family::Logistic).fit(&x, &y).unwrap();
    let message = warning(&fit, WarningKind::Separation).unwrap();
    assert!(message.contains(" by 3,"), "{message}");
}

#[test]
fn folds_are_fitted_as_if_the_cell_were_merely_far() {
    let (mut x, y, side) = rows(Family::Logistic);
    let settings = CrossValidation::new(FitOptions::new(Family::Logistic))
        .l1_ratio(1.0)
        .penalties([1e-2, 1e-3]);
    let [found, wanted] = [9999999999.0, 1e3].map(|size| {
        x[[5, 0]] = side * size;
        let path = settings.fit(&x, &y).unwrap().path;
        path.into_iter()
            .flat_map(|at| at.scores)
            .collect::<Vec<_>>()
    });
    assert_close(&found, &wanted, 1e-6, "scores");
}

#[test]
fn far_targets_are_named_but_long_tails_and_rare_levels_are_not() {
    let (mut x, mut y) = generate(Synthetic::new(ROWS, 3).family(Family::Linear));
    x.column_mut(0).mapv_inplace(|value| (4.0 * value).exp());
    x.column_mut(1)
        .mapv_inplace(|value| 1e6 * f64::from(value > 3.0));
    let options = FitOptions::new(Family::Linear);
    assert_eq!(
        warning(&options.fit(&x, &y).unwrap(), WarningKind::ExtremeValue),
        None
    );
    (y[7], y[900]) = (-99999.0, -99999.0);
    let fit = options.fit(&x, &y).unwrap();
    let named = warning(&fit, WarningKind::ExtremeValue).unwrap();
    assert!(
        named.starts_with("y is -99999.0 in row 8,") && named.contains("1 other row"),
        "{named}"
    );
}

#[test]
fn a_row_of_markers_does_not_make_its_columns_redundant() {
    let (mut x, mut y) = generate(Synthetic::new(ROWS, 3));
    let others: Vec<f64> = (0..ROWS).map(|row| f64::from(row != 5)).collect();
    let options = FitOptions::new(Family::Logistic);
    let wanted = options
        .fit(&x, Response::new(&y).with_weights(others))
        .unwrap();
    y[5] = f64::from(wanted.model.coefficients().sum() > 0.0);
    for size in [9999999999.0, 1e20] {
        x.row_mut(5).fill(size);
        let fit = options.fit(&x, &y).unwrap();
        assert!(fit.report.converged(), "{size}");
        assert_close(&parameters(&fit), &parameters(&wanted), 1e-6, "parameters");
    }
}
