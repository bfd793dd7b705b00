//! Fits of sparse rows and factors, against those of the same numbers held densely.

use gradfit::internal::data::{Factor, Parts};
use gradfit::{
    Covariance, CrossValidation, Dataset, Device, Family, Features, Fit, FitOptions, Model,
    Response, Solver, SparseRows, StopReason, Targets, WarningKind,
};
use ndarray::{Array2, Axis, s};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::cases::{Case, Layout, Recipe, assert_close, normal, recipe};
use crate::fitting::{FAMILIES, error, warning};
use crate::stored::{compressed, expanded};

fn on_cpu<'a>(features: impl Into<Features<'a>>) -> Dataset<'a> {
    Dataset::new(features).on(Device::cpu())
}

/// The fit of `features` as they are stored, and that of all their cells.
fn both(options: &FitOptions, features: &Features<'_>, response: &Response<'_>) -> [Fit; 2] {
    assert!(features.parts().is_some());
    [features.clone(), expanded(features).into()]
        .map(|features| options.fit(on_cpu(features), response).unwrap())
}

#[track_caller]
fn assert_alike([stored, dense]: &[Fit; 2], tolerance: f64) {
    assert_eq!(stored.report.stop_reason, dense.report.stop_reason);
    assert!(
        error(stored, dense) <= tolerance,
        "{}",
        error(stored, dense)
    );
    let messages =
        |fit: &Fit| Vec::from_iter(fit.report.warnings.iter().map(|w| w.message.clone()));
    // Under a penalty, sparse rows are not warned of their empty and rare columns.
    if stored.report.l1 + stored.report.l2 == 0.0 {
        assert_eq!(messages(stored), messages(dense));
    }
}

fn case(shape: (usize, usize), family: Family, layout: Layout, seed: u64) -> Case {
    let weighted = seed.is_multiple_of(2) && family != Family::Multinomial;
    Case::new(Recipe {
        layout,
        seed,
        weighted,
        classes: 3,
        ..recipe(shape, family)
    })
}

fn layouts() -> impl Strategy<Value = Layout> {
    select(&[Layout::Sparse, Layout::Binary, Layout::Mixed])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn storage_changes_no_fit(
        (family, layout, seed) in (select(&FAMILIES), layouts(), any::<u64>()),
        (l1, l2) in select(&[(0.0, 0.0), (0.0, 0.01), (0.003, 0.0), (0.003, 0.01)]),
        solver in select(&[Solver::Auto, Solver::Newton, Solver::Lbfgs]),
        (intercept, standardize) in any::<(bool, bool)>(),
    ) {
        let case = case((700, 50), family, layout, seed);
        let l1 = if solver == Solver::Lbfgs { 0.0 } else { l1 };
        let options = FitOptions::new(family).l1(l1).l2(l2).solver(solver).tol(1e-8);
        let fits = both(&options.intercept(intercept).standardize(standardize), &case.features, &case.response);
        assert_alike(&fits, 1e-7);
        let [stored, dense] = fits.map(|fit| fit.report.objective);
        assert!((stored - dense).abs() <= 1e-10);
    }

    #[test]
    fn storage_changes_no_descent(
        (family, layout, seed) in (select(&FAMILIES), layouts(), any::<u64>()),
        (solver, l2) in (select(&[Solver::Gd, Solver::Sgd]), select(&[0.0, 0.01])),
    ) {
        let case = case((300, 50), family, layout, seed);
        let options = FitOptions::new(family).l2(l2).solver(solver).learning_rate(0.01);
        let options = if solver == Solver::Sgd { options.batch_size(20) } else { options };
        let fits = both(&options.max_iter(3), &case.features, &case.response);
        assert!(error(&fits[0], &fits[1]) <= 1e-10);
    }
}

#[test]
fn more_columns_than_rows_fit_alike() {
    for (family, l1, l2) in [
        (Family::Linear, 0.0, 0.05),
        (Family::Linear, 0.05, 0.0),
        (Family::Logistic, 0.0, 0.01),
        (Family::Multinomial, 0.0, 0.01),
    ] {
        let case = case((80, 700), family, Layout::Mixed, 4);
        let options = FitOptions::new(family).l1(l1).l2(l2).tol(1e-8);
        let fits = both(&options, &case.features, &case.response);
        assert!(fits[0].report.converged());
        assert_alike(&fits, 1e-7);
    }
}

