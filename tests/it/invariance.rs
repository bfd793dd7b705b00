//! Changes to a table that must not change a fit.

use gradfit::internal::data::Shuffle;
use gradfit::ndarray::{Array1, Array2, Axis};
use gradfit::{Dataset, Device, FitOptions, Response, Synthetic};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::fitting::{FAMILIES, devices, generate};

const ROWS: usize = 250;

fn predictions(
    options: &FitOptions,
    device: &Device,
    x: &Array2<f64>,
    y: Response<'_>,
) -> Array2<f64> {
    let fit = options.fit(Dataset::new(x).on(device.clone()), y).unwrap();
    assert!(fit.report.converged(), "{:?}", fit.report.warnings);
    fit.model.predict(x).unwrap()
}

fn gap(a: Array2<f64>, b: Array2<f64>) -> f64 {
    (a - b).abs().fold(0.0, |top, &gap| gap.max(top))
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn order_units_and_origins_do_not_change_predictions(
        family in prop::sample::select(&FAMILIES[..]),
        device in prop::sample::select(devices().to_vec()),
        seed: u64,
        changes in prop::collection::vec((-12.0..12.0f64, -1e6..1e6f64, any::<bool>()), 1..6),
    ) {
        let (x, y) = generate(Synthetic::new(ROWS, changes.len()).family(family).seed(seed));
        let rows = Shuffle::new(ROWS, seed, 0).slice(0..ROWS);
        let columns = Shuffle::new(x.ncols(), seed, 1).slice(0..x.ncols());
        let unit = |&(power, _, flip): &(f64, f64, bool)| 10f64.powf(power) * if flip { -1.0 } else { 1.0 };
        let units: Array1<f64> = changes.iter().map(unit).collect();
        let origins: Array1<f64> = changes.iter().map(|change| change.1).collect();
        let changed = ((&x + origins) * units).select(Axis(0), &rows).select(Axis(1), &columns);
        let reordered: Vec<f64> = rows.iter().map(|&row| y[row]).collect();

        let options = FitOptions::new(family);
        let before = predictions(&options, &device, &x, y.into()).select(Axis(0), &rows);
        prop_assert!(gap(before, predictions(&options, &device, &changed, reordered.into())) < 1e-6);
    }

    #[test]
    fn a_weight_is_a_repeated_row(
        family in prop::sample::select(&FAMILIES[..]),
        device in prop::sample::select(devices().to_vec()),
        seed: u64,
        counts in prop::collection::vec(0..4usize, ROWS),
    ) {
        let (x, y) = generate(Synthetic::new(ROWS, 3).family(family).seed(seed));
        let rows: Vec<usize> = (0..ROWS).flat_map(|row| vec![row; counts[row]]).collect();
        let repeated: Vec<f64> = rows.iter().map(|&row| y[row]).collect();
        let weighted = Response::new(y).with_weights(counts.iter().map(|&c| c as f64).collect::<Vec<_>>());

        let options = FitOptions::new(family).l1(0.01).l2(0.02).standardize(true);
        let by_weight = predictions(&options, &device, &x, weighted).select(Axis(0), &rows);
        let by_repeat = predictions(&options, &device, &x.select(Axis(0), &rows), repeated.into());
        prop_assert!(gap(by_weight, by_repeat) < 1e-6);
    }
}
