//! Each replicate is the fit of the rows that it draws, on every backend.

use gradfit::internal::backend::Draws;
use gradfit::{
    Bootstrap, Covariance, Dataset, Device, Family, Fit, FitOptions, Mark, Response, StopReason,
    Synthetic, WarningKind,
};
use ndarray::Array2;

use crate::cluster::response;
use crate::covariances::{cycle, exactly, in_parts, inference, marks, std_errors};
use crate::fitting::{FAMILIES, assert_close, generate, parameters, warning};
use crate::verdicts::with_levels;

const SEED: u64 = 5;

fn bootstrap(fit: &Fit) -> &Bootstrap {
    inference(fit).bootstrap.as_ref().unwrap()
}

fn options(family: Family, replicates: usize) -> FitOptions {
    FitOptions::new(family).seed(SEED).bootstrap(replicates)
}

fn shares(response: &Response<'_>, replicate: usize) -> Vec<f64> {
    let (draws, salt) = (Draws::new(response, 0), Draws::salt(SEED, replicate));
    Vec::from_iter((0..response.target().len()).map(|row| draws.share(row, salt)))
}

/// An ordinary fit, with the replicate's weights.
fn refit(family: Family, x: &Array2<f64>, response: &Response<'_>, replicate: usize) -> Fit {
    let shares = shares(response, replicate).into_iter().enumerate();
    let weights = Vec::from_iter(shares.map(|(row, share)| share * response.weight(row)));
    let drawn = Response::new(response.target()).with_weights(weights);
    FitOptions::new(family).tol(1e-11).fit(x, drawn).unwrap()
}

/// Within a thousandth of each standard error.
#[track_caller]
fn assert_replicate(fit: &Fit, replicate: usize, wanted: &[f64]) {
    let found = bootstrap(fit).values.row(replicate);
    for ((found, wanted), estimate) in found.iter().zip(wanted).zip(&inference(fit).estimates) {
        if let (Some(found), Some(estimate)) = (found, estimate) {
            let gap = (found - wanted).abs() / estimate.std_error;
            assert!(gap < 1e-3, "replicate {replicate}: {found}, not {wanted}");
        }
    }
}

#[test]
fn draws_have_the_moments_of_a_poisson_number() {
    let rows = 40_000;
    for count in [1.0, 3.0, 5.0, 7.5, 1000.0] {
        let response = Response::new(vec![0.0; rows]).with_weights(vec![count; rows]);
        let scores = |replicate| {
            let shares = shares(&response, replicate).into_iter();
            Vec::from_iter(shares.map(|share| (share - 1.0) * f64::sqrt(count)))
        };
        let (first, second) = (scores(0), scores(1));
        let mean = |term: &dyn Fn(usize) -> f64| (1..rows).map(term).sum::<f64>() / rows as f64;
        let moments = [
            (mean(&|row| first[row]), 0.0, 1.0),
            (mean(&|row| first[row].powi(2)), 1.0, 1.8),
            (mean(&|row| first[row].powi(3)), count.powf(-0.5), 6.4),
            (mean(&|row| first[row] * second[row]), 0.0, 1.0),
            (mean(&|row| first[row] * first[row - 1]), 0.0, 1.0),
        ];
        for (found, wanted, spread) in moments {
            let allowed = 4.0 * spread / (rows as f64).sqrt();
            assert!(
                (found - wanted).abs() < allowed,
                "{count}: {found}, not {wanted}"
            );
        }
    }
}

