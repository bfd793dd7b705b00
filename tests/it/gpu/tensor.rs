//! Hessians on tensor cores. Where there are none, asking for them must give float32.

use gradfit::internal::backend::gpu::{DeviceRows, Gpu, Tuning};
use gradfit::internal::backend::{Gram, GramSums, Precision, Sample};
use gradfit::{Dataset, Device, Family, FitOptions, Solver, Synthetic};

use super::planted::faulty;
use super::{HALF_ROUNDING, ROUNDING, Setup, gpu};
use crate::cases::{Case, Recipe, assert_close, recipe};
use crate::fitting::{error, generate};

fn has_tensor_cores() -> bool {
    let has = gpu().info().features.contains(&"tensor".into());
    assert!(has || std::env::var_os("GRADFIT_TEST_TENSOR").is_none());
    has
}

fn eager(gpu: Gpu) -> Gpu {
    gpu.tuned(Tuning {
        always_tensor: true,
        ..Tuning::default()
    })
}

#[test]
fn tensor_hessians_match() {
    let chunked = Setup {
        chunk_rows: Some(100),
        resident: Some(0.6),
        other_frame: true,
        ..Setup::default()
    };
    for (columns, family, kind, setup) in [
        (5, Family::Logistic, Gram::Hessian, chunked),
        (64, Family::Poisson, Gram::Hessian, Setup::default()),
        (128, Family::Logistic, Gram::Design, Setup::default()),
        (267, Family::Logistic, Gram::Hessian, chunked),
        (37, Family::Multinomial, Gram::Hessian, Setup::default()),
    ] {
        let case = Case::new(Recipe {
            classes: 3,
            ..recipe((333, columns), family)
        });
        setup.compare(&case, |both| {
            let [got, wanted] = both.map(|side| {
                (side.gram(kind, &case.query(1), Sample { every: 2 }, Precision::Half)).unwrap()
            });
            assert_eq!(got.is_half, has_tensor_cores());
            assert_close(
                &got.matrix,
                &wanted.matrix,
                if got.is_half { HALF_ROUNDING } else { ROUNDING },
            );
        });
    }
}

#[test]
fn tensor_products_match_or_fall_back_to_float32() {
    let case = |columns, classes| {
        Case::new(Recipe {
            classes,
            ..recipe((333, columns), Family::Multinomial)
        })
    };
    let streamed = Setup {
        chunk_rows: Some(100),
        resident: Some(0.6),
        ..Setup::default()
    };
    for (case, setup) in [(case(33, 30), streamed), (case(150, 140), Setup::default())] {
        let is_half = setup.check_product(&case, 1, Sample { every: 2 }, Precision::Half);
        assert_eq!(is_half, has_tensor_cores());
    }
    let (case, fault) = (
        case(40, 50),
        (
            "shared/tile_tensor",
            "at.y / 4u, four)",
            "at.y / 4u, 1.01 * four)",
        ),
    );
    let rows = DeviceRows::upload(&faulty(fault), &case.features, &case.frame).unwrap();
    let (bound, query) = (rows.bind(case.problem()).unwrap(), case.query(0));
    let [rough, single] = [Precision::Half, Precision::Single].map(|precision| {
        bound
            .hessian_product(&query, &query.theta, Sample::ALL, precision)
            .unwrap()
    });
    assert!(rough == single);
}

fn both_precisions(gpu: Gpu, case: &Case, intercept: f64) -> [GramSums; 2] {
    let rows = DeviceRows::upload(&eager(gpu), &case.features, &case.frame).unwrap();
    let (bound, mut query) = (rows.bind(case.problem()).unwrap(), case.query(0));
    query.theta[[0, 0]] = intercept;
    [Precision::Half, Precision::Single].map(|precision| {
        bound
            .gram(Gram::Hessian, &query, Sample::ALL, precision)
            .unwrap()
    })
}

#[test]
fn a_wrong_tensor_kernel_and_curvature_beyond_float16_fall_back_to_float32() {
    let case = Case::new(recipe((333, 20), Family::Poisson));
    let fault = (
        "tensor_hessian",
        "+ at.y / 4u, four)",
        "+ at.y / 4u, 1.01 * four)",
    );
    assert_eq!(
        both_precisions(gpu(), &case, 0.0)[0].is_half,
        has_tensor_cores()
    );
    for (gpu, intercept) in [
        (faulty(fault), 0.0),
        (gpu(), 25.0),
        (gpu(), -30.0),
        (gpu(), -60.0),
    ] {
        let [rough, single] = both_precisions(gpu, &case, intercept);
        assert!(rough == single, "{intercept}");
    }
}

#[test]
fn newton_on_tensor_cores_reaches_the_optimum_unverified_at_any_conditioning() {
    for (correlation, allowed) in [(0.5, 2e-6), (0.9999, 1e-3)] {
        let (x, y) = generate(Synthetic::new(4000, 24).correlation(correlation));
        let options = FitOptions::new(Family::Logistic).solver(Solver::Newton);
        let optimum = options
            .clone()
            .tol(1e-11)
            .fit(Dataset::new(&x).on(Device::cpu()), &y)
            .unwrap();
        let data = Dataset::new(&x).on(Device::gpu().pinned(eager(gpu())));
        let own = options.clone().verify(false).fit(&data, &y).unwrap();
        assert!(
            error(&own, &optimum) < allowed,
            "{:e}",
            error(&own, &optimum)
        );
        let verified = options.fit(&data, &y).unwrap();
        assert!(verified.report.converged() && error(&verified, &optimum) < 1e-6);
    }
}

#[test]
fn conjugate_gradients_on_tensor_cores_reach_the_optimum_unverified() {
    let recipe = Synthetic::new(300, 60).correlation(0.5);
    let (x, y) = generate(recipe.family(Family::Multinomial).classes(48));
    let options = FitOptions::new(Family::Multinomial).l2(0.05);
    let fit = |options: FitOptions, device| options.fit(Dataset::new(&x).on(device), &y).unwrap();
    let optimum = fit(options.clone().tol(1e-10), Device::cpu());
    let own = fit(options.verify(false).metrics(false), Device::gpu());
    assert_eq!(own.report.work.host_reads, 2.0, "only moments and upload");
    assert!(error(&own, &optimum) < 2e-5, "{:e}", error(&own, &optimum));
}
