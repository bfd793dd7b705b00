//! Every solver reaches the same optimum, and says truly how close it came.

use std::ops::ControlFlow;

use gradfit::ndarray::{Array2, Axis, array};
use gradfit::{
    Dataset, Device, Error, Family, Fit, FitOptions, Response, Solver, StopReason, Synthetic,
    WarningKind,
};

use crate::fitting::{FAMILIES, assert_close, devices, error, generate, parameters, warning};

fn optimum(options: &FitOptions, x: &Array2<f64>, y: &Vec<f64>) -> Fit {
    let exact = options.clone().solver(Solver::Newton).tol(1e-11);
    let fit = exact.fit(Dataset::new(x).on(Device::cpu()), y).unwrap();
    assert!(fit.report.converged());
    fit
}

#[test]
fn every_solver_converges_to_within_the_tolerance() {
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(400, 5).family(family));
        for (l1, l2) in [(0.0, 0.0), (0.0, 0.05), (0.03, 0.01)] {
            let options = FitOptions::new(family).l1(l1).l2(l2);
            let best = optimum(&options, &x, &y);
            for device in devices() {
                let data = Dataset::new(&x).on(device);
                for solver in [Solver::Auto, Solver::Newton, Solver::Lbfgs, Solver::Gd] {
                    if solver == Solver::Lbfgs && l1 > 0.0 {
                        continue;
                    }
                    let fit = options.clone().solver(solver).fit(&data, &y).unwrap();
                    let case = format!(
                        "{family} {solver} {l1} {l2} {data:?}: {:?}",
                        fit.report.warnings
                    );
                    assert!(fit.report.converged(), "{case}");
                    assert!(error(&fit, &best) < 2e-6, "{case}: {}", error(&fit, &best));
                    assert!(!fit.report.verification.unwrap().finished_on_cpu, "{case}");
                    assert_eq!(fit.report.loss_history.len(), fit.report.iterations + 1);
                    assert_close(
                        &[fit.report.objective],
                        &[best.report.objective],
                        1e-9,
                        &case,
                    );
                }
            }
        }
    }
}

#[test]
fn the_gpu_gets_close_without_the_cpu() {
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(3000, 37).family(family).correlation(0.9));
        let options = FitOptions::new(family);
        let own = options
            .clone()
            .verify(false)
            .fit(Dataset::new(&x).on(Device::gpu()), &y)
            .unwrap();
        assert!(own.report.verification.is_none());
        assert!(error(&own, &optimum(&options, &x, &y)) < 1e-4, "{family}");
    }
}

#[test]
fn sgd_gets_near_on_sorted_labels_and_admits_that_it_is_not_there() {
    for family in FAMILIES {
        let (x, y) = generate(Synthetic::new(1000, 4).family(family));
        let mut order: Vec<usize> = (0..y.len()).collect();
        order.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
        let (x, y) = (
            x.select(Axis(0), &order),
            order.iter().map(|&i| y[i]).collect(),
        );
        let options = FitOptions::new(family).l2(0.01);
        let best = optimum(&options, &x, &y);
        let sgd = options.solver(Solver::Sgd).max_iter(15).seed(3);
        let [cpu, gpu] = devices().map(|device| sgd.fit(Dataset::new(&x).on(device), &y).unwrap());

        assert!(
            error(&gpu, &cpu) < 1e-3,
            "{family}: the backends saw different orders"
        );
        assert_eq!(cpu.report.stop_reason, StopReason::IterationLimit);
        assert!(warning(&cpu, WarningKind::NotConverged).is_some());
        let (actual, check) = (error(&cpu, &best), cpu.report.verification.unwrap());
        assert!(actual < 0.03, "{family}: {actual}");
        assert!(
            (0.5..2.0).contains(&(check.estimated_error.unwrap() / actual)),
            "{family}"
        );
    }
}

#[test]
fn single_row_updates_are_recorded_one_by_one() {
    let (x, y) = generate(Synthetic::new(30, 2).family(Family::Linear));
    let options = FitOptions::new(Family::Linear)
        .solver(Solver::Sgd)
        .batch_size(1);
    let options = options.learning_rate(0.05).max_updates(70).tol(0.0);
    let [cpu, gpu] = devices().map(|device| options.fit(Dataset::new(&x).on(device), &y).unwrap());
    let history = &cpu.report.loss_history;
    assert_eq!(history.len(), 71);
    assert!(history[70] < history[0] && history.windows(2).any(|pair| pair[1] > pair[0]));
    assert_close(&gpu.report.loss_history, history, 1e-4, "history");
}

