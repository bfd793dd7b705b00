//! Separation costs only the terms that it touches, and each term says what it rests on.

use gradfit::{
    Covariance, Dataset, Device, Family, FitOptions, Mark, Response, Solver, StopReason, Synthetic,
};
use ndarray::{Array2, Axis, concatenate};

use crate::cluster::response;
use crate::covariances::{cycle, exactly, in_parts, inference, marks, std_errors};
use crate::fitting::{assert_close, devices, generate, parameters};

const ROWS: usize = 300;

/// A column of numbers, and then an indicator of each of these sets of rows.
pub fn with_levels(family: Family, levels: &[fn(usize) -> bool]) -> (Array2<f64>, Vec<f64>) {
    let (x, y) = generate(Synthetic::new(ROWS, 1).family(family));
    let indicators = Array2::from_shape_fn((ROWS, levels.len()), |(row, j)| levels[j](row).into());
    (concatenate![Axis(1), x + 50.0, indicators], y)
}

#[test]
fn a_level_without_events_leaves_the_others_as_in_the_fit_without_it() {
    for family in [Family::Poisson, Family::Logistic] {
        let (x, mut y) = with_levels(family, &[|row| row % 3 == 1, |row| row % 30 == 0]);
        y.iter_mut().step_by(30).for_each(|y| *y = 0.0);
        let rest = Vec::from_iter((0..ROWS).filter(|row| row % 30 != 0));
        let rest_x = x.select(Axis(0), &rest).select(Axis(1), &[0, 1]);
        let rest_y = Vec::from_iter(rest.iter().map(|&row| y[row]));
        for covariance in [Covariance::Classical, Covariance::Hc1, Covariance::Hc3] {
            let options = exactly(family, covariance);
            let wanted = options.fit(&rest_x, &rest_y).unwrap();
            let whole = devices().map(|on| options.fit(Dataset::new(&x).on(on), &y).unwrap());
            let parts = in_parts(
                (&options, family),
                &x,
                &[0, 7, ROWS],
                &Device::cpu(),
                |rows| response(family, &y[rows]),
            );
            for fit in whole.iter().chain([&parts]) {
                assert_eq!(fit.report.stop_reason, StopReason::Separation);
                assert_eq!(marks(fit), [vec![], vec![], vec![], vec![Mark::Separated]]);
                assert_eq!(inference(fit).set_aside, 10.0);
                assert_close(&parameters(fit)[..3], &parameters(&wanted), 1e-8, "limits");
                assert_close(&std_errors(fit), &std_errors(&wanted), 1e-8, "errors");
            }
        }
    }
}

#[test]
fn a_reference_level_without_events_touches_the_intercept_and_its_contrasts() {
    let levels: [fn(usize) -> bool; 2] = [|row| row % 10 > 5, |row| (1..=5).contains(&(row % 10))];
    let (x, mut y) = with_levels(Family::Logistic, &levels);
    y.iter_mut().step_by(10).for_each(|y| *y = 0.0);
    let options = exactly(Family::Logistic, Covariance::Classical);
    let fit = options.fit(&x, &y).unwrap();
    let separated = || vec![Mark::Separated];
    assert_eq!(marks(&fit), [separated(), vec![], separated(), separated()]);
    let weights = Vec::from_iter((0..ROWS).map(|row| f64::from(row % 10 != 0)));
    let without = options
        .fit(&x, Response::new(&y).with_weights(weights))
        .unwrap();
    assert_eq!(marks(&without)[3], [Mark::Aliased]);
    assert_close(
        &std_errors(&fit),
        &std_errors(&without)[1..2],
        1e-8,
        "the slope's error",
    );
    let chance = fit.model.predict(&x).unwrap();
    assert!(chance.iter().step_by(10).all(|&chance| chance < 1e-3));
}

#[test]
fn complete_separation_leaves_no_standard_error() {
    let (x, _) = generate(Synthetic::new(ROWS, 2));
    let y = Vec::from_iter(x.outer_iter().map(|row| f64::from(row[0] > 0.1)));
    let fit = exactly(Family::Logistic, Covariance::Hc1)
        .fit(&x, y)
        .unwrap();
    assert!(fit.report.inference.is_none());
    assert_eq!(marks(&fit), vec![vec![Mark::Separated]; 3]);
}

#[test]
fn the_certain_digits_are_right_and_not_far_too_few() {
    for family in [Family::Linear, Family::Logistic, Family::Poisson] {
        let (x, y) = with_levels(family, &[|row| row % 3 == 1]);
        let best = parameters(
            &exactly(family, Covariance::Hc1)
                .tol(0.0)
                .fit(&x, &y)
                .unwrap(),
        );
        for iterations in [1, 3, 6, 12, 25] {
            let options = FitOptions::new(family).std_errors(Covariance::Hc1);
            let options = options.solver(Solver::Gd).tol(0.0).max_iter(iterations);
            let fit = options.fit(&x, &y).unwrap();
            let verdicts = fit.report.verdicts.iter().flatten().flatten();
            let pairs = parameters(&fit).into_iter().zip(&best);
            let spare = verdicts.zip(pairs).map(|(verdict, (found, best))| {
                let right = -((found - best) / best).abs().max(1e-15).log10();
                right.max(0.0) - f64::from(verdict.digits.unwrap())
            });
            let least = spare.fold(f64::INFINITY, f64::min);
            assert!(
                (0.0..3.0).contains(&least),
                "{family}, {iterations}: {least}"
            );
        }
    }
}

#[test]
fn a_level_with_few_events_is_marked() {
    let (x, mut y) = with_levels(Family::Poisson, &[|row| row % 3 == 1, |row| row % 15 == 0]);
    for (events, wanted) in [(3, vec![Mark::FewEvents]), (8, vec![])] {
        (y.iter_mut().step_by(15).zip(0..)).for_each(|(y, place)| *y = f64::from(place < events));
        let fit = exactly(Family::Poisson, Covariance::Classical)
            .fit(&x, &y)
            .unwrap();
        assert_eq!(marks(&fit), [vec![], vec![], vec![], wanted]);
    }
}

#[test]
fn a_treatment_of_two_clusters_among_fifty_is_marked() {
    let (x, y) = with_levels(Family::Linear, &[|row| row % 50 < 2]);
    let response = Response::new(y).with_clusters("state", cycle(ROWS, 50));
    let fit = exactly(Family::Linear, Covariance::Cluster)
        .fit(&x, response)
        .unwrap();
    assert_eq!(marks(&fit), [vec![], vec![], vec![Mark::FewClusters]]);
    let treated = fit.report.verdicts.unwrap()[[0, 2]].clone().unwrap();
    assert!(
        (2.0..2.3).contains(&treated.effective_clusters.unwrap()),
        "{treated:?}"
    );
}
