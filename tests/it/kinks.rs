//! L1 penalties, bounds and penalty factors, held to the optimality conditions of every column.

use std::ops::ControlFlow;

use gradfit::internal::cluster;
use gradfit::{
    CrossValidation, Dataset, Device, Error, Family, Fit, FitOptions, PerColumn, Response, Solver,
    StopReason, Synthetic, WarningKind,
};
use ndarray::{Array2, Axis, ShapeBuilder};

use crate::cluster::{exchange, response};
use crate::command::Sandbox;
use crate::fitting::{FAMILIES, assert_close, devices, error, generate, warning};

type Rows = (Array2<f64>, Vec<f64>);

/// Neighbouring columns are correlated, and differ in their units.
fn rows(family: Family, rows: usize, columns: usize) -> Rows {
    let (mut x, y) = generate(Synthetic::new(rows, columns).family(family));
    x.accumulate_axis_inplace(Axis(1), |before, own| *own += 0.6 * before);
    x.indexed_iter_mut()
        .for_each(|((_, j), value)| *value *= 1.0 + (j % 3) as f64);
    (x, y)
}

fn on_cpu(x: &Array2<f64>) -> Dataset<'_> {
    Dataset::new(x).on(Device::cpu())
}

/// The steepest way down that the kinks leave open. `terms` gives a column's l1, l2 and bounds.
fn violation(fit: &Fit, (x, y): &Rows, terms: impl Fn(usize) -> [f64; 4]) -> f64 {
    let (slopes, loss) = (fit.model.coefficients(), fit.model.family().loss());
    let mut residuals = x.dot(&slopes.t()) + fit.model.intercepts();
    for (mut row, &y) in residuals.outer_iter_mut().zip(y) {
        let mut residual = vec![0.0; row.len()];
        loss.loss(&row.to_vec(), y, &mut residual);
        row.iter_mut()
            .zip(residual)
            .for_each(|(own, value)| *own = value / x.nrows() as f64);
    }
    let gradient = residuals.t().dot(x);
    let mut worst = residuals
        .sum_axis(Axis(0))
        .fold(0.0, |top, sum| sum.abs().max(top));
    for ((output, j), &w) in slopes.indexed_iter() {
        let [l1, l2, lower, upper] = terms(j);
        if fit.report.reference_class == Some(output) {
            continue;
        }
        assert!((lower..=upper).contains(&w), "{w} is out of bounds");
        let slope = gradient[[output, j]] + l2 * w;
        if w < upper {
            worst = worst.max(-slope - if w >= 0.0 { l1 } else { -l1 });
        }
        if w > lower {
            worst = worst.max(slope - if w <= 0.0 { l1 } else { -l1 });
        }
    }
    worst
}

const OPEN: f64 = f64::INFINITY;

#[test]
fn wide_lassos_meet_the_conditions_of_every_column_on_every_backend() {
    for family in FAMILIES {
        let rows = rows(family, 60, 2600);
        let (x, y) = &rows;
        for (l1, l2) in [(0.01, 0.0), (0.02, 0.1)] {
            let options = FitOptions::new(family).l1(l1).l2(l2);
            let mut fits = devices()
                .map(|device| options.fit(Dataset::new(x).on(device), y).unwrap())
                .to_vec();
            let names = Dataset::new(x).names();
            let parts = exchange(family, &rows, &[0, 0, 25, 60], &Device::cpu());
            let go_on = |_: &_| ControlFlow::Continue(());
            fits.push(
                cluster::fit(&options, names, &response(family, &[]), &parts, go_on).unwrap(),
            );
            for fit in &fits {
                assert!(
                    fit.report.converged(),
                    "{family}: {:?}",
                    fit.report.warnings
                );
                assert_eq!(warning(fit, WarningKind::FinishedOnCpu), None);
                let violation = violation(fit, &rows, |_| [l1, l2, -OPEN, OPEN]);
                assert!(violation < 1e-9, "{family} {l2}: {violation}");
                assert!(fit.report.passes < 45.0, "{}", fit.report.passes);
            }
        }
    }
}

#[test]
fn a_gpu_makes_the_passes_over_all_columns_and_is_right_unverified() {
    for family in [Family::Linear, Family::Logistic] {
        let (x, y) = rows(family, 80, 3000);
        let options = FitOptions::new(family).l1(0.02).metrics(false);
        let exact = options.fit(on_cpu(&x), &y).unwrap();
        let own = options
            .verify(false)
            .fit(Dataset::new(&x).on(Device::gpu()), &y)
            .unwrap();
        assert!(own.report.converged() && own.report.verification.is_none());
        assert!(error(&own, &exact) < 1e-6);
        let work = own.report.work;
        assert!(
            work.device_reads >= own.report.iterations as f64 && work.host_reads < 4.0,
            "{work:?}"
        );
    }
}