#[test]
fn gradient_descent_takes_the_textbook_steps() {
    // z-scored, x is (-1, 0, 1), so from zero the gradient is (-mean y, -2/3 * 2.5).
    let (x, y) = (array![[10.0], [20.0], [30.0]], vec![1.0, 2.0, 6.0]);
    let options = FitOptions::new(Family::Linear)
        .solver(Solver::Gd)
        .learning_rate(0.3);
    for device in devices() {
        let fit = options
            .clone()
            .max_iter(1)
            .fit(Dataset::new(&x).on(device), &y)
            .unwrap();
        assert_close(
            fit.report.standardized.as_slice().unwrap(),
            &[0.9, 0.5],
            1e-6,
            "theta",
        );
        assert_close(&fit.report.loss_history[..1], &[41.0 / 6.0], 1e-6, "loss");
        assert_close(
            &[fit.report.stability_limit.unwrap()],
            &[2.0],
            1e-4,
            "limit",
        );
    }
}

#[test]
fn a_diverging_rate_is_an_error_whose_suggestion_works() {
    for (family, solver, rate) in [
        (Family::Linear, Solver::Gd, 1.2),
        (Family::Linear, Solver::Gd, 1e30),
        (Family::Linear, Solver::Sgd, 5.0),
        (Family::Logistic, Solver::Gd, 500.0),
        (Family::Poisson, Solver::Gd, 20.0),
    ] {
        let (x, y) = generate(Synthetic::new(200, 5).family(family));
        let options = FitOptions::new(family).solver(solver).max_iter(40);
        for device in devices() {
            let data = Dataset::new(&x).on(device);
            let failure = options.clone().learning_rate(rate).fit(&data, &y);
            let Err(Error::Diverged { suggested_rate, .. }) = failure else {
                panic!("{family} {solver} at {rate}: {failure:?}");
            };
            let report = options
                .clone()
                .learning_rate(suggested_rate)
                .fit(&data, &y)
                .unwrap()
                .report;
            assert!(report.objective < report.loss_history[0]);
        }
    }
}

#[test]
fn auto_needs_few_passes_on_large_data_and_survives_messy_data() {
    for (family, messy, most_passes) in [
        (Family::Logistic, false, 8.0),
        (Family::Linear, false, 8.0),
        (Family::Logistic, true, 25.0),
        (Family::Poisson, true, 25.0),
        (Family::Multinomial, true, 25.0),
    ] {
        let recipe = Synthetic::new(120_000, 24)
            .family(family)
            .correlation(0.9)
            .messy(messy);
        let (x, y) = generate(recipe);
        let options = FitOptions::new(family);
        let best = optimum(&options, &x, &y);
        for device in devices() {
            let fit = options.fit(Dataset::new(&x).on(device), &y).unwrap();
            let allowed = most_passes
                + if fit.report.device.is_some() {
                    3.0
                } else {
                    0.0
                };
            assert!(
                fit.report.converged() && error(&fit, &best) < 1e-6,
                "{family} {messy}"
            );
            assert!(
                fit.report.passes <= allowed,
                "{family} {messy}: {}",
                fit.report.passes
            );
        }
    }
}

#[test]
fn wide_fits_need_no_hessian() {
    for (family, l1, l2) in [(Family::Logistic, 0.0, 0.1), (Family::Linear, 0.1, 0.01)] {
        let (x, y) = generate(Synthetic::new(60, 2600).family(family));
        let options = FitOptions::new(family).l1(l1).l2(l2);
        let fits = devices().map(|device| options.fit(Dataset::new(&x).on(device), &y).unwrap());
        for fit in &fits {
            assert!(
                fit.report.converged(),
                "{family}: {:?}",
                fit.report.warnings
            );
            // At the optimum, each column's pull on the loss is met by the penalty's.
            let residual =
                fit.model.predict(&x).unwrap().remove_axis(Axis(1)) - gradfit::ndarray::aview1(&y);
            let slopes = x.t().dot(&residual) / 60.0;
            for (slope, &w) in slopes.iter().zip(fit.model.coefficients()) {
                let unmet = if w == 0.0 {
                    slope.abs() - l1
                } else {
                    (slope + l2 * w + l1.copysign(w)).abs()
                };
                assert!(unmet < 1e-6, "{family}: {unmet}");
            }
        }
    }
    let (x, y) = generate(Synthetic::new(4, 9000));
    let refusal = FitOptions::new(Family::Logistic)
        .solver(Solver::Newton)
        .fit(&x, &y);
    assert!(matches!(refusal, Err(Error::Limit(_))));
}

