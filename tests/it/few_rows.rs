//! Linear fits of more columns than rows, against the same fits in the columns' space.

use std::ops::ControlFlow;

use gradfit::internal::cluster;
use gradfit::{
    CrossValidation, Dataset, Device, Family, FitOptions, Metric, PerColumn, Response, Solver,
    Synthetic,
};
use ndarray::{Array1, Array2, Axis};

use crate::cluster::{exchange, response};
use crate::fitting::{assert_close, error, generate};

const ROWS: usize = 36;

fn rows(columns: usize) -> (Array2<f64>, Vec<f64>) {
    let (mut x, y) = generate(Synthetic::new(ROWS, columns).family(Family::Linear));
    x.indexed_iter_mut()
        .for_each(|((_, j), value)| *value = *value * (1 + j % 5) as f64 + 3.0);
    (x, y)
}

fn on_cpu(x: &Array2<f64>) -> Dataset<'_> {
    Dataset::new(x).on(Device::cpu())
}

fn linear() -> FitOptions {
    FitOptions::new(Family::Linear)
}

#[test]
fn a_wide_ridge_takes_a_few_passes_whatever_its_columns_and_weights() {
    let (mut x, y) = rows(150);
    x.column_mut(7).mapv_inplace(|value| value * 1e9);
    x.column_mut(8).fill(2.0);
    x.row_mut(0).fill(f64::NAN);
    let weights: Vec<f64> = (0..ROWS).map(|row| (row % 4) as f64 * 0.7).collect();
    let response = Response::new(y)
        .with_weights(weights)
        .with_offsets(vec![0.5; ROWS]);
    let exempt = PerColumn::from(2.0).with("3", 0.0);
    for options in [
        linear(),
        linear().intercept(false),
        linear().standardize(true).penalty_factors(exempt),
    ] {
        let options = options.l2(0.01);
        let fit = options.fit(on_cpu(&x), &response).unwrap();
        let wanted = options
            .solver(Solver::Newton)
            .tol(1e-10)
            .fit(on_cpu(&x), &response)
            .unwrap();
        assert!(fit.report.converged() && fit.report.iterations == 1 && fit.report.passes < 7.0);
        assert!(error(&fit, &wanted) < 1e-9);
        assert_close(
            &[fit.report.objective],
            &[wanted.report.objective],
            1e-9,
            "objective",
        );
    }
}

#[test]
fn float32_products_of_many_rows_are_corrected_or_replaced() {
    let (mut x, y) = generate(Synthetic::new(301, 390).family(Family::Linear));
    for is_ill_conditioned in [false, true] {
        if is_ill_conditioned {
            x.accumulate_axis_inplace(Axis(1), |before, own| *own += before);
        }
        let options = linear().l2(1e-5).standardize(true).tol(1e-8);
        let fit = options.fit(on_cpu(&x), &y).unwrap();
        let wanted = options.solver(Solver::Newton).fit(on_cpu(&x), &y).unwrap();
        assert!(fit.report.converged() && fit.report.iterations == 1);
        assert!(error(&fit, &wanted) < 2e-8);
    }
}

#[test]
fn backends_without_the_rows_space_reach_the_same_ridge() {
    let rows = rows(2600);
    let options = linear().l2(0.5);
    let wanted = options.fit(on_cpu(&rows.0), &rows.1).unwrap();
    let on_gpu = options.fit(Dataset::new(&rows.0).on(Device::gpu()), &rows.1);
    let parts = exchange(Family::Linear, &rows, &[0, 10, ROWS], &Device::cpu());
    let (names, labels) = (on_cpu(&rows.0).names(), response(Family::Linear, &[]));
    let on_cluster = cluster::fit(&options, names, &labels, &parts, |_| {
        ControlFlow::Continue(())
    });
    for fit in [on_gpu.unwrap(), on_cluster.unwrap()] {
        assert!(fit.report.converged() && error(&fit, &wanted) < 1e-6);
    }
}