#[test]
fn replicates_are_the_fits_of_their_draws_on_every_backend() {
    let rows = 900;
    let counts = Vec::from_iter((0..rows).map(|row| [0.0, 1.0, 3.0, 40.0, 6.0][row % 5]));
    for (turn, family) in FAMILIES.into_iter().enumerate() {
        let (x, y) = generate(Synthetic::new(rows, 3).family(family));
        let of_rows = |range: std::ops::Range<usize>| {
            let plain = response(family, &y[range.clone()]);
            match turn % 3 {
                0 => plain,
                1 => plain.with_weights(counts[range].to_vec()),
                _ => plain.with_clusters("g", cycle(rows, 70)[range].to_vec()),
            }
        };
        let (options, all) = (options(family, 12), of_rows(0..rows));
        let on_gpu = options.clone().verify(false);
        let fits = [
            options
                .fit(Dataset::new(&x).on(Device::cpu()), &all)
                .unwrap(),
            on_gpu
                .fit(Dataset::new(&x).on(Device::gpu()), &all)
                .unwrap(),
            in_parts(
                (&options, family),
                &x,
                &[0, 0, 77, rows],
                &Device::gpu(),
                of_rows,
            ),
        ];
        for replicate in 0..12 {
            let wanted = parameters(&refit(family, &x, &all, replicate));
            fits.iter()
                .for_each(|fit| assert_replicate(fit, replicate, &wanted));
        }
        for fit in &fits {
            assert_eq!(
                (bootstrap(fit).finished_on_cpu, bootstrap(fit).failed),
                (0, 0),
                "{family}"
            );
        }
    }
}

#[test]
fn many_replicates_of_wide_rows_share_a_few_reads() {
    let (x, y) = generate(Synthetic::new(4000, 64).family(Family::Linear));
    for (device, verify) in [(Device::cpu(), true), (Device::gpu(), false)] {
        let data = Dataset::new(&x).on(device);
        let fit = options(Family::Linear, 48)
            .verify(verify)
            .fit(data, &y)
            .unwrap();
        assert!(fit.report.passes < 24.0, "{}", fit.report.passes);
        assert_eq!(bootstrap(&fit).finished_on_cpu, 0);
        for replicate in [0, 47] {
            let wanted = refit(Family::Linear, &x, &Response::new(&y), replicate);
            assert_replicate(&fit, replicate, &parameters(&wanted));
        }
    }
}

#[test]
fn the_spread_of_the_replicates_is_the_sandwich() {
    let (x, y) = generate(Synthetic::new(500, 2).family(Family::Poisson));
    let fit = options(Family::Poisson, 999).fit(&x, &y).unwrap();
    let sandwich = exactly(Family::Poisson, Covariance::Hc0)
        .fit(&x, &y)
        .unwrap();
    assert_close(&std_errors(&fit), &std_errors(&sandwich), 0.08, "errors");
    let mut slopes = Vec::from_iter(bootstrap(&fit).values.column(1).iter().flatten().copied());
    slopes.sort_by(f64::total_cmp);
    let interval = inference(&fit).estimates[[0, 1]].unwrap().interval;
    assert_close(&interval, &[slopes[24], slopes[974]], 1e-9, "percentiles");
}

#[test]
fn a_replicate_that_separates_or_lacks_a_level_costs_only_that_level() {
    let (x, mut y) = with_levels(Family::Poisson, &[|row| row < 3]);
    y[..3].copy_from_slice(&[2.0, 0.0, 1.0]);
    let (all, fit) = (
        Response::new(&y),
        options(Family::Poisson, 80).fit(&x, &y).unwrap(),
    );
    let (mut separated, mut incomplete) = (0, 0);
    for replicate in 0..80 {
        let drawn = shares(&all, replicate);
        let has_events = drawn[0] + drawn[2] > 0.0;
        separated += usize::from(!has_events && drawn[1] > 0.0);
        incomplete += usize::from(!has_events && drawn[1] == 0.0);
        let values = bootstrap(&fit).values.row(replicate).map(Option::is_some);
        assert_eq!(values.to_vec(), [true, true, has_events]);
        let wanted = refit(Family::Poisson, &x, &all, replicate);
        assert!(!has_events || wanted.report.stop_reason == StopReason::Converged);
        assert_replicate(&fit, replicate, &parameters(&wanted));
    }
    let counts = bootstrap(&fit);
    assert!(separated > 0 && incomplete > 0);
    assert_eq!(
        (counts.separated, counts.incomplete, counts.failed),
        (separated, incomplete, 0)
    );
    assert_eq!(marks(&fit)[2], [Mark::FewEvents, Mark::FewReplicates]);
    assert!(
        warning(&fit, WarningKind::ThinSupport)
            .unwrap()
            .contains("separated")
    );
}
