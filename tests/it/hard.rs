//! Data on which regression software is often silently wrong.

use gradfit::ndarray::{Array1, Array2, Axis, array, concatenate};
use gradfit::{Dataset, Family, Fit, FitOptions, Solver, StopReason, Synthetic, WarningKind};
use serde_json::Value;

use crate::command::{BACKENDS, Sandbox};
use crate::fitting::{assert_close, devices, generate, parameters, warning};

#[test]
fn the_hard_files_give_the_known_answers() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../data/hard/expected.json")).unwrap();
    for (case, backend) in cases
        .iter()
        .flat_map(|case| BACKENDS.map(|backend| (case, backend)))
    {
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        let mut command = format!(
            "fit {} --family {} --target {} --l2 {} --missing error --json --backend {backend}",
            text("file"),
            text("family"),
            text("target"),
            case["l2"]
        );
        if case["weights"].is_string() {
            command += &format!(" --weights {}", text("weights"));
        }
        let outcome = Sandbox::new()
            .copy(&format!("tests/data/hard/{}", text("file")))
            .run(&command);
        let words = case["must_mention"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap());
        if text("outcome") == "refuse" {
            words.fold(outcome.exits(1), |outcome, word| outcome.says(word));
            continue;
        }
        let (report, clean) = (outcome.json(), text("outcome") == "fit");
        let warnings = report["warnings"].to_string();
        let alarmed =
            warnings.contains("\"separation\"") || warnings.contains("\"redundant_column\"");
        assert!(
            alarmed != clean && (!clean || report["converged"] == true),
            "{command}: {warnings}"
        );
        words.for_each(|word| assert!(warnings.contains(word), "{command}: {warnings}"));

        let slopes = case["coefficients"].as_object().unwrap().iter();
        let slopes = slopes.map(|(name, value)| (&report["coefficients"][name], value));
        for (found, expected) in slopes.chain([(&report["intercept"], &case["intercept"])]) {
            // Where the answer is not unique, none is expected. But the report must have one.
            let found = (found.as_f64()).unwrap_or_else(|| panic!("{command}: a term is missing"));
            if let Some(expected) = expected.as_f64() {
                assert_close(&[found], &[expected], 1e-4, &command);
            }
        }
    }
}

fn with_column(x: &Array2<f64>, column: Array1<f64>) -> Array2<f64> {
    concatenate(Axis(1), &[x.view(), column.view().insert_axis(Axis(1))]).unwrap()
}

fn on_both(options: &FitOptions, x: &Array2<f64>, y: &Vec<f64>) -> [Fit; 2] {
    devices().map(|device| options.fit(Dataset::new(x).on(device), y).unwrap())
}

#[test]
fn a_rare_flag_that_gives_the_target_away_is_separation_in_every_family() {
    for (family, rows) in [
        (Family::Logistic, 300),
        (Family::Logistic, 100_000),
        (Family::Poisson, 300),
        (Family::Multinomial, 300),
    ] {
        let (x, y) = generate(Synthetic::new(rows, if rows > 300 { 24 } else { 3 }).family(family));
        let mut zeros = (100..rows).filter(|&row| y[row] == 0.0);
        let flagged = [zeros.next(), zeros.next(), zeros.next()];
        let x = with_column(
            &x,
            (0..rows)
                .map(|row| f64::from(flagged.contains(&Some(row))))
                .collect(),
        );
        for solver in [Solver::Auto, Solver::Newton, Solver::Lbfgs] {
            let options = FitOptions::new(family).solver(solver);
            for fit in on_both(&options, &x, &y) {
                let case = format!("{family} {rows} {solver}: {:?}", fit.report.warnings);
                assert_eq!(fit.report.stop_reason, StopReason::Separation, "{case}");
                let message = warning(&fit, WarningKind::Separation).unwrap();
                assert!(message.contains(&format!("by {},", x.ncols())), "{case}");
            }
        }
        let penalised = on_both(&FitOptions::new(family).l2(1e-4), &x, &y);
        assert!(penalised.iter().all(|fit| fit.report.converged()));
    }
}

