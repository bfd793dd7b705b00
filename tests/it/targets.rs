//! A linear fit of several targets equals a fit of each.

use gradfit::{
    Dataset, Device, Family, Fit, FitOptions, Model, Response, Synthetic, Targets, WarningKind,
};
use ndarray::{Array2, array};

use crate::command::Sandbox;
use crate::fitting::{assert_close, devices, generate, numbers, parameters, warning};

fn linear() -> FitOptions {
    FitOptions::new(Family::Linear).tol(1e-9)
}

/// Three targets in very different units. The features give the last exactly.
fn problem(rows: usize, columns: usize) -> (Array2<f64>, Array2<f64>) {
    let (x, noisy) = generate(Synthetic::new(rows, columns).family(Family::Linear));
    let y = Array2::from_shape_fn((rows, 3), |(row, target)| match target {
        0 => noisy[row],
        1 => 1e6 + 1e3 * (x[[row, 0]] + noisy[(row + 1) % rows]),
        _ => 1e-4 * (1.0 + x.row(row).sum()),
    });
    (x, y)
}

#[track_caller]
fn assert_as_alone(
    options: &FitOptions,
    (x, y): &(Array2<f64>, Array2<f64>),
    device: Device,
) -> Fit {
    let weights = Vec::from_iter((0..x.nrows()).map(|row| (row % 4) as f64 / 2.0));
    let targets = Targets::new(y).with_weights(&weights);
    let fit = options
        .fit_targets(Dataset::new(x).on(device), targets)
        .unwrap();
    assert!(fit.report.converged());
    for (target, found) in parameters(&fit).chunks(1 + x.ncols()).enumerate() {
        let response = Response::from(y.column(target)).with_weights(&weights);
        let alone = options
            .fit(Dataset::new(x).on(Device::cpu()), response)
            .unwrap();
        assert_close(found, &parameters(&alone), 1e-5, "parameters");
        let standardized = [
            fit.report.standardized[[target, 1]],
            alone.report.standardized[[0, 1]],
        ];
        assert_close(&standardized[..1], &standardized[1..], 1e-6, "standardized");
        let gap = fit.report.targets[target].objective - alone.report.objective;
        assert!(gap.abs() <= 1e-8 * alone.report.objective + 1e-24, "{gap}");
    }
    fit
}

#[test]
fn smooth_fits_share_their_passes() {
    for options in [
        linear(),
        linear().l2(0.1).standardize(true),
        linear().intercept(false),
    ] {
        for device in devices() {
            let fit = assert_as_alone(&options, &problem(3000, 9), device);
            assert!(
                fit.report.iterations <= 3 && fit.report.passes < 6.5,
                "{:?}",
                fit.report
            );
        }
    }
    let wide = assert_as_alone(&linear().l2(0.1), &problem(40, 90), Device::cpu());
    assert_eq!(wide.report.iterations, 1);
}

#[test]
fn hard_fits_are_made_one_by_one() {
    assert_as_alone(&linear().l1(1e-5), &problem(300, 4), Device::cpu());
    let (mut x, y) = problem(300, 4);
    let near_twin = &x.column(0) + 1e-6 * &x.column(3);
    x.column_mut(3).assign(&near_twin);
    assert_as_alone(&linear().tol(1e-6), &(x, y), Device::cpu());
}

#[test]
fn odd_columns_and_cells_are_named() {
    let (mut x, mut y) = problem(300, 4);
    let twin = x.column(0).to_owned();
    x.column_mut(3).assign(&twin);
    y[[41, 2]] = -9999.0;
    let fit = linear().fit_targets(&x, &y).unwrap();
    assert_eq!(fit.model.coefficients().column(3), array![0.0, 0.0, 0.0]);
    assert!(
        warning(&fit, WarningKind::RedundantColumn)
            .unwrap()
            .starts_with("4 is")
    );
    assert!(
        warning(&fit, WarningKind::ExtremeValue)
            .unwrap()
            .starts_with("y3 is -9999.0 in row 42")
    );

    assert!(fit.model.score(&x, y.column(0)).is_err());
    assert!(
        FitOptions::new(Family::Poisson)
            .fit_targets(&x, &y)
            .is_err()
    );
    assert!(
        linear()
            .fit_targets(&x, Targets::new(&y).named(["a", "b", "a"]))
            .is_err()
    );
    assert!(
        linear()
            .fit_targets(&x, Array2::<f64>::zeros((300, 0)))
            .is_err()
    );
}

#[test]
fn a_holdout_is_that_of_the_first_target() {
    let ((x, y), options) = (problem(300, 4), linear().holdout(0.2));
    let (all, first) = (
        options.fit_targets(&x, &y).unwrap().report,
        options.fit(&x, y.column(0)).unwrap().report,
    );
    assert_eq!(
        (all.rows_used, all.rows_held_out, all.rows_dropped),
        (240, 60, 0)
    );
    let errors = [all.targets[0].holdout_metrics, first.holdout_metrics]
        .map(|own| [own.unwrap().rmse.unwrap()]);
    assert_close(&errors[0], &errors[1], 1e-9, "rmse");
}

