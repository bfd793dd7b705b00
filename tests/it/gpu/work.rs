//! What a fit on a GPU asks of the host. Counts are the same on every card.

use gradfit::internal::backend::gpu::Gpu;
use gradfit::{CrossValidation, Dataset, Device, Family, FitOptions, Response, Solver, Synthetic};
use ndarray::s;

use crate::fitting::{FAMILIES, error, generate, parameters};

/// A device that has compiled nothing yet.
fn fresh() -> Device {
    Device::gpu().pinned(Gpu::open_unshared().unwrap())
}

#[test]
fn a_tall_fit_reads_the_host_twice_and_a_refit_not_at_all() {
    let (rows, columns) = (300_000, 16);
    let (x, y) = Synthetic::new(rows, columns)
        .correlation(0.9)
        .blocks()
        .unwrap()
        .read(0..rows);
    let (data, options) = (
        Dataset::new(&x).on(fresh()),
        FitOptions::new(Family::Logistic),
    );
    let fit = options.fit(&data, &y).unwrap();
    let (work, seconds) = (fit.report.work, fit.report.seconds);
    assert!(
        (2.0..=2.5).contains(&work.host_reads) && work.device_reads >= 3.0,
        "{work:?}"
    );
    assert!(
        (3..=10).contains(&work.round_trips) && work.dispatches >= work.round_trips,
        "{work:?}"
    );
    assert!(work.pipelines > 0 && work.late_pipelines == 0, "{work:?}");
    assert_eq!(work.uploaded_bytes as usize, 4 * rows * (columns + 1));
    assert!(seconds.waiting > 0.0 && seconds.waiting < seconds.total);

    let work = options
        .verify(false)
        .metrics(false)
        .fit(&data, &y)
        .unwrap()
        .report
        .work;
    assert_eq!(
        (
            work.host_reads,
            work.pipelines,
            work.uploaded_bytes as usize
        ),
        (0.0, 0, 4 * rows)
    );
}

#[test]
fn metrics_from_the_verifying_pass_are_those_of_the_model() {
    for family in FAMILIES {
        let (x, y) = generate(
            Synthetic::new(40_000, 3)
                .family(family)
                .classes(3)
                .messy(true),
        );
        let weights: Vec<f64> = (0..y.len()).map(|row| (row % 3) as f64).collect();
        let (response, options) = (
            Response::new(&y).with_weights(weights),
            FitOptions::new(family).l2(1e-4),
        );
        let fit = |options: &FitOptions| {
            options
                .fit(Dataset::new(&x).on(Device::gpu()), &response)
                .unwrap()
        };
        let (scored, plain) = (fit(&options), fit(&options.clone().metrics(false)));
        assert_eq!(scored.report.work.host_reads, plain.report.work.host_reads);
        let (found, wanted) = (
            scored.report.metrics.unwrap(),
            scored.model.score(&x, &response).unwrap(),
        );
        for (found, wanted) in [
            (found.deviance, wanted.deviance),
            (found.mae, wanted.mae),
            (found.auc, wanted.auc),
        ] {
            assert!(
                (found.unwrap_or(1.0) / wanted.unwrap_or(1.0) - 1.0).abs() < 1e-11,
                "{family}"
            );
        }
    }
}

#[test]
fn every_solver_and_cross_validation_foresee_their_kernels() {
    let (x, y) = generate(Synthetic::new(3000, 5));
    let options = FitOptions::new(Family::Logistic).max_iter(3);
    for solver in [Solver::Newton, Solver::Lbfgs, Solver::Gd, Solver::Sgd] {
        let fit = options
            .clone()
            .solver(solver)
            .fit(Dataset::new(&x).on(fresh()), &y)
            .unwrap();
        assert_eq!(fit.report.work.late_pipelines, 0, "{solver}");
    }
    for family in [Family::Logistic, Family::Linear] {
        let search = CrossValidation::new(FitOptions::new(family)).path_length(3);
        let chosen = search.fit(Dataset::new(&x).on(fresh()), &y).unwrap();
        assert_eq!(chosen.fit.report.work.late_pipelines, 0, "{family}");
    }
}

#[test]
fn a_sample_that_misleads_costs_another_upload_and_a_weighted_refit_keeps_its_bits() {
    let (mut x, y) = generate(Synthetic::new(20_000, 4));
    // The sample's first rows are far from all the others, and those have nearly all the weight.
    x.slice_mut(s![..64, 1]).fill(1e7);
    let weight = |row: usize| {
        if row < 64 {
            1e-16
        } else {
            f64::from(!(row / 64).is_multiple_of(4))
        }
    };
    let response = Response::new(&y).with_weights(Vec::from_iter((0..y.len()).map(weight)));
    let (data, options) = (
        Dataset::new(&x).on(Device::gpu()),
        FitOptions::new(Family::Logistic).verify(false),
    );
    let [first, second] = [(); 2].map(|()| options.fit(&data, &response).unwrap());
    assert!(first.report.work.uploaded_bytes > 2 * 4 * x.len() as u64);
    assert_eq!(parameters(&first), parameters(&second));
    let optimum = options
        .fit(Dataset::new(&x).on(Device::cpu()), &response)
        .unwrap();
    assert!(error(&first, &optimum) < 1e-5);
}

#[test]
fn the_area_under_the_roc_counts_every_pair_with_ties_and_weights() {
    let (mut x, y) = generate(Synthetic::new(70_000, 1));
    x.mapv_inplace(|x| (8.0 * x).round());
    let weights: Vec<f64> = (0..y.len()).map(|row| (row % 4) as f64).collect();
    let response = Response::new(&y).with_weights(&weights);
    let fit = FitOptions::new(Family::Logistic)
        .fit(Dataset::new(&x).on(Device::gpu()), response)
        .unwrap();
    let (sign, mut totals) = (fit.model.coefficients()[[0, 0]].signum(), [[0.0; 200]; 2]);
    for row in 0..y.len() {
        totals[y[row] as usize][(sign * x[[row, 0]] + 100.0) as usize] += weights[row];
    }
    let beaten = |level: usize| totals[0][..level].iter().sum::<f64>() + 0.5 * totals[0][level];
    let ranked: f64 = (0..200).map(|level| totals[1][level] * beaten(level)).sum();
    let wanted = ranked
        / totals
            .iter()
            .map(|class| class.iter().sum::<f64>())
            .product::<f64>();
    assert!((fit.report.metrics.unwrap().auc.unwrap() - wanted).abs() < 1e-12);
}
