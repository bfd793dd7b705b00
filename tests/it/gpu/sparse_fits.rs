//! The device's own fits of words and factors, against the host's of the same numbers held densely.

use gradfit::{
    CrossValidation, Dataset, Device, Family, Features, FitOptions, Response, Solver, Synthetic,
};
use proptest::prelude::*;
use proptest::sample::select;

use super::config;
use crate::cases::assert_close;
use crate::fitting::error;
use crate::stored::{compressed, expanded};

/// What float32 reaches with no correction.
const UNVERIFIED: f64 = 3e-4;

#[derive(Clone, Copy, Debug)]
enum Storage {
    Words,
    NumbersAndFactors,
    /// The same, all as compressed rows.
    Indicators,
}

fn draw(storage: Storage, family: Family, seed: u64) -> (Features<'static>, Response<'static>) {
    let recipe = match storage {
        Storage::Words => Synthetic::new(200, 24).nonzeros(4),
        _ => Synthetic::new(200, 2).factors([4, 20]),
    };
    let (mut x, y) = recipe.family(family).seed(seed).generate().unwrap();
    if let Storage::Indicators = storage {
        x = compressed::<u32, f64>(&expanded(&x)).into();
    }
    assert!(x.parts().is_some());
    (x, y)
}

fn on_both(x: &Features<'static>) -> [Dataset<'static>; 2] {
    let dense = Dataset::new(expanded(x)).on(Device::cpu());
    [Dataset::new(x.clone()).on(Device::gpu()), dense]
}

fn storages() -> impl Strategy<Value = Storage> {
    select(&[
        Storage::Words,
        Storage::NumbersAndFactors,
        Storage::Indicators,
    ])
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn storage_changes_no_fit(
        (storage, family, seed) in (storages(), select(Family::ALL.to_vec()), any::<u64>()),
        (solver, l1) in select(&[(Solver::Auto, 0.0), (Solver::Auto, 0.01), (Solver::Lbfgs, 0.0)]),
        (intercept, standardize) in any::<(bool, bool)>(),
    ) {
        let (x, y) = draw(storage, family, seed);
        let ([stored, dense], options) = (on_both(&x), FitOptions::new(family).l1(l1).l2(0.02));
        let options = options.solver(solver).intercept(intercept).standardize(standardize);
        let optimum = options.clone().tol(1e-9).fit(dense, &y).unwrap();
        let found = options.verify(false).fit(stored, &y).unwrap();
        prop_assert!(found.report.device.is_some());
        prop_assert!(error(&found, &optimum) < UNVERIFIED, "{}", error(&found, &optimum));
    }
}

#[test]
fn storage_changes_no_descent() {
    for (solver, storage) in [
        (Solver::Gd, Storage::Words),
        (Solver::Sgd, Storage::NumbersAndFactors),
    ] {
        let (x, y) = draw(storage, Family::Logistic, 1);
        let options = FitOptions::new(Family::Logistic)
            .solver(solver)
            .learning_rate(0.05);
        let size = (solver == Solver::Sgd).then_some(50);
        let options = size
            .into_iter()
            .fold(options.max_iter(3).verify(false), FitOptions::batch_size);
        let [found, wanted] = on_both(&x).map(|data| options.fit(data, &y).unwrap());
        assert!(error(&found, &wanted) < 1e-5);
    }
}

#[test]
fn folds_and_predictions_come_out_alike() {
    let (x, y) = draw(Storage::Words, Family::Multinomial, 2);
    let options = FitOptions::new(Family::Multinomial).verify(false);
    let search = CrossValidation::new(options)
        .folds(3)
        .penalties([0.1, 0.01]);
    let [found, wanted] = on_both(&x).map(|data| {
        let chosen = search.fit(&data, &y).unwrap();
        (
            chosen.path[1].mean,
            chosen.fit.model.predict(&data).unwrap(),
        )
    });
    assert!((found.0 - wanted.0).abs() < UNVERIFIED);
    assert_close(&found.1, &wanted.1, UNVERIFIED);
}
