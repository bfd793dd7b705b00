//! Fits that are too wide for a Hessian to pay: conjugate gradients, and the promises they keep.

use std::cell::RefCell;
use std::ops::ControlFlow;

use gradfit::internal::cluster::{self, Partition};
use gradfit::ndarray::{Array2, s};
use gradfit::{
    CrossValidation, Dataset, Device, Error, Family, Fit, FitOptions, Response, Solver, StopReason,
    Synthetic, WarningKind,
};

use crate::cases::normal;
use crate::fitting::{assert_close, devices, error, generate, parameters, warning};

type Rows = (Array2<f64>, Vec<f64>);

fn rows(family: Family, (rows, columns): (usize, usize), classes: usize) -> Rows {
    let recipe = Synthetic::new(rows, columns).family(family);
    generate(recipe.classes(classes).correlation(0.7))
}

/// Ten classes, with 810 parameters.
fn probe() -> Rows {
    rows(Family::Multinomial, (3000, 80), 10)
}

fn fit(options: &FitOptions, (x, y): &Rows, device: Device) -> Fit {
    options.fit(Dataset::new(x).on(device), y).unwrap()
}

fn by_hessians(options: &FitOptions, rows: &Rows) -> Fit {
    let options = options.clone().solver(Solver::Newton).tol(1e-9);
    let best = fit(&options, rows, Device::cpu());
    assert!(best.report.converged(), "{:?}", best.report.warnings);
    best
}

#[track_caller]
fn assert_within_its_bound(found: &Fit, best: &Fit) {
    let report = &found.report;
    assert!(report.converged(), "{:?}", report.warnings);
    let claimed = report.verification.unwrap().estimated_error.unwrap();
    let error = error(found, best);
    assert!(
        claimed <= 1e-6 && error <= claimed.max(1e-8),
        "{error:e} {claimed:e}"
    );
    // Each product is a pass, and a fit by Hessians takes few.
    assert!(
        report.passes > 3.0 * report.iterations as f64,
        "{}",
        report.passes
    );
}

#[test]
fn a_ridge_of_any_family_is_within_its_bound_on_both_devices() {
    for family in [Family::Logistic, Family::Poisson, Family::Multinomial] {
        let rows = match family.loss().is_softmax() {
            true => probe(),
            false => rows(family, (300, 1000), 2),
        };
        let options = FitOptions::new(family).l2(0.05);
        let best = by_hessians(&options, &rows);
        for device in devices() {
            let found = fit(&options, &rows, device);
            assert_within_its_bound(&found, &best);
            let report = found.report;
            assert!(!report.verification.unwrap().finished_on_cpu, "{family}");
            if report.device.is_some() {
                let work = report.work;
                assert!(work.device_reads > 1.5 * work.host_reads, "{work:?}");
            }
        }
    }
}

#[test]
fn a_weak_ridge_on_columns_in_large_and_unequal_units_is_not_cut_short() {
    let (mut x, y) = rows(Family::Logistic, (80, 1300), 2);
    x *= &normal((1, 1300), 3).mapv(|z| 300.0 * z.exp());
    let (options, rows) = (FitOptions::new(Family::Logistic).l2(1.0), (x, y));
    let found = fit(&options, &rows, Device::cpu());
    assert!(found.report.converged(), "{:?}", found.report.warnings);

    // At the optimum the ridge balances the loss, in the flat directions too.
    let (x, y) = rows;
    let slopes = found.model.coefficients().row(0).to_owned();
    let eta = x.dot(&slopes) + found.model.intercepts()[0];
    let misfit = eta.mapv(|eta| 1.0 / (1.0 + (-eta).exp())) - gradfit::ndarray::aview1(&y);
    let left = x.t().dot(&misfit) / 80.0 + &slopes;
    assert!(left.dot(&left).sqrt() <= 1e-4 * slopes.dot(&slopes).sqrt());
}

#[test]
fn a_softmax_needs_no_ridge_nor_equal_classes_nor_an_intercept() {
    let (x, mut y) = rows(Family::Multinomial, (5000, 55), 12);
    for class in y.iter_mut().step_by(2) {
        *class = 3.0;
    }
    let (plain, rows) = (FitOptions::new(Family::Multinomial), (x, y));
    let ridge = plain.clone().l2(1e-3);
    for options in [
        plain,
        ridge.clone().reference_class("5"),
        ridge.intercept(false),
    ] {
        let best = by_hessians(&options, &rows);
        assert_within_its_bound(&fit(&options, &rows, Device::cpu()), &best);
    }
}