#[test]
fn separation_is_found_after_a_step_that_takes_its_rows_out_of_reach() {
    // Where positives are rare, the first step raises the flagged rows' logit by hundreds.
    let rows = 20_000;
    let (x, _) = generate(Synthetic::new(rows, 2));
    let y: Vec<f64> = (0..rows)
        .map(|row| f64::from(row % 1000 < 1 || row == 7))
        .collect();
    let flagged = with_column(
        &x,
        (0..rows)
            .map(|row| f64::from(row == 7 || row == 0))
            .collect(),
    );
    let options = FitOptions::new(Family::Logistic);
    let others = (0..rows)
        .map(|row| 1.0 - flagged[[row, 2]])
        .collect::<Vec<_>>();
    let limit = options
        .fit(&x, gradfit::Response::new(&y).with_weights(others))
        .unwrap();
    for fit in on_both(&options, &flagged, &y) {
        assert!(
            warning(&fit, WarningKind::Separation)
                .unwrap()
                .contains("by 3,")
        );
        assert_close(
            &parameters(&fit)[..3],
            &parameters(&limit),
            1e-3,
            "the others",
        );
    }
}

#[test]
fn a_far_outlier_on_its_own_side_is_no_separation() {
    let (mut x, mut y) = generate(Synthetic::new(200, 2));
    let options = FitOptions::new(Family::Logistic);
    let without = options
        .fit(x.slice(gradfit::ndarray::s![1.., ..]), &y[1..])
        .unwrap();
    y[0] = f64::from(without.model.coefficients()[[0, 0]] > 0.0);
    for outlier in [1e3, 1e6, 1e9] {
        x[[0, 0]] = outlier;
        for fit in on_both(&options, &x, &y) {
            assert!(
                fit.report.converged(),
                "{outlier}: {:?}",
                fit.report.warnings
            );
            assert_close(&parameters(&fit), &parameters(&without), 1e-4, "parameters");
        }
    }
}

#[test]
fn the_last_of_a_full_set_of_indicators_is_named_and_zero() {
    for family in crate::fitting::FAMILIES {
        let (mut x, y) = generate(Synthetic::new(240, 2).family(family));
        for level in 0..3 {
            x = with_column(
                &x,
                (0..240).map(|row| f64::from(row % 3 == level)).collect(),
            );
        }
        let reduced = FitOptions::new(family)
            .fit(x.slice(gradfit::ndarray::s![.., ..4]), &y)
            .unwrap();
        for solver in [Solver::Auto, Solver::Gd, Solver::Lbfgs] {
            for fit in on_both(&FitOptions::new(family).solver(solver), &x, &y) {
                let message = warning(&fit, WarningKind::RedundantColumn).unwrap();
                assert!(
                    message.starts_with("5 is a linear function of 3 and 4"),
                    "{message}"
                );
                assert!(fit.report.converged() && fit.model.coefficients().column(4).sum() == 0.0);
                assert_close(
                    &[fit.report.objective],
                    &[reduced.report.objective],
                    1e-9,
                    "objective",
                );
            }
        }
    }
}

#[test]
fn a_difference_of_large_columns_is_redundant_despite_its_rounding() {
    let (x, y) = generate(Synthetic::new(100, 2).family(Family::Linear));
    let start = x.column(0).mapv(|v| 1.7e9 + 1e5 * v / 3.0);
    let duration = x.column(1).mapv(|v| 10.0 + v / 3.0);
    let x = gradfit::ndarray::stack![Axis(1), start, &start + &duration, duration];
    for fit in on_both(&FitOptions::new(Family::Linear), &x, &y) {
        assert!(
            warning(&fit, WarningKind::RedundantColumn)
                .unwrap()
                .starts_with("3 is")
        );
    }
}