#[test]
fn a_rerun_is_bit_identical_on_any_number_of_threads() {
    let (x, y) = generate(Synthetic::new(60_000, 9));
    for device in devices() {
        let on_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let data = Dataset::new(&x).on(device.clone());
            let fit = pool
                .install(|| FitOptions::new(Family::Logistic).fit(data, &y))
                .unwrap();
            (
                parameters(&fit),
                fit.report.loss_history,
                fit.report.metrics,
            )
        };
        assert_eq!(on_threads(1), on_threads(3));
    }
}

#[test]
fn one_upload_serves_other_weights_and_no_intercept() {
    let (x, y) = generate(Synthetic::new(300, 3).messy(true).family(Family::Linear));
    let weights: Vec<f64> = (0..300).map(|i| f64::from(i % 3)).collect();
    let [cpu, gpu] = devices().map(|device| Dataset::new(&x).on(device));
    let options = FitOptions::new(Family::Linear).l2(0.01).verify(false);
    for (options, response) in [
        (options.clone(), Response::new(&y)),
        (options.clone(), Response::new(&y).with_weights(&weights)),
        (options.intercept(false), Response::new(&y)),
    ] {
        let [a, b] = [&cpu, &gpu].map(|data| options.fit(data, &response).unwrap());
        assert!(error(&a, &b) < 1e-4);
    }
}

#[test]
fn the_observer_can_cancel_every_solver() {
    let (x, y) = generate(Synthetic::new(200, 3));
    for solver in [
        Solver::Auto,
        Solver::Gd,
        Solver::Sgd,
        Solver::Newton,
        Solver::Lbfgs,
    ] {
        let options = FitOptions::new(Family::Logistic).solver(solver);
        let result = options.fit_observed(&x, &y, |progress| match progress.done {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        });
        assert!(matches!(result, Err(Error::Cancelled)), "{solver}");
    }
}

#[test]
fn bad_responses_are_refused_by_name_and_row() {
    let x = array![[1.0], [2.0], [4.0]];
    let counts = || Response::new(vec![0.0, 1.0, 3.0]).named("visits");
    for (family, response, words) in [
        (
            Family::Poisson,
            Response::new(vec![0.0, -1.0, 3.0]),
            "y is -1 in row 2",
        ),
        (Family::Poisson, Response::new(vec![0.0; 3]), "every count"),
        (
            Family::Poisson,
            counts().with_offsets(vec![0.0, 0.0, 0f64.ln()]),
            "exposures",
        ),
        (
            Family::Linear,
            counts().with_weights(vec![1.0, -2.0, 1.0]),
            "weight is -2 in row 2",
        ),
        (
            Family::Linear,
            counts().with_weights(vec![0.0; 3]),
            "every weight is zero",
        ),
        (
            Family::Linear,
            Response::new(vec![1.0, 2.0]),
            "3 rows, but the target has 2",
        ),
        (
            Family::Linear,
            Response::new(vec![1.0, f64::NAN, 2.0]),
            "NaN in row 2",
        ),
        (Family::Logistic, counts(), "visits has 3 classes"),
        (
            Family::Logistic,
            Response::new(vec![7.0; 3]),
            "only one class, 7",
        ),
    ] {
        let message = FitOptions::new(family)
            .fit(&x, response)
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{message}");
    }
    let holed =
        Dataset::new(array![[1.0, 2.0], [2.0, f64::INFINITY], [4.0, 1.0]]).with_names(["a", "b"]);
    let message = FitOptions::new(Family::Linear)
        .fit(holed, counts())
        .unwrap_err()
        .to_string();
    assert!(message.contains("column b is inf in row 2"), "{message}");
}