#[test]
fn separation_is_named_among_more_parameters_than_any_hessian_holds() {
    let options = FitOptions::new(Family::Multinomial);
    let complete = fit(
        &options,
        &rows(Family::Multinomial, (400, 210), 40),
        Device::cpu(),
    );
    assert_eq!(complete.report.stop_reason, StopReason::Separation);

    // Every class is seen in each of 200 groups, except that one is missing from group 7.
    let (classes, groups) = (42, 200);
    let cells = (0..classes * groups).filter(|&cell| cell != 7 * classes + 5);
    let cells: Vec<usize> = cells.chain((0..classes * groups).step_by(11)).collect();
    let x = Array2::from_shape_fn((cells.len(), groups - 1), |(row, j)| {
        f64::from(cells[row] / classes == j + 1)
    });
    let y = cells.iter().map(|cell| (cell % classes) as f64).collect();
    let partial = fit(&options, &(x, y), Device::cpu());
    let said = warning(&partial, WarningKind::Separation).unwrap();
    assert!(said.contains("by 7, so"), "{said}");
}

#[test]
fn redundant_columns_are_named_with_or_without_a_gram_matrix() {
    for levels in [700, 8200] {
        // One row for each indicator and two for none, and then two sums of indicators.
        let mut x = Array2::<f32>::zeros((levels + 4, levels + 2));
        x.slice_mut(s![..levels, ..levels]).diag_mut().fill(1.0);
        x.slice_mut(s![2..4, levels]).fill(1.0);
        x[[8, levels + 1]] = -3.0;
        let effect = |j: usize| 1.0 + (j % 7) as f64;
        let target = |row| match row < levels {
            true => 3.0 + effect(row),
            false => [2.0, 4.0][row % 2],
        };
        let y: Vec<f64> = (0..levels + 4).map(target).collect();
        let data = Dataset::new(&x).on(Device::cpu());
        let fit = FitOptions::new(Family::Linear).fit(data, y).unwrap();

        let said: Vec<&str> = fit.report.warnings.iter().map(|w| &*w.message).collect();
        assert!(fit.report.converged(), "{said:?}");
        for (column, others) in [(levels + 1, "3 and 4,"), (levels + 2, "9,")] {
            let wanted = format!("{column} is a linear function of {others}");
            assert!(
                said.iter().any(|said| said.starts_with(&wanted)),
                "{said:?}"
            );
        }
        let expected = [3.0].into_iter().chain((0..levels).map(effect));
        let expected = Vec::from_iter(expected.chain([0.0; 2]));
        assert_close(&parameters(&fit), &expected, 1e-6, "parameters");
    }
}

#[test]
fn a_looser_tolerance_and_fewer_iterations_take_fewer_passes() {
    let (rows, options) = (probe(), FitOptions::new(Family::Multinomial).l2(1e-3));
    let [tight, loose, short] = [
        options.clone(),
        options.clone().tol(1e-2),
        options.max_iter(1),
    ]
    .map(|options| fit(&options, &rows, Device::cpu()));
    assert!(loose.report.converged() && error(&loose, &tight) <= 1e-2);
    assert!(loose.report.passes < 0.75 * tight.report.passes);

    let report = &short.report;
    assert_eq!(
        (report.stop_reason, report.iterations),
        (StopReason::IterationLimit, 1)
    );
    assert!(report.passes < 0.4 * tight.report.passes);
    assert!(report.verification.unwrap().estimated_error.unwrap() >= error(&short, &tight));
}