#[test]
fn the_command_fits_predicts_and_scores() {
    let folder = Sandbox::new();
    folder.write(
        "in",
        "height,age,weight\n86,1,10.5\n92,2,13\n0,3,NA\n104,4,18\n",
    );
    let report = folder
        .run("fit in --target height,weight -o m --table t --json")
        .says("dropped 1")
        .json();
    assert!((report["coefficients"]["weight"]["age"].as_f64().unwrap() - 2.5).abs() < 1e-12);
    assert!(folder.read("t").starts_with("target,term,"));
    folder
        .run("fit in --target height,weight")
        .exits(0)
        .prints("regression of 2 targets");

    folder.copy("tests/fixtures/model-v2-targets.json");
    let saved = folder.read("model-v2-targets.json");
    assert_eq!(Model::from_json(&saved).unwrap().to_json(), saved);
    assert!(Model::from_json(&saved.replace("\"weight\"", "\"height\"")).is_err());
    folder
        .write("x", "age\n1\n2\n4\n")
        .write("y", "weight,height\n10.5,86\n13,92\n18,104\n");
    folder
        .run("fit x --target-file y --all-targets -o turned")
        .exits(0);
    for model in ["m", "turned", "model-v2-targets.json"] {
        let predicted = folder.run(&format!("predict {model} in --json")).json();
        assert_close(
            &numbers(&predicted["columns"]["prediction_weight"]),
            &[10.5, 13.0, 15.5, 18.0],
            1e-12,
            model,
        );
        for rows in ["in", "x --target-file y"] {
            let scored = folder.run(&format!("score {model} {rows} --json")).json();
            assert!(
                scored["targets"]["height"]["metrics"]["rmse"]
                    .as_f64()
                    .unwrap()
                    < 1e-9
            );
        }
    }
    for command in [
        "cv in",
        "rates in",
        "compare in",
        "fit in --family poisson",
        "fit in --plot-data p.svg",
    ] {
        folder
            .run(&format!("{command} --target height,weight"))
            .exits(2);
    }
}

#[test]
fn synthetic_targets_follow_their_true_coefficients() {
    let folder = Sandbox::new();
    let truth = folder
        .run("synth --rows 20k --cols 6 --targets 2 --informative 2 -o d.csv --json")
        .json();
    let fitted = folder.run("fit d.csv --target y1,y2 --json").json();
    for (target, name) in ["y1", "y2"].into_iter().enumerate() {
        let wanted = numbers(&truth["coefficients"][target]);
        assert_eq!(wanted.iter().filter(|&&value| value != 0.0).count(), 2);
        for (found, wanted) in fitted["coefficients"][name]
            .as_object()
            .unwrap()
            .values()
            .zip(wanted)
        {
            assert!(
                (found.as_f64().unwrap() - wanted).abs() < 0.05,
                "{found} {wanted}"
            );
        }
    }
    let timed = folder
        .run("compare --targets 3 --rows 500 --cols 4 --repeats 1 --json")
        .json();
    assert_eq!(timed["verdicts"][0]["workload"], "targets");
    assert!(timed["runs"][1]["error"].as_f64().unwrap() < 1e-6);
}

#[test]
fn embeddings_have_length_1_and_classes_that_overlap() {
    let recipe = Synthetic::new(2000, 32)
        .family(Family::Multinomial)
        .classes(10)
        .embedding(true);
    let (x, y) = generate(recipe.correlation(0.9));
    assert!(x.outer_iter().all(|row| (row.dot(&row) - 1.0).abs() < 1e-5));
    let fit = FitOptions::new(Family::Multinomial)
        .l2(1e-5)
        .fit(&x, &y)
        .unwrap();
    assert_eq!(fit.model.classes().unwrap().len(), 10);
    let accuracy = fit.report.metrics.unwrap().accuracy.unwrap();
    assert!((0.7..0.995).contains(&accuracy), "{accuracy}");
}

#[test]
fn a_gpu_fits_many_targets_with_no_help_from_the_host() {
    let (x, few) = problem(400, 6);
    let y = Array2::from_shape_fn((400, 70), |(row, k)| few[[(row + k / 3) % 400, k % 3]]);
    let fit = |options: FitOptions, device| {
        let targets =
            Targets::new(&y).with_weights(Vec::from_iter((0..400).map(|row| f64::from(row % 3))));
        options
            .metrics(false)
            .fit_targets(Dataset::new(&x).on(device), targets)
            .unwrap()
    };
    let ridge = || FitOptions::new(Family::Linear).l2(0.01);
    let [own, verified] = [false, true].map(|verify| fit(ridge().verify(verify), Device::gpu()));
    let best = fit(ridge(), Device::cpu()).report.standardized;
    let gap = |fit: &Fit| {
        let rows = fit.report.standardized.outer_iter().zip(best.outer_iter());
        let gaps = rows.map(|(found, best)| (&found - &best).abs().sum() / best.abs().sum());
        gaps.fold(0.0, f64::max)
    };
    assert!((1e-10..1e-4).contains(&gap(&own)), "{}", gap(&own));
    assert!(gap(&verified) < 1e-9, "{}", gap(&verified));
    assert!(own.report.work.host_reads + 1.0 <= verified.report.work.host_reads);
    assert!(warning(&verified, WarningKind::DeviceMismatch).is_none());
}