#[test]
fn weights_offsets_and_memory_order_reach_the_working_set() {
    let (x, y) = rows(Family::Poisson, 90, 400);
    let weights: Vec<f64> = (0..90).map(|row| (row % 3) as f64).collect();
    let repeated: Vec<usize> = (0..90).flat_map(|row| vec![row; row % 3]).collect();
    let mut by_column = Array2::zeros(x.dim().f());
    by_column.assign(&x);
    by_column.row_mut(0).fill(f64::NAN);
    let options = FitOptions::new(Family::Poisson).l1(0.05).tol(1e-9);
    let response = Response::new(&y[..])
        .with_weights(weights)
        .with_offsets(vec![2.0; 90]);
    let weighted = options.fit(on_cpu(&by_column), response).unwrap().model;
    let y: Vec<f64> = repeated.iter().map(|&row| y[row]).collect();
    let plain = options
        .fit(on_cpu(&x.select(Axis(0), &repeated)), y)
        .unwrap()
        .model;
    let slopes = [&weighted, &plain].map(|model| model.coefficients().row(0).to_vec());
    assert_close(&slopes[0], &slopes[1], 1e-6, "slopes");
    assert!((weighted.intercepts()[0] + 2.0 - plain.intercepts()[0]).abs() < 1e-7);
}

#[test]
fn a_weak_lasso_fills_the_rows_and_survives_copies_of_columns() {
    let mut rows = rows(Family::Linear, 100, 300);
    for j in 0..40 {
        let copy = rows.0.column(j).to_owned();
        rows.0.column_mut(260 + j).assign(&copy);
    }
    let fit = FitOptions::new(Family::Linear)
        .l1(1e-6)
        .fit(on_cpu(&rows.0), &rows.1)
        .unwrap();
    assert!(fit.report.converged(), "{:?}", fit.report.warnings);
    assert!(violation(&fit, &rows, |_| [1e-6, 0.0, -OPEN, OPEN]) < 1e-12);
    assert_eq!(
        fit.model
            .coefficients()
            .iter()
            .filter(|&&w| w != 0.0)
            .count(),
        99
    );
}

#[test]
fn too_many_active_columns_for_a_hessian_are_fitted_by_products() {
    let rows = rows(Family::Linear, 24, 6000);
    let options = FitOptions::new(Family::Linear).l1(2e-4).l2(10.0);
    let fit = options.fit(on_cpu(&rows.0), &rows.1).unwrap();
    assert!(fit.report.converged(), "{:?}", fit.report.warnings);
    let active = fit
        .model
        .coefficients()
        .iter()
        .filter(|&&w| w != 0.0)
        .count();
    assert!((4500..5950).contains(&active), "{active}");
    assert!(violation(&fit, &rows, |_| [2e-4, 10.0, -OPEN, OPEN]) < 1e-8);
}