#[test]
fn counts_in_the_millions_do_not_overflow() {
    let (x, _) = generate(Synthetic::new(100, 2));
    let y = x
        .dot(&array![1.5, -0.5])
        .mapv(|eta| (16.0 + eta).exp())
        .to_vec();
    for solver in [Solver::Auto, Solver::Newton, Solver::Lbfgs] {
        for fit in on_both(&FitOptions::new(Family::Poisson).solver(solver), &x, &y) {
            assert!(
                fit.report.converged(),
                "{solver}: {:?}",
                fit.report.warnings
            );
            assert_close(&parameters(&fit), &[16.0, 1.5, -0.5], 1e-5, "parameters");
        }
    }
}

#[test]
fn a_lasso_copes_with_duplicates_and_more_columns_than_rows() {
    let (x, y) = generate(Synthetic::new(30, 80).family(Family::Linear));
    let options = FitOptions::new(Family::Linear).l1(0.02);
    let plain = options.fit(&x, &y).unwrap();
    let active = plain
        .model
        .coefficients()
        .iter()
        .position(|&w| w != 0.0)
        .unwrap();
    for fit in on_both(&options, &with_column(&x, x.column(active).to_owned()), &y) {
        assert!(fit.report.converged(), "{:?}", fit.report.warnings);
        assert!(
            fit.model
                .coefficients()
                .iter()
                .filter(|&&w| w != 0.0)
                .count()
                <= 30
        );
        assert_close(
            &[fit.report.objective],
            &[plain.report.objective],
            1e-9,
            "objective",
        );
    }
}

#[test]
fn a_multinomial_penalty_that_hardly_bends_a_column_still_converges() {
    let recipe = Synthetic::new(400, 5)
        .family(Family::Multinomial)
        .classes(4);
    let (x, y) = generate(recipe);
    let x = x * array![1e7, 1e5, 1e4, 1.0, 1e-2];
    for (solver, l1) in [
        (Solver::Auto, 1e-4),
        (Solver::Auto, 0.0),
        (Solver::Lbfgs, 0.0),
    ] {
        let options = FitOptions::new(Family::Multinomial)
            .solver(solver)
            .l1(l1)
            .l2(1e-5);
        let [cpu, gpu] = on_both(&options, &x, &y);
        assert!(
            cpu.report.converged() && gpu.report.converged(),
            "{solver} {l1}"
        );
        assert!(crate::fitting::error(&gpu, &cpu) < 2e-6, "{solver} {l1}");
    }
}

#[test]
fn the_smallest_shapes_fit() {
    let options = FitOptions::new(Family::Linear);
    for solver in [
        Solver::Auto,
        Solver::Newton,
        Solver::Lbfgs,
        Solver::Gd,
        Solver::Sgd,
    ] {
        for fit in on_both(&options.clone().solver(solver), &array![[3.0]], &vec![5.0]) {
            assert_close(&parameters(&fit), &[5.0, 0.0], 1e-4, "one row");
        }
    }
    for fit in on_both(&options, &array![[1.0, 7.0], [3.0, 2.0]], &vec![1.0, 5.0]) {
        assert_close(&parameters(&fit), &[-1.0, 2.0, 0.0], 1e-9, "two rows");
    }
}

#[test]
fn an_optimum_that_rounding_moves_is_not_claimed() {
    // Third differences are orthogonal to every quadratic, so the best coefficients are 1 and 0.
    let residual = |row: usize| [1.0, -3.0, 3.0, -1.0][row % 4] * (1 + row / 4 % 3) as f64;
    let y = Array1::from_shape_fn(120, |row| row as f64 + residual(row));
    let mut refused = 0;
    for exponent in (16..=44).step_by(4) {
        let bend = 0.5f64.powi(exponent);
        let x = Array2::from_shape_fn((120, 2), |(row, j)| {
            row as f64 + (j * row * row) as f64 * bend
        });
        let options = FitOptions::new(Family::Linear);
        let fit = options.fit(&x, y.view()).unwrap();
        let error = fit.model.coefficients()[[0, 1]].abs();
        assert!(
            error <= 1e-6 || !fit.report.converged(),
            "{exponent}: {error}"
        );
        assert!(exponent > 20 || fit.report.converged(), "{exponent}");
        refused += usize::from(!fit.report.converged());
    }
    assert!(refused > 0);
}