#[test]
fn the_least_norm_solution_is_the_one_in_the_rows_span() {
    let (mut x, _) = rows(200);
    // A repeated row, whose two targets can only be met half way.
    let first = x.row(0).to_owned();
    x.row_mut(1).assign(&first);
    let centred = &x - x.mean_axis(Axis(0)).unwrap();
    let wanted = centred
        .t()
        .dot(&Array1::from_shape_fn(ROWS, |row| (row as f64).sin() / 1e3));
    let mut y = x.dot(&wanted) + 4.0;
    (y[0], y[1]) = (y[0] + 1.0, y[1] - 1.0);
    let fit = linear().least_norm(true).fit(on_cpu(&x), y.view()).unwrap();
    assert!(fit.report.converged() && fit.report.warnings.is_empty());
    assert_close(
        &fit.model.coefficients().row(0).to_vec(),
        &wanted.to_vec(),
        1e-7,
        "slopes",
    );

    // A cluster has no rows' space, and finds it from the redundant columns.
    let parts = exchange(
        Family::Linear,
        &(x.clone(), y.to_vec()),
        &[0, 10, ROWS],
        &Device::cpu(),
    );
    let (names, labels) = (on_cpu(&x).names(), response(Family::Linear, &[]));
    let go_on = |_: &_| ControlFlow::Continue(());
    let on_cluster =
        cluster::fit(&linear().least_norm(true), names, &labels, &parts, go_on).unwrap();
    assert!(on_cluster.report.warnings.is_empty() && error(&on_cluster, &fit) < 1e-9);

    // So does a fit of many rows, where a column and its double share as 1 to 2.
    let tall = Array2::from_shape_fn((ROWS, 2), |(row, j)| (1 + j) as f64 * x[[row, 0]] + 1.0);
    let fit = linear()
        .least_norm(true)
        .fit(on_cpu(&tall), (&x.column(0) * 5.0).view())
        .unwrap();
    assert_close(
        &crate::fitting::parameters(&fit),
        &[-3.0, 1.0, 2.0],
        1e-10,
        "parameters",
    );
}

#[test]
fn one_decomposition_scores_any_splits_as_separate_fits_do() {
    let (x, y) = rows(90);
    let all_but = |out: &[usize]| {
        (
            Vec::from_iter((0..ROWS).filter(|row| !out.contains(row))),
            out.to_vec(),
        )
    };
    let fold = |fold: usize| all_but(&Vec::from_iter((fold..ROWS).step_by(3)));
    let uneven = vec![
        ((0..20).collect(), (25..30).collect()),
        (vec![1, 1, 2, 3, 5, 8, 13], vec![2, 4]),
    ];
    let settings = CrossValidation::new(linear())
        .penalties([30.0, 0.01])
        .metric(Metric::Deviance);
    let folds = (0..ROWS as u32).map(|row| row % 3).collect();
    for (settings, splits) in [
        (
            settings.clone().fold_of_each_row(folds),
            (0..3).map(fold).collect(),
        ),
        (
            settings.clone().leave_one_out(),
            (0..ROWS).map(|row| all_but(&[row])).collect(),
        ),
        (settings.splits(uneven.clone()), uneven),
    ] {
        let cv = settings.fit(on_cpu(&x), &y).unwrap();
        assert!(cv.fit.report.converged() && cv.fit.report.passes < 9.0);
        for point in &cv.path {
            let (mut scores, mut mean) = (Vec::new(), Array2::<f64>::zeros((1, 90)));
            for (fitted, tested) in &splits {
                let target: Vec<f64> = fitted.iter().map(|&row| y[row]).collect();
                let options = linear().l2(point.penalty).solver(Solver::Newton).tol(1e-10);
                let model = options
                    .fit(on_cpu(&x.select(Axis(0), fitted)), target)
                    .unwrap()
                    .model;
                let predicted = model.predict(x.select(Axis(0), tested)).unwrap();
                let squares = predicted
                    .iter()
                    .zip(tested)
                    .map(|(eta, &row)| (eta - y[row]).powi(2));
                scores.push(squares.sum::<f64>() / tested.len() as f64);
                mean += &(&model.coefficients() * x.std_axis(Axis(0), 1.0) / splits.len() as f64);
            }
            assert_close(&point.scores, &scores, 1e-7, "scores");
            assert!(
                (mean - &point.standardized)
                    .iter()
                    .all(|gap| gap.abs() < 1e-9)
            );
        }
    }
}