#[test]
fn limits_tolerances_and_cancelling_act_within_a_lasso() {
    let (x, y) = rows(Family::Logistic, 100, 1000);
    let options = FitOptions::new(Family::Logistic).l1(0.003);
    let fit = |options: FitOptions| options.fit(on_cpu(&x), &y).unwrap();
    let (tight, loose) = (
        fit(options.clone().tol(1e-10)),
        fit(options.clone().tol(0.03)),
    );
    assert!(tight.report.converged() && loose.report.converged());
    assert!(loose.report.passes + 1.0 < tight.report.passes && error(&loose, &tight) < 0.03);
    let short = fit(options.clone().max_iter(2)).report;
    assert_eq!(
        (short.iterations, short.stop_reason),
        (2, StopReason::IterationLimit)
    );

    let mut calls_in_first_step = 0;
    let cancelled = options.fit_observed(on_cpu(&x), &y, |progress| {
        calls_in_first_step += usize::from(progress.objective.is_some());
        assert_eq!(progress.done, 0);
        match calls_in_first_step {
            5 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    });
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

#[test]
fn bounds_and_factors_hold_in_every_family_and_shape() {
    for (family, (count, columns)) in FAMILIES
        .into_iter()
        .flat_map(|f| [(f, (400, 6)), (f, (70, 200))])
    {
        let rows = rows(family, count, columns);
        let lower: Vec<f64> = (0..columns)
            .map(|j| [0.0, -OPEN, 0.01, -0.05][j % 4])
            .collect();
        let upper: Vec<f64> = (0..columns).map(|j| [OPEN, 0.03, 0.01][j % 3]).collect();
        let factors: Vec<f64> = (0..columns)
            .map(|j| if j == 3 { 0.0 } else { 1.0 + (j % 2) as f64 })
            .collect();
        let penalties = [(0.01, 0.0), (0.0, 0.1), (0.0, 0.0)];
        for &(l1, l2) in &penalties[..if columns < count { 3 } else { 2 }] {
            let free = FitOptions::new(family)
                .l1(l1)
                .l2(l2)
                .penalty_factors(&factors[..]);
            let bounded = free
                .clone()
                .lower_bounds(&lower[..])
                .upper_bounds(&upper[..]);
            for (device, (options, is_bounded)) in devices().into_iter().cycle().zip([
                (&bounded, true),
                (&bounded, true),
                (&free, false),
            ]) {
                let fit = options
                    .fit(Dataset::new(&rows.0).on(device), &rows.1)
                    .unwrap();
                assert!(
                    fit.report.converged(),
                    "{family}: {:?}",
                    fit.report.warnings
                );
                let terms = |j: usize| match is_bounded {
                    true => [l1 * factors[j], l2 * factors[j], lower[j], upper[j]],
                    false => [l1 * factors[j], l2 * factors[j], -OPEN, OPEN],
                };
                let violation = violation(&fit, &rows, terms);
                assert!(
                    violation < 1e-6,
                    "{family} {columns} {l1} {l2}: {violation}"
                );
            }
        }
    }
}

#[test]
fn a_column_that_nothing_holds_back_can_separate_or_be_redundant() {
    let (mut x, y) = rows(Family::Logistic, 200, 5);
    let mut flags = x.column_mut(4);
    flags
        .iter_mut()
        .zip(&y)
        .enumerate()
        .for_each(|(row, (flag, y))| *flag = y * f64::from(row < 30));
    let base = FitOptions::new(Family::Logistic);
    let exempt = base
        .clone()
        .l2(0.1)
        .penalty_factors(PerColumn::default().with("5", 0.0));
    for options in [exempt, base.clone().lower_bounds(0.0)] {
        let fit = options.fit(on_cpu(&x), &y).unwrap();
        assert!(
            warning(&fit, WarningKind::Separation)
                .unwrap()
                .contains("by 5,")
        );
    }
    let capped = base.clone().upper_bounds(3.0).fit(on_cpu(&x), &y).unwrap();
    assert!(capped.report.converged() && capped.model.coefficients()[[0, 4]] == 3.0);

    let copy = x.column(0).to_owned();
    x.column_mut(4).assign(&copy);
    let fit = base
        .l1(0.01)
        .penalty_factors([0.0, 1.0, 1.0, 1.0, 0.0])
        .fit(on_cpu(&x), &y)
        .unwrap();
    assert!(fit.report.converged());
    assert!(
        warning(&fit, WarningKind::RedundantColumn)
            .unwrap()
            .starts_with("5 is")
    );
}

#[test]
fn senseless_bounds_and_factors_are_refused() {
    let (mut x, y) = rows(Family::Linear, 20, 3);
    x.column_mut(2).fill(4.0);
    let base = || FitOptions::new(Family::Linear);
    for (options, words) in [
        (base().lower_bounds(f64::NAN), "NaN"),
        (base().upper_bounds(-OPEN), "-inf"),
        (
            base().lower_bounds(1.0).upper_bounds(0.0),
            "above its upper",
        ),
        (base().lower_bounds([0.0, 0.0]), "2 values"),
        (base().lower_bounds(1.0), "3 is constant"),
        (base().lower_bounds(0.0).solver(Solver::Gd), "no bounds"),
        (base().penalty_factors(-1.0), "-1"),
        (
            base().penalty_factors(PerColumn::default().with("age", 0.0)),
            "age",
        ),
        (base().least_norm(true).l2(1.0), "no penalty"),
    ] {
        let message = options.fit(on_cpu(&x), &y).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_path_by_working_sets_scores_as_separate_fits_do() {
    for (device, family) in devices()
        .into_iter()
        .zip([Family::Linear, Family::Logistic])
    {
        let (x, y) = rows(family, 60, 300);
        let factors = PerColumn::default().with("2", 0.0);
        let options = FitOptions::new(family)
            .lower_bounds(-0.05)
            .penalty_factors(factors);
        let folds: Vec<u32> = (0..60).map(|row| row % 3).collect();
        let settings = CrossValidation::new(options.clone())
            .l1_ratio(1.0)
            .path_length(6);
        let cv = settings
            .fold_of_each_row(folds.clone())
            .fit(Dataset::new(&x).on(device), &y)
            .unwrap();
        let active = |l1: f64| {
            let model = options.clone().l1(l1).fit(on_cpu(&x), &y).unwrap().model;
            model.coefficients().iter().filter(|&&w| w != 0.0).count()
        };
        assert_eq!(active(cv.path[0].penalty), 1);
        for point in &cv.path {
            assert!(point.converged);
            let weights = |fold| Vec::from_iter(folds.iter().map(|&own| f64::from(own != fold)));
            let slopes = |fold| {
                let response = Response::new(&y[..]).with_weights(weights(fold));
                let fit = options
                    .clone()
                    .l1(point.penalty)
                    .fit(on_cpu(&x), response)
                    .unwrap();
                &fit.model.coefficients() * x.std_axis(Axis(0), 1.0) / 3.0
            };
            let gap = slopes(0) + slopes(1) + slopes(2) - &point.standardized;
            assert!(
                gap.iter().all(|gap| gap.abs() < 1e-5),
                "{family} {}",
                point.penalty
            );
        }
    }
}

#[test]
fn the_command_takes_bounds_and_factors_by_name() {
    let sandbox = Sandbox::new();
    sandbox.copy("data/anes96.csv");
    let restraints =
        "--lower-bounds -0.1,ClinLR=-inf --upper-bounds selfLR=0.25 --penalty-factors 2,age=0";
    let fit = sandbox
        .run(&format!("fit anes96.csv --l1 1 {restraints} --json"))
        .exits(0)
        .json();
    assert!(fit["coefficients"]["age"] != 0.0 && fit["coefficients"]["PID"] == 0.0);
    let cv = sandbox
        .run(&format!(
            "cv anes96.csv --penalties 1e-4 {restraints} --json"
        ))
        .exits(0)
        .json();
    let slope = |name: &str| cv["fit"]["coefficients"][name].as_f64().unwrap();
    assert!(slope("selfLR") == 0.25 && slope("DoleLR") == -0.1 && slope("ClinLR") < -0.5);
    sandbox
        .run("fit anes96.csv --lower-bounds height=0")
        .exits(2)
        .says("--lower-bounds names");

    sandbox.write(
        "wide.csv",
        "a,b,c,y\n1,2,0,5\n0,0,0,0\n2,4,0.5,10\n3,6,1,15\n",
    );
    let fit = sandbox
        .run("fit wide.csv --least-norm --json")
        .exits(0)
        .json();
    assert!((fit["coefficients"]["b"].as_f64().unwrap() - 2.0).abs() < 1e-9);
    let cv = sandbox
        .run("cv wide.csv --leave-one-out --json")
        .exits(0)
        .json();
    assert!(cv["folds"] == 4 && cv["metric"] == "deviance");
}

#[test]
fn the_duality_gap_bounds_the_excess_of_the_objective() {
    for family in FAMILIES {
        let (x, y) = rows(family, 80, 200);
        let fit = |tol| {
            FitOptions::new(family)
                .l1(0.02)
                .tol(tol)
                .fit(on_cpu(&x), y.clone())
                .unwrap()
                .report
        };
        let (loose, tight) = (fit(0.3), fit(1e-10));
        let [wide, narrow] =
            [&loose, &tight].map(|report| report.verification.unwrap().duality_gap.unwrap());
        assert!(
            loose.objective - tight.objective <= wide + 1e-14,
            "{family}: {wide}"
        );
        assert!(narrow < 1e-8, "{family}: {narrow}");
    }
}

#[test]
fn a_lasso_leaves_offsets_that_saturate_every_row() {
    let (mut x, y) = rows(Family::Logistic, 100, 150);
    x.column_mut(0).fill(1.0);
    let response = Response::from(y).with_offsets(vec![20.0; 100]);
    let options = FitOptions::new(Family::Logistic).l1(0.01).intercept(false);
    let fit = options.fit(on_cpu(&x), response).unwrap();
    assert!(fit.report.converged());
    let constant = fit.model.coefficients()[[0, 0]];
    assert!((-25.0..-15.0).contains(&constant), "{constant}");
}