#[test]
fn standard_errors_folds_holdouts_and_several_targets_come_out_alike() {
    let case = case((600, 50), Family::Poisson, Layout::Mixed, 2);
    for covariance in [Covariance::Classical, Covariance::Robust] {
        let options = FitOptions::new(Family::Poisson)
            .std_errors(covariance)
            .holdout(0.2);
        let [stored, dense] = both(&options, &case.features, &case.response).map(|fit| {
            let errors = fit
                .report
                .inference
                .unwrap()
                .estimates
                .map(|own| own.unwrap().std_error);
            (
                errors,
                fit.report.holdout_metrics.unwrap().deviance.unwrap(),
            )
        });
        assert_close(&stored.0, &dense.0, 1e-6);
        assert!((stored.1 - dense.1).abs() < 1e-7);
    }
    let stores = [case.features.clone(), expanded(&case.features).into()];
    let search = CrossValidation::new(FitOptions::new(Family::Poisson)).l1_ratio(0.5);
    let search = search.folds(3).path_length(4);
    let [stored, dense] = (stores.clone()).map(|x| search.fit(on_cpu(x), &case.response).unwrap());
    assert!(error(&stored.fit, &dense.fit) < 1e-5);

    let weights = Vec::from_iter((0..600).map(|row| case.response.weight(row)));
    let targets = || Targets::new(normal((600, 3), 9)).with_weights(&weights);
    let options = FitOptions::new(Family::Linear).l2(0.1);
    let [stored, dense] = stores.map(|x| options.fit_targets(on_cpu(x), targets()).unwrap());
    assert!(error(&stored, &dense) < 1e-9);
}

#[test]
fn a_nearly_full_column_far_from_zero_keeps_its_digits() {
    let case = case((500, 50), Family::Linear, Layout::Sparse, 1);
    for zeros in [0, 1] {
        let mut x = expanded(&case.features);
        x.column_mut(7)
            .assign(&(&normal((500, 1), 3).column(0) + 1.7e9));
        x.slice_mut(s![..zeros, 7]).fill(0.0);
        let options = FitOptions::new(Family::Linear).std_errors(Covariance::Classical);
        let fits = both(&options, &compressed::<u32, f64>(&x).into(), &case.response);
        assert_alike(&fits, 1e-9);
    }
}

#[test]
fn a_far_cell_is_found_among_the_stored_ones() {
    let case = case((500, 50), Family::Logistic, Layout::Sparse, 1);
    let mut x = expanded(&case.features);
    x[[17, 3]] = -9_999_999_999.0;
    let options = FitOptions::new(Family::Logistic);
    let fits = both(&options, &compressed::<u32, f64>(&x).into(), &case.response);
    assert!(warning(&fits[0], WarningKind::ExtremeValue).is_some());
    assert_alike(&fits, 1e-6);
}

/// Towns in regions, with an indicator for every one of both.
fn nested(rows: usize, towns: usize) -> Features<'static> {
    let town = Vec::from_iter((0..rows).map(|row| (row * row % 7919 + row) as u32 % towns as u32));
    let region = Vec::from_iter(town.iter().map(|town| town % 5));
    let parts = Parts::new(rows, 5 + towns).with_factor(Factor::new(0..5, region));
    Features::from_source(parts.with_factor(Factor::new(5..5 + towns, town)))
}

#[test]
fn nested_factors_lose_their_redundant_levels() {
    for (rows, towns) in [(400, 40), (6000, 200)] {
        let (x, y) = (
            nested(rows, towns),
            normal((rows, 1), 1).remove_axis(Axis(1)),
        );
        let fit = FitOptions::new(Family::Linear)
            .fit(on_cpu(x.clone()), y.view())
            .unwrap();
        assert!(fit.report.converged());
        let zeros = fit
            .model
            .coefficients()
            .into_iter()
            .enumerate()
            .filter(|own| *own.1 == 0.0);
        let last = Vec::from_iter([4].into_iter().chain(towns..towns + 5));
        assert_eq!(Vec::from_iter(zeros.map(|own| own.0)), last);
        // Each town's prediction is its mean.
        let (mut sums, predicted) = (vec![0.0; 5 + towns], fit.model.predict(x.clone()).unwrap());
        x.each_row(0..rows, |row, entries| {
            sums[entries[1].0] += y[row] - predicted[[row, 0]]
        });
        assert!(sums.iter().all(|sum| sum.abs() < 1e-8));
    }
}

/// The rows are too many to expand, so the factor comes from their Gram matrix.
#[test]
fn nearly_dependent_columns_are_told_apart_as_a_qr_tells_them() {
    let (rows, noise) = (9000, normal((9000, 3), 2));
    let mut x = expanded(&nested(rows, 150));
    let year = noise.column(0).mapv(|own| 2000.0 + (5.0 * own).round());
    (1..4).for_each(|power| x.column_mut(power).assign(&year.powi(power as i32)));
    let counts = noise
        .column(1)
        .mapv(|own| (own + 1.0).exp().floor())
        .to_vec();
    let clusters = Vec::from_iter((0..rows as u64).map(|row| row % 200));
    let response = Response::new(counts).with_clusters("c", clusters);
    let options = FitOptions::new(Family::Poisson).std_errors(Covariance::Cluster);
    let fits = both(&options, &compressed::<u32, f64>(&x).into(), &response);
    assert!(fits[0].report.converged());
    assert_alike(&fits, 1e-6);
    let [stored, dense] = fits.map(|fit| {
        (fit.report.inference.unwrap().estimates).map(|own| own.map_or(0.0, |own| own.std_error))
    });
    crate::fitting::assert_close(
        &stored.row(0).to_vec(),
        &dense.row(0).to_vec(),
        1e-5,
        "errors",
    );
}