#[test]
fn an_observer_hears_of_every_product_and_can_cancel_between_two() {
    let ((x, y), options) = (probe(), FitOptions::new(Family::Multinomial).l2(1e-3));
    let data = Dataset::new(&x).on(Device::cpu());
    let mut heard = Vec::new();
    let fit = options.fit_observed(&data, &y, |progress| {
        heard.push(progress.done);
        ControlFlow::Continue(())
    });
    assert!(heard.len() as f64 > 0.5 * fit.unwrap().report.passes && heard.is_sorted());

    let within_a_step = heard
        .windows(3)
        .rposition(|calls| calls[0] == calls[2])
        .unwrap()
        + 1;
    let mut calls = 0;
    let cancelled = options.fit_observed(&data, &y, |_| {
        calls += 1;
        match calls > within_a_step {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    assert!(matches!(cancelled, Err(Error::Cancelled)) && calls == within_a_step + 1);
}

#[test]
fn a_rerun_has_the_same_bits_on_any_number_of_threads() {
    let (rows, options) = (probe(), FitOptions::new(Family::Multinomial).l2(1e-3));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        parameters(
            &pool
                .unwrap()
                .install(|| fit(&options, &rows, Device::cpu())),
        )
    });
    assert_eq!(one, three);
}

#[test]
fn partitions_multiply_for_the_driver() {
    let (rows, options) = (probe(), FitOptions::new(Family::Multinomial).l2(1e-2));
    let response =
        |y: &[f64]| Response::new(y.to_vec()).with_classes((0..10).map(|k| k.to_string()));
    let partition = |(from, to): (usize, usize)| {
        let data = Dataset::new(rows.0.slice(s![from..to, ..]).to_owned()).on(Device::cpu());
        Partition::new(data, response(&rows.1[from..to]), Family::Multinomial).unwrap()
    };
    let parts = RefCell::new([(0, 0), (0, 700), (700, 3000)].map(partition));
    let exchange = |call: Vec<u8>| {
        parts
            .borrow_mut()
            .iter_mut()
            .map(|part| part.answer(&call))
            .collect()
    };
    let names = (0..80).map(|j| j.to_string()).collect();
    let found = cluster::fit(&options, names, &response(&[]), &exchange, |_| {
        ControlFlow::Continue(())
    });
    assert_within_its_bound(&found.unwrap(), &by_hessians(&options, &rows));
}

#[test]
fn a_path_scores_as_separate_fits_of_its_folds_do() {
    let ((x, y), options) = (probe(), FitOptions::new(Family::Multinomial));
    let folds: Vec<u32> = (0..3000).map(|row| row / 1500).collect();
    let search = CrossValidation::new(options.clone()).fold_of_each_row(folds);
    let data = Dataset::new(&x).on(Device::cpu());
    let chosen = search
        .l1_ratio(0.0)
        .penalties([0.1, 1e-3])
        .fit(data, &y)
        .unwrap();
    for point in chosen.path {
        let halves = [(0, 1500), (1500, 0)].map(|(learnt, tested): (usize, usize)| {
            let half = (
                x.slice(s![learnt..learnt + 1500, ..]).to_owned(),
                y[learnt..][..1500].to_vec(),
            );
            let model = by_hessians(&options.clone().l2(point.penalty), &half).model;
            let eta = x
                .slice(s![tested..tested + 1500, ..])
                .dot(&model.coefficients().t())
                + model.intercepts();
            let rows = eta.outer_iter().zip(&y[tested..]);
            rows.map(|(eta, &y)| eta.exp().sum().ln() - eta[y as usize])
                .sum::<f64>()
                / 1500.0
        });
        assert!(point.converged);
        assert_close(
            &[point.mean],
            &[(halves[0] + halves[1]) / 2.0],
            1e-5,
            "score",
        );
    }
}

#[test]
fn float32_sums_of_indicators_do_not_pass_for_independence() {
    // The last column is fixed within each of 59 rare levels, and 0 in all the others.
    let x = Array2::from_shape_fn((10_400, 60), |(row, j)| match (row % 2600, j) {
        (level @ ..59, 59) => 1.0 + (level % 3) as f64,
        (level, j) => f64::from(level == j && j < 59),
    });
    let y = (&normal((10_400, 1), 1).column(0) + &x.column(59)).to_vec();
    let found = fit(&FitOptions::new(Family::Linear), &(x, y), Device::cpu());
    let said = warning(&found, WarningKind::RedundantColumn).unwrap();
    assert!(said.starts_with("60 is a linear function"), "{said}");
}

#[test]
fn metrics_that_are_tallied_in_parts_are_those_of_all_the_rows() {
    let (x, y) = rows(Family::Multinomial, (5500, 2), 200);
    let weights = Vec::from_iter((0..y.len()).map(|row| (row % 50) as f64));
    let response = || Response::from(&y).with_weights(weights.clone());
    let options = FitOptions::new(Family::Multinomial).l2(1.0).max_iter(1);
    let fit = options.fit(&x, response()).unwrap();
    let whole = fit.model.score(&x, response()).unwrap();
    let [found, expected] = [fit.report.metrics.unwrap(), whole]
        .map(|metrics| [metrics.deviance.unwrap(), metrics.accuracy.unwrap()]);
    assert_close(&found, &expected, 1e-12, "metrics");
}