#[test]
fn a_wide_model_is_saved_without_its_names_and_zeros() {
    let x = SparseRows::new(200_000, &[0, 1, 2, 3], &[7, 199_999, 7], &[1.0, 2.0, 3.0]).unwrap();
    let options = FitOptions::new(Family::Linear).l2(0.1);
    let model = options.fit(on_cpu(&x), vec![1.0, 0.0, 3.0]).unwrap().model;
    assert!(model.to_json().len() < 1000);
    assert!(Model::from_json(&model.to_json()).unwrap() == model);

    let text = include_str!("../fixtures/model-v2-compact.json");
    let saved = Model::from_json(text).unwrap();
    assert_eq!(saved.to_json(), text);
    assert_eq!(
        saved.predict(&x).unwrap().column(0).to_vec(),
        [2.5, -5.5, 6.5]
    );
    for (from, to) in [
        ("199999", "200000"),
        ("200000", "9000000000"),
        ("    7,\n", ""),
    ] {
        assert!(Model::from_json(&text.replace(from, to)).is_err(), "{to}");
    }
}

#[test]
fn a_level_without_events_is_separated() {
    let x = nested(400, 40);
    let mut y = vec![0.0; 400];
    x.each_row(0..400, |row, entries| {
        y[row] = f64::from(entries[1].0 != 9) * (1 + row % 3) as f64
    });
    let fit = FitOptions::new(Family::Poisson).fit(on_cpu(x), y).unwrap();
    assert_eq!(fit.report.stop_reason, StopReason::Separation);
}

/// Too many columns are active for a Hessian, and some are twins, so the optimum is not unique.
#[test]
fn a_lasso_with_twin_columns_meets_its_optimality_conditions() {
    let (rows, columns, l1) = (4000, 1500, 2e-5);
    let word = |at: usize| ((at * 2_654_435_761) >> 7) % (columns - 10);
    let mut cells = Vec::from_iter((0..4 * rows).map(|at| (at / 4, word(at))));
    cells.extend(
        cells
            .clone()
            .iter()
            .filter(|own| own.1 < 10)
            .map(|own| (own.0, own.1 + 1490)),
    );
    let (at_rows, at_columns): (Vec<_>, Vec<_>) = cells.iter().copied().unzip();
    let ones = vec![1.0; cells.len()];
    let x = SparseRows::from_triplets((rows, columns), &at_rows, &at_columns, &ones).unwrap();
    let y = normal((rows, 1), 5).remove_axis(Axis(1));
    let fit = FitOptions::new(Family::Linear)
        .l1(l1)
        .fit(on_cpu(&x), y.view())
        .unwrap();
    assert!(fit.report.converged());
    let (misfit, mut slopes) = (
        &y - &fit.model.predict(&x).unwrap().column(0),
        vec![0.0; columns],
    );
    (cells.iter()).for_each(|&(row, j)| slopes[j] += misfit[row] / rows as f64 / l1);
    let coefficients = fit.model.coefficients();
    assert!(coefficients.iter().filter(|&&own| own != 0.0).count() > 1100);
    for (slope, &own) in slopes.iter().zip(coefficients) {
        let excess = if own == 0.0 {
            slope.abs() - 1.0
        } else {
            (slope - own.signum()).abs()
        };
        assert!(excess < 1e-5, "{excess}");
    }
}

#[test]
fn indices_may_be_unsorted_and_repeated_but_not_out_of_range() {
    let cells = |x: SparseRows<'_>| expanded(&x.into());
    let wanted = Array2::from_shape_vec((2, 3), vec![2.0, 0.0, 5.0, 0.0, 8.0, 0.0]).unwrap();
    let values = [1.0, 2.0, 4.0, 8.0];
    assert_eq!(
        cells(SparseRows::new(3, &[0, 3, 4], &[2, 0, 2, 1], &values).unwrap()),
        wanted
    );
    let triplets = SparseRows::from_triplets((2, 3), &[0, 0, 0, 1], &[2, 0, 2, 1], &values);
    assert_eq!(cells(triplets.unwrap()), wanted);
    let by_columns =
        SparseRows::from_columns(2, &[0, 1, 2, 4], &[0, 1, 0, 0], &[2.0, 8.0, 1.0, 4.0]);
    assert_eq!(cells(by_columns.unwrap()), wanted);
    for (starts, indices, fault) in [
        (
            &[0, 3, 4][..],
            [2, 0, 3, 1],
            "column index 3, which is out of range",
        ),
        (
            &[0, 3, 4],
            [2, 0, -1, 1],
            "column index -1, which is out of range",
        ),
        (&[0, 3, 2], [0, 1, 2, 1], "starts that fall"),
        (&[0, 3, 5], [0, 1, 2, 1], "beyond its 4 values"),
        (&[], [0, 1, 2, 1], "no row starts"),
    ] {
        let error = SparseRows::new(3, starts, &indices, &values).unwrap_err();
        assert!(error.to_string().contains(fault), "{error}");
    }
}
